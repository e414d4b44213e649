"""How large any agent's table is. Its table is the dictionary or array that takes most memory."""

import itertools
import sys
from collections.abc import Sized
from typing import Any

import numpy as np

SAMPLE = 200  # entries of a container that are measured


def table_size(agent: Any) -> tuple[int, int]:
    """Its number of states, which an array does not tell, and its bytes."""
    tables = [v for name, v in vars(agent).items() if name != "reward_tots" and may_be_table(v)]
    table: Any = max(tables, key=lambda table: bytes_in(table, set()), default={})
    parts = table if isinstance(table, list) else [table]
    counted = [part for part in parts if isinstance(part, dict) or hasattr(part, "to_arrays")]
    return sum(map(len, counted)), bytes_in(table, set())


def may_be_table(value: Any) -> bool:
    if isinstance(value, list):  # such as one dictionary for each tile
        return bool(value) and isinstance(value[0], dict | np.ndarray)
    saves_itself = isinstance(value, Sized) and hasattr(value, "to_arrays")
    return saves_itself or isinstance(value, dict | np.ndarray)


def bytes_in(value: Any, seen: set[int], depth: int = 4) -> int:
    """With all that it holds, judged by its latest entries. What is shared counts once."""
    if id(value) in seen or not depth or (type(value) is int and -5 <= value <= 256):
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return sys.getsizeof(value) + (0 if value.flags.owndata else value.nbytes)
    if isinstance(value, dict | list | tuple) and value:
        entries = (
            value.items() if isinstance(value, dict) else [(item,) for item in value[-SAMPLE:]]
        )
        sample = list(itertools.islice(reversed(entries), SAMPLE))
        inner = sum(bytes_in(part, seen, depth - 1) for entry in sample for part in entry)
        return sys.getsizeof(value) + inner * len(value) // len(sample)
    return getattr(value, "nbytes", 0) or sys.getsizeof(value)


def size_in_words(states: int, size: int) -> str:
    return (f"{states:,} states in " if states else "") + f"{size / 1e6:,.1f} MB"
