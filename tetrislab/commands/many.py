"""The functions that make or compare many runs."""

import itertools
import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from params import PRESETS, Params
from tetrislab import ROOT
from tetrislab.commands.arguments import code_of, training_settings
from tetrislab.commands.single import evaluate
from tetrislab.errors import InputError
from tetrislab.saving.disk import (
    IMAGES,
    check_writable,
    existing,
    new_name,
    output_file,
    write_atomically,
)
from tetrislab.settings import (
    KINDS,
    SHIPPED,
    check_count,
    check_torch,
    lacks_torch,
    settings_for,
    unused,
)

if TYPE_CHECKING:
    from tetrislab.runs.summary import Summary
    from tetrislab.saving.runfile import Run

STORE = Path("runs", "sweep")
MAX_RUNS = 100_000
SHIPPED_GAMES = 500  # in a report


class Group(NamedTuple):
    """One row of a sweep."""

    code: type | Path | None
    runs: list[Params]


def as_grid(settings: dict[str, Any]) -> dict[str, list]:
    def is_list(value: Any) -> bool:
        return hasattr(value, "__len__") and not isinstance(value, str | type)

    return {name: list(value) if is_list(value) else [value] for name, value in settings.items()}


def points(grid: dict[str, list], seeds: int) -> list[tuple[dict[str, Any], Any, Params]]:
    """Each combination in the grid, with its code and its settings."""
    if not 0 < math.prod(map(len, grid.values())) * seeds <= MAX_RUNS:
        raise InputError(f"a sweep must have 1 to {MAX_RUNS:,} runs")
    found = []
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        changes = dict(point)
        code = code_of(changes)
        found.append((point, code, training_settings(changes.pop("param_set"), changes, code)))
    agents = ",".join(sorted({params.agent for *_, params in found}))
    for name in grid.keys() - {"agent_file"}:
        if all(unused([name], params) for *_, params in found):
            if len(grid[name]) > 1:
                raise InputError(f"agent={agents} does not use {name}: the runs would be equal")
            print(f"Note: agent={agents} does not use {name}.", file=sys.stderr)
    return found


def name_among(value: Any, others: list) -> Any:
    """A class goes by its name, and by its module's too where several have that name."""
    if not isinstance(value, type):
        return value
    is_shared = [getattr(other, "__name__", "") for other in others].count(value.__name__) > 1
    return f"{value.__module__}.{value.__name__}" if is_shared else value.__name__


def with_seeds(params: Params, count: int) -> list[Params]:
    runs = [replace(params, seed=(params.seed or 0) + i) for i in range(count)]
    runs[-1].check()
    return runs


def run_groups(
    groups: dict[str, Group],
    folder: Path,
    workers: int | None,
    scheduler: str | None,
    compiled: bool,
) -> tuple[dict[str, Summary], dict[str, Any]]:
    """Train what is missing. Returns each group's summary, and the facts for --json."""
    workers = -1 if workers is None else check_count("workers", workers)
    if not scheduler:  # its workers may have torch
        for _, runs in groups.values():
            check_torch(runs[0])
    check_writable(folder)

    from tetrislab.runs import sweep
    from tetrislab.runs.job import Job, files_for
    from tetrislab.runs.summary import summarize

    jobs: dict[str, list[Job]] = {}
    for label, (code, runs) in groups.items():
        if isinstance(code, type):
            from tetrislab.runs.packing import Packed

            packed = Packed(code)
            jobs[label] = [Job(params, packed=packed, compiled=compiled) for params in runs]
        else:
            is_in_file = code or KINDS[runs[0].agent].module == "agentClass"
            files = files_for(code or ROOT / "agentClass.py") if is_in_file else ()
            jobs[label] = [Job(params, files, None, code, compiled) for params in runs]
    distinct = list({job.filename: job for group in jobs.values() for job in group}.values())
    try:
        errors, trained = sweep.sweep(distinct, folder, workers, scheduler)
    except KeyboardInterrupt:
        print("Finished runs are kept: the same command goes on from here.", file=sys.stderr)
        raise
    summaries, results, failed = {}, [], []
    for label, group in jobs.items():
        bad = [job for job in group if job.filename in errors]
        failed += [f"{label}, seed {job.params.seed}: {errors[job.filename]}" for job in bad]
        if paths := [folder / job.filename for job in group if job.filename not in errors]:
            summaries[label] = summarize(label, paths)
            results.append(summaries[label].figures() | {"files": [*map(str, paths)]})
    counts = {"trained": trained - len(errors), "reused": len(distinct) - trained}
    return summaries, {"results": results, **counts, "failed": failed}


def sweep(
    param_set: Any = "1a",
    *,
    seeds: int | None = None,
    output: str | Path = STORE,
    workers: int | None = None,
    scheduler: str | None = None,
    compiled: bool = True,
    **settings: Any,
) -> dict[str, Any]:
    """Many seeds, over a grid: `sweep("1c", seeds=32, alpha=[0.05, 0.2])`.

    `agent=` and `agent_file=` take lists too. See `results` and `comparisons`.
    """
    grid = as_grid({"param_set": param_set} | settings)
    if seeds is None:
        seeds = 1 if len(grid.get("seed", [])) > 1 else 8
    varied = [name for name, values in grid.items() if len(values) > 1 and name != "seed"]
    groups: dict[str, Group] = {}
    for point, code, params in points(grid, check_count("seeds", seeds)):
        shown = {name: name_among(point[name], grid[name]) for name in varied}
        shown |= {"param_set": params.task} if "param_set" in shown else {}
        label = " ".join(f"{name}={value}".removesuffix(".0") for name, value in shown.items())
        group = groups.setdefault(label or params.task, Group(code, []))
        if group.code != code:
            raise InputError(f"two classes have the same name: {label}")
        group.runs[:] = dict.fromkeys(group.runs + with_seeds(params, int(seeds)))
    summaries, data = run_groups(groups, Path(output), workers, scheduler, compiled)
    if not summaries:
        return data

    from tetrislab.runs.summary import comparisons
    from tetrislab.views import plots

    path = new_name("plot", ".png", Path(output))
    tasks = ", ".join(dict.fromkeys(summary.params.task for summary in summaries.values()))
    plots.publish(plots.seeds_figure(list(summaries.values()), f"Sweep of task {tasks}"), path)
    return data | {"comparisons": comparisons(list(summaries.values())), "plot": str(path)}


def report(
    param_set: Any = tuple(PRESETS),
    *,
    seeds: int | None = None,
    train_2b: bool = False,
    output: str | Path = "report.html",
    workers: int | None = None,
    scheduler: str | None = None,
    compiled: bool = True,
    **settings: Any,
) -> dict[str, Any]:
    """One HTML page with the figures and numbers that the tasks ask for.

    For 2b it takes the shipped strategy, unless `train_2b`, a setting or other code asks for more.
    """
    groups, skipped = {}, []
    grid = as_grid({"param_set": param_set}) | {name: [value] for name, value in settings.items()}
    tasks = points(grid, 1 if seeds is None else check_count("seeds", seeds))
    for _, code, params in tasks:
        if lacks_torch(params) and not scheduler:
            skipped.append(
                f"Task {params.task} is left out: it needs torch, which is not installed."
            )
        else:
            is_quick = params.agent == "table" and params.tile_size < 4
            groups[params.task] = Group(code, with_seeds(params, seeds or (10 if is_quick else 3)))
    if not groups:
        check_torch(tasks[0][2])
    path = output_file(Path(output), (".html", ".htm"))
    uses_shipped = not train_2b and "2b" in groups and is_shipped(groups["2b"])
    if uses_shipped:
        del groups["2b"]
    summaries, data = run_groups(groups, STORE, workers, scheduler, compiled)
    if uses_shipped:
        summaries["2b"] = shipped_summary()
        data["results"].append(summaries["2b"].figures() | {"files": [str(SHIPPED)]})

    from tetrislab.views.report import page

    first_files = {row["label"]: Path(row["files"][0]) for row in data["results"]}
    remarks = skipped + [f"Failed: {failure}" for failure in data["failed"]]
    write_atomically(path, page(summaries, first_files, remarks).encode())
    return data | {"skipped": skipped, "file": str(path)}


def is_shipped(group: Group) -> bool:
    """Whether the shipped strategy can stand for these runs: our agent, with no setting changed."""
    from tetrislab.saving.runfile import read_run

    params = replace(group.runs[0], seed=None, device="cpu")
    is_usual = not group.code and params == settings_for("2b", {}) and not lacks_torch(params)
    return is_usual and SHIPPED.exists() and read_run(SHIPPED, ()).params.game == params.game


def shipped_summary() -> Summary:
    from tetrislab.runs.summary import summarize

    summary, found = summarize("2b", [SHIPPED]), evaluate(SHIPPED, SHIPPED_GAMES)
    mean, games = found["mean_return"], found["games"]
    note = f"The shipped strategy, over {games} fresh games. With train_2b=1 it is trained anew."
    return replace(summary, greedy=[mean], margin=found["interval_95"][1] - mean, notes=[note])


def plot(*runs: Run | str | Path, output: str | Path | None = None) -> dict[str, Any]:
    """Plot runs or their files together, or compare the folders of sweeps. See `plot`."""
    if len(runs) == 1 and isinstance(runs[0], list | tuple):
        runs = tuple(runs[0])
    if not runs:
        raise InputError("plot needs a run, a file or a folder")
    paths = [existing(Path(run)) for run in runs if isinstance(run, str | Path)]
    path = output_file(Path(output) if output else new_name("plot", ".png"), IMAGES)

    from tetrislab.runs.summary import comparisons, summaries_in
    from tetrislab.saving.runfile import read_run
    from tetrislab.views import plots

    if any(source.is_dir() for source in paths):
        if len(paths) < len(runs):
            raise InputError("save a run first to compare it with a folder")
        summaries = [summary for source in paths for summary in summaries_in(source)]
        plots.publish(plots.seeds_figure(summaries, "Across seeds"), path)
        results = [summary.figures() for summary in summaries]
        return {"plot": str(path), "results": results, "comparisons": comparisons(summaries)}
    named = {}
    for number, run in enumerate(runs, 1):
        if isinstance(run, str | Path):
            name, run = str(run), read_run(run, groups=())
        else:
            name = f"{number}: {run.trained_by.get('class', '')} on {run.params.task}"
        if not len(run.reward_tots):
            raise InputError(f"{name} holds no episodes to plot")
        named[name] = run
    plots.publish(plots.returns_figure(named), path)
    return {"plot": str(path)}
