"""Compiles a function of a board's twin, calls it, and brings the objects up to date."""

import hashlib
import re
import sys
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np

from tetrislab.compiling import twins
from tetrislab.compiling.program import Program
from tetrislab.compiling.rewriting import NotCompilable
from tetrislab.game.compiler import CHECKED, LIBRARY, compiled, config
from tetrislab.saving.disk import write_atomically

ARRAYS_PER_TURN = 100_000  # that may be assigned to attributes
FOR_TRAINING = {"agent", "fn_turn", "games", "moves", "final_score"}
FOR_TRAINING |= {"fn_restart", "fn_select_action", "fn_drop", "gameover"}  # games between episodes
FOR_ASKING = {"fn_q_values", "fn_select_action", "set_up_position", "tile_x", "tile_orientation"}


def program_of(board: Any) -> Program:
    """One program serves training and asking, so that the methods are compiled once."""
    try:
        return Program(board, FOR_TRAINING | FOR_ASKING)
    except NotCompilable:
        return Program(board, FOR_TRAINING)


@cache
def dispatcher(entry: Callable, key: str) -> Any:
    """`entry` under a name of its own, and so with its own files in Numba's cache."""
    function = FunctionType(entry.__code__, entry.__globals__)
    function.__qualname__ = f"{entry.__name__}_{key}"
    return compiled(function, CHECKED | {"nogil": True})


class Entry:
    """`entry(twin_class, values, ...)` makes a twin, uses it, and returns `take_values` of it."""

    def __init__(self, program: Program, entry: Callable) -> None:
        self.program, self.entry = program, entry
        twins.publish(program.key, program.layout)
        self.codes = [function.__code__ for function in program.functions]
        places = [(Path(code.co_filename).name, *code.co_lines()) for code in self.codes]
        identity = entry.__name__, program.key, places, LIBRARY, numba.__version__, sys.version
        name = hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
        self.record = Path(config.CACHE_DIR, "attempts", name)  # why it failed; empty if it did not

    def compile(self, *arguments: Any, only_if_cached: bool) -> None:
        """By a call that does nothing. The same code need not fail slowly a second time."""
        if only_if_cached and not self.record.exists():
            raise NotCompilable("compiling would take longer than plain Python")
        if self.record.exists() and (failure := self.record.read_text("utf-8")):
            raise NotCompilable(failure)
        try:
            with warnings.catch_warnings(action="ignore"):
                self(*arguments)
        except OSError, MemoryError:
            raise
        except Exception as error:  # Numba reports what it cannot do in many ways
            refusal = blame(error, [code.co_filename for code in self.codes])
            write_atomically(self.record, str(refusal).encode())
            raise refusal from error
        if not self.record.exists():
            write_atomically(self.record, b"")

    def __call__(self, *arguments: Any) -> None:
        program, values = self.program, self.program.values()
        if [*map(numba.typeof, values)] != [*program.layout.slots.values()]:
            raise NotCompilable("an attribute has changed its type")
        displaced = np.zeros(ARRAYS_PER_TURN, np.int64)
        function, twin_class = dispatcher(self.entry, program.key), twins.Twin(program.key, 0)
        results = function(twin_class, (*values, displaced), *arguments)
        for (number, name), old, new in zip(program.layout.slots, values, results, strict=False):
            owner = program.objects[number]
            if new is not None and not isinstance(owner, tuple):
                setattr(owner, name, type(old)(new) if isinstance(old, np.generic) else new)


def blame(error: Exception, files: list[str]) -> NotCompilable:
    """Numba's message is long, and names the innermost line first."""
    change = re.search(r"\w+ changes its type from .*", str(error))
    why = f"cannot be compiled, as {change[0]}" if change else "cannot be compiled"
    for named, line in re.findall(r'File "(.*?)", line (\d+)', str(error)):
        for file in files:
            if Path(file).resolve() == Path(named).resolve():
                return NotCompilable.at(file, int(line), why)
    return NotCompilable(f"Numba says: {str(error).strip().splitlines()[0]}")
