"""Which checks there are, and which changes to params.py they can follow."""

from importlib import import_module
from pathlib import Path

from params import CHECK_WEIGHTS, POINTS, PRESETS
from tetrislab.course.checks.situations import ScriptedGame
from tetrislab.course.checks.subject import CLASSES, TASKS, Check, title_of
from tetrislab.course.checks.test_training import PUZZLES, puzzles
from tetrislab.course.checks.weights import DQN, FULL_LENGTH, TABLE, WEIGHTS, weight_of
from tetrislab.errors import unknown

FILES = sorted(Path(__file__).parent.glob("test_*.py"))
MODULES = [import_module(f"tetrislab.course.checks.{file.stem}") for file in FILES]
# The least and the most that the checks can follow. They need many boards and placements.
RANGES = {
    "N_row": (4, 8),
    "N_col": (4, 8),
    "tile_size": (2, 4),
    "max_tile_count": (5, 1000),
    "gamma": (0.5, 1),
}
DQN_RANGES = {"batch_size": (8, 128), "replay_buffer_size": (1000, 100_000)}


def name_of(check: Check, kind: str) -> str:
    """As in weights.py. A check of both agents has two names, such as table_plays and dqn_plays."""
    name = check.__name__.removeprefix("test_")
    return name if name.partition("_")[0] in CLASSES else f"{kind}_{name}"


def checks_of(kind: str) -> dict[str, Check]:
    """One agent's checks by name, in the order in which they run: the hints come last."""
    tests = [f for module in MODULES for name, f in vars(module).items() if name[:5] == "test_"]
    checks = {name_of(check, kind): check for check in tests}
    names = [name for name in [*WEIGHTS, *checks] if name in checks and name.startswith(kind)]
    return {name: checks[name] for name in names}


def planned(kind: str, full: bool = False, task: str = "") -> dict[str, str]:
    """The titles of the checks that a grading runs: all, or those of one task and the hints."""
    return {
        name: title_of(check)
        for name, check in checks_of(kind).items()
        if full or name not in FULL_LENGTH
        if not (task and weight_of(name).cost) or task in weight_of(name).tasks
    }


def faulty_weights() -> list[str]:
    names, found = [name for kind in CLASSES for name in checks_of(kind)], []
    for name in WEIGHTS.keys() - names:
        found.append(f"WEIGHTS in weights.py has the {unknown('check', name, names)}")
    for name, cost in CHECK_WEIGHTS.items():
        if name not in names:
            found.append(f"CHECK_WEIGHTS in params.py has the {unknown('check', name, names)}")
        elif not (isinstance(cost, int | float) and 0 <= cost <= 1):
            found.append(f"CHECK_WEIGHTS gives {name} {cost!r}: use a share from 0 to 1.")
    return found


def unsupported() -> list[str]:
    """What the checks cannot follow in params.py, as sentences for the instructor."""
    if missing := [task for task in TABLE + DQN if task not in PRESETS or task not in POINTS]:
        return [f"The checks need a preset and points for task {task}." for task in missing]
    found = faulty_weights()
    for task in TABLE + DQN:
        kind = "table" if task in TABLE else "dqn"
        preset, checked = PRESETS[task], PRESETS[TASKS[kind]]
        if preset.agent != kind:
            found.append(f"Task {task} has agent={preset.agent}, but its checks are for a {kind}.")
        if bool(preset.epsilon_scale) != (kind == "dqn"):
            wanted = "above 0" if kind == "dqn" else "0"
            found.append(f"Task {task} needs an epsilon_scale that is {wanted}.")
        for name, (least, most) in (RANGES | DQN_RANGES if kind == "dqn" else RANGES).items():
            value = getattr(preset, name)
            if value != getattr(checked, name):
                found.append(f"Task {task} must have the {name} of task {TASKS[kind]}.")
            elif not least <= value <= most:
                found.append(f"Task {task} has {name}={value}. The checks need {least} to {most}.")
    for task in () if found else TASKS.values():
        if len(puzzles(ScriptedGame(PRESETS[task]))) < PUZZLES:
            found.append(f"The checks find too few boards to train on in task {task}'s game.")
    return found
