"""A sparse Q-table.

A state is an integer array: the board's columns, then the tile. On a large board nearly every
state is met once and keeps its initial Q-values, so all such states share one row.
"""

from typing import Any

import numpy as np

from tetrislab.game.compiler import checked, read_only
from tetrislab.game.index import ABSENT, Index, doubled
from tetrislab.game.rules import Game, column_at


class QTable:
    """`table[state]` gives Q of each valid placement; `table[state, action]` reads or sets one."""

    def __init__(self, game: Game, initial: float = 0.0) -> None:
        self.game = game
        self.index = Index(game.N_col + 1, game.N_row)
        self.rows = np.zeros(1, np.int32)  # [state number]: its row of `values`
        self.values = np.full((1, game.max_actions), initial, float)  # row 0 is the shared one
        self.n_rows = 1

    def __len__(self) -> int:
        """The number of states in which a move was made."""
        return len(self.index)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return self.row(key[0])[key[1]]
        return self.row(key)

    def row(self, state: np.ndarray) -> np.ndarray:
        """Read-only, since it may be the shared row."""
        number = self.index.find(state)
        row = 0 if number == ABSENT else self.rows[number]
        return read_only(self.values[row, : self.game.n_actions[state[-1]]])

    def __setitem__(self, key: tuple[np.ndarray, int], q: float) -> None:
        state, action = key
        if not 0 <= action < self.game.n_actions[state[-1]]:
            raise IndexError(f"tile {state[-1]} has no action {action}")
        number = self.number_for(state)
        if self.rows[number] == 0:
            if q == self.values[0, action]:
                return
            self.give_own_row(number)
        self.values[self.rows[number], action] = q

    def number_for(self, state: np.ndarray) -> int:
        """A new state gets the next one."""
        number = self.index.add(state)
        if number == len(self.rows):
            self.rows = doubled(self.rows)
        return number

    def give_own_row(self, number: int) -> None:
        if self.n_rows == len(self.values):
            self.values = doubled(self.values)
        for action in range(self.values.shape[1]):
            self.values[self.n_rows, action] = self.values[0, action]
        self.rows[number] = self.n_rows
        self.n_rows += 1

    def lookup(self, states: np.ndarray) -> np.ndarray:
        """[state, action]: Q of many states at once."""
        numbers = self.index.numbers(states)
        return self.values[np.where(numbers == ABSENT, 0, self.rows[numbers])]

    @property
    def nbytes(self) -> int:
        """The memory in use, spare room aside: per state a key, two slots and a row number."""
        return len(self) * (self.index.keys[0].nbytes + 12) + self.values[: self.n_rows].nbytes

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "states": self.index.keys[: len(self)],
            "rows": self.rows[: len(self)],
            "values": self.values[: self.n_rows],
        }

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        states, rows, values = arrays["states"], arrays["rows"], arrays["values"]
        shapes = (len(rows), self.game.N_col + 1), (len(values), self.game.max_actions)
        if (states.shape, values.shape) != shapes:
            raise ValueError("the Q-table has the wrong shape")
        if not 0 <= rows.min(initial=0) <= rows.max(initial=0) < len(values):
            raise ValueError("the Q-table names rows that it does not have")
        numbers = self.index.numbers(states, add=True)
        self.rows = np.zeros(len(self.index.keys), np.int32)
        self.rows[numbers] = rows
        self.values = np.ascontiguousarray(values, np.float64)
        self.n_rows = len(values)


@checked
def state_of(cells: np.ndarray, tile: int) -> np.ndarray:
    """The state for the course's array of +1 and -1."""
    state = np.empty(cells.shape[1] + 1, np.int64)
    for c in range(cells.shape[1]):
        state[c] = column_at(cells, c)
    state[-1] = tile
    return state
