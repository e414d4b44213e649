"""Finds the values that make up an agent, and puts saved ones back into a new agent.

The new agent has run its own constructor and `fn_init`. Its networks, optimizers and arrays are
filled in place, so that whatever refers to them still does.
"""

import random
import re
from collections import deque
from functools import cached_property
from inspect import isroutine
from types import ModuleType
from typing import Any

import numpy as np

from tetrislab.saving.packing import CannotPack, Node, Packer, is_tensor
from tetrislab.sources import is_library, is_simple, reach

FEW = 100  # a container with more items is packed as a whole, and not item by item
# The course's names for what only training needs. An agent may list more in TRAINING_ONLY.
BOOKS = ("episode", "reward_tots", "exp_buffer")


def is_code(value: Any) -> bool:
    is_method = hasattr(type(value), "__get__")  # a property too
    return is_method or isroutine(value) or isinstance(value, type | ModuleType)


def is_generator(value: Any) -> bool:
    return isinstance(value, np.random.Generator | np.random.RandomState | random.Random)


def state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if hasattr(generator, "getstate") else generator.get_state()


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        (generator.setstate if hasattr(generator, "setstate") else generator.set_state)(state)


def is_for_training(agent: Any, name: str, value: Any) -> bool:
    is_optimizer = hasattr(value, "state_dict") and hasattr(value, "step")  # or a scheduler
    by_kind = is_optimizer or is_generator(value) or isinstance(value, deque)
    return by_kind or name in (*BOOKS, *getattr(agent, "TRAINING_ONLY", ()))


def outside(agent: Any) -> dict[str, tuple[Any, str]]:
    """The holder and name of each variable of its classes and modules that the agent uses."""
    found = {}
    for holder, name, value in reach(type(agent)):
        module = (
            holder["__name__"] if isinstance(holder, dict) else getattr(holder, "__module__", "")
        )
        if holder is not None and not is_code(value) and not module.startswith("tetrislab"):
            found[name if isinstance(holder, dict) else f"{holder.__name__}.{name}"] = holder, name
    return found


def held(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)


def put(holder: Any, name: str, value: Any) -> None:
    if isinstance(holder, dict):
        holder[name] = value
    elif value is not held(holder, name) or not hasattr(holder, name):
        setattr(holder, name, value)


class Saver:
    """Turns one agent's values into `arrays` and nodes that describe them, and back."""

    def __init__(self, agent: Any, board: Any, arrays: dict[str, np.ndarray]) -> None:
        self.arrays, self.links = arrays, (agent, board)
        self.lost: list[str] = []  # the paths of what could not be saved, or restored
        self.seen: dict[int, str] = {}
        self.restored: dict[str, Any] = {}

    @cached_property
    def packer(self) -> Packer:
        """It may make objects of those classes that the agent's own code names."""
        agent = self.links[0]
        known = [value for _, _, value in reach(type(agent))] + list(vars(agent).values())
        classes = [value for value in known if isinstance(value, type)]
        return Packer(self.arrays, [c for c in classes if hasattr(c, "_make") or not is_library(c)])

    def save(self, value: Any, path: str) -> Node:
        if type(value) in (bool, int, float, str, type(None)):
            return {"kind": "value", "value": value}
        if is_code(value) or any(value is link for link in self.links):
            return {"kind": "code"}
        if not isinstance(value, tuple | bytes | np.generic):  # it can change, so sharing matters
            if id(value) in self.seen:
                return {"kind": "same", "as": self.seen[id(value)]}
            self.seen[id(value)] = path
            self.restored[path] = value  # keeps its id from being used again
        if hasattr(value, "to_arrays"):
            self.arrays |= {f"{path}/{name}": a.copy() for name, a in value.to_arrays().items()}
            return {"kind": "arrays"}
        if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
            node = {"kind": "state_dict", "training": getattr(value, "training", None)}
            return node | {"of": self.save(value.state_dict(), path)}
        if is_generator(value):
            return {"kind": "generator", "of": self.packer.pack([state_of(value)], path)}
        if is_tensor(value) or (type(value) is np.ndarray and value.dtype.kind not in "OU"):
            self.arrays[path] = np.array(value.numpy(force=True) if is_tensor(value) else value)
            return {"kind": "tensor" if is_tensor(value) else "array"}
        if (parts := parts_of(value)) is not None:
            names = [
                key if re.fullmatch(r"\w[\w.]*", str(key)) else f"#{i}"
                for i, key in enumerate(parts)
            ]
            nodes = [
                [key, str(name), self.save(part, f"{path}/{name}")]
                for name, (key, part) in zip(names, parts.items(), strict=True)
            ]
            return {"kind": "parts", "class": type(value).__name__, "of": nodes}
        try:
            return {"kind": "packed", "of": self.packer.pack([value], path)}
        except CannotPack, RecursionError, TypeError:
            self.lost.append(path)
            return {"kind": "lost"}

    def restore(self, node: Node, path: str, old: Any) -> Any:
        """The saved value. `old` is what the new agent has in its place, or None."""
        self.restored[path] = new = self.restore_kind(node, path, old)
        return new

    def restore_kind(self, node: Node, path: str, old: Any) -> Any:
        kind = node["kind"]
        if any(old is other for other in self.restored.values()) and kind in ("array", "tensor"):
            old = None  # the new agent shares it between two names, and the saved one did not
        if kind in ("value", "code", "same"):
            return node["value"] if kind == "value" else self.restored.get(node.get("as", ""), old)
        if kind in ("array", "tensor"):
            return filled(old, self.arrays[path], kind == "tensor")
        if kind == "packed":
            (new,) = self.packer.unpack(node["of"], path, like=old)
            return refilled(old, new)
        if kind == "parts":
            return self.restore_parts(node, path, old)
        if kind == "lost" or old is None:
            self.lost.append(path)
        elif kind == "arrays":
            names = (name for name in self.arrays if name.startswith(f"{path}/"))
            old.load_arrays({name[len(path) + 1 :]: self.arrays[name].copy() for name in names})
        elif kind == "generator":
            set_state(old, *self.packer.unpack(node["of"], path))
        else:
            old.load_state_dict(self.restore(node["of"], path, None))
            if node["training"] is not None:
                old.train(node["training"])
        return old

    def restore_parts(self, node: Node, path: str, old: Any) -> Any:
        name = node["class"]
        fits = type(old).__name__ == name
        before = (parts_of(old) or {}) if fits else {}
        parts = {
            key: self.restore(inner, f"{path}/{part}", before.get(key))
            for key, part, inner in node["of"]
        }
        if name in ("dict", "OrderedDict"):
            return refilled(old, parts)
        if name in ("list", "tuple"):
            return refilled(old, [*parts.values()]) if name == "list" else (*parts.values(),)
        if not fits and name not in self.packer.classes:
            self.lost.append(path)
            return old
        new = old if fits else object.__new__(self.packer.classes[name])
        vars(new).update(parts)
        return new


def parts_of(value: Any) -> dict | None:
    """What a small container or an ordinary object holds, if that is worth a look one by one."""
    if type(value).__name__ in ("dict", "OrderedDict") and len(value) <= FEW:
        parts = value if all(type(key) in (str, int) for key in value) else None
    elif type(value) in (list, tuple) and len(value) <= FEW:
        parts = dict(enumerate(value))
        if all(isinstance(part, list) or is_simple(part) for part in value):
            parts = None
    elif hasattr(value, "__dict__") and not is_library(value):
        parts = None if isinstance(value, dict | list | tuple | deque) else vars(value)
    else:
        parts = None
    return parts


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
    if isinstance(old, dict) and isinstance(new, dict):
        old.clear()
        old.update(new)
        return old
    if isinstance(old, list) and isinstance(new, list):
        old[:] = new
        return old
    return new
