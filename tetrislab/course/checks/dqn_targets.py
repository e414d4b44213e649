"""Compares the pulls of a DQN's steps with the assignment's target, and with wrong ones."""

import itertools
from typing import NamedTuple

import numpy as np

from tetrislab.course.checks.dqn_log import Pull, TrainingLog
from tetrislab.course.checks.table_updates import ALL_TILES, USUAL_DISCOUNTS

# The wrong targets that have a name. The words go into the message.
TRAINED = "the next state's value comes from the trained network and not the target network"
DOUBLE = "the trained network picks the next action, as in Double DQN"
OLD_STATE = "the target network is given the old state and not the next one"
NO_FUTURE = "the next state's value is left out"
PRESENT_FLAG = "the present gameover flag is used for the whole batch, and not each move's own"
GOES_PAST = "the next state's value is added although the game has ended"
BROADCAST = "every Q is compared with every target, as when the shapes are (n, 1) and (n,)"
FLAWS = ("", TRAINED, NO_FUTURE, OLD_STATE, PRESENT_FLAG, BROADCAST, DOUBLE, ALL_TILES)


class TargetRule(NamedTuple):
    discount: float
    flaw: str = ""
    counts_invalid: bool = False  # the max may also range over outputs that are no placement


def futures(log: TrainingLog, pull: Pull, rule: TargetRule) -> list[float]:
    """What the next state may be worth under the rule."""
    move = log.moves[pull.number]
    has_ended = log.moves[pull.now].ending if rule.flaw == PRESENT_FLAG else move.ending
    if rule.flaw == NO_FUTURE or (has_ended and rule.flaw != GOES_PAST):
        return [0]
    outputs = log.target_outputs[move.situation if rule.flaw == OLD_STATE else move.following]
    valid = [output for output in log.valid[move.following.tile] if output < len(outputs)]
    if rule.flaw == TRAINED:
        outputs = log.trained_outputs(pull.now, move.following)
    if rule.flaw == DOUBLE:
        trained = log.trained_outputs(pull.now, move.following)[valid]
        return list(outputs[valid][trained == trained.max()])
    values = [outputs[valid].max(), *([outputs.max(), 0] if rule.counts_invalid else [])]
    # For the next board with another tile, the target network is made to put out 0.
    return [value / len(log.valid) for value in values] if rule.flaw == ALL_TILES else values


def target_range(log: TrainingLog, pull: Pull, rule: TargetRule) -> tuple[float, float]:
    if rule.flaw == BROADCAST:
        batch = [other for other in log.pulls if other.now == pull.now]
        low, high = np.mean([target_range(log, p, rule._replace(flaw="")) for p in batch], 0)
        return low, high
    values, reward = futures(log, pull, rule), log.moves[pull.number].reward
    least = min(values) if rule.flaw == DOUBLE else values[0]
    return reward + rule.discount * least, reward + rule.discount * max(values)


def disagrees(log: TrainingLog, pull: Pull, rule: TargetRule) -> bool:
    low, high = target_range(log, pull, rule)
    is_pulled_down = pull.gradient > 0
    return pull.q < low - 0.002 if is_pulled_down else pull.q > high + 0.002


def fits(log: TrainingLog, pulls: list[Pull], rule: TargetRule) -> bool:
    return not any(disagrees(log, pull, rule) for pull in pulls)


def explanation(log: TrainingLog, pulls: list[Pull]) -> TargetRule | None:
    """Of the rules that explain every pull, the nearest to the assignment's."""
    discounts = dict.fromkeys([log.gamma, *USUAL_DISCOUNTS])
    rules = [TargetRule(*option) for option in itertools.product(discounts, FLAWS, [False, True])]
    rules.sort(key=lambda rule: (rule.discount != log.gamma) + bool(rule.flaw))
    return next((rule for rule in rules if fits(log, pulls, rule)), None)


def counterexample(log: TrainingLog, pulls: list[Pull], rule: TargetRule) -> str:
    """The pull that goes furthest the wrong way."""
    wrong = [pull for pull in pulls if disagrees(log, pull, rule)]
    pull = max(wrong, key=lambda pull: abs(pull.q - target_range(log, pull, rule)[0]))
    move, target = log.moves[pull.number], target_range(log, pull, rule)[0]
    lines = [str(move.situation), f"{move.choice} paid {move.reward}."]
    if move.ending:
        lines.append(f"The game ended by the {move.ending}.")
    else:
        best = log.best(move.following)
        lines.append(f"The target network's best valid output for the next state was {best:g}.")
    direction = "down" if pull.gradient > 0 else "up"
    lines.append(f"So the target is {target:g}. Q was {pull.q:.5g}, and was pulled {direction}.")
    return "\n".join(lines)
