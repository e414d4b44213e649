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
    note: str = ""  # why there is no file, or which one was taken


def is_wanted(name: str) -> bool:
    return not name.startswith(".") and name not in NOT_COPIED


def files_under(folder: Path) -> Iterator[Path]:
    """A folder's own files come before those of its subfolders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(is_wanted, folders))
        names.sort(key=lambda name: (not name.endswith(".py"), name))
        yield from (Path(parent, name) for name in filter(is_wanted, names))


def is_agent_file(path: Path) -> bool:
    """Browsers and course sites rename files, as in "ann_12_agentClass (1).py"."""
    return "agentclass" in path.name.lower() and path.suffix == ".py"


def is_named_exactly(path: Path) -> bool:
    return path.name.lower() == "agentclass.py"


def of_student(path: Path) -> Submission:
    if path.is_file():
        name = path.resolve().parent.name if is_named_exactly(path) else path.stem
        if path.suffix != ".py":
            return Submission(name, None, f"{path.name} is not a Python file (unpack a zip first).")
        return Submission(name, path)

    def listed(files: list[Path]) -> str:
        names = [file.relative_to(path).as_posix() for file in files[:4]]
        return ", ".join(names) + (", ..." if files[4:] else "") or "nothing"

    def rank(file: Path) -> tuple[bool, int]:
        return not is_named_exactly(file), len(file.parts)

    name, files = path.resolve().name, list(itertools.islice(files_under(path), 10 * MAX_FILES))
    found = sorted(filter(is_agent_file, files), key=rank)
    if not found:
        return Submission(name, None, f"No agentClass.py among: {listed(files)}.")
    if found[1:] and rank(found[0]) == rank(found[1]):
        advice = "Grade the right one, or their folder if they are a class."
        return Submission(name, None, f"Several candidates: {listed(found)}. {advice}")
    note = f"Graded {listed(found[:1])}, and not {listed(found[1:])}." if found[1:] else ""
    return Submission(name, found[0], note)


def find(paths: list[Path]) -> list[Submission]:
    """Each path is a Python file, a student's folder, or a class: a folder of those."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.is_file() or len(paths) > 1 or any(map(is_named_exactly, path.iterdir())):
            found.append(of_student(path))
        else:
            entries = sorted(entry for entry in path.iterdir() if is_wanted(entry.name))
            found += [of_student(e) for e in entries if e.is_dir() or e.suffix in (".py", ".zip")]
    if not any(submission.agent_file for submission in found):
        why = found[0].note if found else "It holds no agentClass.py."
        raise InputError(f"nothing to grade in {', '.join(map(str, paths))}. {why}")

    taken: set[str] = {"grades.csv"}
    for i, one in enumerate(found):
        names = itertools.chain([one.name], (f"{one.name} ({n})" for n in itertools.count(2)))
        found[i] = one._replace(name=next(n for n in names if n.casefold() not in taken))
        taken.add(found[i].name.casefold())
    return found


def copy(agent_file: Path, target: Path) -> None:
    """Copy the agent file and what lies around it; for a loose file, only other modules."""
    home = agent_file.parent
    around = files_under(home) if is_named_exactly(agent_file) else home.glob("*.py")
    for file in [agent_file, *itertools.islice(around, MAX_FILES)]:
        if file.is_file() and file.stat().st_size <= MAX_BYTES:
            destination = target / file.relative_to(home)
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, destination)
    # Agents save into folders that they expect to exist.
    for folder in home.iterdir() if is_named_exactly(agent_file) else ():
        if folder.is_dir() and folder.name not in ("tetrislab", "__pycache__"):
            (target / folder.name).mkdir(exist_ok=True)
