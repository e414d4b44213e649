"""Runs a sweep's jobs on Dask.

joblib's Dask backend would run them in a worker's own process. Its other threads draw from
`random`, so a seed would not give one result. Here each job gets a new process.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from cloudpickle import dumps

from tetrislab.errors import InputError
from tetrislab.saving.disk import scratch_folder
from tetrislab.sweeps.job import DIED, Job, Outcome, work

SECONDS_WITHOUT_WORKERS = 30


def work_in_child(number: int, pickled_job: bytes) -> Outcome:
    """Dask's workers are daemons, which `multiprocessing` allows no children."""
    with scratch_folder() as scratch:
        command = [sys.executable, "-P", "-m", __name__, str(scratch / "outcome")]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        if subprocess.run(command, input=pickled_job, env=environment).returncode:
            return number, DIED
        return number, pickle.loads((scratch / "outcome").read_bytes())


def outcomes_on_cluster(jobs: dict[int, Job], scheduler: str) -> Iterator[Outcome]:
    """Each job's outcome as it ends."""
    if not find_spec("distributed"):
        raise InputError('scheduler= needs Dask: pip install "dask[distributed]"')
    from distributed import Client, KilledWorker, wait

    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error

    def run(numbers: list[int]) -> Iterator[Outcome]:
        waiting = {client.submit(work_in_child, n, dumps(jobs[n]), pure=False): n for n in numbers}
        while waiting:
            try:
                ended = wait(
                    list(waiting), SECONDS_WITHOUT_WORKERS, return_when="FIRST_COMPLETED"
                ).done
            except TimeoutError:
                ended = set()
                client.wait_for_workers(1, SECONDS_WITHOUT_WORKERS)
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


if __name__ == "__main__":  # the child
    try:
        _, result = work(0, pickle.loads(sys.stdin.buffer.read()))
    except (ImportError, AttributeError) as error:
        result = f"the worker cannot import the agent: {error}"
    Path(sys.argv[1]).write_bytes(pickle.dumps(result))
