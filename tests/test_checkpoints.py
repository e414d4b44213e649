"""The greedy values and the losses that a training notes on its way."""

from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, integration

import tetrislab
from agentClass import TDQNAgent, TQAgent
from tetrislab.runs import training
from tetrislab.saving.runfile import read_run

DQN = {"replay_buffer_size": 40, "max_tile_count": 3}


class Counter(TQAgent):
    """Each choice changes its class, its own arrays and NumPy's generator, and depends on them."""

    choices = np.zeros(1)

    def fn_init(self, gameboard):
        super().fn_init(gameboard)
        self.choices[0], self.by_tile = 0, {tile: np.zeros(1) for tile in range(200)}

    def fn_select_action(self):
        self.choices[0] += 1
        self.by_tile[self.gameboard.cur_tile_type] += np.random.rand()
        super().fn_select_action()

    def fn_reinforce(self, old_state, reward):
        super().fn_reinforce(old_state, reward + np.sin(self.choices[0] + self.by_tile[0][0]))


@pytest.mark.parametrize("code", [{"agent": Counter}, {"agent_file": ROOT / "benchmarks/plain.py"}])
def test_checkpoints_leave_the_training_as_it_is(monkeypatch, code):
    settings = {"seed": 0, "episode_count": 900, "max_tile_count": 3, **code}
    without = tetrislab.train("1c", **settings)
    monkeypatch.setattr(training, "CHECKPOINTS", {500, 800})
    noted = tetrislab.train("1c", **settings)
    assert noted.checkpoints[:, 0].tolist() == [500, 800] and not len(without.checkpoints)
    np.testing.assert_equal(noted.reward_tots, without.reward_tots)
    np.testing.assert_equal(noted.group("strategy"), without.group("strategy"))


def test_the_loss_is_that_of_each_step_and_is_kept_in_the_file():
    class Counting(TDQNAgent):
        def fn_reinforce(self, batch):
            (self.q_network(self.tensor(batch["state"])).sum() * 0 + self.episode).backward()

    tetrislab.train("2a", agent=Counting, episode_count=20, seed=0, output="a.h5", **DQN)
    losses = read_run("a.h5").losses
    assert np.isnan(losses[:13]).all() and losses[15:].tolist() == [15, 16, 17, 18, 19]


@integration
def test_a_checkpoint_has_the_greedy_value_of_a_run_that_ends_there():
    settings = {"seed": 0, "epsilon": 0.3}  # so that training returns are far from greedy ones
    longer = tetrislab.train("1c", episode_count=21_000, output="a.h5", **settings)
    episode, value, margin = read_run("a.h5").checkpoints[-1]
    shorter = tetrislab.train("1c", episode_count=20_000, **settings)
    assert episode == 20_000 and abs(value - shorter.results["exact_return"]) < 2 * margin
    assert value - shorter.reward_tots[-1000:].mean() > 2 * margin
    np.testing.assert_equal(longer.reward_tots[:20_000], shorter.reward_tots)
    assert Path(tetrislab.plot(longer, shorter)["plot"]).exists()
