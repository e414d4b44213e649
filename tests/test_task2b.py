"""Task 2b's mark."""

import copy
import itertools
import threading
from pathlib import Path

import numpy as np
import pytest
from conftest import integration
from test_downloads import SOLVED, make_files

from gameboardClass import TGameBoard
from tetrislab.course.containment import Limits
from tetrislab.course.games2b import play_games
from tetrislab.course.submissions import of_student
from tetrislab.course.task2b import MOST_GAMES, enough_of, score, score_of, share_for
from tetrislab.settings import SHIPPED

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
    return list(play_games(TGameBoard(8, 8, 4, 50, watcher, 1), seed, 60))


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


@pytest.mark.parametrize(
    ("mean", "points"), [(-99, 0), (-70, 0.25), (0, 1), (50, 1.25), (460, 1.95), (900, 2)]
)
def test_points_rise_evenly_between_the_thresholds(mean, points):
    score = score_of([mean - 10, mean + 10] * 250, without_strategy=[])
    assert (score.points, score.mean) == (points, mean)
    assert score.margin == pytest.approx(0.88, abs=0.01)


@pytest.mark.parametrize("mean", [-50, 0, 100, 500])
def test_luck_moves_a_mark_by_under_a_tenth_of_a_point(mean):
    """For a reckless player: it loses every game, but may first clear four rows."""
    rng, chance = np.random.default_rng(0), (mean + 100) / 1000
    players = (iter(1000.0 * rng.poisson(chance, MOST_GAMES) - 100) for _ in range(100))
    marks = np.array([score_of(enough_of(games), []).points for games in players])
    assert np.mean(abs(marks - 2 * share_for(mean)) < 0.1) >= 0.95


def test_a_steady_player_plays_only_one_round():
    assert len(enough_of(itertools.cycle([30.0, 50.0]))) == 500


def test_a_strategy_must_do_better_than_none():
    returns = [100.0, 300.0] * 250
    assert score_of(returns, [-100.0] * 200).points > 1.5
    assert score_of(returns, [299.0, 99.0] * 100)[1:3] == (0, 2)
    assert score_of([-100.0] * 500, [-100.0] * 200)[1:3] == (0, 0)  # there is nothing to decide


@integration
def test_a_rule_with_an_empty_strategy_file_is_left_to_a_person():
    rule = AGENT.replace("self.episode = 0", "self.price = 4").replace("self.price = float", "")
    make_files({"agentClass.py": SOLVED, "agent2b.py": rule, "strategy2b.pt": ""}, "ann")
    limits = Limits(120, 4000, 100)
    result = score(of_student(Path("ann")), "class", limits, threading.Event())
    assert (result.points, result.unchecked) == (0, 2) and result.mean > 0
    assert "as well without its strategy" in result.message


@integration
def test_our_own_agent_and_strategy_earn_nothing():
    ours = "from tetrislab.solution.agent import TAfterstateAgent as TDQNAgent"
    make_files({"agentClass.py": SOLVED, "agent2b.py": ours, "strategy2b.h5": SHIPPED.read_bytes()})
    result = score(of_student(Path.cwd()), "class", Limits(120, 4000, 100), threading.Event())
    assert (result.points, result.unchecked, result.mean) == (0, 2, None)


@integration
def test_strategies_are_played_ranked_and_marked(cli):
    for name, price in {"ann": "4", "bo": "4", "cy": "-4", "di": "damaged"}.items():
        files = {"agentClass.py": SOLVED, "agent2b.py": AGENT, "strategy2b.txt": price}
        make_files(files, f"class/{name}")
    ann, bo, cy, di = cli("grade", "class", "output=out")["submissions"].values()
    assert ann["leaderboard"] == bo["leaderboard"]
    assert ann["leaderboard"][0]["value"] > 0 > -90 > cy["leaderboard"][0]["value"]
    assert 1 < ann["score"] < 1.5 and cy["score"] == 0
    assert "leaderboard" not in di and "in fn_load_strategy" in di["tests"][-1]["output"]
    page = Path("out/class.html").read_text("utf-8")
    assert "<td>1</td><td>bo</td>" in page and "<td>3</td><td>cy</td>" in page
    assert "<td>di</td><td>2b</td>" in page
