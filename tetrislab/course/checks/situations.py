"""Situations of the game, and scripted games that pay what a check wants them to pay."""

import random
from typing import NamedTuple

import numpy as np

from gameboardClass import TGameBoard
from params import Params
from tetrislab.game.rules import placements_of
from tetrislab.saving.positions import set_up

Placement = tuple[int, int]  # x, orientation
MID_GAME, LOSS, LIMIT = "", "loss", "tile limit"  # whether a move ends its game, and how


class Situation(NamedTuple):
    rows: tuple[tuple[int, ...], ...]  # floor first: +1 occupied, -1 free
    tile: int

    def __str__(self) -> str:
        lines = ["".join("#" if cell > 0 else "." for cell in row) for row in reversed(self.rows)]
        return "\n".join(f"|{line}|" for line in lines) + f"  with tile {self.tile}"


class Move(NamedTuple):
    situation: Situation
    reward: int
    following: Situation  # what the board shows afterwards, even if the game has ended
    ending: str = MID_GAME
    tile_count: int = 1
    choice: Placement = (0, 0)  # filled in when the move is played


class ScriptedGame:
    """A preset's game with no agent in it: its placements, its boards and scripts for it."""

    def __init__(self, preset: Params) -> None:
        self.preset = preset
        self.real = TGameBoard(agent=None, **preset.game._asdict())
        self.tiles = range(len(self.real.tiles))
        self.placements = placements_of(self.real.tiles, preset.N_col)
        self.busiest_tile = max(self.tiles, key=lambda tile: len(self.placements[tile]))
        full = Situation(((1,) * preset.N_col,) * preset.N_row, 0)
        self.loss_reward = self.reward_of(full, self.placements[0][0])
        # The empty board, which is shown after a scripted game's last tile.
        self.end = Situation(((-1,) * preset.N_col,) * preset.N_row, 0)

    def reward_of(self, situation: Situation, placement: Placement) -> int:
        set_up(self.real, np.array(situation.rows), situation.tile, tiles_left=2)
        self.real.fn_move(*placement)
        return self.real.fn_drop()

    def situation(self, tile: int | None = None, height: int | None = None) -> Situation:
        """A random one. No row is full, and only those above `height` are empty."""
        rows: list[tuple[int, ...]] = []
        while len(rows) < (height or self.preset.N_row):
            row = tuple(random.choices((-1, 1), k=self.preset.N_col))
            rows += [row] if len(set(row)) == 2 else []
        rows += self.end.rows[len(rows) :]
        return Situation(tuple(rows), random.choice(self.tiles) if tile is None else tile)

    def last_stop(self) -> Situation:
        """Nothing is ever paid on a board as low as this, so its Q-values stay 0."""
        return self.situation(self.busiest_tile, height=1)

    def neighbours(self, situation: Situation) -> list[Situation]:
        """Those that differ in the tile or in one cell, and the board's mirror images."""
        rows, tile = situation
        boards = [rows[::-1], tuple(row[::-1] for row in rows)]
        for r, row in enumerate(rows):
            for c in range(len(row)):
                changed = (*row[:c], -row[c], *row[c + 1 :])
                if len(set(changed)) == 2:
                    boards.append((*rows[:r], changed, *rows[r + 1 :]))
        found = [Situation(rows, other) for other in self.tiles]
        found += [Situation(board, tile) for board in boards]
        return [other for other in found if other != situation]

    def script(
        self, situations: list[Situation], rewards: list[int], ending: str, tiles_left: int = 0
    ) -> list[Move]:
        """One game. A lost one has `tiles_left`, and its last move pays for the loss."""
        is_lost = ending == LOSS
        first_count = self.preset.max_tile_count - tiles_left - len(situations) + 1
        following = [*situations[1:], situations[-1] if is_lost else self.end]
        moves = [
            Move(situations[i], rewards[i], following[i], tile_count=first_count + i)
            for i in range(len(situations))
        ]
        last_reward = self.loss_reward if is_lost else rewards[-1]
        return [*moves[:-1], moves[-1]._replace(reward=last_reward, ending=ending)]
