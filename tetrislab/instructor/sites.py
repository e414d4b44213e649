"""Reads from the names in a course site's download who handed in what, and when."""

import itertools
import math
import re
import statistics
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import yaml

from tetrislab.course.submissions import agents_in
from tetrislab.errors import InputError

CANVAS = re.compile(r"(?P<student>.+?)(?P<late>_LATE|_late)?(?P<numbers>(_\d+)+)_(?P<file>.+)")
CANVAS_ANONYMOUS = re.compile(r"(anon_[A-Za-z0-9]+)(?:_(\d+))?_(.+)")
CANVAS_TEXT = ("text.html", "link.html")  # these have no upload number
# Canvas adds "-1" to a name that the student has used before, and later a long random code.
CANVAS_REPEAT = re.compile(r"( ?\(\d+\))?(-\d{1,2}|-[0-9a-f]{8}-[0-9a-f-]{27})?(?=\.\w+$)")
MOODLE = re.compile(r"(.+_(\d+))_assignsubmission_[a-z]+_?(.*)")
BLACKBOARD = re.compile(r"(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")


class Student(NamedTuple):
    name: str  # of the row in the gradebook
    site: str = ""
    id: str = ""
    email: str = ""
    handed_in: str = ""  # a date and time
    late: str = ""
    team: str = ""  # the same for students who handed in together


class Upload(NamedTuple):
    student: Student
    path: Path
    name: str  # as the student named it; empty for a folder that holds all their files
    order: float = 0  # higher is later


def canvas_upload(path: Path, usual_number: float) -> Upload | None:
    """name[_LATE]_user_upload_file, where the name and the file may hold numbers too."""
    late = "late" if re.match(r"(.+_)?LATE_(\d|anon_)|anon_\w+_LATE_", path.name) else ""
    if found := CANVAS_ANONYMOUS.fullmatch(path.name.replace("LATE_", "", bool(late))):
        return Upload(Student(found[1], "Canvas", late=late), path, found[3], int(found[2] or 0))
    if not (found := CANVAS.fullmatch(path.name)):
        return None
    numbers, file = found["numbers"].split("_")[1:], found["file"]
    if file in CANVAS_TEXT:
        numbers.append("0")
        at = len(numbers) - 1
    elif places := [i for i in range(1, len(numbers)) if len(numbers[i]) >= 3]:
        # The uploads for one assignment have numbers of about the same size.
        at = min(places, key=lambda i: abs(math.log1p(int(numbers[i])) - math.log1p(usual_number)))
    else:
        return None
    name = "_".join([found["student"], *numbers[:at]])
    student = Student(name, "Canvas", numbers[at - 1], late="late" if found["late"] else "")
    return Upload(student, path, "_".join([*numbers[at + 1 :], file]), int(numbers[at]))


def canvas(entries: list[Path]) -> list[Upload]:
    """Other names can look like Canvas's, so the folder as a whole must look like its download."""
    matches = [CANVAS.fullmatch(entry.name) for entry in entries]
    last = [int(m["numbers"].split("_")[-1]) for m in matches if m and m["file"] not in CANVAS_TEXT]
    usual_number = statistics.median_low(last or [0])
    uploads = [upload for entry in entries if (upload := canvas_upload(entry, usual_number))]

    files = [upload for upload in uploads if upload.path.is_file()]
    students = {upload.student.name: upload.student.id for upload in uploads}
    ids = [number for number in students.values() if number]
    whole = [u for u in files if u.path.suffix == ".zip" or b"TQAgent" in agents_in(u.path)]
    names = {CANVAS_REPEAT.sub("", upload.name) for upload in whole}
    is_one_for_all = len(students) == 1 and len(names) > 1 and whole == files
    if 2 * len(files) < len(entries) or len(set(ids)) < len(ids) or is_one_for_all:
        return []
    # "plot-1.png" may be the student's own name, so it is kept beside "plot.png".
    kept = [upload for upload in files if upload.path.suffix not in (".py", ".zip")]
    return kept + [upload._replace(name=CANVAS_REPEAT.sub("", upload.name)) for upload in uploads]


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


def recognise(entries: list[Path]) -> list[Upload]:
    """The uploads, if the entries come from one of the sites."""
    return gradescope(entries) or moodle(entries) or blackboard(entries) or canvas(entries)
