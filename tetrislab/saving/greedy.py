"""Asks any agent about any position through its own methods, and ends its exploration."""

import contextlib
import copy
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tetrislab.game.index import overwrite
from tetrislab.game.rules import placements_of
from tetrislab.saving.attributes import FEW, is_for_training, is_generator
from tetrislab.settings import ONLY_FOR_PLAYING
from tetrislab.sources import is_library

INVALID = -1  # in place of an action: the tile was left sticking out
LATE = 10**9  # an episode by which any schedule of exploration has ended


class Position(NamedTuple):
    cells: np.ndarray
    tile: int
    tiles_left: int  # the tile in hand included


def set_up(board: Any, cells: np.ndarray, tile: int, tiles_left: int) -> None:
    """As if the game had come to this position. The agent is not told yet."""
    overwrite(board.board, cells)
    board.cur_tile_type, board.gameover = tile, 0
    board.tile_count = board.max_tile_count - tiles_left + 1
    board.tile_x, board.tile_y, board.tile_orientation = board.N_col // 2, board.N_row, 0


@contextlib.contextmanager
def without_look_ahead(agent: Any) -> Iterator[None]:
    """Looking ahead takes many times longer, and changes the values little."""
    settings = {name: vars(agent)[name] for name in ONLY_FOR_PLAYING if name in vars(agent)}
    vars(agent).update(dict.fromkeys(settings, 0))
    try:
        yield
    finally:
        vars(agent).update(settings)


def keep_attributes_quick(*objects: Any) -> None:
    """After `vars` of an object, Python is up to three times slower with its attributes.

    A dictionary of its own, whose keys are not shared with its class, undoes most of that.
    """
    for each in objects:
        if hasattr(each, "__dict__"):
            each.__dict__ = dict(vars(each))


class Player:
    """An agent on its board."""

    def __init__(self, agent: Any, board: Any) -> None:
        self.agent, self.board = agent, board
        self.compiling = "if cached"  # or "yes" or "no": for asking about many positions
        self.actions = [
            {placement: action for action, placement in enumerate(placements)}
            for placements in placements_of(board.tiles, board.N_col)
        ]
        # Where to look for exploration: the first move of a game is the best learned.
        empty = np.full_like(board.board, -1)
        with_choice = [tile for tile, actions in enumerate(self.actions) if len(actions) > 1]
        self.familiar = [Position(empty, tile, board.max_tile_count) for tile in with_choice]

    def position(self) -> Position:
        board = self.board
        tiles_left = board.max_tile_count - board.tile_count + 1
        return Position(board.board.copy(), board.cur_tile_type, tiles_left)

    def set_up(self, position: Position) -> None:
        set_up(self.board, *position)

    def choose(self) -> int:
        """The action that the agent takes in the present state."""
        board = self.board
        self.agent.fn_select_action()
        placement = int(board.tile_x), int(board.tile_orientation)
        return self.actions[board.cur_tile_type].get(placement, INVALID)

    def values(self) -> np.ndarray | None:
        """Q of each action in the present state, if the agent has the optional method for that."""
        try:
            q = np.asarray(self.agent.fn_q_values(), float)
        except AttributeError, NotImplementedError:
            return None
        return q if q.shape == (len(self.actions[self.board.cur_tile_type]),) else None

    def choice_in(self, position: Position) -> int:
        self.set_up(position)
        self.agent.fn_read_state()
        return self.choose()

    def values_in(self, position: Position) -> np.ndarray | None:
        self.set_up(position)
        self.agent.fn_read_state()
        return self.values()

    def steady_choice(self, position: Position, asks: int) -> int | None:
        """Its choice, if that is the same every time."""
        first = self.choice_in(position)
        return first if all(self.choice_in(position) == first for _ in range(asks - 1)) else None

    def is_steady(self, asks: int = 12) -> bool:
        """Whether there is a position in which it never varies. Ties may make others vary."""
        return any(self.steady_choice(position, asks) is not None for position in self.familiar)

    def is_greedy(self) -> bool:
        """Whether hundreds of choices show no exploration."""
        if not self.familiar or self.is_steady(asks=300):
            return True
        pairs = [(position, self.values_in(position)) for position in self.familiar] * 100
        return all(q is not None and q[self.choice_in(p)] == q.max() for p, q in pairs)

    def play(self, moves: int) -> list[tuple[Position, int]]:
        """Real games: each position with the action taken."""
        board, played = self.board, []
        board.fn_restart()
        for _ in range(moves):
            played.append((self.position(), self.choose()))
            board.fn_drop()
            if board.gameover:
                board.fn_restart()
        return played

    def stop_exploring(self) -> None:
        """An agent may call its rate of exploration anything, so that is found by trying."""
        agent = self.agent
        for name, value in ("learning", False), ("epsilon", 0), ("episode", LATE):
            if name in vars(agent):
                setattr(
                    agent, name, float(value) if isinstance(vars(agent)[name], float) else value
                )
        for value in (agent, *vars(agent).values()):
            if hasattr(value, "state_dict") and hasattr(value, "eval"):
                value.eval()  # no dropout
        parts = [v for v in vars(agent).values() if hasattr(v, "__dict__") and not is_library(v)]
        with without_look_ahead(agent):
            for holder in (agent, *(part for part in parts if part is not self.board)):
                for name, value in list(vars(holder).items()):
                    is_number = isinstance(value, int | float) and not isinstance(value, bool)
                    if is_number and 0 < value <= 1:
                        is_rate = self.is_rate_of_exploration(holder, name)
                        setattr(holder, name, type(value)(0) if is_rate else value)

    def is_rate_of_exploration(self, holder: Any, name: str) -> bool:
        """Whether play is random when this is 1, and steady when it is 0."""
        with contextlib.suppress(Exception):  # the number is something else
            setattr(holder, name, 1)
            if not self.is_steady():
                setattr(holder, name, 0)
                return self.is_steady()
        return False


def copy_of_table(table: dict, memo: dict[int, Any]) -> dict:
    """Several times faster than `deepcopy`, which would copy each key too."""
    if id(table) not in memo:
        memo[id(table)] = twin = table.copy()
        for key, row in table.items():
            twin[key] = row.copy() if type(row) is np.ndarray else copy.deepcopy(row, memo)
    return memo[id(table)]


def copy_of(agent: Any, board: Any) -> Player:
    """A copy whose play leaves the original as it is. It shares what only training needs."""
    twin = object.__new__(type(agent))
    memo: dict[int, Any] = {id(agent): twin}
    twin_board = copy.deepcopy(board, memo)
    for name, value in vars(agent).items():
        base = getattr(value, "base", None) if isinstance(value, np.ndarray) else None
        if isinstance(base, np.ndarray) and base.flags.c_contiguous:  # a view stays a view
            offset = value.ctypes.data - base.ctypes.data
            buffer = copy.deepcopy(base, memo)
            value = np.ndarray(value.shape, value.dtype, buffer, offset, value.strides)
        elif is_generator(value) or not is_for_training(agent, name, value):
            with contextlib.suppress(Exception):  # an open file, for one, is shared
                is_table = type(value) in (dict, defaultdict) and len(value) > FEW
                value = (copy_of_table if is_table else copy.deepcopy)(value, memo)
        vars(twin)[name] = value
    keep_attributes_quick(twin, twin_board)
    return Player(twin, twin_board)


@contextlib.contextmanager
def game_kept(agent: Any, board: Any) -> Iterator[None]:
    """Afterwards the board is as it was, and the agent has read it again."""
    attributes, cells = dict(vars(board)), board.board.copy()
    try:
        yield
    finally:
        vars(board).update(attributes)
        board.board[:] = cells
    if board.cur_tile_type >= 0:
        agent.fn_read_state()
