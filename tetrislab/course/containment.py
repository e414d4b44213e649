"""Runs a process within limits on time, memory and files. It contains accidents, not attacks.

Time is processor time, so a busy machine changes no result.
"""

import contextlib
import math
import os
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

POLL_SECONDS = 0.05


class Limits(NamedTuple):
    seconds: float
    memory_mb: float
    files_mb: float
    stall_seconds: float = 60  # with no sign of progress, which counts as an endless loop
    idle_seconds: float = 300  # on the wall clock, with no use of the processor at all


class Stop(NamedTuple):
    """Why a process ended."""

    reason: str
    is_mistake: bool = False  # it would have happened on any machine, with any limits

    def __str__(self) -> str:
        return self.reason


def megabytes_under(folder: Path) -> float:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # the agent may be deleting it
                total += os.lstat(os.path.join(parent, name)).st_size
    return total / 1e6


def measure(family: list[psutil.Process], cpu_seconds: dict[int, float]) -> float:
    """Update each member's processor time. Returns the megabytes of memory that they use."""
    memory_mb = 0.0
    for member in family:
        # One that has ended cannot be measured. On macOS it raises ZombieProcess until reaped.
        with contextlib.suppress(psutil.Error):
            cpu_seconds[member.pid] = sum(member.cpu_times()[:2])
            memory_mb += member.memory_info().rss / 1e6
    return memory_mb


def run_contained(
    command: list[str],
    folder: Path,
    scratch: Path,
    environment: dict[str, str],
    has_progressed: Callable[[], bool],
    limits: Limits,
    cancelled: threading.Event,
) -> Stop:
    """Run in `folder`, inside `scratch`, until the process ends or must be ended."""
    nowhere = subprocess.DEVNULL
    allowed_mb = megabytes_under(scratch) + limits.files_mb
    process = psutil.Popen(
        command, cwd=folder, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere
    )
    family = [process]
    cpu_seconds: dict[int, float] = {}
    clock, polls, idle_polls = 0.0, 0, 0
    last_progress = math.inf  # starting Python is not the agent's doing
    try:
        while process.poll() is None and not cancelled.is_set():
            time.sleep(POLL_SECONDS)
            if polls % 10 == 0:  # this reads the whole process table, so it is done less often
                with contextlib.suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
            polls += 1
            memory_mb = measure(family, cpu_seconds)
            idle_polls = idle_polls + 1 if sum(cpu_seconds.values()) == clock else 0
            clock = sum(cpu_seconds.values())
            if has_progressed():
                last_progress = clock

            if memory_mb > limits.memory_mb:
                return Stop(f"the agent used over {limits.memory_mb:,.0f} MB of memory.")
            if megabytes_under(scratch) > allowed_mb:
                return Stop(f"the agent wrote over {limits.files_mb:,.0f} MB of files.")
            if clock - last_progress > limits.stall_seconds:
                reason = f"no turn ended for {limits.stall_seconds:.0f} s. It may loop forever."
                return Stop(reason, is_mistake=True)
            if clock > limits.seconds:
                return Stop(f"time ran out after {limits.seconds:,.0f} s on the processor.")
            if idle_polls * POLL_SECONDS > limits.idle_seconds:
                return Stop(f"the agent waited for something for {limits.idle_seconds:.0f} s.")
        status = process.poll() or 0  # negative if the system killed it
        return Stop(f"the agent's process ended abruptly, with status {status}.", status >= 0)
    finally:
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()
