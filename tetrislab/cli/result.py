"""What a command hands back, and where it may write."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from tetrislab.disk import check_writable
from tetrislab.errors import InputError

IMAGES = (".png", ".svg", ".pdf")
RUNS = (".h5", ".hdf5")


class Result(NamedTuple):
    data: dict[str, Any]  # for --json
    lines: list[str]  # for people
    status: int = 0


def new_name(stem: str, suffix: str) -> Path:
    """A free name under runs/: the process number tells simultaneous runs apart."""
    name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    while os.path.exists(path := Path("runs", name + suffix)):
        name += "_"
    return path


def existing(path: Path) -> Path:
    """Refuses a mistyped name before anything slow is imported."""
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file or folder")
    return path


def output_file(path: Path, suffixes: tuple[str, ...]) -> Path:
    """The path, once it is known to have a fitting ending and a folder that can be written in."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"output={path} must end in {' or '.join(suffixes)}")
    if suffixes == RUNS and os.path.exists(path):
        raise InputError(
            f"{path} already exists: choose another output, or go on with resume={path}"
        )
    check_writable(path.parent)
    return path


def table_lines(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def optimum_lines(results: dict[str, Any]) -> list[str]:
    if "optimal_return" not in results:
        return []
    optimum = results["optimal_return"]
    if "exact_return" not in results:
        return [f"The optimum is {optimum:.2f}."]
    exact = results["exact_return"]
    share = f" ({exact / optimum:.1%} of it)" if optimum > 0 and exact >= 0 else ""
    return [f"The optimum is {optimum:.2f}. The greedy policy's exact value is {exact:.2f}{share}."]
