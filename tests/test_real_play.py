"""An agent runs as it is written, and is evaluated as it really plays."""

import contextlib
import json
import random
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from conftest import ROOT
from quirks import quirky
from recipes import write_recipe

import agentClass
import tetrislab
from tetrislab.runs.isolation import writes_diverted

RETURNS = json.loads((ROOT / "tests" / "data" / "returns_of_2.1.0.json").read_text())


def own_games(agent, games):
    """The oracle: the trained agent itself goes on, with no learning and epsilon=0."""
    agent.epsilon, agent.fn_reinforce = 0, lambda *_: None
    agent.episode, agent.episode_count, agent.reward_tots = -1, games, np.zeros(games)
    random.seed(0)
    with contextlib.suppress(SystemExit):
        while True:
            agent.fn_turn()
    return agent.reward_tots


@pytest.mark.parametrize("case", RETURNS)
def test_a_seeded_table_gives_the_returns_of_release_2_1_0(case):
    name, task = case.split()
    file = None if name == "ours" else write_recipe(name)
    run = tetrislab.train(task, seed=1, episode_count=400, epsilon=0.05, agent_file=file)
    assert run.reward_tots.reshape(8, 50).sum(axis=1).tolist() == RETURNS[case]


def test_arithmetic_is_pythons():
    run = tetrislab.train("1b", agent_file=quirky("halving_alpha"), episode_count=100)
    assert run.agent.alpha == 0.05


def test_an_agent_with_a_memory_gets_what_it_earns(cli):
    file = quirky("remembers_last_action")
    run = tetrislab.train("1b", agent_file=file, episode_count=1500, seed=1, output="a.h5")
    (earned,) = set(own_games(run.agent, 3))
    found = cli("evaluate", "a.h5", f"agent_file={file}", "games=5")
    assert found["mean_return"] == run.value == run.checkpoints[0, 1] == earned > 0
    assert "exact_return" not in found and "more than the position" in found["notes"][0]
    assert tetrislab.record("a.h5", agent_file=file)["score"] == earned


@pytest.mark.parametrize("name", ["constant_epsilon", "softmax", "upper_confidence"])
def test_exploration_that_epsilon_does_not_control_is_not_called_greedy(name):
    run = tetrislab.train(
        "1b", agent_file=quirky(name), episode_count=300, seed=1, max_tile_count=8
    )
    found = tetrislab.evaluate(run, games=300)
    assert not run.results["greedy"] and not found["greedy"] and "exact_return" not in found
    assert "games with epsilon=0" in found.lines[0] and "is not greedy" in found["notes"][0]
    assert "With epsilon=0" in run.summary.lines[1]
    real = own_games(run.agent, 300)
    assert found["mean_return"] == pytest.approx(real.mean(), abs=6 * real.std() / 300**0.5 + 0.1)


def test_playing_leaves_the_users_files_alone():
    def contents():
        with h5py.File("own.hdf5") as file:
            last = file["episode"][()]
        return (
            [Path(name).read_text() for name in ("log.txt", "shared.txt")],
            np.load("latest.npy"),
            last,
        )

    run = tetrislab.train(
        "1a", agent_file=quirky("writes_files"), episode_count=30, max_tile_count=4
    )
    expected = ["".join(f"{n}\n" for n in range(1, 30))] * 2, 29, 29
    assert contents() == expected and run.value is not None
    tetrislab.evaluate(run, games=5)
    assert contents() == expected


def test_a_rate_inside_another_object_is_the_constructors():
    class Explorer:
        def __init__(self, rate):
            self.rate = rate

    class Delegating(agentClass.TQAgent):
        def fn_init(self, gameboard):
            super().fn_init(gameboard)
            self.explorer = Explorer(self.epsilon)

        def fn_select_action(self):
            self.action = agentClass.epsilon_greedy(
                self.fn_q_values(), self.explorer.rate, self.rng
            )
            self.move(self.action)

    run = tetrislab.train("1b", agent=Delegating, epsilon=0.5, episode_count=50, max_tile_count=4)
    assert run.results["greedy"] and "exact_return" in run.results


def test_a_network_may_use_batch_normalization_and_dropout():
    class Normalized(agentClass.TDQNAgent):
        def make_network(self, n_inputs, n_outputs):
            nn = torch.nn
            layers = (
                nn.Linear(n_inputs, 8),
                nn.BatchNorm1d(8),
                nn.Dropout(),
                nn.Linear(8, n_outputs),
            )
            return nn.Sequential(*layers)

    small = {"replay_buffer_size": 40, "epsilon_scale": 10, "max_tile_count": 4}
    run = tetrislab.train("2a", agent=Normalized, episode_count=30, seed=0, **small)
    assert run.agent.q_network[1].num_batches_tracked == run.agent.gameboard.moves - 39
    assert run.results["greedy"] and "exact_return" in run.results and not run.not_kept


TYPED = """
from typing import TYPE_CHECKING
import agentClass
if TYPE_CHECKING:
    from somewhere import Rate
class TQAgent(agentClass.TQAgent):
    def __init__(self, alpha: Rate, epsilon: Rate, episode_count, *, bonus: Rate = 0, hidden=1):
        super().__init__(alpha, epsilon, episode_count)
        self.bonus, self.hidden = bonus, hidden
    def fn_reinforce(self, old_state, reward):
        super().fn_reinforce(old_state, reward + self.bonus * self.hidden)
"""


def test_a_keyword_of_the_constructor_is_a_setting_whatever_its_annotation(cli):
    Path("mine.py").write_text(TYPED)
    words = "agent_file=mine.py", "episode_count=40", "seed=0", "max_tile_count=6"
    run = tetrislab.train(agent_file="mine.py", episode_count=20, bonus=-2.5, hidden=128)
    assert (run.agent.bonus, run.agent.hidden) == (-2.5, 128)
    trained = cli(*words, "bonus=-5", "output=a.h5")
    cli("resume=a.h5", "agent_file=mine.py", "episode_count=50")
    assert tetrislab.load_agent("a.h5", agent_file="mine.py").bonus == -5
    rows = cli("sweep", *words, "bonus=0,-5", "seeds=1", "workers=1", "output=out")["results"]
    means = [row["last_tenth"]["mean"] for row in rows]
    assert means[0] != means[1] == trained["mean_last_tenth"]
    assert [row["label"] for row in cli("plot", "out")["results"]] == [
        "out bonus=-5",
        "out bonus=0",
    ]
    assert "unknown setting 'bonsu'" in cli(*words, "bonsu=1", status=2)
    assert "unknown setting 'bonus'" in cli("bonus=1", status=2)


def test_the_size_of_any_table_is_told():
    run = tetrislab.train("1d", agent_file=ROOT / "benchmarks/plain.py", episode_count=300)
    states, size = run.summary["table_states"], run.summary["table_bytes"]
    assert states == len(run.agent.table) and f"{states:,} states" in " ".join(run.summary.lines)
    assert 500 < size / states < 800  # a key of 256 bytes, and a row


def test_numbas_cache_is_written_while_a_copy_plays(monkeypatch):
    Path("cache").mkdir()
    monkeypatch.setattr("numba.config.CACHE_DIR", "cache")
    with writes_diverted():
        Path("cache/kept").write_text("")
        Path("diverted").write_text("")
    assert Path("cache/kept").exists() and not Path("diverted").exists()
