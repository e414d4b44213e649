"""What a check says about an agent."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NoReturn

from tetrislab.course.checks.weights import (
    KEPT_WITHOUT_LEARNING,
    LEARNS,
    LEAST_FOR_PLAYING,
    PLAYS,
    Weight,
    weight_of,
)


@dataclass
class Verdict(BaseException):
    """A check raises this to object. It is no Exception, so an agent cannot swallow it."""

    status: str  # passed, failed, hint, blocked or not checked
    happened: str = ""
    expected: str = ""
    revisit: str = ""
    example: str = ""  # a board and some moves to follow by hand, or the frames of an error
    printed: str = ""  # the last lines that the agent printed
    check: str = ""  # its name, as in weights.py
    title: str = ""  # what the agent should do
    blocker: str = ""  # the failed check because of which this one cannot be judged
    unwritten: bool = False  # the agent is still a stub
    error_at: str = ""  # where the agent crashed, if it did
    error: BaseException | None = None  # for the debugger

    def __str__(self) -> str:
        if not self.expected:
            return self.happened
        text = f"Expected: {self.expected}\nHappened: {self.happened}\nRevisit:  {self.revisit}"
        return "\n  ".join([text, *self.example.splitlines()])

    @property
    def weight(self) -> Weight:
        return weight_of(self.check)

    @property
    def mistake(self) -> str:
        """A few plain words for what a failure means."""
        if self.error_at:
            return "The agent stops with an error"
        return self.weight.mistake or f"Not true: {self.title}"

    @property
    def cost(self) -> float | str:
        return self.weight.cost

    @property
    def task(self) -> str | None:
        """The task under which it is listed. A hint has none."""
        return next(iter(self.weight.tasks), None)


def blocked_by(verdict: Verdict) -> Verdict:
    """A check that is waived must not cost anything through others, so those go to a person."""
    status = "blocked" if verdict.cost else "not checked"
    return Verdict(status, f'first fix "{verdict.title}".', blocker=verdict.check)


def share_left(objections: list[Verdict]) -> float:
    """The share of a task that is left after these verdicts, by the rule in weights.py."""
    costs = [verdict.cost for verdict in objections]
    if PLAYS in costs:
        return 0
    own: dict[str, float] = defaultdict(float)
    blocked: dict[str, float] = defaultdict(float)
    for verdict in objections:
        if not isinstance(verdict.cost, str):
            (blocked if verdict.blocker else own)[verdict.blocker or verdict.check] += verdict.cost
    left = max(
        1 - sum(max(own[check], blocked[check]) for check in own | blocked), LEAST_FOR_PLAYING
    )
    return left * KEPT_WITHOUT_LEARNING if LEARNS in costs else left


def mistake(expected: str, happened: str, revisit: str, example: str = "") -> NoReturn:
    raise Verdict("failed", happened, expected, revisit, example)


def not_checked(reason: str) -> NoReturn:
    raise Verdict("not checked", reason)
