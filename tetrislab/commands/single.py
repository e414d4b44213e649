"""The functions that make or use one run."""

import contextlib
import secrets
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from params import Params, preset_named
from tetrislab.commands.arguments import (
    code_of,
    new_file,
    playing_settings,
    strategy_path,
    training_settings,
)
from tetrislab.errors import InputError
from tetrislab.notebook import in_notebook, show
from tetrislab.planning.limits import refuse_without_search
from tetrislab.saving.disk import IMAGES, RUNS, existing, new_name, output_file, write_atomically
from tetrislab.settings import GAME, changed, check_count, settings_for, unused

if TYPE_CHECKING:
    from tetrislab.runs.evaluation import Evaluation
    from tetrislab.saving.runfile import Run


def train(
    param_set: str | Params | None = None,
    *,
    output: str | Path | None = None,
    resume: str | Path | None = None,
    compiled: bool = True,
    watch: bool = False,
    **settings: Any,
) -> Run:
    """Train an agent on a task, with any of its settings changed: `train("1c", alpha=0.1)`.

    `agent=` takes a class of your own, and `agent_file=` a file. With `output`, or with `resume`
    for a stopped run, the run is saved as it goes. Ctrl-C returns the run so far.
    `watch=True` opens a window in which you set the pace.
    """
    code, source = code_of(settings), existing(Path(resume)) if resume else None
    if source:
        saved, params = resumed(source, param_set, settings)
    else:
        saved, params = None, training_settings(param_set or "1a", settings, code)
    if params.seed is None:
        params = replace(params, seed=secrets.randbelow(2**31))
    for name in unused(settings, params):
        print(f"Note: agent={params.agent} does not use {name}.", file=sys.stderr)
    path = Path(output) if output else source
    if path and path != source:
        output_file(path, RUNS)

    from tetrislab.runs import build, guards, loading, session
    from tetrislab.runs.training import Training

    claim = guards.claim(path, new=path != source) if path else contextlib.nullcontext()
    with claim, build.torch_for_small_networks(params):
        code = loading.code_for(saved, code) if saved else code
        training = Training(params, code, compiled, is_alone=True)
        if source and saved:
            training.resume(saved, str(source))
            if path == source and saved.code not in ("", training.code):
                copy = new_name(f"{source.stem}-before-edit", ".h5")
                write_atomically(copy, source.read_bytes())
                print(f"The code has changed. The run so far is kept: {copy}", file=sys.stderr)
        with guards.stop_requests() as stops:
            if watch:
                from tetrislab.views.live import train_in_window

                run = train_in_window(training, path, stops)
            else:
                run = session.train(training, path, stops)
    if in_notebook() and len(run.reward_tots):
        from tetrislab.views import plots

        plots.publish(plots.returns_figure({params.task: run}), None)
    return run


def resumed(path: Path, param_set: Any, changes: dict[str, Any]) -> tuple[Run, Params]:
    from tetrislab.saving.runfile import read_run

    run = read_run(path, ("strategy", "training", "proof"))
    if not run.group("training"):
        raise InputError(
            f"{path} cannot be resumed: it holds no training state, as with a copy made by export"
        )
    if param_set:
        task = preset_named(param_set) if isinstance(param_set, str) else param_set
        changes = changes | {"task": task.task}
    params = changed(run.params, changes)
    for name in changes.keys() - {"episode_count", "device"}:
        if changes[name] != getattr(run.params, name, None):
            raise InputError(f"{name} cannot change on resume: only episode_count and device can")
    params.check()
    if params.episode_count < len(run.reward_tots):
        raise InputError(f"episode_count is below the {len(run.reward_tots):,} episodes in {path}")
    return run, params


def evaluate(
    run: Run | str | Path,
    games: int | None = None,
    *,
    output: str | Path | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """How good a run or a saved strategy is: `mean_return` and, where possible, `exact_return`.

    On a game that can be solved, it also finds the `mistakes`, and draws them to any `output`.
    Give `agent=` or `agent_file=` as in training, and `param_set=` for a file that an agent saved.
    """
    games, code = None if games is None else check_count("games", games), code_of(settings)
    source = strategy_path(run) if isinstance(run, str | Path) else run
    params = playing_settings(source, settings, code, default="1a")
    params = replace(params, seed=params.seed or 0)
    path = new_file(Path(output), IMAGES) if output else None

    from tetrislab.runs import build, evaluation, loading
    from tetrislab.saving.greedy import Player

    with build.torch_for_small_networks(params):
        board = loading.load_player(source, params, code)
        found = evaluation.Evaluation(Player(board.agent, board), params)
        games = games or found.as_good_as(10_000)
        result = found.sample(games, params.seed or 0, progress=True) | found.results
        result |= {"task": params.task, "greedy": found.is_greedy, "notes": found.notes}
        result["notes"] += unfinished(source)
        if found.log.moves:
            add_mistakes(result, found, path)
    if "exact_return" in result and result["optimal_return"] > 0:
        result["share_of_optimum"] = result["exact_return"] / result["optimal_return"]
    return result


def unfinished(source: Run | Path) -> list[str]:
    """A note on a run that was stopped before its end."""
    from tetrislab.saving.runfile import is_foreign, read_run

    if isinstance(source, Path) and is_foreign(source):
        return []
    run = read_run(source, groups=()) if isinstance(source, Path) else source
    played, count = len(run.reward_tots), run.params.episode_count
    if run.params.agent == "optimal" or played == count:
        return []
    return [f"Its training is unfinished: {played:,} of {count:,} episodes."]


def add_mistakes(result: dict[str, Any], evaluation: Evaluation, path: Path | None) -> None:
    import numpy as np

    from tetrislab.runs import mistakes

    player = evaluation.player
    found = mistakes.decisions_in(np.concatenate(evaluation.log.moves), evaluation.params)
    result["given_away"] = float(found.per_game @ found.given_away)
    result["mistakes"] = mistakes.worst(found, player)
    if path or in_notebook():
        from tetrislab.views import plots
        from tetrislab.views.mistakes import mistakes_figure

        beliefs = mistakes.beliefs(found, player)
        plots.publish(mistakes_figure(result, beliefs, player.board.tiles), path)
    result["plot"] = path and str(path)


def record(run: Run | str | Path, output: str | Path | None = None, **settings: Any) -> dict:
    """One game of a run or a saved strategy, as a GIF. A notebook shows it, and needs no file."""
    code = code_of(settings)
    source = strategy_path(run) if isinstance(run, str | Path) else run
    params = playing_settings(source, settings, code, default="1a")
    output = output or (None if in_notebook() else new_name("game", ".gif"))
    path = new_file(Path(output), (".gif",)) if output else None

    from tetrislab.runs import build, loading
    from tetrislab.views.recording import gif_of_game
    from tetrislab.views.shown_board import ShownBoard

    with build.torch_for_small_networks(params):
        board = loading.load_player(source, params, code, ShownBoard)
        gif = gif_of_game(board)
    if path:
        write_atomically(path, gif)
    if in_notebook():
        show(gif)
    return {"score": board.score, "moves": board.moves} | ({"file": str(path)} if path else {})


def solve(
    param_set: str | Params = "1a", *, output: str | Path | None = None, **game: Any
) -> dict[str, Any]:
    """The best possible expected return, `optimal_return`. `output` saves the strategy."""
    params = settings_for(param_set, game)
    for name in game.keys() - GAME:
        raise InputError(f"{name} has no effect on solve")
    refuse_without_search(params.game)
    path = output_file(Path(output), RUNS) if output else None

    from tetrislab.planning import agreement, solver

    if difference := agreement.departure(params.game):
        raise InputError(difference)
    run = solver.solve(params)
    if path:
        run.save(path)
    return run.results | ({"file": str(path)} if path else {})


def export(file: str | Path, output: str | Path | None = None, **settings: Any) -> dict[str, Any]:
    """A small copy of a run, which plays but cannot be resumed."""
    source, code = existing(Path(file)), code_of(settings)
    params = playing_settings(source, settings, code, default="1a")

    from tetrislab.saving.runfile import read_run

    run = read_run(source)
    path = output_file(Path(output) if output else new_name(run.params.task, ".h5"), RUNS)
    if settings:  # the results and the proof were made with the old ones
        from tetrislab.runs.loading import load_player
        from tetrislab.saving.greedy import Player
        from tetrislab.saving.strategy import make_proof

        board = load_player(source, replace(params, seed=0), code)
        run.arrays |= make_proof(Player(board.agent, board))
        run.params, run.results = changed(run.params, settings), {}
    run.save(path)
    return {"file": str(path)}


def load_agent(path: str | Path, **code: Any) -> Any:
    """A saved agent of any kind, greedy, ready to hand to a TGameBoard.

    Give `agent=` or `agent_file=` as in training.
    """
    from tetrislab.runs.loading import saved_agent
    from tetrislab.saving.runfile import read_run

    run, source = read_run(strategy_path(path)), code_of(code)
    for name in code:
        raise InputError(f"load_agent takes agent= and agent_file=, but not {name}=")
    return saved_agent(
        replace(run, params=replace(run.params, seed=None)), str(path), "cpu", source
    )
