"""What there is to see of a game at one moment."""

from dataclasses import dataclass, field

import numpy as np

from tetrislab.game.rules import drop_on_cells, shape_array
from tetrislab.game.tiles import Shape

FREE = -1
PLAIN = 7  # the colour of a cell whose tile is not known


@dataclass
class Piece:
    tile: int
    shape: Shape
    x: int
    y: int

    def cells(self, n_col: int) -> list[tuple[int, int]]:
        """Its (row, column) pairs."""
        return [
            (self.y + row, (self.x + i) % n_col)
            for i, (bottom, top) in enumerate(self.shape)
            for row in range(bottom, top)
        ]

    def landed(self, cells: np.ndarray) -> Piece:
        """The same piece where it would come to rest on the course's board array."""
        y, _ = drop_on_cells(cells.copy(), shape_array(self.shape), int(self.x))
        return Piece(self.tile, self.shape, self.x, y)


@dataclass
class Scene:
    colours: np.ndarray  # [row, column]: FREE, PLAIN, or the tile that filled the cell
    headroom: int  # rows above the board, for the tile in hand
    numbers: dict[str, str]  # score and the like
    piece: Piece | None = None
    shadow: Piece | None = None
    flashing: list[int] = field(default_factory=list)  # full rows, about to vanish
    banner: list[str] = field(default_factory=list)  # a headline and its lines
    note: list[str] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)
    # Per orientation, its shape and the value of each column; and the (x, orientation) to mark.
    values: list[tuple[Shape, list[float]]] = field(default_factory=list)
    chosen: tuple[int, int] | None = None


def by_orientation(
    shapes: list[Shape], values: dict[tuple[int, int], float]
) -> list[tuple[Shape, list[float]]]:
    """From a value for each (x, orientation) to a Scene's `values`."""
    return [
        (shape, [value for (_, o), value in values.items() if o == orientation])
        for orientation, shape in enumerate(shapes)
    ]
