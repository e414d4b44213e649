"""Turns the words of a command line into checked settings."""

import itertools
import math
import os
import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from params import AGENT_CLASSES, PRESETS, Params, preset_named
from tetrislab.cli.usage import COMMANDS, OPTIONS, SETTINGS
from tetrislab.errors import InputError, unknown
from tetrislab.sources import ROOT

NAMES = {name.lower(): name for name in (*OPTIONS, *SETTINGS)}
KINDS: dict[str, Any] = {f.name: f.type for f in fields(Params)} | {"seed": int}
KINDS |= {name: option.kind for name, option in OPTIONS.items()}
SWITCHES = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}
MAX_RUNS = 100_000


@dataclass
class Request:
    preset: Params  # the one chosen in tetris.py
    command: str = "train"
    words: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)  # param_set and settings, as typed

    @property
    def changes(self) -> dict[str, Any]:
        """The settings typed, where there can be only one value of each."""
        return {name: values[0] for name, values in self.grid.items()}

    def params(self, changes: dict[str, Any] | None = None) -> Params:
        """The preset, changed as typed and checked."""
        changes = dict(self.changes if changes is None else changes)
        params = preset_named(changes.pop("param_set")) if "param_set" in changes else self.preset
        agent = changes.pop("agent", None) or self.usual_agent(params)
        if agent not in AGENT_CLASSES:
            raise unknown("agent", agent, AGENT_CLASSES)
        params = replace(replace(params, **changes).using(agent), **changes)
        params.check()
        return params

    def agents_mention(self, text: str) -> bool:
        """A look at the agents' source, which is quicker than importing it."""
        source = self.options.get("agent_file") or ROOT / "agentClass.py"
        return text.encode() in source.read_bytes()

    def usual_agent(self, params: Params) -> str:
        """In an agentClass.py with only the course's two agents, task 2b falls to the DQN."""
        missing = params.agent == "afterstate" and not self.agents_mention("TAfterstateAgent")
        return "dqn" if missing else params.agent

    def points(self) -> list[dict[str, Any]]:
        """Every combination in the grid."""
        if math.prod(map(len, self.grid.values())) * self.options.get("seeds", 1) > MAX_RUNS:
            raise InputError(f"that is more than {MAX_RUNS:,} runs")
        combinations = itertools.product(*self.grid.values())
        return [dict(zip(self.grid, values, strict=True)) for values in combinations]


def value_of(name: str, text: str) -> Any:
    kind, text = KINDS[name], text.strip()
    if not text:
        raise InputError(f"{name} needs a value, as in {name}=...")
    if "\0" in text:
        raise InputError(f"{name} holds a null character")
    if kind is Path:
        return Path(os.path.expanduser(text))
    if kind is str:
        return text.lower() if name in ("agent", "device") else text
    is_switch = name in ("human_player", "full", "features", "mirror")
    try:
        number = SWITCHES[text.lower()] if is_switch and text.lower() in SWITCHES else float(text)
    except ValueError:
        wanted = "1 or 0" if is_switch else "a number"
        raise InputError(f"{name}={text}: this must be {wanted}") from None
    if not math.isfinite(number) or (kind is int and number != int(number)):
        raise InputError(
            f"{name}={text}: this must be a {'whole' if kind is int else 'finite'} number"
        )
    limits = OPTIONS[name].limits if name in OPTIONS else None
    if limits and not limits[0] <= number <= limits[1]:
        raise InputError(f"{name}={text} is out of range: use {limits[0]} to {limits[1]:,.10g}")
    return kind(number)


def values_of(name: str, text: str, command: str) -> list[Any]:
    """A sweep takes a list. Anywhere else a comma is a mistake, and is not guessed at."""
    is_list = command == "sweep" or (command, name) == ("report", "param_set")
    if "," in text and (not is_list or re.search(r"\d,0\d", text)):
        raise InputError(
            f"{name}={text}: write decimals with a point and thousands without a comma; "
            "a comma separates the values of a sweep"
        )
    return list(dict.fromkeys(value_of(name, part) for part in text.split(",")))


def split_words(arguments: list[str]) -> tuple[list[str], list[tuple[str, str]]]:
    """Plain words, and pairs from `name=value`, `name = value`, `--name value` or `--switch`."""
    words, pairs = [], []
    rest = list(arguments)
    while rest:
        word = rest.pop(0)
        if rest and rest[0].startswith("=") and "=" not in word:
            word += rest.pop(0)
        name, equals, text = word.partition("=")
        is_setting = name.lower() in NAMES
        if not word.startswith("--") and (not equals or (os.path.exists(word) and not is_setting)):
            words.append(word)
            continue
        name = name.strip().lstrip("-").replace("-", "_")
        if name.lower() not in NAMES:
            raise unknown("setting", name, NAMES.values())
        name = NAMES[name.lower()]
        follows = rest and "=" not in rest[0] and not rest[0].startswith("--")
        if not equals and name in ("human_player", "full"):
            text = rest.pop(0) if follows and rest[0].lower() in (*SWITCHES, "0", "1") else "1"
        elif not text and follows:
            text = rest.pop(0)
        pairs.append((name, text))
    return words, pairs


def parse(arguments: list[str], preset: Params) -> Request:
    words, pairs = split_words(arguments)
    request = Request(preset, words.pop(0).lower() if words else "train", words)
    if request.command not in COMMANDS:
        if request.command.removeprefix("param_task") in map(str.lower, PRESETS):
            raise InputError(f"a task is chosen as param_set={request.command}")
        raise unknown("command", request.command, COMMANDS)
    command = COMMANDS[request.command]
    if command.words and not words:
        raise InputError(f"{request.command} needs {command.words}")
    if extra := ([] if command.words.endswith("...") else words[bool(command.words) :]):
        raise InputError(
            f"unexpected {extra[0]!r}: a setting is name=value; quote a path with spaces"
        )

    for name, text in pairs:
        if name not in command.names:
            raise InputError(
                f"{name} has no effect on {request.command}: see {request.command} --help"
            )
        if name == "strategy_file" and not text.strip():  # turns off the one in tetris.py
            request.options[name] = None
        elif name in SETTINGS or name == "param_set":
            request.grid[name] = values_of(name, text, request.command)
        else:
            request.options[name] = value_of(name, text)

    if agent_file := request.options.get("agent_file"):
        agent_file = agent_file / "agentClass.py" if os.path.isdir(agent_file) else agent_file
        if not os.path.isfile(agent_file):
            raise InputError(f"agent_file {agent_file}: no such file")
        request.options["agent_file"] = agent_file
    return request
