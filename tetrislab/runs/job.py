"""One run of a sweep, from its settings to the bytes of its file."""

import contextlib
import dataclasses
import hashlib
import io
import json
import os
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from params import Params
from tetrislab.errors import InputError
from tetrislab.saving.disk import scratch_folder
from tetrislab.saving.runfile import encode
from tetrislab.sources import digest, is_library

if TYPE_CHECKING:
    from tetrislab.runs.packing import Packed

Files = tuple[tuple[str, bytes], ...]  # an agent file first, then the files that it names
Outcome = tuple[int, bytes | str]  # a job's number, and its file's bytes or what went wrong
DIED = "its process died (a crash, or too little memory)"
IN_EVERY_WORKER = {"tetrislab", "gameboardClass", "params"}  # a job brings all other modules
MAX_FILE_BYTES = 20_000_000
ONE_AT_A_TIME = threading.Lock()  # the current folder and the global generators are shared


@cache
def package_digest() -> str:
    """Of our code that decides a run's result. A job brings its own agentClass.py."""
    folders = "game", "learning", "planning", "runs", "saving", "solution"
    course = "gameboardClass.py", "tetrislab/agent.py"
    return digest(*course, *(f"tetrislab/{name}/*.py" for name in folders))


@dataclass(frozen=True)
class Job:
    """All that a worker needs, so that it need share no folder with us."""

    params: Params
    files: Files = ()
    packed: Packed | None = None  # a class, in place of files
    agent_file: Path | None = None  # as the user gave it
    compiled: bool = True
    package: str = dataclasses.field(default_factory=package_digest)

    @cached_property
    def filename(self) -> str:
        code = [self.packed.digest] if self.packed else [hash_of(data) for _, data in self.files]
        code = code or [digest("agentClass.py")]  # our agent for 2b takes a function from there
        identity = json.dumps([dataclasses.asdict(self.params), self.package, code])
        return f"{self.params.task}-seed{self.params.seed}-{hash_of(identity.encode())}.h5"


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:10]


def files_for(agent_file: Path) -> Files:
    """The agent file, and each module or data file that it names, directly or not."""
    home = agent_file.parent
    found = {agent_file.name: agent_file}
    sources = [] if home.name.endswith("-packages") else [agent_file]  # beside it lie libraries
    for source in sources:  # the list grows on the way
        text = source.read_text("utf-8", errors="replace")
        lines = re.findall(r"(?m)^\W*(?:from|import) .*", text)
        words = set(re.findall(r"\w+", " ".join(lines))) - {"tetrislab", "gameboardClass"}
        names = [f"{word}.py" for word in words] + re.findall(r"""["']([^"'\n]+)["']""", text)
        names += [str(f.relative_to(home)) for word in words for f in home.glob(f"{word}/**/*.py")]
        for name in sorted(set(names) - set(found)):
            file = home / name if os.path.isfile(home / name) else Path(name)
            if name == "agentClass.py" and not (home / name).exists():
                file = Path(getattr(find_spec("agentClass"), "origin", name))
            if os.path.isfile(file) and file.stat().st_size <= MAX_FILE_BYTES:
                found[name] = file
                sources += [file] if file.suffix == ".py" else []
    return tuple((name, file.read_bytes()) for name, file in found.items())


def imported_of(files: Files) -> list[str]:
    """The names of their modules that this process holds already, perhaps from before an edit."""
    theirs = {Path(name).parts[0].removesuffix(".py") for name, _ in files if name.endswith(".py")}
    theirs -= IN_EVERY_WORKER
    names = [name for name in list(sys.modules) if name.partition(".")[0] in theirs]
    return [name for name in names if not is_library(sys.modules[name])]


@contextlib.contextmanager
def in_a_copy_of(files: Files) -> Iterator[Path]:
    """Agents save files and keep global state, so each run gets its own copy of their modules."""
    with scratch_folder() as scratch:
        folder, path = scratch / "a" / "b" / "work", list(sys.path)
        folder.mkdir(parents=True)
        for name, content in files:
            if (file := (folder / name).resolve()).is_relative_to(scratch):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        hidden = {name: sys.modules.pop(name) for name in imported_of(files)}
        before = set(sys.modules)
        try:
            with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
                yield folder
        finally:
            sys.path[:] = path
            for name in set(sys.modules) - before:
                if str(vars(sys.modules[name]).get("__file__")).startswith(str(folder)):
                    del sys.modules[name]
            sys.modules.update(hidden)


def train_job(job: Job) -> bytes:
    """The run's file."""
    from tetrislab.runs.build import torch_for_small_networks
    from tetrislab.runs.training import Training

    if job.package != package_digest():
        raise InputError("this worker has another version of the game")
    cls = job.packed.cls if job.packed else None
    with ONE_AT_A_TIME, torch_for_small_networks(job.params), in_a_copy_of(job.files) as folder:
        training = Training(
            job.params, folder / job.files[0][0] if job.files else cls, job.compiled
        )
        if job.files:
            training.trained_by["file"] = str(job.agent_file or "")
        if job.packed:
            training.code = job.packed.code
        while not training.finished:
            training.advance()
            if training.episode % 100 == 0:
                training.check_finite()
        if training.episode < job.params.episode_count:
            raise InputError(f"the agent exited after {training.episode:,} episodes")
        return encode(training.snapshot(judge=True))


def work(number: int, job: Job) -> Outcome:
    """Runs in a worker."""
    try:
        return number, train_job(job)
    except Exception as error:
        if isinstance(error, InputError):
            return number, str(error)
        frames = traceback.extract_tb(error.__traceback__)
        own = {Path(name).name for name, _ in job.files}
        frame = ([f for f in frames if Path(f.filename).name in own] or frames)[-1]
        return number, f"{error!r} in {Path(frame.filename).name}, line {frame.lineno}"
