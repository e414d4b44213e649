"""How a process that runs a student's code reports to `grade`: by lines of JSON in a file."""

import json
import os
import time
from typing import Any, BinaryIO


class Sender:
    def __init__(self, file: str) -> None:
        self.file = open(file, "a", encoding="utf-8", buffering=1)  # noqa: SIM115
        self.last_time = 0.0

    def send(self, **message: Any) -> None:
        """An empty message shows that turns still end. A few in each second are enough."""
        if message or time.monotonic() > self.last_time + 0.2:
            self.last_time = time.monotonic()
            self.file.write(json.dumps(message) + "\n")


def new_messages(file: BinaryIO) -> list[dict]:
    """Those that have been written in full since the last call."""
    whole, _, unfinished = file.read().rpartition(b"\n")
    file.seek(-len(unfinished), os.SEEK_CUR)
    return [json.loads(line) for line in whole.splitlines()]
