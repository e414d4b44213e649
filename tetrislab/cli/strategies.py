"""The commands that make, play or copy a saved strategy."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from params import Params
from tetrislab.cli.request import Request
from tetrislab.cli.result import RUNS, Result, existing, new_name, optimum_lines, output_file
from tetrislab.cli.usage import PLAYING, program, quoted
from tetrislab.errors import InputError
from tetrislab.planning.limits import refuse_without_search

SHIPPED = Path(__file__).parents[1] / "solution" / "2b.h5"


def strategy(path: Path, request: Request) -> tuple[Path, Params]:
    """The file, and the settings to play it with: its own if it is ours, else the preset's."""
    if str(path).lower() == "2b" and not path.is_file() and SHIPPED.exists():
        path = SHIPPED
    typed, path = request.params(), existing(path)

    from tetrislab.storage import read_run

    try:
        saved = read_run(path, groups=()).params
    except InputError:
        # An agent that is not built on ours saves in a format of its own.
        if not request.agents_mention("tetrislab.agent"):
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
            off = 'strategy_file=""' if path else "human_player=0"
            raise InputError(f"{name} is for training: add {off} to train")
    path, params = strategy(path, request) if path else (None, request.params())

    from tetrislab.runs import build, loading
    from tetrislab.views.shown_board import ShownBoard
    from tetrislab.views.window import Window

    window = Window(params, human=path is None)
    try:
        if path:
            board = loading.load_player(path, params, agent_file, ShownBoard)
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

    from tetrislab.runs import evaluation, loading

    board = loading.load_player(path, params, request.options.get("agent_file"))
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
    refuse_without_search(params.game)
    path = output_file(
        request.options.get("output") or new_name(f"{params.task}-optimal", ".h5"), RUNS
    )

    from tetrislab.planning import solver
    from tetrislab.runs import edits
    from tetrislab.storage import write_run

    if not edits.board_is_unedited():
        raise InputError(edits.EDITED_BOARD)
    run = solver.solve(params)
    write_run(path, run)
    lines = [
        f"Optimal expected return: {run.results['optimal_return']:.6f} "
        f"({run.results['boards']:,} reachable boards)",
        f"Watch it:  {program()} {quoted(f'strategy_file={path}')}",
    ]
    return Result(run.results | {"file": str(path)}, lines)


def export(request: Request) -> Result:
    source = existing(Path(request.words[0]))

    from tetrislab.storage import read_run, write_run

    run = read_run(source)
    run.params = replace(run.params, **request.changes)
    run.params.check()
    if request.changes:
        run.results = {}  # they were measured with the old settings
    path = output_file(request.options.get("output") or new_name(run.params.task, ".h5"), RUNS)
    write_run(path, run)
    return Result({"file": str(path)}, [f"Saved {path} ({path.stat().st_size / 1e6:.2f} MB)"])
