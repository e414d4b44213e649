"""One agent class under test, and the four ways in which a check can end other than passing."""

import random
import re
import sys
import traceback
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pytest

from tetrislab.course.checks.absent import import_despite_absent_packages

Check = Callable[["Subject"], None]
UNWRITTEN = "is not implemented"  # in the message of each check that meets a stub
NO_GPU = "with CUDA enabled|no NVIDIA driver|No CUDA GPUs|support for mps"  # torch's words

# In the order of the course's constructors. With these a DQN is greedy from episode 1.
ARGUMENTS: dict[str, dict[str, float]] = {
    "table": {"alpha": 0.5, "epsilon": 0, "episode_count": 5000},
    "dqn": {
        "alpha": 1e-12,
        "epsilon": 0,
        "epsilon_scale": 1,
        "replay_buffer_size": 10_000,
        "batch_size": 4,
        "sync_target_episode_count": 100,
        "episode_count": 5000,
    },
}


def explain(expected: str, happened: str, revisit: str) -> str:
    return f"Expected: {expected}\nHappened: {happened}\nRevisit:  {revisit}"


def mistake(expected: str, happened: str, revisit: str) -> NoReturn:
    pytest.fail(explain(expected, happened, revisit), pytrace=False)


def hint(expected: str, happened: str, revisit: str) -> NoReturn:
    pytest.xfail(explain(expected, happened, revisit))


def not_checked(reason: str) -> NoReturn:
    pytest.skip(f"not checked: {reason}")


def title(check: Check) -> str:
    return (check.__doc__ or "").partition("\n")[0].rstrip(".")


def is_empty(method: Any) -> bool:
    """Whether a method is missing, or does nothing but pass or raise NotImplementedError."""
    code = getattr(method, "__code__", None)
    return method is None or (code is not None and set(code.co_names) <= {"NotImplementedError"})


class Subject:
    def __init__(self, kind: str, path: Path, seed: int, heartbeat: Callable[[], None]) -> None:
        self.kind, self.path, self.seed, self.heartbeat = kind, path, seed, heartbeat
        self.name = {"table": "TQAgent", "dqn": "TDQNAgent"}[kind]
        self.verdicts: dict[Check, BaseException | None] = {}

    @cached_property
    def cls(self) -> Any:
        module = import_despite_absent_packages(self.path)
        if not hasattr(module, self.name):
            raise NotImplementedError(f"{self.path.name} has no class {self.name}")
        return getattr(module, self.name)

    def new(self, **changes: float) -> Any:
        """An agent, made with positional arguments as the course's tetris.py makes it."""
        cls = self.cls
        self.heartbeat()
        seed = random.getrandbits(32)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)
            torch.set_num_threads(1)
        return cls(*(ARGUMENTS[self.kind] | changes).values())

    def verdict(self, check: Check) -> BaseException | None:
        """How the check ends: None if it passes. Each check runs only once."""
        if check not in self.verdicts:
            random.seed(f"{self.seed} {check.__name__}")
            try:
                self.guarded(check)
                self.verdicts[check] = None
            except (pytest.fail.Exception, pytest.skip.Exception) as outcome:
                self.verdicts[check] = outcome
        return self.verdicts[check]

    def run(self, check: Check) -> None:
        if outcome := self.verdict(check):
            raise outcome

    def guarded(self, check: Check) -> None:
        try:
            return check(self)
        except NotImplementedError as error:
            message = f"{self.name} {UNWRITTEN}: {error or self.describe(error)}"
        except ModuleNotFoundError as error:
            not_checked(f"{self.name} needs the package {error.name}, which is not installed here.")
        except FileNotFoundError as error:
            not_checked(
                f"{self.name} needs a file or folder that is missing. {self.describe(error)}"
            )
        except (Exception, SystemExit) as error:
            if isinstance(error, AssertionError | RuntimeError) and re.search(NO_GPU, str(error)):
                not_checked(f"{self.name} needs a GPU: use the CPU. {self.describe(error)}")
            message = explain(
                f"{self.name} runs without an error.",
                self.describe(error),
                "that line. If it works in training: the checks pass unusual constructor arguments."
                if isinstance(error, LookupError | ValueError | RuntimeError | SystemExit)
                else "that line.",
            )
        pytest.fail(message, pytrace=False)

    def describe(self, error: BaseException) -> str:
        """The error, and the last line of the student's that led to it."""
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [
            frame
            for frame in frames
            if Path(frame.filename).is_relative_to(self.path.parent)
            and "tetrislab" not in Path(frame.filename).relative_to(self.path.parent).parts
            and "site-packages" not in frame.filename
        ]
        text = f"{type(error).__name__}: {str(error)[:500]}"
        for frame in theirs[-1:]:
            text += f" ({Path(frame.filename).name}, line {frame.lineno}, in {frame.name})"
        return text

    def needs(self, *checks: Check) -> None:
        """Stop unless these pass, so that one mistake is not reported again under other names."""
        for check in checks:
            outcome = self.verdict(check)
            if isinstance(outcome, pytest.skip.Exception):
                pytest.skip(outcome.msg or "")
            if outcome and not isinstance(outcome, pytest.xfail.Exception):
                if UNWRITTEN in str(outcome):
                    pytest.fail(f"{self.name} {UNWRITTEN} yet.", pytrace=False)
                pytest.skip(f'blocked: first fix "{title(check)}".')
