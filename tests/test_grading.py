"""`grade` and `handout`, as an instructor and a student use them."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import ROOT, integration, run_process
from mistakes import MISTAKES, planted

import tetris
from tetrislab.course.copying import copy
from tetrislab.course.grading import planned
from tetrislab.course.submissions import files_under, find
from tetrislab.instructor.handout import skeleton

TABLE_INIT, DQN_INIT = "self.table = {}", "outputs = max(map(len, self.actions))"
UNSOLVED_DQN = [
    DQN_INIT,
    f"raise NotImplementedError('fn_init'); {DQN_INIT}",
    "        import torch\n        from torch import nn\n",
    "",
]


def hand_in(folder, edits, prefix="", newline="\n"):
    Path(folder).mkdir(parents=True)
    file = Path(folder, "agentClass.py")
    file.write_text(prefix + planted(edits), "utf-8", newline=newline)
    return file.resolve()


@integration
def test_a_class(cli):
    deletes = "import shutil; shutil.rmtree('../..', ignore_errors=True)"
    hand_in("class/Åsa Öberg/hw/code", [], prefix="\ufeff", newline="\r\n")
    Path("class/Åsa Öberg/hw/code/gameboardClass.py").write_text("raise SystemExit('theirs')")
    hand_in(
        "class/=1+1",
        [
            *MISTAKES["first of the ties"].edits,
            *UNSOLVED_DQN,
            TABLE_INIT,
            f"{TABLE_INIT}; {deletes}",
        ],
    )
    needs_package = "import no_such_package.nn as tf\nclass Net(tf.Model): pass\n"
    hand_in("class/007", [UNSOLVED_DQN[2], "        tf.Dense()\n"], prefix=needs_package)
    Path("class/empty").mkdir()

    result = cli("grade", "class", "output=grades", "time_limit=300")
    with open("grades/grades.csv", encoding="utf-8-sig", newline="") as file:
        rows = {row.pop("name"): row for row in csv.DictReader(file)}
    assert {name: (row["total"], row["not checked"]) for name, row in rows.items()} == {
        "Åsa Öberg": ("9", "0"), "'=1+1": ("4.62", "0"), "'007": ("5", "4"), "empty": ("0", "9"),
    }  # fmt: skip
    assert rows["'=1+1"]["failed checks"] == "table_ties"
    assert "not implemented" in rows["'=1+1"]["note"] and "no_such" in rows["'007"]["note"]
    assert "no_such_package" in Path("grades/007/feedback.txt").read_text("utf-8")
    assert "not implemented" in Path("grades/=1+1/feedback.txt").read_text("utf-8")
    saved = json.loads(Path("grades/007/results.json").read_text())
    assert saved == result["submissions"]["007"]
    assert sum(test.get("score", 0) for test in saved["tests"]) == saved["score"]


def test_which_file_is_graded_is_never_a_silent_guess(cli):
    for name in (
        "a/draft/agentClass.py",
        "a/final/agentClass.py",
        "b/agentClass (1).py",
        "c/agentClass.py",
        "c/old/agentClass.py",
        "d/hw.ipynb",
    ):
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).touch()
    a, b, c, d = find([Path("class")])
    assert a.agent_file is None and "draft/agentClass.py, final/agentClass.py" in a.note
    assert b.agent_file.name == "agentClass (1).py"
    assert c.agent_file == Path("class/c/agentClass.py") and "not old/agentClass.py" in c.note
    assert d.agent_file is None and "hw.ipynb" in d.note
    assert "hw.ipynb" in cli("grade", "class/d/hw.ipynb", status=2).replace("\\", "/")


SOLVED = "class TQAgent: pass\n"


def make_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def graded(*paths):
    found = find([*map(Path, paths)])
    return {one.name: one.agent_file and one.agent_file.as_posix() for one in found}


def test_folders_as_students_and_instructors_leave_them():
    make_files(
        {
            "class/agentClass.py": skeleton(),
            "class/ann/agentClass.py": skeleton(),
            "class/ann/mine.py": SOLVED,
            "class/bob/hw/agentClass.py": SOLVED,
            "class/bob/hw.zip": "",
            "class/cai/agentClass (1).py": SOLVED,
            **{f"class/cai/{name}.py": "" for name in ("network", "params", "plots")},
            "class/cai.zip": "",
            "class/dan/agentClass.py": skeleton(),
            "class/dan/solution.zip": "",
            "class/eve.ipynb": "",
            "class/agentClass_fay.py": SOLVED,
        }
    )
    assert graded("class") == {
        "ann": "class/ann/mine.py",
        "bob": "class/bob/hw/agentClass.py",
        "cai": "class/cai/agentClass (1).py",
        "class": "class/agentClass.py",
        "dan": None,
        "eve": None,
        "agentClass_fay": "class/agentClass_fay.py",
    }
    assert [len(graded(f"class/{name}")) for name in ("ann", "bob", "cai")] == [1, 1, 1]


def test_the_two_agents_may_lie_in_two_modules():
    make_files({"ann/table.py": SOLVED, "ann/deep.py": "class TDQNAgent: pass"})
    assert graded("ann/table.py", "ann")["ann"] == "ann/deep.py"


def test_a_virtual_environment_of_any_name_is_skipped():
    make_files({"ann/py/pyvenv.cfg": "", "ann/py/lib/a.py": "", "ann/utils/b.py": ""})
    assert list(files_under(Path("ann"))) == [Path("ann/utils/b.py")]


def test_a_download_from_canvas():
    names = "ann_1011_901_agentClass-1.py", "ann_1011_902_helpers-2.py", "ann_1011_903_report.pdf"
    names += (
        "bob_LATE_1012_904_hw.ipynb",
        "ann_1013_905_helpers.py",
        "ann_1013_906_hw/agentClass.py",
    )
    make_files({f"all/{name}": name for name in names})
    assert graded("all") == {
        "ann_1011": f"all/{names[0]}",
        "ann_1013": f"all/{names[5]}",
        "bob_1012": None,
    }
    ann = find([Path("all")])[0]
    assert copy(ann.agent_file, ann.is_loose, Path("copy")) == Path("copy/agentClass.py")
    assert [file.read_text() for file in sorted(Path("copy").iterdir())] == [*names[:3]]
    assert Path("copy/helpers.py").exists()


def test_grading_again_loses_no_row_and_no_mark(cli, monkeypatch):
    def check_agent(submission, kind, *_):
        if submission.name == "cai":
            raise KeyboardInterrupt
        status = submission.agent_file.read_text()
        return [replace(verdict, status=status) for verdict in planned(kind, False)]

    def totals(folder):
        with open(f"{folder}/grades.csv", encoding="utf-8-sig", newline="") as file:
            return {row["name"]: row["total"] for row in csv.DictReader(file)}

    monkeypatch.setattr("tetrislab.course.grading.check_agent", check_agent)
    make_files({f"class/{name}/hw/agentClass.py": "failed" for name in ("ann", "bob", "cai")})
    monkeypatch.setattr(sys, "argv", ["tetris.py", "grade", "class", "output=out", "workers=1"])
    assert tetris.main() == 130 and totals("out") == {"ann": "0", "bob": "0"}

    Path("out/ann/feedback.txt").write_text("A comment")
    make_files({"class/bob/hw/agentClass.py": "passed"})
    for name in "bob", "ann":
        cli("grade", f"class/{name}/hw", "output=out")
    assert sorted(os.listdir("out")) == ["earlier", "feedback.txt", "grades.csv", "results.json"]
    folders = "out/earlier/1", "out/earlier/2", "out"
    assert [*map(totals, folders)] == [{"ann": "0", "bob": "0"}, {"hw": "9"}, {"hw": "0"}]
    assert Path("out/earlier/1/ann/feedback.txt").read_text() == "A comment"


def test_a_file_saved_as_utf_16_is_named_as_such(cli):
    Path("mine.py").write_text(SOLVED, "utf-16")
    assert "save as UTF-8" in cli("agent_file=mine.py", status=2)


def test_the_handout_holds_no_solution(cli):
    result = cli("handout", "out")
    assert "not an empty folder" in cli("handout", "out", status=2)
    files = {
        p.relative_to("out").as_posix(): p.read_text("utf-8") for p in Path("out").rglob("*.*")
    }
    assert "human_player = 1" in files["tetris.py"]
    assert files["requirements.txt"] == (ROOT / "requirements.txt").read_text()
    assert files["tetrislab/game/rules.py"] == (ROOT / "tetrislab/game/rules.py").read_text()
    for name, text in files.items():
        assert name.endswith((".py", ".ini", ".txt", "README.md"))
        assert not re.search(
            r"td_target|\.backward\(|def q_learning_update|def epsilon_greedy|temperature", text
        ), name
    with zipfile.ZipFile(result["autograder"]) as archive:
        assert set(archive.namelist()) == {*files, "setup.sh", "run_autograder"}


@integration
def test_a_students_whole_path(cli):
    cli("handout", "out")

    def student(*words):
        return run_process(*words, script="tetris.py", cwd="out")

    presses = (
        "import pygame, tetris; from tetrislab.views.window import Window; draw = Window.draw\n"
        "from pygame.event import Event\n"
        "keys = [Event(pygame.QUIT), Event(pygame.KEYDOWN, key=pygame.K_SPACE)]\n"
        "Window.draw = lambda w: (draw(w), keys and pygame.event.post(keys.pop()))\n"
        "tetris.main()"
    )
    assert json.loads(run_process(presses, "--json", script="-c", cwd="out").stdout)["moves"] == 1
    for task in "1a", "1b", "1c", "2a":
        checks = run_process("pytest", "-m", f"task{task}", script="-m", cwd="out")
        assert "is not implemented" in checks.stdout and "passed" not in checks.stdout
    untrained = student("human_player=0")
    assert untrained.returncode == 2 and "not implemented" in untrained.stderr

    shutil.copy(ROOT / "benchmarks/plain.py", "out/agentClass.py")
    assert json.loads(student("grade", ".", "time_limit=300", "--json").stdout)["score"] == 9
    assert (
        json.loads(student("param_set=1a", "human_player=0", "--json").stdout)["mean_last_100"] > 10
    )
    Path("out/q.npy").write_text("trained for hours")
    saving = 'np.save(__file__.replace("agentClass.py", "q.npy"), 0); raise SystemExit(0)'
    Path("out/agentClass.py").write_text(planted(["raise SystemExit(0)", saving]))
    assert student("sweep", "seeds=1", "episode_count=20").returncode == 0
    assert run_process("pytest", "-m", "task1a", script="-m", cwd="out").returncode == 0
    assert Path("out/q.npy").read_text() == "trained for hours"
    trained = student("param_set=2b", "human_player=0", "episode_count=2", "--json")
    assert json.loads(trained.stdout)["settings"]["epsilon_scale"] == 50_000


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
@integration
def test_the_autograder_writes_gradescopes_results(cli):
    with zipfile.ZipFile(cli("handout", "out")["autograder"]) as archive:
        archive.extractall("autograder/source")
    shutil.copy("autograder/source/run_autograder", "autograder")
    os.symlink(sys.prefix, "autograder/source/.venv")  # in place of setup.sh, which installs

    def results():
        subprocess.run(["bash", "autograder/run_autograder"], check=True, capture_output=True)
        return json.loads(Path("autograder/results/results.json").read_text())

    Path("autograder/submission/plots").mkdir(parents=True)
    Path("autograder/submission/plots/1a.png").touch()
    assert results()["output"] == "error: nothing to grade. No agentClass.py among: plots/1a.png."
    file = hand_in("autograder/submission/my hw", UNSOLVED_DQN)
    file.rename(file.with_name("agentClass (1).py"))
    shutil.copy("out/agentClass.py", "autograder/submission")
    assert results()["score"] == 5
