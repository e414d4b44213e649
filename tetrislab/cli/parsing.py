"""Turns the words of a command line into a Request."""

import math
import os
import re
from pathlib import Path
from typing import Any

from params import PRESETS, Params
from tetrislab.cli.request import Request
from tetrislab.cli.usage import COMMANDS, OPTIONS, SETTINGS
from tetrislab.errors import InputError, unknown
from tetrislab.settings import FIELDS

NAMES = {name.lower(): name for name in (*OPTIONS, *SETTINGS)}
KINDS: dict[str, Any] = {name: f.type for name, f in FIELDS.items()} | {"seed": int}
KINDS |= {name: option.kind for name, option in OPTIONS.items()}
SWITCHES = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}


def limits_of(name: str) -> tuple[float, float] | None:
    return OPTIONS[name].limits if name in OPTIONS else FIELDS[name].metadata["limits"]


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
    is_switch = kind is int and limits_of(name) == (0, 1)
    try:
        number = SWITCHES[text.lower()] if is_switch and text.lower() in SWITCHES else float(text)
    except ValueError:
        wanted = "1 or 0" if is_switch else "a number"
        raise InputError(f"{name}={text}: this must be {wanted}") from None
    if not math.isfinite(number) or (kind is int and number != int(number)):
        raise InputError(
            f"{name}={text}: this must be a {'whole' if kind is int else 'finite'} number"
        )
    limits = limits_of(name)
    if limits and not limits[0] <= number <= limits[1]:
        raise InputError(f"{name}={text} is out of range: use {limits[0]} to {limits[1]:,.10g}")
    return kind(number)


def values_of(name: str, text: str, is_list: bool) -> list[Any]:
    """A sweep takes a list. Anywhere else a comma is a mistake, and is not guessed at."""
    if KINDS[name] is Path and os.path.exists(text):  # its name may hold a comma
        return [value_of(name, text)]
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
        if not equals and name in OPTIONS and limits_of(name) == (0, 1):
            text = rest.pop(0) if follows and rest[0].lower() in (*SWITCHES, "0", "1") else "1"
        elif not text and follows:
            text = rest.pop(0)
        pairs.append((name, text))
    return words, pairs


def parse(arguments: list[str], preset: Params | str) -> Request:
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
        is_setting = name in SETTINGS or name == "param_set"
        is_list = (is_setting or name == "agent_file") and request.command == "sweep"
        if is_list or (request.command, name) == ("report", "param_set"):
            values = request.options.get(name, []) + values_of(name, text, is_list=True)
            request.options[name] = list(dict.fromkeys(values))
            continue
        if name == "strategy_file" and not text.strip():  # turns off the one in tetris.py
            value = None
        else:
            value = values_of(name, text, is_list=False)[0] if is_setting else value_of(name, text)
        if request.options.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, as {request.options[name]} and as {value}")
    return request
