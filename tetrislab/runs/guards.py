"""Keeps a training's file from a second writer, and its last episode from Ctrl-C."""

import hashlib
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from tetrislab.errors import InputError
from tetrislab.saving.disk import remove_leftovers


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
