"""A student's folder in a gradebook: what the latest grading found, and the work that it saw."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from params import POINTS
from tetrislab.course import copying, feedback
from tetrislab.course.checks.weights import PLAYS
from tetrislab.course.handin import unanswered
from tetrislab.course.points import Mark
from tetrislab.course.submissions import Submission, agents_in, files_under, is_work
from tetrislab.course.unpacking import AS_GRADED
from tetrislab.errors import InputError
from tetrislab.instructor import release
from tetrislab.instructor.sameness import fingerprints
from tetrislab.instructor.sheet import SheetRow
from tetrislab.instructor.sites import Student
from tetrislab.saving.disk import new_name, scratch_folder, write_atomically
from tetrislab.saving.ownership import free_name, write_zip

RECORD = ".grading.json"
AUTOMATIC = [task for task in POINTS if task != "1d"]


@dataclass
class Record:
    student: Student
    points: dict[str, float]  # by task, as is the next
    unchecked: dict[str, float]
    note: str
    mistakes: dict[str, str]  # each failed check's name, and what it means
    mean_2b: float | None
    margin_2b: float | None
    fingerprints: dict[str, str]
    # Each version of the row's marks, which tells a stale cell from one that was typed over.
    shown: list[SheetRow] = field(default_factory=list)
    feedback: str = ""  # the program's part of it
    agent_file: str = ""  # its name in AS_GRADED
    version: str = ""  # of this package
    options: dict[str, Any] = field(default_factory=dict)  # those of `grade` that decide a mark


def read_record(home: Path) -> Record:
    path = home / RECORD
    try:
        saved = json.loads(path.read_bytes())
        record = Record(**saved | {"student": Student(*saved["student"])})
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path} is damaged: delete it and grade that student again") from error
    for file in free_name(home / "feedback.txt"), home / "feedback.txt":
        if not record.feedback and file.exists():  # release 2.1 kept it only there
            record.feedback = file.read_text("utf-8", errors="replace")
    return record


def read_records(folder: Path) -> list[Record]:
    return [read_record(path.parent) for path in sorted(folder.glob(f"*/{RECORD}"))]


def write_record(record: Record, folder: Path) -> None:
    content = json.dumps(asdict(record), indent=1).encode()
    write_atomically(folder / record.student.name / RECORD, content)


def points_of(mark: Mark) -> dict[str, float]:
    return {t: mark.points(t) for t in AUTOMATIC}


def unchecked_of(mark: Mark) -> dict[str, float]:
    return {t: mark.unchecked_points(t) for t in AUTOMATIC}


def lacking(work: Path) -> list[str]:
    """The plots and answers that are not there, if the work was made from the handout."""
    if not (work / "answers.md").exists():
        return []
    tasks = [task for task, points in POINTS.items() if points and task != "2b"]
    absent = {
        "plot": [task for task in tasks if not any(work.glob(f"plots/{task}.*"))],
        "answer": unanswered(work, tasks),
    }
    return [f"No {what} for {', '.join(some)}." for what, some in absent.items() if some]


def note_on(mark: Mark, work: Path) -> str:
    """Which file was graded, what kept an agent from playing, and what is left to a person."""
    parts = [mark.note]
    for verdict in mark.verdicts:
        cannot_play = verdict.cost == PLAYS and verdict.status == "failed"
        if verdict.task and (cannot_play or verdict.status == "not checked"):
            parts.append(verdict.happened)
    parts.append(mark.score.message if mark.score.unchecked else "")
    return " | ".join(dict.fromkeys(filter(None, parts + lacking(work))))


def contents(folder: Path) -> dict[str, bytes]:
    files = filter(Path.is_file, files_under(folder))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def keep_work(submission: Submission, work: Path) -> None:
    """Copy the submission to `work`. Another version that lay there goes to earlier/."""
    with scratch_folder() as copy:
        if (file := submission.agent_file) and submission.is_loose:  # not the classmates' agents
            modules = [m for m in file.parent.glob("*.py") if is_work(m) and not agents_in(m)]
            for module in file, *modules:
                shutil.copyfile(module, copy / module.name)
        elif file:
            copying.copy(file, False, copy)
        if work.exists():
            if (before := contents(work)) != contents(copy):
                home = work.parent
                write_zip(new_name(home.name, ".zip", home.with_name("earlier")), before)
            shutil.rmtree(work)
        if file:
            shutil.copytree(copy, work)


def save_student(
    student: Student, submission: Submission, mark: Mark, options: dict[str, Any], folder: Path
) -> None:
    """What a course site has told about the student stays, until it tells something new."""
    home, shown = folder / student.name, []
    if (home / RECORD).exists():
        old = read_record(home)
        shown = old.shown
        if not student.site:
            student = old.student
        elif student.handed_in and student.handed_in == old.student.handed_in:
            student = student._replace(late=student.late or old.student.late)
    keep_work(submission, home / AS_GRADED)
    failed = [v for v in mark.verdicts if v.task and v.status == "failed" and not v.unwritten]
    record = Record(
        student,
        points_of(mark),
        unchecked_of(mark),
        note_on(mark, home / AS_GRADED),
        mistakes={verdict.check: verdict.mistake for verdict in failed},
        mean_2b=mark.score.mean,
        margin_2b=mark.score.margin,
        fingerprints=fingerprints(home / AS_GRADED),
        shown=shown,
        feedback=feedback.text(mark),
        agent_file=submission.agent_file.name if submission.agent_file else "",
        version=release.version(),
        options={name: value for name, value in options.items() if name != "workers"},
    )
    write_record(record, folder)
    feedback.save(mark, home)
