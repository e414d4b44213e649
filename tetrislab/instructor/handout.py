"""The command `handout`: makes the student's package from this very source."""

import re
from importlib.metadata import distributions
from pathlib import Path

from tetrislab import ROOT
from tetrislab.commands.result import Result
from tetrislab.course.checks.importing import WITHHELD, is_within
from tetrislab.errors import InputError
from tetrislab.instructor import assignment, release
from tetrislab.instructor.autograder import SEED_FILE
from tetrislab.instructor.band import as_json, bands_of_the_course
from tetrislab.instructor.pictures import pictures
from tetrislab.instructor.variant import check_course, new_seed, try_tasks
from tetrislab.saving.disk import write_atomically
from tetrislab.saving.ownership import check_replaceable, write_zip

LEFT_OUT = (*WITHHELD, "tetrislab.envs")  # the answers, and what the homework has no use for
ONLY_FOR_INSTRUCTORS = r"(?m)^pyyaml.*\n"  # in requirements.txt: it reads Gradescope's download
PYTHON = "3.14"  # as in .python-version, which an installed package does not have


def source(name: str) -> str:
    return (ROOT / name).read_text("utf-8")


def student_files() -> dict[str, str]:
    found = [*ROOT.glob("tetrislab/**/*.py"), *ROOT.glob("tetrislab/**/*.ini")]
    names = sorted(file.relative_to(ROOT).as_posix() for file in found)
    files = {n: source(n) for n in names if not is_within(n.replace("/", "."), LEFT_OUT)}
    return files | {
        "tetris.py": re.sub(r"(?m)^human_player = \d", "human_player = 1", source("tetris.py")),
        "params.py": source("params.py"),
        "gameboardClass.py": source("gameboardClass.py"),
        "agentClass.py": assignment.skeleton(),
        "README.md": assignment.readme(),
        "answers.md": assignment.answers(),
        "start.ipynb": assignment.starter_notebook(),
        "requirements.txt": re.sub(ONLY_FOR_INSTRUCTORS, "", release.requirements()),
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


def handout(folder: str | Path, *, seed: int | None = None) -> Result:
    """Fills `folder` for the students. The autograder's zip file goes beside it."""
    folder, seed = Path(folder), new_seed() if seed is None else seed
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder")
    zip_path = folder.resolve().with_name(f"{folder.resolve().name}-autograder.zip")
    check_replaceable(zip_path)
    check_course()
    try_tasks()
    bands = bands_of_the_course()
    texts = student_files() | {"tetrislab/runs/bands.json": as_json(list(bands.values()))}
    files = {name: text.encode() for name, text in texts.items()} | pictures(bands)
    for name, content in files.items():
        write_atomically(folder / name, content)
    texts |= autograder_files(texts["requirements.txt"]) | {SEED_FILE: str(seed)}
    write_zip(zip_path, {name: text.encode() for name, text in texts.items()})
    lines = [
        f"For the students:  {folder.resolve()}",
        f"For Gradescope:    {zip_path}",
        f"Task 2b's games there come from seed={seed}. Given that, grade plays the same ones.",
    ]
    if "2a" not in bands:
        lines.append("Task 2a has no expected curve for these settings: run band, then handout.")
    return Result({"handout": str(folder), "autograder": str(zip_path), "seed": seed}, lines)
