"""A grade as text for the student, and as Gradescope's results.json."""

import textwrap
from collections import Counter
from typing import Any

from tetrislab.course.checks.subject import UNWRITTEN
from tetrislab.course.grading import FOR_A_PERSON, POINTS, Grade, Verdict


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
    if all(UNWRITTEN in verdict.message for verdict in verdicts):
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
