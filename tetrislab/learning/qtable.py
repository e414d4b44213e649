"""A sparse Q-table.

A state is an integer array: the board's columns, then the tile. On a large board nearly every
state is met once and keeps its initial Q-values, so all such states share one row.
"""

import numpy as np

from tetrislab.game.compiler import compilable, compiled
from tetrislab.game.index import ABSENT, Index, grown, number_of
from tetrislab.game.rules import Game, to_columns


class QTable:
    """`table[state]` gives Q of each valid placement; `table[state, action] = q` sets one."""

    def __init__(self, game: Game, initial: float = 0.0) -> None:
        self.game = game
        self.n_actions = game.n_actions.tolist()
        self.index = Index(game.N_col + 1, game.N_row)
        self.rows = np.zeros(1, np.int32)  # [state number]: its row of `values`
        self.values = np.full((1, game.max_actions), initial, float)  # row 0 is the shared one
        self.n_rows = np.ones(1, np.int64)

    def __len__(self) -> int:
        """The number of states in which a move was made."""
        return len(self.index)

    def __getitem__(self, state: np.ndarray) -> np.ndarray:
        row = row_of(*self.index.arrays, self.rows, state)
        q = self.values[row, : self.n_actions[state.item(-1)]]
        q.setflags(write=False)  # read-only, since it may be the shared row
        return q

    def __setitem__(self, key: tuple[np.ndarray, int], q: float) -> None:
        state, action = key
        if not 0 <= action < self.n_actions[state.item(-1)]:
            raise IndexError(f"tile {state[-1]} has no action {action}")
        if self.index.size.item() == len(self.rows) or self.n_rows.item() == len(self.values):
            self.reserve(1)
        store_state(*self.index.arrays, self.rows, self.values, self.n_rows, state, action, q)

    def lookup(self, states: np.ndarray) -> np.ndarray:
        """[state, action]: Q of many states at once."""
        numbers = self.index.numbers(states)
        return self.values[np.where(numbers == ABSENT, 0, self.rows[numbers])]

    def reserve(self, extra: int) -> None:
        """Make room for `extra` more states and rows."""
        self.index.reserve(extra)
        self.rows = grown(self.rows, len(self.index.keys))
        self.values = grown(self.values, int(self.n_rows[0]) + extra)

    @property
    def nbytes(self) -> int:
        """The memory in use, spare room aside: per state a key, two slots and a row number."""
        return len(self) * (self.index.keys[0].nbytes + 12) + self.values[: self.n_rows[0]].nbytes

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "states": self.index.keys[: len(self)],
            "rows": self.rows[: len(self)],
            "values": self.values[: self.n_rows[0]],
        }

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        states, rows, values = arrays["states"], arrays["rows"], arrays["values"]
        # Compiled code checks no bounds, so a damaged file must stop here.
        shapes = (len(rows), self.game.N_col + 1), (len(values), self.game.max_actions)
        if (states.shape, values.shape) != shapes:
            raise ValueError("the Q-table has the wrong shape")
        if not 0 <= rows.min(initial=0) <= rows.max(initial=0) < len(values):
            raise ValueError("the Q-table names rows that it does not have")
        numbers = self.index.numbers(states, add=True)
        self.reserve(0)
        self.rows[numbers] = rows
        self.values = np.ascontiguousarray(values, np.float64)
        self.n_rows[0] = len(values)


@compiled
def state_of(cells: np.ndarray, tile: int) -> np.ndarray:
    """The state for the course's array of +1 and -1."""
    state = np.empty(cells.shape[1] + 1, np.int64)
    for c, column in enumerate(to_columns(cells)):
        state[c] = column
    state[-1] = tile
    return state


@compiled
def row_of(
    keys: np.ndarray, slots: np.ndarray, size: np.ndarray, rows: np.ndarray, state: np.ndarray
) -> int:
    number = number_of((keys, slots, size), state, False)
    return 0 if number == ABSENT else rows[number]


@compilable
def store(
    rows: np.ndarray, values: np.ndarray, n_rows: np.ndarray, number: int, action: int, q: float
) -> None:
    """Set one Q-value. A state gets a row of its own when it first differs from row 0."""
    if rows[number] == 0 and q != values[0, action]:
        rows[number] = n_rows[0]
        n_rows[0] += 1
        for other in range(values.shape[1]):
            values[rows[number], other] = values[0, other]
    values[rows[number], action] = q


@compiled
def store_state(
    keys: np.ndarray,
    slots: np.ndarray,
    size: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    n_rows: np.ndarray,
    state: np.ndarray,
    action: int,
    q: float,
) -> None:
    store(rows, values, n_rows, number_of((keys, slots, size), state, True), action, q)
