"""Checks of TQAgent. They never see the table: they read it from the agent's greedy choices."""

import math
from collections import Counter

import pytest

from tetrislab.course.checks import common, endings
from tetrislab.course.checks.rig import (
    CORNER,
    NEXT,
    SQUARE,
    START,
    RiggedBoard,
    Situation,
    Step,
    WatchedBoard,
)
from tetrislab.course.checks.subject import Check, Subject, hint, mistake, not_checked

pytestmark = pytest.mark.table
task1a, task1b, task1c = pytest.mark.task1a, pytest.mark.task1b, pytest.mark.task1c


@task1a
def test_table_plays(table: Subject) -> None:
    """TQAgent plays the game."""
    common.plays(table)


@task1a
def test_table_valid_moves(table: Subject) -> None:
    """Tiles are dropped only from valid placements."""
    table.needs(test_table_plays)
    common.heeds_refusals(table)


@task1a
def test_table_learns(table: Subject) -> None:
    """A rewarded placement is repeated, and a punished one is avoided."""
    table.needs(test_table_plays)
    board = RiggedBoard(table)
    first = board.choose(START, 10)
    others = sum(board.choose(START, lambda p: 10 * (p == first)) != first for _ in range(200))
    if others:
        mistake(
            f"with epsilon=0, once only {first} has paid, the agent takes it every time.",
            f"it took something else in {others} of 200 games.",
            "the greedy choice, and which state and action the update writes to.",
        )
    if board.choose(NEXT, -1000) == board.choose(NEXT):
        mistake(
            "after a placement costs 1,000, the agent tries one whose Q is still 0.",
            "it took the same placement again.",
            "whether the update is stored, and whether Q starts at 0.",
        )


@task1a
def test_table_ties(table: Subject) -> None:
    """Ties are broken at random."""
    table.needs(test_table_plays)
    board = RiggedBoard(table)
    counts = Counter(board.sample(CORNER, 600))
    if len(counts) < 12 or max(counts.values()) > 200:
        mistake(
            "while every Q is 0, all 12 placements are tied, and each is taken at times.",
            f"600 greedy choices, by (x, orientation): {common.shares(counts)}.",
            "how ties are broken: argmax always returns the first of the best.",
        )


def confuses(table: Subject, taught: Situation, others: list[Situation]) -> Situation | None:
    """The first of `others` in which a punishment changes the choice in `taught`."""
    board = RiggedBoard(table)
    favourite = board.choose(taught, 10)
    for other in others:
        board.choose(other, -(10**6))
        for _ in range(20):
            board.choose(other, -1000)
        if board.choose(taught, 10) != favourite:
            return other
    return None


@task1a
def test_table_state_board(table: Subject) -> None:
    """The state tells all boards apart, holes included."""
    table.needs(test_table_learns)
    for column in range(4):
        row = "".join("#" if c == column else "." for c in range(4))
        tower = Situation("/".join([row] * 4))
        gapped = [
            Situation("/".join("...." if r == gap else row for r in range(4))) for gap in range(4)
        ]
        if other := confuses(table, tower, gapped):
            mistake(
                f"the boards {tower.rows} and {other.rows} (floor first) are different states.",
                "what the agent learned on one changed its choice on the other.",
                "the state must hold every cell: column heights, for one, lose the holes.",
            )


@task1c
def test_table_state_tile(table: Subject) -> None:
    """The state includes the tile."""
    table.needs(test_table_learns)
    for tile in SQUARE, 1, 0:
        others = [START._replace(tile=other) for other in range(4) if other != tile]
        if other := confuses(table, START._replace(tile=tile), others):
            mistake(
                f"one board with tile {tile} and with tile {other.tile} are different states.",
                "what the agent learned with one tile changed its choice with the other.",
                "the state is the board together with the tile in hand.",
            )


def patience(table: Subject, alpha: float) -> int:
    """How many rewards of -1 it takes to give up a placement that once paid 100."""
    board = RiggedBoard(table, alpha=alpha)
    first = board.choose(START, 100)
    return next((count for count in range(150) if board.choose(START, -1) != first), 150)


@task1a
def test_table_update(table: Subject) -> None:
    """Each update moves Q a share alpha of the way to its target."""
    table.needs(test_table_learns)
    rates = 0.07, 0.3
    # After n rewards of -1, Q = (1 + 100 alpha) (1 - alpha)^n - 1.
    expected = [math.ceil(-math.log(1 + 100 * a) / math.log(1 - a)) for a in rates]
    found = [patience(table, alpha) for alpha in rates]
    if found != expected:
        ignored = 1 < found[0] == found[1] < 90
        mistake(
            "a placement that paid 100 once and then -1 each time is given up after "
            f"{expected[0]} such games with alpha={rates[0]}, "
            f"and {expected[1]} with alpha={rates[1]}.",
            f"it took {found[0]} and {found[1]}"
            + (": alpha is ignored." if ignored else ": the update is wrong, or lacks alpha."),
            "the learning rate is the constructor's alpha."
            if ignored
            else "the Q-learning update: which terms alpha multiplies, and the sign of each.",
        )


def future_outweighs(table: Subject, cost: int) -> bool:
    """Whether Q of a move that leads to a state worth 10,000 is more than `cost`."""
    board = RiggedBoard(table)  # alpha is 1/2, so one reward of -cost leaves (Q - cost) / 2
    for _ in range(25):
        board.choose(NEXT, 10_000)
    favourite = board.choose(START, 1)
    if any(board.play(Step(START, 1), Step(NEXT, 10_000))[0] != favourite for _ in range(3)):
        not_checked("the agent's state seems to hold more than the board and the tile.")
    for _ in range(25):
        board.play(Step(START), Step(NEXT, 10_000))
    board.choose(START, -cost)
    return board.choose(START) == favourite


@task1a
def test_table_future(table: Subject) -> None:
    """The target adds the best Q of the next state, with no discount."""
    table.needs(test_table_update)
    expected = "a move that pays 0 and leads to a state whose best Q is 10,000 gets Q = 10,000."
    revisit = "the target of the update: the reward plus the highest Q in the next state."
    if future_outweighs(table, 10_005):
        mistake(expected, "it got more: the update is wrong.", revisit)
    if future_outweighs(table, 9_995):
        return
    if not future_outweighs(table, 4_000):
        mistake(expected, "it got less than 4,000: the update is wrong.", revisit)
    mistake(
        expected,
        "it got somewhat less, as if future rewards were discounted.",
        "the discount: in this assignment gamma is 1.",
    )


@task1b
def test_table_epsilon(table: Subject) -> None:
    """The agent explores with probability epsilon."""
    table.needs(test_table_learns)
    board = RiggedBoard(table, epsilon=0.3)
    first = board.choose(START, 10)
    share = sum(board.choose(START, lambda p: 10 * (p == first)) != first for _ in range(700)) / 700
    if share > 0.4 or (share < 0.17 and table.verdict(test_table_exploration) is None) or not share:
        mistake(
            "with epsilon=0.3, a little under 30% of moves are not the best one.",
            f"{share:.0%} were.",
            "epsilon-greedy: one fresh random number per move, compared with epsilon.",
        )


@task1b
def test_table_exploration(table: Subject) -> None:
    """Exploration is uniform over the valid placements."""
    table.needs(test_table_plays)
    common.explores_everywhere(table)


@pytest.mark.hint
def test_table_even_exploration(table: Subject) -> None:
    """Exploration is exactly uniform."""
    table.needs(test_table_exploration)
    common.explores_evenly(table)


@pytest.mark.hint
def test_table_end_of_game(table: Subject) -> None:
    """Nothing is added for the future once the game has ended."""
    table.needs(test_table_update)
    board = RiggedBoard(table)
    for _ in range(10):
        board.choose(NEXT, 10_000)
    at_limit = board.choose(START, -1, end=NEXT) == board.choose(START)
    # A lost game leaves the board as it was. Q is near 10,000, so only that can outweigh the cost.
    favourite = board.play(Step(NEXT, -15_000), lose=True)[0]
    if at_limit or board.choose(NEXT) == favourite:
        hint(
            "when a game ends, either way, the target is the reward alone.",
            f"{'at the tile limit' if at_limit else 'after a loss'}, the next state's Q was added.",
            "terminal states: no reward can follow them.",
        )


@pytest.mark.hint
def test_table_max_valid(table: Subject) -> None:
    """The max in the target is over valid placements only."""
    table.needs(test_table_future, test_table_valid_moves)
    board = RiggedBoard(table)
    trap = Step(NEXT._replace(tile=SQUARE), -1000)
    for _ in range(60):
        board.play(trap)
    if board.play(Step(START, 10), trap)[0] == board.play(Step(START), trap)[0]:
        hint(
            "a move into a state where every valid placement costs 1,000 is learned to be bad.",
            "it was not: the max seems to include invalid placements, whose Q stays 0.",
            "which actions the max in the target ranges over.",
        )


@pytest.mark.hint
def test_table_other_board(table: Subject) -> None:
    """TQAgent runs on a board of another size."""
    table.needs(test_table_plays)
    common.runs_on_another_board(table)


@pytest.mark.hint
def test_table_load(table: Subject) -> None:
    """TQAgent can load a strategy."""
    table.needs(test_table_plays)
    endings.can_load(table)


@pytest.mark.hint
def test_table_books(table: Subject) -> None:
    """TQAgent sums its returns, and exits after episode_count episodes."""
    table.needs(test_table_plays)
    endings.keeps_books(table)


def causes() -> list[Check]:
    """All that can make a training poor."""
    return [
        *(test_table_valid_moves, test_table_learns, test_table_ties, test_table_state_board),
        *(test_table_state_tile, test_table_update, test_table_future, test_table_epsilon),
        *(test_table_exploration, test_table_end_of_game, test_table_max_valid),
    ]


def train(
    table: Subject, epsilon: float, episodes: int, last: int, least: int, **game: int
) -> None:
    table.needs(test_table_plays)

    def new_board() -> WatchedBoard:
        agent = table.new(alpha=0.2, epsilon=epsilon, episode_count=episodes)
        return WatchedBoard(table, agent, game.get("tiles", 50), game.get("random", 0))

    common.trains(table, new_board, episodes, last, least, causes)


# The next two bars lie below the worst of 20,000 correct runs (-74 and -78), and above the best of
# 100 or more that learn nothing (-83 and -99).


@task1c
def test_table_trains_on_random_tiles(table: Subject) -> None:
    """A short training on games of five random tiles works."""
    train(table, 0.001, 900, last=300, least=-76, tiles=5, random=1)


@task1a
def test_table_trains_1a(table: Subject) -> None:
    """Task 1a trains."""
    train(table, 0, 1_000, last=200, least=-85)


@task1b
@pytest.mark.full
def test_table_trains_1b(table: Subject) -> None:
    """Task 1b trains."""
    train(table, 0.001, 10_000, last=1_000, least=5)


@task1c
@pytest.mark.full
def test_table_trains_1c(table: Subject) -> None:
    """Task 1c trains."""
    train(table, 0.001, 200_000, last=10_000, least=5, random=1)
