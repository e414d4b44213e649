"""Finds agents whose code is the same apart from names, comments, texts and layout."""

import ast
import builtins
import hashlib
from pathlib import Path

from tetrislab import ROOT
from tetrislab.course.submissions import files_of, source_of

OUR_SOLUTIONS = ("agentClass.py", "tetrislab/solution", "benchmarks/plain.py", "tests/submissions")


def shape(node: ast.AST, own_attributes: set[str]) -> str:
    """The syntax tree, in which only numbers and the names from libraries are spelled out."""
    word = ""
    if isinstance(node, ast.Attribute) and node.attr not in own_attributes:
        word = node.attr
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        word = node.func.id if hasattr(builtins, node.func.id) else ""
    elif isinstance(node, ast.Constant) and not isinstance(node.value, str):
        word = repr(node.value)
    hints = getattr(node, "annotation", None), getattr(node, "returns", None)
    children = [
        shape(child, own_attributes)
        for child in ast.iter_child_nodes(node)
        if child not in hints
        and not (isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant))
    ]
    if isinstance(node, ast.ClassDef):
        children.sort()  # the order of methods means nothing
    kind = "Assign" if isinstance(node, ast.AnnAssign) else type(node).__name__
    return f"{kind} {word}({','.join(children)})"


def is_written_agent(node: ast.AST) -> bool:
    """A class that chooses moves, and has more for that than the skeleton's stub."""
    return isinstance(node, ast.ClassDef) and any(
        isinstance(method, ast.FunctionDef)
        and method.name == "fn_select_action"
        and not isinstance(method.body[-1], ast.Raise | ast.Pass)
        for method in node.body
    )


def fingerprints(path: Path) -> dict[str, str]:
    """For each agent in the file or folder, its class's name under a hash of its shape."""
    found = {}
    for file in files_of([path]):
        try:
            nodes = list(ast.walk(ast.parse(source_of(file))))
            own = {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
            own |= {
                n.attr for n in nodes if isinstance(n, ast.Attribute) and type(n.ctx) is ast.Store
            }
            for agent in filter(is_written_agent, nodes):
                found[hashlib.sha256(shape(agent, own).encode()).hexdigest()] = agent.name  # type: ignore[attr-defined]
        except SyntaxError, ValueError, RecursionError:
            continue  # the checks tell the student about this
    return found


def same_code(students: dict[str, dict[str, str]]) -> dict[tuple[str, ...], list[str]]:
    """From each student's fingerprints: the groups, and the classes that each has in common."""
    ours = {f"this repository's {name}": fingerprints(ROOT / name) for name in OUR_SOLUTIONS}
    owners: dict[str, list[str]] = {}
    for name, prints in (students | ours).items():
        for fingerprint in prints:
            owners.setdefault(fingerprint, []).append(name)
    groups: dict[tuple[str, ...], list[str]] = {}
    for fingerprint, names in owners.items():
        if len(names) > 1 and names[0] in students:
            groups.setdefault(tuple(names), []).append(students[names[0]][fingerprint])
    return groups
