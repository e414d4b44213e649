"""Many runs in parallel. Each is one file, named by its settings and code, and is made once."""

import contextlib
import dataclasses
import hashlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from tqdm import tqdm

from params import Params
from tetrislab.disk import write_atomically
from tetrislab.errors import InputError
from tetrislab.storage import encode, is_run

ROOT = Path(__file__).parents[2]
GREEDY_GAMES = 2000  # played by each run whose exact value cannot be computed

Sources = tuple[tuple[str, bytes], ...]  # an agent file first, then the modules beside it


@dataclass(frozen=True)
class Job:
    """All that a worker needs, so that it need share no folder with us."""

    params: Params
    code: str
    sources: Sources

    @property
    def filename(self) -> str:
        identity = json.dumps([dataclasses.asdict(self.params), self.code]) + repr(self.sources)
        digest = hashlib.sha256(identity.encode()).hexdigest()[:10]
        return f"{self.params.task}-seed{self.params.seed}-{digest}.h5"


@cache
def code_digest() -> str:
    """Of the code that decides a run's result: after an edit, finished runs no longer count."""
    patterns = [
        "agentClass.py",
        "gameboardClass.py",
        "tetrislab/game/*.py",
        "tetrislab/learning/*.py",
    ]
    files = [file for pattern in patterns for file in sorted(ROOT.glob(pattern))]
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()


def train_job(job: Job) -> bytes:
    """The run's file. Any sources lie in the current folder."""
    from tetrislab.runs.build import torch_for_small_networks
    from tetrislab.runs.evaluation import exact_results, sample_games
    from tetrislab.runs.trainer import Trainer

    if job.code != code_digest():
        raise InputError("this worker has another version of the game or of agentClass.py")
    agent_file = Path(job.sources[0][0]) if job.sources else None
    with torch_for_small_networks(job.params):
        trainer = Trainer(job.params, agent_file)
        while not trainer.finished:
            trainer.advance()
            if trainer.episode % 100 == 0:
                trainer.check_finite()
        if trainer.episode < job.params.episode_count:
            raise InputError(f"the agent exited after {trainer.episode:,} episodes")
        run = trainer.snapshot()
        run.results = exact_results(trainer.agent, job.params)
        if trainer.is_ours and "exact_return" not in run.results:
            trainer.agent.load_strategy(job.filename, run)
            run.results["sampled_return"] = sample_games(trainer.board, GREEDY_GAMES, 0)[
                "mean_return"
            ]
    return encode(run)


def train_apart(job: Job) -> bytes:
    """In a new process and folder: others' agents print, save files and keep global state."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, result, errors = (Path(scratch, name) for name in ("work", "result", "errors"))
        for name, content in job.sources:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        code = (
            f"import pickle, sys, pathlib; from {__name__} import train_job; "
            "pathlib.Path(sys.argv[1]).write_bytes(train_job(pickle.load(sys.stdin.buffer)))"
        )
        with errors.open("wb") as log:
            subprocess.run(
                [sys.executable, "-P", "-c", code, result],
                input=pickle.dumps(job),
                stdout=subprocess.DEVNULL,
                stderr=log,
                cwd=folder,
                env=os.environ | {"PYTHONPATH": str(ROOT), "MPLBACKEND": "Agg"},
            )
        if not result.exists():
            last = errors.read_text(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"its process died. {last}")
        return result.read_bytes()


def work(number: int, job: Job) -> tuple[int, bytes | str]:
    """Runs in a worker. Returns the file's bytes, or what went wrong."""
    try:
        return number, train_apart(job) if job.sources else train_job(job)
    except Exception as error:
        if isinstance(error, InputError):
            return number, str(error)
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return number, f"{error!r} in {Path(frame.filename).name}, line {frame.lineno}"


def outcomes(jobs: dict[int, Job], workers: int) -> Iterator[tuple[int, bytes | str]]:
    """Each job's outcome as it ends. A process that dies costs only the job that killed it."""
    waiting = dict(jobs)
    while waiting:
        try:
            parallel = Parallel(workers, return_as="generator_unordered", batch_size=1)
            for number, outcome in parallel([delayed(work)(*item) for item in waiting.items()]):
                del waiting[number]
                yield number, outcome
        except BrokenExecutor:
            # The culprit is unknown, but it is among the first. Each of those now runs alone.
            for number in list(waiting)[: 2 * effective_n_jobs(workers)]:
                job = waiting.pop(number)
                try:
                    yield Parallel(2)([delayed(work)(number, job)])[0]
                except BrokenExecutor:
                    yield number, "its process died (a crash, or too little memory)"


@contextlib.contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    if not find_spec("distributed"):
        raise InputError('scheduler= needs Dask: pip install ".[dask]"')
    from distributed import Client

    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield


def sweep(
    runs: list[Params],
    folder: Path,
    agent_file: Path | None = None,
    workers: int = -1,
    scheduler: str | None = None,
) -> tuple[dict[Params, Path], dict[Params, str], int]:
    """Make the runs that are missing. Returns each run's file, the failures, and how many ran."""
    sources: Sources = ()
    if agent_file:
        home = agent_file.parent
        packages = [
            file for init in home.glob("*/__init__.py") for file in init.parent.rglob("*.py")
        ]
        files = [agent_file, *sorted({*home.glob("*.py"), *packages} - {agent_file})]
        sources = tuple((file.relative_to(home).as_posix(), file.read_bytes()) for file in files)
    jobs = [Job(params, code_digest(), sources) for params in runs]
    paths = [folder / job.filename for job in jobs]
    missing = {number: job for number, job in enumerate(jobs) if not is_run(paths[number])}
    failures = {}
    if missing:
        with cluster(scheduler):
            ended = outcomes(missing, workers)
            for number, outcome in tqdm(ended, "sweep", len(missing), unit=" runs"):
                if isinstance(outcome, bytes):
                    write_atomically(paths[number], outcome)
                else:
                    failures[runs[number]] = outcome
    return dict(zip(runs, paths, strict=True)), failures, len(missing)
