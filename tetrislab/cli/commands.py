"""Each command calls the function of the same name, and puts its result into words."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from params import preset_named
from tetrislab.cli.request import Request
from tetrislab.cli.result import Result, program, quoted, table_lines
from tetrislab.cli.usage import PLAYING
from tetrislab.commands import arguments, many, single
from tetrislab.errors import InputError
from tetrislab.saving.disk import new_name

LUCK = "The luck of the deal is taken out of that. With it, these games averaged {:.1f}."


def task_of(options: dict[str, Any]) -> str:
    preset = options["param_set"]
    return (preset_named(preset) if isinstance(preset, str) else preset).task


def value_lines(results: dict[str, Any], notes: list[str]) -> list[str]:
    """The greedy value beside the optimum."""
    optimum = results.get("optimal_return")
    parts = [] if optimum is None else [f"The optimum is {optimum:.2f}."]
    if (value := results.get("exact_return", results.get("sampled_return"))) is not None:
        share = f" ({value / optimum:.1%} of it)" if optimum and optimum > 0 and value >= 0 else ""
        if "exact_return" in results:
            parts.append(f"The greedy policy's exact value is {value:.2f}{share}.")
        elif not results["sampled_margin"]:
            parts.append(f"The greedy policy got {value:.1f}{share} in each sampled game.")
        else:
            low, high = value - results["sampled_margin"], value + results["sampled_margin"]
            parts.append(
                f"The greedy policy's value is about {value:.1f}{share}, "
                f"with a 95% interval of {low:.1f} to {high:.1f}."
            )
    return [" ".join(parts), *notes] if parts else notes


def train(request: Request) -> Result:
    is_resumed = "resume" in request.options
    options = request.options if is_resumed else request.with_preset()
    path = options.get("output") or options.get("resume")
    if not path:
        path = options["output"] = new_name(task_of(options), ".h5")
    run = single.train(**options)

    params, episodes = run.params, len(run.reward_tots)
    data = {"file": str(path), "episodes": episodes, "settings": asdict(params)}
    ending = " " + quoted(f"agent_file={options['agent_file']}") if "agent_file" in options else ""
    if run.stop_signal:
        lines = [
            f"Stopped after {episodes:,} episodes. Saved {path}",
            f"Go on:  {program()} {quoted(f'resume={path}')}{ending}",
        ]
        status = 128 + run.stop_signal if run.stop_signal > 0 else 0  # else a window was closed
        return Result(data | {"stopped": True}, lines, status)
    if not episodes:
        raise InputError("the agent exited before the end of its first episode")

    from tetrislab.runs.summary import last_tenth
    from tetrislab.views import plots

    plot_path = plots.path_beside(path, may_replace=path == options.get("resume"))
    plots.save(plots.returns_figure({params.task: run}), plot_path)
    last_100, tenth = float(run.reward_tots[-100:].mean()), last_tenth(run.reward_tots)
    data |= {"plot": str(plot_path), "mean_last_100": last_100, "mean_last_tenth": tenth}
    lines = [
        f"Task {params.task}, seed {params.seed}, {episodes:,} episodes: mean return "
        f"{last_100:.1f} over the last {min(100, episodes)}, {tenth:.1f} over the last tenth.",
        *value_lines(run.results, run.notes),
        f"Saved {path} and {plot_path}",
        f"Watch it:  {program()} {quoted(f'strategy_file={path}')}{ending}",
    ]
    return Result(data | run.results | {"notes": run.notes}, lines)


def playing_options(request: Request, path: Path) -> dict[str, Any]:
    """Our own files know their task."""
    from tetrislab.saving.runfile import is_foreign

    return request.with_preset() if is_foreign(path) else request.options


def evaluate(request: Request) -> Result:
    path = arguments.strategy_path(request.words[0])
    options = playing_options(request, path)
    output = options.pop("output", None)
    data = single.evaluate(path, output=output or new_name("mistakes", ".png"), **options)
    interval = " (95% interval {:.1f} to {:.1f})".format(*i) if (i := data["interval_95"]) else ""
    clears = ", ".join(f"{n:.2f} of {rows}" for rows, n in data["clears_per_game"].items())
    lines = [
        f"Task {data['task']}: mean return {data['mean_return']:.1f}{interval} "
        f"over {data['games']:,} {'greedy games' if data['greedy'] else 'games'}.",
        f"Games lost: {data['share_lost']:.1%}. Clears per game, by number of rows: {clears}.",
        *value_lines(data, data["notes"]),
    ]
    if data["luck_removed"]:
        lines.insert(1, LUCK.format(data["raw_mean_return"]))
    if "plot" in data:
        lines.append(f"What it gets wrong is drawn in {data['plot']}")
    elif output:
        lines.append("Nothing is drawn: finding mistakes takes the game's exact solution.")
    return Result(data, lines)


def solve(request: Request) -> Result:
    options = request.with_preset()
    options.setdefault("output", new_name(f"{task_of(options)}-optimal", ".h5"))
    data = single.solve(**options)
    lines = [
        f"Optimal expected return: {data['optimal_return']:.6f} "
        f"({data['boards']:,} reachable boards)",
        f"Watch it:  {program()} {quoted('strategy_file=' + data['file'])}",
    ]
    return Result(data, lines)


def export(request: Request) -> Result:
    data = single.export(request.words[0], **request.options)
    return Result(
        data, [f"Saved {data['file']} ({Path(data['file']).stat().st_size / 1e6:.2f} MB)"]
    )


def across_seeds(data: dict[str, Any], saved: str | None) -> Result:
    from tetrislab.runs.summary import TABLE_HEAD, TABLE_KEY

    rows, lines = data.get("results", []), []
    if rows:
        lines += table_lines([TABLE_HEAD, *(row.pop("cells") for row in rows)])
        lines += [TABLE_KEY, *(pair["verdict"] for pair in data.get("comparisons", []))]
        lines += [f"{row['label']}: {note}" for row in rows for note in row["notes"]]
    if "trained" in data:
        lines += [f"Runs: {data['trained']} trained, {data['reused']} reused."]
        lines += [f"Failed: {failure}" for failure in data["failed"]] + data.get("skipped", [])
    return Result(
        data, lines + ([f"Saved {saved}"] if saved else []), int(bool(data.get("failed")))
    )


def sweep(request: Request) -> Result:
    data = many.sweep(**request.with_preset())
    return across_seeds(data, data.get("plot"))


def report(request: Request) -> Result:
    data = many.report(**request.options)
    return across_seeds(data, data["file"])


def plot(request: Request) -> Result:
    data = many.plot(*request.words, **request.options)
    return across_seeds(data, data["plot"])


def record(request: Request, strategy: Path) -> Result:
    for name in request.options.keys() - {*PLAYING, "output"}:
        raise InputError(f"{name} is for training, and has no effect on a recording")
    path = arguments.strategy_path(strategy)
    data = single.record(path, **playing_options(request, path))
    saved = f" Saved {data['file']}" if "file" in data else ""
    return Result(data, [f"Score {data['score']:,.10g} in {data['moves']} moves.{saved}"])


def open_window(request: Request, strategy: Path | None, game_loop: Callable) -> Result:
    """With no strategy, a person plays."""
    options = dict(request.options)
    for name in options.keys() - PLAYING:
        raise InputError(f"{name} is for training: add human_player=0 to train")
    code = arguments.code_of(options)
    if strategy:
        strategy = arguments.strategy_path(strategy)
        params = arguments.playing_settings(strategy, options, code, request.preset)
    else:
        params = arguments.training_settings(
            options.pop("param_set", request.preset), options, None
        )

    from tetrislab.runs import build, loading
    from tetrislab.views.screen import close_screen
    from tetrislab.views.shown_board import ShownBoard
    from tetrislab.views.window import Window

    window = Window(params, human=strategy is None)
    try:
        if strategy:
            board = loading.load_player(strategy, params, code, ShownBoard)
        else:
            board = build.make_board(params, build.agent_class("THumanAgent", code)(), ShownBoard)
        window.show(board)
        game_loop(board, window)
    finally:
        close_screen()
    data = {"score": board.score, "moves": board.moves}
    return Result(data, [f"Last score: {board.score:,.10g}"])


HANDLERS = {f.__name__: f for f in (train, evaluate, solve, export, sweep, report, plot)}
