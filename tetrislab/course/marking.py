"""A submission's whole mark: the checks, and task 2b's games."""

import json
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from tqdm import tqdm

from params import POINTS, preset_named
from tetrislab.course import feedback, outputs, task2b
from tetrislab.course.checks.plan import faulty_weights
from tetrislab.course.checks.weights import DQN, TABLE, TASKS_OF
from tetrislab.course.containment import Limits
from tetrislab.course.grading import Grade, check_agent
from tetrislab.course.submissions import Submission
from tetrislab.errors import InputError

PRACTICE_SEED = "practice"  # of the games that a student's own package plays


class Mark(NamedTuple):
    grade: Grade
    score: task2b.Score

    @property
    def has_2b(self) -> bool:
        return self.grade.only_task in ("", "2b")

    def standing_2b(self) -> str:
        if self.score.unchecked:
            return f"Task 2b: not marked. A person will give up to {self.score.unchecked:g}"
        return f"Task 2b: {self.score.points:g} of {POINTS['2b']:g}"

    def summary(self) -> str:
        """The points alone. `mark_all` has printed one submission's verdicts as they came."""
        tasks = [feedback.heading(self.grade, task) for task in self.grade.tasks]
        return "\n".join(["", *tasks, *self.last_lines()])

    def text(self) -> str:
        return "\n".join([feedback.text(self.grade), *self.last_lines(), ""])

    def last_lines(self) -> list[str]:
        line_2b = [f"{self.standing_2b()}. {self.score.message}"] if self.has_2b else []
        return feedback.summary(self.grade) + line_2b

    def results(self) -> dict[str, Any]:
        """Gradescope's results.json."""
        tests, score = feedback.gradescope_tests(self.grade), self.score
        if self.has_2b and score.unchecked:
            tests.append({"name": self.standing_2b(), "output": score.message})
        elif self.has_2b:
            points = {"score": score.points, "max_score": POINTS["2b"]}
            tests.append({"name": "Task 2b", "output": score.message, **points})
        results = {
            "score": round(self.grade.total + score.points, 2),
            "output": "\n".join(self.last_lines()),
            "tests": tests,
            **dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text"),
        }
        if score.mean is not None:
            results["leaderboard"] = [{"name": "Mean return in 2b", "value": round(score.mean, 1)}]
        return results

    def save(self, folder: Path) -> None:
        outputs.write(folder / "feedback.txt", self.text().encode(errors="replace"))
        outputs.write(folder / "results.json", json.dumps(self.results(), indent=2).encode())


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
            score = games.result() if games else task2b.Score("")
            yield Mark(Grade(one.name, verdicts, one.note, task), score)
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)  # this waits until each process has been ended
