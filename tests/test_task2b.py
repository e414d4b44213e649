"""Task 2b's mark."""

import copy
from pathlib import Path

import pytest
from conftest import integration
from test_downloads import SOLVED, make_files

from gameboardClass import TGameBoard
from params import POINTS, THRESHOLDS_2B
from tetrislab.course.task2b import play, score_of

# A player with a strategy in its own format: the price of a hole.
AGENT = """
import numpy as np

class TDQNAgent:
    def __init__(self, *arguments):
        self.episode = 0

    def fn_init(self, gameboard):
        self.gameboard = gameboard

    def fn_load_strategy(self, strategy_file):
        self.price = float(open(strategy_file).read())

    def fn_read_state(self):
        pass

    def value(self, move):
        board, reward, _ = self.gameboard.fn_preview(*move)
        heights = ((board > 0) * np.arange(1, len(board) + 1)[:, None]).max(axis=0)
        return reward - (heights**2).sum() / 8 - self.price * (heights.sum() - (board > 0).sum())

    def fn_select_action(self):
        game = self.gameboard
        shapes = enumerate(game.tiles[game.cur_tile_type])
        moves = [(x, o) for o, shape in shapes for x in range(game.N_col - len(shape) + 1)]
        game.fn_move(*max(moves, key=self.value))
"""


class Watcher:
    """Notes each game's tiles, and leaves every tile where it appears."""

    def __init__(self, trick=lambda watcher: None):
        self.trick, self.games, self.guesses = trick, [], []

    def fn_init(self, gameboard):
        self.gameboard = gameboard

    def fn_read_state(self):
        pass

    def fn_select_action(self):
        if self.gameboard.tile_count == 1:
            self.games.append([])
        self.games[-1].append(self.gameboard.cur_tile_type)
        self.trick(self)


def played(watcher, seed="class"):
    return list(play(TGameBoard(8, 8, 4, 50, watcher, 1), seed, 60))


def test_everyone_meets_the_same_tiles_however_long_their_games_last():
    def spread_out(watcher):
        watcher.gameboard.fn_move(watcher.gameboard.tile_count % 2 * 4, 0)

    short, long, other = Watcher(), Watcher(spread_out), Watcher()
    played(short), played(long), played(other, seed="practice")
    assert sum(map(len, long.games)) > sum(map(len, short.games))
    assert [game[:3] for game in short.games] == [game[:3] for game in long.games]
    assert [game[:3] for game in short.games] != [game[:3] for game in other.games]


def test_a_copy_of_the_board_does_not_show_the_coming_tile():
    def peek(watcher):
        if watcher.gameboard.tile_count == 1:
            twin = copy.deepcopy(watcher.gameboard, {id(watcher): None})
            twin.fn_drop()
            watcher.guesses.append(twin.cur_tile_type)

    played(watcher := Watcher(peek))
    right = sum(g == game[1] for g, game in zip(watcher.guesses, watcher.games, strict=True))
    assert right < 20  # of 60, where chance gives 9


def test_writing_on_the_board_does_not_count():
    assert played(Watcher(lambda watcher: watcher.gameboard.board.fill(-1))) == [-100] * 60


def test_points_follow_the_thresholds():
    for threshold, share in THRESHOLDS_2B.items():
        score = score_of([threshold - 10, threshold + 10])
        assert (score.points, score.mean) == (share * POINTS["2b"], threshold)
        assert score.margin == pytest.approx(19.6)
        assert score_of([threshold - 0.1] * 2).points < score.points


@integration
def test_strategies_are_played_ranked_and_marked(cli):
    for name, price in {"ann": "4", "bo": "4", "cy": "-4", "di": "damaged"}.items():
        files = {"agentClass.py": SOLVED, "agent2b.py": AGENT, "strategy2b.txt": price}
        make_files(files, f"class/{name}")
    ann, bo, cy, di = cli("grade", "class", "output=out")["submissions"].values()
    assert ann["leaderboard"] == bo["leaderboard"]
    assert ann["leaderboard"][0]["value"] > 0 > -90 > cy["leaderboard"][0]["value"]
    assert (ann["score"], cy["score"]) == (1, 0)
    assert "leaderboard" not in di and "in fn_load_strategy" in di["tests"][-1]["output"]
    page = Path("out/class.html").read_text("utf-8")
    assert "<td>1</td><td>bo</td>" in page and "<td>3</td><td>cy</td>" in page
    assert "<td>di</td><td>mark 2b by hand</td>" in page
