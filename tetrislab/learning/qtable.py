"""The Q-table: a dictionary from a state to a row with Q of each valid placement."""

from functools import lru_cache
from typing import Any

import numpy as np

from tetrislab.game.rules import Game, to_columns


def state_of(cells: np.ndarray, tile: int) -> bytes:
    """Each column's cells as the bits of a number, then the tile."""
    return packed(cells.tobytes(), len(cells), tile)


@lru_cache(maxsize=2**15)  # it takes longer than a drop, and most boards come again and again
def packed(cells: bytes, n_row: int, tile: int) -> bytes:
    columns = to_columns(np.frombuffer(cells, np.float32).reshape(n_row, -1).copy())
    return columns.astype(column_type(n_row)).tobytes() + bytes([tile])


def column_type(n_row: int) -> str:
    return "u1" if n_row <= 8 else "u2" if n_row <= 16 else "u4"


class QTable(dict):
    """`table[state]` gives Q of each valid placement; `table[state, action]` reads or sets one.

    On a large board nearly every state is met once and keeps its initial Q-values. So such states
    share one read-only row, and a state gets a row of its own when one of its values changes.
    """

    def __init__(self, game: Game, initial: float = 0.0) -> None:
        self.game = game
        self.start_from(np.full(game.max_actions, initial, float))

    def start_from(self, initial: np.ndarray) -> None:
        self.initial = initial.copy()
        self.initial.flags.writeable = False
        self.shared_rows = [self.initial[:count] for count in self.game.n_actions]  # by tile

    def __missing__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            state, action = key
            return self[state].item(action)
        return self.shared_rows[key[-1]]

    def __setitem__(self, key: tuple[bytes, int], q: float) -> None:
        state, action = key
        row = self[state]
        if row.base is None:  # its own, and not a view of the shared one
            row[action] = q
            return
        if q != row[action]:
            row = row.copy()
            row[action] = q
        super().__setitem__(state, row)

    def __reduce__(self) -> Any:
        """For `copy` and `pickle`, which would set whole rows."""
        return type(self), (self.game,), self.to_arrays()

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Q of `states[n]` is `values[rows[n]]`. Row 0 is the shared one."""
        keys = np.frombuffer(b"".join(self), self.key_type())
        is_own = np.fromiter((row.base is None for row in self.values()), bool, len(self))
        values = np.tile(self.initial, (1 + int(is_own.sum()), 1))
        if own := [row for row in self.values() if row.base is None]:
            values[1:][self.game.valid[keys["tile"][is_own]]] = np.concatenate(own)
        return {
            "states": np.column_stack((keys["board"], keys["tile"])),
            "rows": np.where(is_own, is_own.cumsum(), 0).astype(np.int32),
            "values": values,
        }

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        states, rows, values = checked_arrays(arrays, self.game)
        self.clear()
        self.start_from(values[0])
        keys = np.empty(len(states), self.key_type())
        keys["board"], keys["tile"] = states[:, :-1], states[:, -1]
        counts, shared = self.game.n_actions.tolist(), self.shared_rows
        for key, row in zip(keys.view(f"V{keys.itemsize}").tolist(), rows.tolist(), strict=True):
            q = values[row, : counts[key[-1]]].copy() if row else shared[key[-1]]
            dict.__setitem__(self, key, q)

    __setstate__ = load_arrays

    def key_type(self) -> np.dtype:
        """What `state_of` gives."""
        board = "board", column_type(self.game.N_row), (self.game.N_col,)
        return np.dtype([board, ("tile", "u1")])


def checked_arrays(arrays: dict[str, np.ndarray], game: Game) -> tuple[np.ndarray, ...]:
    """The states, rows and values of a saved table."""
    states, rows, values = arrays["states"], arrays["rows"], arrays["values"].astype(float)
    shapes = (len(rows), game.N_col + 1), (len(values), game.max_actions)
    if (states.shape, values.shape) != shapes:
        raise ValueError("the Q-table has the wrong shape")
    if not 0 <= rows.min(initial=0) <= rows.max(initial=0) < len(values):
        raise ValueError("the Q-table names rows that it does not have")
    return states, rows, values
