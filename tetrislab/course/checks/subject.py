"""One agent class under test, and the ways in which a check can end other than by passing."""

import inspect
import random
import re
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import numpy as np

from params import PRESETS
from tetrislab.course.checks.situations import Game
from tetrislab.course.checks.surroundings import NO_GPU, Surroundings
from tetrislab.course.checks.weights import WEIGHTS
from tetrislab.settings import KINDS

Result = TypeVar("Result")
Check = Callable[["Subject"], None]

CLASSES = {"table": "TQAgent", "dqn": "TDQNAgent"}
TASKS = {"table": "1a", "dqn": "2a"}  # whose preset gives the board and the usual settings
EPISODE_COUNT = 20_000  # more than any short check plays


@dataclass
class Finding(BaseException):
    """Why a check did not pass. It is no Exception, so an agent's `except` cannot swallow it."""

    status: str  # failed, hint, blocked or not checked
    happened: str
    expected: str = ""
    revisit: str = ""
    example: str = ""  # a board and some moves, to follow by hand
    unwritten: bool = False  # the agent is still a stub
    crashed: bool = False

    def __str__(self) -> str:
        if not self.expected:
            return self.happened
        text = f"Expected: {self.expected}\nHappened: {self.happened}\nRevisit:  {self.revisit}"
        return "\n  ".join([text, *self.example.splitlines()])


def mistake(expected: str, happened: str, revisit: str, example: str = "") -> NoReturn:
    raise Finding("failed", happened, expected, revisit, example)


def not_checked(reason: str) -> NoReturn:
    raise Finding("not checked", reason)


def title(check: Check) -> str:
    return (check.__doc__ or "").partition("\n")[0].rstrip(".")


def experiment[Result](run: Callable[[Subject], Result]) -> Callable[[Subject], Result]:
    """Several checks may ask for this result. It is worked out once for each agent."""

    @wraps(run)
    def remembered(subject: Subject) -> Result:
        return subject.once(run)

    return remembered


class Subject:
    def __init__(
        self,
        kind: str,
        files: list[Path],
        checks: dict[str, Check] | None = None,
        seed: int = 0,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        """The class is taken from the first of `files` that has it."""
        self.kind, self.files, self.seed, self.heartbeat = kind, files, seed, heartbeat
        self.name, self.preset = CLASSES[kind], PRESETS[TASKS[kind]]
        self.checks, self.game = checks or {}, Game(self.preset)
        self.surroundings = Surroundings(files[0].parent)
        self.results: dict[Callable, Any] = {}
        self.verdicts: dict[str, Finding | None] = {}

    @cached_property
    def cls(self) -> Any:
        for file in self.files:
            if file != self.files[0] and self.name.encode() not in file.read_bytes():
                continue
            if found := getattr(self.surroundings.load(file), self.name, None):
                return found
        raise NotImplementedError(f"{self.files[0].name} has no class {self.name}")

    def names_in(self, method: str) -> set[str] | None:
        """The globals and attributes that a method uses, which shows if it is still a stub."""
        code = getattr(getattr(self.cls, method, None), "__code__", None)
        return code and set(code.co_names)

    def new(self, **changes: float) -> Any:
        """An agent with the preset's settings and these changes, made as the course makes it."""
        cls = self.cls
        self.heartbeat()
        seed = random.getrandbits(32)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)
            torch.set_num_threads(1)
        settings = vars(self.preset) | {"episode_count": EPISODE_COUNT} | changes
        arguments = [settings[name] for name in KINDS[self.kind].arguments]
        if (
            "gamma"
            in list(inspect.signature(cls, annotation_format=Format.STRING).parameters)[
                len(arguments) :
            ]
        ):
            return cls(*arguments, gamma=self.preset.gamma)
        return cls(*arguments)

    def once(self, run: Callable[[Subject], Result]) -> Result:
        """Each has a seed of its own, so a result does not depend on which others ran before."""
        if run not in self.results:
            outer_state = random.getstate()
            try:
                self.results[run] = self.attempt(run)
            except Finding as finding:
                self.results[run] = finding
            random.setstate(outer_state)
        if isinstance(self.results[run], Finding):
            raise self.results[run]
        return self.results[run]

    def attempt(self, run: Callable[[Subject], Result]) -> Result:
        """Turn a crash into a Finding, unless we can supply what the agent lacked."""
        while True:
            random.seed(f"{self.seed} {run.__name__}")
            try:
                with self.surroundings.supplied():
                    return run(self)
            except (Exception, SystemExit) as error:
                if not self.surroundings.remedy(error):
                    raise self.finding_for(error) from None

    def finding_for(self, error: BaseException) -> Finding:
        what = self.describe(error)
        if isinstance(error, NotImplementedError):
            return Finding("failed", f"{self.name} is not implemented: {error}", unwritten=True)
        if isinstance(error, ModuleNotFoundError):
            return Finding("not checked", f"the package {error.name} is not installed here.")
        if isinstance(error, OSError | MemoryError) or re.search(NO_GPU, what):
            return Finding("not checked", f"{self.name} needs something that is not here. {what}")
        files = [Path(frame.filename).name for frame in traceback.extract_tb(error.__traceback__)]
        if "rig.py" not in files:  # the agent's code is run from there, so this error is ours
            return Finding("not checked", f"the checks could not make sense of it. {what}")
        return Finding(
            "failed", what, f"{self.name} runs without an error.", "that line.", crashed=True
        )

    def describe(self, error: BaseException) -> str:
        """The error, and the last line of the student's that led to it."""
        text, home = f"{type(error).__name__}: {str(error)[:500]}", self.files[0].parent
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            file = Path(frame.filename)
            parts = file.relative_to(home).parts if file.is_relative_to(home) else ()
            if parts and not {"tetrislab", "site-packages"} & set(parts):
                return f"{text} ({file.name}, line {frame.lineno}, in {frame.name})"
        return text

    def verdict(self, check: str) -> Finding | None:
        """None if the check of this name passes. All checks need an agent that plays."""
        if check not in self.verdicts:
            try:
                if check != f"{self.kind}_plays":
                    self.needs(f"{self.kind}_plays")
                self.once(self.checks[check])
                self.verdicts[check] = None
            except Finding as finding:
                self.verdicts[check] = self.as_verdict(check, finding)
        return self.verdicts[check]

    def as_verdict(self, check: str, finding: Finding) -> Finding:
        if finding.status != "failed" or finding.unwritten:
            return finding
        for other, earlier in self.verdicts.items():
            if earlier and earlier.status == "failed" and earlier.happened == finding.happened:
                return self.blocked_by(other)  # one crash can stop many checks
        if check not in WEIGHTS:
            return replace(finding, status="hint")
        if finding.crashed and self.runs_as_in_the_course:
            reason = "it runs with the course's settings, but not with the checks' unusual values."
            return Finding("not checked", f"{reason} {finding.happened}")
        return finding

    @cached_property
    def runs_as_in_the_course(self) -> bool:
        from tetrislab.course.checks.rig import play_as_in_the_course  # rig imports this module

        try:
            self.once(play_as_in_the_course)
        except Finding:
            return False
        return True

    def blocked_by(self, check: str) -> Finding:
        return Finding("blocked", f'first fix "{title(self.checks[check])}".')

    def passes(self, *checks: str) -> bool:
        return not any(self.verdict(check) for check in checks)

    def needs(self, *checks: str) -> None:
        """Stop unless these pass, so that one mistake is not reported again under other names."""
        for check in checks:
            if finding := self.verdict(check):
                is_mistake = finding.status in ("failed", "hint") and not finding.unwritten
                raise self.blocked_by(check) if is_mistake else finding
