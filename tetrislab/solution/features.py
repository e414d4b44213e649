"""What the afterstate network sees of a board, and how its values become Q-values."""

import numpy as np

from tetrislab.game.compiler import compilable, compiled
from tetrislab.game.rules import height

HORIZON = 50  # the network has one output for each number of tiles left, from 1 to this
VALUE_UNIT = 300.0  # points per unit of the network's output, which keeps its targets near 1
PER_COLUMN = 12
PER_ROW = 2


@compilable
def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@compiled
def tall_side_left(boards: np.ndarray) -> np.ndarray:
    """Each board or its mirror image, so that the network need learn only one of the two."""
    result, last = boards.copy(), boards.shape[1] - 1
    for b in range(len(boards)):
        lean = 0
        for c in range(last + 1):
            lean += height(boards[b, c]) * (2 * c - last)
        if lean > 0:
            for c in range(last + 1):
                result[b, c] = boards[b, last - c]
    return result


@compiled
def describe(boards: np.ndarray, n_row: int, features: bool) -> np.ndarray:
    """The network's input for each board: its cells as 0 or 1, then, if `features`:

    per column    height; holes; any hole; rows that lack only this column; four such rows;
                  the step up and the step down to the next column; steps of -2 to 2, one-hot
    per row       has a hole; lacks exactly one cell
    """
    n_col = boards.shape[1]
    extra = n_col * PER_COLUMN + n_row * PER_ROW if features else 0
    inputs = np.empty((len(boards), n_row * n_col + extra), np.float32)
    for b in range(len(boards)):
        board, out = boards[b], inputs[b]
        lacks_one = lacks_two = holed_rows = 0
        for c in range(n_col):
            column = board[c]
            for r in range(n_row):
                out[np.uint64(c * n_row + r)] = column >> r & 1  # unsigned: no test for a minus
            lacks_two |= lacks_one & ~column
            lacks_one |= ~column
            holed_rows |= ((1 << height(column)) - 1) & ~column
        if not features:
            continue
        nearly_full = lacks_one & ~lacks_two & ((1 << n_row) - 1)
        for c in range(n_col):
            top = height(board[c])
            holes = top - count_bits(board[c])
            ready = count_bits((nearly_full & ~board[c]) >> top)
            step = height(board[c + 1]) - top if c + 1 < n_col else 0
            column_out = out[n_row * n_col + c * PER_COLUMN :]
            column_out[0] = top / 4
            column_out[1] = holes / 2
            column_out[2] = holes > 0
            column_out[3] = ready / 2
            column_out[4] = ready >= 4
            column_out[5] = max(0, min(step, 4)) / 2
            column_out[6] = max(0, min(-step, 4)) / 2
            for i in range(5):
                column_out[7 + i] = step == i - 2
        rows_out = out[n_col * (n_row + PER_COLUMN) :]
        for r in range(n_row):
            rows_out[2 * r] = holed_rows >> r & 1
            rows_out[2 * r + 1] = nearly_full >> r & 1
    return inputs


@compiled
def add_values(
    rewards: np.ndarray, which: np.ndarray, outputs: np.ndarray, gamma: float
) -> np.ndarray:
    """[i, action, k]: r + gamma * V_k(afterstate), with V = 0 after a loss and for k = 0.

    `rewards` and `which` come from `successors`, and `outputs` from the network.
    """
    q = np.empty((*rewards.shape, HORIZON), np.float32)
    weight = np.float32(gamma * VALUE_UNIT)
    for i in range(rewards.shape[0]):
        for action in range(rewards.shape[1]):
            row, reward, out = which[i, action], rewards[i, action], q[i, action]
            for k in range(HORIZON):
                out[k] = reward
            if row >= 0:
                later, values = out[1:], outputs[row]
                for k in range(HORIZON - 1):
                    later[k] += weight * values[k]
    return q
