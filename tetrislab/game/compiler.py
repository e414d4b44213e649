"""Numba compilation with a disk cache that never goes stale.

Numba checks only the file in which a function stands, so it misses an edit to a compiled function
that it calls in another file. Here the cache entry's name holds a digest of those other files.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable
from platformdirs import user_cache_dir

from tetrislab.sources import digest

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True}
LIBRARY = digest("tetrislab/game/*.py", "tetrislab/learning/*.py")  # called from other files

# Left alone, Numba writes beside the source, which may be an installed package.
config: Any = numba.config
config.CACHE_DIR = config.CACHE_DIR or user_cache_dir("tetrislab")


def compiled(function: Function, version: str = "", allocates: bool = True) -> Function:
    """Compile on first use. `version` covers what it calls from beyond game/ and learning/.

    A function that `allocates` no arrays is spared Numba's reference counting, which is slow.
    """
    function.__qualname__ += f"_{LIBRARY}{version}"
    options: dict[str, Any] = OPTIONS | {"cache": True, "_nrt": allocates}
    return cast(Function, numba.njit(**options)(function))


def compilable(function: Function) -> Function:
    """Leave a function as plain Python, and let compiled code call it too."""
    return cast(Function, register_jitable(**OPTIONS)(function))


class CompileNotice(event.Listener):
    """Explains the pause when something is not in the cache yet."""

    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            print("Compiling with Numba (once, and again after an edit)...", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", CompileNotice())
