"""Runs a process within limits on time, memory and files. It contains accidents, not attacks."""

import contextlib
import os
import subprocess
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

TOO_SLOW = (
    "time ran out while the agent was still making moves. Grade again with a higher time_limit."
)


class Limits(NamedTuple):
    seconds: float
    stall_seconds: float  # with no sign of progress
    memory_mb: float
    files_mb: float


def megabytes_under(folder: Path) -> float:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # the agent may be deleting it
                total += os.lstat(os.path.join(parent, name)).st_size
    return total / 1e6


def run_contained(
    command: list[str],
    folder: Path,
    scratch: Path,
    environment: dict[str, str],
    progress_file: Path,
    limits: Limits,
    cancelled: threading.Event,
) -> str:
    """Run in `folder`, inside `scratch`, until the process ends or must be ended. Returns why."""
    nowhere = subprocess.DEVNULL
    allowed_mb = megabytes_under(scratch) + limits.files_mb
    process = psutil.Popen(
        command, cwd=folder, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere
    )
    family = [process]
    clock = cpu = last_progress = 0.0
    progress_size = polls = 0
    try:
        while process.poll() is None and not cancelled.is_set():
            before = time.monotonic()
            time.sleep(0.05)
            try:
                if polls % 10 == 0:  # this reads the whole process table, so it is done less often
                    family = [process, *process.children(recursive=True)]
                polls += 1
                family = [member for member in family if member.is_running()]
                memory_mb = sum(member.memory_info().rss for member in family) / 1e6
                used, cpu = -cpu, sum(sum(member.cpu_times()[:2]) for member in family)
            except psutil.Error:
                continue
            # Time spent waiting for a busy processor is not the student's; time spent asleep is.
            waited, used = time.monotonic() - before, used + cpu
            clock += min(used, waited) if used > 0 else waited
            size = progress_file.stat().st_size if progress_file.exists() else 0
            if size != progress_size or not size:
                progress_size, last_progress = size, clock

            if memory_mb > limits.memory_mb:
                return f"the agent used more than {limits.memory_mb:,.0f} MB of memory."
            if megabytes_under(scratch) > allowed_mb:
                return f"the agent wrote more than {limits.files_mb:,.0f} MB of files."
            stalled = clock - last_progress
            if stalled > limits.stall_seconds or (
                clock > limits.seconds and stalled > limits.stall_seconds / 2
            ):
                return f"no turn ended for {stalled:.0f} s (time limit). It may loop forever."
            if clock > limits.seconds and (stalled < 0.5 or not size):
                return TOO_SLOW
        return f"the agent's process ended abruptly, with status {process.poll()}."
    finally:
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()
