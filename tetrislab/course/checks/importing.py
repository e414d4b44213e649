"""Imports a submission although it needs packages that are absent, or trains when it is imported.

One file holds both agents, so what only one of them needs must not cost the other.
"""

import ast
import os
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn
from unittest.mock import patch

from gameboardClass import TGameBoard
from tetrislab.runs.agentfile import import_agent_file

LOGGERS = {"torch.utils.tensorboard", "tensorboardX", "wandb"}  # their stand-ins always work
WITHHELD = ("agentClass", "tetrislab.learning", "tetrislab.solution", "tetrislab.instructor")


def is_within(name: str, packages: Iterable[str]) -> bool:
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


class Withholding:
    """An import hook. For the rest of the process, what the handout leaves out does not exist."""

    def __init__(self, home: Path) -> None:
        self.home = home
        for name in [name for name in sys.modules if is_within(name, WITHHELD)]:
            del sys.modules[name]
        for name in WITHHELD:  # `from tetrislab import solution` looks here first
            vars(sys.modules["tetrislab"]).pop(name.removeprefix("tetrislab."), None)

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name not in WITHHELD:
            return None
        if name == "agentClass" and (own := PathFinder.find_spec(name, [str(self.home)])):
            return own
        raise ModuleNotFoundError(f"{name} is not a part of the handout", name=name)


class StandIns:
    """An import hook. What it supplies can be called and subclassed while `importing`."""

    def __init__(self) -> None:
        self.names = set(LOGGERS)
        self.importing = True

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if not is_within(name, self.names):
            return None
        return ModuleSpec(name, self, origin="a stand-in", is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def anything(*_: Any, **__: Any) -> Any:
            if not self.importing and module.__name__ not in LOGGERS:
                raise ModuleNotFoundError(name=module.__name__)
            return Absent("Absent", (), {})

        def attribute(name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            return anything()

        class Absent(type):
            __call__ = anything

            def __getattr__(cls, name: str) -> Any:
                return attribute(name)

        vars(module)["__getattr__"] = attribute


class TrainingBegan(BaseException):
    """The file has begun to play a game."""


def stop_training(*_: Any) -> NoReturn:
    raise TrainingBegan


def run_without_training(module: ModuleType) -> None:
    """Run each statement but those that play, and later ones that fail for want of the results."""
    path, has_skipped = Path(str(module.__file__)), False
    statements = ast.parse(path.read_bytes()).body
    futures = [line for line in statements if getattr(line, "module", "") == "__future__"]
    for statement in statements:
        try:
            exec(compile(ast.Module([*futures, statement], []), path, "exec"), vars(module))
        except TrainingBegan, SystemExit:
            has_skipped = True
        except Exception as error:
            if not has_skipped or isinstance(error, ModuleNotFoundError):
                raise


def import_submission(path: Path) -> tuple[ModuleType, bool]:
    """The module, and whether it tried to train."""
    if os.environ.pop("TETRISLAB_WITHHOLD", ""):
        sys.meta_path.insert(0, Withholding(path.parent))
    stand_ins, trains = StandIns(), False
    sys.meta_path.insert(0, stand_ins)
    try:
        while True:
            try:
                with patch.object(TGameBoard, "fn_drop", stop_training):
                    return import_agent_file(path, run_without_training if trains else None), trains
            except TrainingBegan, SystemExit:
                trains = True
            except ModuleNotFoundError as error:
                if not error.name or error.name in stand_ins.names:
                    raise
                stand_ins.names.add(error.name)
    finally:
        stand_ins.importing = False
        sys.meta_path.remove(stand_ins)
        # Libraries look for each other in sys.modules, and must not find a stand-in there.
        for name in [name for name in sys.modules if stand_ins.find_spec(name)]:
            del sys.modules[name]
