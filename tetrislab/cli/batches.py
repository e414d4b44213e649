"""The commands that make many runs."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from params import Params
from tetrislab.cli.request import Request
from tetrislab.cli.result import Result, new_name, output_file, table_lines
from tetrislab.disk import check_writable, write_atomically
from tetrislab.sources import ROOT

if TYPE_CHECKING:
    from tetrislab.runs.summary import Summary

STORE = Path("runs", "sweep")
TASKS = ["1a", "1b", "1c", "1d", "2a", "2b"]


def with_seeds(params: Params, count: int) -> list[Params]:
    runs = [replace(params, seed=(params.seed or 0) + i) for i in range(count)]
    runs[-1].check()
    return runs


def run_groups(
    groups: dict[str, list[Params]], folder: Path, request: Request
) -> tuple[dict[str, "Summary"], dict[str, list[Path]], dict[str, Any]]:
    """Train what is missing. Returns each group's summary and files, and the facts for --json."""
    request.check_use([group[0] for group in groups.values()])
    check_writable(folder)

    from tetrislab.runs import sweep
    from tetrislab.runs.summary import summarize

    runs = list(dict.fromkeys(params for group in groups.values() for params in group))
    options = {
        k: v for k, v in request.options.items() if k in ("agent_file", "workers", "scheduler")
    }
    if not request.agents_mention("tetrislab.agent"):  # a student's: it saves files of its own
        options.setdefault("agent_file", ROOT / "agentClass.py")
    try:
        paths, errors, trained = sweep.sweep(runs, folder, **options)
    except KeyboardInterrupt:
        print("Finished runs are kept: the same command goes on from here.", file=sys.stderr)
        raise
    files = {label: [paths[p] for p in group if p not in errors] for label, group in groups.items()}
    files = {label: found for label, found in files.items() if found}
    summaries = {label: summarize(label, found) for label, found in files.items()}
    data = {
        "results": [
            s.figures() | {"files": [*map(str, files[s.label])]} for s in summaries.values()
        ],
        "trained": trained - len(errors),
        "reused": len(runs) - trained,
        "failed": [
            f"{label}, seed {p.seed}: {errors[p]}"
            for label, group in groups.items()
            for p in group
            if p in errors
        ],
    }
    return summaries, files, data


def result(summaries: dict[str, "Summary"], data: dict[str, Any], saved: Path | None) -> Result:
    from tetrislab.runs.summary import TABLE_HEAD

    lines = [
        *table_lines([TABLE_HEAD, *(summary.cells() for summary in summaries.values())]),
        f"Mean (worst to best seed). Runs: {data['trained']} trained, {data['reused']} reused.",
        *(f"Failed: {failure}" for failure in data["failed"]),
        *([f"Saved {saved}"] if saved else []),
    ]
    return Result(data, lines, 1 if data["failed"] else 0)


def sweep(request: Request) -> Result:
    varied = [name for name, values in request.grid.items() if len(values) > 1 and name != "seed"]
    count = request.options.get("seeds", 1 if len(request.grid.get("seed", [])) > 1 else 8)
    groups: dict[str, list[Params]] = {}
    for point in request.points():
        params = request.params(point)
        label = (
            " ".join(f"{name}={point[name]}".removesuffix(".0") for name in varied) or params.task
        )
        groups[label] = list(dict.fromkeys(groups.get(label, []) + with_seeds(params, count)))
    folder = request.options.get("output", STORE)
    summaries, _, data = run_groups(groups, folder, request)
    if not summaries:
        return result(summaries, data, None)

    from tetrislab.views import plots

    path = folder / new_name("plot", ".png").name
    tasks = ", ".join(dict.fromkeys(summary.params.task for summary in summaries.values()))
    plots.save(plots.seeds_figure(list(summaries.values()), f"Sweep of task {tasks}"), path)
    return result(summaries, data | {"plot": str(path)}, path)


def report(request: Request) -> Result:
    request.grid.setdefault("param_set", TASKS)
    groups = {}
    for point in request.points():
        params = request.params(point)
        is_quick = params.agent == "table" and params.tile_size < 4
        groups[params.task] = with_seeds(
            params, request.options.get("seeds", 10 if is_quick else 3)
        )
    path = output_file(request.options.get("output", Path("report.html")), (".html", ".htm"))
    summaries, files, data = run_groups(groups, STORE, request)

    from tetrislab.views.report import page

    html = page(summaries, {task: found[0] for task, found in files.items()}, data["failed"])
    write_atomically(path, html.encode())
    return result(summaries, data | {"file": str(path)}, path)
