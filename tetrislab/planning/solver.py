"""The best possible play, by backward induction.

With k tiles left:

    V_k(board) = sum over tiles of p(tile) * max over placements of (r + V_k-1(next))
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from params import Params
from tetrislab.agent import Agent
from tetrislab.game.batch import successors
from tetrislab.game.compiler import compiled
from tetrislab.game.index import ABSENT, Index
from tetrislab.game.rules import Game, to_columns
from tetrislab.game.tiles import GameSettings
from tetrislab.planning.graph import Graph, TooLargeError, explore, tile_probabilities
from tetrislab.storage import Run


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


@lru_cache
def optimal_return(settings: GameSettings) -> float | None:
    """The best possible expected return, or None if the game is too large."""
    try:
        graph = explore(settings)
    except TooLargeError:
        return None
    return [float(values[0]) for values in backward_induction(graph)][-1]


def solve(params: Params) -> Run:
    """The optimal strategy, ready to be saved or played."""
    graph = explore(params.game)
    row = np.dtype((float, (len(graph.boards),)))
    values = np.fromiter(backward_induction(graph), row, params.max_tile_count + 1)
    arrays = {
        "strategy/solution/boards": graph.boards.keys[: len(graph.boards)],
        "strategy/solution/values": values,
    }
    results = {"optimal_return": float(values[-1, 0]), "boards": len(graph.boards)}
    return Run(params.using("optimal"), np.zeros(0), arrays, results=results)


class Solution:
    """`values[k, n]` is V_k of the board with number `n`."""

    def __init__(self, game: Game) -> None:
        self.boards = Index(game.N_col, game.N_row)
        self.values = np.zeros((game.max_tile_count + 1, 1))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"boards": self.boards.keys[: len(self.boards)], "values": self.values}

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        boards, values = arrays["boards"], arrays["values"]
        if boards.shape[1:] != self.boards.keys.shape[1:]:
            raise ValueError("the boards have the wrong width")
        if values.shape != (len(self.values), len(boards)):
            raise ValueError("there is not one value per board and turn")
        self.boards.numbers(boards, add=True)
        self.values = values


class OptimalAgent(Agent):
    """Plays a solution. It learns nothing."""

    KIND = "optimal"
    STRATEGY = "solution"
    MUST_MATCH = GameSettings._fields

    def __init__(self, episode_count: int, *, seed: int | None = None) -> None:
        super().__init__(episode_count, seed)

    def fn_init(self, gameboard: Any) -> None:
        super().fn_init(gameboard)
        self.solution = Solution(self.game)
        self.apply_loaded_strategy()

    def fn_read_state(self) -> None:
        self.state = to_columns(self.gameboard.board)

    def action_values(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        after, which, rewards = successors(self.game, boards, tiles)
        numbers = self.solution.boards.numbers(after)
        values = np.where(numbers == ABSENT, 0, self.solution.values[tiles_left - 1, numbers])
        return rewards + np.append(values, 0)[which]

    def fn_select_action(self) -> None:
        tile = np.array([self.gameboard.cur_tile_type])
        self.move(int(self.action_values(self.state[None], tile, self.tiles_left()).argmax()))

    def fn_turn(self) -> None:
        if self.gameboard.gameover:
            self.episode += 1
            self.restart_or_exit()
        else:
            self.fn_select_action()
            self.reward_tots[self.episode] += self.gameboard.fn_drop()
