"""All that a training consists of between two turns: the agent, its board and their generators."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tetrislab.errors import InputError
from tetrislab.saving.attributes import Saver, held, is_for_training, outside, put
from tetrislab.saving.packing import Node
from tetrislab.saving.runfile import Run
from tetrislab.sources import is_simple

HOLDS_LEARNING = ("array", "arrays", "packed", "parts", "state_dict", "tensor")  # kinds of node
BOARD_RULES = ("tiles", "tile_sequence", "agent")  # the settings give these
Places = dict[str, tuple[Any, str]]  # as `outside` gives them


def is_unchanged(value: Any, at_start: Any) -> bool:
    """Then the code and the settings give it, and a later change to those should count."""
    if is_simple(value) and is_simple(at_start):
        return bool(value == at_start)
    return isinstance(value, tuple) and value is at_start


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


class Snapshots:
    """Make this just after the agent has met its board."""

    def __init__(self, agent: Any, board: Any) -> None:
        self.agent, self.board = agent, board
        self.at_start = dict(vars(agent))
        self.outside_at_start = self.states_of(outside(agent))

    def states_of(self, places: Places) -> dict[str, tuple[Node, dict[str, np.ndarray]]]:
        states = {}
        for name, place in places.items():
            saver, value = Saver(self.agent, self.board, {}), held(*place)
            is_plain = is_simple(value)  # to pack a tuple would take far longer
            node = {"kind": "value", "value": value} if is_plain else saver.save(value, name)
            states[name] = node, saver.arrays
        return states

    def changed(self, places: Places, since: dict[str, Any]) -> Places:
        def content(state: Any) -> Any:
            return state and (state[0], [array.tobytes() for array in state[1].values()])

        now = self.states_of(places)
        return {n: place for n, place in places.items() if content(now[n]) != content(since.get(n))}

    @contextmanager
    def surroundings_kept(self) -> Iterator[None]:
        """Undo what a copy of the agent does to its module, its class and the global generators."""
        places = outside(self.agent)
        generators, before = global_generators(), self.states_of(places)
        try:
            yield
        finally:
            set_global_generators(generators)
            for name, place in self.changed(places, before).items():
                node, arrays = before[name]
                put(*place, Saver(self.agent, self.board, arrays).restore(node, name, held(*place)))

    def take(self) -> tuple[dict[str, np.ndarray], dict[str, Node]]:
        """The arrays and the layout of a Run."""
        agent, board, values = self.agent, self.board, {}
        for name, value in vars(agent).items():
            if name not in self.at_start or not is_unchanged(value, self.at_start[name]):
                group = "training" if is_for_training(agent, name, value) else "strategy"
                is_books = name == "reward_tots" and isinstance(value, list | np.ndarray)
                values[f"{group}/{name}"] = value[: board.games + 1] if is_books else value
        for name, place in self.changed(outside(agent), self.outside_at_start).items():
            values[f"strategy/_outside/{name}"] = held(*place)
        values = dict(sorted(values.items(), key=lambda item: not item[0].startswith("strategy")))
        for name, value in vars(board).items():
            if name not in BOARD_RULES:
                values[f"training/_board/{name}"] = value
        values["training/_generators"] = global_generators()
        saver = Saver(agent, board, {})
        layout = {path: saver.save(value, path) for path, value in values.items()}
        for name in self.at_start:
            if (node := layout.get(f"strategy/{name}")) and node["kind"] in HOLDS_LEARNING:
                node["from_the_start"] = True
        return saver.arrays, layout


def restore(
    agent: Any, board: Any, run: Run, groups: tuple[str, ...], episode_count: int | None = None
) -> list[str]:
    """Put back what `Snapshots.take` gave. Returns the names of what could not be kept."""
    saver = Saver(agent, board, run.arrays)
    places = {f"_outside/{name}": place for name, place in outside(agent).items()}
    for path, node in run.layout.items():
        group, _, name = path.partition("/")
        if group not in groups:
            continue
        if name == "_generators":
            set_global_generators(saver.restore(node, path, None))
        elif name.startswith("_outside/") and name not in places:
            saver.lost.append(path)
        else:
            owner = board if name.startswith("_board/") else agent
            place = places.get(name, (owner, name.removeprefix("_board/")))
            old = held(*place)
            is_row = isinstance(old, list) or (isinstance(old, np.ndarray) and old.ndim > 0)
            if is_row and len(old) == episode_count:  # a run that is extended has more room
                new = saver.restore(node, path, None)
                old[: len(new)] = new
                saver.restored[path] = old
            else:
                put(*place, saver.restore(node, path, old))
    if has_diverged(agent, only_networks=False):
        raise ValueError("it holds NaN or infinity")
    return [path.partition("/")[2].removeprefix("_outside/") for path in saver.lost]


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
