"""Marks submissions. Each agent's checks run in a process of their own, as do task 2b's games."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs
from tqdm import tqdm

from params import preset_named
from tetrislab.course import feedback, task2b
from tetrislab.course.checks.plan import faulty_weights, planned
from tetrislab.course.checks.verdict import Verdict, blocked_by
from tetrislab.course.checks.weights import DQN, TABLE, TASKS_OF, weight_of
from tetrislab.course.containment import Limits
from tetrislab.course.copying import run_on_copy
from tetrislab.course.points import Mark, Score
from tetrislab.course.submissions import Submission, of_packed
from tetrislab.errors import InputError
from tetrislab.saving.disk import scratch_folder

PRACTICE_SEED = "practice"  # of the games that a student's own package plays


def check_agent(
    submission: Submission,
    kind: str,
    limits: Limits,
    cancelled: threading.Event,
    full: bool = False,
    task: str = "",
    show: Callable[[str, Verdict | str], None] | None = None,
) -> list[Verdict]:
    """`show` is given each verdict, and each notice, as soon as it is known."""
    plan, verdicts = planned(kind, full, task), []

    def take(entry: dict) -> None:
        if "check" in entry:
            verdicts.append(Verdict(**entry))
        if entry and show:
            show(kind, entry.get("notice") or verdicts[-1])

    words = ["tetrislab.course.checks", kind, ",".join(plan)]
    _, stop = run_on_copy(submission, words, limits, cancelled, take)
    # If a mistake stopped the process, the check that was running gets the blame.
    verdict = Verdict("not checked", stop.reason)
    for number, check in enumerate([] if cancelled.is_set() else list(plan)[len(verdicts) :]):
        if stop.is_mistake and number == 0:
            status = "failed" if weight_of(check).cost else "hint"
            verdict = Verdict(status, f"Stopped: {stop.reason}")
        elif stop.is_mistake and number == 1:
            verdict = blocked_by(verdicts[-1])
        take(vars(replace(verdict, check=check, title=plan[check])))
    return verdicts


def mark_all(
    found: list[Submission],
    seed: str,
    *,
    param_set: str = "",
    workers: int = -1,
    full: bool = False,
    time_limit: float | None = None,
    memory_limit: float = 4000,
    file_limit: float = 2000,
) -> Iterator[Mark]:
    """Each submission's mark, in order, as soon as it is known. `seed` decides 2b's games.

    A class gets a progress bar. One submission's verdicts are printed as they come.
    """
    task = preset_named(param_set).task if param_set else ""
    if task not in ("", *TABLE, *DQN, "2b"):
        raise InputError(f"a person marks task {task}, so there is nothing to check")
    if faults := faulty_weights():
        raise InputError(" ".join(faults))
    kinds = [kind for kind, tasks in TASKS_OF.items() if task in ("", *tasks)]
    limits = Limits(time_limit or (7200 if full else 300), memory_limit, file_limit)
    limits_2b = limits._replace(seconds=max(task2b.SECONDS, time_limit or 0))
    cancelled, is_single = threading.Event(), len(found) == 1
    show = feedback.Printer().show if is_single else None

    def start(one: Submission) -> tuple[list[Future], Future | None]:
        checks = [
            pool.submit(check_agent, one, kind, limits, cancelled, full, task, show)
            for kind in kinds
        ]
        if task not in ("", "2b"):
            return checks, None
        return checks, pool.submit(task2b.score, one, seed, limits_2b, cancelled)

    pool = ThreadPoolExecutor(effective_n_jobs(workers))  # each thread only waits for a process
    try:
        jobs = tqdm(list(map(start, found)), "grading", unit=" submissions", disable=is_single)
        for one, (checks, games) in zip(found, jobs, strict=True):
            verdicts = [verdict for job in checks for verdict in job.result()]
            score = games.result() if games else Score("")
            yield Mark(one.name, verdicts, one.note, score, task)
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)  # this waits until each process has been ended


def mark_own(path: Path, **options: Any) -> Mark:
    """The mark of a student's own folder or zip file."""
    with scratch_folder() as scratch:
        submission = of_packed(path, scratch)
        if not submission.agent_file:
            raise InputError(f"nothing to grade in {path}. {submission.note}")
        (mark,) = mark_all([submission], PRACTICE_SEED, **options)
    return mark
