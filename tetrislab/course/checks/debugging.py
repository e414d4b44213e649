"""What a student needs for debugging: an error's frames in their own files, and what they print."""

import re
import traceback
from pathlib import Path
from types import TracebackType
from typing import Any, TextIO

COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")


def own_frames(error: BaseException, home: Path) -> TracebackType | None:
    """The error's traceback, with only the files in the student's folder."""
    kept = None
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = Path(frame.f_code.co_filename)
        parts = file.relative_to(home).parts if file.is_relative_to(home) else ()
        if parts and not {"tetrislab", "site-packages", "gameboardClass.py"} & set(parts):
            kept = TracebackType(kept, frame, frame.f_lasti, line)
    return kept


def frames_of(error: BaseException, home: Path) -> list[traceback.FrameSummary]:
    """The last few of those frames, with the files named as the student knows them."""
    frames = traceback.extract_tb(own_frames(error, home), limit=-8)
    return [
        traceback.FrameSummary(Path(f.filename).name, f.lineno, f.name, line=f.line) for f in frames
    ]


def place_of(error: BaseException, home: Path) -> str:
    """The last line of the student's that led to the error, if there is one."""
    frames = frames_of(error, home)
    return "".join(f"{f.filename}, line {f.lineno}, in {f.name}" for f in frames[-1:])


class Tee:
    """Stands in for standard output, and remembers the last lines that pass through it."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.text = stream, ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-2000:]
        return self.stream.write(text)

    def last_lines(self) -> str:
        lines = COLOUR_CODE.sub("", self.text).splitlines()[-10:]
        return "".join(f"{line}\n" for line in lines)
