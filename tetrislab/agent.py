"""The bookkeeping that our agents share. An agent of your own does not need these classes."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tetrislab.errors import InputError
from tetrislab.game.rules import make_game, placements_of, to_columns
from tetrislab.saving.runfile import read_run
from tetrislab.saving.strategy import load_strategy


class Agent:
    FROM_FILE: ClassVar[tuple[str, ...]] = ()  # settings that belong to a saved strategy

    def __init__(self, episode_count: int, seed: int | None) -> None:
        self.episode_count = episode_count
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        self.episode = 0
        self.reward_tots = np.zeros(episode_count)
        self.learning = True  # until a strategy is loaded

    def fn_init(self, gameboard: Any) -> None:
        self.gameboard = gameboard
        self.game = make_game(gameboard)
        self.placements = placements_of(gameboard.tiles, gameboard.N_col)

    def prepare_torch(self, device: str) -> None:
        """Call this before making a network."""
        import torch

        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("device=cuda, but torch finds no GPU here: use device=cpu")
        # For the whole process. More threads gain nothing at this size, are many times slower
        # when another program is busy, and would make the result depend on the machine.
        torch.set_num_threads(1)
        if self.seed is not None:
            torch.manual_seed(self.seed)

    def tiles_left(self) -> int:
        """Tiles still to be placed, the one in hand included."""
        return self.gameboard.max_tile_count - self.gameboard.tile_count + 1

    def move(self, action: int) -> None:
        """Put the tile in hand at one of its valid placements."""
        x, orientation = self.placements[self.gameboard.cur_tile_type][action]
        self.gameboard.fn_move(x, orientation)

    def restart_or_exit(self) -> None:
        """The course's main loop is endless, so the agent ends the program."""
        if self.episode >= self.episode_count:
            raise SystemExit(0)
        self.gameboard.fn_restart()

    def fn_load_strategy(self, strategy_file: str | Path) -> None:
        """Play a saved strategy from now on: greedily, and without changing it."""
        run = read_run(strategy_file)
        for name in self.FROM_FILE:
            setattr(self, name, getattr(run.params, name, getattr(self, name)))
        load_strategy(self, run, getattr(self, "gameboard", None))


class BatchAgent(Agent):
    """An agent that can value many boards at once, which makes evaluation quick."""

    def action_values(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        """[i, action]: Q for `tiles[i]` on `boards[i]`; minus infinity for no such placement."""
        raise NotImplementedError

    def fn_read_state(self) -> None:
        self.state = to_columns(self.gameboard.board)

    def fn_q_values(self) -> np.ndarray:
        tile = self.gameboard.cur_tile_type
        q = self.action_values(self.state[None], np.array([tile]), self.tiles_left())
        return q[0, : self.game.n_actions[tile]]
