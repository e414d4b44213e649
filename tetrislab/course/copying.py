"""Copies a submission to a scratch folder, so that grading never touches the original."""

import itertools
import shutil
from pathlib import Path

from tetrislab.course.submissions import MAX_SEARCHED, agents_in, files_under

MAX_FILES, MAX_BYTES = 2_000, 20_000_000  # in a copy, and for each file in it


def copy(agent_file: Path, is_loose: bool, target: Path) -> Path:
    """Copy the agent file and the student's files around it. Returns the agent file's copy."""
    home = agent_file.parent
    around = home.glob("*.py") if is_loose else files_under(home)
    # Code goes first, so that no number of other files can crowd it out.
    files = sorted(itertools.islice(around, MAX_SEARCHED), key=lambda file: file.suffix != ".py")
    for file in [*files[:MAX_FILES], agent_file]:
        destination = target / file.relative_to(home)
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
