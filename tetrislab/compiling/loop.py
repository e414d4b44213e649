"""Plays a board's games in compiled code, for as long as that does just what Python does."""

import contextlib
import io
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from tetrislab.compiling import listings
from tetrislab.compiling.calling import Entry, program_of
from tetrislab.compiling.program import Program
from tetrislab.compiling.rewriting import NotCompilable
from tetrislab.compiling.twins import end_turn, make_twin, take_values

MOVES_COMPARED = 400  # in each comparison with plain Python
# A comparison copies all arrays, so large ones get only the first few.
ALWAYS_COMPARED_UNTIL = 10_000  # episodes
LARGE_BYTES = 60_000_000  # an array for every state of the 4x4 game has less


def play(board_class: Any, values: tuple, stop: int, returns: np.ndarray, learn: bool) -> tuple:
    board = make_twin(board_class, values)
    while board.games < stop:
        if learn:
            board.agent.fn_turn()
        elif board.gameover:
            board.fn_restart()
        else:
            board.agent.fn_select_action()
            board.fn_drop()
        end_turn(board)
        returns[board.games - 1] = board.final_score
    return take_values(board)


def is_debugging() -> bool:
    monitoring = getattr(sys, "monitoring", None)  # which debuggers use from Python 3.12 on
    return bool(sys.gettrace() or (monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID)))


def changeable(program: Program) -> Iterator[tuple[str, Any]]:
    """Each generator and array that compiled code can change, with its attribute's name."""
    for (_, name), value in zip(program.layout.slots, program.values(), strict=True):
        for part in value.arrays if isinstance(value, listings.Table) else [value]:
            is_array = isinstance(part, np.ndarray) and part.flags.writeable
            if is_array or isinstance(part, np.random.Generator):
                yield name, part


def content_of(part: Any) -> Any:
    return part if isinstance(part, np.ndarray) else part.bit_generator.state


def is_same(a: Any, b: Any) -> bool:
    has_floats = np.asarray(a).dtype.kind == "f"
    return np.array_equal(a, b) or np.array_equal(a, b, equal_nan=has_floats)  # which is slower


class Backup:
    """All that compiled code can change, as it is now."""

    def __init__(self, program: Program) -> None:
        self.program = program
        members = [(program.objects[number], name) for number, name in program.layout.slots]
        self.attributes = [
            (*member, getattr(*member))
            for slot, member in zip(program.layout.slots, members, strict=True)
            if slot in program.layout.assigned and not isinstance(member[0], tuple)
        ]
        self.contents = [(part, content_of(part).copy()) for _, part in changeable(program)]

    def restore(self) -> None:
        for owner, name, value in self.attributes:
            setattr(owner, name, value)
        for part, content in self.contents:
            if isinstance(part, np.ndarray):
                part[...] = content
            else:
                part.bit_generator.state = content

    def differences(self) -> Iterator[str]:
        """The names of the attributes that are not as they were."""
        for owner, name, value in self.attributes:
            if not is_same(getattr(owner, name), value):
                yield name
        for (name, part), (_, content) in zip(changeable(self.program), self.contents, strict=True):
            if not is_same(content_of(part), content):
                yield name


class CompiledLoop:
    """For a ScoredBoard whose agent has played a game or two.

    Any method may raise NotCompilable. The board and its agent are then as plain Python would have
    left them after some earlier game, and plain Python can go on from there.
    """

    def __init__(self, board: Any, returns: np.ndarray, only_if_cached: bool = False) -> None:
        self.board, self.returns = board, returns
        self.program = program_of(board)
        self.entry = Entry(self.program, play)
        self.entry.compile(board.games, returns, True, only_if_cached=only_if_cached)
        self.start = Backup(self.program)
        self.next_comparison = 0

    def play_until(self, stop: int) -> None:
        reached = self.board.games
        if reached >= self.next_comparison:
            self.next_comparison = 5 * reached
            size = sum(getattr(part, "nbytes", 0) for _, part in changeable(self.program))
            if reached <= ALWAYS_COMPARED_UNTIL or size < LARGE_BYTES:
                self.compare(stop)
        try:
            self.entry(stop, self.returns, True)
        except MemoryError:
            raise
        except Exception as error:
            # Compiled code gives no traceback and is left in the middle of a turn. So come back
            # to just before, and let plain Python meet the same error.
            self.start.restore()
            with contextlib.redirect_stdout(io.StringIO()):
                self.entry(reached, self.returns, True)
            raise NotCompilable(f"compiled code stopped at {error!r}") from error

    def play_copy(self, board: Any, games: int) -> np.ndarray:
        """The returns of games without learning, on a copy of the board and its agent."""
        board.fn_restart()
        board.games, returns = 0, np.zeros(games)
        Entry(self.program.on(board), play)(games, returns, False)
        return returns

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
                self.entry(games, self.returns, True)
            except (Exception, SystemExit) as error:
                before.restore()
                raise NotCompilable(f"a trial of compiled code stopped at {error!r}") from error
        for name in plain.differences():
            self.start.restore()
            raise NotCompilable(
                f"compiled code gives another {name} than Python, as it may if it holds float32"
            )
        before.restore()
