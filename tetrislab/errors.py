"""The error that the command line reports in one line, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A setting, file or folder cannot be used. The message names the cause."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows this in place of the traceback."""
        return [f"error: {self}"]


class DivergedError(InputError):
    """A weight or a Q-value has become NaN or infinite."""


def unknown(what: str, word: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), names, n=1)
    advice = f"did you mean {names[close[0]]}?" if close else f"use {', '.join(names.values())}"
    return InputError(f"unknown {what} {word!r}: {advice}")
