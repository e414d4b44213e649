"""The command `grade` for an instructor: a class, or one submission."""

import sys
from pathlib import Path
from typing import Any

from tetrislab.commands.result import Result, table_lines
from tetrislab.errors import InputError
from tetrislab.saving.disk import check_writable, existing, new_name, scratch_folder


def grade_class(
    *words: str | Path, output: Path | None = None, deadline: str = "", **options: Any
) -> Result:
    paths = [existing(Path(word)) for word in words]
    if [path.name for path in paths] == ["grades.csv"]:
        if output or deadline or options:
            raise InputError("with grades.csv nothing is graded, so it takes no options")
        return renew(paths[0].parent)

    from tetrislab.instructor import classes, downloads

    folder = output or new_name("grades", "")
    due = classes.parse_deadline(deadline) if deadline else None
    with scratch_folder() as scratch:
        layout, students = downloads.find(paths, scratch, folder)
        print(f"Read as {layout}. Students: {len(students)}.", file=sys.stderr)
        check_writable(folder)
        marks = classes.grade_class(students, folder, due, **options)
    renewed = renew(folder)
    if len(marks) > 1:
        results = {mark.grade.name: mark.results() for mark in marks}
        return Result(renewed | {"layout": layout, "submissions": results}, renewed.lines)
    if len(renewed["final"]) == 1:
        marks[0].save(folder)
    return Result(marks[0].results(), [marks[0].summary(), renewed.lines[-1]])


def in_words(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:g}"


def renew(folder: Path) -> Result:
    from tetrislab.instructor.classes import publish
    from tetrislab.instructor.gradebook import AUTOMATIC, BY_HAND, name_in

    rows, files = publish(folder)
    typed = [key for key in (*BY_HAND.values(), "adjustment") if any(r.get(key) for r in rows)]
    head = ["name", *AUTOMATIC, "total", "not checked", "late", *typed, "final"]
    cells = [[in_words(row.get(key, "")) for key in head] for row in rows]
    saved = f"Saved {', '.join(file.name for file in files)} under {folder}, beside the feedback"
    data = {"output": str(folder), "final": {name_in(row): row["final"] for row in rows}}
    return Result(data, [*table_lines([head, *cells]), saved])
