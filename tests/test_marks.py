"""One submission's grade: its points, its surroundings, and the limits on its process."""

import os
import sys
import threading
from pathlib import Path

import psutil
import pytest
from cases import case, two_modules
from conftest import integration, run_process
from mistakes import HINTS, MISTAKES, planted
from verdicts import SUBMISSIONS, objections

from params import CHECK_WEIGHTS
from tetrislab.course import feedback
from tetrislab.course.checks.plan import planned
from tetrislab.course.checks.verdict import Verdict
from tetrislab.course.containment import Limits, run_contained
from tetrislab.course.marking import check_agent, mark_all
from tetrislab.course.points import Mark, Score
from tetrislab.course.submissions import Submission, of_student
from tetrislab.errors import InputError
from tetrislab.instructor.variant import unsupported

TABLE_INIT, DQN_INIT = "self.table = {}", "outputs = max(map(len, self.actions))"
LIMITS = Limits(seconds=120, stall_seconds=60, memory_mb=1000, files_mb=20)


def hand_in(edits, suffix=""):
    Path("s").mkdir()
    Path("s/agentClass.py").write_text(planted(edits) + suffix, "utf-8")
    return Path("s/agentClass.py").resolve()


def table_verdicts(file, **limits):
    limits = LIMITS._replace(**limits)
    return check_agent(Submission("x", file), "table", limits, threading.Event())


def contained(code, **limits):
    command, here = [sys.executable, "-c", code], Path.cwd()
    limits = LIMITS._replace(**limits)
    return run_contained(command, here, here, os.environ, lambda: False, limits, threading.Event())


@integration
@pytest.mark.parametrize(
    ("accident", "limits", "status", "words"),
    [
        ("while True: print('spam' * 1000)", {"stall_seconds": 3}, "failed", "loop forever"),
        ("__import__('os')._exit(3)", {}, "failed", "ended abruptly"),
        ("input()", {}, "failed", "EOFError"),
        ("__import__('torch').cuda.FloatTensor([0])", {}, "not checked", "is not here"),
        ("open('table.npy')", {}, "not checked", "table.npy"),
        ("import no_such_package", {}, "not checked", "no_such_package"),
        ("open('big', 'wb').write(bytes(40_000_000))", {}, "not checked", "MB of files"),
        ("self.hoard = [b'x' * 10**7 for _ in range(200)]", {}, "not checked", "MB of memory"),
        ("__import__('threading').Event().wait()", {"idle_seconds": 3}, "not checked", "waited"),
    ],
)
def test_an_accident_gets_a_clear_verdict(accident, limits, status, words):
    file = hand_in([TABLE_INIT, f"{TABLE_INIT}\n        {accident}"])
    verdicts = table_verdicts(file, **limits)
    objection = next(verdict for verdict in verdicts if verdict.status != "passed")
    assert objection.status == status and words in str(objection)
    assert sum(verdict.status == "failed" for verdict in verdicts) == (status == "failed")
    assert os.listdir("s") == ["agentClass.py"]


@integration
def test_a_slow_agent_is_not_accused():
    file = hand_in(["q = self.table[old_state]", "q = self.table[old_state]; sum(range(10**6))"])
    statuses = {verdict.status for verdict in table_verdicts(file, seconds=3)}
    assert "not checked" in statuses and "failed" not in statuses


def test_time_off_the_processor_does_not_count():
    stop = contained("import time; time.sleep(1.5); raise SystemExit(7)", seconds=1)
    assert "status 7" in stop.reason


@pytest.mark.parametrize("call", ["children", "cpu_times", "memory_info"])
def test_a_zombie_process_does_not_lift_the_limits(monkeypatch, call):
    """On macOS, psutil raises ZombieProcess for a child that has ended and is not yet reaped."""
    real, raised = getattr(psutil.Process, call), []

    def as_on_macos(process, **options):
        if call == "children" or process.pid == zombie.pid:
            raised.append(call)
            raise psutil.ZombieProcess(process.pid)
        return real(process, **options)

    with psutil.Popen([sys.executable, "-c", ""]) as zombie:
        monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: [zombie])
        monkeypatch.setattr(psutil.Process, call, as_on_macos)
        stop = contained("import time\nwhile time.process_time() < 20: pass", seconds=0.3)
    assert raised and "time ran out" in stop.reason


TRAINS = """
import gameboardClass
agent = TQAgent(0.2, 0, 10**6)
board = gameboardClass.TGameBoard(4, 4, 2, 50, agent, 0)
while True:
    agent.fn_turn()
print(results_of_that)
Learner, TQAgent = TQAgent, None
TQAgent = Learner
"""
ON_GPU = [
    *(
        "self.target = copy",
        "torch.cuda.set_device(0); self.network.to('cuda'); self.target = copy",
    ),
    *("torch.from_numpy(self.state)", "torch.tensor(self.state, device=torch.device('cuda:0'))"),
    *("self.network(states)", "self.network(states.cuda())"),
]
EXIT = "raise SystemExit(0)"
SAVES_NETWORK = f"__import__('torch').save(self.network.state_dict(), 'a/b/q.pt'); {EXIT}"


@pytest.mark.parametrize(
    ("kind", "edits", "suffix", "words"),
    [
        ("table", [], TRAINS, "imported"),
        ("table", [TABLE_INIT, f"{TABLE_INIT}; open('out/logs/a', 'w').close()"], "", "logs"),
        ("table", [TABLE_INIT, f"{TABLE_INIT}; open('/no/such/a', 'w').close()"], "", "/no/such"),
        ("dqn", [EXIT, SAVES_NETWORK], "", "folder"),
        ("dqn", ON_GPU, "", "GPU"),
    ],
)
def test_what_only_the_authors_computer_has_costs_nothing(kind, edits, suffix, words):
    if words == "GPU" and __import__("torch").cuda.is_available():
        pytest.skip("this computer has a GPU")
    ((check, verdict),) = objections(hand_in(edits, suffix), kind).items()
    assert (check, verdict.status) == (f"{kind}_portable", "hint") and words in verdict.happened


def grade_of(path, **options):
    (grade,) = mark_all([of_student(path)], "", workers=1, **options)
    return grade


@integration
@pytest.mark.parametrize(
    ("name", "hints"),
    [("logs_to_missing_folder", ["table_portable", "dqn_portable"]), ("chooses_plot_backend", [])],
)
def test_cases_that_are_right_in_odd_surroundings(name, hints):
    grade = grade_of(case(name))
    assert (grade.total, grade.unchecked) == (9, 0)
    assert [verdict.check for verdict in grade.verdicts if verdict.status == "hint"] == hints


@pytest.mark.slow
def test_a_slow_table_gets_its_points_in_time():
    assert grade_of(case("table_slow"), param_set="1c").total == 1


@integration
@pytest.mark.parametrize("stub", ["", "class TDQNAgent:\n    def fn_select_action(self): pass\n"])
def test_agents_in_two_modules_are_both_graded(stub):
    assert grade_of(two_modules(stub)).total == 9


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("from agentClass import TQAgent", "imports agentClass"),
        *(
            pytest.param(*case, marks=[pytest.mark.slow, pytest.mark.integration])
            for case in [
                ("from tetrislab.learning import replay", "imports tetrislab.learning"),
                ("from tetrislab import solution", "cannot import name 'solution'"),
                ("import tetrislab.instructor.handout", "which grading does not have"),
            ]
        ),
    ],
)
def test_what_is_withheld_cannot_be_imported(line, words):
    file = hand_in([TABLE_INIT, f"{TABLE_INIT}; {line}"])
    plays, *_ = table_verdicts(file.rename(file.with_name("mine.py")))
    assert plays.status != "passed" and words in plays.happened


@integration
def test_our_own_agents_get_full_marks_where_they_lie():
    assert grade_of(SUBMISSIONS.parents[1] / "agentClass.py").total == 9


def test_a_logging_package_need_not_be_installed():
    logs = f"{TABLE_INIT}; SummaryWriter('logs').add_scalar('return', 0); wandb.log({{}})"
    imports = "import wandb\nfrom torch.utils.tensorboard import SummaryWriter\n"
    assert objections(hand_in([TABLE_INIT, logs], imports), "table") == {}


@integration
def test_a_large_log_an_environment_and_a_package_of_ones_own():
    logs = "self.log = open('log.txt', 'a'); self.log.write('x' * 20_000_000); self.log.close()"
    file = hand_in([TABLE_INIT, f"from utils.rows import new; self.table = new(); {logs}"])
    for name in "utils/rows.py", "env/pyvenv.cfg", *(f"env/lib/{n}.py" for n in range(2100)):
        Path("s", name).parent.mkdir(parents=True, exist_ok=True)
        Path("s", name).write_text("new = dict")
    (grade,) = mark_all([Submission("x", file)], "", workers=1)
    assert grade.total == 9


def test_a_loose_file_does_not_borrow_a_classmates_agent():
    loose = Submission("x", two_modules() / "dqn.py", is_loose=True)
    verdicts = check_agent(loose, "table", LIMITS, threading.Event())
    assert all(verdict.unwritten for verdict in verdicts)


@integration
def test_pytest_runs_one_tasks_checks_on_any_file():
    file = hand_in(MISTAKES["table skips a placement"].edits)
    checks = SUBMISSIONS.parents[1] / "tetrislab" / "course" / "checks"
    words = "pytest", checks, f"--agent-file={file}", "-p", "no:cacheprovider", "-m"
    assert run_process(*words, "task1a", script="-m").returncode == 0
    assert "never took" in run_process(*words, "task1b", script="-m").stdout


def grade_with(status_of):
    titles = planned("table") | planned("dqn")
    verdicts = [Verdict(status_of(c), "Why.", check=c, title=title) for c, title in titles.items()]
    return Mark("Ann", verdicts, score=Score("", unchecked=2))


def test_a_mistake_costs_its_share_of_each_task_that_it_touches():
    failed = "table_ties", "table_epsilon", "dqn_trains", "dqn_loss"
    grade = grade_with(lambda check: "failed" if check in failed else "passed")
    assert [grade.points(task) for task in ("1a", "1b", "1c", "2a")] == [2.55, 0.6, 0.6, 0.9]
    assert "Ties are broken at random (costs 15%)" in feedback.text(grade)


def test_a_course_can_weigh_or_waive_any_check(monkeypatch):
    changes = {"table_ties": 0, "table_discount": 0.5, "table_end_of_game": 0.2}
    for check, weight in changes.items():
        monkeypatch.setitem(CHECK_WEIGHTS, check, weight)
    edits = [*MISTAKES["first of the ties"].edits, *MISTAKES["table discounts"].edits]
    found = objections(hand_in([*edits, *HINTS["table bootstraps at the end"].edits]), "table")
    assert [found[check].status for check in sorted(changes)] == ["failed", "failed", "hint"]
    assert Mark("Ann", list(found.values()), "").points("1a") == 0.9


def test_what_a_waived_check_blocks_is_left_to_a_person(monkeypatch):
    monkeypatch.setitem(CHECK_WEIGHTS, "table_epsilon", 0)
    found = objections(hand_in(MISTAKES["table never explores"].edits), "table")
    assert {verdict.status for verdict in found.values()} == {"hint", "not checked"}


@pytest.mark.parametrize(
    ("check", "weight", "words"), [("table_tie", 0, "mean table_ties"), ("dqn_loss", 10, "0 to 1")]
)
def test_a_weight_that_cannot_be_used_is_refused(monkeypatch, check, weight, words):
    monkeypatch.setitem(CHECK_WEIGHTS, check, weight)
    assert words in unsupported()[0]
    with pytest.raises(InputError, match=words):
        grade_of(hand_in([]))


def test_what_was_not_checked_does_not_look_like_a_zero():
    grade = grade_with(lambda check: "not checked" if "dqn" in check else "passed")
    assert (grade.total, grade.unchecked, grade.unchecked_points("2a")) == (5, 4, 4)
    assert "Task 2a: not checked" in feedback.text(grade) and "0 of" not in feedback.text(grade)
    assert "score" not in feedback.gradescope_tests(grade)[3]
