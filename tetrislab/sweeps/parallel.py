"""Many runs in parallel. Each is one file, named by its settings and code, and is made once."""

import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path

from joblib import Parallel, delayed, effective_n_jobs

from tetrislab.runs.progress import progress_bar
from tetrislab.saving.disk import write_atomically
from tetrislab.saving.runfile import is_run
from tetrislab.settings import needs_torch
from tetrislab.sweeps.cluster import outcomes_on_cluster
from tetrislab.sweeps.job import DIED, Job, Outcome, work


def outcomes(jobs: dict[int, Job], workers: int) -> Iterator[Outcome]:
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


def make_runs(
    jobs: list[Job], folder: Path, workers: int = -1, scheduler: str | None = None
) -> tuple[dict[str, str], int]:
    """Make the runs that are missing. Returns the failures by file name, and how many ran."""
    missing = {n: job for n, job in enumerate(jobs) if not is_run(folder / job.filename)}
    # Networks take longest, so they start first and the tables fill the gaps.
    missing = dict(sorted(missing.items(), key=lambda item: not needs_torch(item[1].params)))
    failures = {}
    if missing:
        ended = outcomes_on_cluster(missing, scheduler) if scheduler else outcomes(missing, workers)
        for number, outcome in progress_bar(ended, "sweep", len(missing), unit=" runs"):
            if isinstance(outcome, bytes):
                write_atomically(folder / jobs[number].filename, outcome)
            else:
                failures[jobs[number].filename] = outcome
    return failures, len(missing)
