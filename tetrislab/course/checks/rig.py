"""The course's board, made so that a check can show situations and pay rewards of its choice."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from gameboardClass import TGameBoard
from params import Params
from tetrislab.course.checks.situations import LIMIT, LOSS, Move, Placement, Situation
from tetrislab.course.checks.subject import EPISODE_COUNT, Subject, experiment
from tetrislab.course.checks.verdict import mistake
from tetrislab.saving.positions import set_up

GREEDY: dict[str, Any] = {"epsilon": 0, "epsilon_scale": 1}
LATE_EPISODE = EPISODE_COUNT - 9999


class Chosen(BaseException):
    """Ends an agent's turn just before the drop."""


class Board(TGameBoard):
    """Plays the real game, except in `ask`, `play` and `pay`.

    It notes the placement that the agent meant, even if fn_move refused it. That keeps a mistake
    with invalid placements from spoiling the other checks.
    """

    refused: Placement | None = None  # by the latest fn_move, unless the tile was moved since
    was_refused = False  # ever
    is_asking = False
    scripted: Move | None = None

    def __init__(
        self,
        subject: Subject,
        preset: Params | None = None,
        /,
        as_played: bool = False,
        **arguments: Any,
    ) -> None:
        self.subject, self.game, preset = subject, subject.game, preset or subject.preset
        self.means_first_attempt = not as_played and falls_back_at_random(subject)
        self.attempts: list[Placement] = []  # the calls of fn_move in this turn
        self.choices: list[Placement] = []
        self.returns = [0]
        self.after_move: Callable[[], None] = lambda: None
        # A choice counts once it has been made so many times in a row. This sifts out random ones.
        self.repeats = 1
        self.proposals: list[Placement] = []
        super().__init__(agent=subject.new(**arguments), **preset.game._asdict())

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("tile_x", "tile_orientation"):  # agents may put the tile in place themselves
            vars(self)["refused"] = None
        vars(self)[name] = value

    def fn_move(self, new_tile_x: int, new_tile_orientation: int) -> int:
        if len(self.attempts) > 20_000:
            mistake(
                "each turn ends.",
                "fn_move was called 20,000 times in one turn.",
                "the loop that waits for a valid placement. fn_move returns 0 for a valid one.",
            )
        result = super().fn_move(new_tile_x, new_tile_orientation)
        self.attempts.append((int(new_tile_x), int(new_tile_orientation)))
        self.was_refused |= bool(result)
        if result and abs(new_tile_x) <= self.board.size:  # no action stands for one further out
            self.refused = self.attempts[-1]
        return result

    def choice(self) -> Placement:
        if self.means_first_attempt and self.attempts:
            return self.attempts[0]
        position = int(self.tile_x), int(self.tile_orientation)
        return self.refused if self.refused and position == (self.N_col // 2, 0) else position

    def fn_drop(self) -> int:
        self.proposals.append(self.choice())
        is_sure = self.proposals[-self.repeats :] == [self.choice()] * self.repeats
        if not is_sure and len(self.proposals) < 1000:
            self.tile_x, self.tile_orientation = self.N_col // 2, 0
            raise Chosen
        self.proposals.clear()
        if self.is_asking:
            self.is_asking = False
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
        set_up(self, np.array(situation.rows), situation.tile, self.max_tile_count - tile_count + 1)
        self.gameover = int(gameover)
        self.agent.fn_read_state()

    def turn_until(self, condition: Callable[[], bool], what: str) -> None:
        for _ in range(2000):  # an agent may spend turns on placements that are refused
            if condition():
                return
            self.subject.report()
            self.attempts.clear()
            with suppress(Chosen):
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
        self.show(situation, tile_count or self.max_tile_count - 1)
        self.is_asking = True
        self.turn_until(lambda: not self.is_asking, "drops the tile")
        return self.choice()

    def pay(self, situation: Situation, reward: int = 0) -> Placement:
        """Pay for a move in mid-game, after which nothing is earned. Returns its placement."""
        script = self.game.script([situation, self.game.last_stop()], [reward, 0], LIMIT)
        return self.play(script)[0].choice

    def lose(self, situation: Situation) -> Placement:
        return self.play(self.game.script([situation], [0], LOSS, tiles_left=1))[0].choice

    def skip_to_late_episode(self) -> None:
        self.agent.episode = LATE_EPISODE
        if isinstance(getattr(self.agent, "reward_tots", None), list):  # it may grow as it goes
            self.agent.reward_tots += [0] * EPISODE_COUNT
        self.pay(self.game.situation())

    def random_share(self) -> float:
        """Roughly how many of its moves are random."""
        situation = self.game.situation(self.game.busiest_tile)
        return 1 - max(Counter(self.ask(situation) for _ in range(40)).values()) / 40

    def end_exploration(self) -> None:
        """Try to bring a DQN to the end of its schedule, whatever that is."""
        self.pay(self.game.situation())  # some work out their epsilon only when a game ends
        if self.subject.kind == "dqn" and self.random_share() > 0.1:
            self.skip_to_late_episode()
            for game in range(900):  # some count their moves, or multiply epsilon by a factor
                if game % 30 == 0 and not self.random_share():
                    return
                self.pay(self.game.situation())


@experiment
def falls_back_at_random(agent: Subject) -> bool:
    """Whether a greedy agent can stick to a refused placement, and move at random in its place."""
    board = Board(agent, as_played=True, **GREEDY)
    board.end_exploration()
    for tile, valid in enumerate(agent.game.placements):
        first_attempts, is_stuck = set(), False
        for losses in range(8):
            situation = agent.game.situation(tile)
            for _ in range(losses):
                board.lose(situation)
            board.pay(situation, 10)
            turns = {(board.ask(situation), *board.attempts[:1]) for _ in range(12)}
            attempts = {turn[-1] for turn in turns}
            is_stuck |= len(turns) > 2 and len(attempts) == 1 and attempts.isdisjoint(valid)
            first_attempts |= attempts
        if is_stuck and len(first_attempts) > 1:  # one that tries them all always begins alike
            return True
    return False
