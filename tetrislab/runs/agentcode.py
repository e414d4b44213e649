"""Where an agent's class comes from, and which settings go with it."""

import inspect
import os
import sys
from annotationlib import Format
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from params import Params
from tetrislab import ROOT
from tetrislab.errors import InputError, unknown
from tetrislab.notebook import follow_edits, in_notebook
from tetrislab.runs.agentfile import Files, digest_of_class, files_for, import_agent_file
from tetrislab.saving.variables import is_library
from tetrislab.settings import (
    FIELDS,
    KINDS,
    check_torch,
    needs_torch,
    preset_for,
    settings_for,
    unused,
)

if TYPE_CHECKING:
    from tetrislab.saving.runfile import Run


class AgentCode:
    """A class, an agent file or, with neither, the project's own agents."""

    def __init__(self, cls: type | None = None, file: Path | None = None) -> None:
        self.cls, self.file = cls, file

    def __bool__(self) -> bool:
        return bool(self.cls or self.file)

    @classmethod
    def taken_from(cls, settings: dict[str, Any]) -> AgentCode:
        """Takes `agent_file`, or a class that is given as `agent`, out of the settings."""
        file, agent = settings.pop("agent_file", None), settings.get("agent") or ""
        if isinstance(agent, type):
            if file:
                raise InputError("agent_file cannot be used together with a class as the agent")
            return cls(settings.pop("agent"))
        if not isinstance(agent, str):
            raise InputError("agent must be a class, or a name such as table: not an object")
        if in_notebook():
            follow_edits()
        if file is None:
            return cls()
        path = Path(file, "agentClass.py") if os.path.isdir(file) else Path(file)
        if not os.path.isfile(path):
            raise InputError(f"agent_file {path}: no such file")
        return cls(file=path)

    def or_that_of(self, run: Run) -> AgentCode:
        """By default the class that trained it, if that is imported. A file imports nothing."""
        saved = run.trained_by
        module = None if saved.get("file") else sys.modules.get(saved.get("module", ""))
        found = type(run.agent) if run.agent else getattr(module, saved.get("class", ""), None)
        is_agent = isinstance(found, type) and hasattr(found, "fn_select_action")
        return AgentCode(found) if is_agent and not self else self

    @cached_property
    def module(self) -> ModuleType:
        from tetrislab.runs.isolation import seeded_for_now

        try:
            with seeded_for_now(0):  # it may draw numbers while it is imported
                if self.file:
                    return import_agent_file(self.file.resolve())
                return import_module("agentClass")
        except (ImportError, SyntaxError) as error:
            raise InputError(f"cannot import {self}: {error}") from error
        except SystemExit as error:
            raise InputError(f"cannot import {self}: it ends the program") from error

    def __str__(self) -> str:
        return self.cls.__name__ if self.cls else str(self.file or "agentClass.py")

    def class_named(self, name: str) -> type:
        if not hasattr(self.module, name):
            raise InputError(f"{self} has no class {name}")
        return getattr(self.module, name)

    def class_for(self, params: Params) -> type:
        if params.agent == "optimal":
            return import_module("tetrislab.planning.optimal").OptimalAgent
        check_torch(params)
        if needs_torch(params):
            import_module("torch")  # now, so that it can be seeded
        kind = KINDS[params.agent]
        if not self and kind.module != "agentClass":
            return getattr(import_module(kind.module), kind.class_name)
        return self.cls or self.class_named(kind.class_name)

    def files(self) -> Files:
        """All that it takes to import this agent elsewhere, beside the package."""
        return files_for(self.file or ROOT / "agentClass.py")

    def digest(self, params: Params) -> str:
        """Tells versions of the agent's source apart."""
        if self.file:
            sources = self.files()
        else:
            sources = {}
            for base in self.class_for(params).__mro__:
                file = getattr(sys.modules.get(base.__module__), "__file__", None) or ""
                is_shared = is_library(base) or base.__module__ == "tetrislab.agent"
                if os.path.isfile(file) and not is_shared:
                    sources |= files_for(Path(file))
        name = self.cls.__name__ if self.cls else KINDS[params.agent].class_name
        return digest_of_class(sources, name)

    def kind_for(self, preset: Params) -> str | None:
        """A class is of the kind whose course name it or a base has. Otherwise the task decides.

        None stands for the task's usual kind, which for 2b is ours if the code has such a class.
        """
        if self.cls:
            kinds = {kind.class_name: name for name, kind in KINDS.items()}
            names = (base.__name__ for base in self.cls.__mro__)
            return next((kinds[name] for name in names if name in kinds), preset.agent)
        ours = [kind.class_name for kind in KINDS.values() if kind.for_task == preset.task]
        if self.file and ours and not hasattr(self.module, ours[0]):
            return preset.agent
        return None

    def settings(self, param_set: str | Params, changes: dict[str, Any]) -> Params:
        """A task's settings with changes. A further keyword of the constructor is a setting too."""
        preset = preset_for(param_set)
        agent = changes.get("agent") or self.kind_for(preset)
        known = {name: value for name, value in changes.items() if name in FIELDS}
        plain = settings_for(preset, {"agent": agent}) if changes else preset
        keywords = {}
        for name in unused(changes, plain):
            if self.takes(name, plain):
                keywords[name] = changes[name]
                known.pop(name, None)
            elif name not in FIELDS:
                raise unknown("setting", name, FIELDS)
        return settings_for(preset, known | {"agent": agent}, keywords)

    def takes(self, keyword: str, params: Params) -> bool:
        # A mistyped name is in none of the files, and is refused before any slow import.
        is_written = self.cls or any(keyword.encode() in f for f in self.files().values())
        return bool(is_written) and keyword in keywords_of(self.class_for(params))


def signature_of(function: Any) -> inspect.Signature:
    """Its annotations are left as text, since they may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.STRING)


def keywords_of(cls: type) -> set[str]:
    """The names that its constructor takes, itself or by passing `**keywords` on to a base."""
    names: set[str] = set()
    for base in cls.__mro__[:-1]:
        if "__init__" in vars(base):
            parameters = signature_of(vars(base)["__init__"]).parameters.values()
            names |= {parameter.name for parameter in parameters}
            if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
                break
    return names
