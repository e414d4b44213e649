"""Makes the student's package from this very source, so that the two cannot drift apart."""

import re
from importlib.metadata import distributions, requires
from pathlib import Path

from tetrislab import ROOT
from tetrislab.commands.result import Result
from tetrislab.course.archives import check_replaceable, write_zip
from tetrislab.errors import InputError
from tetrislab.instructor import assignment
from tetrislab.saving.disk import write_atomically

# These hold the answers and their parts, or are of use only to the instructor.
WITHHELD = ("tetrislab/learning/", "tetrislab/solution/", "tetrislab/instructor/")
PYTHON = "3.14"  # as in .python-version, which an installed package does not have


def source(name: str) -> str:
    return (ROOT / name).read_text("utf-8")


def requirements() -> str:
    """From a clone's own list. An installed package has that list among its metadata."""
    if not ROOT.name.endswith("-packages") and (ROOT / "requirements.txt").exists():
        return source("requirements.txt")
    return "".join(f"{line}\n" for line in requires("tetrislab") or [] if "extra ==" not in line)


def student_files() -> dict[str, str]:
    found = [*ROOT.glob("tetrislab/**/*.py"), *ROOT.glob("tetrislab/**/*.ini")]
    names = sorted(file.relative_to(ROOT).as_posix() for file in found)
    files = {name: source(name) for name in names if not name.startswith(WITHHELD)}
    return files | {
        "tetris.py": re.sub(r"(?m)^human_player = \d", "human_player = 1", source("tetris.py")),
        "params.py": source("params.py"),
        "gameboardClass.py": source("gameboardClass.py"),
        "agentClass.py": assignment.skeleton(),
        "README.md": assignment.readme(),
        "answers.md": assignment.answers(),
        "start.ipynb": assignment.starter_notebook(),
        "requirements.txt": requirements(),
        ".python-version": f"{PYTHON}\n",
        "pytest.ini": "[pytest]\ntestpaths = tetrislab/course/checks\naddopts = -rxs --tb=short\n",
    }


def autograder_files(requirements: str) -> dict[str, str]:
    """What Gradescope needs beside the handout. It gets the versions that are installed here."""
    installed = {package.name.lower(): package.version for package in distributions()}
    needed = sorted(set(re.findall(r"(?m)^\w[\w-]*", requirements.lower())))
    # A build's own label, as in 2.16.0+cu130, is left out.
    pins = [f"{name}=={installed[name].split('+')[0]}\n" for name in needed if name in installed]
    modules = ["tetrislab/instructor/__init__.py", "tetrislab/instructor/autograder.py"]
    # The self-test needs these, and setup.sh deletes them after it.
    modules += [f"tetrislab/learning/{file.name}" for file in ROOT.glob("tetrislab/learning/*.py")]
    return {name: source(name) for name in modules} | {
        "setup.sh": source("tetrislab/instructor/templates/setup.sh"),
        "run_autograder": source("tetrislab/instructor/templates/run_autograder.sh"),
        "versions.txt": "".join(pins),
        "self-test/agentClass.py": source("agentClass.py"),
    }


def make_handout(folder: Path) -> Path:
    """Fill `folder` for the students. Returns the autograder's zip file, which lies beside it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder")
    zip_path = folder.resolve().with_name(f"{folder.resolve().name}-autograder.zip")
    check_replaceable(zip_path)
    assignment.check_course()
    files = student_files()
    both = files | autograder_files(files["requirements.txt"])
    for name, text in files.items():
        write_atomically(folder / name, text.encode())
    write_zip(zip_path, {name: text.encode() for name, text in both.items()})
    return zip_path


def handout(folder: str | Path) -> Result:
    """The command."""
    folder = Path(folder)
    autograder = make_handout(folder)
    lines = [f"For the students:  {folder.resolve()}", f"For Gradescope:    {autograder}"]
    return Result({"handout": str(folder), "autograder": str(autograder)}, lines)
