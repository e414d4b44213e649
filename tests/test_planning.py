from dataclasses import replace
from functools import cache

import numpy as np
import plain
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from params import PARAM_TASK1c
from tetrislab import load_agent
from tetrislab.game.batch import successors
from tetrislab.game.rules import make_game
from tetrislab.game.tiles import GameSettings, make_tiles
from tetrislab.planning.exact import exact_return
from tetrislab.planning.graph import explore
from tetrislab.planning.limits import MAX_BOARDS
from tetrislab.planning.solver import optimal_return
from tetrislab.runs.build import make_board


def brute_force(game, combine):
    """Expectimax on the plain board. `combine` turns the placements' values into the state's."""
    n_row, n_col, size, count, chance, _ = game
    board = plain.Board(n_row, n_col, make_tiles(size), count, None, 0)

    @cache
    def value(cells, turn):
        total = 0
        for tile, moves in enumerate(plain.placements(board) if turn < count else []):
            values = []
            for move in moves:
                board.fn_restart()
                board.board.flat, board.cur_tile_type = cells, tile
                board.fn_move(*move)
                reward = board.fn_drop()
                values.append(
                    reward + (0 if reward < 0 else value(tuple(board.board.flat), turn + 1))
                )
            fixed = tile == board.tile_sequence[turn]
            total += (chance / len(board.tiles) + (1 - chance) * fixed) * combine(values)
        return total

    return value((-1,) * n_row * n_col, 0)


@settings(max_examples=25)
@given(
    st.integers(2, 3),
    st.integers(2, 3),
    st.sampled_from([1, 2]),
    st.integers(1, 5),
    st.floats(0, 1),
)
@example(2, 2, 2, 2, 0.002)
def test_solver_and_policy_values_match_brute_force(n_row, n_col, size, count, chance):
    game = GameSettings(n_row, n_col, size, count, chance)
    assert optimal_return(game) == pytest.approx(brute_force(game, max))
    graph = explore(game)

    def uniform(boards, tiles, left):
        return graph.game.valid[tiles]

    expected = pytest.approx(brute_force(game, np.mean))
    assert exact_return(graph, uniform) == expected
    assert exact_return(graph, uniform, counts_tiles=False) == expected


def test_a_short_game_of_tetrominoes_matches_brute_force():
    game = GameSettings(4, 4, 4, 2, 0.7)
    assert optimal_return(game) == pytest.approx(brute_force(game, max))


@pytest.mark.parametrize(("task", "optimum"), [("1a", 144), ("1c", 89.925240)])
def test_reference_optima_and_the_saved_strategy(cli, task, optimum):
    solved = cli("solve", f"param_set={task}", "output=best.h5")
    assert solved["optimal_return"] == pytest.approx(optimum, abs=1e-6)
    assert solved["boards"] == 20_273
    result = cli("evaluate", "best.h5", "games=4000")
    assert result["exact_return"] == pytest.approx(optimum, abs=1e-6)
    assert result["mean_return"] == pytest.approx(optimum, abs=1.5)


def test_the_optimal_agent_earns_144_on_the_board(cli):
    cli("solve", "param_set=1a", "output=best.h5")
    agent = load_agent("best.h5")
    board = make_board(replace(PARAM_TASK1c, stochastic_prob=0), agent)
    while not board.gameover:
        agent.fn_turn()
    assert agent.reward_tots[0] == 144


def test_a_large_game_is_refused_with_the_reason(cli):
    assert "boards can be reached on 8x8" in cli("solve", "param_set=1d", status=2)


@pytest.mark.parametrize(
    "words",
    [
        "param_set=1c episode_count=20000",
        "param_set=2a episode_count=300 replay_buffer_size=300 epsilon_scale=100",
        "param_set=1c agent=afterstate episode_count=30 hidden=16 batch_size=32",
    ],
)
def test_sampled_and_exact_values_agree(cli, monkeypatch, words):
    cli(*words.split(), "seed=1", "max_tile_count=8", "output=a.h5")
    in_step = cli("evaluate", "a.h5", "games=4000")
    monkeypatch.setattr("tetrislab.runs.evaluation.departure", lambda _: "as if edited")
    by_methods = cli("evaluate", "a.h5", "games=1000")
    for result in in_step, by_methods:
        low, high = result["interval_95"]
        assert (
            abs(result["mean_return"] - in_step["exact_return"]) < high - low
        )  # 4 standard errors
        points = sum(10 ** (int(rows) - 1) * n for rows, n in result["clears_per_game"].items())
        assert points - 100 * result["share_lost"] == pytest.approx(result["raw_mean_return"])


def test_a_loaded_dqn_is_greedy_from_its_first_move(cli):
    cli("param_set=2a", "episode_count=50", "N_row=5", "output=a.h5")
    agent = load_agent("a.h5")
    board = make_board(replace(PARAM_TASK1c, N_row=5), agent)
    for _ in range(60):
        q = agent.fn_q_values()
        over = board.gameover
        agent.fn_turn()
        assert over or agent.action == q.argmax()


def test_the_games_that_are_refused_without_search_are_too_large():
    game, boards = make_game(GameSettings(8, 8, 4, 5, 1)), np.zeros((1, 8), np.int64)
    for _ in range(4):
        boards = boards[:25_000]  # a part of them is enough
        tiles = np.tile(np.arange(7), len(boards))
        after, which, rewards = successors(game, boards.repeat(7, axis=0), tiles)
        packed = np.sort(after[which[rewards == 0]].astype(np.uint8).view(np.uint64).ravel())
        distinct = packed[np.append(True, packed[1:] != packed[:-1])]
        boards = distinct.view(np.uint8).reshape(-1, 8).astype(np.int64)
    assert len(boards) > MAX_BOARDS
