"""Checks of both agents: how often they take a random placement, and which."""

from collections import Counter

from tetrislab.course.checks.choices import chosen, explored, is_uneven, listed, shares
from tetrislab.course.checks.rig import Board
from tetrislab.course.checks.situations import LIMIT, Placement, Situation
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.updates import ALPHA
from tetrislab.course.checks.verdict import mistake

EPSILON = 0.3


def wrong_share(board: Board, situation: Situation, epsilon: float) -> float | None:
    """The share of choices that are not the best one, unless `epsilon` and luck explain it."""
    draws, at_random = 800, explored(board.subject)[situation.tile]
    counts = Counter(board.ask(situation) for _ in range(draws))
    chances = {p: at_random[p] / at_random.total() * (len(at_random) > 1) for p in counts}
    best = max(counts, key=lambda p: counts[p] / draws - epsilon * chances[p])
    share, expected = 1 - counts[best] / draws, epsilon * (1 - chances[best])
    deviation = (expected * (1 - expected) / draws) ** 0.5
    return share if abs(share - expected) > 5.5 * deviation + 0.02 else None


def test_table_epsilon(table: Subject) -> None:
    """The agent explores with probability epsilon."""
    table.needs("table_greedy")
    game, board = table.game, Board(table, alpha=ALPHA, epsilon=EPSILON)
    for episodes in 10, 320:
        situation = game.situation(game.busiest_tile)
        for reward in range(10, 20):
            board.pay(situation, reward)
        if (share := wrong_share(board, situation, EPSILON)) is not None:
            mistake(
                f"with epsilon={EPSILON}, a little under {EPSILON:.0%} of moves are not the best.",
                f"in episode {episodes}, {share:.0%} were not.",
                "epsilon-greedy: one fresh random number for each move, compared with epsilon.",
            )
        for _ in range(300):
            board.pay(game.situation(0))


def test_dqn_epsilon_schedule(dqn: Subject) -> None:
    """Exploration falls as max(epsilon, 1 - episode / epsilon_scale)."""
    game, board = dqn.game, Board(dqn, epsilon=0.2, epsilon_scale=60)
    situation = game.situation(game.busiest_tile)
    for episode in range(81):
        epsilon = max(0.2, 1 - episode / 60)
        is_measured = episode in (3, 18, 33, 46, 80)
        if is_measured and (share := wrong_share(board, situation, epsilon)) is not None:
            mistake(
                f"with epsilon=0.2 and epsilon_scale=60, {epsilon:.0%} of the moves in episode "
                f"{episode} are random.",
                f"{share:.0%} differed from its commonest choice.",
                "the epsilon schedule: it falls linearly with the episode, and stops at epsilon.",
            )
        board.play(game.script([situation] * 3, [0] * 3, LIMIT))


def test_exploration(agent: Subject) -> None:
    """Exploration is uniform over the valid placements."""
    if all(len(counts) == 1 for counts in explored(agent)):  # it never explores
        agent.needs("table_epsilon" if agent.kind == "table" else "dqn_epsilon_schedule")
    for tile, counts in enumerate(explored(agent)):
        expected = f"exploration takes each placement of tile {tile} equally often."
        # Only the placements that the agent has count. Other checks say if those are right.
        own = chosen(agent)[tile] & set(agent.game.placements[tile])
        if skipped := own - set(counts):
            revisit = "the ends of your random ranges: libraries differ on whether the last counts."
            mistake(expected, f"with epsilon=1 it never took {listed(skipped)}.", revisit)
        fair = sum(counts[placement] for placement in own) / max(len(own), 1)
        if not all(0.4 * fair < counts[placement] < 2 * fair for placement in own):
            revisit = "what happens to a random draw that is not a valid placement."
            mistake(expected, f"it is far from uniform: {shares(counts)}.", revisit)


def test_table_explored_update(table: Subject) -> None:
    """Random moves change nothing in how the agent learns."""
    table.needs("table_epsilon")
    game, board = table.game, Board(table, alpha=ALPHA, epsilon=EPSILON)
    situations = iter({game.situation(game.busiest_tile): None for _ in range(100)})

    def is_favourite(placement: Placement, situation: Situation) -> bool:
        return sum(board.ask(situation) == placement for _ in range(80)) > 28

    for _ in range(30):
        first, second = next(situations), next(situations)
        # Each game pays far more than the one before, so the latest move is always the best.
        taken = [board.pay(second, reward) for reward in (10, 100)]
        if not is_favourite(taken[-1], second):
            table.needs("table_state", "table_update")
            mistake(
                "the move that has paid by far the most is the best one, even if it was random.",
                f"the agent did not prefer {taken[-1]} afterwards.",
                "whether a random action is remembered and updated, as a greedy one is.",
                f"{second}\n{taken[0]} paid 10. Then {taken[1]} paid 100.",
            )
        leading = board.play(game.script([first, second], [0, 0], LIMIT))[0].choice
        if not is_favourite(leading, first):
            table.needs("table_state", "table_update")
            mistake(
                "a move that pays 0 and leads to a state with a good placement becomes the best.",
                f"with epsilon={EPSILON}, it did not always.",
                "the target: it takes the next state's highest Q, whichever move is made there.",
            )


# The check below is a hint.


def test_even_exploration(agent: Subject) -> None:
    """Exploration is exactly uniform."""
    agent.needs(f"{agent.kind}_exploration", f"{agent.kind}_valid_moves")
    for tile, counts in enumerate(explored(agent)):
        if is_uneven(list(counts.values())):
            mistake(
                f"each placement of tile {tile} is equally likely.",
                f"exploration is slightly uneven: {shares(counts)}.",
                "drawing an orientation first and a column second is not uniform over placements.",
            )
