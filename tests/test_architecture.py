"""The rules in docs/architecture.md."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from conftest import ROOT

# From the bottom up.
ORDER = [
    *["tetrislab.errors", "tetrislab.game", "params", "gameboardClass", "tetrislab.settings"],
    *["tetrislab.saving", "tetrislab.notebook", "tetrislab.agent", "tetrislab.planning"],
    *["tetrislab.learning", "agentClass", "tetrislab.solution", "tetrislab.runs"],
    *[
        "tetrislab.sweeps",
        "tetrislab.views",
        "tetrislab.envs",
        "tetrislab.commands",
        "tetrislab.course",
    ],
    *["tetrislab.instructor", "tetrislab.cli", "tetris"],
]
FILES = [*ROOT.glob("*.py"), *ROOT.glob("tetrislab/**/*.py")]
TREES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        file.read_text("utf-8")
    )
    for file in FILES
}


def level(module):
    return next((i for i, name in enumerate(ORDER) if f"{module}.".startswith(f"{name}.")), -1)


def imports_of(module):
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in TREES else node.module for name in names}
    return found & TREES.keys()


def test_imports_run_downward_and_form_no_circle():
    graph = {module: imports_of(module) for module in TREES}
    upward = [(m, other) for m in graph for other in graph[m] if level(other) > level(m)]
    assert upward == []
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_no_two_files_or_classes_have_one_name():
    files = [file.name for file in FILES if not file.name.startswith("__")]
    classes = [n.name for tree in TREES.values() for n in tree.body if isinstance(n, ast.ClassDef)]
    assert [name for name, count in Counter(files + classes).items() if count > 1] == []


def defined_in(tree):
    names = [n.name for n in tree.body if isinstance(n, ast.FunctionDef)]
    targets = [t for n in tree.body if isinstance(n, ast.Assign) for t in n.targets]
    return names + [n.id for t in targets for n in ast.walk(t) if isinstance(n, ast.Name)]


def test_a_name_that_files_share_stands_for_one_thing():
    """Each lecture reads alone, so it has its own names."""
    trees = [tree for module, tree in TREES.items() if ".lectures." not in module]
    imports = [n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)]
    shared = {alias.name for node in imports if node.module in TREES for alias in node.names}
    counts = Counter(name for tree in trees for name in defined_in(tree))
    assert [name for name in shared if counts[name] > 1] == []
