"""Plants each mistake, and pairs of them, in several styles of agent, and looks for unfair marks.

`PYTHONPATH=. python tests/crossed.py tuned table` prints a part of the study. The other words are
`held-out` and `dqn`.
"""

import contextlib
import itertools
import os
import random
import sys
import tempfile
import warnings
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from mistakes import HINTS, MISTAKES, planted
from styles import HELD_OUT_STYLES, STYLES, styled
from verdicts import objections, saved, share

from gameboardClass import TGameBoard
from tetrislab.runs.agentfile import import_agent_file

PLANTED = MISTAKES | {name: hint for name, hint in HINTS.items() if "_load" not in hint.check}
PAIRS = {"table": (210, 70), "dqn": (15, 40)}  # in the tuned part, and in the held-out one
# These take a value from among the invalid entries too. If that is very low, it ruins every Q.
READ_INVALID = {"update takes the mean": "table_greedy", "sarsa": "table_epsilon"}


def can_combine(first, second):
    """Neither edit touches the text that the other one needs."""
    return all(
        old in planted(PLANTED[one].edits)
        for one, other in [(first, second), (second, first)]
        for old in PLANTED[other].edits[::2]
    )


def plan(part, kind):
    """The mistakes and the style of each agent. A pair of mistakes is planted in two styles."""
    names = [name for name in PLANTED if PLANTED[name].check.startswith(kind)]
    pairs = [pair for pair in itertools.combinations(names, 2) if can_combine(*pair)]
    (draw := random.Random(0)).shuffle(pairs)
    tuned, held_out = PAIRS[kind]
    pairs = pairs[:tuned] if part == "tuned" else pairs[tuned : tuned + held_out]
    styles = (STYLES if part == "tuned" else HELD_OUT_STYLES)[kind]
    alone = itertools.product([(), *((name,) for name in names)], styles)
    for_pairs = list(STYLES[kind] | styles)
    return [*alone, *((pair, style) for pair in pairs for style in draw.sample(for_pairs, 2))]


class WatchedBoard(TGameBoard):
    def fn_move(self, x, orientation):
        result = super().fn_move(x, orientation)
        self.agent.seen.append("refused" if result else (x, orientation))
        return result


def real_game(file):
    """A table's moves in a seeded training, with no part of the checks. It may end in a crash."""
    random.seed(0), np.random.seed(0)
    agent = import_agent_file(file).TQAgent(0.2, 0.05, 3000)
    agent.seen = []
    try:
        WatchedBoard(4, 4, 2, 5, agent, 0.3)
        with contextlib.suppress(SystemExit):
            for _ in range(15_000):
                agent.fn_turn()
    except Exception:
        agent.seen.append("crashed")
    return tuple(agent.seen)


class Marked(NamedTuple):
    names: tuple[str, ...]
    style: str
    moves: int  # a hash. The styles of DQN count as playing alike, though their weights differ.
    found: dict
    false: list[str]  # the failed checks that the mistakes do not break
    missed: bool  # it has a mistake, and no check fails


def marked(kind, names, style):
    edits = [edit for name in names for edit in PLANTED[name].edits]
    file = saved(styled(planted(edits), (STYLES[kind] | HELD_OUT_STYLES[kind])[style]))
    moves = real_game(file) if kind == "table" else ()
    found = objections(file, kind, trains=False)
    failed = [check for check, verdict in found.items() if verdict.status == "failed"]
    broken = {PLANTED[name].check for name in names}
    if "invalid at -" in style:
        broken.update(READ_INVALID[name] for name in names if name in READ_INVALID)
    if "refused" in moves:  # a mistake may lead one style, and not another, to invalid placements
        broken.add("table_valid_moves")
    if "crashed" in moves:
        broken.update(check for check in failed if found[check].error_at)
    missed = not failed and any(name in MISTAKES for name in names)
    return Marked(names, style, hash(moves), found, sorted(set(failed) - broken), missed)


def unequal(results):
    """The mistakes with which agents that play the real game alike get different marks."""
    marks = defaultdict(set)
    for one in results:
        marks[one.names, one.moves].add(round(share(one.found), 3))
    return sorted({names for (names, _), shares in marks.items() if len(shares) > 1})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part, kind = sys.argv[1:]
    results = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for names, style in plan(part, kind):
            results.append(one := marked(kind, names, style))
            said = [f"{c}={v.status}" for c, v in one.found.items() if v.cost or v.status == "hint"]
            wrong = ["FALSE"] * bool(one.false) + one.false + ["MISSED"] * one.missed
            print(
                " + ".join(names),
                style,
                f"{share(one.found):.2f}",
                *wrong,
                "|",
                *said,
                sep="; ",
                flush=True,
            )
    print(len(results), "agents;", sum(bool(one.false) for one in results), "with a false failure;")
    print(sum(one.missed for one in results), "missed; marked unequally:", unequal(results))
    print(f"{os.times().user + os.times().system:.0f} s on the processor")
