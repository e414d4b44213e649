"""Runs a submission from a copy in a scratch folder, so that grading never touches the original."""

import itertools
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from tetrislab import ROOT
from tetrislab.course.containment import Limits, Stop, run_contained
from tetrislab.course.messages import new_messages
from tetrislab.course.submissions import AGENT_2B, Submission, agents_in, copy_work, is_work
from tetrislab.saving.disk import scratch_folder

MAX_FILES, MAX_BYTES = 2_000, 20_000_000  # in a copy, and for each file in it
OUR_FOLDERS = (ROOT, ROOT / "self-test")  # the model solution there may import its own parts
TEMPORARY = ("TMPDIR", "TEMP", "TMP")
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
    others = itertools.count()  # code is not counted, so no number of other files can crowd it out

    def is_copied(path: Path) -> bool:
        if not is_work(path):
            return path == agent_file
        if path.is_dir():
            holds_the_copy = target.is_relative_to(path.resolve())
            return not (is_loose or holds_the_copy)
        is_small = path.stat().st_size <= MAX_BYTES
        return is_small and (path.suffix == ".py" or (not is_loose and next(others) < MAX_FILES))

    copy_work(agent_file.parent, target, is_copied)
    return target / agent_file.name


def agent_files(agent_file: Path, is_loose: bool) -> list[Path]:
    """Where to look for the agents: in this file, then in the student's modules beside it."""
    beside = [] if is_loose else sorted(agent_file.parent.glob("*.py"))
    others = [file for file in beside if file.name not in (agent_file.name, AGENT_2B)]
    return [agent_file, *filter(agents_in, others)]


def run_on_copy(
    submission: Submission,
    words: list[str],
    limits: Limits,
    cancelled: threading.Event,
    take: Callable[[dict], None] = lambda message: None,
) -> tuple[list[dict], Stop]:
    """Run `python -m WORDS MESSAGE_FILE AGENT_FILES`. Returns its messages, and why it ended.

    `take` is given each message as soon as it is written.
    """
    if not submission.agent_file:
        return [], Stop(submission.note)
    messages: list[dict] = []
    with scratch_folder() as scratch, (scratch / "messages.jsonl").open("a+b") as file:

        def receive() -> bool:
            for message in (new := new_messages(file)):
                messages.append(message)
                take(message)
            return bool(new)

        folder = scratch.joinpath(*"abcdef", "submission")  # "../.." is then still only ours
        try:
            agent_file = copy(submission.agent_file, submission.is_loose, folder)
        except OSError as error:
            return [], Stop(f"cannot copy: {error}")
        command = [sys.executable, "-P", "-m", *words, file.name]
        command += map(str, agent_files(agent_file, submission.is_loose))
        environment = os.environ | ENVIRONMENT | dict.fromkeys(TEMPORARY, str(scratch))
        if submission.agent_file.resolve().parent not in OUR_FOLDERS:
            environment["TETRISLAB_WITHHOLD"] = "1"  # for checks/importing.py
        stop = run_contained(command, folder, scratch, environment, receive, limits, cancelled)
        receive()
    return messages, stop if messages else Stop(f"nothing began: {stop}")
