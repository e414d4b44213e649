"""The command `train`."""

import contextlib
import secrets
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from params import TABLES, Params
from tetrislab.commands.result import Result, command_line
from tetrislab.commands.saved import value_in_words
from tetrislab.errors import InputError
from tetrislab.notebook import in_notebook
from tetrislab.runs.agentcode import AgentCode
from tetrislab.saving.disk import (
    RUNS,
    existing,
    new_name,
    output_file,
    sole_writer,
    write_atomically,
)
from tetrislab.settings import changed, preset_for, unused

if TYPE_CHECKING:
    from tetrislab.saving.runfile import Run


def train(
    param_set: str | Params | None = None,
    *,
    output: str | Path | bool | None = None,
    resume: str | Path | None = None,
    watch: bool = False,
    plot: bool = False,
    **settings: Any,
) -> Run:
    """Train an agent on a task, with any of its settings changed: `train("1c", alpha=0.1)`.

    `agent=` takes a class of your own, and `agent_file=` a file. With `output`, or with `resume`
    for a stopped run, the run is saved as it goes; `output=True` makes up a name. `plot` saves the
    plot beside it. Ctrl-C returns the run so far. `watch` opens a window in which you set the pace.
    """
    code, source = AgentCode.taken_from(settings), existing(Path(resume)) if resume else None
    if source:
        saved, params = to_resume(source, param_set, settings)
        code = code.or_that_of(saved)
    else:
        saved, params = None, code.settings(param_set or "1a", settings)
    if params.seed is None:
        params = replace(params, seed=secrets.randbelow(2**31))
    for name in unused(settings, params):
        print(f"Note: agent={params.agent} does not use {name}.", file=sys.stderr)
    path = source
    if output and output is not True:
        path = source if Path(output) == source else output_file(Path(output), RUNS)
    elif output and not source:
        path = output_file(new_name(params.task, ".h5"), RUNS)

    from tetrislab.runs.build import torch_for_small_networks
    from tetrislab.runs.session import stop_requests, train_to_end
    from tetrislab.runs.training import Training

    lock = sole_writer(path, is_new=path != source) if path else contextlib.nullcontext()
    with lock, torch_for_small_networks(params):
        training = Training(params, code, code.digest(params))
        if source and saved:
            training.resume(saved)
            if path == source and saved.code_digest not in ("", training.digest):
                copy = new_name(f"{source.stem}-before-edit", ".h5")
                write_atomically(copy, source.read_bytes())
                print(f"The code may have changed. The run so far is kept: {copy}", file=sys.stderr)
        with stop_requests() as stops:
            if watch:
                from tetrislab.views.live import train_in_window

                run = train_in_window(training, path, stops)
            else:
                run = train_to_end(training, path, stops)
    picture = draw(run, path if plot and not run.stop_signal else None, path == source)
    run.summary = summary_of(run, path, picture, code)
    return run


def to_resume(path: Path, param_set: Any, changes: dict[str, Any]) -> tuple[Run, Params]:
    from tetrislab.saving.runfile import read_run

    run = read_run(path, ("strategy", "training", "proof"))
    if not run.group("training"):
        raise InputError(
            f"{path} cannot be resumed: it holds no training state, as with a copy made by export"
        )
    if param_set:
        changes = changes | {"task": preset_for(param_set).task}
    before = asdict(run.params) | dict(run.params.keywords)
    free = {name: changes[name] for name in changes.keys() & {"episode_count", "device"}}
    for name in changes.keys() - free:
        if changes[name] != before.get(name):
            raise InputError(f"{name} cannot change on resume: only episode_count and device can")
    params = changed(run.params, free)
    params.check()
    if params.episode_count < len(run.reward_tots):
        raise InputError(f"episode_count is below the {len(run.reward_tots):,} episodes in {path}")
    return run, params


def draw(run: Run, beside: Path | None, may_replace: bool) -> Path | None:
    """Save the plot beside this file, if any. A notebook shows it in any case."""
    if not len(run.reward_tots) or not (beside or in_notebook()):
        return None

    from tetrislab.views import plots

    path = plots.path_beside(beside, may_replace) if beside else None
    plots.publish(plots.returns_figure({run.params.task: run}), path)
    return path


def summary_of(run: Run, path: Path | None, picture: Path | None, code: AgentCode) -> Result:
    from tetrislab.runs.summary import last_tenth
    from tetrislab.runs.tablesize import size_in_words

    params, episodes = run.params, len(run.reward_tots)
    data = {"file": str(path), "episodes": episodes, "settings": asdict(params)}
    data |= {"not_kept": run.not_kept}
    saved = f"Saved only in part: {path}" if run.not_kept else f"Saved {path}"
    with_code = [f"agent_file={code.file}"] if code.file else []
    if run.stop_signal:
        lines = [f"Stopped after {episodes:,} episodes. {saved}", *run.not_kept]
        lines += [f"Go on:  {command_line(f'resume={path}', *with_code)}"]
        status = 128 + run.stop_signal if run.stop_signal > 0 else 0  # else a window was closed
        return Result(data | {"stopped": True}, lines, status)

    last_100, tenth = float(run.reward_tots[-100:].mean()), last_tenth(run.reward_tots)
    data |= {"plot": str(picture), "mean_last_100": last_100, "mean_last_tenth": tenth}
    lines = [
        f"Task {params.task}, seed {params.seed}, {episodes:,} episodes: mean return "
        f"{last_100:.1f} over the last {min(100, episodes)}, {tenth:.1f} over the last tenth.",
        *value_in_words(run.results),
        *run.notes,
    ]
    if run.band:
        data |= {"within_band": run.band["holds"], "band": run.band["last_tenth"]}
        lines.insert(1, run.band["verdict"])
    if params.agent in TABLES:
        _, moves, states, size = run.milestones[-1].tolist()
        data |= {"moves": moves, "table_states": states, "table_bytes": size}
        lines += [f"After {moves:,} moves, its table has {size_in_words(states, size)}."]
    lines += [*run.not_kept, f"{saved} and {picture}"]
    lines += [f"Watch it:  {command_line(f'strategy_file={path}', *with_code)}"]
    return Result(data | run.results | {"notes": run.notes}, lines)
