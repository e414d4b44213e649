"""What Gradescope runs: python -m tetrislab.instructor.autograder SUBMISSION RESULTS_FILE"""

import json
import sys
from pathlib import Path

from tetrislab.course.marking import Mark, mark_all
from tetrislab.course.submissions import of_packed
from tetrislab.saving.disk import scratch_folder, write_atomically

# Decides the tiles of task 2b's games, here and in `grade`. The handout does not have it.
CLASS_SEED = "5d1c0b7e9a43f286"


def mark(folder: Path) -> Mark:
    with scratch_folder() as scratch:
        submission = of_packed(folder, scratch)._replace(name="Your submission")
        (result,) = mark_all([submission], CLASS_SEED, workers=1)
    return result


def self_test(folder: Path) -> None:
    """Exit with an error unless the checks give the model solution all their points."""
    result = mark(folder)
    print(result.text())
    if any(verdict.task and verdict.status != "passed" for verdict in result.grade.verdicts):
        sys.exit("The self-test failed: on this image a correct submission would lose points.")


if __name__ == "__main__":
    if sys.argv[1] == "--self-test":
        self_test(Path(sys.argv[2]))
    else:
        write_atomically(Path(sys.argv[2]), json.dumps(mark(Path(sys.argv[1])).results()).encode())
