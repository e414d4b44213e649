"""Counts which placements an agent chooses, when it is asked many times."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from tetrislab.course.checks.dqn_anatomy import anatomy, layout
from tetrislab.course.checks.rig import Board
from tetrislab.course.checks.situations import Placement, Situation
from tetrislab.course.checks.subject import Subject, experiment


def listed(placements: Iterable[Placement]) -> str:
    return "(x, orientation) = " + ", ".join(map(str, sorted(placements)))


def shares(counts: Counter[Placement]) -> str:
    parts = [f"{placement}: {n / counts.total():.0%}" for placement, n in sorted(counts.items())]
    return f"by (x, orientation), {', '.join(parts)}"


def is_uneven(counts: list[int]) -> bool:
    """A chi-squared test. Equal chances fail it less than once in ten million times."""
    mean, freedom = fmean(counts), len(counts) - 1
    return sum((count - mean) ** 2 for count in counts) > mean * (freedom + 8 * freedom**0.5 + 25)


def tally(board: Board, situation: Situation, each: int) -> Counter[Placement]:
    """Many choices in one situation: `each` for every valid placement."""
    placements = board.game.placements[situation.tile]
    return Counter(board.ask(situation) for _ in range(each * len(placements)))


@experiment
def explored(agent: Subject) -> list[Counter[Placement]]:
    """For each tile, what an agent that always explores chooses. One placement has paid before."""
    board = Board(agent, epsilon=1, epsilon_scale=10**9)
    situations = [agent.game.situation(tile) for tile in agent.game.tiles]
    for situation in situations:
        board.pay(situation, 10)
    # The first tile has orientations of two widths, so a slight unevenness shows there.
    return [tally(board, one, each=120 if one.tile else 650) for one in situations]


@experiment
def chosen(agent: Subject) -> list[set[Placement]]:
    """For each tile, every placement that the agent was seen to choose, exploring or not."""
    found = [set(counts) for counts in explored(agent)]
    for tile, own in enumerate(found):
        if agent.kind == "table":  # all placements are tied in a new table
            own.update(tally(Board(agent, epsilon=0), agent.game.situation(tile), each=40))
        elif anatomy(agent):
            own.update(layout(agent).placements[tile].values())
    return found
