"""The course: the settings of a run, the tasks as presets, and their points."""

import re
from dataclasses import dataclass, field, fields, replace
from typing import Any

from tetrislab.errors import InputError, unknown
from tetrislab.game.tiles import GameSettings

SEQUENCE_SEED = 12345  # decides the fixed sequence of tiles
TABLES, NETWORKS = ("table", "compiled"), ("dqn",)
LEARNERS = TABLES + NETWORKS


def setting(
    default: Any, about: str, limits: tuple[float, float] | None = None, of: tuple[str, ...] = ()
) -> Any:
    """A field with its line in --help, its range, and the agents that take it.

    Without `of`, it belongs to the game or the run, and every agent can have it.
    """
    return field(default=default, metadata={"about": about, "limits": limits, "of": of})


@dataclass(frozen=True)
class Params:
    """One run. The command line can set each field as name=value."""

    task: str = setting("custom", "a name for files and plots")
    N_row: int = setting(4, "rows of the board")
    N_col: int = setting(4, "columns of the board")
    tile_size: int = setting(2, "1: a single cell, 2: four small tiles, 4: the tetrominoes")
    max_tile_count: int = setting(50, "tiles in a game")
    stochastic_prob: float = setting(1.0, "chance that a tile is random, not from the sequence")
    sequence_seed: int = setting(SEQUENCE_SEED, "decides that sequence", (0, 2**32 - 1))
    agent: str = setting("table", "a kind of agent, such as table or dqn, with its usual settings")
    seed: int | None = setting(None, "fixes the result; drawn at random if not set", (0, 2**32 - 1))

    episode_count: int = setting(1000, "games to train for", (1, 50_000_000), LEARNERS)
    alpha: float = setting(0.2, "learning rate", (0, 1e30), LEARNERS)
    gamma: float = setting(1.0, "discount", (0, 1), LEARNERS)
    epsilon: float = setting(0.001, "chance of a random placement", (0, 1), LEARNERS)
    epsilon_scale: float = setting(
        0, "exploration is max(epsilon, 1 - episode / this)", (0, 1e12), LEARNERS
    )
    replay_buffer_size: int = setting(10_000, "experiences kept", (1, 2_000_000), NETWORKS)
    batch_size: int = setting(32, "experiences per Adam step", (1, 65_536), NETWORKS)
    device: str = setting("cpu", "cpu or cuda", None, NETWORKS)
    sync_target_episode_count: int = setting(
        100, "episodes between copies to the target network", (1, 1e12), ("dqn",)
    )
    keywords: tuple = setting((), "(name, value) of each further keyword of the constructor")

    @property
    def game(self) -> GameSettings:
        return GameSettings(*(getattr(self, name) for name in GameSettings._fields))

    def exploration(self, episode: int) -> float:
        """The chance of a random placement that these settings ask for."""
        return max(self.epsilon, 1 - episode / self.epsilon_scale if self.epsilon_scale else 0)

    def agent_settings(self) -> dict[str, Any]:
        """The settings that this run's agent takes."""
        taken = [f for f in fields(self) if self.takes(f.metadata["of"])]
        return {f.name: getattr(self, f.name) for f in taken} | dict(self.keywords)

    def takes(self, agents: tuple[str, ...]) -> bool:
        return self.agent in agents

    def check(self) -> None:
        """Raise InputError unless every setting can be used."""
        for f in fields(self):
            value, limits = getattr(self, f.name), f.metadata["limits"]
            allowed: Any = int | float if f.type is float else f.type
            if not isinstance(value, allowed):
                raise InputError(f"{f.name}={value!r} has the wrong type")
            if limits and value is not None and not limits[0] <= value <= limits[1]:
                low, high = limits
                raise InputError(f"{f.name}={value} is out of range: use {low} to {high:,.10g}")
        for name, value in self.keywords:
            if not isinstance(value, int | float | str | None):
                raise InputError(f"{name}={value!r} must be a number or a word")
        self.game.check()
        if not re.fullmatch(r"\w[\w.-]{0,59}", self.task):
            raise InputError(f"task={self.task!r} goes into file names: use letters and digits")
        if self.device not in ("cpu", "cuda"):
            raise unknown("device", self.device, ("cpu", "cuda"))
        if self.agent in TABLES and self.alpha > 1:
            raise InputError(f"alpha={self.alpha} is out of range: a Q-table needs 0 to 1")
        if self.takes(NETWORKS) and self.batch_size > self.replay_buffer_size:
            raise InputError(
                f"batch_size={self.batch_size} is more than "
                f"replay_buffer_size={self.replay_buffer_size}"
            )
        if self.takes(NETWORKS) and self.replay_buffer_size * self.N_row * self.N_col > 2e8:
            raise InputError(
                f"replay_buffer_size={self.replay_buffer_size} is too large for this board: "
                "it may hold 200 million cells"
            )


PARAM_TASK1a = Params("1a", stochastic_prob=0, epsilon=0, episode_count=1_000)
PARAM_TASK1b = Params("1b", stochastic_prob=0, epsilon=0.001, episode_count=10_000)
PARAM_TASK1c = Params("1c", stochastic_prob=1, epsilon=0.001, episode_count=200_000)
PARAM_TASK1d = replace(PARAM_TASK1c, task="1d", N_row=8, N_col=8, tile_size=4)
PARAM_TASK2a = Params("2a", agent="dqn", alpha=0.001, epsilon_scale=5_000, episode_count=10_000)
# What the course suggests for 2b.
PARAM_TASK2b = replace(PARAM_TASK2a, task="2b", N_row=8, N_col=8, tile_size=4, epsilon_scale=50_000)

# The points of each task. The checks give those of 1a, 1b, 1c and 2a, and a person those of 1d.
POINTS = {"1a": 3, "1b": 1, "1c": 1, "1d": 1, "2a": 4, "2b": 2}
# Task 2b: mean returns, and the share of the points that each earns. It rises evenly between them.
THRESHOLDS_2B = {-90: 0, -50: 0.25, 0: 0.5, 100: 0.75, 500: 1.0}
# Other weights for some checks, by their names in tetrislab/course/checks/weights.py. 0 waives one.
CHECK_WEIGHTS: dict[str, float] = {}
# An instructor's own lines for the top of the assignment, such as the deadline.
COURSE_NOTES = ""

PRESETS = {
    name.removeprefix("PARAM_TASK"): preset
    for name, preset in list(globals().items())
    if name.startswith("PARAM_TASK")
}


def preset_named(name: str) -> Params:
    """The preset for "1c", "task1C" or "PARAM_TASK1c"."""
    short = re.sub(r"^(param)?[ _-]?(task)?[ _-]?", "", name.lower())
    for key, preset in PRESETS.items():
        if key.lower() == short:
            return preset
    raise unknown(
        "task", name, [f"PARAM_TASK{k}" if "param" in name.lower() else k for k in PRESETS]
    )
