"""A Q-table in arrays, which compiled code can read and write. It is saved as `QTable` is."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from tetrislab.game.compiler import compilable, compiled
from tetrislab.game.index import ABSENT, Index, insert, slot_of
from tetrislab.game.rules import Game
from tetrislab.learning.qtable import checked_arrays


class Arrays(NamedTuple):
    """A state is an array: the board's columns, then the tile. States are numbered as they come.

    Row 0 of `values` has the initial values, as spare rows do. States share it until a Q changes.
    """

    keys: np.ndarray  # these two are an Index
    slots: np.ndarray
    rows: np.ndarray  # [state number]: its row of `values`
    values: np.ndarray
    used: np.ndarray  # how many states there are, and how many rows


@compilable
def number_of(table: Arrays, state: np.ndarray, add: bool) -> int:
    """The state's number. A new state gets the next one if `add`, and else ABSENT."""
    keys, slots, _, _, used = table
    slot = slot_of(keys, slots, state)
    if add and slots[slot] == ABSENT:
        insert(keys, slots, slot, state, used[0])
        used[0] += 1
    return slots[slot]


@compilable
def q_values(table: Arrays, number: int, n_actions: int) -> np.ndarray:
    return table.values[0 if number == ABSENT else table.rows[number], :n_actions]


@compilable
def set_q(table: Arrays, number: int, action: int, q: float) -> None:
    if table.rows[number] == 0 and q != table.values[0, action]:
        table.rows[number] = table.used[1]
        table.used[1] += 1
    table.values[table.rows[number], action] = q


@compiled
def row_of(
    keys: np.ndarray, slots: np.ndarray, rows: np.ndarray, board: np.ndarray, tile: int
) -> int:
    state = np.empty(len(board) + 1, np.int64)
    for c in range(len(board)):
        state[c] = board[c]
    state[-1] = tile
    number = slots[slot_of(keys, slots, state)]
    return 0 if number == ABSENT else rows[number]


def with_room(array: np.ndarray, length: int, filling: np.ndarray | int) -> np.ndarray:
    if len(array) >= length:
        return array
    larger = np.full((2 * length, *array.shape[1:]), filling, array.dtype)
    larger[: len(array)] = array
    return larger


class ArrayTable:
    def __init__(self, game: Game, initial: float = 0.0) -> None:
        self.game = game
        self.index = Index(game.N_col + 1, game.N_row)
        self.rows = np.zeros(1, np.int32)
        self.values = np.full((1, game.max_actions), initial, float)
        self.n_rows = 1

    def __len__(self) -> int:
        return len(self.index)

    @property
    def nbytes(self) -> int:
        """The memory in use, spare room aside: per state a key, two slots and a row number."""
        return len(self) * (self.index.keys[0].nbytes + 12) + self.values[: self.n_rows].nbytes

    def row(self, board: np.ndarray, tile: int) -> np.ndarray:
        """Q of each valid placement."""
        row = row_of(self.index.keys, self.index.slots, self.rows, board, tile)
        return self.values[row, : self.game.n_actions[tile]]

    def lookup(self, states: np.ndarray) -> np.ndarray:
        """[i, action]: Q in each of these states."""
        numbers = self.index.numbers(states)
        return self.values[np.where(numbers == ABSENT, 0, self.rows[numbers])]

    @contextmanager
    def opened(self, room: int) -> Iterator[Arrays]:
        """For compiled code, which checks no index: it may add at most `room` states."""
        self.index.make_room(room)
        self.rows = with_room(self.rows, len(self) + room, 0)
        self.values = with_room(self.values, self.n_rows + room, self.values[0])
        used = np.array([len(self), self.n_rows])
        yield Arrays(self.index.keys, self.index.slots, self.rows, self.values, used)
        self.index.size, self.n_rows = used.tolist()

    def to_arrays(self) -> dict[str, np.ndarray]:
        rows = self.rows[: len(self)]
        return {
            "states": self.index.keys[: len(self)],
            "rows": np.where(rows, np.cumsum(rows > 0), 0).astype(np.int32),
            "values": self.values[np.append(0, rows[rows > 0])],
        }

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        states, rows, self.values = checked_arrays(arrays, self.game)
        self.index = Index(self.game.N_col + 1, self.game.N_row)
        self.rows = np.zeros(len(rows) + 1, np.int32)
        self.rows[self.index.numbers(states, add=True)] = rows
        self.n_rows = len(self.values)
