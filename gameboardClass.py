"""The course's game board. The rules that it applies are in tetrislab/game/rules.py."""

import random
from typing import Any

import numpy as np

from params import SEQUENCE_SEED
from tetrislab.game.rules import LOST, drop_on_cells, pick_tile, reward_for, shape_array
from tetrislab.game.tiles import GameSettings, fixed_sequence, make_tiles


class TGameBoard:
    """A game of Tetris in which each tile is placed, then dropped straight down.

    board              (N_row, N_col) array: +1 occupied, -1 free. Row 0 is the floor.
    tiles              tiles[tile][orientation][column] = [first_row, last_row + 1]
    cur_tile_type      the tile in hand, with tile_x, tile_y and tile_orientation
    tile_count         tiles dealt so far, the one in hand included
    gameover           1 once the game is lost or max_tile_count tiles are played, else 0
    stochastic_prob    chance that a tile is random rather than taken from tile_sequence
    """

    def __init__(
        self,
        N_row: int,
        N_col: int,
        tile_size: int,
        max_tile_count: int,
        agent: Any,
        stochastic_prob: float,
        *,
        sequence_seed: int = SEQUENCE_SEED,
    ) -> None:
        GameSettings(N_row, N_col, tile_size, max_tile_count, stochastic_prob).check()
        self.N_row = N_row
        self.N_col = N_col
        self.tile_size = tile_size
        self.max_tile_count = max_tile_count
        self.agent = agent
        self.stochastic_prob = stochastic_prob
        self.sequence_seed = sequence_seed

        self.tiles = make_tiles(tile_size)
        self.tile_sequence = fixed_sequence(len(self.tiles), max_tile_count, sequence_seed)
        # A generator of its own, so that an agent's random choices never change the tiles.
        self.tile_rng = np.random.default_rng(random.getrandbits(64))
        self.chances: list[float] = []  # its next draws, last first: many at once are quicker

        self.board = np.full((N_row, N_col), -1, np.float32)
        self.gameover = 0
        self.tile_count = 0
        self.cur_tile_type = -1
        self.tile_x = self.tile_y = self.tile_orientation = -1
        if agent is not None:
            agent.fn_init(self)
        self.fn_restart()

    def fn_restart(self) -> None:
        """Start a new game."""
        self.board.fill(-1)
        self.gameover = 0
        self.tile_count = 0
        self.fn_new_tile()

    def fn_new_tile(self) -> None:
        """Deal the next tile, or end the game if none is left. The agent then reads the state."""
        turn = self.tile_count
        if turn < self.max_tile_count:
            if not self.chances:
                self.chances = self.tile_rng.random(100)[::-1].tolist()
            chance = self.chances.pop()
            fixed = self.tile_sequence[turn] if chance >= self.stochastic_prob else -1
            self.cur_tile_type = pick_tile(chance, self.stochastic_prob, fixed, len(self.tiles))
            self.tile_count = turn + 1
        else:
            self.gameover = 1
        self.tile_x = self.N_col // 2
        self.tile_y = self.N_row
        self.tile_orientation = 0
        if self.agent is not None:
            self.agent.fn_read_state()

    def fn_check_boundary(self) -> int:
        """1 if the tile in hand sticks out sideways, else 0."""
        width = len(self.tiles[self.cur_tile_type][self.tile_orientation])
        return 0 if 0 <= self.tile_x <= self.N_col - width else 1

    def fn_move(self, new_tile_x: int, new_tile_orientation: int) -> int:
        """Move the tile in hand and return 0, or return 1 and leave it where it was."""
        x, orientation = int(new_tile_x), int(new_tile_orientation)
        tile = self.tiles[self.cur_tile_type]
        if 0 <= orientation < len(tile) and 0 <= x <= self.N_col - len(tile[orientation]):
            self.tile_x = x
            self.tile_orientation = orientation
            return 0
        return 1

    def fn_drop(self) -> int:
        """Drop the tile and return the reward: 10^(N-1) for N full rows, -100 for a loss."""
        shape = shape_array(self.tiles[self.cur_tile_type][self.tile_orientation])
        self.tile_y, cleared = drop_on_cells(self.board, shape, int(self.tile_x))
        if cleared == LOST:
            self.gameover = 1
        else:
            self.fn_new_tile()
        return reward_for(cleared)

    def fn_preview(self, x: int, orientation: int) -> tuple[np.ndarray, int, int]:
        """The board, the reward and gameover that such a drop would give. Nothing changes."""
        tile = self.tiles[self.cur_tile_type]
        if not (0 <= orientation < len(tile) and 0 <= x <= self.N_col - len(tile[orientation])):
            raise ValueError(f"x={x}, orientation={orientation} is not a valid placement")
        board = self.board.copy()
        _, cleared = drop_on_cells(board, shape_array(tile[orientation]), int(x))
        gameover = cleared == LOST or self.tile_count == self.max_tile_count
        return board, reward_for(cleared), int(gameover)
