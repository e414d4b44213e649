"""Runs a sweep's jobs on Dask. Not through joblib, which waits for ever if a worker dies.

A worker's own threads draw from `random`, which would change a seeded run. So each thread of a
worker hands its jobs to a child process, and keeps that for the next job.
"""

import contextlib
import io
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from importlib.util import find_spec

from cloudpickle import dumps

from tetrislab.errors import InputError
from tetrislab.runs.job import DIED, Job, Outcome, work

PATIENCE = 30  # seconds that a cluster may be without workers
this_thread = threading.local()


def serve() -> None:
    """The child process. It ends with its worker, since that closes its input."""
    jobs, outcomes = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)  # an agent must not write among the outcomes, or read from the jobs
    sys.stdin = io.StringIO()
    while jobs.peek():
        number, pickled_job = pickle.load(jobs)
        try:
            outcome = work(number, pickle.loads(pickled_job))
        except (ImportError, AttributeError) as error:
            outcome = number, f"the worker cannot import the agent: {error}"
        pickle.dump(outcome, outcomes)
        outcomes.flush()


def work_in_child(number: int, pickled_job: bytes) -> Outcome:
    """Dask's workers are daemons, which `multiprocessing` allows no children."""
    if not hasattr(this_thread, "child"):
        this_thread.child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
    child = this_thread.child
    try:
        pickle.dump((number, pickled_job), child.stdin)
        child.stdin.flush()
        return pickle.load(child.stdout)
    except OSError, EOFError, pickle.UnpicklingError:
        del this_thread.child
        with contextlib.suppress(OSError), child:  # closes the pipes, and waits
            child.kill()
        return number, DIED


def outcomes_on_cluster(jobs: dict[int, Job], scheduler: str) -> Iterator[Outcome]:
    """Each job's outcome as it ends."""
    if not find_spec("distributed"):
        raise InputError('scheduler= needs Dask: pip install ".[dask]"')
    from distributed import Client, KilledWorker, wait

    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error

    def run(numbers: list[int]) -> Iterator[Outcome]:
        waiting = {client.submit(work_in_child, n, dumps(jobs[n]), pure=False): n for n in numbers}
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
