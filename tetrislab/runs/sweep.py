"""Many runs in parallel. Each is one file, named by its settings and code, and is made once."""

import traceback
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from importlib.util import find_spec
from pathlib import Path

from joblib import Parallel, delayed, effective_n_jobs

from tetrislab.disk import write_atomically
from tetrislab.errors import InputError
from tetrislab.runs.job import Job, train_job
from tetrislab.runs.progress import progress_bar
from tetrislab.storage import is_run

DIED = "its process died (a crash, or too little memory)"
PATIENCE = 30  # seconds that a cluster may be without workers


def work(number: int, job: Job) -> tuple[int, bytes | str]:
    """Runs in a worker. Returns the file's bytes, or what went wrong."""
    try:
        return number, train_job(job)
    except Exception as error:
        if isinstance(error, InputError):
            return number, str(error)
        frames = traceback.extract_tb(error.__traceback__)
        own = {Path(name).name for name, _ in job.files}
        frame = ([f for f in frames if Path(f.filename).name in own] or frames)[-1]
        return number, f"{error!r} in {Path(frame.filename).name}, line {frame.lineno}"


def outcomes(jobs: dict[int, Job], workers: int) -> Iterator[tuple[int, bytes | str]]:
    """Each job's outcome as it ends. A process that dies costs only the job that killed it."""
    # joblib replaces a worker that has grown, as by importing torch. No job is lost by that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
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
                    yield number, DIED


def outcomes_on_cluster(jobs: dict[int, Job], scheduler: str) -> Iterator[tuple[int, bytes | str]]:
    """The same on Dask. Not through joblib, which waits for ever for a job whose worker died."""
    if not find_spec("distributed"):
        raise InputError('scheduler= needs Dask: pip install ".[dask]"')
    from distributed import Client, KilledWorker, wait

    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error

    def run(numbers: list[int]) -> Iterator[tuple[int, bytes | str]]:
        waiting = {client.submit(work, n, jobs[n], pure=False): n for n in numbers}
        while waiting:
            try:
                ended = wait(list(waiting), PATIENCE, return_when="FIRST_COMPLETED").done
            except TimeoutError:
                ended = set()
                client.wait_for_workers(1, PATIENCE)
            for future in ended:
                number = waiting.pop(future)
                died = isinstance(future.exception(), KilledWorker)
                yield (number, DIED) if died else future.result()

    with client:
        try:
            suspects = []
            for number, outcome in run(list(jobs)):
                if outcome == DIED:
                    suspects.append(number)
                else:
                    yield number, outcome
            for number in suspects:  # it may only have shared a worker with the culprit
                yield from run([number])
        except TimeoutError as error:
            raise InputError(
                f"the Dask scheduler at {scheduler} has no workers. Finished runs are kept: "
                "start some workers, and give the same command again"
            ) from error


def sweep(
    jobs: list[Job], folder: Path, workers: int = -1, scheduler: str | None = None
) -> tuple[dict[str, str], int]:
    """Make the runs that are missing. Returns the failures by file name, and how many ran."""
    missing = {n: job for n, job in enumerate(jobs) if not is_run(folder / job.filename)}
    # Networks take longest, so they start first and the tables fill the gaps.
    missing = dict(sorted(missing.items(), key=lambda item: item[1].params.agent == "table"))
    failures = {}
    if missing:
        ended = outcomes_on_cluster(missing, scheduler) if scheduler else outcomes(missing, workers)
        for number, outcome in progress_bar(ended, "sweep", len(missing), unit=" runs"):
            if isinstance(outcome, bytes):
                write_atomically(folder / jobs[number].filename, outcome)
            else:
                failures[jobs[number].filename] = outcome
    return failures, len(missing)
