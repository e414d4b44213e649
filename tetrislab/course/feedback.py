"""A grade as text for the student, as Gradescope's results.json, and as a row in a class's CSV."""

import csv
import io
import json
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

from tetrislab.course.grading import FOR_A_PERSON, POINTS, Grade, Verdict
from tetrislab.disk import write_atomically


def details(verdicts: list[Verdict]) -> str:
    lines, said = [], set()
    for verdict in verdicts:
        status = "FAILED" if verdict.status == "failed" else verdict.status
        lines.append(f"  {status:12}{verdict.title}")
        if verdict.message not in said:
            said.add(verdict.message)
            lines += [
                textwrap.fill(line, 100, initial_indent=" " * 14, subsequent_indent=" " * 24)
                for line in verdict.message.splitlines()
            ]
    return "\n".join(lines)


def task_details(grade: Grade, task: str) -> str:
    """A line per check, but one reason that stops many is given once."""
    verdicts = grade.of_task(task)
    if all("is not implemented" in verdict.message for verdict in verdicts):
        return f"  {verdicts[0].message}"
    stopped = Counter(
        (v.status, v.message) for v in verdicts if v.status in ("blocked", "not checked")
    )
    many = {reason: count for reason, count in stopped.items() if count > 3}
    shown = [verdict for verdict in verdicts if (verdict.status, verdict.message) not in many]
    return details(shown + [Verdict("", f"{n} checks", task, *why) for why, n in many.items()])


def hints(grade: Grade) -> str:
    return details([verdict for verdict in grade.of_task(None) if verdict.status == "hint"])


def summary(grade: Grade) -> str:
    lines = [f"{grade.name}: {grade.total:g} of {sum(POINTS.values())} points from the checks."]
    lines += [grade.note] if grade.note else []
    if grade.unchecked:
        lines.append(f"Not checked, so left to a person: {grade.unchecked:g} more points.")
    lines += [f"Task {task} ({worth}) is left to a person." for task, worth in FOR_A_PERSON.items()]
    return "\n".join(lines)


def text(grade: Grade) -> str:
    parts = [
        f"Task {task}: {grade.points(task):g} of {points}\n{task_details(grade, task)}"
        for task, points in POINTS.items()
    ]
    if advice := hints(grade):
        parts.append(f"Hints, which cost no points\n{advice}")
    return "\n\n".join([*parts, summary(grade)]) + "\n"


def gradescope(grade: Grade) -> dict[str, Any]:
    tests: list[dict[str, Any]] = []
    for task, points in POINTS.items():
        tests.append({"name": f"Task {task}", "output": task_details(grade, task)})
        if grade.points(task, ("not checked",)):
            tests[-1]["name"] += " (partly not checked)"
        tests[-1] |= {"score": grade.points(task), "max_score": points}
    if advice := hints(grade):
        tests.append({"name": "Hints, which cost no points", "output": advice})
    formats = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}
    return {"score": grade.total, "output": summary(grade), "tests": tests, **formats}


def write_files(grade: Grade, folder: Path) -> None:
    write_atomically(folder / "feedback.txt", text(grade).encode(errors="replace"))
    write_atomically(folder / "results.json", json.dumps(gradescope(grade), indent=2).encode())


def as_text(cell: str) -> str:
    """A spreadsheet would read "=1+1" as a formula and "007" as a number."""
    return cell if not cell or cell[0].isalpha() else f"'{cell}"


def write_class_table(grades: list[Grade], path: Path) -> list[list[str]]:
    """Write the CSV. Returns its rows, without the list of failed checks."""
    head = ["name", *POINTS, "total", "not checked", "note"]
    rows, buffer = [head], io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    writer.writerow([*head, "failed checks"])
    for grade in grades:
        numbers = [f"{n:g}" for n in (*map(grade.points, POINTS), grade.total, grade.unchecked)]
        failed = [v.check.removeprefix("test_") for v in grade.verdicts if v.status == "failed"]
        writer.writerow([as_text(grade.name), *numbers, as_text(grade.note), " ".join(failed)])
        rows.append([grade.name, *numbers, grade.note])
    write_atomically(path, buffer.getvalue().encode("utf-8-sig", errors="replace"))
    return rows
