"""The command `grade` for an instructor: marks a class or one submission into a gradebook."""

import re
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from tetrislab.commands.result import Result
from tetrislab.course.grade import grade
from tetrislab.errors import InputError
from tetrislab.instructor.sites import Student
from tetrislab.saving.disk import check_writable, existing, new_name, scratch_folder
from tetrislab.settings import check_ranges

GRADEBOOK_OPTIONS = {"output", "deadline", "layout", "seed"}
WORKSHEET_OPTIONS = {"worksheet", "mark_column", "group_column"}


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


def grade_class(*words: str | Path, **options: Any) -> Result:
    """Options other than the gradebook's and the worksheet's go to `mark_all`."""
    paths = [existing(Path(word)) for word in words]
    if "param_set" in options:
        if paths[1:] or options.keys() & (GRADEBOOK_OPTIONS | WORKSHEET_OPTIONS):
            raise InputError("param_set is for a look at one submission, and makes no gradebook")
        return grade(paths[0], **options)
    check_ranges(options)
    print(f"Reading {paths[0].resolve().name} ...", file=sys.stderr)

    from tetrislab.course import feedback
    from tetrislab.course.marking import mark_all
    from tetrislab.instructor.downloads import find
    from tetrislab.instructor.gradebook import read_gradebook, write_gradebook
    from tetrislab.instructor.publishing import publish_marks
    from tetrislab.instructor.records import save_student
    from tetrislab.instructor.variant import check_course, open_course

    check_course()
    if [path.name for path in paths] == ["grades.csv"]:
        for name in options.keys() - WORKSHEET_OPTIONS:
            raise InputError(f"with grades.csv nothing is graded, so it takes no {name}")
        open_course(paths[0].parent)
        return publish_marks(paths[0].parent, **options)
    for name in options.keys() & WORKSHEET_OPTIONS:
        raise InputError(f"{name} goes with a finished gradebook: grade FOLDER/grades.csv {name}=")

    folder = Path(options.pop("output", None) or new_name("grades", ""))
    deadline = parse_deadline(options.pop("deadline")) if "deadline" in options else None
    marks = []
    with scratch_folder() as scratch:
        layout, students = find(paths, scratch, folder, options.pop("layout", ""))
        check_writable(folder)
        seed = open_course(folder, options.pop("seed", None))
        write_gradebook(*read_gradebook(folder), folder)  # finds a mistyped mark before the work
        print(f"Read as {layout}. Students: {len(students)}. seed={seed}", file=sys.stderr)
        marking = mark_all([submission for _, submission in students], str(seed), **options)
        try:
            for (student, submission), mark in zip(students, marking, strict=True):
                save_student(with_lateness(student, deadline), submission, mark, options, folder)
                marks.append(mark)
        except BaseException:
            publish_marks(folder)
            print(f"{len(marks)} of {len(students)} are graded, under {folder}", file=sys.stderr)
            raise
    gradebook = publish_marks(folder)
    results = {mark.name: feedback.results_json(mark) for mark in marks}
    if len(marks) == 1:
        return Result(results[marks[0].name], [feedback.summary(marks[0]), gradebook.lines[-1]])
    return Result(gradebook | {"layout": layout, "submissions": results}, gradebook.lines)
