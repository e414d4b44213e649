"""The best possible play, by backward induction.

With k tiles left:

    V_k(board) = sum over tiles of p(tile) * max over placements of (r + V_k-1(next))
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from params import Params
from tetrislab.game.compiler import compiled
from tetrislab.game.tiles import GameSettings
from tetrislab.planning.graph import Graph, explore, tile_probabilities
from tetrislab.planning.limits import TooLargeError
from tetrislab.planning.optimal import OptimalAgent
from tetrislab.saving.runfile import Run


@compiled
def back_up(
    following: np.ndarray,
    rewards: np.ndarray,
    n_actions: np.ndarray,
    probabilities: np.ndarray,
    later: np.ndarray,
) -> np.ndarray:
    """V_k from V_k-1. Both end with an extra 0, which `following` reaches as index -1."""
    values = np.zeros(len(later))
    for board in range(len(following)):
        for tile in range(len(n_actions)):
            best = -np.inf
            for action in range(n_actions[tile]):
                q = rewards[board, tile, action] + later[following[board, tile, action]]
                best = q if q > best else best
            values[board] += probabilities[tile] * best
    return values


def backward_induction(graph: Graph) -> Iterator[np.ndarray]:
    """V_0, V_1, ... up to V_max_tile_count."""
    values = np.zeros(len(graph.boards) + 1)
    yield values[:-1]
    for turn in reversed(range(graph.game.max_tile_count)):
        chances = tile_probabilities(graph.game, turn)
        values = back_up(graph.following, graph.rewards, graph.game.n_actions, chances, values)
        yield values[:-1]


def all_values(graph: Graph) -> np.ndarray:
    """[k, board]: V_k."""
    values = np.empty((graph.game.max_tile_count + 1, len(graph.boards)))
    for k, row in enumerate(backward_induction(graph)):
        values[k] = row
    return values


@lru_cache
def optimal_return(settings: GameSettings) -> float | None:
    """The best possible expected return, or None if the game is too large."""
    try:
        graph = explore(settings)
    except TooLargeError:
        return None
    return [float(values[0]) for values in backward_induction(graph)][-1]


def optimal_run(params: Params) -> Run:
    """The optimal strategy, ready to be saved or played."""
    graph = explore(params.game)
    values = all_values(graph)
    arrays = {
        "strategy/solution/boards": graph.boards.keys[: len(graph.boards)],
        "strategy/solution/values": values,
    }
    results = {"optimal_return": float(values[-1, 0]), "boards": len(graph.boards)}
    layout = {"strategy/solution": {"kind": "arrays"}}
    return Run(replace(params, agent="optimal"), np.zeros(0), arrays, layout, results=results)


def optimal_agent(params: Params, board: Any) -> OptimalAgent:
    """A perfect player, to be asked about a board on which someone else plays."""
    agent = OptimalAgent(episode_count=1, seed=None)
    agent.fn_init(board)
    agent.solution.load_arrays(optimal_run(params).group("strategy/solution"))
    return agent
