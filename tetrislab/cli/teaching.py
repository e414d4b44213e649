"""The commands for running the course."""

import sys
from pathlib import Path

from tetrislab.cli.request import Command, Option, Request
from tetrislab.cli.result import Result, table_lines
from tetrislab.disk import IMAGES, check_writable, existing, new_name, output_file
from tetrislab.errors import unknown
from tetrislab.sources import ROOT

LECTURES = ("swimmer", "cheese", "zermelo", "model", "tetris_model")
COMMANDS = {
    "grade": Command(
        "PATH...",
        "check one submission or a class, and name the mistakes",
        ("output", "workers", "full", "time_limit", "memory_limit", "file_limit"),
    ),
    "handout": Command("DIR", "make the student's package and the Gradescope autograder", ()),
    "lecture": Command(
        "NAME", "run swimmer, cheese, zermelo, model or tetris_model", ("output", "seed")
    ),
}
if not (ROOT / "tetrislab" / "instructor").exists():  # the handout
    del COMMANDS["handout"], COMMANDS["lecture"]
OPTIONS = {
    "full": Option(int, "1: grade the full-length trainings too", (0, 1)),
    "time_limit": Option(
        float, "CPU seconds for each agent's checks (default 300; 7,200 with full=1)", (1, 1e6)
    ),
    "memory_limit": Option(float, "MB of memory for each agent (default 4,000)", (1, 1e7)),
    "file_limit": Option(float, "MB of files that each agent may write (default 2,000)", (1, 1e7)),
}


def grade(request: Request) -> Result:
    paths = [existing(Path(word)) for word in request.words]
    folder = request.options.pop("output", None) or new_name("grades", "")

    from tetrislab.course import feedback, gradebook, grading, submissions

    found = submissions.find(paths)
    check_writable(folder)
    if aside := gradebook.set_aside(folder):
        print(f"The earlier grading in {folder} has moved to {aside}", file=sys.stderr)
    grades = []
    try:
        for graded in grading.grade_all(found, **request.options):
            gradebook.write_feedback(graded, folder if len(found) == 1 else folder / graded.name)
            grades.append(graded)
    except KeyboardInterrupt:
        print(f"{len(grades)} of {len(found)} are graded, under {folder}", file=sys.stderr)
        raise
    finally:
        gradebook.write_table(grades, folder)
    saved = f"Saved feedback.txt, results.json and grades.csv under {folder}"
    if len(grades) == 1:
        return Result(feedback.gradescope(grades[0]), [feedback.text(grades[0]), saved])
    data = {"output": str(folder), "submissions": {g.name: feedback.gradescope(g) for g in grades}}
    return Result(data, [*table_lines([gradebook.HEAD, *map(gradebook.row, grades)]), saved])


def handout(request: Request) -> Result:
    from tetrislab.instructor.handout import make_handout

    folder = Path(request.words[0])
    autograder = make_handout(folder)
    lines = [f"For the students:  {folder}", f"For Gradescope:    {autograder}"]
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
    plots.save(lesson.figure, path)
    return Result(lesson.data | {"plot": str(path)}, [*lines, f"Saved {path}"])


HANDLERS = {"grade": grade, "handout": handout, "lecture": lecture}
