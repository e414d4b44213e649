"""What a command returns."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from tetrislab.notebook import in_notebook


class Result(dict[str, Any]):
    """The keys of --json. `lines` say the same to a person, and `status` to the shell."""

    def __init__(self, data: dict[str, Any], lines: list[str], status: int = 0) -> None:
        super().__init__(data)
        self.lines, self.status = lines, status


def command_line(*words: str) -> str:
    """A command for the user to type next, begun as they began this one."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    if in_notebook():
        return join(["%run", "tetris.py", *words])
    if Path(sys.argv[0]).stem == "tetrislab":
        return join(["tetrislab", *words])
    python = Path(sys.executable)
    is_nearby = python.is_relative_to(Path.cwd())  # a .venv that may not be activated
    name = str(python.relative_to(Path.cwd())) if is_nearby else "python"
    return join([name, sys.argv[0], *words])


def table_lines(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]
