"""The command `report`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from params import PRESETS, TABLES, Params
from tetrislab.commands.evaluate import evaluate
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
from tetrislab.runs.agentcode import AgentCode
from tetrislab.saving.disk import output_file, write_atomically
from tetrislab.settings import KINDS, SHIPPED, check_count, check_torch, lacks_torch, settings_for

if TYPE_CHECKING:
    from tetrislab.runs.summary import Summary

SHIPPED_GAMES = 500
EPISODES_COMPARED = 300


def report(
    param_set: Any = tuple(PRESETS),
    *,
    seeds: int | None = None,
    train_2b: bool = False,
    output: str | Path = "report.html",
    workers: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Result:
    """One HTML page with the figures and numbers that the tasks ask for.

    For 2b it takes the shipped strategy, unless `train_2b`, a setting or other code asks for more.
    """
    grid = {"param_set": as_list(param_set)} | {name: [value] for name, value in settings.items()}
    tasks = points(grid, 1 if seeds is None else check_count("seeds", seeds))
    path = output_file(Path(output), (".html", ".htm"))
    groups, skipped, compiled = {}, [], []
    for _, code, params in tasks:
        if lacks_torch(params) and not scheduler:
            skipped.append(
                f"Task {params.task} is left out: it needs torch, which is not installed."
            )
            continue
        if not code and "agent" not in settings and is_as_compiled(params):
            params = replace(params, agent="compiled")
            compiled.append(params.task)
        is_quick = params.agent in TABLES and params.tile_size < 4
        groups[params.task] = Group(code, with_seeds(params, seeds or (10 if is_quick else 3)))
    if not groups:
        check_torch(tasks[0].params)
    uses_shipped = not train_2b and "2b" in groups and is_shipped(groups["2b"])
    if uses_shipped:
        del groups["2b"]
    summaries, data = run_groups(groups, STORE, workers, scheduler)
    summaries += [shipped_summary()] if uses_shipped else []
    remarks = list(skipped)
    if compiled:
        remarks.append(
            f"The tables ({', '.join(compiled)}) were trained with agent=compiled, which gave "
            f"TQAgent's returns and table in a trial of {EPISODES_COMPARED} episodes. "
            "With agent=table, TQAgent itself is trained."
        )

    from tetrislab.views.reportpage import page

    failures = [f"Failed: {failure}" for failure in data["failed"]]
    write_atomically(path, page(summaries, remarks + failures).encode())
    data |= {"skipped": skipped, "compiled": compiled, "file": str(path)}
    return across_seeds(summaries, data, [*remarks, f"Saved {path}"])


def is_as_compiled(params: Params) -> bool:
    """Whether `agent=compiled` can stand for our table. After an edit it may not."""
    if params.agent != "table" or "compiled" not in KINDS:
        return False

    from tetrislab.runs.training import Training

    outcomes = []
    for agent in TABLES:
        trial = replace(params, agent=agent, seed=0, episode_count=EPISODES_COMPARED)
        try:
            training = Training(trial, AgentCode())
            while not training.finished:
                training.advance()
        except InputError:
            return False
        table = training.run_so_far().group("strategy/q_table")
        outcomes.append([training.returns.tolist(), *(array.tolist() for array in table.values())])
    return outcomes[0] == outcomes[1]


def is_shipped(group: Group) -> bool:
    """Whether the shipped strategy can stand for these runs: our agent, with no setting changed."""
    from tetrislab.saving.runfile import read_run

    params = replace(group.runs[0], seed=None, device="cpu")
    is_usual = not group.code and params == settings_for("2b", {}) and not lacks_torch(params)
    return is_usual and SHIPPED.exists() and read_run(SHIPPED, ()).params.game == params.game


def shipped_summary() -> Summary:
    from tetrislab.runs.summary import summarize

    found = evaluate(SHIPPED, SHIPPED_GAMES)
    mean, games = found["mean_return"], found["games"]
    return replace(
        summarize("2b", [SHIPPED]),
        greedy=[mean],
        is_greedy=found["greedy"],
        margin=found["interval_95"][1] - mean,
        notes=[
            f"The shipped strategy, over {games} fresh games. With train_2b=1 it is trained anew."
        ],
    )
