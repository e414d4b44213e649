"""A mark as text for the student, and as Gradescope's results.json."""

import json
import textwrap
import threading
from pathlib import Path
from typing import Any

from params import POINTS
from tetrislab.course.checks.subject import CLASSES
from tetrislab.course.checks.verdict import Verdict
from tetrislab.course.checks.weights import LEARNS, PLAYS
from tetrislab.course.points import Mark
from tetrislab.saving.ownership import write_ours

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


def task_details(mark: Mark, task: str) -> str:
    """A check is listed under the first task that it counts toward."""
    verdicts = mark.of_task(task)
    lines = all_details([v for v in verdicts if v.task == task or mark.only_task])
    if earlier := sorted({str(v.task) for v in verdicts if not mark.only_task} - {task}):
        lines.append(f"  The checks under task {' and task '.join(earlier)} count here too.")
    return "\n".join(lines)


def heading(mark: Mark, task: str) -> str:
    """What could not be checked must not read as points that were lost."""
    points, unchecked = mark.points(task), mark.unchecked_points(task)
    most = POINTS[task]
    if unchecked and not points:
        return f"Task {task}: not checked. A person will give up to {unchecked:g} of {most:g}"
    more = f" so far. A person will give up to {unchecked:g} more" if unchecked else ""
    return f"Task {task}: {points:g} of {most:g}{more}"


def heading_2b(mark: Mark) -> str:
    if mark.score.unchecked:
        return f"Task 2b: not marked. A person will give up to {mark.score.unchecked:g}"
    return f"Task 2b: {mark.score.points:g} of {POINTS['2b']:g}"


def hints(mark: Mark) -> str:
    return "\n".join(all_details([one for one in mark.verdicts if one.status == "hint"]))


def last_lines(mark: Mark) -> list[str]:
    lines = [mark.note] if mark.note else []
    if checked := round(sum(POINTS[task] for task in mark.tasks) - mark.unchecked, 2):
        lines.insert(0, f"{mark.name}: {mark.total:g} of {checked:g} points from the checks.")
    elif mark.unchecked:
        lines.insert(0, f"{mark.name}: nothing could be checked.")
    if mark.unchecked:
        lines.append(f"Not checked, so left to a person: {mark.unchecked:g} more points.")
    if any(verdict.status == "blocked" and verdict.task for verdict in mark.verdicts):
        lines.append(
            "A failure costs its own share, or that of the checks it blocks if that is more."
        )
    if POINTS.get("1d") and not mark.only_task:
        lines.append("Task 1d, the discussion, is left to a person.")
    if mark.has_2b:
        lines.append(f"{heading_2b(mark)}. {mark.score.message}")
    return lines


def summary(mark: Mark) -> str:
    """The points alone. `mark_all` has printed one submission's verdicts as they came."""
    return "\n".join(["", *(heading(mark, task) for task in mark.tasks), *last_lines(mark)])


def text(mark: Mark) -> str:
    parts = [f"{heading(mark, task)}\n{task_details(mark, task)}\n" for task in mark.tasks]
    if advice := hints(mark):
        parts.append(f"{HINTS}\n{advice}\n")
    return "\n".join([*parts, *last_lines(mark), ""])


def gradescope_tests(mark: Mark) -> list[dict[str, Any]]:
    tests: list[dict[str, Any]] = []
    for task in mark.tasks:
        unchecked = mark.unchecked_points(task)
        name = heading(mark, task) if unchecked else f"Task {task}"
        tests.append({"name": name, "output": task_details(mark, task)})
        if checked := round(POINTS[task] - unchecked, 2):
            tests[-1] |= {"score": mark.points(task), "max_score": checked}
    if advice := hints(mark):
        tests.append({"name": HINTS, "output": advice})
    if mark.has_2b and mark.score.unchecked:
        tests.append({"name": heading_2b(mark), "output": mark.score.message})
    elif mark.has_2b:
        points = {"score": mark.score.points, "max_score": POINTS["2b"]}
        tests.append({"name": "Task 2b", "output": mark.score.message, **points})
    return tests


def results_json(mark: Mark) -> dict[str, Any]:
    results = {
        "score": round(mark.total + mark.score.points, 2),
        "output": "\n".join(last_lines(mark)),
        "tests": gradescope_tests(mark),
        **dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text"),
    }
    if (mean := mark.score.mean) is not None:
        results["leaderboard"] = [{"name": "Mean return in 2b", "value": round(mean, 1)}]
    return results


def save(mark: Mark, folder: Path) -> None:
    write_ours(folder / "feedback.txt", text(mark).encode(errors="replace"))
    write_ours(folder / "results.json", json.dumps(results_json(mark), indent=2).encode())
