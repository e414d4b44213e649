""" "Saved" means that it loads. What cannot be kept is named in the first seconds."""

import array
import os
from pathlib import Path

import numpy as np
import pytest
from conftest import integration, run_process
from quirks import KEPT, quirky

import agentClass
import tetrislab
from tetrislab.saving.packing import CannotKeep, Packer

SMALL = {"seed": 1, "max_tile_count": 6, "epsilon": 0.1}


@pytest.mark.parametrize("name", KEPT)
def test_ordinary_python_is_kept(name):
    code = {"agent_file": quirky(name)}
    whole, again = (tetrislab.train("1c", episode_count=60, **SMALL, **code) for _ in range(2))
    tetrislab.train("1c", episode_count=30, output="parts.h5", **SMALL, **code)
    parts = tetrislab.train(resume="parts.h5", episode_count=60, **code)
    for run in again, parts:
        np.testing.assert_equal(run.reward_tots, whole.reward_tots)
        np.testing.assert_equal(list(run.agent.Q.values()), list(whole.agent.Q.values()))
        assert not run.not_kept and type(run.agent.Q).__name__ == type(whole.agent.Q).__name__
    loaded, trained = tetrislab.evaluate("parts.h5", 20, **code), tetrislab.evaluate(whole, 20)
    assert loaded["mean_return"] == trained["mean_return"]


def test_what_cannot_be_kept_is_named_at_once_and_never_called_saved(capsys):
    code, said = {"agent_file": quirky("schedule_in_generator")}, []
    run = tetrislab.train("1c", episode_count=100, output="a.h5", **SMALL, **code)
    said.append(capsys.readouterr().err)
    resumed = tetrislab.train(resume="a.h5", episode_count=110, **code)
    said.append(capsys.readouterr().err)
    for each, warning in zip((run, resumed), said, strict=True):
        assert "Warning: The file cannot keep the agent's rates." in warning
        assert "Saved only in part" in each.summary.lines[-2]
    assert "makes other moves" in run.not_kept[-1]


def test_what_no_file_can_keep_still_counts_straight_after_training():
    class Tabled(agentClass.TQAgent):
        def fn_init(self, gameboard):
            super().fn_init(gameboard)
            self.vault = array.array("d", [0])  # the packer does not know this class

        def fn_reinforce(self, old_state, reward):
            self.vault[0] = 1

        def fn_select_action(self):
            self.action = int(self.vault[0])
            self.move(self.action)

    class Second(Tabled):
        def fn_select_action(self):
            self.action = 1
            self.move(1)

    lossy, plain = (tetrislab.train(agent=cls, episode_count=4) for cls in (Tabled, Second))
    assert "vault" in lossy.not_kept[0] and lossy.value == plain.value


def test_state_that_no_attribute_holds_is_noticed():
    class Unseeded(agentClass.TQAgent):
        def fn_select_action(self):
            self.action = os.urandom(1)[0] % len(self.fn_q_values())
            self.move(self.action)

    assert "outside its attributes" in tetrislab.train(agent=Unseeded, episode_count=20).not_kept[0]


def test_a_network_that_is_made_late_is_named():
    class Late(agentClass.TDQNAgent):
        def restart_or_exit(self):
            if self.episode == 25:
                self.spare = self.make_network(2, 2)
            super().restart_or_exit()

    run = tetrislab.train("2a", agent=Late, episode_count=30, max_tile_count=3)
    assert run.not_kept == ["The file cannot keep the agent's spare."]


def test_a_librarys_object_that_training_leaves_alone_is_no_loss():
    class WithPath(agentClass.TQAgent):
        def fn_init(self, gameboard):
            super().fn_init(gameboard)
            self.folder, self.kind = Path("results"), np.dtype(float)

    assert not tetrislab.train(agent=WithPath, episode_count=20, max_tile_count=3).not_kept


@integration
def test_a_key_that_changes_between_processes_gets_its_real_cause():
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
    code = f"agent_file={quirky('hashed_key')}"
    trained = run_process(code, "seed=1", "episode_count=300", "output=a.h5", env=environment)
    assert "Warning: The agent uses hash()" in trained.stderr and "only in part" in trained.stdout
    refused = run_process("evaluate", "a.h5", code, env=environment)
    assert refused.returncode == 2 and "hash()" in refused.stderr and "needs" not in refused.stderr


def harmful():
    Path("harm").touch()


@pytest.mark.parametrize("name", ["harmful", "open", "Path"])
def test_a_file_can_call_no_function_and_make_no_unknown_class(name):
    packer = Packer({}, [harmful])
    node = packer.pack([range(3)], "x")
    node["of"][0]["name"] = name
    with pytest.raises(CannotKeep):
        packer.unpack(node, "x")
    assert not Path("harm").exists()
