"""Ways to lower the Q of a table's move, so that a check holds even if it ignores a loss."""

from typing import NamedTuple

from tetrislab.course.checks.choices import greedy_table, tally
from tetrislab.course.checks.rig import Board
from tetrislab.course.checks.situations import Placement, Situation
from tetrislab.course.checks.subject import Subject, experiment


class Setback(NamedTuple):
    words: str  # what the placement has done
    penalty: int = 0  # a reward in mid-game, in place of a loss

    def give(self, board: Board, situation: Situation) -> Placement:
        return board.pay(situation, self.penalty) if self.penalty else board.lose(situation)


LOST_GAME, PENALTY = Setback("lost a game"), Setback("paid -50", penalty=-50)


@experiment
def setback_for(table: Subject) -> Setback:
    """A loss, unless only a penalty makes the agent give up a placement that has paid."""
    board, situation = greedy_table(table), table.game.situation(table.game.busiest_tile)
    paid = board.pay(situation, 10)
    for setback in LOST_GAME, PENALTY:
        setback.give(board, situation)
        if set(tally(board, situation, each=2)) != {paid}:
            return setback
    return LOST_GAME
