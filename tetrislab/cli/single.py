"""The commands for a single run or strategy."""

import os
import secrets
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from params import Params
from tetrislab.cli.request import Request
from tetrislab.cli.result import IMAGES, RUNS, Result, new_name, output_file
from tetrislab.cli.usage import GAME, PLAYING, program, quoted
from tetrislab.errors import InputError

if TYPE_CHECKING:
    from tetrislab.storage import Run

SHIPPED = Path(__file__).parents[1] / "strategies" / "2b.h5"


def train(request: Request) -> Result:
    agent_file, source = request.options.get("agent_file"), request.options.get("resume")
    saved, params = resumed(source, request) if source else (None, request.params())
    if params.seed is None:
        params = replace(params, seed=secrets.randbelow(2**31))
    for name in request.changes:
        if name not in (*GAME, "param_set", "task", "agent", "seed", *params.agent_settings()):
            print(f"Note: agent={params.agent} does not use {name}.", file=sys.stderr)
    path = request.options.get("output") or source or new_name(params.task, ".h5")
    if path != source:
        output_file(path, RUNS)

    from tetrislab.runs import training
    from tetrislab.runs.trainer import Trainer

    with training.claim(path, new=path != source):
        trainer = Trainer(params, agent_file)
        if source and saved:
            trainer.restore(source, saved)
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
        watch = f"strategy_file=<the file that your agent saved> param_set={params.task}"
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
        raise InputError(f"{path} cannot be resumed: it holds no training state")
    for name, value in request.changes.items():
        same = request.params().task == run.params.task if name == "param_set" else False
        if (
            name not in ("episode_count", "device")
            and not same
            and getattr(run.params, name, None) != value
        ):
            raise InputError(f"{name} cannot change on resume: only episode_count and device can")
    changes = {k: v for k, v in request.changes.items() if k != "param_set"}
    params = replace(run.params, **changes)
    params.check()
    if params.episode_count < len(run.reward_tots):
        raise InputError(f"episode_count is below the {len(run.reward_tots):,} episodes in {path}")
    return run, params


def optimum_lines(results: dict[str, Any]) -> list[str]:
    if "optimal_return" not in results:
        return []
    optimum = results["optimal_return"]
    if "exact_return" not in results:
        return [f"The optimum is {optimum:.2f}."]
    exact = results["exact_return"]
    share = f" ({exact / optimum:.1%} of it)" if optimum > 0 and exact >= 0 else ""
    return [f"The optimum is {optimum:.2f}. The greedy policy's exact value is {exact:.2f}{share}."]


def strategy(path: Path, request: Request) -> tuple[Path, Params]:
    """The file, and the settings to play it with: its own if it is ours, else the preset's."""
    from tetrislab.storage import read_run

    if str(path).lower() == "2b" and not path.is_file() and SHIPPED.exists():
        path = SHIPPED
    typed = request.params()
    try:
        saved = read_run(path, groups=()).params
    except InputError:
        # An agent that is not built on ours saves in a format of its own.
        if os.path.exists(path) and not request.agents_mention("tetrislab.agent"):
            return path, typed
        raise
    changes = request.changes
    if changes.pop("param_set", None):
        changes = typed.game._asdict() | changes
    for name in ("N_row", "N_col", "tile_size", "agent"):
        if changes.get(name, value := getattr(saved, name)) != value:
            raise InputError(f"{path} is for {name}={value}, not {name}={changes[name]}")
    params = replace(replace(saved, seed=None, device="cpu"), **changes)
    params.check()
    return path, params


def open_window(request: Request, game_loop: Callable) -> Result:
    path, agent_file = request.options.get("strategy_file"), request.options.get("agent_file")
    for name in (*request.options, *request.grid):
        if name not in (*PLAYING, "human_player", "strategy_file", "resume"):
            raise InputError(f"{name} is for training: add human_player=0 strategy_file= to train")
    path, params = strategy(path, request) if path else (None, request.params())

    from tetrislab.runs import build
    from tetrislab.views.shown_board import ShownBoard
    from tetrislab.views.window import Window

    window = Window(params, human=path is None)
    try:
        if path:
            board = build.load_player(path, params, agent_file, ShownBoard)
        else:
            board = build.make_board(
                params, build.agent_class("THumanAgent", agent_file)(), ShownBoard
            )
        window.show(board)
        game_loop(board, window)
    finally:
        window.close()
    return Result({"score": board.score, "moves": board.moves}, [f"Last score: {board.score:,}"])


def evaluate(request: Request) -> Result:
    path, params = strategy(Path(request.words[0]), request)
    params = replace(params, seed=params.seed or 0)

    from tetrislab.runs import build, evaluation

    board = build.load_player(path, params, request.options.get("agent_file"))
    data = evaluation.evaluate(board, params, request.options.get("games", 10_000))
    interval = " (95% interval {:.1f} to {:.1f})".format(*i) if (i := data["interval_95"]) else ""
    clears = ", ".join(f"{n:.2f} of {rows}" for rows, n in data["clears_per_game"].items())
    lines = [
        f"Task {params.task}: mean return {data['mean_return']:.1f}{interval} "
        f"over {data['games']:,} greedy games.",
        f"Games lost: {data['share_lost']:.1%}. Clears per game, by number of rows: {clears}.",
        *optimum_lines(data),
    ]
    return Result(data, lines)


def solve(request: Request) -> Result:
    params = request.params()
    path = output_file(
        request.options.get("output") or new_name(f"{params.task}-optimal", ".h5"), RUNS
    )

    from tetrislab.planning import solver
    from tetrislab.storage import write_run

    run = solver.solve(params)
    write_run(path, run)
    lines = [
        f"Optimal expected return: {run.results['optimal_return']:.6f} "
        f"({run.results['boards']:,} reachable boards)",
        f"Watch it:  {program()} {quoted(f'strategy_file={path}')}",
    ]
    return Result(run.results | {"file": str(path)}, lines)


def plot(request: Request) -> Result:
    from tetrislab.storage import read_run

    runs = {name: read_run(name, groups=()) for name in request.words}
    for name, run in runs.items():
        if not len(run.reward_tots):
            raise InputError(f"{name} holds no episodes to plot")
    path = output_file(request.options.get("output") or new_name("plot", ".png"), IMAGES)

    from tetrislab.views import plots

    plots.save(plots.returns_figure(runs), path)
    return Result({"plot": str(path)}, [f"Saved {path}"])


def export(request: Request) -> Result:
    from tetrislab.storage import read_run, write_run

    run = read_run(request.words[0])
    run.params = replace(run.params, **request.changes)
    run.params.check()
    if request.changes:
        run.results = {}  # they were measured with the old settings
    path = output_file(request.options.get("output") or new_name(run.params.task, ".h5"), RUNS)
    write_run(path, run)
    return Result({"file": str(path)}, [f"Saved {path} ({path.stat().st_size / 1e6:.2f} MB)"])
