"""What `sweep`, `report` and `plot` share: grids of settings, their runs, and the results."""

import itertools
import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from params import Params
from tetrislab.commands.result import Result, table_lines
from tetrislab.errors import InputError
from tetrislab.runs.agentcode import AgentCode
from tetrislab.saving.disk import check_writable
from tetrislab.settings import KINDS, check_count, check_torch, unused

if TYPE_CHECKING:
    from tetrislab.runs.summary import Summary

STORE = Path("runs", "sweep")
MAX_RUNS = 100_000


class Point(NamedTuple):
    """One combination in a grid."""

    values: dict[str, Any]
    code: AgentCode
    params: Params


class Group(NamedTuple):
    """One row of a table of results."""

    code: AgentCode
    runs: list[Params]


def as_list(value: Any) -> list:
    is_list = hasattr(value, "__len__") and not isinstance(value, str | type)
    return list(value) if is_list else [value]


def points(grid: dict[str, list], seeds: int) -> list[Point]:
    if not 0 < math.prod(map(len, grid.values())) * seeds <= MAX_RUNS:
        raise InputError(f"a sweep must have 1 to {MAX_RUNS:,} runs")
    found = []
    for combination in itertools.product(*grid.values()):
        values = dict(zip(grid, combination, strict=True))
        changes = dict(values)
        code = AgentCode.taken_from(changes)
        found.append(Point(values, code, code.settings(changes.pop("param_set"), changes)))
    agents = ",".join(sorted({point.params.agent for point in found}))
    for name in grid.keys() - {"agent_file"}:
        if all(unused([name], point.params) for point in found):
            if len(grid[name]) > 1:
                raise InputError(f"agent={agents} does not use {name}: the runs would be equal")
            print(f"Note: agent={agents} does not use {name}.", file=sys.stderr)
    return found


def with_seeds(params: Params, count: int) -> list[Params]:
    runs = [replace(params, seed=(params.seed or 0) + i) for i in range(count)]
    runs[-1].check()
    return runs


def run_groups(
    groups: dict[str, Group], folder: Path, workers: int | None, scheduler: str | None
) -> tuple[list[Summary], dict[str, Any]]:
    """Train what is missing. Returns each group's summary, and the facts for --json."""
    workers = -1 if workers is None else check_count("workers", workers)
    if not scheduler:  # its workers may have torch
        for _, runs in groups.values():
            check_torch(runs[0])
    check_writable(folder)

    from tetrislab.runs.summary import summarize
    from tetrislab.sweeps.classcopy import ClassCopy
    from tetrislab.sweeps.job import Job
    from tetrislab.sweeps.parallel import make_runs

    jobs: dict[str, list[Job]] = {}
    for label, (code, runs) in groups.items():
        copy = ClassCopy(code.cls) if code.cls else None
        is_in_file = not copy and (code.file or KINDS[runs[0].agent].module == "agentClass")
        files = code.files() if is_in_file else {}
        jobs[label] = [Job(params, files, copy, code.file) for params in runs]
    distinct = list({job.filename: job for group in jobs.values() for job in group}.values())
    try:
        errors, trained = make_runs(distinct, folder, workers, scheduler)
    except KeyboardInterrupt:
        print("Finished runs are kept: the same command goes on from here.", file=sys.stderr)
        raise
    summaries, failed = [], []
    for label, group in jobs.items():
        bad = [job for job in group if job.filename in errors]
        failed += [f"{label}, seed {job.params.seed}: {errors[job.filename]}" for job in bad]
        if paths := [folder / job.filename for job in group if job.filename not in errors]:
            summaries.append(summarize(label, paths))
    counts = {"trained": trained - len(errors), "reused": len(distinct) - trained}
    return summaries, counts | {"failed": failed}


def across_seeds(summaries: list[Summary], data: dict[str, Any], last_lines: list[str]) -> Result:
    from tetrislab.runs.summary import TABLE_HEAD, TABLE_KEY

    lines = []
    if summaries:
        lines += table_lines([TABLE_HEAD, *(summary.cells() for summary in summaries)])
        lines += [TABLE_KEY, *(pair["verdict"] for pair in data.get("comparisons", []))]
        lines += [f"{summary.label}: {note}" for summary in summaries for note in summary.notes]
    if "trained" in data:
        lines += [f"Runs: {data['trained']} trained, {data['reused']} reused."]
        lines += [f"Failed: {failure}" for failure in data["failed"]]
    results = {"results": [summary.figures() for summary in summaries]}
    return Result(results | data, lines + last_lines, status=1 if data.get("failed") else 0)
