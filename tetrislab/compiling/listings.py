"""Nested lists that compiled code can read, but not change.

A list of numbers, or of equally long such lists, becomes a read-only array. Any other list becomes
a Listing: the address and length of a table with one row of integers for each item.
"""

import operator
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import (
    NativeValue,
    intrinsic,
    make_attribute_wrapper,
    models,
    overload,
    register_jitable,
    register_model,
    typeof_impl,
    unbox,
)

from tetrislab.game.compiler import CHECKED, INNER, compiled_read_only, read_only


class Listing(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"list of {item}")


@register_model(Listing)
class ListingModel(models.StructModel):
    def __init__(self, manager: Any, listing: Listing) -> None:
        super().__init__(manager, listing, [("address", types.int64), ("length", types.int64)])


make_attribute_wrapper(Listing, "address", "address")
make_attribute_wrapper(Listing, "length", "length")


class Table(NamedTuple):
    """A Listing on its way into compiled code."""

    kind: Listing
    address: int
    length: int
    arrays: list[np.ndarray]  # all that its addresses point into, which must stay alive


typeof_impl.register(Table)(lambda table, _: table.kind)


@unbox(Listing)
def unbox_listing(listing: Listing, table: Any, c: Any) -> NativeValue:
    parts = [c.unbox(types.int64, c.pyapi.tuple_getitem(table, i)).value for i in (1, 2)]
    return NativeValue(c.context.make_tuple(c.builder, listing, parts))


def as_array(numbers: Any) -> np.ndarray | None:
    """None unless this is a full block of numbers, made of lists alone."""
    first = numbers
    while isinstance(first, list) and first:
        first = first[0]
    if not isinstance(numbers, list) or not isinstance(first, int | float | np.number):
        return None
    try:
        array = np.array(numbers)
    except ValueError:  # the lengths differ
        return None
    array.setflags(write=False)
    return array


def rows_for(items: list, arrays: list[np.ndarray]) -> tuple[Any, np.ndarray]:
    """The one type of these items, and their table. Raises ValueError if they have several."""
    blocks = [item if isinstance(item, np.ndarray) else as_array(item) for item in items]
    kinds = {None if block is None else numba.typeof(block) for block in blocks}
    if len(kinds) == 1 and getattr(kind := kinds.pop(), "layout", None) == "C":
        found = [block for block in blocks if block is not None]
        arrays += found
        return kind, np.array([(block.ctypes.data, *block.shape) for block in found], np.int64)
    if items and all(isinstance(item, list) for item in items):
        kind, table = rows_for([inner for item in items for inner in item], arrays)
        arrays.append(read_only(table))
        lengths = np.array([len(item) for item in items])
        addresses = table.ctypes.data + (lengths.cumsum() - lengths) * table.strides[0]
        return Listing(kind), np.column_stack((addresses, lengths))
    kinds = {numba.typeof(item) for item in items}
    if len(kinds) == 1 and getattr(kind := kinds.pop(), "dtype", None) == types.int64:
        return kind, np.array(items, np.int64)  # tuples, such as (x, orientation)
    raise ValueError("a list of mixed items")


def convert(items: list) -> np.ndarray | Table:
    if (array := as_array(items)) is not None:
        return array
    arrays: list[np.ndarray] = []
    kind, table = rows_for(items, arrays)
    return Table(Listing(kind), table.ctypes.data, len(items), [read_only(table), *arrays])


@intrinsic
def load(_: Any, address: Any, kind: Any) -> Any:
    """The value of that type which lies at the address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer))

    return kind.instance_type(address, kind), generate


@overload(len, jit_options=CHECKED | INNER, strict=False)
def length(listing: Any) -> Any:
    return (lambda listing: listing.length) if isinstance(listing, Listing) else None


@overload(operator.getitem, jit_options=CHECKED | INNER, strict=False)
def item_at(listing: Any, index: Any) -> Any:
    if not isinstance(listing, Listing) or not isinstance(index, types.Integer):
        return None
    item = listing.item
    is_array = isinstance(item, types.Array)
    width = 1 + item.ndim if is_array else 2 if isinstance(item, Listing) else len(item)
    if is_array:
        pointer, shape = types.CPointer(item.dtype), types.UniTuple(types.int64, item.ndim)

    def row_at(listing: Any, index: Any) -> Any:
        if not -listing.length <= index < listing.length:
            raise IndexError("list index out of range")
        return listing.address + 8 * width * (index + listing.length * (index < 0))

    row = register_jitable(**CHECKED, **INNER)(row_at)
    if not is_array:
        return lambda listing, index: load(row(listing, index), item)

    def array_at(listing: Any, index: Any) -> Any:
        address = row(listing, index)
        return numba.carray(load(address, pointer), load(address + 8, shape))

    if item.mutable:
        return array_at
    array = register_jitable(**CHECKED, **INNER)(array_at)
    return lambda listing, index: compiled_read_only(array(listing, index))


def iterable(items: Any) -> Any:
    """What a loop is given in place of `items`."""
    return items


@overload(iterable, jit_options=CHECKED | INNER, strict=False)
def compiled_iterable(items: Any) -> Any:
    if isinstance(items, Listing):
        return lambda items: [items[i] for i in range(len(items))]
    return lambda items: items
