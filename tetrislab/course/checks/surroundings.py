"""Supplies what an agent expects of its author's computer: folders, a screen, a GPU."""

import os
import random
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np

from tetrislab.course.checks.importing import import_submission

# torch and h5py give the cause only in words.
NO_GPU = "with CUDA enabled|no NVIDIA driver|No CUDA GPUs|support for mps|attribute '_cuda_"
NO_FOLDER = r"Parent directory (?P<folder>.+) does not exist|name = '(?P<file>.+?)', errno = 2"

real_open, real_default_rng = open, np.random.default_rng


def seeded_rng(seed: Any = None) -> np.random.Generator:
    """With this, an agent that has a generator of its own gets the same mark every time."""
    return real_default_rng(random.getrandbits(64) if seed is None else seed)


def missing_folder(error: BaseException) -> Path | None:
    if isinstance(error, FileNotFoundError) and error.filename:
        return Path(os.fsdecode(error.filename)).parent
    if found := re.search(NO_FOLDER, str(error)):
        return Path(found["folder"]) if found["folder"] else Path(found["file"]).parent
    return None


class Surroundings:
    def __init__(self, home: Path) -> None:
        self.notes: set[str] = set()  # what was supplied, in words for the student
        self.wants_gpu = False
        self.wants_screen = any(b"matplotlib" in file.read_bytes() for file in home.glob("*.py"))

    def load(self, file: Path) -> ModuleType:
        module, trains = import_submission(file)
        if trains:
            self.notes.add(f"{file.name} trains or exits when it is imported. That was skipped.")
        return module

    def open(self, file: Any, mode: str = "r", *more: Any, **options: Any) -> Any:
        """What is written to a folder that only the author has is thrown away."""
        try:
            return real_open(file, mode, *more, **options)
        except FileNotFoundError as error:
            if "r" in mode:
                raise
            if not self.remedy(error):
                self.notes.add(f"It writes to {file}, which is in no folder of this computer.")
                file, mode = os.devnull, mode.replace("x", "w")
            return real_open(file, mode, *more, **options)

    @contextmanager
    def supplied(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(patch("builtins.open", self.open))
            stack.enter_context(patch("numpy.random.default_rng", seeded_rng))
            stack.enter_context(patch("time.sleep", lambda seconds: None))
            if self.wants_screen:
                import matplotlib.pyplot as plt

                plt.switch_backend("Agg")  # it draws without a window
                for name in "switch_backend", "show", "pause":
                    stack.enter_context(patch.object(plt, name, lambda *_, **__: None))
            if self.wants_gpu:
                from tetrislab.course.checks.spy import OnTheCpu

                stack.enter_context(OnTheCpu())
                for name in "set_device", "current_device", "get_device_name", "synchronize":
                    stack.enter_context(patch(f"torch.cuda.{name}", lambda *_: 0))
            yield

    def remedy(self, error: BaseException) -> bool:
        """Supply what the error shows to be missing. Returns whether another try can help."""
        if re.search(NO_GPU, str(error)) and not self.wants_gpu:
            self.wants_gpu = True
            self.notes.add("It asks for a GPU, and was given the CPU.")
            return True
        folder = missing_folder(error)
        # The checks run in a scratch folder. Nothing is made outside the one that holds it.
        if folder and not folder.exists() and folder.resolve().is_relative_to(Path.cwd().parent):
            folder.resolve().mkdir(parents=True)
            self.notes.add(f"It needs the folder {folder}, which it does not make.")
            return folder.exists()
        return False
