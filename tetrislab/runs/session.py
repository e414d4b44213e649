"""Takes a training to its end, with a progress bar, saves on the way and a clean stop."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from params import TABLES
from tetrislab.errors import DivergedError, InputError
from tetrislab.runs.progress import progress_bar
from tetrislab.runs.savetest import SaveTest
from tetrislab.runs.tablesize import size_in_words, table_size
from tetrislab.runs.training import CHECKPOINTS, Training
from tetrislab.saving.disk import discard
from tetrislab.saving.runfile import Run, write_run

SECONDS_BETWEEN_SAVES = 20
PATIENCE = 10  # after a slow save it waits so many times as long as that took


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM, so that the episode can end first. A second one stops at once."""
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    in_main = threading.current_thread() is threading.main_thread()
    previous = {s: signal.signal(s, note) for s in (signal.SIGINT, signal.SIGTERM) if in_main}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def train_to_end(
    training: Training,
    path: Path | None,
    stops: list[int],
    advance: Callable[[float], None] | None = None,
) -> Run:
    """Train until the end, or until there is something in `stops`. Saves to `path`, if any."""
    params, save_test, told = training.params, SaveTest(training), 0
    saved_episode, saved, cost = training.episode, time.monotonic(), 0.0
    is_new = path and not path.exists()
    if path and is_new:
        write_run(path, training.for_saving())  # finds an unwritable output before any training
    shown = time.monotonic()
    bar = progress_bar(None, params.task, params.episode_count, initial=saved_episode, unit=" ep")
    try:
        with bar:
            while not (training.finished or stops):
                (advance or training.advance)(save_test.until)
                save_test.step()
                for sentence in training.not_kept[told:]:
                    told += 1
                    tqdm.write(f"Warning: {sentence}", sys.stderr)
                now = time.monotonic()
                if training.finished or stops or now - shown > 0.25:
                    shown = now
                    training.check_finite()
                    bar.set_postfix_str(standing(training), refresh=False)
                    bar.update(training.episode - bar.n)
                # Each save replaces the last, so one straight after another would gain nothing.
                pause = SECONDS_BETWEEN_SAVES / (10 if training.episode in CHECKPOINTS else 1)
                if path and now - saved > max(pause, PATIENCE * cost) and not training.finished:
                    write_run(path, training.for_saving())
                    saved, saved_episode = time.monotonic(), training.episode
                    cost = saved - now
        if not (training.episode or stops):
            raise InputError("the agent exited before the end of its first episode")
        run = training.for_saving(is_final=not stops)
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


def standing(training: Training) -> str:
    text = f"mean of last 100: {training.returns[: max(1, training.episode)][-100:].mean():.1f}"
    if training.params.agent in TABLES:
        text += f", {size_in_words(*table_size(training.agent))}"
    return text
