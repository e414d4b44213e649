"""Train to the end, with progress, checkpoints and a clean stop."""

import hashlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from tqdm import tqdm

from tetrislab.disk import remove_leftovers
from tetrislab.errors import DivergedError, InputError
from tetrislab.runs.build import torch_for_small_networks
from tetrislab.runs.evaluation import exact_results
from tetrislab.runs.trainer import MILESTONES, Trainer
from tetrislab.storage import Run, write_run

CHECKPOINTS = {episode for episode in MILESTONES if 1_000 <= episode <= 1_000_000}  # the course's
SECONDS_BETWEEN_SAVES = 20


@contextmanager
def claim(path: Path, new: bool = True) -> Iterator[Path]:
    """Be the only process that writes this file. A `new` one must not exist yet."""
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
    lock = FileLock(user_cache_path("tetrislab") / "locks" / name)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"{path} is being written by another run") from error
    try:
        if new and os.path.exists(path):
            raise InputError(f"{path} already exists: choose another output, or resume it")
        remove_leftovers(path)
        yield path
    finally:
        lock.release()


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


def train(trainer: Trainer, path: Path) -> tuple[Run, int]:
    """Train and save. Returns the run, and the signal that stopped it early or 0."""
    params = trainer.params
    with stop_requests() as stops, torch_for_small_networks(params):
        write_run(path, trainer.snapshot())  # finds an unwritable output before any training
        saved = shown = time.monotonic()
        saved_episode = trainer.episode
        bar = tqdm(
            mininterval=0.2 if sys.stderr.isatty() else 10,  # keeps a log file short
            miniters=0,
            desc=params.task,
            total=params.episode_count,
            initial=trainer.episode,
            unit=" ep",
        )
        try:
            while not (trainer.finished or stops):
                trainer.advance()
                now = time.monotonic()
                save = trainer.episode in CHECKPOINTS or now - saved > SECONDS_BETWEEN_SAVES
                if trainer.finished or stops or now - shown > 0.25:
                    shown = now
                    trainer.check_finite()
                    recent = trainer.returns[: max(1, trainer.episode)][-100:].mean()
                    bar.set_postfix_str(f"mean of last 100: {recent:.1f}", refresh=False)
                    bar.update(trainer.episode - bar.n)
                if save and not trainer.finished:
                    write_run(path, trainer.snapshot())
                    saved, saved_episode = time.monotonic(), trainer.episode
            run = trainer.snapshot()
        except DivergedError as error:
            raise InputError(f"{error}; {path} keeps episode {saved_episode:,}") from error
        except BaseException:
            if not trainer.is_ours:  # there are only rewards to save, and those are always whole
                write_run(path, trainer.snapshot())
            raise
        finally:
            bar.close()
        try:
            if not stops:
                run.results = exact_results(trainer.agent, params)
        finally:  # whatever goes wrong in judging the run, it is kept
            write_run(path, run)
    return run, stops[0] if stops else 0
