"""The bookkeeping that all our agents share, kept apart from their algorithms."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tetrislab.errors import InputError
from tetrislab.game.rules import make_game
from tetrislab.storage import Run, read_run


class Agent:
    """Counts episodes, and saves and loads every attribute that has `to_arrays`."""

    KIND: ClassVar[str]  # the value of the setting `agent`
    STRATEGY: ClassVar[str]  # the one attribute that is needed to play
    MUST_MATCH: ClassVar[tuple[str, ...]] = ("N_row", "N_col", "tile_size")  # file and board
    FROM_FILE: ClassVar[tuple[str, ...]] = ()  # settings that belong to a saved strategy

    def __init__(self, episode_count: int, seed: int | None) -> None:
        self.episode_count = episode_count
        self.rng = np.random.default_rng(seed)
        self.episode = 0
        self.reward_tots = np.zeros(episode_count)
        self.learning = True  # until a strategy is loaded
        self.loaded: tuple[str | Path, Run] | None = None

    def fn_init(self, gameboard: Any) -> None:
        self.gameboard = gameboard
        self.game = make_game(gameboard)

    def fn_read_state(self) -> None:
        raise NotImplementedError

    def fn_select_action(self) -> None:
        raise NotImplementedError

    def action_values(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        """[i, action]: Q for `tiles[i]` on `boards[i]`; minus infinity for no such placement.

        Evaluation and the window ask this. `tiles_left` counts the tile in hand.
        """
        raise NotImplementedError

    def tiles_left(self) -> int:
        """Tiles still to be placed, the one in hand included."""
        return self.gameboard.max_tile_count - self.gameboard.tile_count + 1

    def move(self, action: int) -> None:
        """Put the tile in hand at one of its valid placements."""
        x, orientation, _ = self.game.placements[self.gameboard.cur_tile_type, action].tolist()
        self.gameboard.fn_move(x, orientation)

    def restart_or_exit(self) -> None:
        """The course's main loop is endless, so the agent ends the program."""
        if self.episode >= self.episode_count:
            raise SystemExit(0)
        self.gameboard.fn_restart()

    def fn_load_strategy(self, strategy_file: str | Path) -> None:
        """Play a saved strategy from now on: greedily, and without changing it."""
        self.load_strategy(strategy_file, read_run(strategy_file))

    def load_strategy(self, path: str | Path, run: Run) -> None:
        if run.params.agent != self.KIND:
            raise InputError(f"{path} is for agent={run.params.agent}, not agent={self.KIND}")
        if hasattr(self, "gameboard"):
            self.check_match(path, run)
        self.loaded = path, run
        self.learning = False
        self.epsilon: float = 0
        self.epsilon_scale: float = 0
        for name in self.FROM_FILE:
            setattr(self, name, getattr(run.params, name))
        if hasattr(self, "gameboard"):
            self.fn_init(self.gameboard)
            self.fn_read_state()

    def check_match(self, path: str | Path, run: Run) -> None:
        for name in self.MUST_MATCH:
            saved, actual = getattr(run.params, name), getattr(self.gameboard, name)
            if saved != actual:
                raise InputError(f"{path} is for a game with {name}={saved}, not {name}={actual}")

    def apply_loaded_strategy(self) -> None:
        """Ends `fn_init`: a strategy may have been loaded before there was a board."""
        if self.loaded:
            path, run = self.loaded
            self.check_match(path, run)
            with reading(path):
                self.restore(run, f"strategy/{self.STRATEGY}")

    def parts(self) -> dict[str, Any]:
        """The attributes to save, by their path in the file."""
        return {
            f"{'strategy' if name == self.STRATEGY else 'training'}/{name}": part
            for name, part in vars(self).items()
            if hasattr(part, "to_arrays")
        }

    def snapshot(self) -> dict[str, np.ndarray]:
        return {
            f"{path}/{name}": array
            for path, part in self.parts().items()
            for name, array in part.to_arrays().items()
        }

    def restore(self, run: Run, path: str) -> None:
        arrays = run.group(path)
        if not all(map(is_finite, arrays.values())):
            raise ValueError(f"{path} holds NaN or infinity")
        self.parts()[path].load_arrays(arrays)


def is_finite(array: np.ndarray) -> bool:
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Explain arrays that do not fit the agent that the file's settings describe."""
    try:
        yield
    except (LookupError, ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path}: its contents do not match the agent. Either agentClass.py has changed "
            f"since it was saved, or the file has ({cause})"
        ) from error
