"""Asks any agent about any position, through its own methods."""

from typing import Any, NamedTuple

import numpy as np

from tetrislab.game.rules import placements_of

INVALID = -1  # in place of an action: the tile was left sticking out


class Position(NamedTuple):
    cells: np.ndarray
    tile: int
    tiles_left: int  # the tile in hand included


def position_on(board: Any) -> Position:
    tiles_left = board.max_tile_count - board.tile_count + 1
    return Position(board.board.copy(), board.cur_tile_type, tiles_left)


def set_up(board: Any, cells: np.ndarray, tile: int, tiles_left: int) -> None:
    """As if the game had come to this position. The agent is not told yet."""
    board.board[:] = cells
    board.cur_tile_type, board.gameover = tile, 0
    board.tile_count = board.max_tile_count - tiles_left + 1
    board.tile_x, board.tile_y, board.tile_orientation = board.N_col // 2, board.N_row, 0


class Asker:
    """An agent on its board."""

    def __init__(self, agent: Any, board: Any) -> None:
        self.agent, self.board = agent, board
        self.actions = [  # [tile][x, orientation]
            {placement: action for action, placement in enumerate(placements)}
            for placements in placements_of(board.tiles, board.N_col)
        ]
        self.why_no_values = "it has no fn_q_values"

    def action_on_board(self) -> int:
        board = self.board
        placement = int(board.tile_x), int(board.tile_orientation)
        return self.actions[board.cur_tile_type].get(placement, INVALID)

    def choose(self) -> int:
        """The action that the agent takes in the present state."""
        self.agent.fn_select_action()
        return self.action_on_board()

    def values(self) -> np.ndarray | None:
        """Q of each action in the present state, if the agent has the optional method for that."""
        if not hasattr(self.agent, "fn_q_values"):
            return None
        try:
            q = np.array(self.agent.fn_q_values(), float)
        except NotImplementedError:
            return None
        except AttributeError as error:
            self.why_no_values = f"its fn_q_values gave {error!r}"
            return None
        count = len(self.actions[self.board.cur_tile_type])
        if q.shape != (count,):
            self.why_no_values = (
                f"its fn_q_values gave shape {q.shape} for {count} valid placements"
            )
            return None
        return q

    def show(self, position: Position) -> None:
        set_up(self.board, *position)
        self.agent.fn_read_state()

    def choice_in(self, position: Position) -> int:
        self.show(position)
        return self.choose()

    def values_in(self, position: Position) -> np.ndarray | None:
        self.show(position)
        return self.values()
