"""A hash table that numbers boards, or states, in the order in which they are first seen."""

import numpy as np

from tetrislab.game.compiler import compiled

ABSENT = -1


class Index:
    """`keys[n]` is the key with number `n`. A slot holds a number, and at most half are used."""

    def __init__(self, width: int, n_row: int) -> None:
        self.keys = np.zeros((1, width), np.min_scalar_type(2**n_row - 1))
        self.slots = np.full(2, ABSENT, np.int32)
        self.size = 0

    def __len__(self) -> int:
        return self.size

    def find(self, key: np.ndarray) -> int:
        """The key's number, or ABSENT."""
        return self.slots[slot_of(self.keys, self.slots, key)]

    def add(self, key: np.ndarray) -> int:
        """The key's number. A new key gets the next one."""
        number = self.find(key)
        if number != ABSENT:
            return number
        if self.size == len(self.keys):
            self.grow()
        insert(self.keys, self.slots, key, self.size)
        self.size += 1
        return self.size - 1

    def grow(self) -> None:
        self.keys = doubled(self.keys)
        self.slots = slots_for(self.keys, self.size)

    def numbers(self, keys: np.ndarray, add: bool = False) -> np.ndarray:
        """`find` or `add` for many keys."""
        while add and self.size + len(keys) > len(self.keys):
            self.grow()
        keys = np.ascontiguousarray(keys, np.int64)
        numbers, self.size = number_all(self.keys, self.slots, self.size, keys, add)
        return numbers


@compiled
def overwrite(array: np.ndarray, start: np.ndarray) -> None:
    """`array[: len(start)] = start`, which Numba takes seconds to compile."""
    new, old = array.reshape(array.size), start.reshape(start.size)
    for i in range(min(len(old), len(new))):
        new[i] = old[i]


@compiled
def doubled(array: np.ndarray) -> np.ndarray:
    """The array, followed by as many zeros."""
    larger = np.zeros((2 * len(array),) + array.shape[1:], array.dtype)  # noqa: RUF005
    overwrite(larger, array)
    return larger


@compiled
def slot_of(keys: np.ndarray, slots: np.ndarray, key: np.ndarray) -> int:
    """The slot that holds the key's number, or the free slot where it belongs."""
    if len(key) != keys.shape[1]:
        raise ValueError("a state must have one entry per column, and then the tile")
    mixed = np.uint64(0)
    for i in range(len(key)):
        mixed = (mixed + np.uint64(key[i])) * np.uint64(0x9E3779B97F4A7C15)
    slot = int(np.int64(mixed >> np.uint64(32))) & (len(slots) - 1)
    while slots[slot] != ABSENT:
        difference = 0
        for i in range(len(key)):
            difference |= keys[slots[slot], i] ^ key[i]
        if difference == 0:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@compiled
def insert(keys: np.ndarray, slots: np.ndarray, key: np.ndarray, number: int) -> None:
    for i in range(len(key)):
        keys[number, i] = key[i]
        if keys[number, i] != key[i]:
            raise ValueError("an entry of a state must be a whole number that fits a column")
    slots[slot_of(keys, slots, key)] = number


@compiled
def slots_for(keys: np.ndarray, size: int) -> np.ndarray:
    slots = np.empty(2 * len(keys), np.int32)
    slots.fill(ABSENT)
    for number in range(size):
        slots[slot_of(keys, slots, keys[number])] = number
    return slots


@compiled
def number_all(
    keys: np.ndarray, slots: np.ndarray, size: int, wanted: np.ndarray, add: bool
) -> tuple[np.ndarray, int]:
    numbers = np.empty(len(wanted), np.int64)
    for i in range(len(wanted)):
        numbers[i] = slots[slot_of(keys, slots, wanted[i])]
        if add and numbers[i] == ABSENT:
            insert(keys, slots, wanted[i], size)
            numbers[i] = size
            size += 1
    return numbers, size
