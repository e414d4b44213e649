"""Runs the grading checks in this process."""

import contextlib
import io
import itertools
from pathlib import Path

from mistakes import PLAIN

from tetrislab.course.checks.plan import checks_of, planned
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.verdict import share_left

SUBMISSIONS = Path(__file__).parent / "submissions"
CORRECT = {file.parent.name: file for file in sorted(SUBMISSIONS.glob("*/agentClass.py"))}
CORRECT["plain"] = PLAIN
NAMES = (f"{number}/agentClass.py" for number in itertools.count())


def saved(source):
    """An agent file in a new folder, under the working directory."""
    file = Path(next(NAMES)).resolve()
    file.parent.mkdir()
    file.write_text(source, "utf-8")
    return file


def subject_of(file, kind, seed=0):
    return Subject(kind, [file], checks_of(kind), seed)


def objections(file, kind, seed=0, stop_at_failure=False, trains=True):
    """The checks that did not pass, with their verdicts."""
    subject, found = subject_of(file, kind, seed), {}
    for check in planned(kind):
        if not trains and check.endswith("_trains"):
            continue
        with contextlib.redirect_stdout(io.StringIO()):
            verdict = subject.verdict(check)
        if verdict.status != "passed":
            found[check] = verdict
            if stop_at_failure and verdict.status == "failed":
                break
    return found


def share(found):
    """Of task 1c or 2a: all of an agent's short checks count toward these."""
    return share_left(list(found.values()))
