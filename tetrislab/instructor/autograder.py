"""What Gradescope runs: python -m tetrislab.instructor.autograder SUBMISSION RESULTS_FILE"""

import json
import sys
from pathlib import Path

from tetrislab import ROOT
from tetrislab.course import feedback
from tetrislab.course.marking import mark_all
from tetrislab.course.points import Mark
from tetrislab.course.submissions import of_packed
from tetrislab.saving.disk import scratch_folder, write_atomically

SEED_FILE = "seed.txt"  # decides the tiles of task 2b's games


def mark_of(folder: Path) -> Mark:
    with scratch_folder() as scratch:
        submission = of_packed(folder, scratch)._replace(name="Your submission")
        (mark,) = mark_all([submission], (ROOT / SEED_FILE).read_text(), workers=1)
    return mark


def self_test(folder: Path) -> None:
    """Exit with an error unless the checks give the model solution all their points."""
    mark = mark_of(folder)
    print(feedback.text(mark))
    if any(verdict.task and verdict.status != "passed" for verdict in mark.verdicts):
        sys.exit("The self-test failed: on this image a correct submission would lose points.")


if __name__ == "__main__":
    if sys.argv[1] == "--self-test":
        self_test(Path(sys.argv[2]))
    else:
        results = feedback.results_json(mark_of(Path(sys.argv[1])))
        write_atomically(Path(sys.argv[2]), json.dumps(results).encode())
