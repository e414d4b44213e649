"""The tiles, their fixed sequence, and the games that can be played with them."""

import random
from typing import NamedTuple

from tetrislab.errors import InputError

Shape = list[list[int]]  # per column, [first_row, last_row + 1]
Tiles = list[list[Shape]]  # tiles[tile][orientation]

MAX_SIDE = 32  # a column is stored in 32 bits
MAX_TILE_COUNT = 100_000
COURSE_SEED = 12345  # of the fixed sequence in the original course

# Every orientation as a picture, top row first. The order is part of the course's interface.
ORIENTATIONS = {
    1: [["#"]],
    2: [
        ["#/#", "##"],
        [".#/#.", "#./.#"],
        ["##/#.", "#./##", ".#/##", "##/.#"],
        ["##/##"],
    ],
    4: [
        ["#/#/#/#", "####"],
        ["##./.##", ".#/##/#."],
        [".##/##.", "#./##/.#"],
        ["##/#./#.", "#../###", ".#/.#/##", "###/..#"],
        ["##/.#/.#", "###/#..", "#./#./##", "..#/###"],
        [".#./###", ".#/##/.#", "###/.#.", "#./##/#."],
        ["##/##"],
    ],
}


def make_tiles(tile_size: int) -> Tiles:
    """The course's nested lists: `tiles[tile][orientation][column] = [first_row, last_row + 1]`."""

    def shape(picture: str) -> Shape:
        columns = ["".join(cells) for cells in zip(*reversed(picture.split("/")), strict=True)]
        return [[column.index("#"), column.rindex("#") + 1] for column in columns]

    return [[shape(picture) for picture in tile] for tile in ORIENTATIONS[tile_size]]


def fixed_sequence(n_tiles: int, length: int, seed: int) -> list[int]:
    """The tiles that are dealt when `stochastic_prob` is 0."""
    generator = random.Random(seed)
    return [generator.randint(0, n_tiles - 1) for _ in range(length)]


class GameSettings(NamedTuple):
    """The settings that define a game."""

    N_row: int
    N_col: int
    tile_size: int
    max_tile_count: int
    stochastic_prob: float
    sequence_seed: int = COURSE_SEED

    def check(self) -> None:
        """Raise InputError unless the game can be played."""
        for name, low, high in [
            ("N_row", 1, MAX_SIDE),
            ("N_col", 1, MAX_SIDE),
            ("max_tile_count", 1, MAX_TILE_COUNT),
            ("stochastic_prob", 0, 1),
        ]:
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name}={value} is out of range: use {low} to {high:,}")
        if self.tile_size not in ORIENTATIONS:
            raise InputError(f"tile_size={self.tile_size} does not exist: use 1, 2 or 4")
        for number, tile in enumerate(make_tiles(self.tile_size)):
            sizes = [(max(top for _, top in shape), len(shape)) for shape in tile]
            if not any(height <= self.N_row and width <= self.N_col for height, width in sizes):
                raise InputError(
                    f"tile {number} of tile_size={self.tile_size} cannot fit a board with "
                    f"N_row={self.N_row} and N_col={self.N_col} in any orientation"
                )
