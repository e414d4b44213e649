"""Numba compilation with a disk cache that never goes stale.

Numba checks only the file in which a function stands, so it misses an edit to a compiled function
that it calls in another file. Here the cache entry's name holds a digest of those other files.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, register_jitable
from platformdirs import user_cache_dir

from tetrislab.sources import digest

Function = TypeVar("Function", bound=Callable[..., Any])

CHECKED: dict[str, Any] = {"forceinline": True, "boundscheck": True}  # errors as in Python
INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # for what Python never calls
UNCHECKED: dict[str, Any] = {"forceinline": True, "error_model": "numpy"}
LIBRARY = digest(*(f"tetrislab/{name}/*.py" for name in ("game", "learning", "compiling")))

# Left alone, Numba writes beside the source, which may be an installed package.
config: Any = numba.config
config.CACHE_DIR = config.CACHE_DIR or user_cache_dir("tetrislab")


def compiled[Function: Callable[..., Any]](
    function: Function, options: dict[str, Any] = UNCHECKED
) -> Function:
    """Compile on first use. It may call what stands in its own file, in game/ or in learning/."""
    function.__qualname__ += f"_{LIBRARY}"
    return cast(Function, numba.njit(cache=True, no_cfunc_wrapper=True, **options)(function))


def checked[Function: Callable[..., Any]](function: Function) -> Function:
    """`compiled`, with a test of every index. For code that learners are likely to edit."""
    return compiled(function, CHECKED)


def compilable[Function: Callable[..., Any]](function: Function) -> Function:
    """Leave a function as plain Python, and let compiled code call it too."""
    return cast(Function, register_jitable(**UNCHECKED, **INNER)(function))


def read_only(view: np.ndarray) -> np.ndarray:
    view.setflags(write=False)
    return view


@intrinsic
def compiled_read_only(_: Any, view: Any) -> Any:
    """To Numba, being read-only is part of an array's type."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        context.nrt.incref(builder, view, arguments[0])
        return arguments[0]

    return view.copy(readonly=True)(view), generate


class WhileCompiling(event.Listener):
    """Explains the pause when something is not in the cache yet, and shortens it."""

    said = False
    outer: list[tuple[Any, Any]] = []  # settings: compiling a function compiles those it calls
    is_ours = False  # the outermost function

    def on_start(self, started: event.Event) -> None:
        if not self.said:
            self.said = True
            print("Compiling with Numba (once, and again after an edit)...", file=sys.stderr)
        function = started.data["dispatcher"].py_func
        if not self.outer:
            folders = "tetrislab.game", "tetrislab.compiling", "tetrislab.learning"
            self.is_ours = str(function.__module__).startswith(folders)
        self.outer.append((config.LOOP_VECTORIZE, config.OPT))
        if self.is_ours:
            # A loop over the cells of a board is too short to gain from vector instructions.
            config.LOOP_VECTORIZE = 0
            # What only compiled code calls is optimized as a part of its caller.
            _, usual = self.outer[0]
            config.OPT = usual if function.__qualname__.endswith(LIBRARY) else type(usual)(0)

    def on_end(self, _: event.Event) -> None:
        config.LOOP_VECTORIZE, config.OPT = self.outer.pop()


event.register("numba:compile", WhileCompiling())
