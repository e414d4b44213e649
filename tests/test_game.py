import json
import random
from pathlib import Path

import numpy as np
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gameboardClass import TGameBoard
from tetrislab.errors import InputError

COURSE = json.loads((Path(__file__).parent / "data" / "course_games.json").read_text())
TILES = {int(size): tiles for size, tiles in COURSE["tiles"].items()} | {1: [[[[0, 1]]]]}


def picture(board):
    return ["".join("#" if cell > 0 else "." for cell in row) for row in board.board]


@pytest.mark.parametrize("size", [2, 4])
def test_tiles_and_sequence_are_the_courses(size):
    board = TGameBoard(8, 8, size, 50, None, 0)
    assert board.tiles == TILES[size]
    assert board.tile_sequence == COURSE["tile_sequence"][str(size)]


@pytest.mark.parametrize("game", COURSE["games"])
def test_recorded_games_replay_exactly(game):
    board = TGameBoard(
        game["N_row"], game["N_col"], game["tile_size"], game["max_tile_count"], None, 0
    )
    board.tile_sequence[: len(game["turns"])] = [turn["tile"] for turn in game["turns"]]
    board.fn_restart()
    for turn in game["turns"]:
        assert board.cur_tile_type == turn["tile"]
        for x, orientation, *after in turn["moves"]:
            assert [board.fn_move(x, orientation), board.tile_x, board.tile_orientation] == after
        assert board.fn_drop() == turn["reward"]
        assert picture(board) == turn["board"]
        assert (board.gameover, board.tile_count) == (turn["gameover"], turn["tile_count"])


@given(st.integers(4, 32), st.integers(2, 32), st.sampled_from([1, 2, 4]), st.integers(0, 2**32))
def test_agrees_with_a_plain_board(n_row, n_col, size, seed):
    rng = np.random.default_rng(seed)
    ours, theirs = (
        TGameBoard(n_row, n_col, size, 30, None, 0),
        plain.Board(n_row, n_col, TILES[size], 30, None, 0),
    )
    for _ in range(60):
        if rng.random() < 0.3:  # writes to the array count, and nearly full rows make for clears
            rows = rng.integers(n_row)
            cells = np.where(rng.random((rows, n_col)) < 0.97, 1, -1)
            cells[:, rng.integers(n_col)] = rng.choice([-1, -1, 1])
            ours.board[:rows] = theirs.board[:rows] = cells
        move = rng.integers(-1, n_col + 1), rng.integers(-1, 4)
        assert ours.fn_move(*move) == theirs.fn_move(*move)
        assert ours.fn_drop() == theirs.fn_drop()
        np.testing.assert_array_equal(ours.board, theirs.board)
        for name in "gameover", "tile_count", "cur_tile_type", "tile_x", "tile_orientation":
            assert getattr(ours, name) == getattr(theirs, name)
        if ours.gameover:
            ours.fn_restart(), theirs.fn_restart()


def test_a_tile_that_spawns_sticking_out_wraps():
    board = TGameBoard(4, 4, 4, 50, None, 0)
    board.cur_tile_type = 5
    assert board.fn_check_boundary() == 1
    board.fn_drop()
    assert picture(board)[:2] == ["#.##", "...#"]


def test_move_takes_any_kind_of_integer():
    board = TGameBoard(4, 4, 2, 50, None, 0)
    assert board.fn_move(torch.tensor(1), np.uint8(0)) == 0
    assert [board.fn_move(*move) for move in [(10**30, 0), (0, -1), (np.int64(-9), 0)]] == [1, 1, 1]
    assert (board.tile_x, board.tile_orientation) == (1, 0)


def test_tiles_can_be_changed_in_place_or_replaced():
    board = TGameBoard(4, 4, 1, 50, None, 0)
    board.fn_drop()
    board.tiles[0][0][0][1] = 2
    board.fn_drop()
    board.tiles = [[[[0, 1], [0, 1]]]]
    board.fn_drop()
    assert picture(board) == ["..#.", "..#.", "..#.", "..##"]


def test_the_agent_is_told_in_the_courses_order():
    calls = []

    class Agent:
        def fn_init(self, board):
            self.board = board
            calls.append(("init", board.cur_tile_type, set(board.board.flat)))

        def fn_read_state(self):
            calls.append(("read", self.board.tile_count, self.board.gameover))

    board = TGameBoard(4, 4, 2, 1, Agent(), 0)
    array = board.board
    board.fn_drop()
    assert calls == [("init", -1, {-1}), ("read", 1, 0), ("read", 1, 1)]
    board.fn_restart()
    assert board.board is array and array.dtype == np.float32


def test_random_tiles_are_repeatable_and_come_at_the_stated_rate():
    def deal():
        random.seed(3)
        board = TGameBoard(4, 4, 2, 1, None, 0.4)
        return [board.fn_restart() or board.cur_tile_type for _ in range(20_000)]

    assert deal() == deal()
    assert np.bincount(deal()) / 20_000 == pytest.approx([0.1, 0.1, 0.1, 0.7], abs=0.015)


@pytest.mark.parametrize(
    ("size", "cause"), [((33, 4, 2), "N_row"), ((4, 1, 2), "cannot fit"), ((4, 4, 3), "tile_size")]
)
def test_impossible_boards_are_refused(size, cause):
    with pytest.raises(InputError, match=cause):
        TGameBoard(*size, 50, None, 0)


@given(st.integers(0, 2**32), st.sampled_from([2, 4]))
def test_a_preview_shows_the_drop_and_changes_nothing(seed, size):
    rng, board = np.random.default_rng(seed), TGameBoard(5, 4, size, 6, None, 1)
    while not board.gameover:
        moves = plain.placements(board)[board.cur_tile_type]
        move, before = moves[rng.integers(len(moves))], (picture(board), dict(vars(board)))
        cells, reward, gameover = board.fn_preview(*move)
        assert (picture(board), vars(board)) == before
        board.fn_move(*move)
        assert (board.fn_drop(), board.gameover) == (reward, gameover)
        np.testing.assert_array_equal(cells, board.board)
    with pytest.raises(ValueError, match="not a valid placement"):
        board.fn_preview(4, 0)
