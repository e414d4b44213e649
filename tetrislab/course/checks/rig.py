"""The course's board, made so that a check can show situations and pay rewards of its choice."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

from gameboardClass import TGameBoard
from params import Params
from tetrislab.course.checks.subject import EPISODE_COUNT, Subject, mistake

Placement = tuple[int, int]  # x, orientation
LOSS, LIMIT = "loss", "tile limit"  # the two ways in which a game ends


class Situation(NamedTuple):
    rows: tuple[tuple[int, ...], ...]  # floor first: +1 occupied, -1 free
    tile: int

    def __str__(self) -> str:
        lines = ["".join("#" if cell > 0 else "." for cell in row) for row in reversed(self.rows)]
        return "\n".join(f"|{line}|" for line in lines) + f"  with tile {self.tile}"


class Move(NamedTuple):
    situation: Situation
    reward: int
    following: Situation  # what the board shows afterwards, even if the game has ended
    ending: str = ""  # LOSS, LIMIT, or nothing in mid-game
    tile_count: int = 1
    choice: Placement = (0, 0)  # filled in when the move is played


class Game:
    """A preset's game with no agent in it: its placements, its boards and scripts for it."""

    def __init__(self, preset: Params) -> None:
        self.preset = preset
        self.real = TGameBoard(
            preset.N_row, preset.N_col, preset.tile_size, preset.max_tile_count, None, 1
        )
        self.tiles = range(len(self.real.tiles))
        self.placements = [
            [(x, o) for o, shape in enumerate(tile) for x in range(preset.N_col - len(shape) + 1)]
            for tile in self.real.tiles
        ]
        self.busiest_tile = max(self.tiles, key=lambda tile: len(self.placements[tile]))
        full = Situation(((1,) * preset.N_col,) * preset.N_row, 0)
        self.loss_reward = self.reward_of(full, self.placements[0][0])
        # Scripted games end here. No move is made from it, so a table's values for it stay 0.
        self.end = Situation(((-1,) * preset.N_col,) * preset.N_row, 0)

    def reward_of(self, situation: Situation, placement: Placement) -> int:
        self.real.fn_restart()
        self.real.board[:], self.real.cur_tile_type = situation.rows, situation.tile
        self.real.fn_move(*placement)
        return self.real.fn_drop()

    def situation(self, tile: int | None = None) -> Situation:
        """A random one. No row is full, and none is empty."""
        rows: list[tuple[int, ...]] = []
        while len(rows) < self.preset.N_row:
            row = tuple(random.choices((-1, 1), k=self.preset.N_col))
            rows += [row] if len(set(row)) == 2 else []
        return Situation(tuple(rows), random.choice(self.tiles) if tile is None else tile)

    def neighbours(self, situation: Situation) -> list[Situation]:
        """Those that differ in the tile or in one cell, and the board's mirror images."""
        rows, tile = situation
        boards = [rows[::-1], tuple(row[::-1] for row in rows)]
        for r, row in enumerate(rows):
            for c in range(len(row)):
                changed = (*row[:c], -row[c], *row[c + 1 :])
                if len(set(changed)) == 2:
                    boards.append((*rows[:r], changed, *rows[r + 1 :]))
        found = [Situation(rows, other) for other in self.tiles]
        found += [Situation(board, tile) for board in boards]
        return [other for other in found if other != situation]

    def script(self, situations: list[Situation], rewards: list[int], ending: str) -> list[Move]:
        """One game. If it is lost, the last move pays for the loss in place of its reward."""
        is_lost = ending == LOSS
        # As in a real game, only one that is not lost reaches the last tile.
        first_count = 1 if is_lost else self.preset.max_tile_count - len(situations) + 1
        following = [*situations[1:], situations[-1] if is_lost else self.end]
        moves = [
            Move(situations[i], rewards[i], following[i], tile_count=first_count + i)
            for i in range(len(situations))
        ]
        last_reward = self.loss_reward if is_lost else rewards[-1]
        return [*moves[:-1], moves[-1]._replace(reward=last_reward, ending=ending)]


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
        self.subject, game = subject, preset or subject.preset
        self.choices: list[Placement] = []
        self.returns = [0]
        self.after_move: Callable[[], None] = lambda: None
        super().__init__(
            game.N_row,
            game.N_col,
            game.tile_size,
            game.max_tile_count,
            subject.new(**arguments),
            game.stochastic_prob,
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
        if result:
            self.was_refused = True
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
            self.subject.heartbeat()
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

    def end_exploration(self, game: Game) -> None:
        """Go on to a late episode. Some agents work out their epsilon only when a game ends."""
        self.agent.episode = EPISODE_COUNT - 200
        self.play(game.script([game.situation()], [0], LIMIT))
