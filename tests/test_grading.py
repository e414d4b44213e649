"""`grade` and `handout`, as an instructor and a student use them."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT, integration, run_process
from mistakes import MISTAKES, planted

from tetrislab.course.containment import Limits
from tetrislab.course.grading import check_agent
from tetrislab.course.submissions import Submission, find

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


def table_verdicts(file, **limits):

    limits = Limits(
        **{"seconds": 120, "stall_seconds": 60, "memory_mb": 1000, "files_mb": 20} | limits
    )
    return check_agent(Submission("x", file), "table", False, limits, threading.Event())


@pytest.mark.parametrize(
    ("accident", "limits", "verdict"),
    [
        ("while True: print('spam' * 1000)", {"stall_seconds": 2}, "loop forever"),
        (
            "self.hoard = [b'x' * 10**7 for _ in range(200)]; __import__('time').sleep(9)",
            {},
            "MB of memory",
        ),
        ("open('big', 'wb').write(bytes(40_000_000))", {}, "MB of files"),
        ("__import__('os')._exit(3)", {}, "ended abruptly"),
        ("input()", {}, "EOFError"),
    ],
)
def test_an_accident_gets_a_clear_verdict(accident, limits, verdict):
    file = hand_in("s", [TABLE_INIT, f"{TABLE_INIT}\n        {accident}"])
    (failed,) = [v for v in table_verdicts(file, **limits) if v.status == "failed"]
    assert verdict in failed.message
    assert os.listdir("s") == ["agentClass.py"]


def test_a_slow_agent_is_not_accused():
    file = hand_in(
        "s", ["q = self.table[old_state]", "q = self.table[old_state]; sum(range(10**6))"]
    )
    statuses = {v.status for v in table_verdicts(file, seconds=4)}
    assert "not checked" in statuses and "failed" not in statuses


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
    assert rows["'=1+1"]["failed checks"].startswith("table_ties dqn_plays")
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
    trained = student("param_set=2b", "human_player=0", "episode_count=2", "--json")
    assert json.loads(trained.stdout)["settings"]["epsilon_scale"] == 50_000


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
@integration
def test_the_autograder_writes_gradescopes_results(cli):
    with zipfile.ZipFile(cli("handout", "out")["autograder"]) as archive:
        archive.extractall("autograder/source")
    shutil.copy("autograder/source/run_autograder", "autograder")
    os.symlink(sys.prefix, "autograder/source/.venv")  # in place of setup.sh, which installs
    hand_in("autograder/submission/my hw", UNSOLVED_DQN)
    subprocess.run(["bash", "autograder/run_autograder"], check=True, capture_output=True)
    assert json.loads(Path("autograder/results/results.json").read_text())["score"] == 5
