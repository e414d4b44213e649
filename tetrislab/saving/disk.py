"""Naming files, and writing them safely."""

import contextlib
import glob
import hashlib
import itertools
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from tetrislab.errors import InputError

IMAGES = (".png", ".svg", ".pdf")
RUNS = (".h5", ".hdf5")
PAUSES = (0.01, 0.05, 0.2, 0.5, 1, 2, 3, 3)  # seconds between tries to replace a file


def replace_patiently(source: Path, target: Path) -> None:
    """Windows refuses for as long as OneDrive, a virus scanner or a reader has either file open."""
    for pause in PAUSES:
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(pause)
    os.replace(source, target)


def discard(path: Path) -> None:
    """Delete a file of no value. If another program holds it, it may as well stay."""
    with contextlib.suppress(OSError):
        path.unlink()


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
            replace_patiently(partial, path)
        finally:
            discard(partial)
    except OSError as error:
        kept = "; its last good version is untouched" if os.path.isfile(path) else ""
        raise InputError(f"cannot write {path}: {error.strerror}{kept}") from error


@contextlib.contextmanager
def sole_writer(path: Path, is_new: bool) -> Iterator[None]:
    """Be the only process that writes this file."""
    from filelock import FileLock, Timeout

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
    lock = FileLock(user_cache_path("tetrislab") / "locks" / name)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"{path} is being written by another run") from error
    try:
        if is_new and os.path.exists(path):
            raise InputError(f"{path} already exists: choose another output, or resume it")
        # A process that was killed while it wrote has left one of these.
        for partial in glob.glob(glob.escape(str(path.with_name(f".{path.name}"))) + ".*.partial"):
            discard(Path(partial))
        yield
    finally:
        lock.release()


def check_writable(folder: Path) -> None:
    """Make the folder and try it, before any long work is done for it."""
    # Not with tempfile: on Windows it may answer a refusal by trying other names for hours.
    trial = folder / f".{os.getpid()}.trial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        trial.write_bytes(b"")
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error
    discard(trial)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tetrislab-", ignore_cleanup_errors=True) as name:
        yield Path(name).resolve()


def new_name(stem: str, suffix: str, folder: Path = Path("runs")) -> Path:
    """A free name: the process number tells simultaneous runs apart."""
    name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    while os.path.exists(path := folder / (name + suffix)):
        name += "_"
    return path


def numbered(path: Path) -> Iterator[Path]:
    """The path, then name-2, name-3 and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def existing(path: Path) -> Path:
    """Refuses a mistyped name before anything slow is imported."""
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file or folder")
    return path


def output_file(path: Path, suffixes: tuple[str, ...]) -> Path:
    """The path, once it is known to have a fitting ending and a folder that can be written in."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"output={path} must end in {' or '.join(suffixes)}")
    if suffixes == RUNS and os.path.exists(path):
        raise InputError(
            f"{path} already exists: choose another output, or go on with resume={path}"
        )
    check_writable(path.parent)
    return path


def new_file(path: Path, suffixes: tuple[str, ...]) -> Path:
    """`output_file`, for a file that may not replace another."""
    if os.path.exists(output_file(path, suffixes)):
        raise InputError(f"{path} already exists: choose another output")
    return path
