"""All that a training consists of between two turns: the agent, its board and their generators."""

import random
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tetrislab.errors import InputError
from tetrislab.saving.attributes import UNCHANGED, Saver, is_generator
from tetrislab.saving.packing import Node
from tetrislab.saving.runfile import Run
from tetrislab.saving.variables import Variable, outside_variables

HOLDS_LEARNING = ("array", "arrays", "packed", "parts", "state_dict", "tensor")  # kinds of node
NOT_OF_THE_BOARD = ("tiles", "tile_sequence", "agent", "recorder")  # these are never saved
# The course's names for what only training needs. An agent may list more in TRAINING_ONLY.
BOOKS = ("episode", "reward_tots", "exp_buffer")


def is_for_training(agent: Any, name: str, value: Any) -> bool:
    is_optimizer = hasattr(value, "state_dict") and hasattr(value, "step")  # or a scheduler
    by_kind = is_optimizer or is_generator(value) or isinstance(value, deque)
    return by_kind or name in (*BOOKS, *getattr(agent, "TRAINING_ONLY", ()))


def global_generators() -> dict[str, Any]:
    """Their states."""
    states = {"random": random.getstate(), "numpy": np.random.get_state(legacy=False)}
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy()
    return states


def set_global_generators(states: dict[str, Any]) -> None:
    random.setstate(states["random"])
    np.random.set_state(states["numpy"])
    if "torch" in states and (torch := sys.modules.get("torch")):
        torch.set_rng_state(torch.from_numpy(states["torch"]))


def attribute_in(path: str) -> str:
    """The name by which the agent's author knows it."""
    return path.partition("/")[2].removeprefix("_outside/").replace("/", ".")


class Snapshot(NamedTuple):
    arrays: dict[str, np.ndarray]
    layout: dict[str, Node]
    lost: list[str]  # paths

    def content(self, path: str) -> tuple[Node | None, list[bytes]]:
        """Of one attribute, for comparing."""
        own = [name for name in self.arrays if f"{name}/".startswith(f"{path}/")]
        return self.layout.get(path), [self.arrays[name].tobytes() for name in own]


class Snapshots:
    """Make this just after the agent has met its board. It then knows what training changes."""

    def __init__(self, agent: Any, board: Any) -> None:
        self.agent, self.board = agent, board
        self.at_start = dict(vars(agent))
        saver = Saver(agent, board, {})
        for path, value in (self.attributes() | self.outside()).items():
            saver.save(value, path)
        saver.save(board.tile_rng, "training/_board/tile_rng")
        self.fingerprints = saver.fingerprints
        self.outside_at_start = self.outside_contents()

    def attributes(self) -> dict[str, Any]:
        values = {}
        for name, value in vars(self.agent).items():
            if isinstance(value, tuple | np.number) and value is self.at_start.get(name):
                continue  # it cannot have changed
            group = "training" if is_for_training(self.agent, name, value) else "strategy"
            is_books = name == "reward_tots" and isinstance(value, list | np.ndarray)
            values[f"{group}/{name}"] = value[: self.board.games + 1] if is_books else value
        return values

    def outside(self) -> dict[str, Any]:
        variables = outside_variables(type(self.agent))
        return {f"strategy/_outside/{name}": each.get() for name, each in variables.items()}

    def outside_contents(self) -> dict[str, Any]:
        contents = {}
        for path, value in self.outside().items():
            saver = Saver(self.agent, self.board, {})
            node = saver.save(value, path)
            lost = [saver.fingerprints[each] for each in saver.lost]
            contents[path] = Snapshot(saver.arrays, {path: node}, []).content(path), lost
        return contents

    def take(self) -> Snapshot:
        values, now = self.attributes(), self.outside_contents()
        for path, value in self.outside().items():
            if now[path] != self.outside_at_start.get(path):
                values[path] = value
        # The strategy goes first: a value with two names is stored under the first.
        values = dict(sorted(values.items(), key=lambda item: not item[0].startswith("strategy")))
        for name, value in vars(self.board).items():
            if name not in NOT_OF_THE_BOARD:
                values[f"training/_board/{name}"] = value
        values["training/_generators"] = global_generators()
        saver = Saver(self.agent, self.board, {}, self.fingerprints)
        nodes = {path: saver.save(value, path) for path, value in values.items()}
        layout = {path: node for path, node in nodes.items() if node is not UNCHANGED}
        for name in self.at_start:
            if (node := layout.get(f"strategy/{name}")) and node["kind"] in HOLDS_LEARNING:
                node["from_the_start"] = True
        return Snapshot(saver.arrays, layout, saver.lost)


def restore(agent: Any, board: Any, run: Run, groups: tuple[str, ...]) -> list[str]:
    """Put back what `Snapshots.take` gave. Returns the paths of what could not be."""
    saver = Saver(agent, board, run.arrays)
    outside = {f"_outside/{name}": each for name, each in outside_variables(type(agent)).items()}
    if "training" in groups:
        board.chances = []  # formats 1 and 2 have none
    for path, node in run.layout.items():
        group, _, name = path.partition("/")
        if group not in groups:
            continue
        if name == "_generators":
            set_global_generators(saver.restore(node, path, None))
        elif name.startswith("_outside/") and name not in outside:
            saver.lost.append(path)
        else:
            owner = board if name.startswith("_board/") else agent
            variable = outside.get(name, Variable(owner, name.removeprefix("_board/")))
            old = variable.get()
            if has_room_for_each_episode(old, agent, run):
                new = saver.restore(node, path, None)
                old[: len(new)] = new[: len(old)]
                saver.restored[path] = old
            else:
                variable.set(saver.restore(node, path, old))
    if has_diverged(agent, only_networks=False):
        raise ValueError("it holds NaN or infinity")
    return saver.lost


def has_room_for_each_episode(value: Any, agent: Any, run: Run) -> bool:
    """Such a list or array keeps its length, since the new agent may play more episodes."""
    is_row = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)
    return is_row and len(value) == getattr(agent, "episode_count", run.params.episode_count)


def has_diverged(agent: Any, only_networks: bool) -> bool:
    """Looks at networks and our tables. In an agent's own arrays, NaN may mark invalid moves."""
    for value in (agent, *vars(agent).values()):
        if hasattr(value, "state_dict") and hasattr(value, "parameters"):
            weights = [weight.numpy(force=True) for weight in value.parameters()]
        else:
            is_wanted = hasattr(value, "to_arrays") and not only_networks
            weights = list(value.to_arrays().values()) if is_wanted else []
        if not all(np.isfinite(array).all() for array in weights if array.dtype.kind == "f"):
            return True
    return False


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Explain contents that do not fit the agent."""
    try:
        yield
    except InputError, NotImplementedError:
        raise
    except (
        LookupError,
        ValueError,
        TypeError,
        RuntimeError,
        AttributeError,
        StopIteration,
    ) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{name}: its contents do not match the agent. Either the agent's code has changed "
            f"since it was saved, or the file has ({type(error).__name__}: {cause})"
        ) from error
