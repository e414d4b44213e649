"""Runs an agent's checks in a process of its own, and turns the verdicts into points."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

import params
from tetrislab.course.checks.plan import planned
from tetrislab.course.checks.verdict import Verdict, blocked_by, share_left
from tetrislab.course.checks.weights import DQN, TABLE, weight_of
from tetrislab.course.containment import Limits
from tetrislab.course.copying import run_on_copy
from tetrislab.course.submissions import Submission

POINTS = {task: points for task, points in params.POINTS.items() if task in TABLE + DQN}


@dataclass
class Grade:
    name: str
    verdicts: list[Verdict]
    note: str
    only_task: str = ""  # if the others were not graded

    @property
    def tasks(self) -> list[str]:
        return [task for task in POINTS if self.only_task in ("", task)]

    def of_task(self, task: str) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if task in verdict.weight.tasks]

    def points(self, task: str, passing: tuple[str, ...] = ("passed",)) -> float:
        objections = [verdict for verdict in self.of_task(task) if verdict.status not in passing]
        return round(POINTS[task] * share_left(objections), 2)

    def unchecked_points(self, task: str) -> float:
        """The further points that a person may give, for what could not be checked."""
        return round(self.points(task, ("passed", "not checked")) - self.points(task), 2)

    @property
    def total(self) -> float:
        return round(sum(map(self.points, self.tasks)), 2)

    @property
    def unchecked(self) -> float:
        return round(sum(map(self.unchecked_points, self.tasks)), 2)


def check_agent(
    submission: Submission,
    kind: str,
    limits: Limits,
    cancelled: threading.Event,
    full: bool = False,
    task: str = "",
    show: Callable[[str, Verdict | str], None] | None = None,
) -> list[Verdict]:
    """`show` is given each verdict, and each notice, as soon as it is known."""
    plan, verdicts = planned(kind, full, task), []

    def take(entry: dict) -> None:
        if "check" in entry:
            verdicts.append(Verdict(**entry))
        if entry and show:
            show(kind, entry.get("notice") or verdicts[-1])

    words = ["tetrislab.course.checks", kind, ",".join(plan)]
    _, stop = run_on_copy(submission, words, limits, cancelled, take)
    # If a mistake stopped the process, the check that was running gets the blame.
    verdict = Verdict("not checked", stop.reason)
    for number, check in enumerate([] if cancelled.is_set() else list(plan)[len(verdicts) :]):
        if stop.is_mistake and number == 0:
            status = "failed" if weight_of(check).cost else "hint"
            verdict = Verdict(status, f"Stopped: {stop.reason}")
        elif stop.is_mistake and number == 1:
            verdict = blocked_by(verdicts[-1])
        take(vars(replace(verdict, check=check, title=plan[check])))
    return verdicts
