"""The commands for running the course."""

from importlib import import_module
from typing import Any

from tetrislab import ROOT
from tetrislab.cli.request import Command, Option, Request
from tetrislab.cli.result import Result

IS_HANDOUT = not (ROOT / "tetrislab" / "instructor").exists()
GRADING = ("param_set", "output", "workers", "full", "time_limit", "memory_limit", "file_limit")
COMMANDS = {
    "grade": Command(
        "PATH...",
        "mark a submission or a class; or, given grades.csv, take in the marks typed there",
        (*GRADING, "deadline", "layout", "seed", "worksheet", "mark_column", "group_column"),
    ),
    "appeal": Command("DIR", "mark a student's folder in a gradebook again, as it was marked", ()),
    "handin": Command("", "make and check the zip file that a student hands in", ("output",)),
    "handout": Command(
        "DIR", "make the student's package and the Gradescope autograder", ("seed",)
    ),
    "lecture": Command(
        "NAME", "run swimmer, cheese, zermelo, model or tetris_model", ("output", "seed")
    ),
}
if IS_HANDOUT:
    COMMANDS["grade"] = Command("PATH", "check your folder, and name the mistakes", GRADING)
    del COMMANDS["appeal"], COMMANDS["handout"], COMMANDS["lecture"]
OPTIONS = {
    "deadline": Option(str, "shows who was late; write it as 2026-01-15T23:59"),
    "layout": Option(str, "student, class or canvas: what PATH holds, if grade has to ask"),
    "worksheet": Option(str, "a course site's own CSV file, to be filled in with the final marks"),
    "mark_column": Option(str, "the worksheet's column for the mark (default Grade, or Tetris)"),
    "group_column": Option(str, "the worksheet's column that names the team (default Group)"),
    "full": Option(int, "1: grade the full-length trainings too", (0, 1)),
    "time_limit": Option(
        float, "CPU seconds for each agent's checks (default 300; 7,200 with full=1)", (1, 1e6)
    ),
    "memory_limit": Option(float, "MB of memory for each agent (default 4,000)", (1, 1e7)),
    "file_limit": Option(float, "MB of files that each agent may write (default 2,000)", (1, 1e7)),
}


def handler(module: str) -> Any:
    def run(request: Request) -> Result:
        name = module.rpartition(".")[2]
        function = getattr(import_module(f"tetrislab.{module}"), name)
        result = function(*request.words, **request.options)
        return Result(result, result.lines, result.status)

    return run


HANDLERS = {
    "grade": handler("course.grade" if IS_HANDOUT else "instructor.grade_class"),
    "appeal": handler("instructor.appeal"),
    "handin": handler("course.handin"),
    "handout": handler("instructor.handout"),
    "lecture": handler("instructor.lecture"),
}
