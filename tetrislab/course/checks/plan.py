"""Which checks there are, and which of them a grading runs."""

from importlib import import_module
from pathlib import Path

from params import CHECK_WEIGHTS
from tetrislab.course.checks.subject import CLASSES, Check, title_of
from tetrislab.course.checks.weights import FULL_LENGTH, WEIGHTS, weight_of
from tetrislab.errors import unknown

FILES = sorted(Path(__file__).parent.glob("test_*.py"))
MODULES = [import_module(f"tetrislab.course.checks.{file.stem}") for file in FILES]


def name_of_check(check: Check, kind: str) -> str:
    """As in weights.py. A check of both agents has two names, such as table_plays and dqn_plays."""
    name = check.__name__.removeprefix("test_")
    return name if name.partition("_")[0] in CLASSES else f"{kind}_{name}"


def checks_of(kind: str) -> dict[str, Check]:
    """One agent's checks by name, in the order in which they run: the hints come last."""
    tests = [f for module in MODULES for name, f in vars(module).items() if name[:5] == "test_"]
    checks = {name_of_check(check, kind): check for check in tests}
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
