"""Every command and option. Parsing and --help follow this table; the settings are in params.py."""

from pathlib import Path
from typing import Any, NamedTuple

from params import PRESETS
from tetrislab import ROOT
from tetrislab.settings import FIELDS, FOR_PLAYING, GAME, ONLY_FOR_PLAYING, SHIPPED

IS_HANDOUT = not (ROOT / "tetrislab" / "instructor" / "lectures").exists()


class Command(NamedTuple):
    module: str  # under tetrislab. It has a function of its own name, which returns a Result.
    words: str  # what follows the command's name: FILE is one word, FILE... one or more
    about: str
    names: tuple[str, ...]  # the options and settings that it takes
    defaults: dict[str, Any] = {}  # where the command line's differ from the function's


class Option(NamedTuple):
    kind: type
    about: str


TRAINING = ("param_set", *FIELDS, "agent_file", "output")
MANY = (*TRAINING, "seeds", "workers", "scheduler")
GRADING = ("param_set", "output", "workers", "full", "time_limit", "memory_limit", "file_limit")
SAVES = {"output": True}  # True stands for a new name under runs/

COMMANDS = {
    "train": Command(
        "commands.train",
        "",
        "train, save and plot. With no command, the settings in tetris.py decide.",
        (*TRAINING, "human_player", "strategy_file", "resume", "watch"),
        SAVES | {"plot": True},
    ),
    "evaluate": Command(
        "commands.evaluate",
        "FILE",
        "how good a saved strategy is, and what it gets wrong",
        ("param_set", *FOR_PLAYING, "agent_file", "games", "output"),
        SAVES,
    ),
    "solve": Command(
        "commands.solve",
        "",
        "the exact optimum, saved as a strategy",
        ("param_set", *GAME, "output"),
        SAVES,
    ),
    "plot": Command(
        "commands.plot", "FILE...", "plot runs, or compare the folders of sweeps", ("output",)
    ),
    "sweep": Command(
        "commands.sweep",
        "",
        "compare over many seeds, as with alpha=0.05,0.2 or agent_file=a.py,b.py",
        MANY,
    ),
    "report": Command(
        "commands.report",
        "",
        "one HTML page for all tasks, or for param_set=1a,1b",
        (*MANY, "train_2b") if SHIPPED.exists() else MANY,
    ),
    "export": Command(
        "commands.export",
        "FILE",
        "a small copy of a run, for playing only",
        ("output", "agent_file", *ONLY_FOR_PLAYING),
    ),
    "grade": Command("course.grade", "PATH", "check your folder, and name the mistakes", GRADING),
    "handin": Command(
        "course.handin", "", "make and check the zip file that a student hands in", ("output",)
    ),
}
FOR_INSTRUCTORS = {
    "grade": Command(
        "instructor.grade_class",
        "PATH...",
        "mark a submission or a class; or, given grades.csv, take in the marks typed there",
        (*GRADING, "deadline", "layout", "seed", "worksheet", "mark_column", "group_column"),
    ),
    "appeal": Command(
        "instructor.appeal",
        "DIR",
        "mark a student's folder in a gradebook again, as it was marked",
        (),
    ),
    "handout": Command(
        "instructor.handout",
        "DIR",
        "make the student's package and the Gradescope autograder",
        ("seed",),
    ),
    "band": Command(
        "instructor.band",
        "",
        "measure and store where 90% of correct agents lie; by default in task 2a",
        ("param_set", "seeds", "workers"),
    ),
    "lecture": Command(
        "instructor.lecture",
        "NAME",
        "run swimmer, cheese, zermelo, model or tetris_model",
        ("output", "seed"),
    ),
}
if not IS_HANDOUT:
    COMMANDS |= FOR_INSTRUCTORS

OPTIONS = {
    "param_set": Option(str, f"the task: {', '.join(PRESETS)}"),
    "human_player": Option(bool, "1: play in a window"),
    "strategy_file": Option(
        Path, "watch a saved strategy" + ("; 2b is shipped" if SHIPPED.exists() else "")
    ),
    "watch": Option(bool, "1: train in a window, move by move or in jumps"),
    "agent_file": Option(Path, "use the agents in another file than agentClass.py"),
    "output": Option(
        Path, "where to write (default: a new name); with strategy_file, a GIF of one game"
    ),
    "resume": Option(Path, "go on with a saved run; a larger episode_count extends it"),
    "games": Option(int, "games to evaluate on (default: 10,000, or 2,000 without luck)"),
    "seeds": Option(int, "seeds per setting, counted from seed or 0"),
    "train_2b": Option(bool, "1: train 2b for the report, not take the shipped strategy"),
    "workers": Option(int, "processes to use (default: one per core)"),
    "scheduler": Option(str, "address of a Dask scheduler to run on"),
    "deadline": Option(str, "shows who was late; write it as 2026-01-15T23:59"),
    "layout": Option(str, "student, class or canvas: what PATH holds, if grade has to ask"),
    "worksheet": Option(str, "a course site's own CSV file, to be filled in with the final marks"),
    "mark_column": Option(str, "the worksheet's column for the mark (default Grade, or Tetris)"),
    "group_column": Option(str, "the worksheet's column that names the team (default Group)"),
    "full": Option(bool, "1: grade the full-length trainings too"),
    "time_limit": Option(
        float, "CPU seconds for each agent's checks (default 300; 7,200 with full=1)"
    ),
    "memory_limit": Option(float, "MB of memory for each agent (default 4,000)"),
    "file_limit": Option(float, "MB of files that each agent may write (default 2,000)"),
}
