"""Lets a copy of an agent play without touching the original, or the user's files."""

import builtins
import contextlib
import copy
import io
import os
import random
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tetrislab.game.compiler import cache_folder
from tetrislab.saving.disk import scratch_folder
from tetrislab.saving.snapshot import global_generators, set_global_generators
from tetrislab.saving.variables import outside_variables


def seed_globals(seed: int | None) -> None:
    """Seed the generators that agents draw from if they have none of their own."""
    if seed is None:
        return  # the caller may have seeded them
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextlib.contextmanager
def seeded_for_now(seed: int | None) -> Iterator[None]:
    states = global_generators()
    try:
        seed_globals(seed)
        yield
    finally:
        set_global_generators(states)


@contextlib.contextmanager
def replaced(holder: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(holder, name)
    setattr(holder, name, value)
    try:
        yield
    finally:
        setattr(holder, name, original)


@contextlib.contextmanager
def variables_copied(cls: type) -> Iterator[None]:
    """Meanwhile, the variables of the agent's classes and modules are copies."""
    with contextlib.ExitStack() as undo:
        copies: dict[int, Any] = {}
        for variable in outside_variables(cls).values():
            value = variable.get()
            undo.callback(variable.set, value)
            if isinstance(value, io.IOBase) and not value.closed and value.writable():
                variable.set(io.StringIO() if isinstance(value, io.TextIOBase) else io.BytesIO())
            else:
                with contextlib.suppress(Exception):  # such as a lock, which is then shared
                    variable.set(copy.deepcopy(value, copies))
        yield


@contextlib.contextmanager
def writes_diverted() -> Iterator[None]:
    """What is written through `open`, h5py or `torch.save` goes to a scratch folder.

    That covers NumPy, pickle and matplotlib. Nothing else is renamed or deleted either.
    """
    ours = Path(cache_folder()).absolute()  # Numba may compile meanwhile

    def diverted(file: Any, keeps_content: bool = False) -> Any:
        if not isinstance(file, str | os.PathLike):
            return file
        path = Path(file).absolute()
        if path.is_relative_to(ours) or path.is_relative_to(scratch) or "__pycache__" in path.parts:
            return file
        stand_in = scratch / f"{abs(hash(path.parent)):x}-{path.name}"
        if keeps_content and path.is_file() and not stand_in.exists():
            shutil.copyfile(path, stand_in)
        return str(stand_in)

    def for_mode(file: Any, mode: str) -> Any:
        return diverted(file, "w" not in mode) if set(mode) & set("wax+") else file

    def new_open(file: Any, mode: str = "r", *more: Any, **options: Any) -> Any:
        return real_open(for_mode(file, mode), mode, *more, **options)

    def new_h5(self: Any, name: Any, mode: str = "r", *more: Any, **options: Any) -> None:
        real_h5(self, for_mode(name, mode), mode, *more, **options)

    def on_stand_ins(real: Callable) -> Callable:
        return lambda *files, **options: real(*(diverted(f, True) for f in files), **options)

    real_open, real_h5 = open, h5py.File.__init__
    changes = [
        (builtins, "open", new_open),
        (io, "open", new_open),
        (h5py.File, "__init__", new_h5),
    ]
    changes += [(os, n, on_stand_ins(getattr(os, n))) for n in ("remove", "rename", "replace")]
    if torch := sys.modules.get("torch"):
        save = torch.save
        changes += [(torch, "save", lambda obj, f, *a, **k: save(obj, diverted(f), *a, **k))]
    with scratch_folder() as scratch, contextlib.ExitStack() as undo:
        for change in changes:
            undo.enter_context(replaced(*change))
        yield


@contextlib.contextmanager
def isolated(cls: type, seed: int | None) -> Iterator[None]:
    """Make and use another agent of this class in here."""
    with seeded_for_now(seed), variables_copied(cls), writes_diverted():
        yield


def silenced() -> contextlib.AbstractContextManager:
    return contextlib.redirect_stdout(io.StringIO())
