"""Finds all the code and all the attributes that a method can reach, and compiles them."""

import copy
import hashlib
import inspect
import random
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from tetrislab.compiling import like_numpy, listings
from tetrislab.compiling.rewriting import MISSING, NotCompilable, Rewriter
from tetrislab.compiling.twins import Layout, Member
from tetrislab.game.compiler import CHECKED, INNER, LIBRARY, compiled_read_only, read_only
from tetrislab.game.rules import shape_array
from tetrislab.sources import is_library, is_simple

STAND_INS: dict[Callable, Callable] = {
    shape_array: listings.iterable,  # which changes nothing: the shapes are arrays already
    read_only: compiled_read_only,
    np.dot: like_numpy.dot,
    copy.copy: like_numpy.copied,
    copy.deepcopy: like_numpy.copied,
}
OPERATORS = {"__getitem__", "__setitem__", "__len__"}


def is_object(value: Any) -> bool:
    """Whether it gets a twin: an ordinary object, or a named tuple that holds arrays."""
    if isinstance(value, tuple):
        return hasattr(value, "_fields") and not is_simple(value)
    is_container = isinstance(value, dict | list | set)
    return hasattr(value, "__dict__") and not (callable(value) or is_container or is_library(value))


def for_numba(owner: Any, name: str) -> Any:
    """An attribute in the form that compiled code takes, or MISSING if there is none."""
    value = getattr(owner, name)
    is_shared = hasattr(type(owner), name) and name not in getattr(owner, "__dict__", [name])
    if is_simple(value):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return np.broadcast_to(value, value.shape) if is_shared else value  # read-only if shared
    if isinstance(value, np.random.Generator) and not is_shared:
        return value
    if isinstance(value, list):
        try:
            return listings.convert(value)
        except ValueError:
            pass
    return MISSING


class Program:
    """All that these names lead to from `root`. Raises NotCompilable if Numba cannot hold it.

    It goes by names: a name that the code uses on any object counts for every object that has it.
    """

    def __init__(self, root: Any, names: set[str]) -> None:
        self.objects = [root]
        self.layout = Layout()
        self.rewriters: dict[Callable, Rewriter] = {}
        self.functions: dict[Callable, Callable] = {}  # each original, and its rewritten form
        self.facts: list[str] = []  # all that the machine code depends on
        self.lists: dict[Member, Any] = {}  # converted once, since the code cannot change them
        self.is_shared: set[Callable] = set()
        self.names, self.assigned = names | OPERATORS, set[str]()
        done: set[Member] = set()
        while (
            members := {(n, name) for n in range(len(self.objects)) for name in self.names} - done
        ):
            done |= members
            for member in sorted(members):
                self.add_member(member)
        self.layout.assigned = {slot for slot in self.layout.slots if slot[1] in self.assigned}
        self.layout.assigned -= self.lists.keys()
        self.facts.append(repr((self.layout.links, self.layout.slots)))
        self.key = hashlib.sha256("\n".join(self.facts).encode()).hexdigest()[:16]

    def add_member(self, member: Member) -> None:
        number, name = member
        owner = self.objects[number]
        found = inspect.getattr_static(owner, name, MISSING)
        if found is MISSING or (isinstance(owner, tuple) and hasattr(tuple, name)):
            return
        if isinstance(found, property):
            self.layout.properties[member] = self.add_method(member, found.fget)
        elif isinstance(found, FunctionType) and name not in getattr(owner, "__dict__", ()):
            self.layout.methods[member] = self.add_method(member, found)
        elif is_object(value := getattr(owner, name, MISSING)):
            if not any(value is known for known in self.objects):
                self.objects.append(value)
            self.layout.links[member] = [id(known) for known in self.objects].index(id(value))
        elif (value := for_numba(owner, name)) is not MISSING:
            self.layout.slots[member] = numba.typeof(value)
            if isinstance(getattr(owner, name), list):
                self.lists[member] = value

    def add_method(self, member: Member, method: Any) -> Callable:
        number, _ = member
        owner, function = self.objects[number], self.rewrite(method)
        self.facts.append(f"{member} is function {list(self.rewriters).index(method)}")
        rewriter = self.rewriters[method]
        for name, (cls, original) in rewriter.supers.items():
            above = getattr(super(cls, owner), original).__func__
            self.layout.methods[number, name] = self.add_method((number, name), above)
        for name, line in rewriter.own_names.items():
            value = inspect.getattr_static(owner, name, MISSING)
            is_code = isinstance(value, FunctionType | property) and hasattr(type(owner), name)
            if value is MISSING:
                why = f"uses {name}, which needs a first value in fn_init"
            elif is_code or is_object(value) or for_numba(owner, name) is not MISSING:
                continue
            else:
                parts = value if isinstance(value, tuple) else [value]
                culprit = next((part for part in parts if not is_simple(part)), value)
                why = f"uses {name}, whose {type(culprit).__name__} cannot be compiled"
            raise NotCompilable.at(method.__code__.co_filename, line, why)
        return function

    def rewrite(self, function: FunctionType) -> Callable:
        file = function.__code__.co_filename
        if function not in self.functions:
            if function in self.rewriters:
                raise NotCompilable.at(file, function.__code__.co_firstlineno, "calls itself")
            self.rewriters[function] = None  # type: ignore[assignment]
            rewriter = Rewriter(function, lambda value, line: self.admit(value, file, line))
            self.rewriters[function], self.functions[function] = rewriter, rewriter.result()
            self.names |= rewriter.names
            self.assigned |= rewriter.assigned
            self.facts.append(rewriter.summary + repr(function.__defaults__))
        return self.functions[function]

    def admit(self, value: Any, file: str, line: int) -> Any:
        """What compiled code uses for a global. Numba freezes it, so it goes into the key."""
        if not getattr(value, "__qualname__", "").endswith(LIBRARY):  # those have their own key
            value = getattr(value, "py_func", value)
        if callable(value) and value in STAND_INS:
            value = STAND_INS[value]
        elif isinstance(value, FunctionType) and not is_library(value):
            function = self.rewrite(value)
            self.facts.append(f"function {list(self.rewriters).index(value)}")
            if function not in self.is_shared:
                self.is_shared.add(register_jitable(**CHECKED, **INNER)(function))
            return function
        drawing = getattr(value, "__self__", value)
        if isinstance(drawing, random.Random | np.random.RandomState | np.random.Generator):
            why = "draws from a global generator, not from a self.rng = np.random.default_rng()"
            raise NotCompilable.at(file, line, why)
        if isinstance(value, list) and (array := listings.as_array(value)) is not None:
            value = array
        if isinstance(value, np.ndarray):
            self.facts.append(f"{value.dtype} {value.shape} {value.tobytes().hex()}")
        elif is_simple(value):
            self.facts.append(repr(value))
        elif callable(value) and hasattr(value, "__name__"):
            self.facts.append(f"{getattr(value, '__module__', '')}.{value.__name__}")
        else:
            why = f"uses a global {type(value).__name__}, which cannot be compiled"
            raise NotCompilable.at(file, line, why)
        return value

    def on(self, root: Any) -> Program:
        """The same code for a copy of the objects."""
        program = copy.copy(self)
        program.objects = objects = [root]
        for (number, name), linked in self.layout.links.items():  # in the order they were found
            if linked == len(objects):
                objects.append(getattr(objects[number], name))
        return program

    def values(self) -> tuple:
        """The present value of each slot."""
        return tuple(
            self.lists[slot] if slot in self.lists else for_numba(self.objects[slot[0]], slot[1])
            for slot in self.layout.slots
        )
