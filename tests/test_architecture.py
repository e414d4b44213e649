import ast

from conftest import ROOT

# docs/architecture.md, from the bottom up.
ORDER = [
    *["tetrislab.errors", "tetrislab.sources", "tetrislab.saving.disk", "tetrislab.game"],
    *[
        "params",
        "tetrislab.settings",
        "tetrislab.saving.runfile",
        "gameboardClass",
        "tetrislab.saving",
    ],
    *["tetrislab.agent", "tetrislab.learning", "tetrislab.compiling", "tetrislab.planning"],
    *[
        "agentClass",
        "tetrislab.runs.agentfile",
        "tetrislab.notebook",
        "tetrislab.runs",
        "tetrislab.views",
        "tetrislab.course",
    ],
    *[
        "tetrislab.solution",
        "tetrislab.instructor",
        "tetrislab.envs",
        "tetrislab.commands",
        "tetrislab.cli",
        "tetris",
    ],
]


def level(module):
    return next((i for i, name in enumerate(ORDER) if f"{module}.".startswith(f"{name}.")), None)


def test_imports_run_one_way():
    files = {*ROOT.glob("*.py"), *ROOT.glob("tetrislab/**/*.py")} - {ROOT / "tetrislab/__init__.py"}
    for file in files:
        own = level(".".join(file.relative_to(ROOT).with_suffix("").parts))
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    assert (level(prefix + alias.name) or 0) <= own, (file, alias.name)
