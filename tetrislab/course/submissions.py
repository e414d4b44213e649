"""Finds the submissions under the given paths, and copies one to a scratch folder."""

import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tetrislab.errors import InputError

NOT_COPIED = {"tetrislab", "gameboardClass.py", "venv", "runs", "__pycache__", "__MACOSX"}
MAX_FILES, MAX_BYTES = 2_000, 20_000_000  # in a copy, and for each file in it


class Submission(NamedTuple):
    name: str
    agent_file: Path | None


def is_wanted(name: str) -> bool:
    return not name.startswith(".") and name not in NOT_COPIED


def files_under(folder: Path) -> Iterator[Path]:
    """A folder's own files come before those of its subfolders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(is_wanted, folders))
        names.sort(key=lambda name: (not name.endswith(".py"), name))
        yield from (Path(parent, name) for name in filter(is_wanted, names))


def is_agent_file(path: Path) -> bool:
    return path.name.lower() == "agentclass.py"


def of_student(path: Path) -> Submission:
    if path.is_file():
        name = path.resolve().parent.name if is_agent_file(path) else path.stem
        return Submission(name, path if path.suffix == ".py" else None)
    found = filter(is_agent_file, itertools.islice(files_under(path), 10 * MAX_FILES))
    return Submission(path.resolve().name, min(found, key=lambda f: len(f.parts), default=None))


def find(paths: list[Path]) -> list[Submission]:
    """Each path is a Python file, a student's folder, or a class: a folder of those."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.is_file() or len(paths) > 1 or any(map(is_agent_file, path.iterdir())):
            found.append(of_student(path))
        else:
            entries = sorted(entry for entry in path.iterdir() if is_wanted(entry.name))
            found += [of_student(e) for e in entries if e.is_dir() or e.suffix in (".py", ".zip")]
    if not any(submission.agent_file for submission in found):
        raise InputError(f"no agentClass.py in {', '.join(map(str, paths))} (unpack any zip files)")

    taken: set[str] = {"grades.csv"}
    for i, (name, agent_file) in enumerate(found):
        unique = itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2)))
        found[i] = Submission(next(n for n in unique if n.casefold() not in taken), agent_file)
        taken.add(found[i].name.casefold())
    return found


def copy(agent_file: Path, target: Path) -> None:
    """Copy the agent file and what lies around it; for a loose file, only other modules."""
    home = agent_file.parent
    around = files_under(home) if is_agent_file(agent_file) else home.glob("*.py")
    for file in [agent_file, *itertools.islice(around, MAX_FILES)]:
        if file.is_file() and file.stat().st_size <= MAX_BYTES:
            destination = target / file.relative_to(home)
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, destination)
    # Agents save into folders that they expect to exist.
    for folder in home.iterdir() if is_agent_file(agent_file) else ():
        if folder.is_dir() and folder.name not in ("tetrislab", "__pycache__"):
            (target / folder.name).mkdir(exist_ok=True)
