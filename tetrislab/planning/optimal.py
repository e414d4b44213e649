"""The agent that plays the solver's result."""

from typing import Any

import numpy as np

from tetrislab.agent import BatchAgent
from tetrislab.game.batch import successors
from tetrislab.game.index import ABSENT, Index
from tetrislab.game.rules import Game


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


class OptimalAgent(BatchAgent):
    """Plays a solution. It learns nothing."""

    def fn_init(self, gameboard: Any) -> None:
        super().fn_init(gameboard)
        self.solution = Solution(self.game)

    def action_values(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        after, which, rewards = successors(self.game, boards, tiles)
        numbers = self.solution.boards.numbers(after)
        values = np.where(numbers == ABSENT, 0, self.solution.values[tiles_left - 1, numbers])
        return rewards + np.append(values, 0)[which]

    def fn_select_action(self) -> None:
        self.move(int(self.fn_q_values().argmax()))
