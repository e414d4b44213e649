"""Python values as arrays and a JSON description, and back.

A list of values is packed as a whole, so a dictionary of a million rows takes a few arrays. Any
object but the most basic is taken apart as Python's `copy` takes it apart. A file holds only the
name of its class, and that name must be one of a class that is already known.
"""

import collections
import copy
import copyreg
import datetime
import sys
from collections import defaultdict, deque
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from itertools import chain, pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

Node = dict[str, Any]
NUMBERS = {"bool": bool, "int": int, "float": float}
SEQUENCES = (tuple, list, set, frozenset)
NEW = copyreg.__newobj__  # type: ignore[attr-defined]
# What a file may name besides the agent's own code. None of it can do more than make a value.
SAVABLE_CLASSES = (
    *(NEW, object, bool, int, float, complex, str, bytes, bytearray, range, slice, *SEQUENCES),
    *(dict, defaultdict, deque, collections.Counter, collections.OrderedDict, SimpleNamespace),
    *(Decimal, Fraction, datetime.date, datetime.datetime, datetime.timedelta),
)


class CannotKeep(Exception):
    """A value that cannot be packed, or a name that is unknown when it is unpacked."""


class Recipe(NamedTuple):
    """What an object's `__reduce_ex__` gives. `copy.copy` of this is the object again."""

    make: Any
    arguments: tuple
    state: Any = None
    items: Any = None
    pairs: Any = None

    def __reduce_ex__(self, _: Any) -> tuple:
        check_is_class(self.make)
        return tuple(self)


def check_is_class(make: Any) -> None:
    """A file may make objects, and call no function."""
    if not (isinstance(make, type) or make is NEW):
        raise CannotKeep(name_of(make))


def name_of(code: Any) -> str:
    return getattr(code, "__name__", type(code).__name__)


def is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def pieces(items: Any, lengths: np.ndarray) -> list:
    ends = [0, *lengths.cumsum().tolist()]
    if ends[-1] != len(items):
        raise ValueError("the lengths do not add up")
    return [items[start:end] for start, end in pairwise(ends)]


class Packer:
    """Puts arrays into `arrays`, or takes them from it. `known` are saved by their names alone."""

    def __init__(self, arrays: dict[str, np.ndarray], known: Iterable[Any]) -> None:
        self.arrays = arrays
        self.known = {name_of(each): each for each in (*SAVABLE_CLASSES, *known)}
        self.names = {id(each): name for name, each in self.known.items()}
        self.enclosing: set[int] = set()  # the objects that are being packed

    def named(self, name: str) -> Any:
        if name not in self.known:
            raise CannotKeep(name)
        return self.known[name]

    def pack(self, values: list, path: str) -> Node:
        types = set(map(type, values))
        if len(types) > 1:
            return self.pack_mixed(values, list(map(type, values)), path)
        if not values or values[0] is None:
            return {"kind": "none", "count": len(values)}
        first, cls = values[0], types.pop()
        if id(first) in self.names:
            if any(value is not first for value in values):
                return self.pack_mixed(values, list(map(id, values)), path)
            return {"kind": "named", "name": self.names[id(first)], "count": len(values)}
        if is_tensor(first):
            rows = self.pack([value.numpy(force=True) for value in values], path)
            return {"kind": "tensor", "of": rows}
        if cls is np.ndarray:
            return self.pack_arrays(values, path)
        if cls is int and max(map(abs, values)) >= 2**63:  # a large board as one number
            return {"kind": "hex", "of": self.pack(list(map(hex, values)), path)}
        if cls in (bool, int, float) or isinstance(first, np.number | np.bool_):
            self.arrays[path] = np.array(values)
            return {"kind": cls.__name__ if cls in (bool, int, float) else "scalar"}
        if cls in (str, np.str_):
            return {"kind": "str", "of": self.pack([value.encode() for value in values], path)}
        if cls in (bytes, dict, *SEQUENCES) or isinstance(first, defaultdict):
            return self.pack_containers(values, path)
        return self.pack_objects(values, path)

    def pack_objects(self, values: list, path: str) -> Node:
        ids = set(map(id, values))
        if ids & self.enclosing:
            raise CannotKeep("an object that holds itself")
        recipes = []
        for value in values:
            make, arguments, state, items, pairs = Recipe(*value.__reduce_ex__(4))
            check_is_class(make)
            recipes.append((make, arguments, state, list(items or ()), list(pairs or ())))
        self.enclosing |= ids
        try:
            columns = zip(Recipe._fields, zip(*recipes, strict=True), strict=True)
            nodes = [self.pack(list(column), f"{path}/{name}") for name, column in columns]
        finally:
            self.enclosing -= ids
        return {"kind": "copy", "of": nodes}

    def pack_mixed(self, values: list, sorts: list, path: str) -> Node:
        numbers = {sort: number for number, sort in enumerate(dict.fromkeys(sorts))}
        which = self.arrays[f"{path}/which"] = np.array([numbers[s] for s in sorts], np.uint16)
        parts = [
            self.pack([values[i] for i in np.flatnonzero(which == n).tolist()], f"{path}/{n}")
            for n in numbers.values()
        ]
        return {"kind": "mixed", "of": parts}

    def pack_arrays(self, values: list, path: str) -> Node:
        sorts = [(value.dtype, value.shape) for value in values]
        if len(set(sorts)) > 1:
            return self.pack_mixed(values, sorts, path)
        if values[0].dtype.kind in "OU":  # objects or text
            shape = values[0].shape
            items = self.pack([value.ravel().tolist() for value in values], path)
            return {"kind": "boxed", "dtype": values[0].dtype.str, "shape": shape, "of": items}
        self.arrays[path] = np.array(values)
        return {"kind": "array"}

    def pack_containers(self, values: list, path: str) -> Node:
        first, name = values[0], type(values[0]).__name__
        self.arrays[f"{path}/lengths"] = np.array(list(map(len, values)))
        if isinstance(first, bytes):
            self.arrays[f"{path}/bytes"] = np.frombuffer(b"".join(values), np.uint8)
            return {"kind": "bytes"}
        if isinstance(first, set | frozenset):  # equal sets then give equal arrays
            values = [sorted(value, key=hash) for value in values]
        items = list(chain.from_iterable(values))
        if not isinstance(first, dict):
            return {"kind": "sequence", "class": name, "of": self.pack(items, f"{path}/items")}
        factory = getattr(first, "default_factory", None)
        return {
            "kind": "dict",
            "class": name,
            "factory": factory and name_of(factory),
            "keys": self.pack(items, f"{path}/keys"),
            "values": self.pack([v for value in values for v in value.values()], f"{path}/values"),
            "state": self.pack([value.__getstate__() for value in values], f"{path}/state"),
        }

    def unpack(self, node: Node, path: str, like: Any = None) -> list:
        """`like` is a dictionary whose way of making missing entries the new ones should have."""
        kind = node["kind"]
        if kind == "none":
            return [None] * node["count"]
        if kind == "named":
            return [self.named(node["name"])] * node["count"]
        if kind in NUMBERS:
            return self.arrays[path].astype(NUMBERS[kind]).tolist()
        if kind == "scalar":
            return list(self.arrays[path])
        if kind == "array":
            block = self.arrays[path].copy()
            return [block[i, ...] for i in range(len(block))]
        if kind == "mixed":
            parts = [iter(self.unpack(n, f"{path}/{i}", like)) for i, n in enumerate(node["of"])]
            return [next(parts[number]) for number in self.arrays[f"{path}/which"].tolist()]
        if kind in ("bytes", "dict", "sequence"):
            return self.unpack_containers(node, path, like)
        if kind == "copy":
            fields = zip(Recipe._fields, node["of"], strict=True)
            columns = [self.unpack(column, f"{path}/{name}") for name, column in fields]
            return [copy.copy(Recipe(*recipe)) for recipe in zip(*columns, strict=True)]
        inner = self.unpack(node["of"], path)
        if kind == "tensor":
            import torch

            return list(map(torch.from_numpy, inner))
        if kind == "boxed":
            rows = (np.fromiter(row, node["dtype"], len(row)) for row in inner)
            return [row.reshape(node["shape"]) for row in rows]
        if kind == "object":  # format 2
            objects = [object.__new__(self.named(node["class"])) for _ in inner]
            for new, attributes in zip(objects, inner, strict=True):
                vars(new).update(attributes)
            return objects
        return [text.decode() if kind == "str" else int(text, 16) for text in inner]

    def unpack_containers(self, node: Node, path: str, like: Any) -> list:
        lengths = self.arrays[f"{path}/lengths"]
        if node["kind"] == "bytes":
            return pieces(self.arrays[f"{path}/bytes"].tobytes(), lengths)
        if node["kind"] == "dict":
            return self.unpack_dicts(node, path, like, lengths)
        groups = pieces(self.unpack(node["of"], f"{path}/items"), lengths)
        cls = self.named(node["class"])
        if cls is deque:  # this and named tuples are sequences only in format 2
            return [deque(group, node["maxlen"]) for group in groups]
        return list(map(cls if cls in SEQUENCES else cls._make, groups))

    def unpack_dicts(self, node: Node, path: str, like: Any, lengths: np.ndarray) -> list:
        """A default_factory is often a lambda, which has no name. So `like` lends its own."""
        name = node.get("class")  # format 2 has none
        if isinstance(like, dict) and name in (None, type(like).__name__):
            cls, factory = type(like), getattr(like, "default_factory", None)
        elif name:
            cls, factory = self.named(name), node["factory"] and self.named(node["factory"])
        else:
            factory = self.known.get(node["factory"])
            cls = defaultdict if factory else dict
        keys = self.unpack(node["keys"], f"{path}/keys")
        values = self.unpack(node["values"], f"{path}/values", factory and factory())
        states = self.unpack(node["state"], f"{path}/state") if name else [None] * len(lengths)
        groups = zip(pieces(keys, lengths), pieces(values, lengths), states, strict=True)
        tables = []
        for own_keys, own_values, state in groups:
            pairs = zip(own_keys, own_values, strict=True)
            table: Any = (
                dict(pairs) if cls is dict else copy.copy(Recipe(NEW, (cls,), state, None, pairs))
            )
            if factory:
                table.default_factory = factory
            tables.append(table)
        return tables
