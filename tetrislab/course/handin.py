"""Makes the one zip file that a student hands in, and checks it."""

import contextlib
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from params import POINTS, PRESETS
from tetrislab.commands.result import Result
from tetrislab.course.archives import write_zip
from tetrislab.course.checks.importing import import_submission
from tetrislab.course.marking import PRACTICE_SEED, Mark, mark_all
from tetrislab.course.submissions import AGENT_2B, agents_in, files_under, of_packed
from tetrislab.course.task2b import STRATEGY_MB, strategy_in
from tetrislab.errors import InputError
from tetrislab.runs.job import files_for, in_a_copy_of
from tetrislab.runs.training import Training
from tetrislab.saving.disk import output_file, scratch_folder
from tetrislab.saving.runfile import Run, read_run

UNANSWERED = "(Your answer.)"
OTHER_MB = 5  # the largest file, other than 2b's strategy, that is handed in
FROM_THE_HANDOUT = ("tetris.py", "README.md", "requirements.txt", "pytest.ini", "start.ipynb")


def finished_runs(folder: Path) -> dict[str, Run]:
    """For each task, the latest finished run with its settings. In 2b only the game is fixed."""
    files = sorted(
        [*folder.glob("*.h5"), *folder.glob("runs/*.h5")], key=lambda f: f.stat().st_mtime
    )
    strategy = strategy_in(folder)
    runs = {}
    for file in [*files, *filter(None, [strategy])]:
        try:
            run = read_run(file, groups=())
        except InputError:
            continue  # someone's own file
        used = run.params
        if not (preset := PRESETS.get(used.task)):
            continue
        is_as_set = replace(preset, seed=used.seed, device=used.device) == used
        if used.task == "2b" and used.game == preset.game and len(run.reward_tots):
            runs["2b"] = run
        elif is_as_set and len(run.reward_tots) == preset.episode_count:
            runs[used.task] = run
    return runs


def is_outdated(run: Run, agent_file: Path) -> bool:
    """Whether the file's agent is no longer the one that made the run. False if that is unknown."""
    # A copy is imported, since that may write files.
    with contextlib.suppress(Exception), in_a_copy_of(files_for(agent_file.resolve())) as folder:
        module, _ = import_submission(folder / agent_file.name)
        return run.code != Training(run.params, getattr(module, run.trained_by["class"])).code
    return False


def unanswered(folder: Path, tasks: list[str]) -> list[str]:
    file = folder / "answers.md"
    text = file.read_text("utf-8", errors="replace") if file.is_file() else ""
    sections = dict(re.findall(r"(?ms)^## (\w+)(.*?)(?=^## |\Z)", text))
    return [task for task in tasks if sections.get(task, UNANSWERED).strip().endswith(UNANSWERED)]


def gather(folder: Path) -> tuple[dict[str, bytes], list[str]]:
    """The files by their names in the zip file, and what is missing."""
    from tetrislab.views import plots

    files, missing = {}, []
    strategy = strategy_in(folder)
    for file in filter(Path.is_file, files_under(folder)):
        name = file.relative_to(folder).as_posix()
        if file != strategy and (name in FROM_THE_HANDOUT or file.suffix in (".h5", ".zip")):
            continue
        limit = STRATEGY_MB if file == strategy else OTHER_MB
        if file.stat().st_size > limit * 1e6:
            missing.append(f"{name} is left out, since it has more than {limit} MB.")
        else:
            files[name] = file.read_bytes()

    runs = finished_runs(folder)
    tries_2b = strategy or "2b" in runs or (folder / AGENT_2B).exists()
    tasks = [task for task in POINTS if task != "2b" or tries_2b]
    for task in tasks:
        if any(name.startswith(f"plots/{task}.") for name in files):
            continue
        command = f"python tetris.py human_player=0 param_set={task}"
        if task not in runs:
            rest = f" agent_file={AGENT_2B}" if task == "2b" else ", with no other setting."
            missing.append(f"The plot for {task}: run {command}{rest}")
            continue
        files[f"plots/{task}.png"] = plots.image(plots.returns_figure({task: runs[task]}))
        if task != "2b" and is_outdated(runs[task], folder / "agentClass.py"):
            missing.append(f"A new plot for {task}, since the code has changed: run {command}")
    if open_tasks := unanswered(folder, tasks):
        missing.append(f"Your answers for {', '.join(open_tasks)}: write them in answers.md.")
    if tries_2b and not strategy:
        missing.append("Your strategy for 2b: copy your best run to strategy2b.h5.")
    return files, missing


def check(path: Path, **options: Any) -> Mark:
    """The mark of a student's own folder or zip file."""
    with scratch_folder() as scratch:
        submission = of_packed(path, scratch)
        if not submission.agent_file:
            raise InputError(f"nothing to grade in {path}. {submission.note}")
        (mark,) = mark_all([submission], PRACTICE_SEED, **options)
    return mark


def hand_in(folder: Path, output: Path) -> tuple[Mark, list[str], list[str]]:
    """Returns the zip file's mark, the names in it, and what is missing."""
    if not ((folder / "answers.md").exists() or any(map(agents_in, folder.glob("*.py")))):
        raise InputError(f"{folder.resolve()} has no agents: run handin in your homework's folder")
    files, missing = gather(folder)
    write_zip(output, files)
    return check(output), sorted(files), missing


def handin(output: Path = Path("handin.zip")) -> Result:
    """The command."""
    mark, names, missing = hand_in(Path(), output_file(output, (".zip",)))
    lines = [mark.summary(), f"Saved {output}, with {', '.join(names)}", ""]
    lines += (
        ["Missing:", *(f"  {line}" for line in missing)] if missing else ["No file is missing."]
    )
    data = {"output": str(output), "files": names, "missing": missing, "results": mark.results()}
    return Result(data, lines)
