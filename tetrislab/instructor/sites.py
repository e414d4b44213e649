"""The course sites, and who handed in what and when, by the names in each one's download."""

import itertools
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import yaml

from tetrislab.course.submissions import PACKED
from tetrislab.course.unpacking import is_zip
from tetrislab.errors import InputError

MOODLE = re.compile(r"(.+_(\d+))_assignsubmission_[a-z]+_?(.*)")
BLACKBOARD = re.compile(r"(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
# Canvas's names are STUDENT[_LATE]_USER_UPLOAD_FILE, where USER and UPLOAD are numbers. A text or a
# link has no UPLOAD. In anonymous grading, anon_CODE stands for STUDENT and USER.
UPLOAD = r"_(?:(?P<upload>[1-9]\d*)_|(?=(?:text|link)\.html$))(?P<file>.+)"
AFTER_STUDENT = re.compile(rf"(?P<late>_LATE|_late)?_(?P<user>[1-9]\d*){UPLOAD}")
ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<code>anon_[A-Za-z0-9]+)(?P<also_late>_LATE)?{UPLOAD}")
# Canvas adds "-1" to a name that the student has used before, and later a long random code.
REPEAT = re.compile(r"( ?\(\d+\))?(-\d{1,2}|-[0-9a-f]{8}-[0-9a-f-]{27})?(?=\.\w+$)")


class Student(NamedTuple):
    name: str  # of the row in the gradebook
    site: str = ""  # its name in SITES
    id: str = ""  # on Moodle, a participant's or a group's
    email: str = ""
    handed_in: str = ""  # a date and time
    late: str = ""
    team: str = ""  # the same for students who handed in together


class Upload(NamedTuple):
    student: Student
    path: Path
    name: str  # as the student named it; empty for a folder that holds all their files
    order: float = 0  # higher is later


def may_be_work(entry: Path) -> bool:
    if is_zip(entry) and entry.with_suffix("").is_dir():
        return False  # someone has unpacked it, and may have mended it since
    return entry.is_dir() or entry.name.lower().endswith((".py", *PACKED))


def moodle(entries: list[Path]) -> list[Upload]:
    """name_participant_assignsubmission_kind, as a folder or with the file's name after it."""
    return [
        Upload(Student(found[1], "Moodle", found[2]), entry, found[3])
        for entry in entries
        if (found := MOODLE.fullmatch(entry.name))
    ]


def blackboard(entries: list[Path]) -> list[Upload]:
    """assignment_username_attempt_time_file, and a receipt for each attempt."""
    matches = {entry: found for entry in entries if (found := BLACKBOARD.fullmatch(entry.name))}
    columns = zip(*(found[1].split("_")[:-1] for found in matches.values()), strict=False)
    shared = itertools.takewhile(lambda words: len(set(words)) == 1, columns)
    assignment = "_".join(words[0] for words in shared)
    uploads = []
    for entry, found in matches.items():
        receipt = entry.with_name(f"{found[1]}_attempt_{found[2]}.txt")
        text = receipt.read_text("utf-8-sig", errors="replace") if receipt.is_file() else ""
        named = re.match(r"Name: .*\((.+)\)", text)
        username = named[1] if named else found[1].removeprefix(f"{assignment}_")
        time = datetime(*map(int, found[2].split("-")))  # type: ignore[arg-type]
        student = Student(username, "Blackboard", username, handed_in=str(time))
        uploads.append(Upload(student, entry, found[3] or "receipt.txt", time.timestamp()))
    return uploads


def gradescope(entries: list[Path]) -> list[Upload]:
    """Folders named submission_N, with the students' names in a file beside them."""
    uploads = []
    for index in {entry.with_name("submission_metadata.yml") for entry in entries}:
        try:
            # BaseLoader reads every value as text, so a student number keeps its zeros.
            listed = yaml.load(index.read_bytes(), yaml.BaseLoader) if index.is_file() else {}
            for entry in (entry for entry in entries if entry.name in listed):
                stamp = re.sub(r" (?=Z|[+-])", "", listed[entry.name].get(":created_at", ""))
                time = datetime.fromisoformat(stamp).replace(microsecond=0) if stamp else None
                for person in listed[entry.name][":submitters"]:
                    number, email = person.get(":sid", ""), person.get(":email", "")
                    name = f"{person[':name']}_{number or email}"
                    student = Student(name, "Gradescope", number, email, str(time or ""))
                    order = int(entry.name.removeprefix("submission_"))
                    uploads.append(Upload(student._replace(team=entry.name), entry, "", order))
        except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{index.name} is not as Gradescope writes it: {error!r}") from error
    return uploads


def canvas_readings(path: Path) -> list[Upload]:
    """There are two if three numbers stand in a row: STUDENT ends in one, or FILE begins so."""
    if anonymous := ANONYMOUS.fullmatch(path.name):
        late = "late" if anonymous["late"] or anonymous["also_late"] else ""
        student = Student(anonymous["code"], "Canvas", late=late)
        return [Upload(student, path, anonymous["file"], int(anonymous["upload"] or 0))]
    if not (first := AFTER_STUDENT.search(path.name, 1)):
        return []
    second = None if first["late"] else AFTER_STUDENT.match(path.name, first.end("user"))
    uploads = []
    for found in filter(None, [first, second]):
        name, late = f"{path.name[: found.start()]}_{found['user']}", found["late"]
        student = Student(name, "Canvas", found["user"], late="late" if late else "")
        uploads.append(Upload(student, path, found["file"], int(found["upload"] or 0)))
    return uploads


def likeliest_reading(choices: list[Upload], known: set[str]) -> Upload:
    """The reading with a known student; else the one whose numbers have three digits or more."""
    fitting = [upload for upload in choices if upload.student.name in known]
    fitting = fitting or [u for u in choices if len(u.student.id) > 2 and not 0 < u.order < 100]
    if len(fitting) != 1:
        raise InputError(
            f"is {choices[0].path.name} from Canvas's user {choices[0].student.id} or "
            f"{choices[1].student.id}? Rename it, so that only the user's number and the next one "
            "stand between underscores"
        )
    return fitting[0]


def canvas(entries: list[Path]) -> list[Upload]:
    files = [entry for entry in entries if entry.is_file()]
    if not any(
        canvas_readings(file) for file in files if may_be_work(file) or file.suffix == ".html"
    ):
        return []
    all_choices = [choices for file in files if (choices := canvas_readings(file))]
    known = {choices[0].student.name for choices in all_choices if len(choices) == 1}
    uploads = [likeliest_reading(choices, known) for choices in all_choices]
    # "plot-1.png" may be the student's own name, so it is kept beside "plot.png".
    kept = [upload for upload in uploads if upload.path.suffix not in (".py", ".zip")]
    return kept + [upload._replace(name=REPEAT.sub("", upload.name)) for upload in uploads]


class Site(NamedTuple):
    read: Callable[[list[Path]], list[Upload]]  # gives nothing for another site's download
    id_columns: tuple[str, ...] = ()  # where a worksheet or a file to import has `Student.id`
    import_files: tuple[str, ...] = ()  # those of sitefiles.py that its students go into


SITES = {  # in the order in which they are tried
    "Gradescope": Site(gradescope, ("SIS User ID", "ID number"), ("canvas.csv", "moodle.csv")),
    "Moodle": Site(moodle),  # its number may be a group's, so it is no id
    "Blackboard": Site(blackboard, ("Username",), ("blackboard.csv",)),
    "Canvas": Site(canvas, ("ID",), ("canvas.csv",)),
}
