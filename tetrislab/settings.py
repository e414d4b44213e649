"""From a task's name and some changes to checked settings. This imports nothing slow."""

import numbers
from dataclasses import Field, fields, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from params import PRESETS, TABLES, Params, preset_named
from tetrislab import ROOT
from tetrislab.errors import InputError, unknown
from tetrislab.game.tiles import COURSE_SEED, GameSettings

GAME = GameSettings._fields


class Kind(NamedTuple):
    """A kind of agent."""

    module: str
    class_name: str
    arguments: tuple[str, ...]  # the constructor's positional ones
    usual: tuple[Params, Params]  # its settings for small tiles, and for tetrominoes
    for_task: str = ""  # a task that it takes over from the course's agent


TABLE_ARGUMENTS = "alpha", "epsilon", "episode_count"
DQN_ARGUMENTS = (
    *("alpha", "epsilon", "epsilon_scale", "replay_buffer_size", "batch_size"),
    *("sync_target_episode_count", "episode_count"),
)
KINDS = {
    "table": Kind("agentClass", "TQAgent", TABLE_ARGUMENTS, (PRESETS["1c"], PRESETS["1d"])),
    "dqn": Kind("agentClass", "TDQNAgent", DQN_ARGUMENTS, (PRESETS["2a"], PRESETS["2b"])),
}
SOLUTION = ROOT / "tetrislab" / "solution"  # only the instructor has this folder
SHIPPED = SOLUTION / "2b.h5"  # a trained strategy
if (SOLUTION / "presets.py").exists():
    for name, entry in import_module("tetrislab.solution.presets").FURTHER_KINDS.items():
        KINDS[name] = Kind(*entry)
FIELDS: dict[str, Field] = {f.name: f for kind in KINDS.values() for f in fields(kind.usual[0])}
del FIELDS["keywords"]  # each of those is given under its own name
# Settings that only change how a saved strategy plays, and all that may differ when it does.
ONLY_FOR_PLAYING = tuple(name for name in FIELDS if name == "lookahead")
FOR_PLAYING = (*GAME, "agent", "seed", "device", *ONLY_FOR_PLAYING)
OPTION_RANGES = {  # a setting's range stands with its field, in params.py
    "games": (1, 10_000_000),
    "seeds": (1, 10_000),
    "workers": (1, 512),
    "time_limit": (1, 1_000_000),
    "memory_limit": (1, 10_000_000),
    "file_limit": (1, 10_000_000),
}


def check_ranges(options: dict[str, Any]) -> None:
    for name in options.keys() & OPTION_RANGES:
        value, (low, high) = options[name], OPTION_RANGES[name]
        if not (isinstance(value, numbers.Real) and low <= float(value) <= high):
            raise InputError(f"{name}={value} is out of range: use {low} to {high:,}")


def check_count(name: str, value: Any) -> int:
    check_ranges({name: value})
    if value % 1:
        raise InputError(f"{name}={value}: this must be a whole number")
    return int(value)


def needs_torch(params: Params) -> bool:
    return params.agent not in (*TABLES, "optimal")


def lacks_torch(params: Params) -> bool:
    return needs_torch(params) and not find_spec("torch")


def check_torch(params: Params) -> None:
    if lacks_torch(params):
        raise InputError(
            f"task {params.task} with agent={params.agent} needs torch, which is not installed: "
            "pip install torch, if there is one for this computer. The tables work without it"
        )


def using(params: Params, agent: str) -> Params:
    """The same game for another kind of agent, with its usual settings for such tiles."""
    if agent not in KINDS:
        raise unknown("agent", agent, KINDS)
    if agent == params.agent:
        return params
    if agent in TABLES and params.agent in TABLES:  # they learn alike
        return replace(params, agent=agent)
    usual = KINDS[agent].usual[params.tile_size == 4]
    return replace(usual, task=params.task, seed=params.seed, **params.game._asdict())


def changed(params: Params, changes: dict[str, Any]) -> Params:
    """With those of the changes that it has a field for. 2e5 and NumPy's numbers will do."""
    own = {}
    for name, value in changes.items():
        if name not in FIELDS:
            raise unknown("setting", name, FIELDS)
        if isinstance(value, numbers.Real):
            is_whole = FIELDS[name].type is not float and float(value).is_integer()
            value = int(value) if is_whole else float(value)  # type: ignore[call-overload]
        if hasattr(params, name):
            own[name] = value
    return replace(params, **own)


def preset_for(param_set: str | Params) -> Params:
    return preset_named(param_set) if isinstance(param_set, str) else param_set


def settings_for(
    param_set: str | Params, changes: dict[str, Any], keywords: dict[str, Any] | None = None
) -> Params:
    """A preset with changes, among them `agent`, which brings that agent's usual settings."""
    preset = preset_for(param_set)
    is_preset = preset in PRESETS.values()
    default = [name for name, kind in KINDS.items() if is_preset and kind.for_task == preset.task]
    changes = dict(changes)
    agent = changes.pop("agent", None) or (default[0] if default else preset.agent)
    params = changed(using(changed(preset, changes), agent), changes)
    if keywords:
        params = replace(params, keywords=tuple(sorted(keywords.items())))
    params.check()
    return params


def saved_settings(values: dict[str, Any]) -> Params:
    """The settings in a file. It may have some that an edit to params.py had added."""
    if values["agent"] not in (*KINDS, "optimal"):
        raise InputError(f"it is for agent={values['agent']}, which this package does not have")
    cls = type(KINDS[values["agent"]].usual[0]) if values["agent"] in KINDS else Params
    keywords = tuple(map(tuple, values.get("keywords", ())))
    values = {"sequence_seed": COURSE_SEED} | values | {"keywords": keywords}
    params = cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})
    params.check()
    return params


def unused(names: Any, params: Params) -> list[str]:
    """Those of these settings that have no effect on this run."""
    used = {*GAME, "param_set", "task", "agent", "seed", *params.agent_settings()}
    return [name for name in names if name not in used]
