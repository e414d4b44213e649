"""What a student sees while debugging: frames, printed lines, the debugger, and early results."""

import os
import threading
import time
from pathlib import Path

import psutil
import pytest
from cases import case
from conftest import ROOT, integration, run_process
from mistakes import LEARN, MISTAKES, planted
from verdicts import objections, saved, subject_of

from tetrislab.course.containment import Limits
from tetrislab.course.grade import grade
from tetrislab.course.marking import check_agent
from tetrislab.course.submissions import of_student
from tetrislab.errors import InputError

PRINTS = [LEARN, f"print('\\x1b[31mreward', reward, '\\x1b[0m'); {LEARN}"]
STOPS = [LEARN, f"breakpoint(); {LEARN}"]


def run_pytest(file, *words, typed=""):
    words = "pytest", ROOT / "tetrislab/course/checks", f"--agent-file={file}", *words
    return run_process(
        *words, "-x", "-m", "task1a", "-p", "no:cacheprovider", script="-m", input=typed
    )


def test_an_error_is_shown_once_with_the_students_frames():
    found = objections(case("table_error_in_function"), "table")
    (failed,) = [verdict for verdict in found.values() if verdict.status in ("failed", "hint")]
    assert failed.title == "TQAgent runs without an error"
    frames = [line.split()[-1] for line in failed.example.splitlines() if "File" in line]
    assert frames == ["fn_turn", "fn_reinforce", "helper"] and "self.Q[s[0]]" in failed.example


def test_no_colour_code_reaches_the_feedback():
    file = saved(planted([LEARN, "print('\\x1b[1mhere'); raise ValueError('\\x1b[31mred')"]))
    verdict = subject_of(file, "table").verdict("table_plays")
    assert verdict.printed == "here\n" and "ValueError: red" in verdict.happened


def test_grade_checks_one_task_shows_what_was_printed_and_leaves_nothing(capsys):
    file = saved(planted([*MISTAKES["table discounts"].edits, *PRINTS, *STOPS]))
    before = sorted(Path().rglob("*"))
    result = grade(file.parent, param_set="PARAM_TASK1a", workers=1)
    shown = capsys.readouterr().out
    assert [(test["name"], test["score"]) for test in result["tests"]] == [("Task 1a", 2.7)]
    assert shown.count("FAILED") == shown.count("breakpoint() is skipped") == 1
    assert "reward -100" in shown and "\x1b" not in shown and "TDQNAgent" not in shown
    assert sorted(Path().rglob("*")) == before


def test_a_task_that_has_no_checks_is_refused():
    with pytest.raises(InputError, match="a person marks task 1d"):
        grade(saved(planted([])), param_set="1d")


@integration
def test_a_failure_is_known_and_the_wait_announced_before_the_long_training():
    news, cancelled = [], threading.Event()

    def show(kind, item):
        news.append(item)
        if isinstance(item, str):
            cancelled.set()

    submission = of_student(case("dqn_broadcasts"))
    check_agent(submission, "dqn", Limits(100, 4000, 100), cancelled, show=show)
    notice = next(number for number, item in enumerate(news) if isinstance(item, str))
    assert "now trains" in news[notice]
    assert [item.check for item in news[:notice] if item.status == "failed"] == ["dqn_target"]
    assert news[notice + 1 :] == []


@integration
def test_no_agent_runs_on_after_an_interruption(monkeypatch):
    def interrupted(*_):
        time.sleep(1)
        raise KeyboardInterrupt

    def check(submission, kind, *more):
        return interrupted() if kind == "table" else check_agent(submission, kind, *more)

    monkeypatch.setattr("tetrislab.course.marking.check_agent", check)
    with pytest.raises(KeyboardInterrupt):
        grade(saved(planted([])), workers=2)
    assert not any("dqn" in child.cmdline() for child in psutil.Process().children())


@integration
def test_pdb_stops_in_the_students_frame_in_the_real_file():
    file = case("table_error_in_function")
    shown = run_pytest(file, "--pdb", typed="p 'tile ' + str(type(s[1]))\nq\n").stdout
    assert f"> {file}(".lower() in shown.lower() and "tile <class 'int'>" in shown
    assert "conftest.py" not in shown


@integration
def test_breakpoint_and_print_work_under_pytest():
    stopped = run_pytest(saved(planted(STOPS)), typed="p 'alpha ' + str(self.alpha)\nq\n").stdout
    assert "alpha 0.2" in stopped and "Quitting debugger" in stopped
    file = saved(planted([*MISTAKES["table discounts"].edits, *PRINTS]))
    shown = run_pytest(file).stdout
    assert "multiplied by 0.99" in shown and "reward -100" in shown
    assert set(os.listdir(file.parent)) <= {"agentClass.py", "__pycache__"}
