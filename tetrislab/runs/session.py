"""Takes a training to its end, with a progress bar, saves on the way and a clean stop."""

import contextlib
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from params import Params
from tetrislab.errors import DivergedError, InputError
from tetrislab.planning.solver import optimal_return
from tetrislab.runs.progress import progress_bar
from tetrislab.runs.training import CHECKPOINTS, Training
from tetrislab.saving.disk import discard
from tetrislab.saving.runfile import Run, write_run

SECONDS_BETWEEN_SAVES = 20
PATIENCE = 10  # after a slow save it waits so many times as long as that took


def prepare_for_the_end(params: Params) -> None:
    """Compiled training leaves Python free, so a thread does this meanwhile."""
    with contextlib.suppress(Exception):  # what fails here fails again where it is needed
        optimal_return(params.game)
        import_module("matplotlib.backends.backend_agg")
        import_module("matplotlib.figure")


def train(
    training: Training,
    path: Path | None,
    stops: list[int],
    advance: Callable[[], None] | None = None,
) -> Run:
    """Train until the end, or until there is something in `stops`. Saves to `path`, if any."""
    params = training.params
    saved_episode, saved, cost = training.episode, time.monotonic(), 0.0
    is_new = path and not path.exists()
    if path:
        write_run(path, training.snapshot())  # finds an unwritable output before any training
    shown = time.monotonic()
    bar = progress_bar(None, params.task, params.episode_count, initial=saved_episode, unit=" ep")
    helper = threading.Thread(target=prepare_for_the_end, args=[params], daemon=True)
    try:
        with bar:
            while not (training.finished or stops):
                was_compiled = bool(training.loop)
                (advance or training.advance)()
                if training.loop and not was_compiled:
                    bar.unpause()  # compiling says nothing of the time that is left
                if path and training.loop and training.episode >= 10_000 and not helper.ident:
                    helper.start()
                now = time.monotonic()
                if training.finished or stops or now - shown > 0.25:
                    shown = now
                    training.check_finite()
                    recent = training.returns[: max(1, training.episode)][-100:].mean()
                    bar.set_postfix_str(f"mean of last 100: {recent:.1f}", refresh=False)
                    bar.update(training.episode - bar.n)
                # Each save replaces the last, so one straight after another would gain nothing.
                pause = SECONDS_BETWEEN_SAVES / (10 if training.episode in CHECKPOINTS else 1)
                if path and not training.finished and now - saved > max(pause, PATIENCE * cost):
                    write_run(path, training.snapshot())
                    saved, saved_episode = time.monotonic(), training.episode
                    cost = saved - now
        if helper.ident:
            helper.join()
        run = training.snapshot(judge=not stops)
    except DivergedError as error:
        kept = f"; {path} keeps episode {saved_episode:,}" if path else ""
        raise InputError(f"{error}{kept}") from error
    except Exception:
        if path and is_new and not saved_episode:  # it holds nothing, and would block a new try
            discard(path)
        raise
    run.stop_signal = stops[0] if stops else 0
    if path:
        write_run(path, run)
    if not stops:
        try:
            training.end()
        except Exception as error:
            run.notes.append(f"The run is complete, but the agent's last turn gave {error!r}.")
    return run
