"""Reads from a download of Moodle, Blackboard or Gradescope who handed in what, and when."""

import itertools
import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import yaml

from tetrislab.errors import InputError

MOODLE = re.compile(r"(.+_(\d+))_assignsubmission_[a-z]+_?(.*)")
BLACKBOARD = re.compile(r"(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")


class Student(NamedTuple):
    name: str  # of the row in the gradebook
    site: str = ""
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
