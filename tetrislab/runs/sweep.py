"""Many runs in parallel. Each is one file, named by its settings and code, and is made once."""

import contextlib
import dataclasses
import hashlib
import io
import json
import tempfile
import threading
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

GREEDY_GAMES = 2000  # played by each run whose exact value cannot be computed
ONE_AT_A_TIME = threading.Lock()  # a run sets its process's folder and global random generators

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
    root = Path(__file__).parents[2]
    patterns = [
        "agentClass.py",
        "gameboardClass.py",
        "tetrislab/game/*.py",
        "tetrislab/learning/*.py",
    ]
    files = [file for pattern in patterns for file in sorted(root.glob(pattern))]
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()


@cache
def unpacked(sources: Sources) -> tempfile.TemporaryDirectory:
    """A folder with these files, for the life of the worker."""
    folder = tempfile.TemporaryDirectory()
    for name, content in sources:
        Path(folder.name, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder.name, name).write_bytes(content)
    return folder


def train_job(job: Job) -> bytes:
    from tetrislab.runs.build import torch_for_small_networks
    from tetrislab.runs.evaluation import exact_results, sample_games
    from tetrislab.runs.trainer import Trainer

    if job.code != code_digest():
        raise InputError("this worker has another version of the game or of agentClass.py")
    agent_file = Path(unpacked(job.sources).name, job.sources[0][0]) if job.sources else None
    with torch_for_small_networks(job.params):
        trainer = Trainer(job.params, agent_file)
        while not trainer.finished:
            trainer.advance()
            if trainer.episode % 100 == 0 or trainer.finished:
                trainer.check_weights()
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


def work(number: int, job: Job) -> tuple[int, bytes | str]:
    """Runs in a worker. Returns the file's bytes, or what went wrong."""
    # Other people's agents print, and save files of their own.
    with (
        ONE_AT_A_TIME,
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        try:
            return number, train_job(job)
        except Exception as error:
            return number, f"{type(error).__name__}: {error}"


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
