"""Checks of both agents: how often they take a random placement, and which."""

import math
from collections import Counter
from contextlib import suppress

from params import PRESETS
from tetrislab.course.checks.choices import (
    chosen,
    explored,
    explores,
    is_uneven,
    listed,
    shares,
    strays,
)
from tetrislab.course.checks.rig import LATE_EPISODE, Board
from tetrislab.course.checks.situations import LIMIT, Placement, Situation
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.table_updates import ALPHA
from tetrislab.course.checks.verdict import mistake

EPSILON = 0.3
REVISIT = {
    "table": "epsilon-greedy: one fresh random.random() for each move, compared with epsilon.",
    "dqn": "the epsilon schedule: it falls linearly with the episode, and stops at epsilon.",
}
RATE_CHECK = {"table": "table_epsilon", "dqn": "dqn_epsilon_schedule"}


def surprise(count: int, draws: int, chance: float) -> float:
    """Chernoff's bound: so far from the chance, luck gets a count once in e^this times or less."""
    pairs = (count, draws * chance), (draws - count, draws * (1 - chance))
    return sum(seen * math.log(seen / max(due, 1e-9)) for seen, due in pairs if seen)


def with_a_best_placement(board: Board) -> Situation:
    situation = board.game.situation(board.game.busiest_tile)
    for reward in range(10, 20):
        board.pay(situation, reward)
    return situation


def check_rate(board: Board, situation: Situation, epsilon: float, when: str) -> None:
    """Object unless this share of the moves is random."""
    agent = board.subject
    counts = Counter(board.ask(situation) for _ in range(800 if epsilon > 0.1 else 5000))
    while len(counts) == 1 and 0 < counts.total() * epsilon < 20 and counts.total() < 25_000:
        counts[board.ask(situation)] += 1
    # A random move may happen to be the best one.
    at_random, draws = explored(agent)[situation.tile], counts.total()
    chances = {p: at_random[p] / at_random.total() * explores(agent) for p in counts}
    best = max(counts, key=lambda p: counts[p] / draws - epsilon * chances[p])
    others, due = draws - counts[best], epsilon * (1 - chances[best])
    slack = min(0.02, due / 10)  # a schedule may be one episode early
    if surprise(others, draws, min(max(others / draws, due - slack), due + slack)) > 16:
        mistake(
            f"{when}, {100 * epsilon:.3g}% of the moves are random.",
            f"{others:,} of {draws:,} moves ({others / draws:.1%}) differed from its usual choice.",
            REVISIT[agent.kind],
        )


def check_late_rate(board: Board, situation: Situation, epsilon: float) -> None:
    with suppress(Exception):  # a correct agent need not stand a jump of its episode
        board.skip_to_late_episode()
        check_rate(
            board, situation, epsilon, f"with epsilon={epsilon}, in episode {LATE_EPISODE:,}"
        )


def test_table_epsilon(table: Subject) -> None:
    """The agent explores with probability epsilon."""
    table.needs("table_greedy")
    for epsilon in sorted({PRESETS[task].epsilon for task in ("1b", "1c")}):
        board = Board(table, alpha=ALPHA, epsilon=epsilon)
        check_rate(board, with_a_best_placement(board), epsilon, f"with epsilon={epsilon}")
    board = Board(table, alpha=ALPHA, epsilon=EPSILON)
    situation = with_a_best_placement(board)
    check_rate(board, situation, EPSILON, f"with epsilon={EPSILON}")
    for _ in range(1900):
        board.lose(table.game.end)
    check_rate(board, situation, EPSILON, f"with epsilon={EPSILON}, after 1,900 episodes")
    check_late_rate(board, situation, EPSILON)
    if strays(table):
        mistake(
            "with epsilon=0, no move is random.", f"{strays(table):.2%} were.", REVISIT["table"]
        )


def test_dqn_epsilon_schedule(dqn: Subject) -> None:
    """Exploration falls as max(epsilon, 1 - episode / epsilon_scale)."""
    game, board = dqn.game, Board(dqn, epsilon=0.2, epsilon_scale=60)
    situation = game.situation(game.busiest_tile)
    for episode in range(81):
        if episode in (3, 18, 33, 46, 80):
            when = f"with epsilon=0.2 and epsilon_scale=60, in episode {episode}"
            check_rate(board, situation, max(0.2, 1 - episode / 60), when)
        board.play(game.script([situation] * 3, [0] * 3, LIMIT))
    check_late_rate(board, situation, 0.2)
    board = Board(dqn, epsilon_scale=1)
    for _ in range(3):
        board.pay(situation)
    when = f"with epsilon={dqn.preset.epsilon}, after epsilon_scale episodes"
    check_rate(board, situation, dqn.preset.epsilon, when)


def test_exploration(agent: Subject) -> None:
    """Exploration is uniform over the valid placements."""
    if not explores(agent):
        agent.needs(RATE_CHECK[agent.kind])
    for tile, counts in enumerate(explored(agent)):
        expected = f"exploration takes each placement of tile {tile} equally often."
        # Only the placements that the agent has count. Other checks say if those are right.
        own = chosen(agent)[tile] & set(agent.game.placements[tile])
        if skipped := own - set(counts):
            revisit = "the ends of your random ranges: libraries differ on whether the last counts."
            mistake(expected, f"with epsilon=1 it never took {listed(skipped)}.", revisit)
        fair = sum(counts[placement] for placement in own) / max(len(own), 1)
        if not all(0.4 * fair < counts[placement] < 2 * fair for placement in own):
            agent.needs(RATE_CHECK[agent.kind])  # greedy moves may be among them
            revisit = "what happens to a random draw that is not a valid placement."
            mistake(expected, f"it is far from uniform: {shares(counts)}.", revisit)


def test_table_explored_update(table: Subject) -> None:
    """Random moves change nothing in how the agent learns."""
    table.needs("table_greedy", *([] if explores(table) else ["table_epsilon"]))
    game = table.game

    def is_favourite(placement: Placement, situation: Situation, tiles_left: int) -> bool:
        tile_count = board.max_tile_count - tiles_left
        return sum(board.ask(situation, tile_count) == placement for _ in range(80)) > 28

    def distinct(height: int) -> list[Situation]:
        return list({game.situation(game.busiest_tile, height): None for _ in range(100)})[:30]

    # Their heights differ, so that even an agent with a coarse state tells them apart.
    for first, second in zip(distinct(height=2), distinct(height=3), strict=False):
        board = Board(table, alpha=ALPHA, epsilon=EPSILON)
        # Each game pays far more than the one before, so the latest move is always the best.
        taken = [board.pay(second, reward) for reward in (10, 100)]
        if not is_favourite(taken[-1], second, tiles_left=1):
            table.needs("table_epsilon", "table_state", "table_update")
            mistake(
                "the move that has paid by far the most is the best one, even if it was random.",
                f"the agent did not prefer {taken[-1]} afterwards.",
                "whether a random action is remembered and updated, as a greedy one is.",
                f"{second}\n{taken[0]} paid 10. Then {taken[1]} paid 100.",
            )
        script = game.script([first, second, game.last_stop()], [0, 0, 0], LIMIT)
        leading = board.play(script)[0].choice
        # If the target is wrong without random moves too, they are not the cause.
        if not is_favourite(leading, first, tiles_left=2) and table.passes("table_update"):
            table.needs("table_epsilon", "table_state", "table_start")
            mistake(
                "a move that pays 0 and leads to a state with a good placement becomes the best.",
                f"with epsilon={EPSILON}, it did not always.",
                "whether a random move is updated too, and the target: it takes the next state's "
                "highest Q, whichever move is made there.",
            )


# The check below is a hint.


def test_even_exploration(agent: Subject) -> None:
    """Exploration is exactly uniform."""
    agent.needs(RATE_CHECK[agent.kind], f"{agent.kind}_exploration", f"{agent.kind}_valid_moves")
    for tile, counts in enumerate(explored(agent)):
        if is_uneven(list(counts.values())):
            mistake(
                f"each placement of tile {tile} is equally likely.",
                f"exploration is slightly uneven: {shares(counts)}.",
                "drawing an orientation first and a column second is not uniform over placements.",
            )
