"""Finds the students and their submissions in what an instructor gives to `grade`."""

import itertools
import re
import tempfile
import unicodedata
from pathlib import Path
from typing import NamedTuple

from tetrislab.course.submissions import (
    AGENT_2B,
    Submission,
    agents_in,
    copy_work,
    files_of,
    is_work,
    of_packed,
    of_student,
)
from tetrislab.course.unpacking import is_zip, unpack
from tetrislab.errors import InputError, unknown
from tetrislab.instructor.records import RECORD
from tetrislab.instructor.sites import SITES, Student, Upload, canvas_readings, may_be_work

DOWNLOAD_MB = 4000  # unpacked, for a whole class
ONLY_A_STUDENTS = ("tetris.py", "answers.md", AGENT_2B)
LAYOUT_ANSWERS = ("student", "class", "canvas")  # to our questions about an unclear layout


class Download(NamedTuple):
    layout: str  # what was decided, in words
    students: list[tuple[Student, Submission]]


def entries_of(folder: Path) -> list[Path]:
    """Without the folders that hold nothing but an earlier grading."""

    def is_feedback(entry: Path) -> bool:
        return (entry / RECORD).exists() and not any(map(may_be_work, files_of([entry])))

    return sorted(e for e in folder.iterdir() if is_work(e.resolve()) and not is_feedback(e))


def confirm_canvas(uploads: list[Upload], entries: list[Path]) -> None:
    """Other files can have names like Canvas's, so we ask unless all of them fit together."""
    work = [entry for entry in entries if entry.is_file() and may_be_work(entry)]
    ids = {upload.student.name: upload.student.id for upload in uploads if upload.student.id}
    whole_works = {u.name for u in uploads if is_zip(u.path) or b"TQAgent" in agents_in(u.path)}
    if others := [file.name for file in work if not canvas_readings(file)]:
        doubt = f"{others[0]} is not named so"
    elif len(set(ids.values())) < len(ids):
        doubt = "two students would have one id"
    elif len(ids) == 1 and len(whole_works) > 1:
        doubt = f"{len(whole_works)} solutions would all be {uploads[0].student.name}'s"
    else:
        return
    raise InputError(
        f"is this a download from Canvas? {uploads[0].path.name} is named like one, "
        f"but {doubt}. Add layout=canvas, layout=class or layout=student"
    )


def latest(uploads: list[Upload], scratch: Path) -> list[Upload]:
    """Those of one student's uploads that count, the oldest first."""
    uploads = sorted(uploads, key=lambda upload: upload.order)
    if uploads[0].student.site != "Canvas":  # the others number whole attempts
        return [upload for upload in uploads if upload.order == uploads[-1].order]
    # Canvas numbers each file. A zip file with agents replaces all the code that came before it.
    zips = [u for u in uploads[1:] if is_zip(u.path) and of_packed(u.path, scratch).agent_file]
    earlier = uploads[: uploads.index(zips[-1])] if zips else []
    return [u for u in uploads if not (u in earlier and (is_zip(u.path) or agents_in(u.path)))]


def merge_uploads(uploads: list[Upload], scratch: Path) -> tuple[Student, Submission]:
    """Put one student's files in a folder, under their own names."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for upload in (counted := latest(uploads, scratch)):
        name = upload.name or ("" if upload.path.is_dir() else upload.path.name)
        copy_work(upload.path, folder / name)
    return counted[-1].student, of_packed(folder, scratch)


def student_for_each(paths: list[Path], scratch: Path) -> list[tuple[Student, Submission]]:
    return [(Student(one.name), one) for one in (of_packed(path, scratch) for path in paths)]


def students_in(entries: list[Path], scratch: Path) -> list[tuple[Student, Submission]]:
    """A student for each entry of a class's folder. A .py file there owns nothing around it."""
    work = [entry for entry in entries if may_be_work(entry)]
    loose = [Submission(file.stem, file, is_loose=True) for file in work if file.suffix == ".py"]
    others = student_for_each([entry for entry in work if entry.suffix != ".py"], scratch)
    return others + [(Student(submission.name), submission) for submission in loose]


def site_download(entries: list[Path], scratch: Path, layout: str) -> Download | None:
    if layout == "class":
        return None
    for site in SITES.values():
        if uploads := site.read(entries):
            break
    else:
        return None
    if uploads[0].student.site == "Canvas" and layout != "canvas":
        confirm_canvas(uploads, entries)
    by_name: dict[str, list[Upload]] = {}
    for upload in uploads:
        by_name.setdefault(upload.student.name, []).append(upload)
    students = [merge_uploads(own, scratch) for own in by_name.values()]
    uploaded = {upload.path for upload in uploads}
    others = students_in([entry for entry in entries if entry not in uploaded], scratch)
    words = f"a download from {uploads[0].student.site}"
    if others:
        words += f", and beside it {', '.join(student.name for student, _ in others)}"
    return Download(words, students + others)


def is_a_class(path: Path, entries: list[Path], found: list[Submission]) -> bool:
    """Whether a folder or zip file holds a class. `found` is what its entries give if it does."""
    modules = [entry for entry in entries if agents_in(entry)]
    folders = [one.name for one in found if one.agent_file and not one.is_loose]
    agents = [agent for module in modules for agent in agents_in(module)]
    if modules and any(entry.name in ONLY_A_STUDENTS for entry in entries):
        return False
    if not folders and len(agents) == len(set(agents)):  # each agent is there once
        return False
    if any(re.fullmatch(r"(?i)agentClass\W*\d*\W*\.py", module.name) for module in modules):
        names = [module.name for module in modules] + folders
        raise InputError(
            f"is {path} one student's work, or a class? There are agents in "
            f"{', '.join(names[:4])}. Add layout=student or layout=class"
        )
    return len(modules) + len(folders) > 1 or not is_zip(path)


def class_in(path: Path, scratch: Path, layout: str) -> Download | None:
    """The class in a folder or a zip file, if it holds one."""
    top = path
    if is_zip(path):
        unpack(path, top := Path(tempfile.mkdtemp(dir=scratch)), DOWNLOAD_MB)
    entries = inner = entries_of(top)
    while not (download := site_download(inner, scratch, layout)):
        if len(inner) != 1 or not inner[0].is_dir():
            break
        inner = entries_of(inner[0])  # the only thing here is a folder around it all
    if download := download or site_download([path], scratch, layout):
        return download
    entries = inner if is_zip(path) else entries
    students = students_in(entries, scratch)
    if layout == "class" or is_a_class(path, entries, [one for _, one in students]):
        return Download("a class, with a folder or file for each student", students)
    return None


def row_name(name: str) -> str:
    """A name that any system takes for a folder, spelled the same on macOS as elsewhere."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]|^[.\s]|[.\s]$', "_", unicodedata.normalize("NFC", name))


def find(paths: list[Path], scratch: Path, gradebook: Path, layout: str = "") -> Download:
    """Each student once. Zip files unpack in `scratch`; `gradebook` is the output folder."""
    if layout and layout not in LAYOUT_ANSWERS:
        raise unknown("layout", layout, LAYOUT_ANSWERS)
    have_rows = all((gradebook / row_name(of_student(p).name) / RECORD).exists() for p in paths)
    if layout == "student" or (have_rows and not layout):
        download = None
    elif len(paths) == 1 and (paths[0].is_dir() or is_zip(paths[0])):
        download = class_in(paths[0], scratch, layout)
    else:
        download = site_download(paths, scratch, layout)
    if not download:
        download = Download("one student's work for each path", student_for_each(paths, scratch))
    words, students = download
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
    return Download(words, students)
