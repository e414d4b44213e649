"""Python values as arrays and a JSON description, and back.

A list of values is packed as a whole, so a dictionary of a million rows takes a few arrays.
"""

import sys
from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Any

import numpy as np

Node = dict[str, Any]
NUMBERS = {"bool": bool, "int": int, "float": float}
SEQUENCES = {cls.__name__: cls for cls in (tuple, list, set, frozenset, deque)}
FACTORIES = {cls.__name__: cls for cls in (int, float, list, dict, set)}


class CannotPack(Exception):
    """The message is the name of the type."""


def is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def pieces(items: Any, lengths: np.ndarray) -> list:
    ends = [0, *lengths.cumsum().tolist()]
    if ends[-1] != len(items):
        raise ValueError("the lengths do not add up")
    return [items[start:end] for start, end in pairwise(ends)]


class Packer:
    """Puts arrays into `arrays`, or takes them from it. `classes` are those that it may make."""

    def __init__(self, arrays: dict[str, np.ndarray], classes: Iterable[type]) -> None:
        self.arrays = arrays
        self.classes = {cls.__name__: cls for cls in classes}

    def pack(self, values: list, path: str) -> Node:
        types = set(map(type, values))
        if len(types) > 1:
            return self.pack_mixed(values, list(map(type, values)), path)
        if not values or values[0] is None:
            return {"kind": "none", "count": len(values)}
        first, cls = values[0], types.pop()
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
        if isinstance(first, str):
            return {"kind": "str", "of": self.pack([value.encode() for value in values], path)}
        if not isinstance(first, (bytes, dict, *SEQUENCES.values())):
            if self.classes.get(cls.__name__) is not cls or not hasattr(first, "__dict__"):
                raise CannotPack(cls.__name__)
            fields = self.pack(list(map(vars, values)), path)
            return {"kind": "object", "class": cls.__name__, "of": fields}
        return self.pack_containers(values, path)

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
        items = list(chain.from_iterable(values))
        if isinstance(first, dict):
            held = [item for value in values for item in value.values()]
            return {
                "kind": "dict",
                "factory": getattr(getattr(first, "default_factory", None), "__name__", None),
                "keys": self.pack(items, f"{path}/keys"),
                "values": self.pack(held, f"{path}/values"),
            }
        if name not in SEQUENCES and not (hasattr(first, "_make") and name in self.classes):
            raise CannotPack(name)
        node = {"kind": "sequence", "class": name, "maxlen": getattr(first, "maxlen", None)}
        return node | {"of": self.pack(items, f"{path}/items")}

    def unpack(self, node: Node, path: str, like: Any = None) -> list:
        """`like` is a dictionary whose way of making missing entries the new ones should have."""
        kind = node["kind"]
        if kind == "none":
            return [None] * node["count"]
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
        inner = self.unpack(node["of"], path)
        if kind == "tensor":
            import torch

            return list(map(torch.from_numpy, inner))
        if kind == "boxed":
            rows = (np.fromiter(row, node["dtype"], len(row)) for row in inner)
            return [row.reshape(node["shape"]) for row in rows]
        if kind == "object":
            objects: list = [object.__new__(self.classes[node["class"]]) for _ in inner]
            for new, fields in zip(objects, inner, strict=True):
                vars(new).update(fields)
            return objects
        return [text.decode() if kind == "str" else int(text, 16) for text in inner]

    def unpack_containers(self, node: Node, path: str, like: Any) -> list:
        lengths = self.arrays[f"{path}/lengths"]
        if node["kind"] == "bytes":
            return pieces(self.arrays[f"{path}/bytes"].tobytes(), lengths)
        if node["kind"] == "dict":
            factory = getattr(like, "default_factory", None) or FACTORIES.get(node["factory"])
            keys = self.unpack(node["keys"], f"{path}/keys")
            held = self.unpack(node["values"], f"{path}/values", factory and factory())
            groups = pieces(list(zip(keys, held, strict=True)), lengths)
            return [defaultdict(factory, pairs) if factory else dict(pairs) for pairs in groups]
        groups = pieces(self.unpack(node["of"], f"{path}/items"), lengths)
        if node["class"] == "deque":
            return [deque(group, node["maxlen"]) for group in groups]
        make = SEQUENCES.get(node["class"]) or self.classes[node["class"]]._make  # type: ignore[attr-defined]
        return list(map(make, groups))
