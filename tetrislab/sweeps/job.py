"""One run of a sweep, from its settings to the bytes of its file."""

import contextlib
import dataclasses
import hashlib
import io
import json
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from params import Params
from tetrislab import ROOT
from tetrislab.errors import InputError
from tetrislab.game.compiler import digest_of
from tetrislab.runs.agentcode import AgentCode
from tetrislab.runs.agentfile import Files, digest_of_files
from tetrislab.saving.disk import scratch_folder
from tetrislab.saving.runfile import encode
from tetrislab.sweeps.classcopy import ClassCopy

Outcome = tuple[int, bytes | str]  # a job's number, and its file's bytes or what went wrong
DIED = "its process died (a crash, or too little memory)"


@cache
def package_digest() -> str:
    """Of our code that decides a run's result. A job brings its own agentClass.py."""
    folders = "game", "learning", "planning", "runs", "saving", "solution", "sweeps"
    patterns = "gameboardClass.py", "tetrislab/agent.py", *(f"tetrislab/{f}/*.py" for f in folders)
    return digest_of(file for pattern in patterns for file in ROOT.glob(pattern))


@dataclass(frozen=True)
class Job:
    """All that a worker needs, so that it need share no folder with us."""

    params: Params
    files: Files = field(default_factory=dict)
    class_copy: ClassCopy | None = None  # in place of files
    agent_file: Path | None = None  # as the user gave it
    package: str = field(default_factory=package_digest)

    @cached_property
    def code_digest(self) -> str:
        if self.class_copy:
            return self.class_copy.digest
        files = self.files or AgentCode().files()  # our other agents take functions from there
        return digest_of_files(files)

    @cached_property
    def filename(self) -> str:
        identity = json.dumps([dataclasses.asdict(self.params), self.package, self.code_digest])
        digest = hashlib.sha256(identity.encode()).hexdigest()[:10]
        return f"{self.params.task}-seed{self.params.seed}-{digest}.h5"


@contextlib.contextmanager
def in_a_copy_of(files: Files) -> Iterator[Path]:
    """Agents save files, so each run gets a folder of its own. Its modules go when it ends."""
    with scratch_folder() as scratch:
        folder, path, modules = scratch / "a" / "b" / "work", list(sys.path), dict(sys.modules)
        folder.mkdir(parents=True)
        for name, content in files.items():
            if (file := (folder / name).resolve()).is_relative_to(scratch):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        try:
            with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
                yield folder
        finally:
            sys.path[:] = path
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder)):
                    del sys.modules[name]
            sys.modules.update(modules)


def train_job(job: Job) -> bytes:
    """The run's file."""
    from tetrislab.runs.build import torch_for_small_networks
    from tetrislab.runs.savetest import SaveTest
    from tetrislab.runs.training import Training

    if job.package != package_digest():
        raise InputError("this worker has another version of the game")
    cls = job.class_copy.cls if job.class_copy else None
    with torch_for_small_networks(job.params), in_a_copy_of(job.files) as folder:
        file = folder / next(iter(job.files)) if job.files else None
        training = Training(job.params, AgentCode(cls, file), job.code_digest)
        if job.files:
            training.trained_by["file"] = str(job.agent_file or "")
        save_test = SaveTest(training)
        while not training.finished:
            training.advance(save_test.until)
            save_test.step()
            if training.episode % 100 == 0:
                training.check_finite()
        if training.episode < job.params.episode_count:
            raise InputError(f"the agent exited after {training.episode:,} episodes")
        return encode(training.for_saving(is_final=True))


def work(number: int, job: Job) -> Outcome:
    """Runs in a worker."""
    try:
        return number, train_job(job)
    except Exception as error:
        if isinstance(error, InputError):
            return number, str(error)
        frames = traceback.extract_tb(error.__traceback__)
        own = {Path(name).name for name in job.files}
        frame = ([f for f in frames if Path(f.filename).name in own] or frames)[-1]
        return number, f"{error!r} in {Path(frame.filename).name}, line {frame.lineno}"
