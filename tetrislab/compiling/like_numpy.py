"""What agents often ask of NumPy, where Numba lacks it or would round in another way."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, overload_method, register_jitable

from tetrislab.compiling.listings import Listing

RENAMED = {"choice": "choice_like_numpy", "sum": "sum_like_numpy", "mean": "mean_like_numpy"}


@overload_method(types.NumPyRandomGeneratorType, "choice_like_numpy", strict=False)
def choice(rng: Any, options: Any) -> Any:
    if isinstance(options, types.Integer):
        return lambda rng, options: rng.integers(0, options)
    if isinstance(options, types.Array | types.List | Listing):
        return lambda rng, options: options[rng.integers(0, len(options))]
    return None


@register_jitable
def sum_in_eights(values: np.ndarray) -> float:
    """NumPy adds a row of up to 128 numbers in eight running sums, and then the rest."""
    whole = len(values) // 8 * 8
    total = 0.0
    if whole:
        sums = values[:8].copy()
        for i in range(8, whole):
            sums[i % 8] += values[i]
        total = (sums[0] + sums[1] + (sums[2] + sums[3])) + (
            sums[4] + sums[5] + (sums[6] + sums[7])
        )
    for i in range(whole, len(values)):
        total += values[i]
    return total


def is_row_of_floats(values: Any) -> bool:
    return values.ndim == 1 and values.dtype == types.float64


@overload_method(types.Array, "sum_like_numpy", strict=False)
def array_sum(values: Any) -> Any:
    if is_row_of_floats(values):
        return lambda values: sum_in_eights(values)
    return lambda values: values.sum()


@overload_method(types.Array, "mean_like_numpy", strict=False)
def array_mean(values: Any) -> Any:
    if is_row_of_floats(values):
        return lambda values: sum_in_eights(values) / len(values)
    return lambda values: values.mean()


@register_jitable
def dot(left: np.ndarray, right: np.ndarray) -> Any:
    """Of two rows. Numba's own takes no whole numbers, and needs SciPy."""
    if left.ndim != 1 or left.shape != right.shape:
        raise ValueError("not two rows of one length")
    return (left * right).sum()


def copied(value: Any) -> Any:
    """Stands for `copy.copy` and `copy.deepcopy`."""


@overload(copied, strict=False)
def compiled_copy(value: Any) -> Any:
    if isinstance(value, types.Array):
        return lambda value: value.copy()
    is_fixed = isinstance(value, types.Number | types.BaseTuple) and "array" not in str(value)
    return (lambda value: value) if is_fixed else None
