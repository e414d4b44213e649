"""Counts which placements an agent chooses, when it is asked many times."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from tetrislab.course.checks.dqn_anatomy import anatomy, layout
from tetrislab.course.checks.rig import Board
from tetrislab.course.checks.situations import Placement, Situation
from tetrislab.course.checks.subject import Subject, experiment
from tetrislab.course.checks.table_updates import ALPHA


def listed(placements: Iterable[Placement]) -> str:
    return "(x, orientation) = " + ", ".join(map(str, sorted(placements)))


def shares(counts: Counter[Placement]) -> str:
    parts = [f"{placement}: {n / counts.total():.0%}" for placement, n in sorted(counts.items())]
    return f"by (x, orientation), {', '.join(parts)}"


def is_uneven(counts: list[int]) -> bool:
    """A chi-squared test. Equal chances fail it less than once in ten million times."""
    mean, freedom = fmean(counts), len(counts) - 1
    return sum((count - mean) ** 2 for count in counts) > mean * (freedom + 8 * freedom**0.5 + 25)


def tally(
    board: Board, situation: Situation, each: int, tile_count: int | None = None
) -> Counter[Placement]:
    """Many choices in one situation: `each` for every valid placement."""
    placements = board.game.placements[situation.tile]
    return Counter(board.ask(situation, tile_count) for _ in range(each * len(placements)))


def favourites(counts: Counter[Placement]) -> set[Placement]:
    """Those that are tied for the best. A few random moves do not count."""
    return {placement for placement in counts if counts[placement] > max(counts.values()) / 5}


@experiment
def strays(table: Subject) -> float:
    """With epsilon=0, the share of a table's choices that are not its commonest."""
    board = Board(table, alpha=ALPHA, epsilon=0)
    situation = table.game.situation(table.game.busiest_tile)
    board.pay(situation, 10)
    counts = Counter(board.ask(situation) for _ in range(8000))
    return 1 - max(counts.values()) / counts.total()


def greedy_table(table: Subject) -> Board:
    """If the agent now and then explores in spite of epsilon=0, those moves are left out."""
    repeats = 3 if 0 < strays(table) < 0.15 else 1
    board = Board(table, alpha=ALPHA, epsilon=0)
    board.repeats = repeats
    return board


@experiment
def explored(agent: Subject) -> list[Counter[Placement]]:
    """For each tile, what an agent that always explores chooses. One placement has paid before."""
    board = Board(agent, epsilon=1, epsilon_scale=10**9)
    situations = [agent.game.situation(tile) for tile in agent.game.tiles]
    for situation in situations:
        board.pay(situation, 10)
    # The first tile has orientations of two widths, so a slight unevenness shows there.
    return [tally(board, one, each=120 if one.tile else 650) for one in situations]


def explores(agent: Subject) -> bool:
    """Whether epsilon=1 makes most moves random, so that the random ones can be judged."""
    counts = explored(agent)[agent.game.busiest_tile]
    return max(counts.values()) < 0.8 * counts.total()


@experiment
def chosen(agent: Subject) -> list[set[Placement]]:
    """For each tile, every placement that the agent was seen to choose, exploring or not."""
    found = [set(counts) for counts in explored(agent)]
    for tile, own in enumerate(found):
        if agent.kind == "table":
            # All are tied in a new table. Losses lead even an agent that takes the first to each.
            board, situation = Board(agent, epsilon=0), agent.game.situation(tile)
            own.update(tally(board, situation, each=40))
            own.update(board.lose(situation) for _ in agent.game.placements[tile])
        elif anatomy(agent):
            own.update(layout(agent).placements[tile].values())
    return found
