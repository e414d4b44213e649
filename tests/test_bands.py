"""The band that holds 90% of correct agents."""

from dataclasses import replace

import numpy as np
import pytest

import agentClass
import tetrislab
from params import PRESETS
from tetrislab.instructor.band import band_of, outline, returns_of
from tetrislab.runs import bands
from tetrislab.views.plots import returns_figure


@pytest.mark.parametrize(("task", "seeds"), [("1a", 100), ("1b", 100), ("1c", 100), ("2a", 20)])
def test_each_task_has_a_band_for_its_own_settings_only(task, seeds):
    assert bands.band_for(PRESETS[task]).seeds >= seeds
    assert bands.band_for(replace(PRESETS[task], alpha=0.01)) is None


def test_an_edit_to_the_rules_takes_the_band_away(monkeypatch):
    monkeypatch.setattr("gameboardClass.reward_for", lambda rows: -100 if rows < 0 else 2 * rows)
    assert bands.band_for(PRESETS["1a"]) is None


def test_a_band_of_twenty_runs_holds_nine_in_ten_further_ones():
    rng, params = np.random.default_rng(0), replace(PRESETS["1a"], episode_count=1)
    inside = []
    for runs in rng.normal(size=(150, 30, 1)):
        band = band_of(params, [outline(returns) for returns in runs[:20]])
        inside += [band.holds(returns) for returns in runs[20:]]
    assert np.mean(inside) == pytest.approx(0.9, abs=0.03)


def test_fresh_seeds_of_1a_lie_within_it():
    band, params = bands.band_for(PRESETS["1a"]), replace(PRESETS["1a"], agent="compiled")
    fresh = (returns_of(replace(params, seed=10_000 + seed)) for seed in range(100))
    assert np.mean([band.holds(returns) for returns in fresh]) > 0.8


def test_an_agent_that_does_not_learn_is_outside_and_its_plot_shows_the_band():
    class Idle(agentClass.TQAgent):
        def fn_reinforce(self, old_state, reward):
            pass

    run = tetrislab.train("1a", agent=Idle, seed=0)
    assert run.summary["within_band"] is False and "lies outside" in run.summary.lines[1]
    axes = returns_figure({"1a": run}).axes[0]
    assert any("90% of correct agents" in label for label in axes.get_legend_handles_labels()[1])
    assert "lies outside" in axes.get_title("right")


def test_the_command_stores_a_band(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(bands, "FILE", tmp_path / "bands.json")
    bands.FILE.write_text("[]")
    low, high = cli("band", "param_set=1a", "seeds=20", "workers=1")["last_tenth"]
    assert bands.band_for(PRESETS["1a"]).last_tenth == [low, high] and 25 < low < high < 80
    assert "too few" in cli("band", "seeds=5", status=2)
