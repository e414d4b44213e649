"""Runs one agent's checks for `grade`, and writes each verdict to a file as a line of JSON."""

import gc
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from tetrislab.course.checks.plan import checks_of
from tetrislab.course.checks.subject import Subject

NO_DEBUGGER = "breakpoint() is skipped here. It stops when you run: python -m pytest -x"


def main(kind: str, checks: str, record_file: str, *agent_files: str) -> None:
    record = Path(record_file).open("a", encoding="utf-8", buffering=1)  # noqa: SIM115
    last_time = 0.0

    def write(**entry: Any) -> None:
        """An empty entry shows that turns still end. A few in each second are enough."""
        nonlocal last_time
        if entry or time.monotonic() > last_time + 0.2:
            last_time = time.monotonic()
            record.write(json.dumps(entry) + "\n")

    gc.set_threshold(50_000)  # importing torch makes many objects and little garbage
    sys.argv = list(agent_files[:1])  # for a file that reads its command line
    subject = Subject(kind, list(map(Path, agent_files)), checks_of(kind), report=write)
    sys.breakpointhook = lambda *_, **__: write(notice=NO_DEBUGGER)
    write()
    for check in checks.split(","):
        write(**vars(subject.verdict(check)) | {"error": None})
    os._exit(0)  # do not wait for clean-up, or for an agent's threads


if __name__ == "__main__":
    main(*sys.argv[1:])
