"""The folder that `grade` writes: each student's feedback, and the class's table."""

import contextlib
import csv
import io
import itertools
import json
from pathlib import Path

from tetrislab.course import feedback
from tetrislab.course.checks.subject import UNWRITTEN
from tetrislab.course.grading import POINTS, Grade
from tetrislab.disk import write_atomically

HEAD = ["name", *POINTS, "total", "not checked", "note"]


def set_aside(folder: Path) -> Path | None:
    """Move an earlier grading's files, which may hold a person's marks, to a new subfolder."""
    places = [file.parent for p in ("feedback.txt", "*/feedback.txt") for file in folder.glob(p)]
    places = [place for place in places if (place / "results.json").exists()]
    files = [place / name for place in places for name in ("feedback.txt", "results.json")]
    files += folder.glob("grades.csv")
    if not files:
        return None
    names = (folder / "earlier" / str(number) for number in itertools.count(1))
    aside = next(name for name in names if not name.exists())
    for file in files:
        target = aside / file.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.rename(target)
    for place in places:
        with contextlib.suppress(OSError):  # it holds other files
            place.rmdir()
    return aside


def write_feedback(grade: Grade, folder: Path) -> None:
    results = json.dumps(feedback.gradescope(grade), indent=2)
    write_atomically(folder / "feedback.txt", feedback.text(grade).encode(errors="replace"))
    write_atomically(folder / "results.json", results.encode())


def note(grade: Grade) -> str:
    """Which file was graded, and what kept an agent from playing or left a check to a person."""
    parts = [grade.note]
    for verdict in grade.verdicts:
        cannot_play = verdict.check.endswith("_plays") and verdict.status == "failed"
        if verdict.task and (cannot_play or verdict.status == "not checked"):
            happened = verdict.message.partition("Happened: ")[2] or verdict.message
            parts.append(happened.partition("\n")[0])
    return " | ".join(dict.fromkeys(filter(None, parts)))


def row(grade: Grade) -> list[str]:
    """The cells under HEAD."""
    numbers = *map(grade.points, POINTS), grade.total, grade.unchecked
    return [grade.name, *(f"{number:g}" for number in numbers), note(grade)]


def as_text(cell: str) -> str:
    """A spreadsheet would read "=1+1" as a formula and "007" as a number."""
    return cell if not cell or cell[0].isalpha() else f"'{cell}"


def write_table(grades: list[Grade], folder: Path) -> None:
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    writer.writerow([*HEAD, "failed checks"])
    for grade in grades:
        name, *numbers, remark = row(grade)
        failed = [
            verdict.check.removeprefix("test_")
            for verdict in grade.verdicts
            if verdict.task and verdict.status == "failed" and UNWRITTEN not in verdict.message
        ]
        writer.writerow([as_text(name), *numbers, as_text(remark), " ".join(failed)])
    write_atomically(folder / "grades.csv", buffer.getvalue().encode("utf-8-sig", errors="replace"))
