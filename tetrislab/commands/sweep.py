"""The command `sweep`."""

import sys
from pathlib import Path
from typing import Any

from tetrislab.commands.grids import (
    STORE,
    Group,
    across_seeds,
    as_list,
    points,
    run_groups,
    with_seeds,
)
from tetrislab.commands.result import Result
from tetrislab.errors import InputError
from tetrislab.saving.disk import new_name
from tetrislab.settings import KINDS, check_count

LONG = 500_000  # episodes of our table, which take about a minute


def sweep(
    param_set: Any = "1a",
    *,
    seeds: int | None = None,
    output: str | Path = STORE,
    workers: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Result:
    """Many seeds, over a grid: `sweep("1c", seeds=32, alpha=[0.05, 0.2])`.

    `agent=` and `agent_file=` take lists too. See `results` and `comparisons`.
    """
    grid = {name: as_list(value) for name, value in ({"param_set": param_set} | settings).items()}
    if seeds is None:
        seeds = 1 if len(grid.get("seed", [])) > 1 else 8
    groups = groups_in(grid, check_count("seeds", seeds))
    ours = [run for code, runs in groups.values() if not code for run in runs]
    if (
        "compiled" in KINDS
        and sum(run.episode_count for run in ours if run.agent == "table") > LONG
    ):
        advice = "agent=compiled gives the same runs many times faster, unless you edited TQAgent."
        print(f"Note: {advice}", file=sys.stderr)
    summaries, data = run_groups(groups, Path(output), workers, scheduler)
    if not summaries:
        return across_seeds(summaries, data, [])

    from tetrislab.runs.summary import comparisons
    from tetrislab.views import plots

    path = new_name("plot", ".png", Path(output))
    tasks = ", ".join(dict.fromkeys(summary.params.task for summary in summaries))
    plots.publish(plots.seeds_figure(summaries, f"Sweep of task {tasks}"), path)
    data |= {"comparisons": comparisons(summaries), "plot": str(path)}
    return across_seeds(summaries, data, [f"Saved {path}"])


def groups_in(grid: dict[str, list], seeds: int) -> dict[str, Group]:
    """By a label that names what differs between them."""
    varied = [name for name, values in grid.items() if len(values) > 1 and name != "seed"]
    groups: dict[str, Group] = {}
    for values, code, params in points(grid, seeds):
        shown = {name: name_among(values[name], grid[name]) for name in varied}
        shown |= {"param_set": params.task} if "param_set" in shown else {}
        label = " ".join(f"{name}={value}".removesuffix(".0") for name, value in shown.items())
        group = groups.setdefault(label or params.task, Group(code, []))
        if group.code.cls is not code.cls:
            raise InputError(f"two classes have the same name: {label}")
        group.runs[:] = dict.fromkeys(group.runs + with_seeds(params, seeds))
    return groups


def name_among(value: Any, others: list) -> Any:
    """A class goes by its name, and by its module's too where several have that name."""
    if not isinstance(value, type):
        return value
    is_shared = [getattr(other, "__name__", "") for other in others].count(value.__name__) > 1
    return f"{value.__module__}.{value.__name__}" if is_shared else value.__name__
