"""A grade as text for the student, and as Gradescope's results.json."""

import textwrap
from collections import Counter
from typing import Any

import params
from tetrislab.course.checks.weights import LEARNS, PLAYS
from tetrislab.course.grading import POINTS, Grade, Verdict


def price(verdict: Verdict) -> str:
    if verdict.status not in ("failed", "blocked") or verdict.cost == PLAYS:
        return ""
    return " (leaves a quarter)" if verdict.cost == LEARNS else f" (costs {verdict.cost:.0%})"


def details(verdicts: list[Verdict]) -> str:
    lines, said = [], set()
    for verdict in verdicts:
        status = "FAILED" if verdict.status == "failed" else verdict.status
        lines.append(f"  {status:12}{verdict.title}{price(verdict)}")
        if verdict.message not in said:
            said.add(verdict.message)
            lines += [
                textwrap.fill(line, 100, initial_indent=" " * 14, subsequent_indent=" " * 24)
                for line in verdict.message.splitlines()
            ]
    return "\n".join(lines)


def task_details(grade: Grade, task: str) -> str:
    """A line for each check, but one reason that stops many is given once."""
    verdicts = grade.of_task(task)
    if all(verdict.unwritten for verdict in verdicts):
        return f"  {verdicts[0].happened}"
    own = [verdict for verdict in verdicts if verdict.task == task]
    stopped = Counter((v.status, v.happened) for v in own if v.status in ("blocked", "not checked"))
    many = {reason: count for reason, count in stopped.items() if count > 3}
    shown = [verdict for verdict in own if (verdict.status, verdict.happened) not in many]
    lines = [details(shown + [Verdict("", f"{n} checks", task, *why) for why, n in many.items()])]
    if earlier := sorted({str(verdict.task) for verdict in verdicts} - {task}):
        lines.append(f"  The checks under task {' and task '.join(earlier)} count here too.")
    return "\n".join(filter(None, lines))


def standing(grade: Grade, task: str) -> str:
    """What could not be checked must not read as points that were lost."""
    points, unchecked = grade.points(task), grade.unchecked_points(task)
    if not unchecked:
        return f"{points:g} of {POINTS[task]:g}"
    if not points:
        return f"not checked. A person will give up to {unchecked:g} of {POINTS[task]:g}"
    return f"{points:g} of {POINTS[task]:g} so far. A person will give up to {unchecked:g} more"


def hints(grade: Grade) -> str:
    return details([verdict for verdict in grade.of_task(None) if verdict.status == "hint"])


def summary(grade: Grade) -> str:
    checked = round(sum(POINTS.values()) - grade.unchecked, 2)
    lines = [f"{grade.name}: {grade.total:g} of {checked:g} points from the checks."]
    if not checked:
        lines = [f"{grade.name}: nothing could be checked."]
    lines += [grade.note] if grade.note else []
    if grade.unchecked:
        lines.append(f"Not checked, so left to a person: {grade.unchecked:g} more points.")
    if params.POINTS.get("1d"):
        lines.append("Task 1d, the discussion, is left to a person.")
    return "\n".join(lines)


def text(grade: Grade) -> str:
    parts = [
        f"Task {task}: {standing(grade, task)}\n{task_details(grade, task)}" for task in POINTS
    ]
    if advice := hints(grade):
        parts.append(f"Hints, which cost no points\n{advice}")
    return "\n\n".join([*parts, summary(grade)]) + "\n"


def gradescope(grade: Grade) -> dict[str, Any]:
    tests: list[dict[str, Any]] = []
    for task, points in POINTS.items():
        test: dict[str, Any] = {"name": f"Task {task}", "output": task_details(grade, task)}
        if unchecked := grade.unchecked_points(task):
            test["name"] += f": {standing(grade, task)}"
        if checked := round(points - unchecked, 2):
            test |= {"score": grade.points(task), "max_score": checked}
        tests.append(test)
    if advice := hints(grade):
        tests.append({"name": "Hints, which cost no points", "output": advice})
    formats = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}
    return {"score": grade.total, "output": summary(grade), "tests": tests, **formats}
