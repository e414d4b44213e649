"""Plays a board's games in compiled code, for as long as that does just what Python does."""

import contextlib
import io
import sys
from typing import Any

import numpy as np

from tetrislab.compiling import listings
from tetrislab.compiling.calling import Entry, program_of
from tetrislab.compiling.program import Program
from tetrislab.compiling.rewriting import NotCompilable
from tetrislab.compiling.twins import end_turn, make_twin, take_values

MOVES_COMPARED = 400  # in each comparison with plain Python
LAST_COMPARISON = 200_000  # episodes; it copies the table, which may be large by then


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

    def __init__(self, board: Any, returns: np.ndarray, only_if_cached: bool = False) -> None:
        self.board, self.returns = board, returns
        self.program = program_of(board)
        self.entry = Entry(self.program, play)
        if only_if_cached and not self.entry.record.exists():
            raise NotCompilable("compiling would take longer than this short run")
        self.entry.compile(board.games, returns, True)
        self.start = Backup(self.program)
        self.next_comparison = 0

    def play_until(self, stop: int) -> None:
        if self.next_comparison <= self.board.games <= LAST_COMPARISON:
            self.next_comparison = 5 * self.board.games
            self.compare(stop)
        reached = self.board.games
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
        if names := plain.differences(Backup(self.program)):
            self.start.restore()
            raise NotCompilable(
                f"compiled code gives another {names[0]} than Python, as it may if it holds float32"
            )
        before.restore()
