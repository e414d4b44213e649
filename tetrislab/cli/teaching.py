"""The commands for running the course."""

import sys
from pathlib import Path
from typing import Any

from tetrislab.cli.request import Command, Option, Request
from tetrislab.cli.result import Result, table_lines
from tetrislab.disk import IMAGES, check_writable, existing, new_name, output_file, scratch_folder
from tetrislab.errors import InputError, unknown
from tetrislab.sources import ROOT

LECTURES = ("swimmer", "cheese", "zermelo", "model", "tetris_model")
IS_HANDOUT = not (ROOT / "tetrislab" / "instructor").exists()
GRADING = ("output", "workers", "full", "time_limit", "memory_limit", "file_limit")
COMMANDS = {
    "grade": Command(
        "PATH...",
        "mark a submission or a class; or, given grades.csv, take in the marks typed there",
        (*GRADING, "deadline"),
    ),
    "handin": Command("", "make and check the zip file that a student hands in", ("output",)),
    "handout": Command("DIR", "make the student's package and the Gradescope autograder", ()),
    "lecture": Command(
        "NAME", "run swimmer, cheese, zermelo, model or tetris_model", ("output", "seed")
    ),
}
if IS_HANDOUT:
    COMMANDS["grade"] = Command("PATH", "check your folder, and name the mistakes", GRADING)
    del COMMANDS["handout"], COMMANDS["lecture"]
OPTIONS = {
    "deadline": Option(str, "shows who was late; write it as 2026-01-15T23:59"),
    "full": Option(int, "1: grade the full-length trainings too", (0, 1)),
    "time_limit": Option(
        float, "CPU seconds for each agent's checks (default 300; 7,200 with full=1)", (1, 1e6)
    ),
    "memory_limit": Option(float, "MB of memory for each agent (default 4,000)", (1, 1e7)),
    "file_limit": Option(float, "MB of files that each agent may write (default 2,000)", (1, 1e7)),
}


def grade(request: Request) -> Result:
    paths = [existing(Path(word)) for word in request.words]
    output = request.options.pop("output", None)
    if IS_HANDOUT:
        return grade_own(paths[0], output or new_name("grades", ""), **request.options)
    if [path.name for path in paths] != ["grades.csv"]:
        return grade_class(paths, output or new_name("grades", ""), **request.options)
    if output or request.options:
        raise InputError("with grades.csv nothing is graded, so it takes no options")
    return renew(paths[0].parent)


def grade_own(path: Path, folder: Path, **options: Any) -> Result:
    from tetrislab.course.handin import check

    mark = check(path, **options)
    mark.save(folder)
    return Result(mark.results(), [mark.text(), f"Saved this under {folder}"])


def grade_class(paths: list[Path], folder: Path, deadline: str = "", **options: Any) -> Result:
    from tetrislab.instructor import classes, downloads

    due = classes.parse_deadline(deadline) if deadline else None
    with scratch_folder() as scratch:
        layout, students = downloads.find(paths, scratch, folder)
        print(f"Read as {layout}. Students: {len(students)}.", file=sys.stderr)
        check_writable(folder)
        marks = classes.grade_class(students, folder, due, **options)
    renewed = renew(folder)
    if len(marks) > 1:
        results = {mark.grade.name: mark.results() for mark in marks}
        return Result(renewed.data | {"layout": layout, "submissions": results}, renewed.lines)
    if len(renewed.data["final"]) == 1:
        marks[0].save(folder)
    return Result(marks[0].results(), [marks[0].text(), renewed.lines[-1]])


def in_words(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:g}"


def renew(folder: Path) -> Result:
    from tetrislab.instructor.classes import publish
    from tetrislab.instructor.gradebook import AUTOMATIC, BY_HAND, name_in

    rows, files = publish(folder)
    typed = [key for key in (*BY_HAND.values(), "adjustment") if any(r.get(key) for r in rows)]
    head = ["name", *AUTOMATIC, "total", "not checked", "late", *typed, "final"]
    cells = [[in_words(row.get(key, "")) for key in head] for row in rows]
    saved = f"Saved {', '.join(file.name for file in files)} under {folder}, beside the feedback"
    data = {"output": str(folder), "final": {name_in(row): row["final"] for row in rows}}
    return Result(data, [*table_lines([head, *cells]), saved])


def handin(request: Request) -> Result:
    output = output_file(request.options.get("output") or Path("handin.zip"), (".zip",))

    from tetrislab.course.handin import hand_in

    mark, names, missing = hand_in(Path(), output)
    lines = [mark.text(), f"Saved {output}, with {', '.join(names)}", ""]
    lines += (
        ["Missing:", *(f"  {line}" for line in missing)] if missing else ["No file is missing."]
    )
    data = {"output": str(output), "files": names, "missing": missing, "results": mark.results()}
    return Result(data, lines)


def handout(request: Request) -> Result:
    from tetrislab.instructor.handout import make_handout

    folder = Path(request.words[0])
    autograder = make_handout(folder)
    lines = [f"For the students:  {folder.resolve()}", f"For Gradescope:    {autograder}"]
    return Result({"handout": str(folder), "autograder": str(autograder)}, lines)


def lecture(request: Request) -> Result:
    name = request.words[0].lower().replace("-", "_")
    if name not in LECTURES:
        raise unknown("lecture", name, LECTURES)
    seed = request.options.get("seed", 0)
    wanted = request.options.get("output") and output_file(request.options["output"], IMAGES)

    import importlib

    module = importlib.import_module(f"tetrislab.instructor.lectures.{name}")
    lesson = module.run(seed)
    lines = [str(module.__doc__).strip(), "", *lesson.lines]  # the docstring states the problem
    if not lesson.figure:
        return Result(lesson.data, lines)

    from tetrislab.views import plots

    path = wanted or new_name(name, ".png")
    plots.publish(lesson.figure, path)
    return Result(lesson.data | {"plot": str(path)}, [*lines, f"Saved {path}"])


HANDLERS = {"grade": grade, "handin": handin, "handout": handout, "lecture": lecture}
