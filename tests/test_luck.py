"""Taking the luck out of sampled scores narrows their interval, and leaves their mean unbiased."""

import numpy as np
import pytest
from conftest import integration

import tetrislab
from agentClass import TQAgent
from tetrislab.runs.agentcode import AgentCode
from tetrislab.runs.evaluation import Evaluation
from tetrislab.runs.luck import without_luck
from tetrislab.runs.player import playing


class Boastful(TQAgent):
    """It plays as a table does, with values that are far off for some tiles."""

    def fn_q_values(self):
        return self.q_table[self.state] + 5 * self.gameboard.cur_tile_type


def width(interval):
    return interval[1] - interval[0]


def test_the_mean_is_unbiased_even_with_wrong_values():
    game = {"max_tile_count": 5, "stochastic_prob": 0.6}
    run = tetrislab.train("1c", agent=Boastful, episode_count=1500, epsilon=0.2, seed=0, **game)
    with playing(run, run.params, AgentCode()) as player:
        evaluation = Evaluation(player, run.params)
        samples = [evaluation.sample(40, seed) for seed in range(300)]
    assert all(sample["luck_removed"] for sample in samples)
    means = np.array([sample["mean_return"] for sample in samples])
    assert abs(means.mean() - run.results["exact_return"]) < 4 * means.std() / len(means) ** 0.5


@pytest.fixture
def on_8x8():
    run = tetrislab.train("1d", max_tile_count=6, episode_count=2000, seed=0)
    with playing(run, run.params, AgentCode()) as player:
        yield Evaluation(player, run.params)


def test_a_table_on_a_large_board_plays_side_by_side_as_it_does_on_its_own(on_8x8):
    assert on_8x8.policy and "exact_return" not in on_8x8.results
    together = on_8x8.sample(2000, seed=1)
    on_8x8.policy = None
    alone = on_8x8.sample(2000, seed=2)
    assert -100 < alone["mean_return"] < 0
    assert abs(together["mean_return"] - alone["mean_return"]) < 1.5 * width(alone["interval_95"])


def test_games_go_back_to_the_board_if_the_agent_leaves_its_values(on_8x8, monkeypatch):
    monkeypatch.setattr(TQAgent, "fn_q_values", lambda a: np.arange(len(a.q_table[a.state])))
    monkeypatch.setattr("agentClass.greedy", lambda q, _: 0)
    assert on_8x8.sample(300, seed=1)["games"] == 300
    assert on_8x8.policy is None and not on_8x8.is_greedy


def test_true_values_leave_almost_no_noise():
    tetrislab.solve("1c", max_tile_count=8, output="best.h5")
    found = tetrislab.evaluate("best.h5", games=2000)
    assert width(found["interval_95"]) < width(found["raw_interval_95"]) / 1000
    assert found["mean_return"] == pytest.approx(found["optimal_return"], abs=1e-4)


def test_useless_values_do_no_harm():
    returns, luck = np.random.default_rng(0).normal(size=(2, 2000))
    assert without_luck(returns, 100 * luck).std() < 1.01 * returns.std()
    assert (without_luck(returns, luck * np.nan) == returns).all()


@integration
def test_the_interval_on_2b_is_five_times_narrower():
    found = tetrislab.evaluate("2b", games=300)
    assert width(found["interval_95"]) < width(found["raw_interval_95"]) / 5
    assert found["raw_interval_95"][0] < found["mean_return"] < found["raw_interval_95"][1]


def test_progress_is_shown_while_an_agent_is_asked_move_by_move(on_8x8, monkeypatch):
    updates = []
    monkeypatch.setattr("tqdm.tqdm.update", lambda _, tiles: updates.append(tiles))
    on_8x8.sample(250, seed=1, progress=True)
    assert on_8x8.policy and len(updates) == 6 and sum(updates) == 250 * 6


def test_a_seed_gives_both_tables_the_same_sampled_value():
    game = {"max_tile_count": 6, "episode_count": 2000, "seed": 0}
    table, compiled = (tetrislab.train("1d", agent=a, **game) for a in ("table", "compiled"))
    assert table.results["sampled_return"] == compiled.results["sampled_return"]
