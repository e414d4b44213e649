"""Notices edits to the methods that a shortcut stands in for, so that none is ever bypassed.

The shortcuts are the compiled training loop and evaluation in batches. Comments, docstrings and
layout do not count as edits.
"""

import ast
import hashlib
import inspect
import sys
import textwrap
from collections.abc import Iterable
from functools import cache
from types import CodeType
from typing import Any

from gameboardClass import TGameBoard
from tetrislab.agent import Agent

EDITED_BOARD = (
    "TGameBoard is edited, and the solver knows only tetrislab/game/rules.py. "
    "Change a rule or `reward_for` there, and everything follows"
)
# tests/test_fast.py prints the new values when these methods change.
BOARD_FINGERPRINT = "3e6acc294636"
CHOICE_FINGERPRINTS = {
    "table": "6a703eda9475",
    "dqn": "a1ffdc6864e4",
    "afterstate": "af7759f6ae58",
    "optimal": "d68439484aa7",
}


@cache
def say_once(text: str) -> None:
    """For what an edit has switched off. A sweep would otherwise repeat it for every run."""
    print(text, file=sys.stderr)


def outline(node: Any) -> Any:
    """A syntax tree as nested lists, in a form that does not depend on the version of Python."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return None  # a docstring
    if isinstance(node, ast.AST):
        parts = {name: outline(value) for name, value in ast.iter_fields(node)}
        return type(node).__name__, sorted(item for item in parts.items() if item[1])
    if isinstance(node, list):
        return list(filter(None, map(outline, node)))
    return None if node is None else repr(node)


@cache
def outline_of(code: CodeType) -> Any:
    return outline(ast.parse(textwrap.dedent(inspect.getsource(code))))


def fingerprint(functions: Iterable[Any]) -> str:
    try:
        trees = [outline_of(function.__code__) for function in functions]
    except (AttributeError, OSError, SyntaxError):  # a mock, a lambda, or code typed at a prompt
        return "unreadable"
    return hashlib.sha256(repr(trees).encode()).hexdigest()[:12]


def methods(*classes: type) -> list[Any]:
    """Without the one that Python 3.14 adds to a class with annotations."""
    items = [item for cls in classes for item in vars(cls).items()]
    return [f for name, f in items if inspect.isroutine(f) and not name.startswith("__annotate")]


def choice_fingerprint(agent: Agent) -> str:
    """Of all that turns a board into a move."""
    functions: list[Any] = [agent.fn_read_state, agent.fn_select_action]
    functions += agent.action_values, agent.move
    if agent.KIND == "table":
        functions.append(getattr(agent.fn_select_action, "__globals__", {}).get("greedy"))
    elif agent.KIND == "dqn":
        functions.append(getattr(agent, "encode", None))
    return fingerprint(functions)


def board_is_unedited() -> bool:
    return fingerprint(methods(TGameBoard)) == BOARD_FINGERPRINT


def follows_its_values(agent: Any) -> bool:
    """Whether the agent's greedy move is sure to be the best one of its `action_values`."""
    return (
        isinstance(agent, Agent)
        and choice_fingerprint(agent) == CHOICE_FINGERPRINTS.get(agent.KIND)
        and board_is_unedited()
    )
