"""The command `appeal`: marks a student's work again just as it was marked, and changes nothing."""

from pathlib import Path

from tetrislab.commands.result import Result
from tetrislab.course import feedback
from tetrislab.course.marking import mark_all
from tetrislab.course.submissions import Submission
from tetrislab.course.unpacking import AS_GRADED
from tetrislab.errors import InputError
from tetrislab.instructor import release
from tetrislab.instructor.records import RECORD, points_of, read_record, unchecked_of
from tetrislab.instructor.variant import open_course


def appeal(folder: str | Path) -> Result:
    """The exit status is 1 if the mark is not the recorded one."""
    home = Path(folder).resolve()
    if not (home / RECORD).exists():
        raise InputError(f"{folder} is not a student's folder in a gradebook")
    record = read_record(home)
    agent_file = home / AS_GRADED / record.agent_file
    if not agent_file.is_file():
        raise InputError(f"{folder} holds no code: grade the student's upload again. {record.note}")
    seed = open_course(home.parent)
    (mark,) = mark_all([Submission(record.student.name, agent_file)], str(seed), **record.options)

    is_same = (points_of(mark), unchecked_of(mark)) == (record.points, record.unchecked)
    before = ", ".join(f"{points:g} for {task}" for task, points in record.points.items())
    settings = " ".join(f"{name}={v}" for name, v in ({"seed": seed} | record.options).items())
    lines = [
        feedback.summary(mark),
        f"This is {'the same as' if is_same else 'NOT'} the recorded mark: {before}.",
        f"That came from version {record.version} with {settings}. This is {release.version()}.",
    ]
    data = feedback.results_json(mark) | {"same": is_same}
    return Result(data, lines, status=0 if is_same else 1)
