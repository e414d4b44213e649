"""The grading checks themselves: no false accusation, and each mistake named once."""

from pathlib import Path

import pytest
from conftest import integration
from mistakes import HINTS, MISTAKES, PLAIN, STEP, planted

from tetrislab.course.checks.common import trains
from tetrislab.course.checks.rig import WatchedBoard
from tetrislab.course.checks.subject import Subject
from tetrislab.course.grading import MODULES, planned

CORRECT = {
    path.parent.name: path for path in Path(__file__).parent.glob("submissions/*/agentClass.py")
}
CORRECT |= {"plain": PLAIN, "ours": PLAIN.parents[1] / "agentClass.py"}
KINDS = {
    pytest.fail.Exception: "failed",
    pytest.xfail.Exception: "hint",
    pytest.skip.Exception: "skipped",
}


def objections(path, kind, seed=0):
    """By kind of outcome, the checks that did not pass and their messages."""
    subject = Subject(kind, path, seed, lambda: None)
    found = {"failed": {}, "hint": {}, "skipped": {}}
    for verdict in planned(kind, full=False):
        if outcome := subject.verdict(getattr(MODULES[kind], verdict.check)):
            found[KINDS[type(outcome)]][verdict.check.removeprefix("test_")] = outcome.msg
    return found


def objections_to(edits, kind, folder):
    (folder / "agentClass.py").write_text(planted(edits))
    return objections(folder / "agentClass.py", kind)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.integration), *range(1, 20)])
@pytest.mark.parametrize("kind", MODULES)
@pytest.mark.parametrize("name", sorted(CORRECT))
def test_correct_submissions_pass_everything(name, kind, seed):
    assert objections(CORRECT[name], kind, seed) == {"failed": {}, "hint": {}, "skipped": {}}


@pytest.mark.parametrize("name", MISTAKES | HINTS)
def test_each_planted_mistake_is_caught(name, tmp_path):
    checks, word, edits = (MISTAKES | HINTS)[name]
    (tmp_path / "agentClass.py").write_text(planted(edits))
    kind, check = checks.partition("_")[0], checks.split()[0]
    subject = Subject(kind, tmp_path / "agentClass.py", 0, lambda: None)
    outcome = subject.verdict(getattr(MODULES[kind], f"test_{check}"))
    assert KINDS[type(outcome)] == ("failed" if name in MISTAKES else "hint")
    assert word in outcome.msg


@integration
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_and_nothing_else_is(name, tmp_path):
    checks, word, edits = MISTAKES[name]
    found = objections_to(edits, checks.partition("_")[0], tmp_path)
    assert list(found["failed"]) == checks.split()
    assert all(word in message for message in found["failed"].values())
    assert not found["hint"]
    assert all(message.startswith("blocked") for message in found["skipped"].values())


@integration
@pytest.mark.parametrize("name", HINTS)
def test_a_hint_fails_nothing(name, tmp_path):
    check, word, edits = HINTS[name]
    found = objections_to(edits, check.partition("_")[0], tmp_path)
    assert word in found["hint"][check]
    assert all("trains" in other for other in found["hint"].keys() - {check})
    assert not found["failed"] and not found["skipped"]


def test_learning_that_cannot_be_observed_is_neither_passed_nor_failed(tmp_path):
    # A step that torch's hooks do not see stands for a network from another library.
    edits = [
        *("torch.optim.Adam(self.network.parameters(), lr=self.alpha)", "None"),
        *("self.optimizer.zero_grad()", "self.network.zero_grad()", STEP),
        "[p.data.sub_(self.alpha * p.grad.sign()) for p in self.network.parameters()]",
    ]
    found = objections_to(edits, "dqn", tmp_path)
    assert not found["failed"]
    for check in "dqn_alpha", "dqn_learning_start", "dqn_target_network", "dqn_discount":
        assert found["skipped"][check].startswith("not checked")
    assert "dqn_epsilon_schedule" not in found["skipped"]


@pytest.mark.parametrize("unlucky", [1, 2])
def test_a_poor_training_fails_only_if_it_happens_twice(unlucky):
    subject = Subject("table", PLAIN, 0, lambda: None)
    alphas = iter([0] * unlucky + [0.2])  # with 0 it learns nothing

    def new_board():
        return WatchedBoard(subject, subject.new(alpha=next(alphas)), tiles=5)

    def check(subject):
        trains(subject, new_board, 300, 50, -50, list)

    assert ("second try" in str(subject.verdict(check))) == (unlucky == 2)
    assert (subject.verdict(check) is None) == (unlucky == 1)
