"""State that an edit adds to an agent, such as a decaying alpha, kept for resuming."""

from inspect import isroutine
from typing import Any

import numpy as np

from tetrislab.agent import Agent
from tetrislab.runs.edits import say_once
from tetrislab.storage import Run

GROUP = "training/attributes"
# Restored in other ways, or made anew on each move.
BOOKKEEPING = {"gameboard", "game", "rng", "episode", "reward_tots", "state", "action", "all_q"}
BOOKKEEPING |= {"loaded", "device"}


def loose(agent: Agent) -> dict[str, Any]:
    """The attributes that do not save themselves."""
    return {
        name: value
        for name, value in vars(agent).items()
        if name not in BOOKKEEPING and not hasattr(value, "to_arrays")
    }


def numbers(agent: Agent) -> dict[str, np.ndarray]:
    """Copies of those that are numbers or arrays of numbers."""
    kinds = int | float | np.generic | np.ndarray
    found = {name: np.array(v) for name, v in loose(agent).items() if isinstance(v, kinds)}
    return {name: array for name, array in found.items() if array.dtype.kind in "biuf"}


def changed(agent: Agent, at_start: dict[str, Any]) -> dict[str, np.ndarray]:
    """The arrays to save. An unedited agent has none."""
    return {
        f"{GROUP}/{name}": array
        for name, array in numbers(agent).items()
        if name not in at_start or not np.array_equal(array, at_start[name])
    }


def restore(agent: Agent, run: Run) -> None:
    for name, array in run.group(GROUP).items():
        setattr(agent, name, array if array.ndim else array.item())
    kept = numbers(agent)
    for name, value in loose(agent).items():
        if not (name in kept or isroutine(value)):
            say_once(
                f"The agent's {name} starts afresh, so the result may differ from an unbroken run. "
                "To be saved it must be a number or an array, or have to_arrays and load_arrays."
            )
