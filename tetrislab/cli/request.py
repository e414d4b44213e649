"""What a command takes, and what a command line asks for."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from params import Params


class Command(NamedTuple):
    words: str  # what follows its name: FILE is one word, FILE... one or more
    about: str
    names: tuple[str, ...]


class Option(NamedTuple):
    kind: type
    about: str
    limits: tuple[float, float] | None = None


@dataclass
class Request:
    preset: Params | str  # the one chosen in tetris.py
    command: str = "train"
    words: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # and settings; a sweep's are lists

    def with_preset(self) -> dict[str, Any]:
        return {"param_set": self.preset} | self.options
