"""The command that trains one run, or resumes it."""

import secrets
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from params import Params, preset_named
from tetrislab.cli.request import Request
from tetrislab.cli.result import RUNS, Result, existing, new_name, optimum_lines, output_file
from tetrislab.cli.usage import GAME, program, quoted
from tetrislab.disk import write_atomically
from tetrislab.errors import InputError

if TYPE_CHECKING:
    from tetrislab.storage import Run


def train(request: Request) -> Result:
    agent_file, source = request.options.get("agent_file"), request.options.get("resume")
    saved, params = resumed(existing(source), request) if source else (None, request.params())
    if params.seed is None:
        params = replace(params, seed=secrets.randbelow(2**31))
    request.check_use([params])
    path = request.options.get("output") or source or new_name(params.task, ".h5")
    if path != source:
        output_file(path, RUNS)

    from tetrislab.runs import training
    from tetrislab.runs.trainer import Trainer

    with training.claim(path, new=path != source):
        trainer = Trainer(params, agent_file)
        if source and saved:
            trainer.restore(source, saved)
        if path == source and saved and saved.code not in ("", trainer.code):
            copy = new_name(f"{path.stem}-before-edit", ".h5")
            write_atomically(copy, path.read_bytes())
            print(f"The code has changed. The run so far is kept: {copy}", file=sys.stderr)
        run, stop_signal = training.train(trainer, path)

    data = {"file": str(path), "episodes": len(run.reward_tots), "settings": asdict(params)}
    ending = f" {quoted(f'agent_file={agent_file}')}" if agent_file else ""
    if stop_signal:
        lines = [f"Stopped after {len(run.reward_tots):,} episodes. Saved {path}"]
        if trainer.is_ours:
            lines.append(f"Go on:  {program()} {quoted(f'resume={path}')}{ending}")
        return Result(data | {"stopped": True}, lines, 128 + stop_signal)
    if not len(run.reward_tots):
        raise InputError("the agent exited before the end of its first episode")

    from tetrislab.runs.summary import last_tenth
    from tetrislab.views import plots

    plot_path = path.with_suffix(".png")
    plots.save(plots.returns_figure({params.task: run}), plot_path)
    last_100, tenth = float(run.reward_tots[-100:].mean()), last_tenth(run.reward_tots)
    data |= {"plot": str(plot_path), "mean_last_100": last_100, "mean_last_tenth": tenth}
    if trainer.is_ours:
        watch = quoted(f"strategy_file={path}")
    else:
        typed = [
            f"{k}={v}" for k, v in request.changes.items() if k in ("param_set", "agent", *GAME)
        ]
        watch = " ".join(["strategy_file=<the file that your agent saved>", *map(quoted, typed)])
    lines = [
        f"Task {params.task}, seed {params.seed}, {len(run.reward_tots):,} episodes: mean return "
        f"{last_100:.1f} over the last {min(100, len(run.reward_tots))}, "
        f"{tenth:.1f} over the last tenth.",
        *optimum_lines(run.results),
        f"Saved {path} and {plot_path}",
        f"Watch it:  {program()} {watch}{ending}",
    ]
    return Result(data | run.results, lines)


def resumed(path: Path, request: Request) -> tuple["Run", Params]:
    from tetrislab.storage import read_run

    run = read_run(path, ("strategy", "training"))
    if not run.group("training"):
        raise InputError(
            f"{path} cannot be resumed: it holds no training state, as with a copy made by export "
            "or a run of an agent that saves in its own way"
        )
    changes = request.changes
    if task := changes.pop("param_set", None):
        changes["task"] = preset_named(task).task
    for name, value in changes.items():
        if name not in ("episode_count", "device") and value != getattr(run.params, name):
            raise InputError(f"{name} cannot change on resume: only episode_count and device can")
    params = replace(run.params, **changes)
    params.check()
    if params.episode_count < len(run.reward_tots):
        raise InputError(f"episode_count is below the {len(run.reward_tots):,} episodes in {path}")
    return run, params
