"""The grading checks themselves: no false accusation, and each mistake named once."""

import functools
import itertools
import random
import re
import sys
from dataclasses import replace
from pathlib import Path

import crossed
import pytest
from cases import case
from conftest import integration
from mistakes import FULL, HINTS, LEARN, MISTAKES, PLAIN, SAMPLE, STEP, ZERO_GRAD, planted
from styles import HELD_OUT_STYLES, STYLES, styled
from verdicts import CORRECT, objections, saved, share, subject_of

from params import PRESETS
from tetrislab.course.checks.plan import MODULES, checks_of
from tetrislab.course.checks.subject import CLASSES
from tetrislab.course.checks.verdict import Verdict, share_left
from tetrislab.course.checks.weights import LEARNS, WEIGHTS
from tetrislab.instructor.variant import unsupported

OURS = PLAIN.parents[1] / "agentClass.py"


def file_with(edits):
    return saved(planted(edits))


def kind_of(check):
    return check.partition("_")[0]


def with_status(found, *statuses):
    return [check for check, verdict in found.items() if verdict.status in statuses]


def mistakes_in(found):
    """The failed checks, but for the trainings, which say only what a mistake leads to."""
    return [check for check in with_status(found, "failed") if WEIGHTS[check].cost != LEARNS]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.integration), *range(1, 20)])
@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("name", [*CORRECT, "ours"])
def test_correct_submissions_pass_everything(name, kind, seed):
    assert objections(CORRECT.get(name, OURS), kind, seed) == {}


@pytest.mark.parametrize("name", list(MISTAKES)[::4] + list(HINTS)[::4])
def test_a_sample_of_the_planted_mistakes_is_caught(name):
    check, word, edits = (MISTAKES | HINTS)[name]
    verdict = subject_of(file_with(edits), kind_of(check)).verdict(check)
    assert verdict.status == ("failed" if name in MISTAKES else "hint")
    assert word in str(verdict)


@integration
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_and_nothing_else_is(name):
    check, word, edits = MISTAKES[name]
    found = objections(file_with(edits), kind_of(check), trains=False)
    assert mistakes_in(found) == [check] and word in str(found[check])
    assert not with_status(found, "hint", "not checked")
    assert share(found) <= 0.9


@integration
@pytest.mark.parametrize("name", HINTS)
def test_a_hint_is_no_mistake(name):
    check, word, edits = HINTS[name]
    found = objections(file_with(edits), kind_of(check), trains=False)
    assert with_status(found, "hint") == [check] and word in str(found[check])
    assert not mistakes_in(found)


@pytest.mark.parametrize(
    "names",
    [
        ("acts with the target", "synced every episode"),
        ("huber loss", "dqn discounts", "past the limit", "no zero_grad", "oldest batch"),
        ("first of the ties", "table discounts", "state loses holes"),
    ],
)
def test_each_of_several_mistakes_is_named(names):
    checks = [MISTAKES[name].check for name in names]
    edits = [edit for name in names for edit in MISTAKES[name].edits]
    found = objections(file_with(edits), kind_of(checks[0]), trains=False)
    assert sorted(mistakes_in(found)) == sorted(checks)
    assert share(found) <= 0.5


@integration
@pytest.mark.parametrize(
    ("name", "check", "word", "least", "most"),
    [
        ("table_running_total", "table_update", "running total", 0.01, 0.25),
        ("table_integers", "table_update", "whole number", 0.01, 0.9),
        ("table_misses_last_column", "table_all_placements", "(3, 0)", 0.01, 0.9),
        ("table_forgets_explored_action", "table_explored_update", "remembered", 0.5, 0.9),
        ("table_coarse_epsilon", "table_epsilon", "epsilon=0.001", 0.75, 0.75),
        ("table_skips_last_update", "table_last_move", "ends by the tile limit", 0.9, 0.9),
        ("dqn_decays_late", "dqn_epsilon_schedule", "schedule", 0.85, 0.85),
        ("dqn_picks_worst", "dqn_greedy", "lowest", 0.01, 0.25),
        ("dqn_target_uses_old_state", "dqn_target", "old state", 0.01, 0.25),
        ("dqn_newest_batch", "dqn_batches", "newest", 0.01, 0.25),
        ("dqn_no_activation", "dqn_activations", "unchanged", 0.01, 0.9),
        ("dqn_one_action_per_batch", "dqn_output", "the same output", 0.01, 0.25),
        ("dqn_punishes_invalid_moves", "dqn_valid_moves", "invalid", 0.01, 0.9),
    ],
)
def test_cases_with_one_mistake(name, check, word, least, most):
    found = objections(case(name), kind_of(name))
    assert mistakes_in(found) == [check] and word in str(found[check])
    assert least <= share(found) <= most


@pytest.mark.parametrize(
    ("name", "hints"),
    [
        ("table_learns_invalid_by_trying", []),
        ("table_invalid_start_low", ["table_end_of_game"]),
        ("table_invalid_start_at_minus_infinity", ["table_end_of_game"]),
        ("table_values_by_column", ["table_q_values"]),
        ("dqn_buffer_two_over", ["dqn_exact_buffer"]),
        ("dqn_convolutional", ["dqn_shape"]),
        ("dqn_checks_row_seven", ["dqn_other_settings"]),
    ],
)
def test_unusual_but_correct_cases(name, hints):
    found = objections(case(name), kind_of(name))
    assert list(found) == with_status(found, "hint") == hints


def test_an_agent_that_takes_the_first_and_never_explores_has_those_two_mistakes():
    found = objections(case("table_argmax_never_explores"), "table")
    assert with_status(found, "failed", "hint") == ["table_ties", "table_epsilon"]
    assert [check for check in found if found[check].task == "1a"] == ["table_ties"]


@pytest.mark.parametrize("style", list(STYLES["table"])[1:])
def test_a_row_of_sixteen_may_start_its_invalid_entries_anyhow(style):
    assert objections(saved(styled(planted([]), STYLES["table"][style])), "table") == {}


@integration
@pytest.mark.parametrize(
    ("first", "second", "failed"),
    [
        ("table starts at random", "update lacks -Q", ["table_start", "table_update"]),
        ("table starts at 1", "table discounts", ["table_start", "table_discount"]),
        ("table starts at 1", "no update at the tile limit", ["table_last_move"]),
        ("first of the ties", "never stores", ["table_greedy"]),
    ],
)
def test_one_mistake_does_not_make_another_look_like_a_third(first, second, failed):
    edits = MISTAKES[first].edits + MISTAKES[second].edits
    assert mistakes_in(objections(file_with(edits), "table", trains=False)) == failed


@pytest.mark.slow
@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("part", ["tuned", "held-out"])
def test_no_mistake_fails_a_check_that_it_does_not_break_in_any_style(part, kind):
    results = [crossed.marked(kind, names, style) for names, style in crossed.plan(part, kind)]
    assert [(one.names, one.style, one.false) for one in results if one.false] == []
    assert crossed.unequal(results) == []


PER_SAMPLE = [
    "        states, actions, rewards,",
    """        loss = 0
        for state, action, reward, following, mask, done in batch:
            future = 0 if done else self.target(torch.tensor(following)[None])[0, mask].max().item()
            loss += (self.network(torch.tensor(state)[None])[0, action] - reward - future) ** 2
        self.network.zero_grad(), loss.backward(), self.optimizer.step()
        return
        states, actions, rewards,""",
]
Q_ON_READING = [
    *("q = self.network(torch.from_numpy(self.state))", "q = self.q", "ravel(), tile])"),
    "ravel(), tile]); self.q = self.network(__import__('torch').tensor(self.state)).detach()",
]
UNUSED_LAYER = ["self.target = copy", "self.network[0].spare = nn.Linear(3, 3); self.target = copy"]
GROWING_BOOKS = [
    *("np.zeros(episode_count)", "[0]"),
    *("self.episode += 1", "self.episode += 1; self.reward_tots.append(0)"),
]
LOSS_BY_SIGN = ["0 if self.gameboard.gameover", "0 if reward < 0 or self.gameboard.gameover"]


@integration
@pytest.mark.parametrize(
    ("kind", "edits"),
    [("dqn", edits) for edits in (PER_SAMPLE, Q_ON_READING, UNUSED_LAYER, GROWING_BOOKS)]
    + [("table", LOSS_BY_SIGN)],
)
def test_other_ways_to_write_it_keep_full_marks(kind, edits):
    assert share(objections(file_with(edits), kind)) == 1


@integration
@pytest.mark.parametrize("style", (STYLES["dqn"] | HELD_OUT_STYLES["dqn"]).values())
def test_other_styles_of_network_keep_full_marks(style):
    assert share(objections(saved(styled(planted([]), style)), "dqn")) == 1


@integration
@pytest.mark.parametrize(
    ("check", "word", "edits"),
    [
        (
            "dqn_steps",
            "replay_buffer_size",
            [FULL, "len(self.exp_buffer) >= 10_000", "maxlen=", "[], 10_000 or "],
        ),
        ("dqn_steps", "IndexError", [SAMPLE, "[self.exp_buffer[9_999 - i] for i in range(32)]"]),
        ("table_update", "KeyError", [LEARN, f"{LEARN}; {{-100: 0, 0: 0, 1: 1, 10: 2}}[reward]"]),
    ],
)
def test_an_agent_that_runs_only_as_in_the_course_is_left_to_a_person(check, word, edits):
    found = objections(file_with(edits), kind_of(check), trains=False)
    assert not mistakes_in(found) and found[check].status == "not checked"
    assert word in found[check].happened


@pytest.mark.slow
def test_an_agent_that_learns_only_at_the_tasks_own_pace_is_said_to_learn():
    edits = ["/ self.epsilon_scale", "/ 5000", *GROWING_BOOKS]
    found = objections(file_with(edits), "dqn")
    assert list(found) == ["dqn_epsilon_schedule"]


@integration
@pytest.mark.parametrize(
    "name", ["ties only among zeros", "state lacks the top row", "update takes the mean"]
)
def test_learning_nothing_from_a_loss_hides_no_other_mistake(name):
    found = crossed.marked("table", (name, "no update at any end"), "plain").found
    assert set(with_status(found, "failed")) == {MISTAKES[name].check, "table_last_move"}


def test_a_hidden_start_is_not_blamed_on_the_update():
    found = crossed.marked("table", ("table starts at 1", "table bootstraps at the limit"), "plain")
    assert not found.false and found.found["table_end_of_game"].status == "hint"


def test_one_crash_gives_one_message():
    found = objections(file_with([STEP, "self.optimiser.step()"]), "dqn")
    (failed,) = with_status(found, "failed")
    assert "optimiser" in found[failed].happened and share(found) <= 0.25


@pytest.mark.slow
@pytest.mark.parametrize("kind", CLASSES)
def test_a_further_mistake_does_not_raise_a_mark(kind):
    """Over random pairs of the planted mistakes that can be combined."""

    @functools.cache
    def mark(*names):
        edits = [edit for name in names for edit in MISTAKES[name].edits]
        return share(objections(file_with(edits), kind, trains=False))

    names = [name for name in MISTAKES if kind_of(MISTAKES[name].check) == kind]
    pairs = [(a, b) for a, b in itertools.combinations(names, 2) if crossed.can_combine(a, b)]
    pairs = random.Random(0).sample(pairs, 40)
    assert [(a, b) for a, b in pairs if mark(a, b) > min(mark(a), mark(b))] == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the study forks and sets Linux's limits")
def test_mutants_that_change_behaviour_are_caught_and_no_other_is_failed():
    """Some that change a seeded run are still the algorithm: docs/grading.md lists the kinds."""
    from mutants import held_out, study

    outcomes = list(study(held_out()))
    changed = [outcome for outcome in outcomes if outcome.effect != "none"]
    survivors = [o.mutant.name for o in changed if o.status not in ("failed", "hint")]
    assert len(changed) > 300 and len(survivors) <= 0.04 * len(changed), survivors
    assert [o.mutant.name for o in outcomes if (o.effect, o.status) == ("none", "failed")] == []


def test_a_counterexample_can_be_followed_by_hand():
    subject = subject_of(case("table_running_total"), "table")
    *lines, last = subject.verdict("table_update").example.splitlines()
    assert lines[3].startswith("|") and "with tile" in lines[3]
    assert 1 <= len(lines[4:]) <= 8 and "is better, but the agent took" in last


def test_learning_that_cannot_be_observed_is_neither_passed_nor_failed():
    # A step that torch's hooks do not see stands for a network from another library.
    edits = [
        *("torch.optim.Adam(self.network.parameters(), lr=self.alpha)", "None"),
        *(ZERO_GRAD, "self.network.zero_grad()", STEP),
        "[p.data.sub_(self.alpha * p.grad.sign()) for p in self.network.parameters()]",
    ]
    found = objections(file_with(edits), "dqn", trains=False)
    assert {verdict.status for verdict in found.values()} == {"not checked"}
    assert "dqn_target" in found and "dqn_greedy" not in found


def test_the_weights_keep_their_promises():
    failures = [Verdict("failed", check=check) for check in WEIGHTS]
    assert all(share_left([failure]) <= 0.9 for failure in failures)
    for *some, further in itertools.permutations(failures[::3], 3):
        blocked = [replace(one, status="blocked", blocker=further.check) for one in some]
        assert share_left([*some, further]) <= share_left([*blocked, further]) <= share_left(some)
        assert further.cost != LEARNS or share_left([*some, further]) <= 0.25


def test_a_mistake_that_blocks_smaller_checks_costs_its_own_weight():
    found = objections(file_with(MISTAKES["table clips the reward"].edits), "table", trains=False)
    assert with_status(found, "blocked") and share(found) == 0.6


def test_checks_refer_only_to_checks_that_exist():
    names = {name for kind in CLASSES for name in checks_of(kind)}
    for file in Path(MODULES[0].__file__).parent.glob("*.py"):
        assert set(re.findall(r'"((?:table|dqn)_\w+)"', file.read_text())) <= names, file


@pytest.fixture
def variant(monkeypatch):
    def change(**settings):
        for task in "1a", "1b", "1c", "2a":
            monkeypatch.setitem(PRESETS, task, replace(PRESETS[task], **settings))

    return change


@integration
@pytest.mark.parametrize("kind", CLASSES)
def test_the_checks_follow_a_variant(variant, kind):
    variant(N_row=5, N_col=5, max_tile_count=30, gamma=0.9)
    assert unsupported() == []
    discounts = ["reward + future", "reward + G * future", "done, 0, future", "done, 0, G * future"]
    fixed = [edit.replace("G", "0.9") for edit in discounts]
    assert objections(file_with(fixed), kind) == {}
    assert mistakes_in(objections(PLAIN, kind, trains=False)) == [f"{kind}_discount"]
    four_columns = [*fixed, "board.N_col - len", "4 - len"]
    assert mistakes_in(objections(file_with(four_columns), kind)) == [f"{kind}_all_placements"]


def test_a_gamma_keyword_is_given_the_presets(variant):
    variant(gamma=0.9)
    edits = [
        "epsilon, episode_count):",
        "epsilon, episode_count, gamma=1):\n        self.g = gamma",
    ]
    edits += ["reward + future", "reward + self.g * future"]
    assert objections(file_with(edits), "table") == {}


@pytest.mark.slow
@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize(
    "settings",
    [
        {"N_row": 8, "N_col": 8, "tile_size": 4, "max_tile_count": 5, "batch_size": 128},
        {"N_row": 4, "N_col": 8, "max_tile_count": 1000, "batch_size": 8},
        {"N_row": 8, "N_col": 4, "replay_buffer_size": 1000},
        {"N_row": 4, "N_col": 4, "tile_size": 4},
    ],
)
def test_a_correct_agent_passes_at_the_edges_of_what_is_supported(variant, settings, kind):
    variant(**settings)
    assert unsupported() == []
    assert objections(PLAIN, kind) == {}


def test_what_the_checks_cannot_follow_is_said(variant, monkeypatch):
    assert unsupported() == []
    monkeypatch.setitem(PRESETS, "1c", replace(PRESETS["1c"], gamma=0.9))
    assert unsupported() == ["Task 1c must have the gamma of task 1a."]
    variant(gamma=1, tile_size=1)
    assert "Task 2a has tile_size=1. The checks need 2 to 4." in unsupported()


@pytest.mark.parametrize(
    ("rows", "check"), [("len(self.actions[tile])", "table_plays"), ("16", "table_greedy")]
)
def test_an_old_state_that_is_taken_after_the_drop_is_named(rows, check):
    edits = [LEARN, "self.fn_reinforce(self.state, reward)"]
    edits += ["np.zeros(len(self.actions[tile]))", f"np.zeros({rows})"]
    valid = "[: len(self.actions[self.gameboard.cur_tile_type])]"
    edits += ["q = self.table[self.state]\n", f"q = self.table[self.state]{valid}\n"]
    assert "after the drop" in subject_of(file_with(edits), "table").verdict(check).happened


def test_the_optional_stub_for_loading_gets_no_hint():
    loading = "self.table = np.load(strategy_file, allow_pickle=True).item()"
    stub = file_with([loading, "raise NotImplementedError('TQAgent.fn_load_strategy')"])
    assert subject_of(stub, "table").verdict("table_load").status == "passed"
