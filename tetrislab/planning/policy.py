"""The exact expected return of a greedy policy."""

from collections.abc import Callable

import numpy as np

from tetrislab.planning.graph import Graph, tile_probabilities

ActionValues = Callable[[np.ndarray, np.ndarray, int], np.ndarray]  # see Agent.action_values


def exact_return(graph: Graph, action_values: ActionValues) -> float:
    """Follow the probability of every board, turn by turn. Tied placements share it equally."""
    game = graph.game
    presence = np.ones(1)  # [board]: the probability of facing it on this turn
    total = 0.0
    for turn in range(game.max_tile_count):
        chances = presence[:, None] * tile_probabilities(game, turn)
        all_boards, all_tiles = np.nonzero(chances)
        presence = np.zeros(len(graph.boards))
        for start in range(0, len(all_boards), 4096):  # in pieces, to bound the memory
            boards, tiles = all_boards[start : start + 4096], all_tiles[start : start + 4096]
            columns = graph.boards.keys[boards].astype(np.int64)
            q = action_values(columns, np.ascontiguousarray(tiles), game.max_tile_count - turn)
            i, actions = np.nonzero(q == q.max(axis=1, keepdims=True))
            boards, tiles = boards[i], tiles[i]
            weights = chances[boards, tiles] / np.bincount(i)[i]
            total += float((weights * graph.rewards[boards, tiles, actions]).sum())
            following = graph.following[boards, tiles, actions]
            np.add.at(presence, following[following >= 0], weights[following >= 0])
    return total
