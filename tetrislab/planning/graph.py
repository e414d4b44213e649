"""Every board that a game can reach, and where each placement leads."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tetrislab.game.batch import successors
from tetrislab.game.index import Index
from tetrislab.game.rules import Game, make_game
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
    probabilities = np.full(game.n_tiles, game.stochastic_prob / game.n_tiles)
    probabilities[game.sequence[turn]] += 1 - game.stochastic_prob
    return probabilities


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
            tiles = np.tile(np.arange(game.n_tiles), len(batch))
            after, which, reward = successors(game, batch.repeat(game.n_tiles, axis=0), tiles)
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
