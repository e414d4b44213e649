"""The starter notebook and the tour, executed in a real kernel."""

import zipfile
from pathlib import Path

import pytest
from conftest import ROOT, integration

from tetrislab.course.handin import UNANSWERED
from tetrislab.errors import InputError
from tetrislab.instructor import assignment
from tetrislab.notebook import save_as

SHORTER = """
for task, count in ("1b", 1200), ("1c", 1200), ("1d", 100), ("2a", 100):
    PRESETS[task] = replace(PRESETS[task], episode_count=count)
"""


def execute(sources, folder="."):
    """For each cell: its text, the kinds of its pictures, and the names of its errors."""
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    notebook = new_notebook(cells=[*map(new_code_cell, sources)])
    place = {"metadata": {"path": str(folder)}}
    NotebookClient(notebook, allow_errors=True, resources=place, timeout=1800).execute()
    return [
        (
            "".join(out.get("text", "") + out.get("evalue", "") for out in cell.outputs),
            [kind for out in cell.outputs for kind in out.get("data", {}) if "image" in kind],
            [out.ename for out in cell.outputs if "ename" in out],
        )
        for cell in notebook.cells
    ]


def code_in(path):
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def test_the_starter_holds_the_skeleton_and_the_questions():
    Path("start.ipynb").write_text(assignment.starter_notebook(), "utf-8")
    sources = code_in("start.ipynb")
    assert f"%%save_as agentClass.py\n{assignment.skeleton().strip()}" in sources
    assert f"%%save_as answers.md\n{assignment.answers().strip()}" in sources


def test_saving_a_cell_loses_no_edit():
    Path("agentClass.py").write_text("edited by hand")
    for _ in range(2):
        save_as("agentClass.py ", "from the cell\n")
    assert Path("agentClass.py").read_text() == "from the cell\n"
    assert [file.read_text() for file in Path("runs").iterdir()] == ["edited by hand"]
    with pytest.raises(InputError, match="needs a file's name"):
        save_as("", "text")


@integration
def test_the_starter_leads_from_the_stubs_to_the_hand_in(cli):
    cli("handout", "out")
    Path("out/params.py").write_text((ROOT / "params.py").read_text() + SHORTER)
    cells = [cell.replace(UNANSWERED, "Because.") for cell in code_in("out/start.ipynb")]
    stubs = next(i for i, cell in enumerate(cells) if cell.startswith("%%save_as agentClass.py"))
    written = "%%save_as agentClass.py\n" + (ROOT / "benchmarks/plain.py").read_text()
    found = execute([*cells[: stubs + 3], written, *cells[stubs + 1 :]], "out")

    assert found[stubs - 1][1] == ["image/gif"] and "is not implemented" in found[stubs + 1][0]
    assert found.pop(stubs + 2)[2] == ["NotImplementedError"]
    assert not [(text, errors) for text, _, errors in found if errors or "error:" in text]
    pictures = [kind for _, kinds, _ in found for kind in kinds]
    assert (pictures.count("image/gif"), pictures.count("image/png")) == (2, 7)
    assert "No file is missing" in found[-1][0] and "FAILED" not in found[-1][0]
    tasks = "1a", "1b", "1c", "1d", "2a"
    expected = {
        "agentClass.py",
        "params.py",
        "answers.md",
        *(f"plots/{task}.png" for task in tasks),
    }
    assert set(zipfile.ZipFile("out/handin.zip").namelist()) == expected


@integration
def test_the_tour(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    found = execute(code_in(ROOT / "tour.ipynb"))
    assert not [(text, errors) for text, _, errors in found if errors]
    text = "".join(text for text, _, _ in found)
    for name in "Sarsa minus", "DoubleQ minus", "DoubleDQN minus":
        assert name in text
    assert "30000/30000" in text and sum(len(kinds) for _, kinds, _ in found) == 7


CELL_CLASS = """
import agentClass

class Bold(agentClass.TQAgent):
    def fn_reinforce(self, old_state, reward):
        super().fn_reinforce(old_state, reward + 1)
"""
IN_A_WORKER = """
import tetrislab
print("failed:", tetrislab.sweep("1a", agent=Bold, seeds=1, workers=2)["failed"])
"""


@integration
def test_commands_and_errors_in_a_notebook(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    Path("quits.py").write_text("raise SystemExit(3)")
    run = f'%run "{(ROOT / "tetris.py").as_posix()}"'
    trained, played, mistyped, quits = execute(
        [
            f"{run} output=a.h5",
            f"{run} strategy_file=a.h5",
            f"{run} alhpa=1",
            "import tetrislab; tetrislab.train(agent_file='quits.py')",
        ]
    )
    assert "1000/1000" in trained[0] and "%run tetris.py strategy_file=a.h5" in trained[0]
    assert trained[1:] == (["image/png"], []) and played[1:] == (["image/gif"], [])
    assert "did you mean alpha" in mistyped[0] and not mistyped[2]
    assert quits[2] == ["InputError"] and "ends the program" in quits[0]


@integration
def test_a_class_from_a_cell_is_trained_in_a_sweeps_workers(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    found = execute([CELL_CLASS, IN_A_WORKER])
    assert found[1][0].strip().endswith("failed: []"), found
