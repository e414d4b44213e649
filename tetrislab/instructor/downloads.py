"""Finds the students and their submissions in what an instructor gives to `grade`."""

import itertools
import re
import shutil
import tempfile
import unicodedata
from pathlib import Path
from typing import NamedTuple

from tetrislab.course.archives import is_wanted, is_zip, unpack
from tetrislab.course.submissions import (
    AGENT_2B,
    PACKED,
    Submission,
    agents_in,
    files_of,
    is_environment,
    of_packed,
    of_student,
)
from tetrislab.errors import InputError
from tetrislab.instructor.sites import Student, Upload, recognise

DOWNLOAD_MB = 4000  # unpacked, for a whole class
ONLY_A_STUDENTS = ("tetris.py", "answers.md", AGENT_2B)
RECORD = ".grading.json"  # in each folder that holds a student's feedback


class Found(NamedTuple):
    layout: str  # what was decided, in words
    students: list[tuple[Student, Submission]]


def entries_of(folder: Path) -> list[Path]:
    """Without the folders that hold nothing but an earlier grading."""

    def is_feedback(entry: Path) -> bool:
        has_code = any(file.suffix in (".py", *PACKED) for file in files_of([entry]))
        return not has_code and (entry / RECORD).exists()

    entries = sorted(e for e in folder.iterdir() if is_wanted(e.name) and not is_environment(e))
    return [entry for entry in entries if not is_feedback(entry)]


def may_be_work(entry: Path) -> bool:
    if entry.suffix.lower() == ".zip" and entry.with_suffix("").is_dir():
        return False  # someone has unpacked it, and may have mended it since
    return entry.is_dir() or entry.name.lower().endswith((".py", *PACKED))


def of_uploads(uploads: list[Upload], scratch: Path) -> tuple[Student, Submission]:
    """Put one student's files in a folder under their own names. The latest upload counts."""
    uploads = sorted(uploads, key=lambda upload: upload.order)
    student = uploads[-1].student
    if student.site == "Canvas":  # it numbers each file, where the others number whole attempts
        zips = [u for u in uploads[1:] if is_zip(u.path) and of_packed(u.path, scratch).agent_file]
        older = [u for u in uploads if zips and u.order < zips[-1].order]
        uploads = [u for u in uploads if not (u in older and (is_zip(u.path) or agents_in(u.path)))]
    else:
        uploads = [upload for upload in uploads if upload.order == uploads[-1].order]
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for upload in uploads:
        for file in files_of([upload.path]):
            name = Path(upload.name, file.relative_to(upload.path))
            if file.is_file() and all(map(is_wanted, name.parts)):
                target = folder / (name if name.parts else file.name)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
    return student, of_packed(folder, scratch)


def plain(paths: list[Path], scratch: Path) -> list[tuple[Student, Submission]]:
    return [(Student(one.name), one) for one in (of_packed(path, scratch) for path in paths)]


def of_site(entries: list[Path], scratch: Path) -> Found | None:
    if not (uploads := recognise(entries)):
        return None
    by_name: dict[str, list[Upload]] = {}
    for upload in uploads:
        by_name.setdefault(upload.student.name, []).append(upload)
    students = [of_uploads(own, scratch) for own in by_name.values()]
    known = {upload.path for upload in uploads}
    others = [entry for entry in entries if entry not in known and may_be_work(entry)]
    layout = f"a download from {uploads[0].student.site}"
    if others:
        layout += f", and beside it {', '.join(entry.name for entry in others)}"
    return Found(layout, students + plain(others, scratch))


def of_plain_class(folder: Path, scratch: Path) -> Found | None:
    """A class, unless it has an agentClass.py of its own that is not a stray one among students."""
    entries = [entry for entry in entries_of(folder) if may_be_work(entry)]
    own = [e for e in entries if re.fullmatch(r"(?i)agentClass\W*\d*\W*\.py", e.name)]
    modules = [agents_in(entry) for entry in entries if agents_in(entry)]
    is_split = modules[1:] and len(modules) == sum(map(len, modules)) == len(set().union(*modules))
    if (is_split and not own) or (modules and any((folder / n).exists() for n in ONLY_A_STUDENTS)):
        return None
    others = plain([entry for entry in entries if entry not in own], scratch)
    strangers = [s.agent_file for _, s in others if not s.name.lower().startswith("agentclass")]
    if own and sum(bool(agents_in(file)) for file in strangers if file) < 3:
        return None
    return Found("a class, with a folder or file for each student", others + plain(own, scratch))


def of_one_path(path: Path, scratch: Path, is_known: bool) -> Found | None:
    """The class in a folder or a zip file, if it holds one."""
    folder = path
    if is_zip(path):
        folder = Path(tempfile.mkdtemp(dir=scratch), path.stem)
        unpack(path, folder, DOWNLOAD_MB)
    elif not path.is_dir():
        return None
    inner = folder
    while not (found := of_site(entries := entries_of(inner), scratch)):
        if len(entries) != 1 or not entries[0].is_dir():
            break
        inner = entries[0]
    if found or (not is_known and (found := of_site([path], scratch))):
        return found
    found = of_plain_class(inner if is_zip(path) else folder, scratch)
    # A student's work can have folders too, as in code/ beside plots/.
    several = found and sum(bool(one.agent_file) for _, one in found.students) > 1
    return found if several or not (is_known or is_zip(path)) else None


def row_name(name: str) -> str:
    """A name that any system takes for a folder, spelled the same on macOS as elsewhere."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]|^[.\s]|[.\s]$', "_", unicodedata.normalize("NFC", name))


def find(paths: list[Path], scratch: Path, gradebook: Path) -> Found:
    """Each student once. Zip files unpack in `scratch`; `gradebook` is the output folder."""
    are_known = all((gradebook / row_name(of_student(p).name) / RECORD).exists() for p in paths)
    found = of_one_path(paths[0], scratch, are_known) if len(paths) == 1 else None
    found = found or (None if are_known else of_site(paths, scratch))
    layout, students = found or Found("one student's work for each path", plain(paths, scratch))
    if not any(student.site or submission.agent_file for student, submission in students):
        why = students[0][1].note if students else "It holds no agentClass.py."
        raise InputError(f"nothing to grade in {', '.join(map(str, paths))}. {why}")

    taken = {"grades.csv", "class.html", "earlier"}  # names in the output folder
    for i, (student, submission) in enumerate(students):
        safe = row_name(student.name)
        names = itertools.chain([safe], (f"{safe} ({n})" for n in itertools.count(2)))
        name = next(name for name in names if name.casefold() not in taken)
        taken.add(name.casefold())
        students[i] = student._replace(name=name), submission._replace(name=name)
    return Found(layout, students)
