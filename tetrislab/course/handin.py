"""The command `handin`: makes the one zip file that a student hands in, and checks it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from params import POINTS, PRESETS
from tetrislab.commands.result import Result
from tetrislab.course import feedback
from tetrislab.course.marking import mark_own
from tetrislab.course.submissions import AGENT_2B, agents_in, files_under
from tetrislab.course.task2b import STRATEGY_MB, strategy_in
from tetrislab.errors import InputError
from tetrislab.runs.agentfile import digest_of_class, files_for
from tetrislab.saving.disk import output_file
from tetrislab.saving.ownership import write_zip
from tetrislab.saving.runfile import Run, read_run

UNANSWERED = "(Your answer.)"
OTHER_MB = 5  # the largest file, other than 2b's strategy, that is handed in
SHORT_RUN = 1000  # episodes, which are enough for the plot of 1d
FURTHER_WORDS = {"1d": " episode_count=10000", "2b": f" agent_file={AGENT_2B}"}  # to train a task
PICTURES = "readme-pictures"
HANDED_OUT = ("tetris.py", "README.md", "requirements.txt", "pytest.ini", "start.ipynb", PICTURES)
# A figure's path, after what opens a link to it: ](path), [label]: path, or src="path".
FIGURE_LINK = re.compile(
    r"""(\]\( *<?|\]: *<?|src=["'])([^\n"<>[\]]+?\.(?:png|svg|pdf|jpe?g|gif|webp))\b""", re.I
)


def finished_runs(folder: Path) -> dict[str, Run]:
    """For each task, the latest finished run with its settings.

    In 1d it may be short, and in 2b only the game is fixed.
    """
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
        wanted, least = replace(preset, seed=used.seed, device=used.device), preset.episode_count
        if used.task == "1d":
            wanted, least = replace(wanted, episode_count=used.episode_count), min(least, SHORT_RUN)
        if used.task == "2b" and used.game == preset.game and len(run.reward_tots):
            runs["2b"] = run
        elif used == wanted and len(run.reward_tots) >= least:
            runs[used.task] = run
    return runs


def is_outdated(run: Run, agent_file: Path) -> bool:
    """Whether the file's agent is no longer the one that made the run. False if that is unknown."""
    name = run.trained_by.get("class", "")
    return run.format_version > 2 and run.code_digest != digest_of_class(
        files_for(agent_file), name
    )


def unanswered(folder: Path, tasks: list[str]) -> list[str]:
    file = folder / "answers.md"
    text = file.read_text("utf-8", errors="replace") if file.is_file() else ""
    sections = dict(re.findall(r"(?ms)^## (\w+)(.*?)(?=^## |\Z)", text))
    return [task for task in tasks if sections.get(task, UNANSWERED).strip().endswith(UNANSWERED)]


def add_figures(folder: Path, files: dict[str, bytes]) -> list[str]:
    """Add the figures that answers.md links to. Returns a line on each that cannot be added."""
    missing = []

    def relinked(link: re.Match[str]) -> str:
        target = unquote(link[2]).replace("\\", "/").removeprefix("./")
        file = folder / target
        if "://" in target or target in files:
            return link[0]
        if not (os.path.isfile(file) and file.stat().st_size <= OTHER_MB * 1e6):
            missing.append(f"{target}, which answers.md links to: a file of up to {OTHER_MB} MB.")
            return link[0]
        # Grading passes over folders such as runs/, so the figure gets a place of its own.
        name = f"figures/{len(files)}-{file.name}"
        files[name] = file.read_bytes()
        return link[1] + quote(name)

    text = files["answers.md"].decode(errors="surrogateescape")
    files["answers.md"] = FIGURE_LINK.sub(relinked, text).encode(errors="surrogateescape")
    return missing


def gather(folder: Path) -> tuple[dict[str, bytes], list[str]]:
    """The files by their names in the zip file, and what is missing."""
    from tetrislab.views import plots

    files, missing = {}, []
    strategy = strategy_in(folder)
    for file in filter(Path.is_file, files_under(folder)):
        name = file.relative_to(folder).as_posix()
        if file != strategy and (
            name.split("/")[0] in HANDED_OUT or file.suffix in (".h5", ".zip")
        ):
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
        command = f"python tetris.py train param_set={task}{FURTHER_WORDS.get(task, '')}"
        if task not in runs:
            rest = "" if task in FURTHER_WORDS else ", with no other setting."
            missing.append(f"The plot for {task}: run {command}{rest}")
            continue
        files[f"plots/{task}.png"] = plots.image(plots.returns_figure({task: runs[task]}))
        if task != "2b" and is_outdated(runs[task], folder / "agentClass.py"):
            missing.append(f"A new plot for {task}, since the code has changed: run {command}")
    if "answers.md" in files:
        missing += add_figures(folder, files)
    if open_tasks := unanswered(folder, tasks):
        missing.append(f"Your answers for {', '.join(open_tasks)}: write them in answers.md.")
    if tries_2b and not strategy:
        missing.append("Your strategy for 2b: copy your best run to strategy2b.h5.")
    return files, missing


def handin(output: str | Path = "handin.zip") -> Result:
    folder, output = Path(), output_file(Path(output), (".zip",))
    if not ((folder / "answers.md").exists() or any(map(agents_in, folder.glob("*.py")))):
        raise InputError(f"{folder.resolve()} has no agents: run handin in your homework's folder")
    files, missing = gather(folder)
    write_zip(output, files)
    mark, names = mark_own(output), sorted(files)
    lines = [feedback.summary(mark), f"Saved {output}, with {', '.join(names)}", ""]
    lines += (
        ["Missing:", *(f"  {line}" for line in missing)] if missing else ["No file is missing."]
    )
    data = {"output": str(output), "files": names, "missing": missing}
    return Result(data | {"results": feedback.results_json(mark)}, lines)
