"""The rules of the game, compiled.

A board is an integer array with one entry per column: bit `r` is set where row `r` is occupied.
An action numbers the valid placements of one tile: by orientation, then from left to right.
"""

from typing import Any, NamedTuple

import numpy as np

from tetrislab.game.compiler import compilable, compiled
from tetrislab.game.tiles import Shape, Tiles, fixed_sequence, make_tiles

LOST = -1  # in place of a number of cleared rows


@compilable
def reward_for(cleared: int) -> int:
    """-100 for a lost game, 10^(N-1) for N cleared rows, else 0."""
    if cleared == LOST:
        return -100
    return 10 ** (cleared - 1) if cleared else 0


@compilable
def pick_tile(chance: float, stochastic_prob: float, fixed_tile: int, n_tiles: int) -> int:
    """The tile to deal, given `chance` drawn uniformly from [0, 1)."""
    if chance < stochastic_prob:
        return int(chance / stochastic_prob * n_tiles)
    return fixed_tile


@compilable
def height(column: int) -> int:
    """The number of rows up to and including the column's top cell."""
    bits, rows = np.uint64(column), 0
    while bits:  # the compiler turns this loop into one instruction
        bits >>= np.uint64(1)
        rows += 1
    return rows


@compilable
def wrap(x: int, n_col: int) -> int:
    """A tile that spawns sticking out wraps round, as in the course's game."""
    return x if 0 <= x < n_col else x % n_col  # the test saves a slow division


@compiled
def drop(board: np.ndarray, n_row: int, shape: np.ndarray, x: int) -> tuple[int, int]:
    """Drop a tile with its left edge in column `x` onto `board`, in place.

    Returns the row at which it comes to rest, and the number of cleared rows or LOST.
    """
    y = 0
    for i in range(len(shape)):
        while board[wrap(x + i, len(board))] >> (y + shape[i, 0]):  # a cell is this high or higher
            y += 1
    for i in range(len(shape)):
        bottom, top = y + shape[i, 0], y + shape[i, 1]
        if top > n_row:
            return y, LOST  # the columns to the left stay written, as in the course's game
        board[wrap(x + i, len(board))] |= (1 << top) - (1 << bottom)

    full_rows = -1
    for c in range(len(board)):
        full_rows &= board[c]
    cleared = 0
    while full_rows:
        below = (1 << (height(full_rows) - 1)) - 1  # the rows under the highest full one
        for c in range(len(board)):
            board[c] = (board[c] & below) | ((board[c] >> 1) & ~below)
        full_rows &= below
        cleared += 1
    return y, cleared


@compiled
def to_columns(cells: np.ndarray) -> np.ndarray:
    """The course's array of +1 and -1 as a board of columns."""
    board = np.empty(cells.shape[1], np.int64)
    for c in range(cells.shape[1]):
        column = 0
        for r in range(cells.shape[0]):
            column |= (cells[r, c] > 0) << r
        board[c] = column
    return board


@compilable
def write_cells(board: np.ndarray, cells: np.ndarray) -> None:
    """The reverse of `to_columns`, into an existing array."""
    for r in range(cells.shape[0]):
        for c in range(cells.shape[1]):
            cells[r, c] = 2 * (board[c] >> r & 1) - 1


@compiled
def drop_on_cells(cells: np.ndarray, shape: np.ndarray, x: int) -> tuple[int, int]:
    """`drop` for the course's array. Returns the landing row and the result of the drop."""
    board = to_columns(cells)
    y, cleared = drop(board, len(cells), shape, x)
    write_cells(board, cells)
    return y, cleared


ARRAYS: dict[int, tuple[Shape, np.ndarray]] = {}


def shape_array(shape: Shape) -> np.ndarray:
    """`np.array(shape)`, which takes longer than a drop. So it is kept until `shape` changes."""
    kept = ARRAYS.get(id(shape))
    if kept is None or kept[0] != shape:
        if len(ARRAYS) > 1000:
            ARRAYS.clear()
        array = np.array(shape, np.int64)
        kept = ARRAYS[id(shape)] = array.tolist(), array
    return kept[1]


class Game(NamedTuple):
    """Everything fixed about one game, in a form that compiled code can read."""

    N_row: int
    N_col: int
    max_tile_count: int
    stochastic_prob: float
    sequence: np.ndarray  # [turn]: the fixed tile
    n_actions: np.ndarray  # [tile]: how many valid placements it has
    valid: np.ndarray  # [tile, action]: whether the tile has that many
    placements: np.ndarray  # [tile, action]: x, orientation, width
    shapes: np.ndarray  # [tile, action, column]: first_row, last_row + 1

    @property
    def n_tiles(self) -> int:
        return len(self.n_actions)

    @property
    def max_actions(self) -> int:
        return self.placements.shape[1]


def placements_of(tiles: Tiles, n_col: int) -> list[list[tuple[int, int]]]:
    """[tile][action]: x and orientation."""
    return [
        [(x, o) for o, shape in enumerate(tile) for x in range(n_col - len(shape) + 1)]
        for tile in tiles
    ]


def make_game(source: Any) -> Game:
    """The Game of a TGameBoard, whose own tiles then count, or of a set of settings."""
    tiles: Tiles = getattr(source, "tiles", None) or make_tiles(source.tile_size)
    sequence = getattr(source, "tile_sequence", None) or fixed_sequence(
        len(tiles), source.max_tile_count, source.sequence_seed
    )
    options = placements_of(tiles, source.N_col)
    n_actions = np.array([len(option) for option in options], np.int64)
    placements = np.zeros((len(tiles), n_actions.max(), 3), np.int64)
    shapes = np.zeros((*placements.shape[:2], source.N_col, 2), np.int64)
    for tile, option in enumerate(options):
        for action, (x, orientation) in enumerate(option):
            width = len(tiles[tile][orientation])
            placements[tile, action] = x, orientation, width
            shapes[tile, action, :width] = tiles[tile][orientation]
    return Game(
        int(source.N_row),
        int(source.N_col),
        int(source.max_tile_count),
        float(source.stochastic_prob),
        np.array(sequence, np.int64),
        n_actions,
        np.arange(n_actions.max()) < n_actions[:, None],
        placements,
        shapes,
    )


@compilable
def place(game: Game, board: np.ndarray, tile: int, action: int) -> int:
    """`drop` by action number. Returns the number of cleared rows, or LOST."""
    x, width = game.placements[tile, action, 0], game.placements[tile, action, 2]
    return drop(board, game.N_row, game.shapes[tile, action, :width], x)[1]


@compilable
def deal(game: Game, turn: int, chance: float) -> int:
    """`pick_tile` for a turn, counted from 0."""
    return pick_tile(chance, game.stochastic_prob, game.sequence[turn], len(game.n_actions))
