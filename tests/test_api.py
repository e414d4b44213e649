"""The Python functions, as design and docs show them."""

import re
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, integration

import agentClass
import tetrislab
from gameboardClass import TGameBoard
from tetrislab.errors import InputError


class Pessimist(agentClass.TQAgent):
    INITIAL_Q = -500.0


def test_the_functions_agree_with_the_commands(cli):
    run = tetrislab.train("1c", seed=np.int64(1), alpha=0.1, episode_count=2e3)
    assert not list(Path().iterdir()) and run.agent.episode == len(run.reward_tots) == 2000
    run.save("my.h5")
    with pytest.raises(InputError, match="already exists"):
        run.save("my.h5")
    command = cli("param_set=1c", "seed=1", "alpha=0.1", "episode_count=2000")
    assert command["exact_return"] == run.results["exact_return"]
    found = tetrislab.evaluate(run, games=1000)
    assert found == tetrislab.evaluate("my.h5", games=1000)
    printed = cli("evaluate", "my.h5", "games=1000")
    assert printed.keys() == found.keys() and printed["mean_return"] == found["mean_return"]
    assert tetrislab.solve("1c")["optimal_return"] == pytest.approx(89.925240)
    assert Path(tetrislab.plot(run, "my.h5", output="both.png")["plot"]).exists()


def test_a_sweep_takes_lists_and_classes():
    small = {"seeds": 2, "episode_count": 60, "workers": 2}
    rows = tetrislab.sweep("1a", agent=[agentClass.TQAgent, Pessimist], **small)["results"]
    assert [row["label"] for row in rows] == ["agent=TQAgent", "agent=Pessimist"]
    alone = [tetrislab.train("1a", agent=Pessimist, seed=s, episode_count=60) for s in range(2)]
    assert rows[1]["greedy_return"]["mean"] == np.mean([r.results["exact_return"] for r in alone])
    assert rows[0]["greedy_return"] != rows[1]["greedy_return"]


def test_a_saved_agent_plays_before_or_after_it_meets_a_board():
    run = tetrislab.train("1a", seed=0, output="a.h5")
    early, late = agentClass.TQAgent(0.2, 1, 5), agentClass.TQAgent(0.2, 1, 5)
    early.fn_load_strategy("a.h5")
    agents = early, late, tetrislab.load_agent("a.h5")
    boards = [TGameBoard(4, 4, 2, 50, agent, 0) for agent in agents]
    late.fn_load_strategy("a.h5")
    for board in boards:
        while not board.gameover:
            board.agent.fn_turn()
        assert board.agent.reward_tots[0] == run.results["exact_return"] > 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tetrislab.train("1c", alhpa=0.1), "did you mean alpha"),
        (lambda: tetrislab.train("1c", alpha="0.1"), "wrong type"),
        (lambda: tetrislab.train("1c", episode_count=1.5), "wrong type"),
        (lambda: tetrislab.train("1c", agent=agentClass.TQAgent(0.2, 0, 1)), "not an object"),
        (lambda: tetrislab.train("1c", agent=agentClass.THumanAgent), "THumanAgent must take"),
        (lambda: tetrislab.evaluate("2b", games=0), "games=0"),
        (lambda: tetrislab.evaluate("2b", alpha=0.1), "for training"),
        (lambda: tetrislab.solve("1c", alpha=0.1), "no effect"),
        (lambda: tetrislab.sweep("1c", alpha=[]), "1 to"),
        (lambda: tetrislab.plot(), "needs a run"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_class_brings_its_kind_of_agent():
    small = {"episode_count": 2, "max_tile_count": 2}
    assert tetrislab.train("1c", agent=agentClass.TDQNAgent, **small).params.alpha == 0.001
    assert tetrislab.train("2b", agent=agentClass.TDQNAgent, **small).params.agent == "dqn"


@integration
def test_the_python_in_the_usage_page_runs():
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "usage.md").read_text("utf-8"))
    names = {}
    for block in blocks:
        exec(block, names)
    assert len(names["rows"]) == 2 and names["agent"].episode == 1000 and Path("both.png").exists()
