"""A submission's whole mark: the checks, and task 2b's games."""

import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, delayed
from tqdm import tqdm

from params import POINTS
from tetrislab.course import feedback, outputs, task2b
from tetrislab.course.containment import Limits
from tetrislab.course.grading import STALL_SECONDS, Grade, grade_all
from tetrislab.course.submissions import Submission

PRACTICE_SEED = "practice"  # of the games that a student's own package plays


class Mark(NamedTuple):
    grade: Grade
    score: task2b.Score

    def standing_2b(self) -> str:
        if self.score.unchecked:
            return f"Task 2b: not played. A person will give up to {self.score.unchecked:g}"
        return f"Task 2b: {self.score.points:g} of {POINTS['2b']:g}"

    def text(self) -> str:
        return f"{feedback.text(self.grade)}{self.standing_2b()}. {self.score.message}\n"

    def results(self) -> dict[str, Any]:
        """Gradescope's results.json."""
        results, score = feedback.gradescope(self.grade), self.score
        test: dict[str, Any] = {"name": self.standing_2b(), "output": score.message}
        if not score.unchecked:
            test |= {"name": "Task 2b", "score": score.points, "max_score": POINTS["2b"]}
        results["tests"].append(test)
        results["score"] = round(results["score"] + score.points, 2)
        results["output"] += f"\n{self.standing_2b()}."
        if score.mean is not None:
            results["leaderboard"] = [{"name": "Mean return in 2b", "value": round(score.mean, 1)}]
        return results

    def save(self, folder: Path) -> None:
        outputs.write(folder / "feedback.txt", self.text().encode(errors="replace"))
        outputs.write(folder / "results.json", json.dumps(self.results(), indent=2).encode())


def mark_all(found: list[Submission], seed: str, **options: Any) -> Iterator[Mark]:
    """Each submission's mark, in order. The options are those of `grade_all`."""
    seconds = max(task2b.SECONDS, options.get("time_limit", 0))
    memory_mb, files_mb = options.get("memory_limit", 4000), options.get("file_limit", 2000)
    limits = Limits(seconds, STALL_SECONDS, memory_mb, files_mb)
    cancelled = threading.Event()
    jobs = (delayed(task2b.score)(submission, seed, limits, cancelled) for submission in found)
    try:
        parallel = Parallel(options.get("workers", -1), prefer="threads", return_as="generator")
        scores = list(tqdm(parallel(jobs), "task 2b", len(found), delay=1, disable=len(found) == 1))
    finally:
        cancelled.set()
    for grade, score in zip(grade_all(found, **options), scores, strict=True):
        yield Mark(grade, score)
