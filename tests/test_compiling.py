"""What you read is what runs: compiled training equals plain Python, or says why it is not used."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, integration
from hypothesis import given
from hypothesis import strategies as st
from recipes import write_recipe

import tetrislab
from params import PRESETS
from tetrislab.compiling import calling
from tetrislab.compiling.asking import CompiledAsker
from tetrislab.compiling.like_numpy import sum_in_eights
from tetrislab.runs.training import Training

HEAD = "import copy, numpy as np\nimport agentClass\nclass TQAgent(agentClass.TQAgent):\n"


def trained(code=None, compiled=True, task="1c", **changes):
    training = Training(replace(PRESETS[task], **{"seed": 5} | changes), code, compiled)
    while not training.finished:
        training.advance()
    return training


def assert_same_both_ways(code, compiles=True, **changes):
    changes = {"episode_count": 1500} | changes
    fast, plain = (trained(code, compiled, **changes) for compiled in (True, False))
    assert bool(fast.loop) == compiles and not plain.loop
    a, b = fast.snapshot(), plain.snapshot()
    np.testing.assert_equal((a.reward_tots, a.milestones), (b.reward_tots, b.milestones))
    np.testing.assert_equal(a.group("strategy"), b.group("strategy"))
    assert len(set(a.reward_tots)) > 1


def subclass(body, name="mine.py"):
    Path(name).write_text(HEAD + body)
    return Path(name)


def reinforcing(line):
    return subclass(
        f"    def fn_reinforce(self, old_state, reward):\n        {line}\n"
        "        super().fn_reinforce(old_state, reward)\n"
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"task": "1a", "episode_count": 400},
        {"episode_count": 3000, "gamma": 0.9, "epsilon_scale": 500, "stochastic_prob": 0.5},
        {"task": "1d", "max_tile_count": 9},
    ],
)
def test_our_agent(changes):
    assert_same_both_ways(None, **changes)


@integration
@pytest.mark.parametrize("name", ["sarsa", "double_q", "shaped"])
def test_the_recipes(name):
    assert_same_both_ways(write_recipe(name))


@integration
def test_a_students_array():
    assert_same_both_ways(ROOT / "benchmarks" / "array_student.py", epsilon=0.05)


@integration
def test_the_python_that_learners_write(capsys):
    Path("helpers.py").write_text("WEIGHTS = [0.5, 0.25]\ndef half(x, by=2):\n    return x / by\n")
    body = """
    BONUS = 0.01
    def fn_init(self, gameboard):
        import helpers
        globals()["helpers"] = helpers
        super().fn_init(gameboard)
        self.visits, self.traces = np.zeros((4, 12)), [np.zeros(n + 1) for n in range(4)]
        self.before = self.last = np.zeros(5, np.int64)
    @property
    def rate(self):
        return 0.1 + helpers.half(self.alpha) * helpers.WEIGHTS[self.episode % 2]
    def fn_reinforce(self, old_state, reward):
        self.before, self.last = self.last, old_state  # borrowed arrays, kept past their turn
        self.row = self.visits[old_state[-1]]  # a view of one
        self.row[self.action] += 1
        self.traces[old_state[-1]][0] += self.before[0]
        self.alpha *= 0.99999
        width = 0
        for o, shape in enumerate(self.gameboard.tiles[old_state[-1]]):
            width += o * len(shape)
        future = 0 if self.gameboard.gameover else self.q_table[self.state].mean()
        width += self.before @ copy.deepcopy(self.last) + np.dot(self.last, self.last)
        width += (self.last > 0).astype(int).dot(self.last) + sum(c for c in self.last if c > 1)
        bonus = TQAgent.BONUS * (width + self.before.sum())
        bonus += np.sum(future * self.row) / 1e6
        self.q_table[old_state, self.action] += self.rate * (reward + bonus)
        if self.episode == 700 and self.gameboard.tile_count == 2:
            print("once", self.state, f"{self.alpha:.3f} {{and}} {future}", "{}%".format(width))
            print("mean " + str(np.mean(self.reward_tots[:700])) + "/" + str(self.state))
"""
    assert_same_both_ways(subclass(body))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 4 and lines[:2] == lines[2:]


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("reward += np.random.rand()", "global generator"),
        ("self.seen = {1: 2}", "whose dict"),
        ("global total; total = 1", "outside the agent"),
        ("text = str(self.alpha)", "makes text"),
        ("text = f'{self.alpha}'", "makes text"),
        ("reward = eval('reward')", "cannot be compiled"),
    ],
)
def test_other_code_runs_in_plain_python_after_one_line(capsys, line, why):
    assert_same_both_ways(reinforcing(line), compiles=False, episode_count=300)
    (said,) = [text for text in capsys.readouterr().err.splitlines() if "plain Python" in text]
    assert "line 5 of mine.py" in said and why in said and line in said


def test_a_failed_attempt_is_not_made_again(monkeypatch, capsys):
    code = reinforcing("reward = eval('reward')")
    trained(code, episode_count=300)
    monkeypatch.setattr(calling, "dispatcher", lambda *_: sys.exit("Numba was asked again"))
    assert not trained(code, episode_count=300).exited


@integration
def test_a_name_may_mean_something_else_in_another_agent_or_object():
    """The board has a fn_move and a score too, and our fn_reinforce has other parameters."""
    body = """
    def fn_move(self, action):
        place = self.game.placements[self.gameboard.cur_tile_type, action]
        self.gameboard.fn_move(place[0], place[1])

    @property
    def score(self):
        return self.gameboard.score / 100

    def move(self, action):
        self.fn_move(action)

    def fn_reinforce(self, s, r):
        super().fn_reinforce(s, reward=r + self.score)
"""
    assert trained(episode_count=300).loop
    assert_same_both_ways(subclass(body))


@integration
def test_a_whole_number_never_swallows_a_fraction(capsys):
    code = reinforcing(
        "self.seed = self.seed + 0.5 if self.episode > 100 else 1; reward += self.seed"
    )
    assert_same_both_ways(code, compiles=False, episode_count=400)
    assert "seed changes its type" in capsys.readouterr().err


@integration
def test_a_difference_that_comes_late_undoes_the_compiled_part(capsys):
    code = reinforcing("reward += 2 ** (self.episode // 5) > 0")  # 64 bits overflow at episode 315
    assert_same_both_ways(code, compiles=False, episode_count=2500)
    assert "than Python" in capsys.readouterr().err


@integration
def test_a_view_that_forgets_its_owner_is_not_kept():
    code = reinforcing("reward += self.x[0]; self.x = old_state.reshape(1, 5).T[:, 0]")
    start = "    def fn_init(self, b):\n        super().fn_init(b); self.x = np.zeros(5, int)\n"
    code.write_text(code.read_text() + start)
    assert_same_both_ways(code, compiles=False, episode_count=300)


@integration
def test_an_index_error_stays_an_error_with_its_line():
    code = reinforcing("reward += self.state[self.episode // 100] * 0")
    with pytest.raises(IndexError, match="index 5 is out of bounds") as error:
        trained(code, episode_count=2000)
    assert (error.traceback[-1].path.name, error.traceback[-1].lineno + 1) == ("mine.py", 5)


def test_a_debugger_sees_every_turn():
    calls, before = [], sys.gettrace()
    sys.settrace(lambda frame, *_: calls.append(frame.f_code.co_name))
    try:
        training = trained(episode_count=300)
    finally:
        sys.settrace(before)
    assert calls.count("q_learning_update") == training.board.moves


def test_a_file_that_changed_after_its_import_is_not_compiled(capsys):
    code = reinforcing("reward += 1")
    first = trained(code, episode_count=5)
    reinforcing("reward -= 100")
    assert not trained(type(first.agent), episode_count=300).loop
    assert "has changed since" in capsys.readouterr().err


@given(st.integers(0, 128), st.integers(0, 2**32))
def test_sums_are_rounded_as_numpy_rounds_them(length, seed):
    values = np.random.default_rng(seed).standard_normal(length) * 1000
    assert sum_in_eights(values) == values.sum()


def test_compiled_asking_gives_the_exact_value_of_plain_python(monkeypatch):
    answers, ask = [], CompiledAsker.__call__
    monkeypatch.setattr(
        CompiledAsker, "__call__", lambda *a: answers.append(ask(*a)) or answers[-1]
    )
    fast, plain = (trained(None, on, episode_count=900, max_tile_count=6) for on in (True, False))
    value = plain.snapshot(judge=True).results["exact_return"]
    assert not answers
    assert fast.snapshot(judge=True).results["exact_return"] == value and answers


def test_a_short_run_does_not_wait_for_the_compiler(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("tetrislab.compiling.calling.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(calling, "dispatcher", lambda *_: sys.exit("Numba was asked"))
    assert len(tetrislab.train("1a", seed=0).reward_tots) == 1000
    assert "plain Python" not in capsys.readouterr().err
