"""The agent that plays the solver's result."""

from typing import Any

import numpy as np

from tetrislab.agent import Agent
from tetrislab.game.batch import successors
from tetrislab.game.index import ABSENT, Index
from tetrislab.game.rules import Game, to_columns
from tetrislab.game.tiles import GameSettings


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
