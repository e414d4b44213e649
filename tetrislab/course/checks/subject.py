"""One agent class under test. It runs the checks, and turns what stops them into verdicts."""

import inspect
import random
import re
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

import numpy as np

from gameboardClass import TGameBoard
from params import PRESETS
from tetrislab.course.checks.debugging import COLOUR_CODE, Tee, frames_of, place_of
from tetrislab.course.checks.situations import ScriptedGame
from tetrislab.course.checks.surroundings import NO_GPU, Surroundings
from tetrislab.course.checks.verdict import Verdict, blocked_by
from tetrislab.course.checks.weights import weight_of
from tetrislab.course.submissions import written_in
from tetrislab.settings import KINDS

type Check = Callable[[Subject], None]

CLASSES = {"table": "TQAgent", "dqn": "TDQNAgent"}
CHECKED_WITH = {"table": "1a", "dqn": "2a"}  # the task that gives the board and the settings
EPISODE_COUNT = 200_000  # as in the course's longest task, and more than any short check plays


def title_of(check: Check) -> str:
    return (check.__doc__ or "").partition("\n")[0].rstrip(".")


def experiment[T](run: Callable[[Subject], T]) -> Callable[[Subject], T]:
    """Several checks may ask for this result. It is worked out once for each agent."""

    @wraps(run)
    def remembered(subject: Subject) -> T:
        return subject.once(run)

    return remembered


class Subject:
    def __init__(
        self,
        kind: str,
        files: list[Path],
        checks: dict[str, Check] | None = None,
        seed: int = 0,
        report: Callable[..., None] = lambda **_: None,
    ) -> None:
        """`report()` is called at each turn, and `report(notice=...)` before a long wait."""
        self.kind, self.files, self.seed, self.report = kind, files, seed, report
        self.name, self.home = CLASSES[kind], files[0].parent
        self.preset = PRESETS[CHECKED_WITH[kind]]
        self.checks, self.game = checks or {}, ScriptedGame(self.preset)
        self.surroundings = Surroundings(self.home)
        self.results: dict[Callable, tuple[Any, str]] = {}  # each with what was printed
        self.verdicts: dict[str, Verdict] = {}

    @cached_property
    def cls(self) -> Any:
        """From the first file in which it is more than a stub, or else from the agent file."""
        written = [file for file in self.files if self.name.encode() in written_in(file)]
        module = self.surroundings.load([*written, *self.files][0])
        if not hasattr(module, self.name):
            raise NotImplementedError(f"{self.files[0].name} has no class {self.name}")
        return getattr(module, self.name)

    def names_in(self, method: str) -> set[str] | None:
        """The globals and attributes that a method uses, which shows if it is still a stub."""
        code = getattr(getattr(self.cls, method, None), "__code__", None)
        return code and set(code.co_names)

    def new(self, **changes: float) -> Any:
        """An agent with the preset's settings and these changes, made as the course makes it."""
        parameters = list(inspect.signature(self.cls, annotation_format=Format.STRING).parameters)
        self.report()
        seed = random.getrandbits(32)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)
            torch.set_num_threads(1)
        settings = vars(self.preset) | {"episode_count": EPISODE_COUNT} | changes
        arguments = [settings[name] for name in KINDS[self.kind].arguments]
        if "gamma" in parameters[len(arguments) :]:
            return self.cls(*arguments, gamma=self.preset.gamma)
        return self.cls(*arguments)

    def once[T](self, run: Callable[[Subject], T]) -> T:
        """Each has a seed of its own, so a result does not depend on which others ran before."""
        if run in self.results:
            print(self.results[run][1], end="")  # again, for the check that asks now
        else:
            outer_state, output = random.getstate(), Tee(sys.stdout)
            with redirect_stdout(output):
                self.results[run] = self.attempt(run), output.last_lines()
            random.setstate(outer_state)
        result, printed = self.results[run]
        if isinstance(result, Verdict):
            raise replace(result, printed=printed)
        return result

    def attempt[T](self, run: Callable[[Subject], T]) -> T | Verdict:
        """A crash gives a verdict, unless we can supply what the agent lacked."""
        while True:
            random.seed(f"{self.seed} {run.__name__}")
            try:
                with self.surroundings.supplied():
                    return run(self)
            except Verdict as verdict:
                error = verdict.__context__  # a check may have found the cause of a crash
                return self.with_frames(verdict, error) if isinstance(error, Exception) else verdict
            except (Exception, SystemExit) as error:
                if type(error).__module__ in ("bdb", "_pytest.outcomes"):
                    raise  # the student has quit the debugger
                if not self.surroundings.remedy(error):
                    return self.verdict_on(error)

    def verdict_on(self, error: BaseException) -> Verdict:
        what, place = self.describe(error), place_of(error, self.home)
        if isinstance(error, NotImplementedError):
            return Verdict("failed", f"{self.name} is not implemented: {error}", unwritten=True)
        if isinstance(error, ModuleNotFoundError):
            return Verdict("not checked", f"it imports {error.name}, which grading does not have.")
        if isinstance(error, OSError | MemoryError) or re.search(NO_GPU, what):
            return Verdict("not checked", f"{self.name} needs something that is not here. {what}")
        files = [Path(frame.filename).name for frame in traceback.extract_tb(error.__traceback__)]
        if not place and "rig.py" not in files:  # the agent is called from there, so this is ours
            return Verdict("not checked", f"the checks could not make sense of it. {what}")
        revisit = "that line. To stop there in the debugger: python -m pytest -x --pdb"
        title = f"{self.name} runs without an error"
        crash = Verdict("failed", what, "no error.", revisit, title=title, error_at=place or what)
        return self.with_frames(crash, error)

    def with_frames(self, verdict: Verdict, error: BaseException) -> Verdict:
        frames = traceback.format_list(frames_of(error, self.home))
        return replace(verdict, example="".join(frames), error=error)

    def describe(self, error: BaseException) -> str:
        text = f"{type(error).__name__}: {COLOUR_CODE.sub('', str(error))[:500]}"
        return f"{text} ({place})" if (place := place_of(error, self.home)) else text

    def verdict(self, check: str) -> Verdict:
        """Run the check of this name. All checks need an agent that plays."""
        if check not in self.verdicts:
            try:
                if check != f"{self.kind}_plays":
                    self.needs(f"{self.kind}_plays")
                self.once(self.checks[check])
                verdict = Verdict("passed")
            except Verdict as objection:
                verdict = self.reviewed(check, objection)
            title = verdict.title or title_of(self.checks[check])
            self.verdicts[check] = replace(verdict, check=check, title=title)
        return self.verdicts[check]

    def reviewed(self, check: str, objection: Verdict) -> Verdict:
        """An objection is a failure only if it is new, has a weight, and is fair."""
        if objection.status != "failed" or objection.unwritten:
            return objection
        for earlier in self.verdicts.values():
            is_same_error = objection.error_at and objection.error_at == earlier.error_at
            if earlier.status == "failed" and (is_same_error or str(objection) == str(earlier)):
                return blocked_by(earlier)
        if not weight_of(check).cost:
            return replace(objection, status="hint")
        if objection.error_at and self.runs_as_in_the_course:
            reason = "it runs with the course's settings, but not with the checks' unusual values."
            return Verdict("not checked", f"{reason} {objection.happened}")
        return objection

    @cached_property
    def runs_as_in_the_course(self) -> bool:
        return not isinstance(self.attempt(play_as_in_the_course), Verdict)

    def passes(self, *checks: str) -> bool:
        return all(self.verdict(check).status == "passed" for check in checks)

    def needs(self, *checks: str) -> None:
        """Stop unless these pass, so that one mistake is not reported again under other names."""
        for verdict in map(self.verdict, checks):
            if verdict.status in ("failed", "hint") and not verdict.unwritten:
                raise blocked_by(verdict)
            if verdict.status != "passed":
                raise replace(verdict, title="")


def play_as_in_the_course(subject: Subject) -> None:
    """Real games with the task's settings, until a DQN's buffer has been full for a while."""
    preset, agent = subject.preset, subject.new(epsilon=0.1)
    board = TGameBoard(agent=agent, **replace(preset, stochastic_prob=1).game._asdict())
    for move in range(preset.replay_buffer_size + 1500):
        subject.report()
        if board.gameover:
            agent.fn_turn()
        if move % 100 == 0:  # a beginner seldom reaches the last tile on its own
            board.tile_count = board.max_tile_count
        agent.fn_turn()
