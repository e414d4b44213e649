"""Runs the checks on submissions, each agent in a process of its own, and gives the points."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace

from joblib import Parallel, delayed
from tqdm import tqdm

import params
from gameboardClass import TGameBoard
from tetrislab.course.checks.plan import checks_of
from tetrislab.course.checks.subject import CLASSES, Finding, title
from tetrislab.course.checks.weights import DQN, PLAYS, TABLE, WEIGHTS, share_earned
from tetrislab.course.containment import Limits, Stop
from tetrislab.course.copying import run_on_copy
from tetrislab.course.submissions import Submission

POINTS = {task: points for task, points in params.POINTS.items() if task in TABLE + DQN}
STALL_SECONDS = 60  # a turn that takes longer counts as an endless loop


@dataclass(frozen=True)
class Verdict:
    check: str
    title: str  # what the agent should do
    task: str | None  # the task under which it is listed; None for a hint
    status: str = ""  # passed, failed, hint, blocked or not checked
    happened: str = ""
    expected: str = ""
    revisit: str = ""
    example: str = ""
    unwritten: bool = False  # it failed because the agent is still a stub
    crashed: bool = False
    mistake: str = ""  # a few plain words for what a failure means
    cost: float | str = PLAYS  # as in checks/weights.py
    later_tasks: tuple[str, ...] = ()  # it counts toward these too

    @property
    def message(self) -> str:
        return str(Finding(self.status, self.happened, self.expected, self.revisit, self.example))


@dataclass
class Grade:
    name: str
    verdicts: list[Verdict]
    note: str

    def of_task(self, task: str | None) -> list[Verdict]:
        return [v for v in self.verdicts if task in (v.task, *v.later_tasks)]

    def points_if(self, task: str, passing: tuple[str, ...]) -> float:
        costs = [verdict.cost for verdict in self.of_task(task) if verdict.status not in passing]
        return round(POINTS[task] * share_earned(costs), 2)

    def points(self, task: str) -> float:
        return self.points_if(task, ("passed",))

    def unchecked_points(self, task: str) -> float:
        """The further points that a person may give, for what could not be checked."""
        return round(self.points_if(task, ("passed", "not checked")) - self.points(task), 2)

    @property
    def total(self) -> float:
        return round(sum(map(self.points, POINTS)), 2)

    @property
    def unchecked(self) -> float:
        return round(sum(map(self.unchecked_points, POINTS)), 2)


def planned(kind: str, full: bool) -> list[Verdict]:
    """One agent's checks, in the order in which they run."""
    plan = []
    for name, check in checks_of(kind, full).items():
        if weight := WEIGHTS.get(name):
            verdict = Verdict(name, title(check), weight.tasks[0], later_tasks=weight.tasks[1:])
            plan.append(replace(verdict, mistake=weight.mistake, cost=weight.cost))
        else:
            plan.append(Verdict(name, f"{CLASSES[kind]}: {title(check)}", None))
    return plan


def check_agent(
    submission: Submission, kind: str, full: bool, limits: Limits, cancelled: threading.Event
) -> list[Verdict]:
    words = ["tetrislab.course.checks", kind, "full" if full else "short"]
    lines, stop = run_on_copy(submission, words, limits, cancelled)
    return finished(planned(kind, full), {line["check"]: line for line in lines if line}, stop)


def finished(plan: list[Verdict], entries: dict[str, dict], stop: Stop) -> list[Verdict]:
    """The recorded verdicts. If a mistake stopped the process, the running check gets the blame."""
    verdicts, blamed = [], None
    for verdict in plan:
        if verdict.check in entries:
            verdict = replace(verdict, **entries[verdict.check])
        elif not stop.is_mistake:
            verdict = replace(verdict, status="not checked", happened=stop.reason)
        elif blamed:
            verdict = replace(verdict, status="blocked", happened=f'first fix "{blamed.title}".')
        else:
            status = "failed" if verdict.task else "hint"
            verdict = blamed = replace(verdict, status=status, happened=f"Stopped: {stop}")
        verdicts.append(verdict)
    return verdicts


def grade_all(
    found: list[Submission],
    workers: int = -1,
    full: bool = False,
    time_limit: float | None = None,
    memory_limit: float = 4000,
    file_limit: float = 2000,
) -> Iterator[Grade]:
    """Each submission's grade, in order."""
    TGameBoard(4, 4, 2, 1, None, 0).fn_drop()  # compile here, not on a student's time
    cancelled = threading.Event()
    limits = Limits(time_limit or (7200 if full else 300), STALL_SECONDS, memory_limit, file_limit)
    jobs = (
        delayed(check_agent)(submission, kind, full, limits, cancelled)
        for submission in found
        for kind in CLASSES
    )
    try:
        results = Parallel(workers, prefer="threads", return_as="generator", batch_size=1)(jobs)
        for submission in tqdm(found, "grading", unit=" submissions", disable=len(found) == 1):
            yield Grade(submission.name, [*next(results), *next(results)], submission.note)
    finally:
        cancelled.set()
