"""What the commands that take a saved strategy share."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from params import Params
from tetrislab.errors import InputError, unknown
from tetrislab.runs.agentcode import AgentCode
from tetrislab.saving.disk import existing
from tetrislab.settings import FIELDS, FOR_PLAYING, SHIPPED, changed, preset_for, unused

if TYPE_CHECKING:
    from tetrislab.saving.runfile import Run


def strategy_path(name: str | Path) -> Path:
    is_shipped = str(name).lower() == "2b" and not os.path.isfile(name) and SHIPPED.exists()
    return SHIPPED if is_shipped else existing(Path(name))


def to_play(
    run: Run | str | Path, settings: dict[str, Any]
) -> tuple[Run | Path, Params, AgentCode]:
    """A run or our file brings its own settings. A file that an agent saved gets the task's."""
    changes = dict(settings)
    code, param_set = AgentCode.taken_from(changes), changes.pop("param_set", None)
    given = strategy_path(run) if isinstance(run, str | Path) else run
    for name in changes.keys() - FOR_PLAYING:
        if name in FIELDS:
            raise InputError(f"{name} is for training, and has no effect on a saved strategy")
        raise unknown("setting", name, FOR_PLAYING)

    from tetrislab.saving.runfile import read_strategy

    source = read_strategy(given) if isinstance(given, Path) else given
    if isinstance(source, Path):
        params = code.settings(param_set or "1a", changes)
    else:
        if param_set:
            changes = preset_for(param_set).game._asdict() | changes
        for name in "N_row", "N_col", "tile_size", "agent":
            if changes.get(name, value := getattr(source.params, name)) != value:
                raise InputError(f"{source.name} is for {name}={value}, not {name}={changes[name]}")
        params = changed(replace(source.params, seed=None, device="cpu"), changes)
        params.check()
    for name in unused(changes, params):
        raise InputError(f"agent={params.agent} does not use {name}")
    return source, params, code


def value_in_words(results: dict[str, Any]) -> list[str]:
    """A line with the strategy's value beside the optimum, if either is known."""
    optimum = results.get("optimal_return")
    parts = [] if optimum is None else [f"The optimum is {optimum:.2f}."]
    if (value := results.get("exact_return", results.get("sampled_return"))) is not None:
        share = f" ({value / optimum:.1%} of it)" if optimum and optimum > 0 and value >= 0 else ""
        policy = "The greedy policy" if results["greedy"] else "With epsilon=0, the agent"
        if "exact_return" in results:
            parts.append(f"{policy}'s exact value is {value:.2f}{share}.")
        elif not (margin := results["sampled_margin"]):
            parts.append(f"{policy} got {value:.1f}{share} in each sampled game.")
        else:
            parts.append(
                f"{policy}'s value is about {value:.1f}{share}, "
                f"with a 95% interval of {value - margin:.1f} to {value + margin:.1f}."
            )
    return [" ".join(parts)] if parts else []
