"""--help."""

import textwrap

from tetrislab.cli.table import COMMANDS, IS_HANDOUT, OPTIONS
from tetrislab.commands.result import command_line
from tetrislab.settings import FIELDS, KINDS


def settings_about() -> dict[str, str]:
    """A student's agents take only the course's arguments, until the student adds more."""
    lines = {}
    for name, field in FIELDS.items():
        takers = [
            agent
            for agent, kind in KINDS.items()
            if name in (kind.arguments if IS_HANDOUT else kind.usual[0].agent_settings())
        ]
        if takers or not field.metadata["of"]:
            only = f" [{', '.join(takers)}]" if 0 < len(takers) < len(KINDS) else ""
            lines[name] = field.metadata["about"] + only
    return lines


def section(title: str, entries: dict[str, str]) -> list[str]:
    rows = [
        textwrap.fill(about, 100, initial_indent=f"  {name:27}", subsequent_indent=" " * 29)
        for name, about in entries.items()
    ]
    return ["", title, *rows] if rows else []


def help_text(command: str | None) -> str:
    shown = {command: COMMANDS[command]} if command else COMMANDS
    names = {name for entry in shown.values() for name in entry.names}
    own = ["Any further keyword of your agent's constructor is a setting too."]
    return "\n".join(
        [
            "Tetris with Q-learning and deep Q-networks.",
            f"usage: {command_line()} [COMMAND] [name=value ...] [--json]",
            *section("Commands", {f"{name} {c.words}": c.about for name, c in shown.items()}),
            *section("Options", {name: o.about for name, o in OPTIONS.items() if name in names}),
            *section(
                "Settings (each overrides the task's preset in params.py)",
                {name: about for name, about in settings_about().items() if name in names},
            ),
            "",
            *(own if "alpha" in names else []),
            "--json prints the result as one JSON object. Bad input exits with status 2.",
        ]
    )
