"""What you read is what runs: the compiled loop equals the methods, and yields to any edit."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT, run_process

import agentClass
from gameboardClass import TGameBoard
from params import PRESETS
from tetrislab.planning.optimal import OptimalAgent
from tetrislab.runs import edits, fast
from tetrislab.runs.trainer import Trainer


def test_fingerprints_are_those_of_the_present_methods():
    """If you have edited a method, this fails and nothing is wrong: runs now go through your code.

    To get the shortcuts back, make fast.py and `action_values` do the same, then copy these values.
    """
    agents = agentClass.TQAgent, agentClass.TDQNAgent, agentClass.TAfterstateAgent, OptimalAgent
    assert fast.methods_fingerprint() == fast.METHODS_FINGERPRINT
    assert edits.fingerprint(edits.methods(TGameBoard)) == edits.BOARD_FINGERPRINT
    assert {a.KIND: edits.choice_fingerprint(a) for a in agents} == edits.CHOICE_FINGERPRINTS


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("1a", {"episode_count": 400}),
        ("1c", {"episode_count": 3000, "gamma": 0.9, "epsilon_scale": 500, "stochastic_prob": 0.5}),
        ("1d", {"episode_count": 500, "max_tile_count": 9}),
    ],
)
def test_compiled_loop_equals_the_methods(task, changes):
    runs = []
    for compiled in True, False:
        trainer = Trainer(replace(PRESETS[task], seed=5, **changes))
        assert trainer.fast
        trainer.fast = trainer.fast if compiled else None
        while not trainer.finished:
            trainer.advance()
        runs.append(vars(trainer.snapshot()))
    np.testing.assert_equal(*runs)
    assert runs[0]["arrays"]["strategy/q_table/values"].any()


def test_subclasses_and_patches_are_never_bypassed(monkeypatch):
    def applies(agent):
        TGameBoard(4, 4, 2, 50, agent, 0)
        return fast.applies(agent)

    class Child(agentClass.TQAgent):
        pass

    patched = agentClass.TQAgent(0.2, 0, 1)
    assert applies(patched) and not applies(Child(0.2, 0, 1))
    patched.fn_reinforce = lambda *_: None
    assert not applies(patched)
    for owner, name in (
        (agentClass, "q_learning_update"),
        (agentClass.TQAgent, "fn_turn"),
        (TGameBoard, "fn_drop"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, lambda *_: 0)
            assert not applies(agentClass.TQAgent(0.2, 0, 1))


def test_a_subclass_in_an_agent_file_is_trained_and_evaluated_by_its_own_methods(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import agentClass\n"
        "class TQAgent(agentClass.TQAgent):\n"
        "    def fn_select_action(self):\n"
        "        self.action = 0\n"
        "        self.move(0)\n"
    )
    result = cli("agent_file=mine.py", "output=m.h5")
    assert result["mean_last_100"] == -100 and "exact_return" not in result
    cli("output=good.h5")
    assert cli("evaluate", "good.h5", "agent_file=mine.py", "games=5")["mean_return"] == -100


def test_a_dqn_with_an_edited_input_is_not_judged_in_batches(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import agentClass\n"
        "class TDQNAgent(agentClass.TDQNAgent):\n"
        "    def encode(self, cells, tile):\n"
        "        return super().encode(cells, tile) * self.tiles_left() / 50\n"
    )
    result = cli("agent_file=mine.py", "param_set=2a", "episode_count=5")
    assert "optimal_return" in result and "exact_return" not in result


def test_the_next_run_shows_each_edit(tmp_path):
    for file in ROOT.glob("*.py"):
        shutil.copy(file, tmp_path)
    shutil.copytree(ROOT / "tetrislab", tmp_path / "tetrislab")
    (tmp_path / "show.py").write_text(
        "from dataclasses import replace\n"
        "from params import PARAM_TASK1a\n"
        "from tetrislab.runs.trainer import Trainer\n"
        "trainer = Trainer(replace(PARAM_TASK1a, seed=1, episode_count=200))\n"
        "while not trainer.finished: trainer.advance()\n"
        "print([int(bool(trainer.fast)), trainer.returns.sum().item()])\n"
    )

    def after_edit(name, old, new):
        path = tmp_path / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return json.loads(run_process(script=tmp_path / "show.py").stdout)

    original = after_edit(
        "agentClass.py", "self.INITIAL_Q)", "self.INITIAL_Q)  # a comment is no edit"
    )
    rule = after_edit("agentClass.py", "q + alpha * (td_target - q)", "q - alpha * (td_target - q)")
    reward = after_edit("tetrislab/game/rules.py", "return -100", "return -900")
    python = after_edit(
        "agentClass.py", "q - alpha * (td_target - q)", 'eval("q - alpha * (td_target - q)")'
    )
    method = after_edit(
        "agentClass.py",
        "if self.learning:\n            self.fn_reinforce",
        "if False:\n            self.fn_reinforce",
    )
    assert [original[0], rule[0], reward[0], python[0], method[0]] == [1, 1, 1, 0, 0]
    assert original[1] > rule[1] > -21_000 and reward[1] < -170_000
    assert python[1] == reward[1] != method[1]
