"""Finds the code that a class uses, and tells versions of it apart."""

import hashlib
import numbers
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tetrislab import ROOT


def digest(*patterns: str) -> str:
    """A short hash of our files that match, the same whatever their line ends."""
    files = [file for pattern in patterns for file in sorted(ROOT.glob(pattern))]
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:12]


def is_simple(value: Any) -> bool:
    """A number, a string or None, or a tuple of such."""
    if isinstance(value, tuple):
        return all(map(is_simple, value))
    return isinstance(value, numbers.Number | str | None) or type(value).__name__ == "bool"


def is_library(thing: Any) -> bool:
    """Whether a module, class, function or object comes from Python or an installed package."""
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    name = name or "builtins"
    package = name.partition(".")[0]
    if package in ("tetrislab", "agentClass", "gameboardClass", "params", "__main__"):
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return package in sys.stdlib_module_names or "-packages" in file or is_installed(package, file)


@cache
def is_installed(package: str, file: str) -> bool:
    """For one outside site-packages, as after `pip install --target`."""
    folders = [folder for folder in Path(file).parents if folder.name == package]
    return any(any(folder.parent.glob(f"{package}-*.dist-info")) for folder in folders)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def reach(cls: type) -> list[tuple[Any, str, Any]]:
    """(holder, name, value) of all that a class holds or names, directly or not, outside libraries.

    A holder is a class, or the dictionary of a module's globals.
    """
    found: dict[tuple[int, str], tuple[Any, str, Any]] = {}

    def add(holder: Any, name: str, value: Any) -> None:
        if (id(holder), name) not in found:
            found[id(holder), name] = holder, name, value
            follow(value)

    def follow(value: Any) -> None:
        for wrapped in "py_func", "fget", "func", "__func__":  # what Numba or a decorator holds
            value = getattr(value, wrapped, value) if hasattr(type(value), "__get__") else value
        if isinstance(value, type) and not is_library(value):
            for base in (base for base in value.__mro__ if not is_library(base)):
                for name, member in vars(base).items():
                    if isinstance(member, FunctionType) or not name.startswith("__"):
                        add(base, name, member)
        elif isinstance(value, FunctionType) and not is_library(value):
            found[id(value), ""] = None, value.__name__, value.__code__
            names = sorted({name for code in codes_in(value.__code__) for name in code.co_names})
            holders = [value.__globals__]
            for holder in holders:  # the list grows by each module that the function names
                for name in (name for name in names if name in holder):
                    if not isinstance(used := holder[name], ModuleType):
                        add(holder, name, used)
                    elif not is_library(used) and not any(vars(used) is h for h in holders):
                        holders.append(vars(used))

    follow(cls)
    return list(found.values())


def code_digest(*classes: type) -> str:
    """A short hash of what these classes do, as they are loaded. Comments do not count."""
    facts = []
    for _, name, value in (entry for cls in classes for entry in reach(cls)):
        if isinstance(value, CodeType):
            for code in codes_in(value):
                constants = [c for c in code.co_consts if is_simple(c) and not isinstance(c, str)]
                facts.append((name, code.co_code, code.co_names, constants))
        elif is_simple(value) or hasattr(value, "tobytes"):
            facts.append((name, value.tobytes() if hasattr(value, "tobytes") else value))  # type: ignore[arg-type]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
