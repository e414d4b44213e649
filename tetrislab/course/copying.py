"""Copies a submission to a scratch folder, so that grading never touches the original."""

import itertools
import shutil
from pathlib import Path

from tetrislab.course.submissions import agents_in, files_under, own_name, owner

MAX_FILES, MAX_BYTES = 2_000, 20_000_000  # in a copy, and for each file in it


def copy(agent_file: Path, is_loose: bool, target: Path) -> Path:
    """Copy the agent file and the student's files around it. Returns the agent file's copy."""
    home, student = agent_file.parent, owner(agent_file)
    if not is_loose:
        around = files_under(home)
    elif student:
        around = (file for file in sorted(home.iterdir()) if owner(file) == student)
    else:
        around = home.glob("*.py")
    for file in [*itertools.islice(around, MAX_FILES), agent_file]:
        destination = target / file.relative_to(home)
        if student and owner(file) == student:
            destination = destination.with_name(own_name(file))
        if file.is_file() and file.stat().st_size <= MAX_BYTES:
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, destination)
    # Agents save into folders that they expect to exist.
    for folder in () if is_loose else home.iterdir():
        if folder.is_dir() and folder.name not in ("tetrislab", "__pycache__"):
            (target / folder.name).mkdir(exist_ok=True)
    return destination


def agent_files(agent_file: Path, is_loose: bool) -> list[Path]:
    """Where to look for the agents: in this file, then in the student's modules beside it."""
    beside = [] if is_loose else sorted(agent_file.parent.glob("*.py"))
    return [agent_file, *(file for file in beside if file != agent_file and agents_in(file))]
