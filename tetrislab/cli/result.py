"""What a command hands back, and helpers for its text."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from tetrislab.notebook import in_notebook


class Result(NamedTuple):
    data: dict[str, Any]  # for --json
    lines: list[str]  # for people
    status: int = 0


def program() -> str:
    """How the user started us, for the commands that we suggest."""
    if in_notebook():
        return "%run tetris.py"
    if Path(sys.argv[0]).stem == "tetrislab":
        return "tetrislab"
    python = Path(sys.executable)
    nearby = python.is_relative_to(Path.cwd())  # a .venv that may not be activated
    return f"{quoted(python.relative_to(Path.cwd())) if nearby else 'python'} {quoted(sys.argv[0])}"


def quoted(word: object) -> str:
    """A word that the user's shell will pass on as it is."""
    return (
        subprocess.list2cmdline([str(word)]) if sys.platform == "win32" else shlex.quote(str(word))
    )


def table_lines(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]
