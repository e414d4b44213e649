"""Reads from the names in a download of Canvas who handed in what.

A file is named STUDENT[_LATE]_USER_UPLOAD_FILE, where USER and UPLOAD are numbers. A text or a link
has no UPLOAD. In anonymous grading, anon_CODE stands for STUDENT and USER.
"""

import re
from pathlib import Path

from tetrislab.errors import InputError
from tetrislab.instructor.sites import Student, Upload

UPLOAD = r"_(?:(?P<upload>[1-9]\d*)_|(?=(?:text|link)\.html$))(?P<file>.+)"
AFTER_STUDENT = re.compile(rf"(?P<late>_LATE|_late)?_(?P<user>[1-9]\d*){UPLOAD}")
ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<code>anon_[A-Za-z0-9]+)(?P<also_late>_LATE)?{UPLOAD}")
# Canvas adds "-1" to a name that the student has used before, and later a long random code.
REPEAT = re.compile(r"( ?\(\d+\))?(-\d{1,2}|-[0-9a-f]{8}-[0-9a-f-]{27})?(?=\.\w+$)")


def readings(path: Path) -> list[Upload]:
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


def settled(choices: list[Upload], known: set[str]) -> Upload:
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


def canvas(files: list[Path]) -> list[Upload]:
    all_choices = [choices for file in files if (choices := readings(file))]
    known = {choices[0].student.name for choices in all_choices if len(choices) == 1}
    uploads = [settled(choices, known) for choices in all_choices]
    # "plot-1.png" may be the student's own name, so it is kept beside "plot.png".
    kept = [upload for upload in uploads if upload.path.suffix not in (".py", ".zip")]
    return kept + [upload._replace(name=REPEAT.sub("", upload.name)) for upload in uploads]
