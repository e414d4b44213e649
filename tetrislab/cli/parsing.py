"""Turns the words of a command line into the arguments of a function, which checks their ranges.

argparse cannot serve: it knows neither `name=value` nor a keyword that only the user's agent has.
"""

import math
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from params import PRESETS
from tetrislab.cli.table import COMMANDS, OPTIONS
from tetrislab.errors import InputError, unknown
from tetrislab.settings import FIELDS

NAMES = {name.lower(): name for name in (*OPTIONS, *FIELDS)}
TYPES: dict[str, Any] = {name: f.type for name, f in FIELDS.items()} | {"seed": int}
TYPES |= {name: option.kind for name, option in OPTIONS.items()}
SWITCHES = {"1": 1, "true": 1, "yes": 1, "on": 1, "0": 0, "false": 0, "no": 0, "off": 0}


class Request(NamedTuple):
    command: str | None  # None if none was typed
    words: list[str]
    options: dict[str, Any]  # and settings; a sweep's are lists


def value_of(name: str, text: str) -> Any:
    kind, text = TYPES.get(name), text.strip()
    if not text:
        raise InputError(f"{name} needs a value, as in {name}=...")
    if "\0" in text:
        raise InputError(f"{name} holds a null character")
    if kind is Path:
        return Path(os.path.expanduser(text))
    if kind is str:
        return text.lower() if name in ("agent", "device") else text
    if text.lower() in SWITCHES and kind in (bool, int, None):
        return SWITCHES[text.lower()]
    if kind is bool:
        raise InputError(f"{name}={text}: this must be 1 or 0")
    try:
        number = float(text)
    except ValueError:
        if kind is None:  # a keyword of the user's agent
            return text
        raise InputError(f"{name}={text}: this must be a number") from None
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise InputError(
            f"{name}={text}: this must be a {'whole' if kind is int else 'finite'} number"
        )
    return int(number) if kind is int or (kind is None and number.is_integer()) else number


def values_of(name: str, text: str, is_list: bool) -> list[Any]:
    """A sweep takes a list. Anywhere else a comma is a mistake, and is not guessed at."""
    if TYPES.get(name) is Path and os.path.exists(text):  # its name may hold a comma
        return [value_of(name, text)]
    if "," in text and (not is_list or re.search(r"\d,0\d", text)):
        raise InputError(
            f"{name}={text}: write decimals with a point and thousands without a comma; "
            "a comma separates the values of a sweep"
        )
    return [value_of(name, part) for part in text.split(",")]


def split_words(arguments: list[str]) -> tuple[list[str], list[tuple[str, str]]]:
    """Plain words, and pairs from `name=value`, `name = value`, `--name value` or `--switch`."""
    words, pairs = [], []
    rest = list(arguments)
    while rest:
        word = rest.pop(0)
        if rest and rest[0].startswith("=") and "=" not in word:
            word += rest.pop(0)
        name, equals, text = word.partition("=")
        is_file = os.path.exists(word) and name.lower() not in NAMES
        if not word.startswith("--") and (not equals or is_file):
            words.append(word)
            continue
        name = name.strip().lstrip("-").replace("-", "_")
        name = NAMES.get(name.lower(), name)
        follows = rest and "=" not in rest[0] and not rest[0].startswith("--")
        if not equals and TYPES.get(name) is bool:
            text = rest.pop(0) if follows and rest[0].lower() in SWITCHES else "1"
        elif not text and follows:
            text = rest.pop(0)
        pairs.append((name, text))
    return words, pairs


def parse(arguments: list[str]) -> Request:
    words, pairs = split_words(arguments)
    typed = words.pop(0).lower() if words else None
    command = "train" if typed is None else typed
    if command not in COMMANDS:
        if command.removeprefix("param_task") in map(str.lower, PRESETS):
            raise InputError(f"a task is chosen as param_set={command}")
        raise unknown("command", command, COMMANDS)
    wanted, names = COMMANDS[command].words, COMMANDS[command].names
    if wanted and not words:
        raise InputError(f"{command} needs {wanted}")
    if extra := ([] if wanted.endswith("...") else words[bool(wanted) :]):
        raise InputError(
            f"unexpected {extra[0]!r}: a setting is name=value; quote a path with spaces"
        )

    options: dict[str, Any] = {}
    for name, text in pairs:
        if name not in TYPES and ("alpha" not in names or name in COMMANDS[command].defaults):
            raise unknown("setting", name, names)  # else the agent may have such a keyword
        if name in TYPES and name not in names:
            raise InputError(f"{name} has no effect on {command}: see {command} --help")
        is_setting = name not in OPTIONS or name == "param_set"
        is_list = command == "sweep" and (is_setting or name == "agent_file")
        if is_list or (command, name) == ("report", "param_set"):
            values = options.get(name, []) + values_of(name, text, is_list=True)
            options[name] = list(dict.fromkeys(values))
            continue
        if name == "strategy_file" and not text.strip():  # turns off the one in tetris.py
            value = None
        else:
            value = values_of(name, text, is_list=False)[0] if is_setting else value_of(name, text)
        if options.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, as {options[name]} and as {value}")
    return Request(typed, words, options)
