"""Plays a board's games in compiled code, for as long as that does just what Python does."""

import contextlib
import hashlib
import io
import re
import sys
import warnings
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np

from tetrislab.compiling import listings, twins
from tetrislab.compiling.program import Program
from tetrislab.compiling.rewriting import NotCompilable
from tetrislab.compiling.twins import Twin, end_turn, make_twin, take_values
from tetrislab.disk import write_atomically
from tetrislab.game.compiler import CHECKED, LIBRARY, compiled, config

MOVES_COMPARED = 400  # in each comparison with plain Python
ARRAYS_PER_TURN = 100_000  # that may be assigned to attributes
LAST_COMPARISON = 200_000  # episodes; it copies the table, which may be large by then


def play(board_class: Any, values: tuple, stop: int, returns: np.ndarray) -> tuple:
    board = make_twin(board_class, values)
    while board.games < stop:
        board.agent.fn_turn()
        end_turn(board)
        returns[board.games - 1] = board.final_score
    return take_values(board)


@cache
def play_for(key: str) -> Any:
    """`play` under a name of its own, and so with its own files in Numba's cache."""
    function = FunctionType(play.__code__, globals())
    function.__qualname__ = f"play_{key}"
    return compiled(function, CHECKED | {"nogil": True})


def blame(error: Exception, files: list[str]) -> NotCompilable:
    """Numba's message is long, and names the innermost line first."""
    change = re.search(r"\w+ changes its type from .*", str(error))
    why = f"cannot be compiled, as {change[0]}" if change else "cannot be compiled"
    for named, line in re.findall(r'File "(.*?)", line (\d+)', str(error)):
        for file in files:
            if Path(file).resolve() == Path(named).resolve():
                return NotCompilable.at(file, int(line), why)
    return NotCompilable(f"Numba says: {str(error).strip().splitlines()[0]}")


def is_debugging() -> bool:
    monitoring = getattr(sys, "monitoring", None)  # which debuggers use from Python 3.12 on
    return bool(sys.gettrace() or (monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID)))


class Backup:
    """All that compiled code can change, as it is now."""

    def __init__(self, program: Program) -> None:
        members = [(program.objects[number], name) for number, name in program.layout.slots]
        self.attributes = [
            (*member, getattr(*member))
            for slot, member in zip(program.layout.slots, members, strict=True)
            if slot in program.layout.assigned and not isinstance(member[0], tuple)
        ]
        self.contents: list[tuple[str, Any, Any]] = []
        for (_, name), value in zip(members, program.values(), strict=False):
            for part in value.arrays if isinstance(value, listings.Table) else [value]:
                if isinstance(part, np.random.Generator):
                    self.contents.append((name, part, part.bit_generator.state))
                elif isinstance(part, np.ndarray) and part.flags.writeable:
                    self.contents.append((name, part, part.copy()))

    def restore(self) -> None:
        for owner, name, value in self.attributes:
            setattr(owner, name, value)
        for _, part, content in self.contents:
            if isinstance(part, np.ndarray):
                part[...] = content
            else:
                part.bit_generator.state = content

    def differences(self, other: "Backup") -> list[str]:
        ours, theirs = (
            [(name, content) for name, _, content in backup.contents]
            + [(name, value) for _, name, value in backup.attributes]
            for backup in (self, other)
        )
        return [name for (name, a), (_, b) in zip(ours, theirs, strict=True) if not is_same(a, b)]


def is_same(a: Any, b: Any) -> bool:
    return np.array_equal(a, b, equal_nan=np.asarray(a).dtype.kind == "f")


class CompiledLoop:
    """For a ScoredBoard whose agent has played a game or two.

    Any method may raise NotCompilable. The board and its agent are then as plain Python would have
    left them after some earlier game, and plain Python can go on from there.
    """

    def __init__(self, board: Any, returns: np.ndarray) -> None:
        self.board, self.returns = board, returns
        self.program = Program(board, {"agent", "fn_turn", "games", "moves", "final_score"})
        self.compile()
        self.start = Backup(self.program)
        self.next_comparison = 0

    def compile(self) -> None:
        """A failure is written down, so that the same code need not fail slowly again."""
        program = self.program
        twins.publish(program.key, program.layout)
        codes = [function.__code__ for function in program.functions]
        places = [(Path(code.co_filename).name, *code.co_lines()) for code in codes]
        identity = repr((program.key, places, LIBRARY, numba.__version__, sys.version))
        failure = Path(config.CACHE_DIR, "failures", hashlib.sha256(identity.encode()).hexdigest())
        if failure.exists():
            raise NotCompilable(failure.read_text("utf-8"))
        try:
            with warnings.catch_warnings(action="ignore"):
                self.call(self.board.games)
        except Exception as error:  # Numba reports what it cannot do in many ways
            refusal = blame(error, [code.co_filename for code in codes])
            write_atomically(failure, str(refusal).encode())
            raise refusal from error

    def call(self, stop: int) -> None:
        program, values = self.program, self.program.values()
        if [*map(numba.typeof, values)] != [*program.layout.slots.values()]:
            raise NotCompilable("an attribute has changed its type")
        displaced = np.zeros(ARRAYS_PER_TURN, np.int64)
        results = play_for(program.key)(
            Twin(program.key, 0), (*values, displaced), stop, self.returns
        )
        for (number, name), old, new in zip(program.layout.slots, values, results, strict=False):
            owner = program.objects[number]
            if new is not None and not isinstance(owner, tuple):
                is_view = isinstance(new, np.ndarray) and new.base is None and not new.flags.owndata
                new = view_in(values, new) if is_view else new
                setattr(owner, name, type(old)(new) if isinstance(old, np.generic) else new)

    def play_until(self, stop: int) -> None:
        if self.next_comparison <= self.board.games <= LAST_COMPARISON:
            self.next_comparison = 5 * self.board.games
            self.compare(stop)
        reached = self.board.games
        try:
            self.call(stop)
        except MemoryError:
            raise
        except Exception as error:
            # Compiled code gives no traceback and is left in the middle of a turn. So come back
            # to just before, and let plain Python meet the same error.
            self.start.restore()
            with contextlib.redirect_stdout(io.StringIO()):
                self.call(reached)
            raise NotCompilable(f"compiled code stopped at {error!r}") from error

    def compare(self, stop: int) -> None:
        """Play the next few games in both ways, and then undo them."""
        board, before = self.board, Backup(self.program)
        enough = board.moves + MOVES_COMPARED
        with contextlib.redirect_stdout(io.StringIO()):
            try:
                while board.moves < enough and board.games < stop:
                    board.play_game()
                plain, games = Backup(self.program), board.games
                before.restore()
                self.call(games)
            except (Exception, SystemExit) as error:
                before.restore()
                raise NotCompilable(f"a trial of compiled code stopped at {error!r}") from error
        if names := plain.differences(Backup(self.program)):
            self.start.restore()
            raise NotCompilable(
                f"compiled code gives another {names[0]} than Python, as it may if it holds float32"
            )
        before.restore()


def view_in(values: tuple, view: np.ndarray) -> np.ndarray:
    """Compiled code gives back a part of a borrowed array without a link that keeps it alive."""
    for value in values:
        for array in value.arrays if isinstance(value, listings.Table) else [value]:
            is_plain = isinstance(array, np.ndarray) and array.flags.c_contiguous
            if is_plain and np.may_share_memory(array, view):
                offset = view.ctypes.data - array.ctypes.data
                return np.ndarray(view.shape, view.dtype, array, offset, view.strides)
    return view.copy()
