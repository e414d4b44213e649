"""Replay buffers: the latest experience, from which batches are drawn uniformly."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from tetrislab.learning.networks import Network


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

    def sample_latest(self, count: int, rng: np.random.Generator, latest: int) -> np.ndarray:
        """`count` of the `latest` records, drawn with replacement: `batch["board"]` is an array."""
        ages = rng.integers(min(latest, len(self)), size=count)
        return self.records.take((self.added - 1 - ages) % len(self.records))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"records": self.records[: len(self)], "added": np.array(self.added)}

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        self.added = int(arrays["added"])
        self.records[: len(self)] = arrays["records"]


class TransitionBuffer(ReplayBuffer):
    """The DQN's buffer. It also keeps Q_target(s', .), which changes only with that network."""

    def __init__(self, capacity: int, n_inputs: int, n_actions: int) -> None:
        super().__init__(
            capacity,
            state=(np.float32, n_inputs),
            action=np.int64,
            reward=np.float32,
            next_state=(np.float32, n_inputs),
            next_valid=(np.bool_, n_actions),
            done=np.bool_,
            next_q_target=(np.float32, n_actions),
        )
        self.stale = np.ones(capacity, np.bool_)  # where next_q_target must be computed again
        self.target_signature = np.zeros(n_actions, np.float32)

    def append(self, *transition: Any) -> None:
        """Add (state, action, reward, next_state, next_valid, done)."""
        self.stale[self.added % len(self.records)] = True
        super().append(*transition, 0)

    def sample(self, count: int, rng: np.random.Generator, target_network: Network) -> np.ndarray:
        """`count` random records, with what `target_network` says now as `next_q_target`."""
        signature = target_network.signature()
        if signature.tobytes() != self.target_signature.tobytes():
            self.target_signature = signature.copy()
            self.stale[:] = True
        drawn = (rng.random(count) * len(self)).astype(np.intp)
        if len(due := drawn[self.stale.take(drawn)]):
            # A call costs little more for many rows than for one, so do the neighbours too.
            first = max(0, due[0] - 512)
            rows = np.append(due, first + np.flatnonzero(self.stale[first : first + 1024]))
            next_states = self.records["next_state"][rows]
            self.records["next_q_target"][rows] = target_network.predict(next_states)
            self.stale[rows] = False
        return self.records.take(drawn)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return super().to_arrays() | {"stale": self.stale, "signature": self.target_signature}

    def load_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        super().load_arrays(arrays)
        self.stale[:] = arrays["stale"]
        self.target_signature = arrays["signature"]
