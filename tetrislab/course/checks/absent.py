"""Import a submission although it imports packages that are not installed.

One file holds both agents, so a package that only one of them needs must not cost the other.
"""

import sys
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from tetrislab.agentfile import import_agent_file


class StandIns:
    """An import hook. What it supplies can be called and subclassed while `importing`."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.importing = True

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        absent = any(f"{name}.".startswith(f"{known}.") for known in self.names)
        return ModuleSpec(name, self, is_package=True) if absent else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def anything(*_: Any, **__: Any) -> Any:
            if not self.importing:
                raise ModuleNotFoundError(name=module.__name__.partition(".")[0])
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


@cache
def import_despite_absent_packages(path: Path) -> ModuleType:
    stand_ins = StandIns()
    sys.meta_path.append(stand_ins)
    try:
        while True:
            try:
                return import_agent_file(path)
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
