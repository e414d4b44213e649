"""Asks a table about many positions in compiled code."""

from typing import Any

import numpy as np

from tetrislab.compiling.calling import Entry, program_of
from tetrislab.compiling.loop import is_debugging
from tetrislab.compiling.rewriting import NotCompilable
from tetrislab.compiling.twins import end_turn, make_twin, take_values
from tetrislab.saving.greedy import Player, Position

COMPARED = 5  # positions in each call, with plain Python


def ask(
    board_class: Any,
    values: tuple,
    cells: np.ndarray,
    tiles: np.ndarray,
    tiles_left: int,
    q: np.ndarray,
    placements: np.ndarray,
) -> tuple:
    board = make_twin(board_class, values)
    for i in range(len(tiles)):
        board.set_up_position(cells[i], tiles[i], tiles_left)
        row = board.agent.fn_q_values()
        for action in range(len(row)):
            q[i, action] = row[action]
        board.agent.fn_select_action()
        placements[i, 0], placements[i, 1] = board.tile_x, board.tile_orientation
        end_turn(board)
    return take_values(board)


class CompiledAsker:
    """Making it or calling it may raise NotCompilable."""

    def __init__(self, player: Player, only_if_cached: bool) -> None:
        self.player, self.width = player, max(map(len, player.actions))
        if is_debugging():
            raise NotCompilable("a debugger is watching")
        player.board.fn_restart()
        self.entry = Entry(program_of(player.board), ask)
        none = np.zeros(0, np.int64)
        cells = np.zeros((0, *player.board.board.shape), np.float32)
        q, placements = np.zeros((0, 1)), none.reshape(0, 2)
        self.entry.compile(cells, none, 1, q, placements, only_if_cached=only_if_cached)

    def __call__(
        self, cells: np.ndarray, tiles: np.ndarray, tiles_left: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """[i, action]: Q, or minus infinity. And [i]: the x and the orientation that it chose."""
        q, placements = np.full((len(tiles), self.width), -np.inf), np.zeros((len(tiles), 2), int)
        try:
            self.entry(cells, np.ascontiguousarray(tiles, np.int64), tiles_left, q, placements)
        except Exception as error:  # plain Python will meet it too, and give a traceback
            raise NotCompilable(f"compiled code stopped at {error!r}") from error
        for i in range(0, len(tiles), len(tiles) // COMPARED + 1):
            plain = self.player.values_in(Position(cells[i], int(tiles[i]), tiles_left))
            if plain is None or not np.array_equal(plain, q[i, : len(plain)]):
                raise NotCompilable("compiled code gives other values than Python")
        return q, placements
