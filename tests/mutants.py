"""Makes small mechanical changes to correct submissions, and sees what the checks say of each.

Whether a change alters behaviour is decided without the checks: the original and the mutant train
on the real game with the same seeds. `PYTHONPATH=. python tests/mutants.py` prints the study.
It forks, so it does not run on Windows.
"""

import ast
import contextlib
import difflib
import io
import multiprocessing
import os
import random
import shutil
import tempfile
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from verdicts import CORRECT, objections

from gameboardClass import TGameBoard
from tetrislab.runs.agentfile import import_agent_file

PAIRS = [(ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.Mod, ast.FloorDiv), (ast.And, ast.Or)]
PAIRS += [(ast.Lt, ast.Gt), (ast.GtE, ast.LtE), (ast.Eq, ast.NotEq), (ast.BitAnd, ast.BitOr)]
PAIRS += [(ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Pow, ast.Mult), (ast.In, ast.NotIn)]
PAIRS += [("max", "min"), ("argmax", "argmin"), ("sum", "mean"), ("zeros", "ones")]
TUNED_ON = 400  # the checks were improved after a study of so many mutants, the first in the order
# The constructor's arguments, then max_tile_count and stochastic_prob.
TRAININGS = {
    "table": [((0.2, 0, 300), 50, 0), ((0.2, 0.1, 1500), 5, 1)],
    "dqn": [((0.003, 0.1, 40, 100, 16, 5, 90), 5, 1)],
}


class Mutant(NamedTuple):
    submission: str
    kinds: tuple[str, ...]  # the agents that the changed code may belong to
    change: str
    source: str

    @property
    def name(self):
        return f"{self.submission}: {self.change}"


def opposites(thing):
    return [b for pair in PAIRS for a, b in (pair, pair[::-1]) if a == thing]


def changes_to(node, function, owner):
    """Pairs of a field of the node and a new value for it."""
    pick = random.Random(ast.dump(node, include_attributes=True)).choice
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp):
        yield from (("op", other()) for other in opposites(type(node.op)))
    elif isinstance(node, ast.Compare):
        yield from (("ops", [other()]) for other in opposites(type(node.ops[0])))
    elif isinstance(node, ast.UnaryOp):  # doing it twice undoes it
        yield "operand", ast.UnaryOp(node.op, node.operand)
    elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield "value", not node.value
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield from (("value", node.value + step) for step in (1, -1))
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield from (("id", other) for other in opposites(node.id))
        names = {n.arg for n in ast.walk(function) if isinstance(n, ast.arg)}
        names |= {n.id for n in ast.walk(function) if is_stored(n, ast.Name)}
        if node.id in names - {"self"} and (others := sorted(names - {"self", node.id})):
            yield "id", pick(others)
    elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
        yield from (("attr", other) for other in opposites(node.attr))
        names = {n.attr for n in ast.walk(owner) if is_stored(n, ast.Attribute)}
        if node.attr in names and (others := sorted(names - {node.attr})):
            yield "attr", pick(others)
    for field in "body", "orelse":
        if isinstance(lines := getattr(node, field, None), list):
            for i in range(len(lines)):
                yield field, [*lines[:i], ast.Pass(), *lines[i + 1 :]]
            for i in range(len(lines) - 1):
                yield field, [*lines[:i], lines[i + 1], lines[i], *lines[i + 2 :]]


def is_stored(node, kind):
    return isinstance(node, kind) and isinstance(node.ctx, ast.Store)


def difference(old, new):
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm="")
    return " ".join(" ".join(list(lines)[2:]).split())


def mutants_of(submission):
    tree = ast.parse(CORRECT[submission].read_text())
    original, found = ast.unparse(tree), {}
    for owner in (node for node in tree.body if getattr(node, "name", "Board") != "Board"):
        only = {"TQAgent": "table", "best_action": "table", "TDQNAgent": "dqn", "Net": "dqn"}
        kinds = (only[owner.name],) if owner.name in only else ("table", "dqn")
        for function in (n for n in ast.walk(owner) if isinstance(n, ast.FunctionDef)):
            for node in ast.walk(function):
                for field, value in list(changes_to(node, function, owner)):
                    kept = getattr(node, field)
                    setattr(node, field, value)
                    if (source := ast.unparse(tree)) != original:
                        change = difference(original, source)
                        found[source] = Mutant(submission, kinds, change, source)
                    setattr(node, field, kept)
    return list(found.values())


def held_out(count=700):
    """A random sample of the mutants that the checks were not tuned on."""
    mutants = [mutant for submission in CORRECT for mutant in mutants_of(submission)]
    random.Random(0).shuffle(mutants)
    return mutants[TUNED_ON : TUNED_ON + count]


class RecordingBoard(TGameBoard):
    def fn_drop(self):
        self.agent_moves.append((int(self.tile_x), int(self.tile_orientation)))
        return super().fn_drop()


def behaviour(file, kind):
    """The moves, books and weights of seeded trainings, and of more from the files they save."""
    cls = getattr(import_agent_file(file), {"table": "TQAgent", "dqn": "TDQNAgent"}[kind])
    seen = RecordingBoard.agent_moves = []
    for arguments, tile_count, stochastic_prob in TRAININGS[kind]:
        random.seed(0), np.random.seed(0), torch.manual_seed(0)
        for loads in False, True:
            agent = cls(*arguments)
            RecordingBoard(4, 4, 2, tile_count, agent, stochastic_prob)
            if loads:
                if not (saved := next(Path().glob("*"), None)):
                    break
                agent.fn_load_strategy(str(saved))
            with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
                for _ in range(arguments[-1] * 60):
                    agent.fn_turn()
            seen.append(list(getattr(agent, "reward_tots", [])))
            parts = [*vars(agent).values(), agent]
            modules = [part for part in parts if isinstance(part, torch.nn.Module)]
            trained = [p for module in modules for p in module.parameters() if p.grad is not None]
            seen.append(sorted(weights.detach().sum().item() for weights in trained))
    return zlib.crc32(repr(seen).encode())


def verdict(file, kind):
    """The most serious outcome of the checks, and the check that gave it."""
    found = objections(file, kind, stop_at_failure=True)
    for status in "failed", "not checked", "hint":
        for check, finding in found.items():
            if finding.status == status and (finding.cost or status == "hint"):  # as it is shown
                return status, check
    return "passed", ""


def in_a_fork(work, mutant, kind, seconds, if_it_dies=None):
    """A mutant may loop forever or fill the memory, so it gets a process and limits of its own."""

    def run():
        import resource

        for limit, most in ("CPU", seconds), ("AS", 8 * 10**9), ("FSIZE", 10**8), ("CORE", 0):
            resource.setrlimit(getattr(resource, f"RLIMIT_{limit}"), (most, most))
        shutil.copytree(CORRECT[mutant.submission].parent, home, ignore=only_helpers)
        (home / "agentClass.py").write_text(mutant.source)
        os.chdir(tempfile.mkdtemp(dir=scratch))
        with contextlib.suppress(Exception):
            sender.send(work(home / "agentClass.py", kind))

    def only_helpers(_, names):
        return set(names) - {"network.py", "params.py"}

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as scratch:
        home, process = Path(scratch, "home"), context.Process(target=run)
        process.start()
        process.join()
    return receiver.recv() if receiver.poll() else if_it_dies


class Outcome(NamedTuple):
    mutant: Mutant
    effect: str  # none, crashes or differs
    status: str
    check: str


def study(mutants):
    # Load and compile all that the forks will need.
    torch.set_num_threads(1)
    torch.optim.Adam(torch.nn.Linear(1, 1).parameters())
    TGameBoard(4, 4, 2, 1, None, 0).fn_drop()
    __import__("matplotlib.pyplot")
    originals = [Mutant(name, (), "", file.read_text()) for name, file in CORRECT.items()]
    right = {(m.submission, k): in_a_fork(behaviour, m, k, 8) for m in originals for k in TRAININGS}
    assert None not in right.values()
    for mutant in mutants:
        found = {kind: in_a_fork(behaviour, mutant, kind, 8) for kind in mutant.kinds}
        changed = [kind for kind in found if found[kind] != right[mutant.submission, kind]]
        effect = "crashes" if None in found.values() else "differs" if changed else "none"
        results = []
        for kind in changed or mutant.kinds:
            results.append(in_a_fork(verdict, mutant, kind, 90, ("failed", "an endless loop")))
            if results[-1][0] == "failed":
                break
        order = ["failed", "not checked", "hint", "passed"]
        yield Outcome(mutant, effect, *min(results, key=lambda result: order.index(result[0])))


if __name__ == "__main__":
    counts = Counter()
    for outcome in study(held_out()):
        counts[outcome.effect, outcome.status] += 1
        print(*outcome[1:], outcome.mutant.name, sep="\t", flush=True)
    print(*sorted(counts.items()), sep="\n")
