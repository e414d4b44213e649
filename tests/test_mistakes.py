"""What `evaluate` says an agent gets wrong, and a recorded game."""

from pathlib import Path

import numpy as np
import plain
import pytest
from conftest import ROOT
from PIL import Image

import tetrislab
from gameboardClass import TGameBoard
from tetrislab.runs import decisions as mistakes

SMALL = {"episode_count": 300, "seed": 0}


def best_return(cells, tile, move, turn):
    """On the fixed sequence of a four-tile game: this move, then the best that search finds."""
    board = TGameBoard(4, 4, 2, 4, None, 0)
    board.board[:], board.cur_tile_type, board.tile_count = cells, tile, turn + 1
    if board.fn_move(*move):
        return -np.inf
    reward = board.fn_drop()
    if board.gameover:
        return reward
    moves = [(x, o) for x in range(4) for o in range(len(board.tiles[board.cur_tile_type]))]
    return reward + max(best_return(board.board, board.cur_tile_type, m, turn + 1) for m in moves)


def test_the_values_of_a_mistake_match_a_search(monkeypatch):
    seen, beliefs = [], mistakes.beliefs
    monkeypatch.setattr(mistakes, "beliefs", lambda *a: seen.append((a[0], beliefs(*a))))
    run = tetrislab.train("1a", max_tile_count=4, **SMALL)
    found = tetrislab.evaluate(run, games=20)
    assert found["given_away"] == pytest.approx(found["optimal_return"] - found["exact_return"])
    assert found["mistakes"]
    decisions = seen[0][0]
    for mistake in found["mistakes"]:
        turn = 4 - decisions.tiles_left[(decisions.cells == mistake["board"]).all(axis=(1, 2))][0]
        for move in mistake["move"], mistake["best"]:
            placement = move["x"], move["orientation"]
            expected = best_return(mistake["board"], mistake["tile"], placement, turn)
            assert move["true_value"] == expected
    # On a fixed sequence, the table has learned just what it earns.
    _, q, earned, _ = seen[0][1].T
    np.testing.assert_allclose(q, earned, atol=0.01)


@pytest.mark.parametrize("agent_file", [None, ROOT / "benchmarks/plain.py"])
def test_what_is_given_away_explains_the_gap_to_the_optimum(agent_file):
    run = tetrislab.train("1c", max_tile_count=4, agent_file=agent_file, **SMALL)
    found = tetrislab.evaluate(run, games=2000, agent_file=agent_file, output="wrong.png")
    gap = found["optimal_return"] - found["mean_return"]
    assert found["given_away"] == pytest.approx(gap, abs=np.diff(found["interval_95"])[0])
    costs = [mistake["cost_per_game"] for mistake in found["mistakes"]]
    assert costs == sorted(costs, reverse=True) and len(costs) == 4
    assert (found["mistakes"][0]["move"]["agent_q"] is None) == bool(agent_file)
    assert Image.open(found["plot"]).width > 1000


def test_perfect_play_makes_no_mistake(cli):
    cli("solve", "param_set=1c", "max_tile_count=4", "output=best.h5")
    found = cli("evaluate", "best.h5", "games=200")
    assert (found["given_away"], found["mistakes"]) == (0, []) and Path(found["plot"]).exists()


def test_a_game_is_recorded_without_a_display(cli, monkeypatch):
    monkeypatch.delenv("SDL_VIDEODRIVER"), monkeypatch.delenv("DISPLAY", raising=False)
    best = cli("solve", "param_set=1a", "max_tile_count=6", "output=best.h5")["optimal_return"]
    words = "strategy_file=best.h5", "output=game.gif"
    assert cli(*words) == {"score": best, "moves": 6, "file": "game.gif"}
    with Image.open("game.gif") as gif:
        assert gif.n_frames > 7  # each move, some clears, and the end
    assert "already exists" in cli(*words, status=2)
    assert "must end in .gif" in cli(words[0], "output=game.mp4", status=2)


@pytest.mark.parametrize(
    ("values", "fault"),
    [(lambda self: np.zeros(16), "shape (16,) for"), (lambda self: self.Q, "attribute 'Q'")],
)
def test_values_that_cannot_be_used_are_pointed_out(values, fault):
    class Mistaken(plain.TQAgent):
        fn_q_values = values

    run = tetrislab.train("1a", agent=Mistaken, episode_count=20, max_tile_count=3, seed=0)
    assert any("cannot be shown to be greedy" in note and fault in note for note in run.notes)
