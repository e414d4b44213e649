"""An agent may keep state outside itself: in the variables of its classes and modules."""

import sys
from functools import cache
from inspect import isroutine
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple


class Variable(NamedTuple):
    holder: Any  # an object, a class, or the dictionary of a module's globals
    name: str

    def get(self) -> Any:
        if isinstance(self.holder, dict):
            return self.holder.get(self.name)
        return getattr(self.holder, self.name, None)

    def set(self, value: Any) -> None:
        if isinstance(self.holder, dict):
            self.holder[self.name] = value
        elif value is not self.get() or not hasattr(self.holder, self.name):
            setattr(self.holder, self.name, value)


def is_code(value: Any) -> bool:
    is_method = hasattr(type(value), "__get__")  # a property too
    return is_method or isroutine(value) or isinstance(value, type | ModuleType)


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


def is_users(thing: Any) -> bool:
    """Whether it comes from the agent's own files, and not from this package or a library."""
    name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    return not is_library(thing) and not name.startswith("tetrislab")


def names_in(code: CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(names_in, inner))


def named_by(cls: type) -> list[Variable]:
    """All that a class holds or names, directly or through the user's other code."""
    found: dict[tuple[int, str], Variable] = {}

    def add(holder: Any, name: str, value: Any) -> None:
        if (id(holder), name) not in found:
            found[id(holder), name] = Variable(holder, name)
            follow(value if is_code(value) else type(value))

    def follow(code: Any) -> None:
        for inner in "fget", "func", "__func__":  # of a property or a static method
            code = getattr(code, inner, code) if hasattr(type(code), "__get__") else code
        if isinstance(code, type):
            for base in filter(is_users, code.__mro__):
                for name, member in vars(base).items():
                    is_pythons = name.startswith(("__", "_abc_")) or name[0] == name[-1] == "_"
                    if isinstance(member, FunctionType) or not is_pythons:
                        add(base, name, member)
        elif isinstance(code, FunctionType) and is_users(code):
            names, holders = sorted(names_in(code.__code__)), [code.__globals__]
            for holder in holders:  # the list grows by each module that the function names
                for name in (name for name in names if name in holder):
                    if not isinstance(value := holder[name], ModuleType):
                        add(holder, name, value)
                    elif is_users(value) and not any(vars(value) is h for h in holders):
                        holders.append(vars(value))

    follow(cls)
    return list(found.values())


def outside_variables(cls: type) -> dict[str, Variable]:
    """Those that hold data, by their names in a file."""
    found = {}
    for variable in named_by(cls):
        holder, name = variable
        if not is_code(variable.get()):
            found[name if isinstance(holder, dict) else f"{holder.__name__}.{name}"] = variable
    return found
