"""The command `grade` in the handout: a student's own mark."""

from pathlib import Path
from typing import Any

from tetrislab.commands.result import Result
from tetrislab.saving.disk import check_writable, existing
from tetrislab.settings import check_ranges


def grade(path: str | Path, *, output: str | Path | None = None, **options: Any) -> Result:
    """The options are those of `mark_all`. Nothing is saved unless `output` names a folder."""
    check_ranges(options)
    path = existing(Path(path))
    if output:
        check_writable(Path(output))
    print(f"Checking {path.resolve().name} ...", flush=True)

    from tetrislab.course import feedback
    from tetrislab.course.marking import mark_own

    mark = mark_own(path, **options)
    lines = [feedback.summary(mark)]
    if output:
        feedback.save(mark, Path(output))
        lines.append(f"Saved this under {output}")
    return Result(feedback.results_json(mark), lines)
