"""Checks of how TQAgent learns. They never see the table: they judge the agent by its choices."""

from collections import Counter
from itertools import takewhile

from tetrislab.course.checks.choices import chosen, favourites, greedy_table, shares, tally
from tetrislab.course.checks.rig import Board
from tetrislab.course.checks.setbacks import PENALTY, setback_for
from tetrislab.course.checks.situations import LIMIT
from tetrislab.course.checks.subject import Subject, experiment
from tetrislab.course.checks.table_updates import (
    ALPHA,
    ALWAYS,
    FOR_OTHER_TILES,
    NEVER,
    Replay,
    UpdateRule,
    play_scripted_games,
)
from tetrislab.course.checks.test_playing import blame_a_lost_old_state
from tetrislab.course.checks.verdict import mistake


def test_table_greedy(table: Subject) -> None:
    """With epsilon=0, a placement that has paid is repeated."""
    game, board = table.game, greedy_table(table)
    for situation in [game.situation(tile) for tile in [*game.tiles] * 3]:
        paid = board.pay(situation, 10)
        counts = tally(board, situation, each=10)
        if set(counts) != {paid}:
            blame_a_lost_old_state(table, "a placement that had paid was not repeated.")
            mistake(
                "once one placement has paid, it has the highest Q and is taken every time.",
                f"it was taken {counts[paid]} times of {counts.total()}.",
                "when the choice is greedy, and which state and action the update writes to.",
                f"{situation}\n{paid} paid 10, so its Q rises and no other does.",
            )
    # An agent that always takes the first placement repeats it without having learned anything.
    situation = game.situation(game.busiest_tile)
    paid = board.pay(situation, game.loss_reward)
    if set(tally(board, situation, each=2)) == {paid}:
        mistake(
            f"a placement that has paid {game.loss_reward} is given up.",
            f"the agent went on taking {paid} every time.",
            "which state and action the update writes to, and whether it is stored.",
        )


def test_table_ties(table: Subject) -> None:
    """Ties are broken at random."""
    setback = setback_for(table)
    game, board = table.game, Board(table, epsilon=0)
    situation = game.situation(game.busiest_tile)
    left = chosen(table)[situation.tile] & set(game.placements[situation.tile])
    for when in "while every Q is 0", f"after one placement has {setback.words}":
        counts = tally(board, situation, each=60)
        if left - favourites(Counter({placement: counts[placement] for placement in left})):
            table.needs("table_greedy", "table_start")
            mistake(
                f"{when}, {len(left)} placements are tied, and each is taken about as often.",
                f"its greedy choices were, {shares(counts)}.",
                "how ties are broken: argmax always returns the first of the best.",
            )
        left.discard(setback.give(board, situation))


def test_table_start(table: Subject) -> None:
    """A new Q is 0, and a reward of 0 leaves it there."""
    table.needs("table_greedy")
    game, board = table.game, Board(table, alpha=ALPHA, epsilon=0)
    revisit = "the values in a new row of the table, and what the update adds when all is 0."
    *others, situation = [game.situation(game.busiest_tile) for _ in range(6)]
    before = favourites(tally(board, situation, 60, board.max_tile_count))
    if any(favourites(tally(board, other, 60)) != before for other in others):
        happened = "it preferred different placements in different new states."
        mistake("in a new state, all placements are equally good.", happened, revisit)
    paid = board.play(game.script([situation], [0], LIMIT))[0].choice
    if (after := favourites(tally(board, situation, 60, board.max_tile_count))) != before:
        mistake(
            "a reward of 0 for the last tile leaves Q at 0, so the same placements stay tied.",
            f"after {paid} paid 0, the agent {'preferred' if paid in after else 'avoided'} it.",
            revisit,
        )


def test_table_state(table: Subject) -> None:
    """The state is the whole board together with the tile."""
    table.needs("table_greedy")
    setback = setback_for(table)
    game, board, used = table.game, greedy_table(table), set()
    for taught in [game.situation(tile) for tile in [*game.tiles] * 2]:
        if taught in used:
            continue
        favourite = board.pay(taught, 10)
        if {board.ask(taught, tile_count) for tile_count in range(1, 6)} != {favourite}:
            table.needs("table_start")
            mistake(
                "the same board with the same tile is the same state at any time in a game.",
                "what the agent learned for a late tile was not used for earlier ones.",
                "what the state holds besides the board and the tile.",
            )
        others = [*game.neighbours(taught), *(game.situation(taught.tile) for _ in range(20))]
        used |= {taught, *others}
        for other in (other for other in others if other != taught):
            for _ in range(1 if other.tile == taught.tile else 12):
                setback.give(board, other)
            if board.ask(taught) != favourite:
                what = "tile" if other.rows == taught.rows else "board"
                mistake(
                    f"situations with a different {what} are different states.",
                    "what the agent learned in one changed its choice in the other.",
                    "the state. It must hold the tile and every cell, the holes too.",
                    f"{taught}\nHere {favourite} paid 10, so it is the best placement.\n"
                    f"{other}\nHere a move {setback.words}. "
                    f"Then the agent gave up {favourite} above.",
                )


@experiment
def greedy_replay(table: Subject) -> Replay:
    with_penalties = setback_for(table) is PENALTY
    valid, own, board = table.game.placements, chosen(table), greedy_table(table)
    moves = play_scripted_games(board, with_penalties)
    # An agent may give its invalid placements a very low Q, which real games never get down to.
    # These games can, and what it does from then on is not judged.
    moves = list(takewhile(lambda move: move.choice in own[move.situation.tile], moves))
    return Replay(moves, list(map(sorted, own)), valid, board.was_refused)


@experiment
def fitting_update(table: Subject) -> UpdateRule | None:
    table.needs("table_greedy")
    start = 0 if table.passes("table_start") else 1  # as after np.ones or np.random.rand
    return greedy_replay(table).explanation(table.preset, start)


def update_followed(table: Subject) -> UpdateRule:
    """The rule that explains all of the agent's greedy choices."""
    if not (rule := fitting_update(table)):
        table.needs("table_update")
    assert rule
    return rule


def report_update(
    table: Subject, expected: str, cause: str, revisit: str, **mended: object
) -> None:
    """Report one part of the agent's rule. The example mends that part and no other."""
    moves = greedy_replay(table)
    example = moves.counterexample(update_followed(table)._replace(**mended))  # type: ignore[arg-type]
    happened = f"all of its {len(moves.moves):,} choices fit an update in which {cause}."
    mistake(expected, happened, revisit, example)


def test_table_update(table: Subject) -> None:
    """Every greedy choice agrees with the Q-learning update."""
    expected = f"with alpha={ALPHA}, Q moves that share of the way to the update's target."
    revisit = "each term of the update: the reward, the next state's highest Q and the old Q."
    if not (rule := fitting_update(table)):
        table.needs("table_valid_moves", "table_state", "table_start")
        example = greedy_replay(table).counterexample(UpdateRule(ALPHA, table.preset.gamma))
        mistake(expected, "it chose a placement that is then not the best.", revisit, example)
    if rule.flaw:
        report_update(table, expected, rule.flaw, revisit, flaw="")


def test_table_alpha(table: Subject) -> None:
    """The learning rate is alpha."""
    if (alpha := update_followed(table).alpha) != ALPHA:
        expected = f"with alpha={ALPHA}, that is the learning rate."
        cause = f"the rate is {alpha}: alpha is ignored"
        report_update(table, expected, cause, "the constructor's alpha.", alpha=ALPHA)


def test_table_discount(table: Subject) -> None:
    """The next state's value counts as much as the assignment says."""
    gamma = table.preset.gamma
    if (discount := update_followed(table).discount) != gamma:
        expected = f"the next state's highest Q is multiplied by {gamma:g}."
        cause = f"it is multiplied by {discount:g}"
        report_update(table, expected, cause, f"the discount: gamma is {gamma:g}.", discount=gamma)


def test_table_last_move(table: Subject) -> None:
    """The move that ends a game is learned from too."""
    if endings := update_followed(table).skips:
        expected = "when a game ends, either way, Q moves toward the last move's reward."
        cause = f"Q stays as it is when the game ends by the {' or the '.join(endings)}"
        report_update(
            table, expected, cause, "the end of a game: it needs an update too.", skips=()
        )


# The checks below are hints.


def test_table_end_of_game(table: Subject) -> None:
    """Nothing is added for the future once the game has ended."""
    if endings := update_followed(table).goes_past:
        expected = "when a game ends, either way, the target is the reward alone."
        cause = f"the next state's Q is added after the {' and the '.join(endings)}"
        report_update(
            table, expected, cause, "terminal states: nothing follows them.", goes_past=()
        )


def test_table_max_valid(table: Subject) -> None:
    """The max in the target is over valid placements only."""
    if update_followed(table).counts_invalid in (ALWAYS, FOR_OTHER_TILES):
        expected = "a state in which every valid placement is bad has a negative value."
        cause = "the max also counts invalid placements, whose Q stays 0"
        revisit = "which actions the max in the target ranges over."
        report_update(table, expected, cause, revisit, counts_invalid=NEVER)


def test_table_is_its_own(table: Subject) -> None:
    """Each agent has a table of its own."""
    table.needs("table_ties")
    situation = table.game.situation(table.game.busiest_tile)
    paid = greedy_table(table).pay(situation, 10)
    if set(tally(greedy_table(table), situation, each=10)) == {paid}:
        happened = "it always took the placement that had paid for an earlier agent."
        mistake("a new agent knows nothing.", happened, "where the table is made: in fn_init.")


def test_table_precision(table: Subject) -> None:
    """Q is stored precisely."""
    precise = UpdateRule(ALPHA, 1).rounding
    if (rounding := update_followed(table).rounding) != precise:
        cause = f"Q is off by up to {rounding}"
        revisit = "the table's number type, and any small term in the update."
        report_update(table, "Q is right to three decimals.", cause, revisit, rounding=precise)
