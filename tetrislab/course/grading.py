"""Runs the checks on submissions, each agent in a process of its own, and gives the points."""

import json
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from gameboardClass import TGameBoard
from tetrislab.course.checks import test_dqn, test_table
from tetrislab.course.checks.subject import title
from tetrislab.course.containment import TOO_SLOW, Limits, run_contained
from tetrislab.course.copying import copy
from tetrislab.course.submissions import Submission
from tetrislab.sources import ROOT

POINTS = {"1a": 3, "1b": 1, "1c": 1, "2a": 4}
FOR_A_PERSON = {"1d": "1 point, for the discussion", "2b": "2 optional points"}
MODULES = {"table": test_table, "dqn": test_dqn}


@dataclass(frozen=True)
class Verdict:
    check: str
    title: str
    task: str | None  # None for a hint
    status: str = ""  # passed, failed, hint, blocked or not checked
    message: str = ""


@dataclass
class Grade:
    """A task's checks share its points equally."""

    name: str
    verdicts: list[Verdict]
    note: str

    def of_task(self, task: str | None) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.task == task]

    def points(self, task: str, statuses: tuple[str, ...] = ("passed", "hint")) -> float:
        verdicts = self.of_task(task)
        return round(POINTS[task] * sum(v.status in statuses for v in verdicts) / len(verdicts), 2)

    @property
    def total(self) -> float:
        return round(sum(map(self.points, POINTS)), 2)

    @property
    def unchecked(self) -> float:
        """The points that a person must decide."""
        return round(sum(self.points(task, ("not checked",)) for task in POINTS), 2)


def planned(kind: str, full: bool) -> list[Verdict]:
    """One agent's checks, in the order in which they run."""
    plan = []
    for name, check in vars(MODULES[kind]).items():
        if name.startswith("test_"):
            marks = [mark.name for mark in check.pytestmark]
            task = next((task for task in POINTS if f"task{task}" in marks), None)
            if full or "full" not in marks:
                plan.append(Verdict(name, title(check), task))
    return plan


def check_agent(
    submission: Submission, kind: str, full: bool, limits: Limits, cancelled: threading.Event
) -> list[Verdict]:
    plan = planned(kind, full)
    if not submission.agent_file:
        return [replace(v, status="not checked", message=submission.note) for v in plan]
    with tempfile.TemporaryDirectory(prefix="tetrislab-", ignore_cleanup_errors=True) as scratch:
        # Deep down, so that deleting "../.." still deletes only this copy.
        folder, record = Path(scratch, *"abcdef", "submission"), Path(scratch, "record.jsonl")
        folder.mkdir(parents=True)
        try:
            agent_file = copy(submission.agent_file, submission.is_loose, folder)
        except OSError as error:
            return [replace(v, status="not checked", message=f"cannot copy: {error}") for v in plan]
        module = Path(str(MODULES[kind].__file__))
        command = [sys.executable, "-P", "-m", "pytest", str(module), "-s", "--assert=plain"]
        command += ["-c", str(module.with_name("pytest.ini")), "-p", "no:cacheprovider", "--tb=no"]
        command += [f"--agent-file={agent_file}", f"--record={record}"]
        environment = os.environ | {
            "PYTHONPATH": str(ROOT),
            "PYTEST_ADDOPTS": "--full" if full else "",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONUTF8": "1",
            "SDL_VIDEODRIVER": "dummy",
            **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
            **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], scratch),
        }
        why = run_contained(command, folder, Path(scratch), environment, record, limits, cancelled)
        lines = record.read_text("utf-8").split("\n")[:-1] if record.exists() else []
    entries = {entry["check"]: entry for entry in map(json.loads, lines) if entry}
    return ended_early(plan, entries, why if entries else f"{TOO_SLOW} No check began.")


def ended_early(plan: list[Verdict], entries: dict[str, dict[str, str]], why: str) -> list[Verdict]:
    """The recorded verdicts. If some are missing, the first of them gets the blame for `why`."""
    verdicts, blamed = [], None
    for verdict in plan:
        entry = entries.get(verdict.check, {})
        if "message" in entry:
            status, message = entry["status"], entry["message"]
        elif why.startswith(TOO_SLOW) or (blamed and not blamed.task):
            status, message = "not checked", why
        elif blamed:
            status, message = "blocked", f'first fix "{blamed.title}".'
        else:
            blamed, status, message = (
                verdict,
                "failed" if verdict.task else "hint",
                f"Stopped: {why}",
            )
        verdicts.append(replace(verdict, status=status, message=message))
    return verdicts


def grade_all(
    found: list[Submission],
    workers: int = -1,
    full: bool = False,
    time_limit: float | None = None,
    memory_limit: float = 4000,
    file_limit: float = 200,
) -> Iterator[Grade]:
    """Each submission's grade, in order."""
    TGameBoard(4, 4, 2, 1, None, 0).fn_drop()  # compile here, not on a student's time
    seconds = time_limit or (3600 if full else 26)
    cancelled = threading.Event()
    limits = Limits(seconds, min(seconds / 3, 120), memory_limit, file_limit)
    jobs = (
        delayed(check_agent)(submission, kind, full, limits, cancelled)
        for submission in found
        for kind in MODULES
    )
    try:
        results = Parallel(workers, prefer="threads", return_as="generator", batch_size=1)(jobs)
        for submission in tqdm(found, "grading", unit=" submissions", disable=len(found) == 1):
            yield Grade(submission.name, [*next(results), *next(results)], submission.note)
    finally:
        cancelled.set()
