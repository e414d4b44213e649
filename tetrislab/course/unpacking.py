"""Takes the students' own work out of zip files."""

import contextlib
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from tetrislab.errors import InputError

BYTES_PER_FILE = 4096  # what even an empty file takes on a disk
AS_GRADED = "as-graded"  # in a gradebook: the copy of a student's work
IGNORED = {"tetrislab", "gameboardClass.py", "venv", "runs", "__pycache__", "__MACOSX", AS_GRADED}
ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")  # a folder with one holds installed packages


def is_wanted(name: str) -> bool:
    """Whether a file or folder of this name can be a student's own work."""
    return not name.startswith(".") and name not in IGNORED


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def wanted_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    for member in archive.infolist():
        member.filename = member.filename.replace("\\", "/")  # as PowerShell writes them
        # macOS and Linux write names in UTF-8 without saying so, and zipfile then reads cp437.
        with contextlib.suppress(UnicodeError):
            member.filename = member.filename.encode("cp437").decode("utf-8")
    paths = {member: PurePosixPath(member.filename) for member in archive.infolist()}
    places = {place for path in paths.values() for place in (path, path.parent)}
    environments = {p.parent for p in places if p.name in ENVIRONMENT_SIGNS and p.parent.name}
    return [
        member
        for member, path in paths.items()
        if path.name and all(map(is_wanted, path.parts)) and environments.isdisjoint(path.parents)
    ]


def unpack(path: Path, target: Path, limit_mb: float) -> float:
    """Returns the megabytes used. zipfile makes no links and writes nothing outside `target`."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = wanted_members(archive)
            size_mb = sum(member.file_size + BYTES_PER_FILE for member in members) / 1e6
            if size_mb > limit_mb:
                raise ValueError(f"it holds {size_mb:,.0f} MB, and the limit is {limit_mb:,.0f} MB")
            target.mkdir(parents=True, exist_ok=True)
            archive.extractall(target, members)
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        cause = "it has a password" if "password" in str(error) else error
        raise InputError(f"{path.name} cannot be unpacked: {cause}") from error
    return size_mb
