"""The exact expected return of a greedy policy."""

from collections.abc import Callable

import numpy as np

from tetrislab.game.compiler import compiled
from tetrislab.planning.graph import Graph, tile_probabilities

AT_ONCE = 16_384  # positions, which bounds the memory

# boards, tiles, tiles left -> [i, action]: True for each of the equally likely choices
Policy = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def exact_return(graph: Graph, policy: Policy, counts_tiles: bool = True) -> float:
    """Follow the probability of every board, turn by turn.

    Unless the policy `counts_tiles`, its choice on a board is the same on every turn.
    """
    game = graph.game
    best = np.zeros(graph.following.shape, bool)  # [board, tile, action]
    unasked = np.ones(best.shape[:2], bool)
    presence = np.zeros(len(best))  # [board]: the probability of facing it on this turn
    presence[0] = 1
    total = 0.0
    for turn in range(game.max_tile_count):
        chances = presence[:, None] * tile_probabilities(game, turn)
        states = np.flatnonzero((chances > 0) & unasked)
        for start in range(0, len(states), AT_ONCE):
            boards, tiles = np.divmod(states[start : start + AT_ONCE], game.n_tiles)
            columns = graph.boards.keys[boards].astype(np.int64)
            best[boards, tiles] = policy(columns, tiles, game.max_tile_count - turn)
            unasked[boards, tiles] = counts_tiles
        reward, presence = play_turn(graph.following, graph.rewards, best, chances)
        total += reward
    return total


@compiled
def play_turn(
    following: np.ndarray, rewards: np.ndarray, best: np.ndarray, chances: np.ndarray
) -> tuple[float, np.ndarray]:
    """The expected reward, and each next board's probability. Tied placements share equally."""
    reward, presence = 0.0, np.zeros(len(best) + 1)  # `following` reaches the extra one as -1
    for board in range(len(best)):
        for tile in range(best.shape[1]):
            if chances[board, tile] > 0:
                ties = 0
                for action in range(best.shape[2]):
                    ties += best[board, tile, action]
                share = chances[board, tile] / ties
                for action in range(best.shape[2]):
                    if best[board, tile, action]:
                        reward += share * rewards[board, tile, action]
                        presence[following[board, tile, action]] += share
    return reward, presence[:-1]
