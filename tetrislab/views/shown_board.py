"""A board that also remembers what the window shows: colours, clears and the cost of each move."""

import time
from typing import Any

import numpy as np

from tetrislab.runs.build import ScoredBoard
from tetrislab.runs.player import Player
from tetrislab.saving.positions import Asker
from tetrislab.views.scene import FREE, PLAIN, Piece, Scene, by_orientation


class ShownBoard(ScoredBoard):
    judge: Any = None  # the optimal player, when a person plays a solvable game

    def fn_restart(self) -> None:
        self.colours = np.full(self.board.shape, FREE)
        self.rows_cleared = 0
        self.given_away = 0.0
        self.fatal_piece: Piece | None = None
        # The last clear: when it happened, the colours just before it, and the full rows.
        self.clear: tuple[float, np.ndarray, list[int]] = -np.inf, self.colours, []
        super().fn_restart()

    def fn_new_tile(self) -> None:
        super().fn_new_tile()
        if self.fn_check_boundary():  # on a narrow board, slide it in rather than show it wrapped
            tile = self.tiles[self.cur_tile_type]
            for orientation, shape in enumerate(tile):
                if self.fn_move(self.N_col - len(shape), orientation) == 0:
                    break

    def piece(self) -> Piece:
        shape = self.tiles[self.cur_tile_type][self.tile_orientation]
        return Piece(self.cur_tile_type, shape, self.tile_x, self.N_row)

    def values(self, player: Asker) -> dict[tuple[int, int], float]:
        """What the player thinks of each (x, orientation) for the tile in hand."""
        if player is self.judge:  # the board tells only its own agent of a new tile
            player.agent.fn_read_state()
        q = player.values()
        placements = player.actions[self.cur_tile_type]
        return {} if q is None else dict(zip(placements, q.tolist(), strict=True))

    def fn_drop(self) -> int:
        if self.judge:
            values = self.values(self.judge)
            self.given_away += max(values.values()) - values[self.tile_x, self.tile_orientation]
        landed = self.piece().landed(self.board)
        reward = super().fn_drop()
        cells = landed.cells(self.N_col)
        if any(row >= self.N_row for row, _ in cells):
            self.fatal_piece = landed
            return reward
        colours = self.colours.copy()
        colours[tuple(np.transpose(cells))] = landed.tile
        full = (colours != FREE).all(axis=1)
        self.clear = time.monotonic() if full.any() else -np.inf, colours, [*np.flatnonzero(full)]
        self.rows_cleared += int(full.sum())
        kept = np.vstack([colours[~full], np.full_like(colours[full], FREE)])
        # The board itself has the last word on which cells are filled.
        self.colours = np.where(self.board > 0, np.where(kept == FREE, PLAIN, kept), FREE)
        return reward

    def scene(self, valuer: Asker | None, flashing: bool) -> Scene:
        """With the values of `valuer`, if any. `flashing` shows the rows that were just cleared."""
        left = self.max_tile_count - self.tile_count + (not self.gameover)
        numbers = {"score": self.score, "tiles left": left, "rows cleared": self.rows_cleared}
        scene = Scene(self.colours, self.tile_size, {k: f"{v:,.10g}" for k, v in numbers.items()})
        if flashing:
            _, scene.colours, scene.flashing = self.clear
        if not self.gameover:
            scene.piece = self.piece()
            scene.shadow = None if flashing else scene.piece.landed(self.board)
            if valuer:
                scene.values = by_orientation(self.tiles[self.cur_tile_type], self.values(valuer))
                scene.chosen = self.tile_x, self.tile_orientation
        elif not flashing:
            scene.piece = self.fatal_piece
            scene.banner = ["Game over" if self.fatal_piece else "All tiles played"]
            scene.banner.append(f"Score {self.score:,.10g}")
            if self.judge:
                scene.banner.append(f"Expected return given away: {self.given_away:.1f}")
        return scene


class Repeater:
    """The agent of a ShownBoard. It repeats each move that a player has made in its own turn."""

    def __init__(self, player: Player) -> None:
        self.player = player

    def fn_init(self, gameboard: Any) -> None:
        self.gameboard = gameboard

    def fn_read_state(self) -> None:
        board = self.gameboard
        if not board.gameover:
            if board.tile_count == 1:
                self.moves = self.player.game()
            self.move = next(self.moves)
            board.cur_tile_type = self.move.position.tile

    def fn_select_action(self) -> None:
        self.gameboard.tile_x, self.gameboard.tile_orientation = self.move.placement

    def fn_q_values(self) -> np.ndarray | None:
        return self.move.q
