"""Checks of what TDQNAgent learns from: which stored moves, which outputs, and which targets."""

from collections import Counter, defaultdict
from statistics import median

from tetrislab.course.checks import dqn_targets
from tetrislab.course.checks.choices import is_uneven
from tetrislab.course.checks.dqn_anatomy import SLACK, buffer_size, layout
from tetrislab.course.checks.dqn_log import (
    Pull,
    TrainingLog,
    log_of_trained_outputs,
    training_log,
)
from tetrislab.course.checks.dqn_targets import TargetRule
from tetrislab.course.checks.situations import LIMIT, LOSS, MID_GAME
from tetrislab.course.checks.subject import Subject, experiment
from tetrislab.course.checks.verdict import mistake


def test_dqn_output(dqn: Subject) -> None:
    """For each stored move, the output of its own state and action is trained."""
    log = log_of_trained_outputs(dqn)
    expected = "a stored move trains one output: that of its action, given its old state."
    revisit = "what is stored for each move, and how the outputs are picked for the loss."
    if not all(pull.is_of_a_stored_move for pull in log.pulls):
        happened = "the network was trained on an input from which no move had been made."
        mistake(expected, happened, revisit)
    for pull in log.pulls:
        move = log.moves[pull.number]
        by_output = layout(dqn).placements[move.situation.tile]
        if by_output.get(pull.output) == move.choice:
            continue
        if move.choice not in by_output.values():
            dqn.needs("dqn_greedy", "dqn_valid_moves")
        happened = "another output was trained."
        if len({(p.now, p.output) for p in log.pulls}) == len({p.now for p in log.pulls}):
            happened = "each step trained one and the same output for its whole batch."
        example = (
            f"{move.situation}\nThe agent took {move.choice}. Output {pull.output} was trained, "
            f"which stands for {by_output.get(pull.output, 'no placement of this tile')}."
        )
        mistake(expected, happened, revisit, example)


def log_of_stored_moves(dqn: Subject) -> TrainingLog:
    """The log, if each row of each batch is a move that the agent had made."""
    if not all(pull.is_of_a_stored_move for pull in log_of_trained_outputs(dqn).pulls):
        dqn.needs("dqn_output")
    return training_log(dqn)


def ages_drawn(dqn: Subject) -> Counter[int]:
    """How often a batch from a full buffer held a move of each age. The newest has age 0."""
    pulls = log_of_stored_moves(dqn).pulls
    return Counter(pull.now - pull.number for pull in pulls if pull.now > buffer_size(dqn))


def test_dqn_batches(dqn: Subject) -> None:
    """Each batch holds batch_size moves, drawn uniformly from the last replay_buffer_size."""
    log, size, ages = log_of_stored_moves(dqn), buffer_size(dqn), ages_drawn(dqn)
    rows = median(Counter(pull.now for pull in log.pulls if pull.now > size).values())
    if rows != dqn.preset.batch_size:
        dqn.needs("dqn_output")
        happened = f"a batch held {rows:g} moves."
    elif unused := log.never_drawn(size):
        happened = f"{len(unused)} moves were never drawn."
        if all(move.ending for move in unused):
            happened += " Each was the last move of its game."
    elif max(ages) >= size + SLACK:
        happened = f"it learned from older moves too, up to {max(ages)} moves old."
    elif max(ages) < size - 1 - SLACK and ages.total() > 20 * size:
        happened = f"it only drew from the newest {max(ages) + 1} moves."
    elif is_uneven([ages[age] for age in range(1, size - SLACK)]):
        counts = [ages[age] for age in range(size)]
        happened = f"from the newest move to the oldest, the numbers of draws were {counts}."
    else:
        return
    mistake(
        f"each batch holds {dqn.preset.batch_size} moves, drawn uniformly from the last {size}.",
        happened,
        "which moves enter and leave the replay buffer, and how a batch is drawn.",
    )


def pulls_after(dqn: Subject, ending: str) -> list[Pull]:
    """The pulls for moves with this ending. Refused moves are another check's business."""
    log, valid = log_of_stored_moves(dqn), dqn.game.placements
    if not all(log.valid):
        dqn.needs("dqn_greedy")
    # If a tile has only one placement, nothing shows which output stands for it.
    is_known = [len(set(by_output.values())) > 1 for by_output in layout(dqn).placements]
    if not any(is_known):
        dqn.needs("dqn_all_placements", "dqn_greedy")
    return [
        pull
        for pull in log.pulls
        if (move := log.moves[pull.number]).ending == ending
        and move.choice in valid[move.situation.tile]
        and (ending or is_known[move.following.tile])
    ]


@experiment
def fitting_target(dqn: Subject) -> TargetRule | None:
    return dqn_targets.explanation(training_log(dqn), pulls_after(dqn, MID_GAME))


def target_followed(dqn: Subject) -> TargetRule:
    """The rule that explains all of the agent's targets in mid-game."""
    if not (rule := fitting_target(dqn)):
        dqn.needs("dqn_target")
    assert rule
    return rule


def report_target(dqn: Subject, expected: str, cause: str, revisit: str, right: TargetRule) -> None:
    log, pulls = training_log(dqn), pulls_after(dqn, MID_GAME)
    happened = f"all of its {len(pulls):,} targets in mid-game fit a rule in which {cause}."
    mistake(expected, happened, revisit, dqn_targets.counterexample(log, pulls, right))


def test_dqn_target(dqn: Subject) -> None:
    """In mid-game, the target is the reward plus the next state's best output."""
    log, right = log_of_trained_outputs(dqn), TargetRule(dqn.preset.gamma)
    expected = "Q is pulled toward the reward plus the target network's best next output."
    revisit = "each term of the target, and what is stored for each move."
    if not (rule := fitting_target(dqn)):
        dqn.needs("dqn_output", "dqn_all_placements")
        example = dqn_targets.counterexample(log, pulls_after(dqn, MID_GAME), right)
        mistake(expected, "it was pulled toward something else.", revisit, example)
    is_reported = rule.flaw == dqn_targets.TRAINED and not dqn.passes("dqn_target_network")
    if rule.flaw and not is_reported:
        report_target(dqn, expected, rule.flaw, revisit, right)


def test_dqn_discount(dqn: Subject) -> None:
    """The next state's value counts as much as the assignment says."""
    gamma, rule = dqn.preset.gamma, target_followed(dqn)
    if rule.discount != gamma:
        expected = f"the next state's best output is multiplied by {gamma:g}."
        cause = f"it is multiplied by {rule.discount:g}"
        report_target(dqn, expected, cause, f"the discount: gamma is {gamma:g}.", TargetRule(gamma))


def test_dqn_end_of_game(dqn: Subject) -> None:
    """When a game ends, either way, the target is the reward alone."""
    log, right = log_of_trained_outputs(dqn), TargetRule(dqn.preset.gamma)
    wrong = [e for e in (LOSS, LIMIT) if not dqn_targets.fits(log, pulls_after(dqn, e), right)]
    if not wrong:
        return
    rule = target_followed(dqn)
    if rule.flaw in (dqn_targets.PRESENT_FLAG, dqn_targets.BROADCAST):
        dqn.needs("dqn_target")
    pulls = [pull for ending in wrong for pull in pulls_after(dqn, ending)]
    goes_past = dqn_targets.fits(log, pulls, rule._replace(flaw=dqn_targets.GOES_PAST))
    cause = dqn_targets.GOES_PAST if goes_past else "Q was pulled toward something else"
    mistake(
        "the target of a game's last move is its reward.",
        f"after the {' and after the '.join(wrong)}, {cause}.",
        "what is stored about the end of a game. It ends in two ways, and only one is a loss.",
        dqn_targets.counterexample(log, pulls, right),
    )


def test_dqn_loss(dqn: Subject) -> None:
    """The loss is the squared error."""
    log, right = log_of_trained_outputs(dqn), TargetRule(dqn.preset.gamma)
    groups = [pulls_after(dqn, ending) for ending in (MID_GAME, LOSS, LIMIT)]
    pulls = [pull for group in groups if dqn_targets.fits(log, group, right) for pull in group]
    if not pulls:
        dqn.needs("dqn_target", "dqn_discount", "dqn_end_of_game", "dqn_batches")
    by_rows = defaultdict(list)  # a mean divides by the number of rows
    for pull in pulls:
        if abs(error := pull.q - log.right_target(log.moves[pull.number])) > 0.2:
            by_rows[pull.rows].append((abs(pull.gradient / error), abs(error)))
    for found in by_rows.values():
        (least, first), (most, second) = min(found), max(found)
        if most > 1.02 * least:
            mistake(
                "the pull on Q grows in proportion to its distance from the target.",
                f"at the distances {first:.3g} and {second:.3g}, the gradients were "
                f"{least * first:.3g} and {most * second:.3g}.",
                "the loss. The absolute error and the Huber loss are not the squared error.",
            )


# The checks below are hints.


def test_dqn_max_valid(dqn: Subject) -> None:
    """The max in the target is over valid placements only."""
    if (rule := target_followed(dqn)).counts_invalid:
        expected = "outputs for placements that the next tile does not have play no part."
        cause = "the max may also count invalid placements, whose outputs are never trained"
        revisit = "which actions the max in the target ranges over."
        report_target(dqn, expected, cause, revisit, rule._replace(counts_invalid=False))


def test_dqn_exact_buffer(dqn: Subject) -> None:
    """The buffer holds exactly the last replay_buffer_size moves."""
    dqn.needs("dqn_batches")
    ages, size = ages_drawn(dqn), buffer_size(dqn)
    if (min(ages), max(ages)) != (0, size - 1) and ages.total() > 20 * size:
        mistake(
            f"with replay_buffer_size={size}, the moves in a batch are 0 to {size - 1} moves old.",
            f"they were {min(ages)} to {max(ages)} moves old.",
            "the order of storing, forgetting and drawing.",
        )
    if abs((first := training_log(dqn).pulls[0].now) - size) > 1:
        dqn.needs("dqn_steps")
        expected = f"with replay_buffer_size={size}, learning starts on move {size}."
        mistake(expected, f"it started on move {first}.", "when the buffer counts as full.")
