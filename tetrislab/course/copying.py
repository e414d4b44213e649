"""Runs a submission from a copy in a scratch folder, so that grading never touches the original."""

import itertools
import json
import os
import shutil
import sys
import threading
from pathlib import Path

from tetrislab import ROOT
from tetrislab.course.containment import Limits, Stop, run_contained
from tetrislab.course.submissions import MAX_SEARCHED, Submission, agents_in, files_under
from tetrislab.saving.disk import scratch_folder

MAX_FILES, MAX_BYTES = 2_000, 20_000_000  # in a copy, and for each file in it
ENVIRONMENT = {
    "PYTHONPATH": str(ROOT),
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "SDL_VIDEODRIVER": "dummy",
    "MPLBACKEND": "Agg",
    "CUDA_VISIBLE_DEVICES": "-1",
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
}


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


def run_on_copy(
    submission: Submission, words: list[str], limits: Limits, cancelled: threading.Event
) -> tuple[list[dict], Stop]:
    """Run `python -m WORDS RECORD AGENT_FILES`. Returns the record's lines of JSON, and its end."""
    if not submission.agent_file:
        return [], Stop(submission.note)
    with scratch_folder() as scratch:
        # Deep down, so that deleting "../.." still deletes only this copy.
        folder, record = scratch.joinpath(*"abcdef", "submission"), scratch / "record.jsonl"
        try:
            agent_file = copy(submission.agent_file, submission.is_loose, folder)
        except OSError as error:
            return [], Stop(f"cannot copy: {error}")
        command = [sys.executable, "-P", "-m", *words, str(record)]
        command += map(str, agent_files(agent_file, submission.is_loose))
        temporary = dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(scratch))
        environment = os.environ | ENVIRONMENT | temporary
        stop = run_contained(command, folder, scratch, environment, record, limits, cancelled)
        lines = record.read_text("utf-8").split("\n")[:-1] if record.exists() else []
    return list(map(json.loads, lines)), stop if lines else Stop(f"nothing began: {stop}")
