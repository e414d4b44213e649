"""The error that the command line reports in one line, without a traceback."""

import difflib
import sys
from collections.abc import Iterable
from functools import cache


class InputError(ValueError):
    """A setting, file or folder cannot be used. The message names the cause."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows this in place of the traceback."""
        return [f"error: {self}"]


class DivergedError(InputError):
    """A weight or a Q-value has become NaN or infinite."""


@cache
def say_once(text: str) -> None:
    """A line on standard error, which a sweep would otherwise repeat for every run."""
    print(text, file=sys.stderr)


def unknown(what: str, word: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), names, n=1)
    advice = f"did you mean {names[close[0]]}?" if close else f"use {', '.join(names.values())}"
    return InputError(f"unknown {what} {word!r}: {advice}")
