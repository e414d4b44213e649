"""`agent=compiled`. The oracle is TQAgent."""

from pathlib import Path

import numpy as np
import pytest
from conftest import integration
from recipes import write_recipe

import agentClass
import tetrislab
from gameboardClass import TGameBoard
from tetrislab.errors import InputError
from tetrislab.solution.compiled import TCompiledAgent


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("1a", {}),
        ("1c", {"gamma": 0.9, "epsilon_scale": 200, "stochastic_prob": 0.5, "sequence_seed": 7}),
        ("1d", {"epsilon": 0.1}),
        pytest.param(
            "1d", {"N_row": 32, "N_col": 5}, marks=[pytest.mark.slow, pytest.mark.integration]
        ),
    ],
)
def test_a_seed_gives_the_plain_agents_returns_and_table(task, changes):
    plain, compiled = (
        tetrislab.train(task, agent=agent, seed=5, episode_count=600, **changes)
        for agent in ("table", "compiled")
    )
    np.testing.assert_equal(compiled.reward_tots, plain.reward_tots)
    np.testing.assert_equal(compiled.group("strategy/q_table"), plain.group("strategy/q_table"))
    np.testing.assert_equal(compiled.milestones[:, :3], plain.milestones[:, :3])
    assert compiled.results.get("exact_return") == plain.results.get("exact_return")
    assert compiled.results["greedy"] and not compiled.not_kept


def test_it_has_no_method_that_an_edit_could_miss_and_is_never_chosen_unasked():
    assert not hasattr(TCompiledAgent, "fn_turn") and not hasattr(TCompiledAgent, "fn_reinforce")
    assert type(tetrislab.train("1c", episode_count=5).agent) is agentClass.TQAgent


def test_its_file_plays_on_a_board_of_the_users():
    run = tetrislab.train("1a", agent="compiled", seed=0, output="a.h5")
    board = TGameBoard(4, 4, 2, 50, tetrislab.load_agent("a.h5"), 0)
    while not board.gameover:
        board.agent.fn_turn()
    assert board.agent.reward_tots[0] == run.value == tetrislab.record(run)["score"] > 0


def test_an_edited_board_is_not_ignored(monkeypatch):
    monkeypatch.setattr("gameboardClass.reward_for", lambda cleared: cleared)
    with pytest.raises(InputError, match="gives other rewards"):
        tetrislab.train("1a", agent="compiled")


def test_the_report_uses_it_and_says_so_unless_the_table_was_edited(cli, monkeypatch):
    words = "report", "param_set=1a", "seeds=1", "episode_count=30", "workers=1"
    assert cli(*words)["compiled"] == ["1a"] and "agent=compiled" in Path("report.html").read_text()
    assert cli(*words, "agent=table")["compiled"] == []
    monkeypatch.setattr(agentClass.TQAgent, "fn_reinforce", lambda *_: None)
    assert cli(*words)["compiled"] == []


def test_a_long_sweep_of_our_table_mentions_it(monkeypatch, capsys):
    monkeypatch.setattr("tetrislab.commands.sweep.LONG", 15)
    for seeds in 1, 2:
        tetrislab.sweep(seeds=seeds, episode_count=10, max_tile_count=3, workers=1)
        assert ("agent=compiled" in capsys.readouterr().err) == (seeds == 2)


@integration
def test_the_compiled_sarsa_of_the_recipes_is_the_plain_one():
    settings = {"seed": 2, "episode_count": 500, "epsilon": 0.1}
    plain = tetrislab.train("1c", agent_file=write_recipe("sarsa"), **settings)
    file = write_recipe("compiled_sarsa")
    compiled = tetrislab.train("1c", agent="compiled", agent_file=file, **settings)
    np.testing.assert_equal(compiled.reward_tots, plain.reward_tots)
    np.testing.assert_equal(compiled.group("strategy/q_table"), plain.group("strategy/q_table"))
