"""Carries a class to a sweep's workers as it is now: its code and its constants.

An import would not do. Its file may have been edited since, the worker may hold an older
import, and a class from a notebook's cell has no file at all.
"""

import contextlib
import hashlib
import io
import pickle
import pkgutil
import re
import sys
from functools import cached_property
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
from numba.extending import is_jitted

from tetrislab.errors import InputError
from tetrislab.saving.variables import is_library, named_by

IN_EVERY_WORKER = {"tetrislab", "gameboardClass", "params"}


class ClassCopy:
    """In the process that made it, `cls` is the class itself. In any other it is a copy."""

    def __init__(self, cls: type) -> None:
        self.cls, self.pickled = cls, pickled_whole(cls)

    def __getstate__(self) -> dict:
        return {"pickled": self.pickled}

    @cached_property
    def digest(self) -> str:
        """It leaves out the random ids that classes and Numba's functions get."""
        return hashlib.sha256(re.sub(rb"[0-9a-f-]{32,36}", b"", self.pickled)).hexdigest()[:12]

    @cached_property
    def cls(self) -> type:
        copy = pickle.loads(self.pickled)
        make_findable(copy)
        return copy


def is_sent(module_name: str) -> bool:
    return module_name.partition(".")[0] not in IN_EVERY_WORKER


def make_findable(cls: type) -> None:
    """An agent may pickle its objects, as `torch.save` does. That finds classes by name."""
    values = (variable.get() for variable in named_by(cls))
    classes = [*cls.__mro__, *(value for value in values if isinstance(value, type))]
    for own in (c for c in classes if not is_library(c) and is_sent(c.__module__)):
        name = own.__module__
        try:
            import_module(name)
        except Exception:  # it is absent here, or half edited
            for missing in name.partition(".")[0], name:
                sys.modules.setdefault(missing, ModuleType(missing))
        setattr(sys.modules[name], own.__name__, own)


def is_own_module(module: Any) -> bool:
    """Whether it was imported from one of the user's Python files."""
    if type(module) is not ModuleType or sys.modules.get(module.__name__) is not module:
        return False
    is_python = str(vars(module).get("__file__")).endswith(".py")
    return is_python and is_sent(module.__name__) and not is_library(module)


class ModuleCopy(ModuleType):
    """Shares its variables with its functions, which cloudpickle's own copy does not."""

    def __init__(self, any_function: FunctionType) -> None:
        super().__init__(any_function.__module__)
        super().__setattr__("any_function", any_function)

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        return self.any_function.__globals__

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return vars(self)[name]

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value


class Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if is_jitted(thing) and not is_sent(thing.__module__):  # a copy would be compiled anew
            return pkgutil.resolve_name, (f"{thing.__module__}:{thing.__name__}",)
        if not is_own_module(thing):
            return super().reducer_override(thing)
        any_function = FunctionType((lambda: None).__code__, vars(thing))
        variables = {name: v for name, v in vars(thing).items() if not name.startswith("__")}
        return ModuleCopy, (any_function,), variables


def pickled_whole(cls: type) -> bytes:
    """With all that it uses from the user's own modules."""
    with contextlib.ExitStack() as undo:
        for module in set(filter(is_own_module, list(sys.modules.values()))):
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            Pickler(stream := io.BytesIO()).dump(cls)
            return stream.getvalue()
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{cls.__name__} uses a global that cannot be sent to a sweep's workers: {error}. "
                "Make that in fn_init, or give agent_file= in place of the class"
            ) from error
