"""Finds equal strategy files, and agents that differ only in names, comments, texts and layout."""

import ast
import builtins
import hashlib
from functools import cache
from pathlib import Path

from tetrislab import ROOT
from tetrislab.course.submissions import choosing_methods, files_of, is_stub, source_of
from tetrislab.course.task2b import strategy_in
from tetrislab.settings import SHIPPED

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


def file_hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def fingerprints(path: Path) -> dict[str, str]:
    """By a hash, the name of each agent's class in the file or folder, and of its strategy."""
    strategy = strategy_in(path)
    found = {file_hash(strategy): strategy.name} if strategy else {}
    for file in files_of([path]):
        try:
            nodes = list(ast.walk(ast.parse(source_of(file))))
            own = {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
            own |= {
                n.attr for n in nodes if isinstance(n, ast.Attribute) and type(n.ctx) is ast.Store
            }
            for node in nodes:
                if isinstance(node, ast.ClassDef) and not all(map(is_stub, choosing_methods(node))):
                    found[hashlib.sha256(shape(node, own).encode()).hexdigest()] = node.name
        except SyntaxError, ValueError, RecursionError:
            continue  # the checks tell the student about this
    return found


@cache
def our_fingerprints() -> dict[str, dict[str, str]]:
    ours = {f"this repository's {name}": fingerprints(ROOT / name) for name in OUR_SOLUTIONS}
    return ours | {"this repository's strategy for 2b": {file_hash(SHIPPED): SHIPPED.name}}


def same_work(students: dict[str, dict[str, str]]) -> dict[tuple[str, ...], list[str]]:
    """From each student's fingerprints: the groups, and what each has in common."""
    owners: dict[str, list[str]] = {}
    for name, prints in (students | our_fingerprints()).items():
        for fingerprint in prints:
            owners.setdefault(fingerprint, []).append(name)
    groups: dict[tuple[str, ...], list[str]] = {}
    for fingerprint, names in owners.items():
        if len(names) > 1 and names[0] in students:
            groups.setdefault(tuple(names), []).append(students[names[0]][fingerprint])
    return groups
