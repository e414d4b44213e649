"""A hash table that numbers boards, or states, in the order in which they are first seen."""

import numpy as np

from tetrislab.game.compiler import compilable, compiled

ABSENT = -1


class Index:
    """`keys[n]` is the key with number `n`. Compiled code passes `arrays` to `number_of`."""

    def __init__(self, width: int, n_row: int) -> None:
        self.keys = np.zeros((0, width), np.min_scalar_type(2**n_row - 1))
        self.size = np.zeros(1, np.int64)  # an array, so that compiled code can change it
        self.reserve(1)

    def __len__(self) -> int:
        return int(self.size[0])

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.keys, self.slots, self.size

    def reserve(self, extra: int) -> None:
        """Make room for `extra` more keys."""
        if len(self) + extra > len(self.keys):
            self.keys = grown(self.keys, len(self) + extra)
            self.slots = np.full(2 * len(self.keys), ABSENT, np.int32)  # at most half are used
            fill_slots(self.keys, self.slots, len(self))

    def numbers(self, keys: np.ndarray, add: bool = False) -> np.ndarray:
        """The number of each key. A new key gets the next number if `add`, else ABSENT."""
        if add:
            self.reserve(len(keys))
        return number_all(self.arrays, np.ascontiguousarray(keys, np.int64), add)


def grown(array: np.ndarray, length: int) -> np.ndarray:
    """`array`, padded with zeros to a power of two if it is shorter than `length`."""
    if length <= len(array):
        return array
    larger = np.zeros((1 << (length - 1).bit_length(), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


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
def number_of(arrays: tuple[np.ndarray, np.ndarray, np.ndarray], key: np.ndarray, add: bool) -> int:
    """`Index.numbers` for one key. The caller reserves the room."""
    keys, slots, size = arrays
    slot = slot_of(keys, slots, key)
    if add and slots[slot] == ABSENT:
        slots[slot] = size[0]
        for i in range(len(key)):
            keys[size[0], i] = key[i]
        size[0] += 1
    return slots[slot]


@compiled
def number_all(
    arrays: tuple[np.ndarray, np.ndarray, np.ndarray], keys: np.ndarray, add: bool
) -> np.ndarray:
    numbers = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        numbers[i] = number_of(arrays, keys[i], add)
    return numbers


@compiled
def fill_slots(keys: np.ndarray, slots: np.ndarray, size: int) -> None:
    for number in range(size):
        slots[slot_of(keys, slots, keys[number])] = number
