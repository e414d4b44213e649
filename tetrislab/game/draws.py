"""Random numbers for dealing tiles one at a time."""

import numpy as np


class Draws:
    """The numbers of `rng.random()`, fetched in blocks: a call costs more than the drop itself."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._ahead: list[float] = []

    def random(self) -> float:
        if not self._ahead:
            self._ahead = self._rng.random(256)[::-1].tolist()
        return self._ahead.pop()

    def generator(self) -> np.random.Generator:
        """The generator, wound back to just after the last number that was used."""
        self._rng.bit_generator.advance(-len(self._ahead) % 2**128)  # type: ignore[attr-defined]
        self._ahead.clear()
        return self._rng
