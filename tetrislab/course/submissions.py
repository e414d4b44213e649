"""Finds the agents among one student's files."""

import ast
import contextlib
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tetrislab.course.unpacking import ENVIRONMENT_SIGNS, is_wanted, is_zip, unpack
from tetrislab.errors import InputError

AGENT_2B = "agent2b.py"
STUDENT_MB, ZIPS_DEEP = 500, 3  # for all that one student's zip files hold
MAX_SEARCHED = 20_000  # files, per student
PACKED = (".zip", ".gz", ".tgz", ".tar", ".7z", ".rar", ".ipynb", ".py.txt")  # may hold agents


class Submission(NamedTuple):
    name: str
    agent_file: Path | None
    note: str = ""  # why there is no file, or which one was taken
    is_loose: bool = False  # the file may lie among other people's


def is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / sign) for sign in ENVIRONMENT_SIGNS)


def is_work(path: Path) -> bool:
    """Whether this can be a student's own file or folder. A link to a folder is not followed."""
    is_folder = path.is_dir(follow_symlinks=False) and not is_environment(path)
    return is_wanted(path.name) and (is_folder or path.is_file()) and os.access(path, os.R_OK)


def files_under(folder: Path) -> Iterator[Path]:
    """A folder's own files come before those of its subfolders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if is_work(Path(parent, name)))
        names.sort(key=lambda name: (not name.endswith(".py"), name))
        yield from (Path(parent, name) for name in filter(is_wanted, names))


def source_of(path: Path) -> bytes:
    """The start of a Python file; nothing for any other, or one that cannot be read."""
    if path.suffix != ".py" or not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(200_000)


def agents_in(path: Path) -> set[bytes]:
    """Which of the course's two classes the file defines."""
    return set(re.findall(rb"(?m)^class (TQAgent|TDQNAgent)\b", source_of(path)))


def choosing_methods(cls: ast.ClassDef) -> list[ast.FunctionDef]:
    methods = (node for node in cls.body if isinstance(node, ast.FunctionDef))
    return [method for method in methods if method.name == "fn_select_action"]


def is_stub(method: ast.FunctionDef) -> bool:
    lines = method.body[1:] if ast.get_docstring(method) else method.body
    return all(isinstance(line, ast.Pass | ast.Raise) for line in lines)


def written_in(path: Path) -> set[bytes]:
    """As `agents_in`, but without stubs: classes whose fn_select_action does nothing."""
    found = agents_in(path)
    with contextlib.suppress(SyntaxError):
        for node in ast.parse(source_of(path)).body:
            if isinstance(node, ast.ClassDef) and any(map(is_stub, choosing_methods(node))):
                found.discard(node.name.encode())
    return found


def is_skeleton(path: Path) -> bool:
    return len(re.findall(rb'NotImplementedError\("T\w+Agent\.fn_turn', source_of(path))) == 2


def choose(name: str, root: Path, files: list[Path]) -> Submission:
    """The best candidate among one student's files, which lie under `root`."""

    def listed(files: list[Path]) -> str:
        names = [file.relative_to(root).as_posix() for file in files[:4]]
        return ", ".join(names) + (", ..." if files[4:] else "") or "nothing"

    def rank(file: Path) -> tuple[bool, bool, int]:
        return is_skeleton(file), file.name.lower() != "agentclass.py", len(file.parts)

    # Browsers and course sites rename files, as in "agentClass (1).py". So do students.
    found = [file for file in files if "agentclass" in file.name.lower() and file.suffix == ".py"]
    if all(map(is_skeleton, found)):
        found += [f for f in files if f not in found and f.name != AGENT_2B and agents_in(f)]
    found.sort(key=rank)
    packed = [file for file in files if file.name.lower().endswith(PACKED)]
    if found:  # the handout's own notebook saves its code to agentClass.py
        packed = [file for file in packed if file.name != "start.ipynb"]
    if packed and all(map(is_skeleton, found)):
        what = "Only the untouched skeleton" if found else "No agentClass.py"
        advice = "The code must be in .py files, which may be in a .zip."
        return Submission(name, None, f"{what}, and {listed(packed)} cannot be used. {advice}")
    if not found:
        return Submission(name, None, f"No agentClass.py among: {listed(files)}.")
    best = [file for file in found if rank(file) == rank(found[0])]
    one_each = sorted(map(sorted, map(written_in, best))) == [[b"TDQNAgent"], [b"TQAgent"]]
    if one_each and best[0].parent == best[1].parent:  # the checks look beside it for the other
        found.remove(best.pop())
    if best[1:]:
        return Submission(name, None, f"Several candidates: {listed(found)}. Leave only one.")
    note = f"Graded {listed(found[:1])}, and not {listed(found[1:])}." if found[1:] else ""
    return Submission(name, found[0], note)


def files_of(paths: list[Path]) -> list[Path]:
    files = (file for path in paths for file in (files_under(path) if path.is_dir() else [path]))
    return list(itertools.islice(files, MAX_SEARCHED))


def of_student(path: Path) -> Submission:
    if path.is_dir():
        return choose(path.resolve().name, path, files_of([path]))
    if path.suffix != ".py":
        return choose(path.stem, path.parent, [path])
    if path.name.lower() == "agentclass.py":
        return Submission(path.resolve().parent.name, path)
    return Submission(path.stem, path, is_loose=True)


def copy_work(source: Path, target: Path, is_copied: Callable[[Path], bool] = is_work) -> None:
    """Copy a file, or what is a student's own work in a folder, to the path `target`."""

    def left_out(parent: str, names: list[str]) -> list[str]:
        return [name for name in sorted(names) if not is_copied(Path(parent, name))]

    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(
            source, target, ignore=left_out, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        for folder, _, _ in target.walk():
            folder.chmod(0o700)  # agents save there, and the original may be read-only
    else:
        shutil.copyfile(source, target)


def is_packed(files: list[Path]) -> bool:
    """Whether there are zip files, and no written agent outside them."""
    written = (agents_in(f) and not is_skeleton(f) for f in files if f.name != AGENT_2B)
    return any(map(is_zip, files)) and not any(written)


def of_packed(path: Path, scratch: Path) -> Submission:
    """As `of_student`; but if the agents are not to be seen, look for them in the zip files."""
    submission = of_student(path)
    if not is_packed(files_of([path])):
        return submission
    root = Path(tempfile.mkdtemp(dir=scratch))
    copy_work(path, root if path.is_dir() else root / path.name)
    megabytes_left, problems = float(STUDENT_MB), []
    for _ in range(ZIPS_DEEP):
        files = files_of([root])
        for file in filter(is_zip, files) if is_packed(files) else ():
            try:
                megabytes_left -= unpack(file, Path(f"{file}-unpacked"), megabytes_left)
            except InputError as error:
                problems.append(f"{error}.")
            file.unlink()
    submission = choose(submission.name, root, files_of([root]))
    # What was uploaded beside a zip file belongs with the code in it.
    home = submission.agent_file.parent if submission.agent_file else root
    for file in filter(Path.is_file, root.iterdir()):
        if not (home / file.name).exists():
            shutil.copy(file, home)
    return submission._replace(note=" ".join([*problems, submission.note]).strip())
