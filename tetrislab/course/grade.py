"""The command `grade` in the handout: a student's own mark."""

from pathlib import Path
from typing import Any

from tetrislab.commands.result import Result
from tetrislab.saving.disk import existing, new_name


def grade(path: str | Path, *, output: Path | None = None, **options: Any) -> Result:
    path, folder = existing(Path(path)), output or new_name("grades", "")

    from tetrislab.course.handin import check

    mark = check(path, **options)
    mark.save(folder)
    return Result(mark.results(), [mark.text(), f"Saved this under {folder}"])
