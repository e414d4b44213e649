"""Tries a save in the first seconds of a training: a new agent loads it, and must go on alike."""

import builtins
import math
import os
from typing import Any

from params import TABLES
from tetrislab.runs.isolation import isolated, replaced, silenced
from tetrislab.runs.training import Training
from tetrislab.saving.runfile import Run
from tetrislab.saving.snapshot import Snapshot

EPISODES_OF_A_TABLE, EPISODES_OF_A_NETWORK = 50, 10  # before the save, and after it
HASH = (
    "The agent uses hash() of bytes or text, which changes each time that Python starts, so its "
    "file cannot play or resume. Use the bytes themselves as the key."
)
ELSEWHERE = "The cause is outside its attributes, as with id(), the time, or a library's own state."
real_hash = hash


def hash_elsewhere(value: Any) -> int:
    """As another process would have it. That changes for text, but not for numbers."""
    return real_hash(value) ^ 0x5EED if has_text(value) else real_hash(value)


def has_text(value: Any) -> bool:
    is_container = isinstance(value, tuple | frozenset)
    return any(map(has_text, value)) if is_container else isinstance(value, str | bytes)


class SaveTest:
    """Call `step` between episodes, and let no `advance` pass `until`."""

    def __init__(self, training: Training) -> None:
        self.training = training
        self.episodes = (
            EPISODES_OF_A_TABLE if training.params.agent in TABLES else EPISODES_OF_A_NETWORK
        )
        first = min(self.episodes, max(1, training.params.episode_count // 2))
        self.until = math.inf if training.episode else first  # a resumed run has been tried
        self.expected: tuple | None = None  # how a copy went on
        self.expected_elsewhere: tuple | None = None  # the same, as if in another process

    def step(self) -> None:
        training = self.training
        if training.episode < self.until:
            return
        if self.expected is None:
            self.until = min(training.episode + self.episodes, training.params.episode_count)
            try:
                self.go_on_with_copies()
            except Exception as error:
                self.until = math.inf
                training.not_kept.append(f"A new agent cannot load the file and go on: {error!r}.")
            return
        self.until, course = math.inf, course_of(training)
        if self.expected != course:
            cause = "" if training.not_kept else f" {ELSEWHERE}"
            training.not_kept.append(f"A new agent that loads the file makes other moves.{cause}")
        elif self.expected_elsewhere not in (None, course):
            training.not_kept.append(HASH)

    def go_on_with_copies(self) -> None:
        saved, hashes_text = self.training.run_so_far(), []

        def noting_hash(value: Any) -> int:
            hashes_text.append(has_text(value))
            return real_hash(value)

        with replaced(builtins, "hash", noting_hash):
            self.expected = self.go_on_from(saved, compare=True)
        if any(hashes_text) and os.environ.get("PYTHONHASHSEED", "random") == "random":
            with replaced(builtins, "hash", hash_elsewhere):
                self.expected_elsewhere = self.go_on_from(saved, compare=False)

    def go_on_from(self, saved: Run, compare: bool) -> tuple:
        original = self.training
        with isolated(type(original.agent), None), silenced():
            copy = Training(original.params, original.code)
            original.note_lost(copy.load(saved))
            if compare and not original.not_kept:
                original.note_lost(differences(saved, copy.snapshots.take()))
            while copy.episode < self.until and not copy.exited:
                copy.advance(self.until)
        return course_of(copy)


def course_of(training: Training) -> tuple:
    board = training.board
    return training.returns[: training.episode].tolist(), board.moves, board.board.tobytes()


def differences(run: Run, again: Snapshot) -> list[str]:
    """The paths of what a new agent did not get back as it was."""
    first = Snapshot(run.arrays, run.layout, [])
    shared = (path for path in first.layout if path in again.layout)
    return [path for path in shared if first.content(path) != again.content(path)]
