"""The course that params.py sets: whether it can be graded and done, and a gradebook's copy."""

import contextlib
import io
import json
import re
import secrets
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tetrislab
from params import CHECK_WEIGHTS, POINTS, PRESETS, THRESHOLDS_2B
from tetrislab.course.checks.plan import faulty_weights
from tetrislab.course.checks.situations import ScriptedGame
from tetrislab.course.checks.subject import CHECKED_WITH
from tetrislab.course.checks.test_training import PUZZLES, puzzles
from tetrislab.course.checks.weights import DQN, TABLE
from tetrislab.errors import InputError
from tetrislab.instructor.records import read_records
from tetrislab.planning.agreement import departure
from tetrislab.planning.solver import optimal_return
from tetrislab.saving.disk import write_atomically
from tetrislab.settings import lacks_torch

TASKS = ("1a", "1b", "1c", "1d", "2a", "2b")
COURSE_FILE = ".course.json"  # in a gradebook
# The least and the most that the checks can follow. They need many boards and placements.
RANGES = {
    "N_row": (4, 8),
    "N_col": (4, 8),
    "tile_size": (2, 4),
    "max_tile_count": (5, 1000),
    "gamma": (0.5, 1),
}
DQN_RANGES = {"batch_size": (8, 128), "replay_buffer_size": (1000, 100_000)}


def unsupported() -> list[str]:
    """What the checks cannot follow in params.py, as sentences for the instructor."""
    if missing := [task for task in TABLE + DQN if task not in PRESETS or task not in POINTS]:
        return [f"The checks need a preset and points for task {task}." for task in missing]
    found = faulty_weights()
    for task in TABLE + DQN:
        kind = "table" if task in TABLE else "dqn"
        preset, checked = PRESETS[task], PRESETS[CHECKED_WITH[kind]]
        if preset.agent != kind:
            found.append(f"Task {task} has agent={preset.agent}, but its checks are for a {kind}.")
        if bool(preset.epsilon_scale) != (kind == "dqn"):
            wanted = "above 0" if kind == "dqn" else "0"
            found.append(f"Task {task} needs an epsilon_scale that is {wanted}.")
        for name, (least, most) in (RANGES | DQN_RANGES if kind == "dqn" else RANGES).items():
            value = getattr(preset, name)
            if value != getattr(checked, name):
                found.append(f"Task {task} must have the {name} of task {CHECKED_WITH[kind]}.")
            elif not least <= value <= most:
                found.append(f"Task {task} has {name}={value}. The checks need {least} to {most}.")
    for task in () if found else CHECKED_WITH.values():
        if len(puzzles(ScriptedGame(PRESETS[task]))) < PUZZLES:
            found.append(f"The checks find too few boards to train on in task {task}'s game.")
    return found


def check_course() -> None:
    """Refuse a params.py that the checks or the marks cannot follow."""
    if not set(POINTS) == set(TASKS) <= set(PRESETS):
        raise InputError(f"params.py: POINTS needs exactly the tasks {', '.join(TASKS)}")
    for preset in PRESETS.values():
        preset.check()
    problems = unsupported()
    if not all(isinstance(points, int | float) and points >= 0 for points in POINTS.values()):
        problems.append("POINTS must be numbers from 0 up.")
    shares = [THRESHOLDS_2B[score] for score in sorted(THRESHOLDS_2B)]
    if not shares or [0, *shares, 1] != sorted([0, *shares, 1]):
        problems.append("THRESHOLDS_2B gives each return a share from 0 to 1, rising with it.")
    if PRESETS["2b"].agent != "dqn":
        problems.append("Task 2b needs agent=dqn.")
    if problems:
        raise InputError(f"params.py: {' '.join(problems)}")


def try_tasks() -> None:
    """Refuse a task that a student could not do as the assignment asks."""
    if difference := departure(PRESETS["1a"].game):
        raise InputError(f"question 1a asks for the optimum, which solve cannot give. {difference}")
    if optimal_return(PRESETS["1a"].game) is None:
        raise InputError(
            "params.py: question 1a asks for the optimum, but that game is too large for solve. "
            "Use a smaller board or fewer tiles"
        )
    for task in TASKS:
        preset = PRESETS[task]
        moves = preset.episode_count * preset.max_tile_count
        if preset.agent == "dqn" and moves <= preset.replay_buffer_size:
            raise InputError(
                f"params.py: task {task} would never learn, since its {moves:,} moves at most "
                f"cannot fill replay_buffer_size={preset.replay_buffer_size}"
            )
        if lacks_torch(preset):
            continue
        try:
            with contextlib.redirect_stderr(io.StringIO()):  # its progress is of no interest
                tetrislab.train(preset, agent=preset.agent, episode_count=2)
        except InputError as error:
            raise InputError(f"params.py: task {task} cannot be trained: {error}") from error


def new_seed() -> int:
    """For the games of task 2b."""
    return secrets.randbits(32)


def course_settings() -> dict[str, Any]:
    """All in params.py that can change a mark, as JSON gives it back."""
    settings: dict[str, Any] = {"POINTS": POINTS, "THRESHOLDS_2B": THRESHOLDS_2B}
    settings["CHECK_WEIGHTS"] = CHECK_WEIGHTS
    for task in TASKS:
        settings |= {f"{name} of {task}": value for name, value in asdict(PRESETS[task]).items()}
    return json.loads(json.dumps(settings))


def points_in_feedback(feedback: str) -> dict[str, float]:
    """Release 2.1 recorded no course, but its feedback says what each checked task was worth."""
    return {t: float(p) for t, p in re.findall(r"(?m)^Task (\w+): [\d.]+ of ([\d.]*\d)", feedback)}


def open_course(folder: Path, seed: int | None = None) -> int:
    """Refuse a gradebook of another course, and record this one in a new one. Returns its seed."""
    path, records, settings = folder / COURSE_FILE, read_records(folder), course_settings()
    if is_recorded := records and path.exists():
        try:
            recorded = json.loads(path.read_bytes())
            own_seed = recorded.pop("seed")
        except (ValueError, KeyError) as error:
            raise InputError(f"{path} is damaged: delete it to take params.py as it is") from error
    else:
        worth = points_in_feedback("\n".join(record.feedback for record in records))
        recorded, own_seed = {"POINTS": POINTS | worth}, new_seed() if seed is None else seed
    for name, value in recorded.items():
        if settings.get(name, value) != value:
            raise InputError(
                f"{folder} is the gradebook of another course: its {name} is {value}, but "
                f"params.py has {settings[name]}. Use the params.py of that course, or a new output"
            )
    if seed not in (None, own_seed):
        raise InputError(f"{folder} has seed={own_seed}: use that, or a new output")
    if not is_recorded:
        if records:
            print(f"{folder} recorded no course. From now on it is params.py's.", file=sys.stderr)
        write_atomically(path, json.dumps({"seed": own_seed} | settings, indent=1).encode())
    return own_seed
