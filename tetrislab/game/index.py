"""A hash table that numbers boards, or states, in the order in which they are first seen."""

import numpy as np

from tetrislab.game.compiler import compilable, compiled

ABSENT = -1


class Index:
    """`keys[n]` is the key with number `n`. A slot holds a number, and at most half are used."""

    def __init__(self, width: int, n_row: int) -> None:
        self.keys = np.zeros((1, width), np.min_scalar_type(2**n_row - 1))
        self.slots = np.full(2, ABSENT, np.int32)
        self.size = 0

    def __len__(self) -> int:
        return self.size

    def make_room(self, count: int) -> None:
        """For so many more keys."""
        if self.size + count > len(self.keys):
            old, capacity = self.keys[: self.size], 2 ** (self.size + count).bit_length()
            self.keys = np.zeros((capacity, old.shape[1]), old.dtype)
            self.slots = np.full(2 * capacity, ABSENT, np.int32)
            self.size = 0
            self.numbers(old, add=True)

    def numbers(self, keys: np.ndarray, add: bool = False) -> np.ndarray:
        """Each key's number. A new key gets the next one if `add`, and else ABSENT."""
        if keys.shape[1:] != self.keys.shape[1:]:
            raise ValueError("the keys have the wrong width")
        if add:
            self.make_room(len(keys))
        keys = np.ascontiguousarray(keys, self.keys.dtype)
        numbers, self.size = number_all(self.keys, self.slots, self.size, keys, add)
        return numbers


@compilable
def slot_of(keys: np.ndarray, slots: np.ndarray, key: np.ndarray) -> int:
    """The slot that holds the key's number, or the free slot where it belongs."""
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


@compilable
def insert(keys: np.ndarray, slots: np.ndarray, slot: int, key: np.ndarray, number: int) -> None:
    for i in range(len(key)):
        keys[number, i] = key[i]
    slots[slot] = number


@compiled
def number_all(
    keys: np.ndarray, slots: np.ndarray, size: int, wanted: np.ndarray, add: bool
) -> tuple[np.ndarray, int]:
    numbers = np.empty(len(wanted), np.int64)
    for i in range(len(wanted)):
        slot = slot_of(keys, slots, wanted[i])
        if add and slots[slot] == ABSENT:
            insert(keys, slots, slot, wanted[i], size)
            size += 1
        numbers[i] = slots[slot]
    return numbers, size
