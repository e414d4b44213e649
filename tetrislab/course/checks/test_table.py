"""Checks of how TQAgent learns. They never see the table: they judge the agent by its choices."""

from tetrislab.course.checks import updates
from tetrislab.course.checks.choices import chosen, shares, tally
from tetrislab.course.checks.rig import Board, blame_a_lost_old_state
from tetrislab.course.checks.situations import LOSS
from tetrislab.course.checks.subject import Subject, experiment
from tetrislab.course.checks.updates import ALPHA, Replay, UpdateRule
from tetrislab.course.checks.verdict import mistake


def greedy_board(table: Subject) -> Board:
    return Board(table, alpha=ALPHA, epsilon=0)


def test_table_greedy(table: Subject) -> None:
    """With epsilon=0, a placement that has paid is repeated."""
    game, board = table.game, greedy_board(table)
    for situation in [game.situation(tile) for tile in [*game.tiles] * 3]:
        paid = board.pay(situation, 10)
        counts = tally(board, situation, each=10)
        if set(counts) != {paid}:
            blame_a_lost_old_state(table, "a placement that had paid was not repeated.")
            mistake(
                "once one placement has paid, it has the highest Q and is taken every time.",
                f"it was taken {counts[paid]} times of {counts.total()}.",
                "when the choice is greedy, and which state and action the update writes to.",
                f"{situation}\n{paid} paid 10 and ended the game: Q goes from 0 to {10 * ALPHA}.",
            )


def test_table_ties(table: Subject) -> None:
    """Ties are broken at random."""
    game, board = table.game, greedy_board(table)
    situation = game.situation(game.busiest_tile)
    left = chosen(table)[situation.tile] & set(game.placements[situation.tile])
    for when in "while every Q is 0", "after one placement has lost a game":
        counts = tally(board, situation, each=60)
        tied_counts = [counts[placement] for placement in left]
        if left and not min(tied_counts) > max(tied_counts) / 5:
            table.needs("table_greedy", "table_start")
            mistake(
                f"{when}, {len(left)} placements are tied, and each is taken about as often.",
                f"its greedy choices were, {shares(counts)}.",
                "how ties are broken: argmax always returns the first of the best.",
            )
        left.discard(board.pay(situation, ending=LOSS))


def test_table_start(table: Subject) -> None:
    """A new Q is 0, and a reward of 0 leaves it there."""
    table.needs("table_greedy")
    game, board = table.game, greedy_board(table)
    situation = game.situation(game.busiest_tile)
    before = set(tally(board, situation, each=40))
    paid, *_ = [board.pay(situation, 0) for _ in range(5)]
    after = set(tally(board, situation, each=40))
    if before != after:
        mistake(
            "a reward of 0 for the last tile leaves Q at 0, so the same placements stay tied.",
            f"after {paid} paid 0, the agent {'preferred' if paid in after else 'avoided'} it.",
            "the values in a new row of the table, and what the update adds when all is 0.",
        )


def test_table_state(table: Subject) -> None:
    """The state is the whole board together with the tile."""
    table.needs("table_greedy")
    game, board, used = table.game, greedy_board(table), set()
    for taught in [game.situation(tile) for tile in [*game.tiles] * 2]:
        if taught in used:
            continue
        favourite = board.pay(taught, 10)
        if {board.ask(taught, tile_count) for tile_count in range(1, 6)} != {favourite}:
            table.needs("table_start")
            mistake(
                "the same board with the same tile is the same state at any time in a game.",
                "what the agent learned for the last tile was not used for earlier ones.",
                "what the state holds besides the board and the tile.",
            )
        others = [*game.neighbours(taught), *(game.situation(taught.tile) for _ in range(20))]
        used |= {taught, *others}
        for other in (other for other in others if other != taught):
            for _ in range(1 if other.tile == taught.tile else 12):
                board.pay(other, ending=LOSS)
            if board.ask(taught) != favourite:
                what = "tile" if other.rows == taught.rows else "board"
                mistake(
                    f"situations with a different {what} are different states.",
                    "what the agent learned in one changed its choice in the other.",
                    "the state. It must hold the tile and every cell, the holes too.",
                    f"{taught}\nHere {favourite} paid 10, so it is the best placement.\n"
                    f"{other}\nAfter a loss here, the agent gave up {favourite} above.",
                )


@experiment
def greedy_replay(table: Subject) -> Replay:
    placements, board = [set(own) for own in chosen(table)], greedy_board(table)
    moves = updates.record(board)
    for move in moves:
        placements[move.situation.tile].add(move.choice)
    return Replay(moves, [sorted(own) for own in placements], board.was_refused)


@experiment
def explanation(table: Subject) -> UpdateRule | None:
    table.needs("table_greedy")
    return greedy_replay(table).explanation(table.preset)


def rule_followed(table: Subject) -> UpdateRule:
    """The rule that explains all of the agent's greedy choices."""
    if not (rule := explanation(table)):
        table.needs("table_update")
    assert rule
    return rule


def departs(table: Subject, expected: str, cause: str, revisit: str, **mended: object) -> None:
    """Report one part of the agent's rule. The example mends that part and no other."""
    moves = greedy_replay(table)
    example = moves.counterexample(rule_followed(table)._replace(**mended))  # type: ignore[arg-type]
    happened = f"all of its {len(moves.moves):,} choices fit an update in which {cause}."
    mistake(expected, happened, revisit, example)


def test_table_update(table: Subject) -> None:
    """Every greedy choice agrees with the Q-learning update."""
    expected = f"with alpha={ALPHA}, Q moves that share of the way to the update's target."
    revisit = "each term of the update: the reward, the next state's highest Q and the old Q."
    if not (rule := explanation(table)):
        table.needs("table_valid_moves", "table_state", "table_start")
        example = greedy_replay(table).counterexample(UpdateRule(ALPHA, table.preset.gamma))
        mistake(expected, "it chose a placement that is then not the best.", revisit, example)
    if rule.flaw:
        departs(table, expected, rule.flaw, revisit, flaw="")


def test_table_alpha(table: Subject) -> None:
    """The learning rate is alpha."""
    if (alpha := rule_followed(table).alpha) != ALPHA:
        expected = f"with alpha={ALPHA}, that is the learning rate."
        cause = f"the rate is {alpha}: alpha is ignored"
        departs(table, expected, cause, "the constructor's alpha.", alpha=ALPHA)


def test_table_discount(table: Subject) -> None:
    """The next state's value counts as much as the assignment says."""
    gamma = table.preset.gamma
    if (discount := rule_followed(table).discount) != gamma:
        expected = f"the next state's highest Q is multiplied by {gamma:g}."
        cause = f"it is multiplied by {discount:g}"
        departs(table, expected, cause, f"the discount: gamma is {gamma:g}.", discount=gamma)


# The checks below are hints.


def test_table_end_of_game(table: Subject) -> None:
    """Nothing is added for the future once the game has ended."""
    if endings := rule_followed(table).goes_past:
        expected = "when a game ends, either way, the target is the reward alone."
        cause = f"the next state's Q is added after the {' and the '.join(endings)}"
        departs(table, expected, cause, "terminal states: nothing follows them.", goes_past=())


def test_table_max_valid(table: Subject) -> None:
    """The max in the target is over valid placements only."""
    if rule_followed(table).counts_invalid in (updates.ALWAYS, updates.FOR_OTHER_TILES):
        expected = "a state in which every valid placement is bad has a negative value."
        cause = "the max also counts invalid placements, whose Q stays 0"
        revisit = "which actions the max in the target ranges over."
        departs(table, expected, cause, revisit, counts_invalid=updates.NEVER)


def test_table_is_its_own(table: Subject) -> None:
    """Each agent has a table of its own."""
    table.needs("table_ties")
    situation = table.game.situation(table.game.busiest_tile)
    paid = greedy_board(table).pay(situation, 10)
    if set(tally(greedy_board(table), situation, each=10)) == {paid}:
        happened = "it always took the placement that had paid for an earlier agent."
        mistake("a new agent knows nothing.", happened, "where the table is made: in fn_init.")


def test_table_precision(table: Subject) -> None:
    """Q is stored precisely."""
    precise = UpdateRule(ALPHA, 1).rounding
    if (rounding := rule_followed(table).rounding) != precise:
        cause = f"Q is off by up to {rounding}"
        revisit = "the table's number type, and any small term in the update."
        departs(table, "Q is right to three decimals.", cause, revisit, rounding=precise)
