"""The solver knows only the rules in tetrislab/game/. This checks that the board follows them."""

import random
from typing import Any

import numpy as np

from gameboardClass import TGameBoard
from tetrislab.game.batch import cells_of, deal_all, place_all
from tetrislab.game.rules import LOST, make_game
from tetrislab.game.tiles import GameSettings

DROPS = 1500
ADVICE = "Only tetrislab/game/rules.py counts here, so make the change there"


def trial_boards(settings: GameSettings, rng: np.random.Generator) -> np.ndarray:
    """Even stacks with a gap one or two columns wide, where drops clear rows or lose."""
    heights = rng.integers(settings.N_row + 1, size=(DROPS, 1)).repeat(settings.N_col, axis=1)
    gap = rng.integers(settings.N_col, size=DROPS)
    beside = (gap + 1) % settings.N_col
    heights[np.arange(DROPS), beside] //= rng.choice([1, 2, 99], DROPS)
    heights[np.arange(DROPS), gap] = 0
    return (1 << heights) - 1


def departure(settings: GameSettings) -> str:
    """In what the real board differs from the rules. Empty if in nothing."""
    try:
        return departure_in_trial(settings)
    except Exception as error:  # an edit may have made it rely on its agent
        return f"TGameBoard cannot be held against the rules: without an agent it gave {error!r}"


def departure_in_trial(settings: GameSettings) -> str:
    game, rng = make_game(settings), np.random.default_rng(0)
    boards, tiles = trial_boards(settings, rng), rng.integers(game.n_tiles, size=DROPS)
    actions, turns = (
        rng.integers(game.n_actions[tiles]),
        rng.integers(game.max_tile_count, size=DROPS),
    )
    before = cells_of(boards, game.N_row)
    cleared, rewards = place_all(game, boards, tiles, actions)
    over = (cleared == LOST) | (turns + 1 == game.max_tile_count)
    next_tiles = tiles.copy()
    chances = np.random.default_rng(1).random((~over).sum())
    next_tiles[~over] = deal_all(game, turns[~over] + 1, chances)

    *sizes, stochastic_prob, sequence_seed = settings
    state = random.getstate()  # a new board draws from it
    board: Any = TGameBoard(*sizes, None, stochastic_prob, sequence_seed=sequence_seed)  # type: ignore
    random.setstate(state)
    starts_empty = (board.board < 0).all() and board.tile_count == 1
    board.tile_rng, board.chances = np.random.default_rng(1), []
    after, seen = np.empty_like(before), []
    moves = game.placements[tiles, actions, :2].tolist()
    for i, (tile, turn, move) in enumerate(zip(tiles.tolist(), turns.tolist(), moves, strict=True)):
        board.board[:], board.cur_tile_type = before[i], tile
        board.tile_count, board.gameover = turn + 1, 0
        refused = board.fn_move(*move)
        reward = 0 if refused else board.fn_drop()
        after[i] = board.board
        seen.append((refused, reward, board.gameover, board.cur_tile_type))
    refusals, real_rewards, real_over, real_tiles = np.array(seen).T
    departures = {
        "starts in another way": not starts_empty,
        "allows other placements": refusals.any(),
        "drops tiles in another way": (after != cells_of(boards, game.N_row)).any(),
        "gives other rewards": (real_rewards != rewards).any(),
        "ends its games in another way": (real_over != over).any(),
        "deals other tiles": (real_tiles != next_tiles).any(),
    }
    found = [what for what, is_so in departures.items() if is_so]
    return f"TGameBoard {found[0]} than the rules. {ADVICE}" if found else ""
