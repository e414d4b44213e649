from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentClass
from params import Params
from tetrislab.instructor.lectures import model, swimmer, tetris_model


def test_swimmer(cli):
    greedy, exploring, learning = cli("lecture", "swimmer").values()
    assert (exploring["right"], learning["right"]) == ([-1, -1, 10], [8, 9, 10])
    assert [greedy["arrives"], exploring["arrives"], learning["arrives"]] == [False, False, True]


def test_lectures_learn_with_the_tetris_agents_rule(monkeypatch):
    monkeypatch.setattr(agentClass, "q_learning_update", lambda *_: 7)
    assert swimmer.run(0).data["Q-learning"]["right"] == [7, 7, 7]


def test_cheese(cli):
    result = cli("lecture", "cheese")
    assert result["first_episode"] == pytest.approx([0.1, -1])
    moves, values = zip(*result["best_path"], strict=True)
    assert moves == ("right", "right", "down")
    assert values == pytest.approx([10.8, 9.9, 10], abs=0.005)


def test_zermelo(cli):
    assert cli("lecture", "zermelo")["arrives"] == {"straight for B": False, "Q-learning": True}


def test_model(cli):
    result = cli("lecture", "model")
    assert (result["model"]["p(-1, D | C, right)"], result["model"]["p(-1, A | C, right)"]) == (
        0.75,
        0.25,
    )
    expected = {"A": -10, "B": 3, "C": 4, "D": 10, "E": 3}
    assert result["value_iteration"] == result["policy_iteration"] == expected


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_value_and_policy_iteration_agree_on_random_worlds(seed):
    rng = np.random.default_rng(seed)
    counts = Counter((s, a, 0, model.END) for s in range(6) for a in range(3))
    counts.update(map(tuple, rng.integers([0, 0, -9, 0], [6, 3, 9, 6], (80, 4)).tolist()))
    world = model.Model(np.array([*counts]), np.array([*counts.values()]))
    np.testing.assert_allclose(
        model.value_iteration(world), model.policy_iteration(world), atol=1e-3
    )


def test_planning_on_a_learned_model_solves_a_tiny_tetris():
    params = Params(N_row=2, N_col=3, tile_size=1, epsilon=0.3, seed=0)
    assert tetris_model.learning_curve(tetris_model.Planner, params, [3000]) == pytest.approx(
        [50 // 3]
    )


def test_the_comparison_with_q_learning_runs():
    curves = tetris_model.run(0, [100, 2000]).data["exact_return"]
    assert len(curves) == 2 and all(-100 <= early < late for early, late in curves.values())
