"""Runs one agent's checks for `grade`, and sends it each verdict."""

import gc
import os
import sys
from pathlib import Path

from tetrislab.course.checks.plan import checks_of
from tetrislab.course.checks.subject import Subject
from tetrislab.course.messages import Sender

NO_DEBUGGER = "breakpoint() is skipped here. It stops when you run: python -m pytest -x"


def main(kind: str, checks: str, message_file: str, *agent_files: str) -> None:
    send = Sender(message_file).send
    gc.set_threshold(50_000)  # importing torch makes many objects and little garbage
    sys.argv = list(agent_files[:1])  # for a file that reads its command line
    subject = Subject(kind, list(map(Path, agent_files)), checks_of(kind), report=send)
    sys.breakpointhook = lambda *_, **__: send(notice=NO_DEBUGGER)
    send()
    for check in checks.split(","):
        send(**vars(subject.verdict(check)) | {"error": None})
    os._exit(0)  # do not wait for clean-up, or for an agent's threads


if __name__ == "__main__":
    main(*sys.argv[1:])
