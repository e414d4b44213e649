"""Numba, for our own functions, with a disk cache that never goes stale.

Numba checks only the file in which a function stands, so it misses an edit to a function that it
calls in another file. Here the cache entry's name holds a digest of those other files.
"""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_dir

NUMBA_OPTIONS: dict[str, Any] = {"forceinline": True, "error_model": "numpy"}


def digest_of(files: Iterable[Path]) -> str:
    """A short hash of their lines, the same whatever the line ends."""
    lines = [line for file in sorted(files) for line in file.read_bytes().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:12]


GAME_DIGEST = digest_of(Path(__file__).parent.glob("*.py"))


def cache_folder() -> str:
    """Left alone, Numba keeps its cache beside the source, which may be an installed package."""
    return numba.config.CACHE_DIR or user_cache_dir("tetrislab")


def compiled[F: Callable](function: F, also_calls: Iterable[Path] = ()) -> F:
    """Compile on first use. It may call what stands in its own file, in game/ or `also_calls`."""
    function.__qualname__ += f"_{GAME_DIGEST}_{digest_of(also_calls)}"
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, cache_folder()
    try:
        return numba.njit(cache=True, **NUMBA_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual


def compilable[F: Callable](function: F) -> F:
    """Leave a function as plain Python, and let compiled code call it too."""
    return register_jitable(**NUMBA_OPTIONS)(function)
