"""From the keywords of a call to checked settings, and the code that goes with them."""

import inspect
import os
from annotationlib import Format
from dataclasses import replace
from pathlib import Path
from typing import Any

from params import Params, preset_named
from tetrislab.errors import InputError, unknown
from tetrislab.notebook import follow_edits, in_notebook
from tetrislab.saving.disk import existing, output_file
from tetrislab.settings import (
    FIELDS,
    FOR_PLAYING,
    KINDS,
    SHIPPED,
    changed,
    settings_for,
    unused,
)


def code_of(settings: dict[str, Any]) -> type | Path | None:
    """Takes `agent_file`, or a class given as `agent`, out of the settings."""
    agent_file = settings.pop("agent_file", None)
    if isinstance(settings.get("agent"), type):
        if agent_file:
            raise InputError("agent_file cannot be used together with a class as the agent")
        return settings.pop("agent")
    if not isinstance(settings.get("agent") or "", str):
        raise InputError("agent must be a class, or a name such as table: not an object")
    if in_notebook():
        follow_edits()
    if agent_file is None:
        return None
    path = Path(agent_file, "agentClass.py") if os.path.isdir(agent_file) else Path(agent_file)
    if not os.path.isfile(path):
        raise InputError(f"agent_file {path}: no such file")
    return path


def kind_for(preset: Params, code: type | Path | None) -> str | None:
    """The kind of agent that this code has for the task. None leaves that to the task."""
    if isinstance(code, type):
        for name in preset.agent, *KINDS:
            if getattr(code, "KIND", name) == name and takes(code, len(KINDS[name].arguments)):
                return name
        raise InputError(f"{code.__name__} takes neither TQAgent's arguments nor TDQNAgent's")
    for name, kind in KINDS.items() if code else ():
        if kind.for_task == preset.task:
            from tetrislab.runs.build import agent_module

            return name if hasattr(agent_module(code), kind.class_name) else preset.agent
    return None


def takes(cls: type, count: int) -> bool:
    """Whether the constructor takes so many positional arguments. `*arguments` asks the base."""
    for constructor in (vars(b)["__init__"] for b in cls.__mro__[:-1] if "__init__" in vars(b)):
        signature = inspect.signature(constructor, annotation_format=Format.STRING)
        if any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values()):
            continue
        try:
            signature.bind(None, *range(count))
        except TypeError:
            return False
        return True
    return False


def training_settings(param_set: str | Params, changes: dict[str, Any], code: Any) -> Params:
    preset = preset_named(param_set) if isinstance(param_set, str) else param_set
    return settings_for(preset, changes | {"agent": changes.get("agent") or kind_for(preset, code)})


def new_file(path: Path, suffixes: tuple[str, ...]) -> Path:
    if os.path.exists(output_file(path, suffixes)):
        raise InputError(f"{path} already exists: choose another output")
    return path


def strategy_path(name: str | Path) -> Path:
    is_shipped = str(name).lower() == "2b" and not os.path.isfile(name) and SHIPPED.exists()
    return SHIPPED if is_shipped else existing(Path(name))


def playing_settings(source: Any, changes: dict[str, Any], code: Any, default: Any) -> Params:
    """For a run or our file, its own. For a file that an agent saved, those of the task."""
    changes = dict(changes)
    param_set = changes.pop("param_set", None)
    for name in changes.keys() - FOR_PLAYING:
        if name in FIELDS:
            raise InputError(f"{name} is for training, and has no effect on a saved strategy")
        raise unknown("setting", name, FOR_PLAYING)

    from tetrislab.saving.runfile import is_foreign, read_run

    if isinstance(source, Path) and is_foreign(source):
        params = training_settings(param_set or default, changes, code)
    else:
        saved = (read_run(source, groups=()) if isinstance(source, Path) else source).params
        if param_set:
            changes = settings_for(param_set, {}).game._asdict() | changes
        for name in "N_row", "N_col", "tile_size", "agent":
            if changes.get(name, value := getattr(saved, name)) != value:
                raise InputError(f"{source} is for {name}={value}, not {name}={changes[name]}")
        params = changed(replace(saved, seed=None, device="cpu"), changes)
        params.check()
    for name in unused(changes, params):
        raise InputError(f"agent={params.agent} does not use {name}")
    return params
