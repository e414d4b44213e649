"""Tetris for reinforcement learning: train, evaluate, record, solve, sweep, plot and load_agent."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]  # holds agentClass.py and this package
FUNCTIONS = (
    "train",
    "evaluate",
    "record",
    "solve",
    "export",
    "load_agent",
    "sweep",
    "report",
    "plot",
)


def __getattr__(name: str) -> Any:
    """The functions are imported late, since they import params.py, which imports this package."""
    if name not in FUNCTIONS:
        raise AttributeError(f"module 'tetrislab' has no attribute {name!r}")
    return getattr(import_module(f"tetrislab.commands.{name}"), name)


def __dir__() -> list[str]:
    return list(FUNCTIONS)


# Gymnasium finds the environments by importing this package. Our own commands need not wait for it.
IS_COMMAND = Path(sys.argv[0]).stem in ("tetris", "tetrislab") and "IPython" not in sys.modules
if "gymnasium" in sys.modules or (not IS_COMMAND and find_spec("gymnasium")):
    import gymnasium

    for name, task in [("Tetris4x4-v0", "1c"), ("Tetris8x8-v0", "1d")]:
        gymnasium.register(
            name,
            entry_point="tetrislab.envs:TetrisEnv",
            vector_entry_point="tetrislab.envs:TetrisVectorEnv",
            kwargs={"param_set": task},
        )
