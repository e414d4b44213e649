"""A submission's points, from the checks' verdicts and from task 2b's games."""

from typing import NamedTuple

from params import POINTS
from tetrislab.course.checks.verdict import Verdict, share_left
from tetrislab.course.checks.weights import DQN, TABLE


class Score(NamedTuple):
    """In task 2b."""

    message: str
    points: float = 0
    unchecked: float = 0  # the points that a person must decide
    mean: float | None = None
    margin: float | None = None


class Mark(NamedTuple):
    name: str
    verdicts: list[Verdict]
    note: str = ""
    score: Score = Score("")
    only_task: str = ""  # if the others were not graded

    @property
    def tasks(self) -> list[str]:
        """Those that the checks have judged."""
        return [task for task in POINTS if task in TABLE + DQN and self.only_task in ("", task)]

    @property
    def has_2b(self) -> bool:
        return self.only_task in ("", "2b")

    def of_task(self, task: str) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if task in verdict.weight.tasks]

    def points(self, task: str, passing: tuple[str, ...] = ("passed",)) -> float:
        if task == "2b":
            return self.score.points
        objections = [verdict for verdict in self.of_task(task) if verdict.status not in passing]
        return round(POINTS[task] * share_left(objections), 2)

    def unchecked_points(self, task: str) -> float:
        """The further points that a person may give, for what could not be checked."""
        if task == "2b":
            return self.score.unchecked
        return round(self.points(task, ("passed", "not checked")) - self.points(task), 2)

    @property
    def total(self) -> float:
        """From the checks, and so without 2b, as is `unchecked`."""
        return round(sum(map(self.points, self.tasks)), 2)

    @property
    def unchecked(self) -> float:
        return round(sum(map(self.unchecked_points, self.tasks)), 2)
