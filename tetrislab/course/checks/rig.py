"""A 4x4 board that plays out a script, and watches how the agent moves."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gameboardClass import TGameBoard
from tetrislab.course.checks.subject import Subject, mistake

Placement = tuple[int, int]  # x, orientation
SPAWN = 2, 0
CORNER, SQUARE = 2, 3  # the tiles with 12 and with 3 placements


class Situation(NamedTuple):
    rows: str  # floor first, as in "##../#..."
    tile: int = CORNER


class Step(NamedTuple):
    situation: Situation
    reward: int | Callable[[Placement], int] = 0


START, NEXT = Situation("#..."), Situation("##.#/#...")
# Where games end. The agent never moves from here, so all its values stay 0.
END = Situation("#.##/#.##/#.#.")


class WatchedBoard(TGameBoard):
    """Knows whether the tile is being dropped straight after `fn_move` refused."""

    refused: Placement | None = None
    attempts = 0  # in this turn
    was_asked = False  # ever, through fn_move

    def __init__(
        self,
        subject: Subject,
        agent: Any,
        tiles: int = 50,
        random: int = 0,
        size: Placement = (4, 4),
    ) -> None:
        self.subject = subject
        self.choices: list[Placement] = []
        self.ignored_refusals: list[Placement] = []
        self.returns = [0]
        super().__init__(*size, 2, tiles, agent, random)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("tile_x", "tile_orientation"):  # agents may put the tile in place themselves
            vars(self)["refused"] = None
        super().__setattr__(name, value)

    def fn_move(self, new_tile_x: int, new_tile_orientation: int) -> int:
        self.attempts += 1
        self.was_asked = True
        if self.attempts > 50_000:
            mistake(
                "each turn ends.",
                f"fn_move was called 50,000 times in one turn, last with x={new_tile_x}, "
                f"orientation={new_tile_orientation}.",
                "the loop that waits for a valid placement. fn_move returns 0 for a valid one.",
            )
        result = super().fn_move(new_tile_x, new_tile_orientation)
        if result:
            self.refused = int(new_tile_x), int(new_tile_orientation)
        return result

    def note_choice(self) -> Placement:
        """What the agent meant to do. Judging that keeps one mistake from spoiling other checks."""
        choice = int(self.tile_x), int(self.tile_orientation)
        if self.refused and choice == SPAWN:
            choice = self.refused
            self.ignored_refusals.append(choice)
        elif self.fn_check_boundary():
            self.ignored_refusals.append(choice)
        self.choices.append(choice)
        return choice

    def fn_drop(self) -> int:
        self.note_choice()
        reward = super().fn_drop()
        self.returns[-1] += reward
        if self.gameover:
            self.returns.append(0)
        return reward

    def turn_until(self, condition: Callable[[], bool], what: str) -> None:
        for _ in range(2000):  # an agent may spend turns on placements that are refused
            if condition():
                return
            self.attempts = 0
            self.agent.fn_turn()
            self.subject.heartbeat()
        mistake(f"fn_turn {what}.", "it had not after 2,000 calls.", "the steps of fn_turn.")

    def play_tile(self) -> None:
        self.turn_until(lambda: not self.gameover, "restarts a finished game")
        dropped = len(self.choices)
        self.turn_until(lambda: len(self.choices) > dropped, "drops the tile")

    def placements(self, tile: int) -> list[Placement]:
        shapes = enumerate(self.tiles[tile])
        return [(x, o) for o, shape in shapes for x in range(self.N_col - len(shape) + 1)]


class RiggedBoard(WatchedBoard):
    """Shows the situations and pays the rewards of a script, wherever the tile is put."""

    def __init__(self, subject: Subject, **arguments: float) -> None:
        self.script, self.lose, self.end = [Step(START)], False, END
        self.after_tile: Callable[[], None] = lambda: None
        super().__init__(subject, subject.new(**arguments))

    def fn_restart(self) -> None:
        self.position = 0
        super().fn_restart()

    def fn_new_tile(self) -> None:
        left = len(self.script) - self.position
        situation = self.script[self.position].situation if left else self.end
        self.board.fill(-1)
        for row, cells in enumerate(situation.rows.split("/")):
            self.board[row] = [1 if cell == "#" else -1 for cell in cells]
        # As in a real game, only a game that is not lost reaches the tile limit.
        self.tile_count = self.position + 1 if self.lose else self.max_tile_count - max(left - 1, 0)
        self.gameover = int(not left)
        self.cur_tile_type = situation.tile
        self.tile_x, self.tile_orientation = SPAWN
        self.tile_y = self.N_row
        self.agent.fn_read_state()

    def fn_drop(self) -> int:
        choice = self.note_choice()
        reward = self.script[self.position].reward
        self.position += 1
        if self.lose and self.position == len(self.script):
            self.gameover = 1
        else:
            self.fn_new_tile()
        return reward(choice) if callable(reward) else reward

    def play(self, *script: Step, lose: bool = False, end: Situation = END) -> list[Placement]:
        """One episode, which ends at the tile limit unless `lose`. Returns the agent's choices."""
        self.script, self.lose, self.end = list(script), lose, end
        self.fn_restart()
        start = len(self.choices)
        while len(self.choices) < start + len(script):
            self.play_tile()
            self.after_tile()
        self.turn_until(lambda: not self.gameover, "restarts a finished game")
        return self.choices[start:]

    def choose(self, situation: Situation, reward: Any = 0, end: Situation = END) -> Placement:
        """An episode of one tile."""
        return self.play(Step(situation, reward), end=end)[0]

    def sample(self, tile: int, moves: int) -> list[Placement]:
        """Many choices in one situation, with no reward."""
        script = [Step(START._replace(tile=tile))] * 50
        return [choice for _ in range(moves // 50) for choice in self.play(*script)]
