"""The commands, what each takes, and --help."""

import shlex
import subprocess
import sys
import textwrap
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

from params import PRESETS, Params
from tetrislab.game.tiles import GameSettings

IS_HANDOUT = not (Path(__file__).parents[1] / "instructor").exists()
SETTINGS = tuple(f.name for f in fields(Params))
GAME = GameSettings._fields
PLAYING = ("param_set", *GAME, "agent", "seed", "lookahead", "device", "agent_file")
MANY = ("param_set", *SETTINGS, "agent_file", "seeds", "workers", "scheduler", "output")


class Command(NamedTuple):
    words: str  # what follows its name: FILE is one word, FILE... one or more
    about: str
    names: tuple[str, ...]


COMMANDS = {
    "train": Command(
        "",
        "train, save and plot (the default); or play, watch or resume, as the options say",
        ("param_set", *SETTINGS, "human_player", "strategy_file", "agent_file", "output", "resume"),
    ),
    "evaluate": Command("FILE", "how good a saved strategy is", (*PLAYING, "games")),
    "solve": Command("", "the exact optimum, saved as a strategy", ("param_set", *GAME, "output")),
    "plot": Command("FILE...", "plot runs, or compare the folders of sweeps", ("output",)),
    "sweep": Command("", "many seeds, over a grid of settings such as alpha=0.05,0.2", MANY),
    "report": Command("", "one HTML page for all tasks, or for param_set=1a,1b", MANY),
    "export": Command("FILE", "a small copy of a run, for playing only", ("output", "lookahead")),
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
# The student's package has none of the code that these need.
if IS_HANDOUT:
    del COMMANDS["handout"], COMMANDS["lecture"], COMMANDS["export"]


class Option(NamedTuple):
    kind: type
    about: str
    limits: tuple[float, float] | None = None


OPTIONS = {
    "param_set": Option(str, f"the task: {', '.join(PRESETS)}"),
    "human_player": Option(int, "1: play in a window", (0, 1)),
    "strategy_file": Option(
        Path, "watch a saved strategy" + ("" if IS_HANDOUT else "; 2b is shipped")
    ),
    "agent_file": Option(Path, "use the agents in someone else's agentClass.py"),
    "output": Option(Path, "where to write (default: a new name)"),
    "resume": Option(Path, "go on with a saved run; a larger episode_count extends it"),
    "games": Option(int, "games to evaluate on (default 10,000)", (1, 10_000_000)),
    "seeds": Option(int, "seeds per setting, counted from seed or 0", (1, 10_000)),
    "workers": Option(int, "processes to use (default: one per core)", (1, 512)),
    "scheduler": Option(str, "address of a Dask scheduler to run on"),
    "full": Option(int, "1: grade the full-length trainings too", (0, 1)),
    "time_limit": Option(
        float, "CPU seconds for each agent's checks (default 300; 7,200 with full=1)", (1, 1e6)
    ),
    "memory_limit": Option(float, "MB of memory for each agent (default 4,000)", (1, 1e7)),
    "file_limit": Option(float, "MB of files that each agent may write (default 2,000)", (1, 1e7)),
}


def program() -> str:
    """How the user started us, for the commands that we suggest."""
    if Path(sys.argv[0]).stem == "tetrislab":
        return "tetrislab"
    python = Path(sys.executable)
    nearby = python.is_relative_to(Path.cwd())  # a .venv that may not be activated
    return f"{quoted(python.relative_to(Path.cwd())) if nearby else 'python'} {quoted(sys.argv[0])}"


def quoted(word: object) -> str:
    """A word that the user's shell will pass on as it is."""
    return (
        subprocess.list2cmdline([str(word)]) if sys.platform == "win32" else shlex.quote(str(word))
    )


def help_text(command: str | None) -> str:
    def section(title: str, entries: dict[str, str]) -> list[str]:
        rows = [
            textwrap.fill(about, 100, initial_indent=f"  {name:27}", subsequent_indent=" " * 29)
            for name, about in entries.items()
        ]
        return ["", title, *rows] if rows else []

    shown = {command: COMMANDS[command]} if command else COMMANDS
    names = {name for entry in shown.values() for name in entry.names}
    settings = {}
    for f in fields(Params):
        only = f.metadata["of"] if len(f.metadata["of"]) < 3 else ()
        settings[f.name] = f.metadata["about"] + (f" [{', '.join(only)}]" if only else "")
    return "\n".join(
        [
            "Tetris with Q-learning and deep Q-networks.",
            f"usage: {program()} [COMMAND] [name=value ...] [--json]",
            *section("Commands", {f"{name} {c.words}": c.about for name, c in shown.items()}),
            *section("Options", {name: o.about for name, o in OPTIONS.items() if name in names}),
            *section(
                "Settings (each overrides the task's preset in params.py)",
                {name: about for name, about in settings.items() if name in names},
            ),
            "",
            "--json prints the result as one JSON object. Bad input exits with status 2.",
        ]
    )
