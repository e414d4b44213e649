"""Carries the source of a class from a notebook's cells, or from a script, to a sweep's workers.

Such a class is sent without its source, and without that it cannot be compiled.
"""

import linecache
from types import FunctionType

from tetrislab.sources import reach

Cells = dict[tuple[str, int], list[str]]  # a function's name and first line -> its cell's lines


def functions_of(cls: type) -> dict[tuple[str, int], FunctionType]:
    """Those that it uses from the main module, properties and static methods included."""
    values = [getattr(value, "fget", getattr(value, "__func__", value)) for *_, value in reach(cls)]
    functions = [f for f in values if isinstance(f, FunctionType) and f.__module__ == "__main__"]
    return {(f.__qualname__, f.__code__.co_firstlineno): f for f in functions}


def cells_of(cls: type) -> Cells:
    return {key: linecache.getlines(f.__code__.co_filename) for key, f in functions_of(cls).items()}


def restore_cells(cls: type, cells: Cells) -> None:
    for key, function in functions_of(cls).items():
        if key in cells and not linecache.getlines(function.__code__.co_filename):
            name = f"the cell of {function.__qualname__}"
            linecache.cache[name] = len(cells[key]), None, cells[key], name
            function.__code__ = function.__code__.replace(co_filename=name)
