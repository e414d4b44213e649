"""Every board that a game can reach, and where each placement leads."""

import math
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tetrislab.game.batch import successors, with_every_tile
from tetrislab.game.index import Index
from tetrislab.game.rules import Game, make_game, pick_tile
from tetrislab.game.tiles import GameSettings
from tetrislab.planning import limits


class Graph(NamedTuple):
    """Board 0 is the empty one. Only boards on which a tile is still to be placed are listed."""

    game: Game
    boards: Index
    following: np.ndarray  # [board, tile, action]: the next board, or -1 where nothing follows
    rewards: np.ndarray  # [board, tile, action]: minus infinity for no such placement


def tile_probabilities(game: Game, turn: int) -> np.ndarray:
    """The chance of each tile on a turn, counted from 0."""
    return shares_of_picks(game.stochastic_prob, int(game.sequence[turn]), game.n_tiles)


@cache
def shares_of_picks(stochastic_prob: float, fixed_tile: int, n_tiles: int) -> np.ndarray:
    """How much of [0, 1) `pick_tile` gives to each tile, by halving where its pick changes."""
    shares = np.zeros(n_tiles)
    steps = np.linspace(0, 1, 257)  # and as many for the random tiles, however rare they are
    pieces = list(pairwise(np.union1d(steps, steps * stochastic_prob).tolist()))
    while pieces:
        low, high = pieces.pop()
        ends = low, math.nextafter(high, 0)
        first, last = (pick_tile(end, stochastic_prob, fixed_tile, n_tiles) for end in ends)
        if first == last or high - low < 1e-15:
            shares[first] += high - low
        else:
            pieces += (low, (low + high) / 2), ((low + high) / 2, high)
    return shares


@lru_cache(maxsize=1)
def explore(settings: GameSettings) -> Graph:
    """Search breadth first from the empty board."""
    limits.refuse_without_search(settings)
    game = make_game(settings)
    per_board = game.n_tiles * game.max_actions
    limit = min(
        limits.MAX_BOARDS,
        limits.MAX_PLACEMENTS // per_board,
        limits.MAX_VALUES // game.max_tile_count,
    )
    boards = Index(game.N_col, game.N_row)
    boards.numbers(np.zeros((1, game.N_col)), add=True)
    following, rewards = [], []
    done = 0
    for turn in range(1, game.max_tile_count + 1):
        end = len(boards)  # those found from here on belong to the next turn
        while done < end:
            batch = boards.keys[done : min(end, done + 50_000 // per_board + 1)].astype(np.int64)
            after, which, reward = successors(game, *with_every_tile(batch, game.n_tiles))
            numbers = boards.numbers(after, add=turn < game.max_tile_count)
            if len(boards) > limit:
                raise limits.too_large(settings, limit)
            following.append(np.append(numbers, -1).astype(np.int32)[which])
            rewards.append(reward)
            done += len(batch)
    shape = len(boards), game.n_tiles, game.max_actions
    return Graph(
        game,
        boards,
        np.concatenate(following).reshape(shape),
        np.concatenate(rewards).reshape(shape),
    )
