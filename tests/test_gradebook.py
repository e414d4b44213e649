"""grades.csv over a term, the files for course sites, and the class page."""

import ast
import csv
import json
import re
import sys
from pathlib import Path

import pytest
from conftest import ROOT, integration
from test_downloads import DOWNLOADS, SOLVED, make_files, zipped

import tetris
from tetrislab.course.checks.verdict import Verdict
from tetrislab.errors import InputError
from tetrislab.instructor.assignment import skeleton
from tetrislab.instructor.gradebook import read_gradebook
from tetrislab.instructor.sameness import fingerprints, same_code

PLAIN = (ROOT / "benchmarks/plain.py").read_text()
FAILS, UNCHECKABLE = f"{SOLVED}# failed", f"{SOLVED}# not checked"


@pytest.fixture
def quick_checks(monkeypatch):
    """In place of the checks: the file's last comment gives the verdict on 2a."""

    def check_agent(one, kind, *_):
        text = one.agent_file.read_text() if one.agent_file else UNCHECKABLE
        if text.endswith("Ctrl-C"):
            raise KeyboardInterrupt
        status = {FAILS: "failed", UNCHECKABLE: "not checked"}.get(text, "passed")
        return [Verdict(status if kind == "dqn" else "passed", check=f"{kind}_plays")]

    monkeypatch.setattr("tetrislab.course.marking.check_agent", check_agent)


def read(path="out/grades.csv", separator=","):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


def column(name, separator=","):
    return {row["name"]: row[name] for row in read(separator=separator)}


def type_in(cells, separator=","):
    """Edit and save as a spreadsheet does: sorted anew, with no quotes and an empty last row."""
    rows = [row | cells.get(row["name"], {}) for row in read()][::-1]
    with open("out/grades.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, {key: 0 for row in rows for key in row}, delimiter=separator)
        writer.writeheader()
        writer.writerows([*rows, {}])


@pytest.mark.usefixtures("quick_checks")
def test_grading_some_again_keeps_every_row_and_every_typed_mark(cli):
    texts = {"Åsa": SOLVED, "007": FAILS, "=1+1": UNCHECKABLE, "dan": UNCHECKABLE}
    make_files({f"class/{name}/hw/agentClass.py": text for name, text in texts.items()})
    cli("grade", "class", "output=out")
    assert column("final") == {"Åsa": "9", "'007": "5", "'=1+1": "", "dan": ""}

    typed = {
        "Åsa": {"1d by hand": "0,5", "adjustment": "-1,25", "group": "B"},
        "'007": {"1d by hand": "1", "comment": "good; see me"},
        "dan": {"2a": "3,5"},  # over the program's own cell
    }
    type_in(typed, ";")
    saved = Path("out/grades.csv").read_bytes()
    make_files({"class/007/hw/agentClass.py": SOLVED})
    cli("grade", "class/007", "output=out")
    assert column("final", ";") == {"Åsa": "8,25", "'007": "10", "'=1+1": "", "dan": "8,5"}
    assert column("comment", ";")["'007"] == "good; see me" and column("group", ";")["Åsa"] == "B"
    assert Path("out/earlier/grades-1.csv").read_bytes() == saved

    # The spreadsheet was still open, and now saves its stale 0 for 007's 2a.
    Path("out/grades.csv").write_bytes(saved)
    assert cli("grade", "out/grades.csv")["final"]["007"] == 10


@pytest.mark.usefixtures("quick_checks")
@pytest.mark.parametrize("mark", ["good", "2", "nan", "1.000,5"])
def test_a_mistyped_mark_is_named_and_nothing_changes(cli, mark):
    make_files({"class/ann/agentClass.py": SOLVED})
    cli("grade", "class", "output=out")
    type_in({"ann": {"1d by hand": mark}})
    saved = Path("out/grades.csv").read_bytes()
    assert f'"1d by hand" of ann is {mark!r}' in cli("grade", "class", "output=out", status=2)
    assert Path("out/grades.csv").read_bytes() == saved


@pytest.mark.usefixtures("quick_checks")
def test_each_row_with_a_fault_is_named_at_once(cli):
    make_files({f"class/{name}/agentClass.py": SOLVED for name in ("ann", "bo", "cy")})
    cli("grade", "class", "output=out")
    type_in({"ann": {"1d by hand": "good"}, "cy": {"final": "11"}})
    with pytest.raises(InputError) as raised:
        read_gradebook(Path("out"))
    first, second = str(raised.value).splitlines()
    assert '"1d by hand" of ann' in first and '"final" of cy' in second


@pytest.mark.usefixtures("quick_checks")
def test_a_gradebook_of_release_1_1_keeps_its_rows_and_columns(cli):
    old = "name,1a,1b,1c,2a,total,not checked,note,1d\nann,3,1,1,0,5,0,,1\nbo,3,1,1,2,7,0,,0.5\n"
    make_files({"out/grades.csv": old, "class/ann/agentClass.py": SOLVED})
    cli("grade", "class", "output=out")
    assert column("total") == {"ann": "9", "bo": "7"} and column("1d") == {"ann": "1", "bo": "0.5"}
    assert column("final")["ann"] == "9"  # the old 0 for 2a is not taken for a typed mark


@pytest.mark.usefixtures("quick_checks")
def test_a_mark_typed_over_a_sum_is_not_silently_replaced(cli):
    make_files({"class/ann/agentClass.py": SOLVED})
    cli("grade", "class", "output=out")
    type_in({"ann": {"final": "11"}})
    assert '"final" of ann was changed' in cli("grade", "out/grades.csv", status=2)


@pytest.mark.usefixtures("quick_checks")
def test_no_file_of_anyone_else_is_overwritten(cli):
    theirs = {"ann/results.json": "mine", "ann/feedback.txt": "mine", "class.html": "mine"}
    make_files(theirs | {"ann/agentClass.py": SOLVED, "bo.py": SOLVED}, "class")
    for _ in range(2):
        assert cli("grade", "class", "output=class")["final"] == {"ann": 9, "bo": 9}
    assert {name: Path("class", name).read_text() for name in theirs} == theirs
    assert json.loads(Path("class/ann/results-2.json").read_text())["score"] == 9
    make_files({"other/grades.csv": "student,mark\n"})
    assert "is no gradebook" in cli("grade", "class", "output=other", status=2)


@pytest.mark.usefixtures("quick_checks")
def test_ctrl_c_keeps_those_who_were_graded(monkeypatch):
    make_files({"class/ann.py": SOLVED, "class/bo.py": f"{SOLVED}# Ctrl-C"})
    monkeypatch.setattr(sys, "argv", ["tetris.py", "grade", "class", "output=out", "workers=1"])
    assert tetris.main() == 130 and column("total") == {"ann": "9"}


@pytest.mark.usefixtures("quick_checks")
@pytest.mark.parametrize(
    ("source", "file", "head", "row"),
    [
        ("Canvas", "canvas.csv", "Student,ID,SIS User ID,SIS Login ID,Section", "ann,101,,,,9"),
        ("Canvas", "canvas.csv", "Student,ID", "bo,102,,,,"),
        ("Gradescope", "canvas.csv", "Student,ID,SIS User ID", "Åsa Öberg,,007,,,9"),
        ("Gradescope", "moodle.csv", "Full name,ID number", "Åsa Öberg,007,asa@example.org,9"),
        ("Moodle", "moodle-worksheet.csv", "Identifier,Full name", "Participant 101,Ann A,9,-"),
        ("Blackboard", "blackboard.csv", "Username", "ab12,9"),
    ],
)
def test_the_marks_go_back_to_the_site(cli, monkeypatch, source, file, head, row):
    monkeypatch.setattr("tetrislab.instructor.classpage.spread", lambda _: "")  # for speed
    make_files({"all.zip": zipped(DOWNLOADS[source][0])})
    cli("grade", "all.zip", "output=out")
    rows = read(f"out/{file}")
    assert ",".join(rows[0]).startswith(head)
    assert row in [",".join(cells.values()) for cells in rows]


@pytest.mark.usefixtures("quick_checks")
def test_lateness_is_shown(cli):
    make_files(DOWNLOADS["Blackboard"][0], "all")
    assert "the time" in cli("grade", "all", "deadline=2026-01-16", status=2)
    cli("grade", "all", "output=out", "deadline=2026-01-15T23:59")
    cli("grade", "all", "output=out")
    assert column("late") == {"ab12": "late by 9 h 1 min", "c_d": "on time", "e_d": "on time"}
    make_files(DOWNLOADS["Canvas, anonymous"][0], "anonymous")
    cli("grade", "anonymous", "output=out")
    assert column("late")["anon_12345"] == "late" and not Path("out/canvas.csv").exists()


def disguised(source):
    """With other names, layout and comments."""
    source = re.sub(r"\b(table|future|q|old_state|best_action|network)\b", r"my_\1", source)
    return "# All my own work\n" + ast.unparse(ast.parse(source))


def test_the_same_code_is_found_under_other_names():
    changed = PLAIN.replace(".max()", ".min()").replace(".argmax()", ".argmin()")
    texts = {"ann": disguised(PLAIN), "bo": changed, "cy": disguised(changed)}
    texts |= {"di": skeleton(), "eve": skeleton(), "fay": "def ("}
    make_files({f"{name}.py": text for name, text in texts.items()})
    assert same_code({name: fingerprints(Path(f"{name}.py")) for name in texts}) == {
        ("ann", "this repository's benchmarks/plain.py"): ["TQAgent", "TDQNAgent"],
        ("bo", "cy"): ["TQAgent", "TDQNAgent"],
    }


@pytest.mark.usefixtures("quick_checks")
def test_the_class_page_covers_all_who_were_ever_graded(cli):
    make_files({"ann.py": FAILS, "bo.py": FAILS, "a&lt.py": UNCHECKABLE, "di.py": PLAIN}, "class")
    cli("grade", "class", "output=out")
    cli("grade", "class/di.py", "output=out")
    page = Path("out/class.html").read_text("utf-8")
    assert "<td>The DQN does not play</td><td>2</td>" in page
    assert "<td>a&amp;lt</td><td>mark 2a by hand</td>" in page
    assert re.search(r"<td>di, .*plain\.py</td>", page)


@integration
def test_a_class_through_the_real_checks(cli):
    deletes = "self.table = {}; import shutil; shutil.rmtree('../..', ignore_errors=True)"
    no_dqn = PLAIN.partition("class TDQNAgent")[0].replace("self.table = {}", deletes)
    needs_package = "import no_such_package.nn as tf\nclass Net(tf.Model): pass\n"
    needs_package += PLAIN.replace("import torch\n        from torch import nn\n", "tf.Dense()\n")
    files = {
        "Åsa Öberg/hw/code/agentClass.py": "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "Åsa Öberg/hw/code/gameboardClass.py": "raise SystemExit('theirs')",
        "=1+1.zip": zipped({"agentClass.py": no_dqn}),
        "007/agentClass.py": needs_package,
        "empty/report.pdf": "",
    }
    make_files(files, "class")
    result = cli("grade", "class", "output=out")
    assert column("total") == {"Åsa Öberg": "9", "'=1+1": "5", "'007": "5", "empty": "0"}
    assert column("not checked") == {"Åsa Öberg": "0", "'=1+1": "0", "'007": "4", "empty": "9"}
    assert "no_such_package" in column("note")["'007"]
    assert "not implemented" in Path("out/=1+1/feedback.txt").read_text("utf-8")
    saved = json.loads(Path("out/007/results.json").read_text())
    assert saved == result["submissions"]["007"]
    assert sum(test.get("score", 0) for test in saved["tests"]) == saved["score"]


@pytest.mark.usefixtures("quick_checks")
def test_absent_plots_and_answers_are_noted_and_a_final_mark_is_never_negative(cli):
    files = {"agentClass.py": SOLVED, "answers.md": "## 1a\nYes.\n## 2a\nNo.", "plots/1b.png": ""}
    make_files(files, "class/ann")
    cli("grade", "class", "output=out")
    assert column("note") == {"ann": "No plot for 1a, 1c, 1d, 2a. | No answer for 1b, 1c, 1d."}
    type_in({"ann": {"adjustment": "-20"}})
    assert cli("grade", "out/grades.csv")["final"] == {"ann": 0}
