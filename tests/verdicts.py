"""Runs the grading checks in this process."""

import contextlib
import io
from pathlib import Path

from mistakes import PLAIN

from tetrislab.course.checks.plan import checks_of
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.weights import WEIGHTS, share_earned

SUBMISSIONS = Path(__file__).parent / "submissions"
CORRECT = {file.parent.name: file for file in sorted(SUBMISSIONS.glob("*/agentClass.py"))}
CORRECT["plain"] = PLAIN


def subject_of(file, kind, seed=0):
    return Subject(kind, [file], checks_of(kind, full=False), seed)


def objections(file, kind, seed=0, stop_at_failure=False, trains=True):
    """The checks that did not pass, with their findings."""
    subject, found = subject_of(file, kind, seed), {}
    for check in subject.checks:
        if not trains and check.endswith("_trains"):
            continue
        with contextlib.redirect_stdout(io.StringIO()):
            finding = subject.verdict(check)
        if finding:
            found[check] = finding
            if stop_at_failure and finding.status == "failed":
                break
    return found


def share(found):
    """Of task 1c or 2a: all of an agent's short checks count toward these."""
    return share_earned([WEIGHTS[check].cost for check in found if check in WEIGHTS])
