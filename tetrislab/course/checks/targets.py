"""Compares the pulls of a DQN's steps with the assignment's target, and with wrong ones."""

import itertools
from typing import NamedTuple

import numpy as np

from tetrislab.course.checks.lesson import Lesson, Pull
from tetrislab.course.checks.replay import USUAL_DISCOUNTS

# The wrong targets that have a name. The words go into the message.
TRAINED = "the next state's value comes from the trained network and not the target network"
DOUBLE = "the trained network picks the next action, as in Double DQN"
OLD_STATE = "the target network is given the old state and not the next one"
NO_FUTURE = "the next state's value is left out"
PRESENT_FLAG = "the present gameover flag is used for the whole batch, and not each move's own"
GOES_PAST = "the next state's value is added although the game has ended"
BROADCAST = "every Q is compared with every target, as when the shapes are (n, 1) and (n,)"
FLAWS = ("", TRAINED, NO_FUTURE, OLD_STATE, PRESENT_FLAG, BROADCAST, DOUBLE)


class Rule(NamedTuple):
    discount: float
    flaw: str = ""
    counts_invalid: bool = False  # the max may also range over outputs that are no placement


def futures(lesson: Lesson, pull: Pull, rule: Rule) -> list[float]:
    """What the next state may be worth under the rule."""
    move = lesson.moves[pull.number]
    has_ended = lesson.moves[pull.now].ending if rule.flaw == PRESENT_FLAG else move.ending
    if rule.flaw == NO_FUTURE or (has_ended and rule.flaw != GOES_PAST):
        return [0]
    outputs = lesson.target_outputs[move.situation if rule.flaw == OLD_STATE else move.following]
    valid = [output for output in lesson.valid[move.following.tile] if output < len(outputs)]
    if rule.flaw == TRAINED:
        outputs = lesson.trained_outputs(pull.now, move.following)
    if rule.flaw == DOUBLE:
        trained = lesson.trained_outputs(pull.now, move.following)[valid]
        return list(outputs[valid][trained == trained.max()])
    return [outputs[valid].max(), *([outputs.max(), 0] if rule.counts_invalid else [])]


def target_range(lesson: Lesson, pull: Pull, rule: Rule) -> tuple[float, float]:
    if rule.flaw == BROADCAST:
        batch = [other for other in lesson.pulls if other.now == pull.now]
        low, high = np.mean([target_range(lesson, p, rule._replace(flaw="")) for p in batch], 0)
        return low, high
    values, reward = futures(lesson, pull, rule), lesson.moves[pull.number].reward
    least = min(values) if rule.flaw == DOUBLE else values[0]
    return reward + rule.discount * least, reward + rule.discount * max(values)


def disagrees(lesson: Lesson, pull: Pull, rule: Rule) -> bool:
    low, high = target_range(lesson, pull, rule)
    is_pulled_down = pull.gradient > 0
    return pull.q < low - 0.002 if is_pulled_down else pull.q > high + 0.002


def fits(lesson: Lesson, pulls: list[Pull], rule: Rule) -> bool:
    return not any(disagrees(lesson, pull, rule) for pull in pulls)


def explanation(lesson: Lesson, pulls: list[Pull]) -> Rule | None:
    """Of the rules that explain every pull, the nearest to the assignment's."""
    discounts = dict.fromkeys([lesson.gamma, *USUAL_DISCOUNTS])
    rules = [Rule(*option) for option in itertools.product(discounts, FLAWS, [False, True])]
    rules.sort(key=lambda rule: (rule.discount != lesson.gamma) + bool(rule.flaw))
    return next((rule for rule in rules if fits(lesson, pulls, rule)), None)


def counterexample(lesson: Lesson, pulls: list[Pull], rule: Rule) -> str:
    """The pull that goes furthest the wrong way."""
    wrong = [pull for pull in pulls if disagrees(lesson, pull, rule)]
    pull = max(wrong, key=lambda pull: abs(pull.q - target_range(lesson, pull, rule)[0]))
    move, target = lesson.moves[pull.number], target_range(lesson, pull, rule)[0]
    lines = [str(move.situation), f"{move.choice} paid {move.reward}."]
    if move.ending:
        lines.append(f"The game ended by the {move.ending}.")
    else:
        best = lesson.best(move.following)
        lines.append(f"The target network's best valid output for the next state was {best:g}.")
    direction = "down" if pull.gradient > 0 else "up"
    lines.append(f"So the target is {target:g}. Q was {pull.q:.5g}, and was pulled {direction}.")
    return "\n".join(lines)
