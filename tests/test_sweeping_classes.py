"""A sweep's workers train a class as its caller has it. The oracle is `train`, in this process."""

import importlib
import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import ROOT, integration

import tetrislab
from params import PARAM_TASK1a
from tetrislab.errors import InputError
from tetrislab.runs.agentfile import files_for
from tetrislab.saving.runfile import read_run
from tetrislab.sweeps.classcopy import ClassCopy
from tetrislab.sweeps.cluster import work_in_child
from tetrislab.sweeps.job import Job

SETTINGS = {"episode_count": 100, "max_tile_count": 8}
MINE = """
import pickle
import agentClass
from my_project.shaping import sign
import my_project.shaping

class Notes:
    pass

class Mine(agentClass.TQAgent):
    SCALE = [1]

    def fn_init(self, gameboard):
        my_project.shaping.prepare()
        pickle.dumps(Notes())
        super().fn_init(gameboard)

    def fn_reinforce(self, old_state, reward):
        reward = sign("plus") * self.SCALE[0] * reward + my_project.shaping.bonus
        super().fn_reinforce(old_state, reward)

def with_scale(scale):
    class Made(agentClass.TQAgent):
        def fn_reinforce(self, old_state, reward):
            super().fn_reinforce(old_state, scale * reward)

    return Made
"""
SHAPING = """
import my_project.mine
BONUS, bonus = 0, None

def prepare():
    global bonus
    bonus = BONUS

def sign(word):
    return 1 if word == "plus" else -1
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A module in a package of the user's, with a circular import."""
    Path("my_project").mkdir()
    for name, text in {"__init__": "", "mine": MINE, "shaping": SHAPING}.items():
        Path("my_project", f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("my_project.mine")
    for name in "my_project", "my_project.mine", "my_project.shaping":
        del sys.modules[name]


def swept(agent, workers=2):
    result = tetrislab.sweep("1a", agent=agent, seeds=1, workers=workers, **SETTINGS)
    assert not result["failed"]
    return [read_run(row["files"][0]).reward_tots.tolist() for row in result["results"]]


def trained(agent):
    return tetrislab.train("1a", agent=agent, seed=0, **SETTINGS).reward_tots.tolist()


def test_a_sweep_follows_each_change_to_a_class(mine):
    def edit():
        Path(mine.__file__).write_text(MINE.replace('sign("plus")', 'sign("minus")'))

    first = trained(mine.Mine)
    changes = [
        (lambda: None, True),
        (edit, True),  # what is loaded counts
        (lambda: importlib.reload(mine), False),
        (lambda: setattr(mine.Mine, "SCALE", [-1]), True),
        (lambda: setattr(mine.my_project.shaping, "BONUS", 3), False),
    ]
    for change, plays_as_at_first in changes:
        change()
        assert swept(mine.Mine) == [expected := trained(mine.Mine)]
        assert (expected == first) is plays_as_at_first


@pytest.mark.parametrize("workers", [1, 2])
def test_classes_from_one_factory_are_told_apart(mine, workers):
    for scale in 1, -1:
        assert swept(mine.with_scale(scale), workers) == [trained(mine.with_scale(scale))]
    assert trained(mine.with_scale(1)) != trained(mine.with_scale(-1))


def test_a_worker_needs_none_of_the_users_files(mine):
    job = Job(replace(PARAM_TASK1a, seed=0, **SETTINGS), class_copy=ClassCopy(mine.Mine))
    shutil.rmtree("my_project")
    _, outcome = work_in_child(0, pickle.dumps(job))
    assert isinstance(outcome, bytes), outcome


def test_a_global_that_cannot_be_sent_is_reported(mine):
    with open("log.txt", "w") as mine.my_project.shaping.log, pytest.raises(InputError) as raised:
        swept(mine.Mine)
    assert "Mine uses a global" in str(raised.value) and "agent_file=" in str(raised.value)


def test_a_library_outside_site_packages_is_not_taken_for_the_users_code(mine):
    Path("my_project-1.0.dist-info").mkdir()
    assert b"prepare" not in ClassCopy(mine.Mine).pickled


def test_a_file_elsewhere_takes_our_agents_along_if_it_imports_them():
    Path("theirs.py").write_text("from agentClass import TQAgent")
    assert (
        dict(files_for(Path("theirs.py")))["agentClass.py"] == (ROOT / "agentClass.py").read_bytes()
    )


@integration
def test_another_process_reuses_the_runs_of_a_class(mine):
    code = "import json, tetrislab, my_project.mine as m\n"
    code += f"print(json.dumps(tetrislab.sweep('1a', agent=m.Mine, seeds=1, **{SETTINGS})))"
    options = {"env": os.environ | {"PYTHONPATH": str(ROOT)}, "text": True}
    outputs = [subprocess.check_output([sys.executable, "-c", code], **options) for _ in range(2)]
    assert [json.loads(output)["reused"] for output in outputs] == [0, 1]
