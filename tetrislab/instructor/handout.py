"""Makes the student's package from this very source, so that the two cannot drift apart."""

import ast
import io
import re
import zipfile
from pathlib import Path

from tetrislab.disk import write_atomically
from tetrislab.errors import InputError
from tetrislab.sources import ROOT

TEMPLATES = Path(__file__).with_name("templates")
# These hold an answer to a task, or a part of one, or are of use only to the instructor.
WITHHELD = [
    "tetrislab/learning/",
    "tetrislab/runs/fast.py",
    "tetrislab/solution/",
    "tetrislab/instructor/",
]


def template(name: str) -> str:
    return (TEMPLATES / name).read_text("utf-8")


def source(name: str) -> str:
    return (ROOT / name).read_text("utf-8")


def skeleton() -> str:
    """The documented stubs, then our own THumanAgent."""
    ours = source("agentClass.py")
    human = next(n for n in ast.parse(ours).body if getattr(n, "name", "") == "THumanAgent")
    return f"{template('skeleton.txt')}\n\n{ast.get_source_segment(ours, human)}\n"


def student_params() -> str:
    """Without the part that gives away how we solve task 2b."""
    return re.sub(
        r"(?ms)^ *# Our solution to 2b.*?# End of our solution\.\n", "", source("params.py")
    )


def student_files() -> dict[str, str]:
    found = [*ROOT.glob("tetrislab/**/*.py"), *ROOT.glob("tetrislab/**/*.ini")]
    names = sorted(file.relative_to(ROOT).as_posix() for file in found)
    files = {name: source(name) for name in names if not name.startswith(tuple(WITHHELD))}
    return files | {
        "tetris.py": re.sub(r"(?m)^human_player = \d", "human_player = 1", source("tetris.py")),
        "params.py": student_params(),
        "gameboardClass.py": source("gameboardClass.py"),
        "agentClass.py": skeleton(),
        "README.md": template("assignment.md"),
        "requirements.txt": template("requirements.txt"),
        "pytest.ini": "[pytest]\ntestpaths = tetrislab/course/checks\naddopts = -rxs --tb=short\n",
    }


def autograder(files: dict[str, str]) -> bytes:
    """Gradescope unpacks this to /autograder/source, runs setup.sh once, then run_autograder."""
    scripts = {"setup.sh": template("setup.sh"), "run_autograder": template("run_autograder.sh")}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in (files | scripts).items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the permissions count
            entry.external_attr = (0o100755 if name in scripts else 0o100644) << 16
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def make_handout(folder: Path) -> Path:
    """Fill `folder` for the students. Returns the autograder's zip file, which lies beside it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder")
    zip_path = folder.resolve().with_name(f"{folder.resolve().name}-autograder.zip")
    files = student_files()
    for name, text in files.items():
        write_atomically(folder / name, text.encode())
    write_atomically(zip_path, autograder(files))
    return zip_path
