"""Grades a class into a folder: the feedback, the gradebook, and what follows from it."""

import re
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from params import POINTS
from tetrislab.course import outputs
from tetrislab.course.checks.weights import PLAYS
from tetrislab.course.handin import unanswered
from tetrislab.course.marking import Mark, mark_all
from tetrislab.course.submissions import Submission
from tetrislab.errors import InputError
from tetrislab.instructor import gradebook, sameness
from tetrislab.instructor.assignment import check_course
from tetrislab.instructor.autograder import CLASS_SEED
from tetrislab.instructor.exports import import_files
from tetrislab.instructor.gradebook import AUTOMATIC, Record, Row
from tetrislab.instructor.sites import Student


def parse_deadline(text: str) -> datetime:
    """Without a time zone it is this computer's."""
    try:
        if re.search(r"\d:\d", text):
            return datetime.fromisoformat(text).astimezone()
    except ValueError:
        pass
    raise InputError(f"deadline={text}: write the date and the time, as in 2026-01-15T23:59")


def with_lateness(student: Student, deadline: datetime | None) -> Student:
    if not (deadline and student.handed_in):
        return student
    handed_in = datetime.fromisoformat(student.handed_in).astimezone()
    minutes = int((handed_in - deadline).total_seconds() // 60)
    late = f"late by {minutes // 60} h {minutes % 60} min" if minutes > 0 else "on time"
    return student._replace(late=late)


def left_out(submission: Submission) -> list[str]:
    """The plots and answers that are not there, if it was made from the handout."""
    home = submission.agent_file.parent if submission.agent_file else None
    if not home or submission.is_loose or not (home / "answers.md").exists():
        return []
    tasks = [task for task, points in POINTS.items() if points and task != "2b"]
    lacking = {
        "plot": [task for task in tasks if not any(home.glob(f"plots/{task}.*"))],
        "answer": unanswered(home, tasks),
    }
    return [f"No {what} for {', '.join(some)}." for what, some in lacking.items() if some]


def note(mark: Mark, submission: Submission) -> str:
    """Which file was graded, what kept an agent from playing, and what is left to a person."""
    parts = [mark.grade.note]
    for verdict in mark.grade.verdicts:
        cannot_play = verdict.cost == PLAYS and verdict.status == "failed"
        if verdict.task and (cannot_play or verdict.status == "not checked"):
            parts.append(verdict.happened)
    parts.append(mark.score.message if mark.score.unchecked else "")
    return " | ".join(dict.fromkeys(filter(None, parts + left_out(submission))))


def record_of(student: Student, submission: Submission, mark: Mark) -> Record:
    grade, score, file = mark.grade, mark.score, submission.agent_file
    checked = [task for task in AUTOMATIC if task != "2b"]
    return Record(
        student,
        points={task: grade.points(task) for task in checked} | {"2b": score.points},
        unchecked={t: grade.unchecked_points(t) for t in checked} | {"2b": score.unchecked},
        note=note(mark, submission),
        mistakes={
            verdict.check.removeprefix("test_"): verdict.mistake
            for verdict in grade.verdicts
            if verdict.task and verdict.status == "failed" and not verdict.unwritten
        },
        mean_2b=score.mean,
        margin_2b=score.margin,
        fingerprints=sameness.fingerprints(file if submission.is_loose else file.parent)
        if file
        else {},
    )


def copy_what_a_person_reads(submission: Submission, folder: Path) -> None:
    if submission.agent_file and not submission.is_loose:
        home = submission.agent_file.parent
        for file in filter(Path.is_file, [home / "answers.md", *home.glob("plots/[12][a-d].*")]):
            if not folder.resolve().is_relative_to(home.resolve()):
                outputs.write(folder / file.name, file.read_bytes())


def publish(folder: Path) -> tuple[list[Row], list[Path]]:
    """Renew the gradebook, the class page and the sites' files. Returns the rows and the files."""
    from tetrislab.instructor.classpage import page

    sheet, graded = gradebook.read_gradebook(folder)
    gradebook.write_gradebook(sheet, graded, folder)
    rows = [row for row, _ in graded]
    if others := ", ".join(gradebook.name_in(row) for row in sheet.rows if row not in rows):
        print(f"No graded student has these rows, so they are only kept: {others}", file=sys.stderr)
    files = {name: sheet.encode() for name, sheet in import_files(graded).items()}
    if len(graded) > 1:
        files["class.html"] = page(graded).encode(errors="replace")
    written = [outputs.write(folder / name, content) for name, content in files.items()]
    return rows, [folder / "grades.csv", *written]


def grade_class(
    students: list[tuple[Student, Submission]],
    folder: Path,
    deadline: datetime | None,
    **options: Any,
) -> list[Mark]:
    """Save each student's feedback and record as soon as they are graded."""
    check_course()
    gradebook.read_gradebook(folder)  # a mistyped mark is better found before the long work
    marks = []
    graded = mark_all([submission for _, submission in students], CLASS_SEED, **options)
    try:
        for (student, submission), mark in zip(students, graded, strict=True):
            mark.save(folder / student.name)
            copy_what_a_person_reads(submission, folder / student.name)
            record = record_of(with_lateness(student, deadline), submission, mark)
            gradebook.save_record(record, folder)
            marks.append(mark)
    except KeyboardInterrupt:
        publish(folder)
        print(f"{len(marks)} of {len(students)} are graded, under {folder}", file=sys.stderr)
        raise
    return marks
