"""The course's board, made so that a check can show situations and pay rewards of its choice."""

from collections.abc import Callable
from typing import Any

from gameboardClass import TGameBoard
from params import Params
from tetrislab.course.checks.situations import LIMIT, LOSS, Move, Placement, Situation
from tetrislab.course.checks.subject import EPISODE_COUNT, Subject
from tetrislab.course.checks.verdict import mistake


class Chosen(BaseException):
    """Ends an agent's turn just before the drop."""


class Board(TGameBoard):
    """Plays the real game, except in `ask` and `play`."""

    refused: Placement | None = None  # by the latest fn_move, unless the tile was moved since
    attempts = 0  # calls of fn_move in this turn
    was_refused = False  # ever
    is_asking = False
    scripted: Move | None = None

    def __init__(
        self, subject: Subject, preset: Params | None = None, /, **arguments: float
    ) -> None:
        self.subject, self.game, preset = subject, subject.game, preset or subject.preset
        self.choices: list[Placement] = []
        self.returns = [0]
        self.after_move: Callable[[], None] = lambda: None
        super().__init__(
            preset.N_row,
            preset.N_col,
            preset.tile_size,
            preset.max_tile_count,
            subject.new(**arguments),
            preset.stochastic_prob,
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("tile_x", "tile_orientation"):  # agents may put the tile in place themselves
            vars(self)["refused"] = None
        vars(self)[name] = value

    def fn_move(self, new_tile_x: int, new_tile_orientation: int) -> int:
        self.attempts += 1
        if self.attempts > 20_000:
            mistake(
                "each turn ends.",
                "fn_move was called 20,000 times in one turn.",
                "the loop that waits for a valid placement. fn_move returns 0 for a valid one.",
            )
        result = super().fn_move(new_tile_x, new_tile_orientation)
        self.was_refused |= bool(result)
        if result and abs(new_tile_x) <= self.board.size:  # no action stands for one further out
            self.refused = int(new_tile_x), int(new_tile_orientation)
        return result

    def choice(self) -> Placement:
        """What the agent meant to do. Judging that keeps one mistake from spoiling other checks."""
        position = int(self.tile_x), int(self.tile_orientation)
        return self.refused if self.refused and position == (self.N_col // 2, 0) else position

    def fn_drop(self) -> int:
        if self.is_asking:
            raise Chosen
        self.choices.append(self.choice())
        if move := self.scripted:
            reward, self.scripted = move.reward, None
            if move.ending == LOSS:
                self.gameover = 1
            else:
                count = min(move.tile_count + 1, self.max_tile_count)
                self.show(move.following, count, gameover=bool(move.ending))
        else:
            reward = super().fn_drop()
        self.returns[-1] += reward
        if self.gameover:
            self.returns.append(0)
        return reward

    def show(self, situation: Situation, tile_count: int, gameover: bool = False) -> None:
        self.board[:], self.cur_tile_type = situation.rows, situation.tile
        self.tile_count, self.gameover = tile_count, int(gameover)
        self.tile_x, self.tile_y, self.tile_orientation = self.N_col // 2, self.N_row, 0
        self.agent.fn_read_state()

    def turn_until(self, condition: Callable[[], bool], what: str) -> None:
        for _ in range(2000):  # an agent may spend turns on placements that are refused
            if condition():
                return
            self.subject.report()
            self.attempts = 0
            self.agent.fn_turn()
        mistake(f"fn_turn {what}.", "it had not after 2,000 calls.", "the steps of fn_turn.")

    def finish_game(self) -> None:
        self.turn_until(lambda: not self.gameover, "restarts a finished game")

    def play_tile(self) -> None:
        self.finish_game()
        dropped = len(self.choices)
        self.turn_until(lambda: len(self.choices) > dropped, "drops the tile")
        self.after_move()

    def play(self, script: list[Move]) -> list[Move]:
        """One scripted game: its rewards are paid wherever the tiles are put."""
        self.show(script[0].situation, script[0].tile_count)
        played = []
        for move in script:
            self.scripted = move
            self.play_tile()
            played.append(move._replace(choice=self.choices[-1]))
        self.finish_game()
        return played

    def ask(self, situation: Situation, tile_count: int | None = None) -> Placement:
        """What the agent would do. The tile is not dropped, so the agent learns nothing."""
        self.show(situation, tile_count or self.max_tile_count)
        self.is_asking = True
        try:
            self.turn_until(lambda: False, "drops the tile")
        except Chosen:
            self.is_asking = False
        return self.choice()

    def pay(self, situation: Situation, reward: int = 0, ending: str = LIMIT) -> Placement:
        """A game of one tile. Returns the placement that the agent took."""
        return self.play(self.game.script([situation], [reward], ending))[0].choice

    def end_exploration(self) -> None:
        """End a game, since some DQNs work out their epsilon only then.

        One that still explores has a schedule of its own, and is moved on to a late episode.
        """
        situation = self.game.situation(self.game.busiest_tile)
        self.pay(situation)
        if self.subject.kind == "dqn" and len({self.ask(situation) for _ in range(20)}) > 2:
            self.agent.episode = EPISODE_COUNT - 200
            if isinstance(getattr(self.agent, "reward_tots", None), list):  # it may grow as it goes
                self.agent.reward_tots += [0] * EPISODE_COUNT
            self.pay(situation)


def blame_a_lost_old_state(table: Subject, happened: str) -> None:
    """After a failure, name this cause of it if the agent has it: the board invites it."""
    board, given = Board(table), []
    situation = table.game.situation()
    try:
        board.agent.fn_reinforce = lambda old_state, *_, **__: given.append(repr(old_state))
        board.show(situation, board.max_tile_count)
        before = repr(board.agent.state)
        board.scripted = table.game.script([situation], [1], LIMIT)[0]
        board.play_tile()
        after = repr(board.agent.state)
    except Exception:  # it has no fn_reinforce or state like the course's
        return
    if after != before and given == [after]:
        mistake(
            "fn_reinforce gets the state from before the drop as old_state.",
            f"it got the state from after the drop, and {happened}",
            "fn_turn. fn_drop calls fn_read_state, so keep the old state before the drop. "
            "If fn_read_state changes the state in place, keep a copy.",
        )
