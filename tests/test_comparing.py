"""Intervals across seeds, against printed tables and against simulation."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tetrislab.runs.intervals import difference, spread, t_95
from tetrislab.saving.runfile import read_run
from tetrislab.views.plots import seeds_figure

VARIANT = """
import agentClass

class TQAgent(agentClass.TQAgent):
    def fn_reinforce(self, old_state, reward):
        super().fn_reinforce(old_state, {})
"""


@pytest.mark.parametrize(
    ("degrees", "printed"), [(1, 12.706), (2, 4.303), (3, 3.182), (30, 2.042), (9999, 1.960)]
)
def test_t_matches_the_tables(degrees, printed):
    assert t_95(degrees) == pytest.approx(printed, abs=0.001)


def test_intervals_of_few_seeds_hold_the_truth_19_times_in_20():
    rng, held = np.random.default_rng(0), []
    for _ in range(800):
        first, second = rng.normal(30, 2, 4).tolist(), rng.normal(35, 6, 7).tolist()
        low, high = spread(first)["interval_95"]
        least, most = difference(first, second)[1]
        held.append([low < 30 < high, least < 5 < most])
    assert np.mean(held, axis=0) == pytest.approx([0.95, 0.95], abs=0.025)


def test_one_seed_or_equal_seeds():
    assert spread([3.0])["interval_95"] is None
    assert difference([1, 1], [3, 3]) == (2, [2, 2])


def test_agent_files_are_compared_in_one_sweep_and_again_by_plot(cli):
    for name, reward in ("a", "reward"), ("same", "(reward)"), ("stuck", "-reward"):
        Path(f"{name}.py").write_text(VARIANT.format(reward))
    small = "param_set=1a", "max_tile_count=8", "episode_count=150", "seeds=4", "workers=1"
    found = cli("sweep", "agent_file=a.py,same.py,stuck.py", *small, "output=all")
    same, stuck = found["comparisons"]
    assert (same["difference"], same["better"]) == (0, None) and "no clear" in same["verdict"]
    a, _, b = (
        [read_run(file).results["exact_return"] for file in row["files"]]
        for row in found["results"]
    )
    assert stuck["difference"] == pytest.approx(np.mean(b) - np.mean(a))
    assert stuck["better"] == "agent_file=a.py"
    # a.py and same.py are the same code, so their seeds must not count twice.
    plotted = cli("plot", "all")
    assert [row["seeds"] for row in plotted["results"]] == [4, 4]
    assert plotted["comparisons"][0]["interval_95"] == pytest.approx(stuck["interval_95"])


@pytest.mark.parametrize("name", ["alpha", "replay_buffer_size=1000 sync_target_episode_count"])
def test_the_legend_fits_under_the_plot(name):
    curves = np.random.default_rng(0).normal(size=(20, 5))
    summaries = [
        SimpleNamespace(
            label=f"{name}={value}", episodes=np.arange(5), curves=curves, window=100, optimum=1.0
        )
        for value in (1, 10, 100, 1000)
    ]
    figure = seeds_figure(summaries, "Task 2a")
    legend = figure.legends[0].get_window_extent()
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
    assert 0 <= legend.y0 < legend.y1 <= figure.axes[0].get_tightbbox().y0


EDITS = {
    "an attribute": "TQAgent.INITIAL_Q = {}",
    "under if": "if True:\n    START = {}\nclass TQAgent(TQAgent):\n    INITIAL_Q = START",
    "a call": "setattr(TQAgent, 'INITIAL_Q', {})",
    "an import": "from math import {name} as Q\nclass TQAgent(TQAgent):\n    INITIAL_Q = Q",
}
SUBCLASS = "import agentClass\nclass TQAgent(agentClass.TQAgent):\n    pass\n"


@pytest.mark.parametrize("edit", EDITS)
def test_plot_tells_runs_apart_wherever_their_code_differs(cli, edit):
    for name, value in ("e", 2.7), ("pi", 3.1):
        Path("mine.py").write_text(SUBCLASS + EDITS[edit].format(value, name=name))
        cli("agent_file=mine.py", "episode_count=5", "seed=0", f"output=all/{name}.h5")
    assert len(cli("plot", "all")["results"]) == 2


def test_plot_tells_sweeps_apart_that_read_another_file(cli):
    Path("mine.py").write_text(f"{SUBCLASS}TQAgent.INITIAL_Q = float(open('start.txt').read())")
    for value in "0", "-200":
        Path("start.txt").write_text(value)
        cli("sweep", "agent_file=mine.py", "episode_count=5", "seeds=1", "workers=1", "output=all")
    assert len(cli("plot", "all")["results"]) == 2
