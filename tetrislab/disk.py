"""Writing files safely."""

import glob
import os
import tempfile
from pathlib import Path

from tetrislab.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file whole or not at all, whatever stops the program or the disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        kept = "; its last good version is untouched" if os.path.isfile(path) else ""
        raise InputError(f"cannot write {path}: {error.strerror}{kept}") from error


def remove_leftovers(path: Path) -> None:
    """Delete what a process left when it was killed while writing this file."""
    for partial in glob.glob(glob.escape(str(path.with_name(f".{path.name}"))) + ".*.partial"):
        os.remove(partial)


def check_writable(folder: Path) -> None:
    """Make the folder and try it, before any long work is done for it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error
