"""The commands, what each takes, and --help."""

import textwrap
from pathlib import Path

from params import PRESETS
from tetrislab.cli import teaching
from tetrislab.cli.request import Command, Option
from tetrislab.cli.result import program
from tetrislab.settings import FIELDS, FOR_PLAYING, GAME, KINDS, LIMITS, ONLY_FOR_PLAYING, SHIPPED

SETTINGS = tuple(FIELDS)
TRAINING = ("param_set", *SETTINGS, "agent_file", "compiled", "output")
PLAYING = ("param_set", *FOR_PLAYING, "agent_file")
MANY = (*TRAINING, "seeds", "workers", "scheduler")


COMMANDS = {
    "train": Command(
        "",
        "train, save and plot (the default); or play, watch or resume, as the options say",
        (*TRAINING, "human_player", "strategy_file", "resume", "watch"),
    ),
    "evaluate": Command(
        "FILE",
        "how good a saved strategy is, and what it gets wrong",
        (*PLAYING, "games", "output"),
    ),
    "solve": Command("", "the exact optimum, saved as a strategy", ("param_set", *GAME, "output")),
    "plot": Command("FILE...", "plot runs, or compare the folders of sweeps", ("output",)),
    "sweep": Command(
        "", "compare over many seeds, as with alpha=0.05,0.2 or agent_file=a.py,b.py", MANY
    ),
    "report": Command(
        "",
        "one HTML page for all tasks, or for param_set=1a,1b",
        (*MANY, "train_2b") if SHIPPED.exists() else MANY,
    ),
    "export": Command(
        "FILE",
        "a small copy of a run, for playing only",
        ("output", "agent_file", *ONLY_FOR_PLAYING),
    ),
} | teaching.COMMANDS

OPTIONS = {
    "param_set": Option(str, f"the task: {', '.join(PRESETS)}"),
    "human_player": Option(int, "1: play in a window", (0, 1)),
    "strategy_file": Option(
        Path, "watch a saved strategy" + ("; 2b is shipped" if SHIPPED.exists() else "")
    ),
    "watch": Option(int, "1: train in a window, move by move or in jumps", (0, 1)),
    "compiled": Option(int, "0: train a table in plain Python, which is slower", (0, 1)),
    "agent_file": Option(Path, "use the agents in someone else's agentClass.py"),
    "output": Option(
        Path, "where to write (default: a new name); with strategy_file, a GIF of one game"
    ),
    "resume": Option(Path, "go on with a saved run; a larger episode_count extends it"),
    "games": Option(
        int, "games to evaluate on (default: 10,000, or 2,000 without luck)", LIMITS["games"]
    ),
    "seeds": Option(int, "seeds per setting, counted from seed or 0", LIMITS["seeds"]),
    "train_2b": Option(int, "1: train 2b for the report, not take the shipped strategy", (0, 1)),
    "workers": Option(int, "processes to use (default: one per core)", LIMITS["workers"]),
    "scheduler": Option(str, "address of a Dask scheduler to run on"),
} | teaching.OPTIONS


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
    for name, f in FIELDS.items():
        takers = [agent for agent, kind in KINDS.items() if name in kind.usual[0].agent_settings()]
        only = f" [{', '.join(takers)}]" if 0 < len(takers) < len(KINDS) else ""
        settings[name] = f.metadata["about"] + only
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
