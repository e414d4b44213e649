"""Replays a table agent's own moves through the assignment's update, and through wrong ones.

An agent that follows a rule always chooses a placement that is best under that rule.
"""

import itertools
import random
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from params import Params
from tetrislab.course.checks.rig import Board
from tetrislab.course.checks.situations import LIMIT, LOSS, Move, Placement, Situation

ALPHA = 0.25
USUAL_DISCOUNTS = (1, 0.99, 0.9, 0.95, 0.999, 0.995, 0.98, 0.97, 0.85, 0.8, 0.75, 0.7, 0.6, 0.5)
# The wrong updates that have a name. The words go into the message.
RUNNING_TOTAL = "the episode's running total stands in place of the move's reward"
INTEGERS = "Q is cut to a whole number each time it is stored, as in an array of integers"
NO_FUTURE = "the next state's value is left out"
MEAN = "the next state's mean Q stands in place of its highest"
OLD_STATE = "the highest Q is taken from the old state and not from the next one"
KEEPS_OLD_Q = "the old Q is not subtracted from the target"
OVERWRITES = "the change replaces Q, and is not added to it"
ALL_TILES = "the next board's value is the mean over all tiles, and not that of the tile that came"
FLAWS = (RUNNING_TOTAL, INTEGERS, NO_FUTURE, MEAN, OLD_STATE, KEEPS_OLD_Q, OVERWRITES, ALL_TILES)
ENDINGS = [(), (LOSS, LIMIT), (LIMIT,), (LOSS,)]
# Whether the max counts the 0 of invalid placements. A row may be just as long as the busiest tile
# needs, so that this tile has none. Some agents find invalid placements by trying them.
NEVER, ALWAYS, FOR_OTHER_TILES, UNTIL_TRIED = "never", "always", "for other tiles", "until tried"


class UpdateRule(NamedTuple):
    alpha: float
    discount: float
    flaw: str = ""
    skips: tuple[str, ...] = ()  # the endings after which there is no update
    goes_past: tuple[str, ...] = ()  # the endings after which the next state's value is added
    counts_invalid: str = NEVER
    rounding: float = 0.001  # Q-values this close count as tied
    start: float = 0  # how far from 0 a new Q may be


class ReplayedTable:
    """Q under one rule. Where the rule leaves room, Q lies between `low` and `high`."""

    def __init__(self, rule: UpdateRule, placements: list[list[Placement]]) -> None:
        self.rule, self.placements = rule, placements
        self.low: dict[Situation, dict[Placement, float]] = {}
        self.high: dict[Situation, dict[Placement, float]] = {}
        self.best_invalid: dict[Situation, float] = {}  # at most, for an agent that tries them
        self.running_total = 0

    def row(self, situation: Situation) -> dict[Placement, float]:
        if situation not in self.low:
            self.low[situation] = dict.fromkeys(
                self.placements[situation.tile], 0 - self.rule.start
            )
            self.high[situation] = dict.fromkeys(self.low[situation], self.rule.start)
        return self.low[situation]

    def is_best(self, move: Move) -> bool:
        best = max(self.row(move.situation).values())
        return self.high[move.situation][move.choice] >= best - self.rule.rounding

    def future(self, move: Move) -> tuple[float, float]:
        """The least and the most that the next state can add to the target."""
        rule = self.rule
        if rule.flaw == NO_FUTURE or (move.ending and move.ending not in rule.goes_past):
            return 0, 0
        state = move.situation if rule.flaw == OLD_STATE else move.following
        summary = fmean if rule.flaw == MEAN else max
        low, high = summary(self.row(state).values()), summary(self.high[state].values())
        if rule.flaw == ALL_TILES:  # the replay has each board with only one tile: the others are 0
            low, high = low / len(self.placements), high / len(self.placements)
        if rule.counts_invalid == UNTIL_TRIED:
            high = max(high, self.best_invalid.get(state, 0))
        elif rule.counts_invalid == ALWAYS or (
            rule.counts_invalid == FOR_OTHER_TILES
            and len(self.placements[state.tile]) < max(map(len, self.placements))
        ):
            low, high = max(low, 0), max(high, 0)
        return rule.discount * low, rule.discount * high

    def update(self, move: Move) -> None:
        rule, low = self.rule, self.row(move.situation)
        high = self.high[move.situation]
        if rule.start:  # the choice was greedy, so no other Q is higher
            high |= {other: min(q, high[move.choice]) for other, q in high.items()}
        # An invalid placement that looked better than this choice has been tried and marked down.
        bound = self.best_invalid.get(move.situation, 0)
        self.best_invalid[move.situation] = min(bound, high[move.choice])
        self.running_total += move.reward
        reward = self.running_total if rule.flaw == RUNNING_TOTAL else move.reward
        for row, future in zip((low, high), self.future(move), strict=True):
            old = row[move.choice]
            change = rule.alpha * (reward + future - (0 if rule.flaw == KEEPS_OLD_Q else old))
            new = change if rule.flaw == OVERWRITES else old + change
            if move.ending not in rule.skips:
                row[move.choice] = int(new) if rule.flaw == INTEGERS else new
        if move.ending:
            self.running_total = 0


class Replay(NamedTuple):
    moves: list[Move]
    placements: list[list[Placement]]  # for each tile, those that the agent has
    valid: list[list[Placement]]
    tries_invalid: bool  # fn_move has refused it

    def fits(self, rule: UpdateRule) -> bool:
        table = ReplayedTable(rule, self.placements)
        for move in self.moves:
            if not table.is_best(move):
                return False
            table.update(move)
        return True

    def explanation(self, preset: Params, start: float) -> UpdateRule | None:
        """Of the rules that explain every move, the nearest to the assignment's."""
        right = UpdateRule(ALPHA, preset.gamma, start=start)
        options = itertools.product(
            dict.fromkeys([ALPHA, preset.alpha, 0.2, 0.1]),  # a rate of 1 would fit too much
            dict.fromkeys([preset.gamma, *USUAL_DISCOUNTS]),
            ["", *FLAWS],
            ENDINGS,
            ENDINGS,
            [NEVER, ALWAYS, FOR_OTHER_TILES] + ([UNTIL_TRIED] if self.tries_invalid else []),
        )

        def departures(rule: UpdateRule) -> int:
            parts = "alpha", "discount", "flaw", "skips"
            return sum(getattr(rule, part) != getattr(right, part) for part in parts)

        rules = [
            rule._replace(start=start)
            for rule in sorted(itertools.starmap(UpdateRule, options), key=departures)
            if set(rule.skips).isdisjoint(rule.goes_past)
            if not rule.flaw or departures(rule) <= 2  # with more, the update is wrong anyway
        ]
        # A wrong ending at the tile limit hides a wrong start from the check of that.
        rules.append(right._replace(skips=(LIMIT,), start=1))
        rules.append(right._replace(goes_past=(LIMIT,), start=1))
        rules.append(right._replace(rounding=0.3))  # a table of float16
        return next(filter(self.fits, rules), None)

    def counterexample(self, rule: UpdateRule) -> str:
        """A wrong choice, with the updates before it. Of the first few, the shortest is taken."""
        table, examples = ReplayedTable(rule, self.placements), []
        updates: dict[tuple[Situation, Placement], list[str]] = defaultdict(list)
        for move in self.moves:
            row = table.row(move.situation)
            best, valid = max(row, key=row.__getitem__), self.valid[move.situation.tile]
            if not table.is_best(move) and best in valid and move.choice in valid:
                lines = [str(move.situation)]
                for placement in move.choice, best:
                    history = updates[move.situation, placement]
                    lines += history[-4:] or [f"{placement} was never taken, so its Q is 0."]
                lines.append(f"So {best} is better, but the agent took {move.choice}.")
                examples.append("\n".join(lines))
                if len(examples) == 100:
                    break
            old, future = row[move.choice], table.future(move)[0]
            table.update(move)
            then = "ended the game" if move.ending else f"led to a state worth {future:.5g}"
            updates[move.situation, move.choice].append(
                f"{move.choice} paid {move.reward} and {then}: "
                f"Q goes from {old:.5g} to {row[move.choice]:.5g}."
            )
        return "" if rule.start else min(examples, key=len, default="")


def play_scripted_games(board: Board, with_penalties: bool) -> list[Move]:
    """Short games through a few situations. Frequent losses keep the best placement changing.

    If the agent does not learn from a loss, negative rewards must do that.
    """
    game = board.game
    tiles = sorted(game.tiles, key=lambda tile: -len(game.placements[tile]))
    first, second, risky, rich, brink, doomed = (
        game.situation(tiles[rank]) for rank in (0, 1, 2, -1, 0, -1)
    )
    # On the brink all Q-values are nearly equal, so the smallest error there changes a choice.
    highest_reward = {first: 30, second: 30, risky: 30, rich: 100, brink: 2, doomed: 0}
    chance_of_loss = {first: 0.4, second: 0.5, risky: 0.7, rich: 0, brink: 0.5, doomed: 1}
    # Each situation always comes with the same number of tiles left.
    routes = [[first, second, risky], [first, second, rich], [second, rich], [risky], [doomed]]
    moves = []
    for _ in range(900):  # fewer than 1,000, where many agents save
        route = random.choice([*routes, *[[brink, doomed]] * 4])
        losses = [n for n, one in enumerate(route, 1) if random.random() < chance_of_loss[one]]
        length, ending = (losses[0], LOSS) if losses else (len(route), LIMIT)
        highest = [highest_reward[situation] for situation in route]
        rewards = [random.randint(-2 * most if with_penalties else 0, most) for most in highest]
        script = game.script(route[:length], rewards[:length], ending, len(route) - length)
        if ending == LIMIT and route[-1] == risky:  # this shows if a future is added after the end
            script[-1] = script[-1]._replace(following=rich)
        moves += board.play(script)
    return moves
