"""Verdicts and points as text for the student."""

import textwrap
import threading
from typing import Any

import params
from tetrislab.course.checks.subject import CLASSES
from tetrislab.course.checks.verdict import Verdict
from tetrislab.course.checks.weights import LEARNS, PLAYS
from tetrislab.course.grading import POINTS, Grade

INDENT = " " * 14
HINTS = "Hints, which cost no points"


def price(verdict: Verdict) -> str:
    if verdict.status not in ("failed", "blocked") or verdict.cost == PLAYS:
        return ""
    if verdict.cost == LEARNS:
        return " (leaves a quarter)"
    return f" ({'worth' if verdict.blocker else 'costs'} {verdict.cost:.0%})"


def details(verdict: Verdict, earlier: list[Verdict]) -> list[str]:
    """A line for the check, and its message unless that was the last one shown."""
    is_repeated = [str(other) for other in earlier if other.happened][-1:] == [str(verdict)]
    if verdict.unwritten:
        return [] if is_repeated else [f"  {verdict.happened}"]
    status = "FAILED" if verdict.status == "failed" else verdict.status
    agent = "" if verdict.task else f"{CLASSES[verdict.check.partition('_')[0]]}: "
    lines = [f"  {status:12}{agent}{verdict.title}{price(verdict)}"]
    for line in [] if is_repeated else str(verdict).splitlines():
        lines += textwrap.wrap(line, 100, initial_indent=INDENT, subsequent_indent=" " * 24)
    if verdict.printed and verdict.status in ("failed", "hint"):
        lines.append(f"{INDENT}The last lines that your agent printed:")
        lines += [f"{INDENT}  {line}" for line in verdict.printed.splitlines()]
    return lines


def all_details(verdicts: list[Verdict]) -> list[str]:
    return [line for i, verdict in enumerate(verdicts) for line in details(verdict, verdicts[:i])]


class Printer:
    """Prints one submission's verdicts as they come, from the threads that wait for them."""

    def __init__(self) -> None:
        self.lock, self.kind = threading.Lock(), ""
        self.verdicts: list[Verdict] = []
        self.notices: set[str] = set()

    def show(self, kind: str, news: Verdict | str) -> None:
        with self.lock:
            lines = []
            if isinstance(news, str):
                lines = [] if news in self.notices else [f"  {news}"]
                self.notices.add(news)
            elif news.task or news.status == "hint":
                lines = details(news, self.verdicts)
                self.verdicts.append(news)
            if lines and kind != self.kind:
                self.kind, lines = kind, ["", CLASSES[kind], *lines]
            if lines:
                print(*lines, sep="\n", flush=True)


def task_details(grade: Grade, task: str) -> str:
    """A check is listed under the first task that it counts toward."""
    verdicts = grade.of_task(task)
    lines = all_details([v for v in verdicts if v.task == task or grade.only_task])
    if earlier := sorted({str(v.task) for v in verdicts if not grade.only_task} - {task}):
        lines.append(f"  The checks under task {' and task '.join(earlier)} count here too.")
    return "\n".join(lines)


def heading(grade: Grade, task: str) -> str:
    """What could not be checked must not read as points that were lost."""
    points, unchecked = grade.points(task), grade.unchecked_points(task)
    most = POINTS[task]
    if unchecked and not points:
        return f"Task {task}: not checked. A person will give up to {unchecked:g} of {most:g}"
    more = f" so far. A person will give up to {unchecked:g} more" if unchecked else ""
    return f"Task {task}: {points:g} of {most:g}{more}"


def hints(grade: Grade) -> str:
    return "\n".join(all_details([one for one in grade.verdicts if one.status == "hint"]))


def summary(grade: Grade) -> list[str]:
    lines = [grade.note] if grade.note else []
    if checked := round(sum(POINTS[task] for task in grade.tasks) - grade.unchecked, 2):
        lines.insert(0, f"{grade.name}: {grade.total:g} of {checked:g} points from the checks.")
    elif grade.unchecked:
        lines.insert(0, f"{grade.name}: nothing could be checked.")
    if grade.unchecked:
        lines.append(f"Not checked, so left to a person: {grade.unchecked:g} more points.")
    if any(verdict.status == "blocked" and verdict.task for verdict in grade.verdicts):
        lines.append(
            "A failure costs its own share, or that of the checks it blocks if that is more."
        )
    if params.POINTS.get("1d") and not grade.only_task:
        lines.append("Task 1d, the discussion, is left to a person.")
    return lines


def text(grade: Grade) -> str:
    parts = [f"{heading(grade, task)}\n{task_details(grade, task)}\n" for task in grade.tasks]
    if advice := hints(grade):
        parts.append(f"{HINTS}\n{advice}\n")
    return "\n".join(parts)


def gradescope_tests(grade: Grade) -> list[dict[str, Any]]:
    tests: list[dict[str, Any]] = []
    for task in grade.tasks:
        unchecked = grade.unchecked_points(task)
        name = heading(grade, task) if unchecked else f"Task {task}"
        tests.append({"name": name, "output": task_details(grade, task)})
        if checked := round(POINTS[task] - unchecked, 2):
            tests[-1] |= {"score": grade.points(task), "max_score": checked}
    if advice := hints(grade):
        tests.append({"name": HINTS, "output": advice})
    return tests
