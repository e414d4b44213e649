"""Tetris for reinforcement learning. `load_agent` opens a saved strategy."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def load_agent(path: str | Path) -> Any:
    """A saved agent of any kind, greedy, ready to hand to a TGameBoard."""
    from tetrislab.runs.loading import load_agent  # late: --help need not wait for Numba

    return load_agent(path)


# Gymnasium finds the environments by importing this package. Our own commands need not wait for it.
IS_COMMAND = Path(sys.argv[0]).stem in ("tetris", "tetrislab")
if "gymnasium" in sys.modules or (not IS_COMMAND and find_spec("gymnasium")):
    import gymnasium

    for name, task in [("Tetris4x4-v0", "1c"), ("Tetris8x8-v0", "1d")]:
        gymnasium.register(
            name,
            entry_point="tetrislab.envs:TetrisEnv",
            vector_entry_point="tetrislab.envs:TetrisVectorEnv",
            kwargs={"param_set": task},
        )
