"""The replay buffer: the latest experience, from which batches are drawn uniformly."""

from typing import Any

import numpy as np


class ReplayBuffer:
    """The last `capacity` records. Each keyword names a field and gives its NumPy type."""

    def __init__(self, capacity: int, **fields: Any) -> None:
        self.records = np.zeros(capacity, np.dtype(list(fields.items()), align=True))
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, len(self.records))

    def append(self, *record: Any) -> None:
        """Add a record. In a full buffer it replaces the oldest."""
        self.records[self.added % len(self.records)] = record
        self.added += 1

    def sample(self, count: int, rng: np.random.Generator, latest: int | None = None) -> np.ndarray:
        """`count` records, or of the `latest` ones, with replacement. Each field is an array."""
        ages = (rng.random(count) * min(latest or len(self), len(self))).astype(np.intp)
        return self.records.take((self.added - 1) % len(self.records) - ages)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"records": self.records[: len(self)], "added": np.array(self.added)}

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        self.added = int(arrays["added"])
        for name in self.records.dtype.names or ():
            self.records[name][: len(self)] = arrays["records"][name]
