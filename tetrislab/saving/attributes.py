"""Describes the values that an agent holds, and puts saved ones back into a new agent.

The new agent has run its own constructor and `fn_init`. Its networks, optimizers and arrays are
filled in place, so that whatever refers to them still does. Numbers, text and values that cannot
be packed are left as the new agent has them, unless training has changed them.
"""

import pickle
import random
import re
from collections import OrderedDict, defaultdict
from functools import cached_property
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from tetrislab.saving.packing import CannotKeep, Node, Packer, is_tensor, name_of
from tetrislab.saving.variables import is_code, is_library, named_by

FEW = 100  # a container with more items is packed as a whole, and not item by item
JSON_TYPES = (bool, int, float, str, type(None))
UNCHANGED = {"kind": "unchanged"}


def is_generator(value: Any) -> bool:
    return isinstance(value, np.random.Generator | np.random.RandomState | random.Random)


def generator_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if hasattr(generator, "getstate") else generator.get_state()


def set_generator_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        (generator.setstate if hasattr(generator, "setstate") else generator.set_state)(state)


def fingerprint(value: Any) -> Any:
    """Equal for as long as the value is. The pickle is only compared, and never loaded."""
    try:
        return pickle.dumps(value)
    except Exception:
        return object()


class Saver:
    """Turns one agent's values into `arrays` and nodes that describe them, and back.

    `at_start` is the `fingerprints` of a Saver that saw the agent before its training.
    """

    def __init__(
        self, agent: Any, board: Any, arrays: dict[str, np.ndarray], at_start: dict | None = None
    ) -> None:
        self.agent, self.board, self.arrays = agent, board, arrays
        self.at_start = at_start or {}
        self.fingerprints: dict[str, Any] = {}  # by path
        self.lost: list[str] = []  # the paths of what could not be saved, or restored
        self.seen: dict[int, tuple[str, Any]] = {}  # by id: its path, and itself, to hold the id
        self.restored: dict[str, Any] = {}

    @cached_property
    def packer(self) -> Packer:
        """It knows the agent, its board, and the classes and functions that its own code names."""
        values = [variable.get() for variable in named_by(type(self.agent))]
        values += vars(self.agent).values()
        code = [value if is_code(value) else type(value) for value in values]
        own = [each for each in code if isinstance(each, type | FunctionType)]
        own = [each for each in own if not is_library(each) and name_of(each) != "<lambda>"]
        return Packer(self.arrays, [*own, self.agent, self.board])

    def is_unchanged(self, value: Any, path: str) -> bool:
        self.fingerprints[path] = fingerprint(value)
        return self.fingerprints[path] == self.at_start.get(path)

    def save(self, value: Any, path: str) -> Node:
        if type(value) in JSON_TYPES:
            has_name = path.rpartition("/")[2].isidentifier()  # an item of a list may move
            is_unchanged = has_name and self.is_unchanged(value, path)
            return UNCHANGED if is_unchanged else {"kind": "value", "value": value}
        if value is self.agent or value is self.board:
            return {"kind": "code"}
        if not isinstance(value, tuple | bytes | np.generic):  # it can change, so sharing matters
            if id(value) in self.seen:
                return {"kind": "same", "as": self.seen[id(value)][0]}
            self.seen[id(value)] = path, value
        if is_code(value):
            node = {"kind": "code", "name": name_of(value)}
            return node | {"of": self.save_parts(closure_of(value), path)}
        if hasattr(value, "to_arrays"):
            self.needs_a_place(path)
            self.arrays |= {f"{path}/{name}": a.copy() for name, a in value.to_arrays().items()}
            return {"kind": "arrays"}
        if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
            self.needs_a_place(path)
            whole = Saver(self.agent, self.board, self.arrays)  # it is loaded whole, changed or not
            state = whole.save(value.state_dict(), path)
            self.lost += whole.lost
            return {"kind": "state_dict", "training": getattr(value, "training", None), "of": state}
        if is_generator(value):
            self.needs_a_place(path)
            return {"kind": "generator", "of": self.packer.pack([generator_state(value)], path)}
        if is_tensor(value) or (type(value) is np.ndarray and value.dtype.kind not in "OU"):
            self.arrays[path] = np.array(value.numpy(force=True) if is_tensor(value) else value)
            return {"kind": "tensor" if is_tensor(value) else "array"}
        if (parts := parts_of(value)) is not None:
            return {
                "kind": "parts",
                "class": name_of(type(value)),
                "of": self.save_parts(parts, path),
            }
        try:
            return {"kind": "packed", "of": self.packer.pack([value], path)}
        except CannotKeep, RecursionError, TypeError:
            if self.is_unchanged(value, path):
                return UNCHANGED
            self.lost.append(path)
            return {"kind": "lost"}

    def needs_a_place(self, path: str) -> None:
        """Such a value can only be loaded into one of its kind, which a new agent must have."""
        self.fingerprints[path] = None
        is_made_on_first_use = hasattr(type(self.agent), path.rpartition("/")[2])
        if self.at_start and path not in self.at_start and not is_made_on_first_use:
            self.lost.append(path)

    def save_parts(self, parts: dict, path: str) -> list:
        nodes = []
        for i, (key, part) in enumerate(parts.items()):
            name = str(key) if re.fullmatch(r"\w[\w.]*", str(key)) else f"#{i}"
            nodes.append([key, name, self.save(part, f"{path}/{name}")])
        return nodes

    def restore(self, node: Node, path: str, old: Any) -> Any:
        """The saved value. `old` is what the new agent has in its place, or None."""
        try:
            new = self.restore_kind(node, path, old)
        except CannotKeep:
            self.lost.append(path)
            new = old
        self.restored[path] = new
        return new

    def restore_kind(self, node: Node, path: str, old: Any) -> Any:
        kind = node["kind"]
        is_taken = any(old is other for other in self.restored.values())
        if is_taken and kind in ("array", "tensor", "packed", "parts"):
            old = None  # the new agent shares it between two names, and the saved one did not
        match kind:
            case "value":
                return node["value"]
            case "same":
                return self.restored.get(node["as"], old)
            case "array" | "tensor":
                return filled(old, self.arrays[path], kind == "tensor")
            case "packed":
                (new,) = self.packer.unpack(node["of"], path, like=old)
                return refilled(old, new)
            case "parts":
                return self.restore_object(node, path, old)
            case "code" if "name" in node:
                return self.restore_code(node, path, old)
            case "code" | "unchanged":
                pass
            case _ if kind == "lost" or old is None:
                raise CannotKeep(path)
            case "arrays":
                names = (name for name in self.arrays if name.startswith(f"{path}/"))
                old.load_arrays({name[len(path) + 1 :]: self.arrays[name].copy() for name in names})
            case "generator":
                set_generator_state(old, *self.packer.unpack(node["of"], path))
            case _:
                old.load_state_dict(self.restore(node["of"], path, None))
                if node["training"] is not None:
                    old.train(node["training"])
        return old

    def restore_parts(self, node: Node, path: str, old: dict) -> dict:
        return {
            key: self.restore(inner, f"{path}/{name}", old.get(key))
            for key, name, inner in node["of"]
        }

    def restore_code(self, node: Node, path: str, old: Any) -> Any:
        """The new agent's function or method of that name, with the variables of its closure."""
        name = node["name"]
        if name_of(old) != name:
            is_method = isinstance(getattr(type(self.agent), name, None), FunctionType)
            old = getattr(self.agent, name) if is_method else self.packer.named(name)
        values = self.restore_parts(node, path, closure_of(old))
        for name in values.keys() & closure_cells(old):
            closure_cells(old)[name].cell_contents = values[name]
        return old

    def restore_object(self, node: Node, path: str, old: Any) -> Any:
        name = node["class"]
        fits = type(old).__name__ == name
        parts = self.restore_parts(node, path, (parts_of(old) or {}) if fits else {})
        if name in ("dict", "OrderedDict"):
            return refilled(old, self.packer.named(name)(parts))
        if name in ("list", "tuple"):
            return refilled(old, [*parts.values()]) if name == "list" else (*parts.values(),)
        if not fits:
            cls = self.packer.named(name)
            old = cls.__new__(cls)
        vars(old).update(parts)
        return old


def closure_cells(code: Any) -> dict[str, Any]:
    if not isinstance(code, FunctionType) or is_library(code):
        return {}
    return dict(zip(code.__code__.co_freevars, code.__closure__ or (), strict=True))


def closure_of(code: Any) -> dict[str, Any]:
    return {name: cell.cell_contents for name, cell in closure_cells(code).items()}


def parts_of(value: Any) -> dict | None:
    """What a small container or an ordinary object holds. These may be networks and the like."""
    cls = type(value)
    if cls in (dict, OrderedDict) and len(value) <= FEW:
        return value if all(type(key) in (str, int) for key in value) else None
    if cls in (list, tuple) and len(value) <= FEW:
        is_plain = all(type(part) in (list, tuple, *JSON_TYPES) for part in value)
        return None if is_plain else dict(enumerate(value))
    is_ordinary = cls.__new__ is object.__new__ and cls.__hash__ in (None, object.__hash__)
    has_slots = any(vars(base).get("__slots__") for base in cls.__mro__)
    if cls is SimpleNamespace or (is_ordinary and not has_slots and not is_library(value)):
        return getattr(value, "__dict__", None)
    return None


def with_all_parts(values: list) -> list:
    """These, then what they hold at any depth, each once."""
    found, waiting = {}, list(values)
    for value in waiting:  # the list grows on the way
        if id(value) not in found:
            found[id(value)] = value
            waiting += (parts_of(value) or closure_of(value)).values()
    return list(found.values())


def filled(old: Any, array: np.ndarray, as_tensor: bool) -> Any:
    if as_tensor:
        import torch

        new = torch.tensor(array)
        if is_tensor(old) and (old.shape, old.dtype) == (new.shape, new.dtype):
            old.detach().copy_(new)
            return old
        return new
    fits = isinstance(old, np.ndarray) and (old.shape, old.dtype) == (array.shape, array.dtype)
    if not fits or not old.flags.writeable:
        return array.copy()
    old[...] = array
    return old


def refilled(old: Any, new: Any) -> Any:
    """`old` with the contents of `new` if both are containers of one kind, or else `new`."""
    if type(old) is not type(new):
        return new
    if type(new) in (dict, defaultdict, OrderedDict, set):
        old.clear()
        old.update(new)
        return old
    if type(new) is list:
        old[:] = new
        return old
    return new
