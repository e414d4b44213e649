"""Runs one agent's checks for `grade`, and writes each result to a file as a line of JSON."""

import gc
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from tetrislab.course.checks.plan import checks_of
from tetrislab.course.checks.subject import Subject


def main(kind: str, length: str, record_file: str, *agent_files: str) -> None:
    record = Path(record_file).open("a", encoding="utf-8", buffering=1)  # noqa: SIM115
    last_beat = 0.0

    def write(**entry: Any) -> None:
        record.write(json.dumps(entry) + "\n")

    def heartbeat() -> None:
        """An empty entry shows that turns still end."""
        nonlocal last_beat
        if time.monotonic() > last_beat + 0.2:
            last_beat = time.monotonic()
            write()

    gc.set_threshold(50_000)  # importing torch makes many objects and little garbage
    sys.argv = list(agent_files[:1])  # for a file that reads its command line
    checks = checks_of(kind, full=length == "full")
    subject = Subject(kind, [Path(file) for file in agent_files], checks, heartbeat=heartbeat)
    for check in checks:
        heartbeat()
        finding = subject.verdict(check)
        write(check=check, **vars(finding) if finding else {"status": "passed"})
    os._exit(0)  # do not wait for clean-up, or for an agent's threads


if __name__ == "__main__":
    main(*sys.argv[1:])
