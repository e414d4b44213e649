"""grades.csv over a term, the files for course sites, and the class page."""

import ast
import csv
import json
import os
import re
import shutil
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import ROOT, integration
from test_downloads import DOWNLOADS, SOLVED, make_files, zipped

import params
import tetris
from tetrislab.course.checks.verdict import Verdict
from tetrislab.course.points import Score
from tetrislab.errors import InputError
from tetrislab.instructor.appeal import appeal
from tetrislab.instructor.assignment import skeleton
from tetrislab.instructor.gradebook import read_gradebook
from tetrislab.instructor.sameness import fingerprints, same_work
from tetrislab.settings import SHIPPED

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
    monkeypatch.setattr("tetrislab.instructor.classpage.picture", lambda *_: "")  # for speed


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
        ("Gradescope", "canvas.csv", "Student,ID,SIS User ID", "Åsa Öberg,,007,,,9"),
        ("Gradescope", "moodle.csv", "Full name,ID number", "Åsa Öberg,007,asa@example.org,9"),
        ("Blackboard", "blackboard.csv", "Username", "ab12,9"),
    ],
)
def test_the_marks_go_back_to_the_site(cli, source, file, head, row):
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
    assert same_work({name: fingerprints(Path(f"{name}.py")) for name in texts}) == {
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
    assert "<td>a&amp;lt</td><td>2a</td>" in page
    assert '<a href="a%26lt/feedback.txt">' in page
    assert re.search(r"<td>di, .*plain\.py</td>", page)


@pytest.mark.usefixtures("quick_checks")
def test_only_those_with_an_undecided_task_need_a_person(cli):
    files = {"ann_LATE_101_1_agentClass.py": FAILS, "ann_LATE_101_2_answers.md": ""}
    make_files(files | {"bo_102_3_hw.py": UNCHECKABLE, "cy_103_4_hw.py": UNCHECKABLE}, "all")
    cli("grade", "all", "output=out")
    type_in({"cy_103": {"2a by hand": "2"}})
    cli("grade", "out/grades.csv")
    part = Path("out/class.html").read_text("utf-8").split("<h2>")[1]
    assert part.startswith("Who needs") and re.findall(r"<tr><td>(\w+)", part) == ["bo_102"]


def test_equal_strategy_files_are_found_ours_among_them():
    texts = {"ann": b"1", "bo": b"1", "cy": b"2", "di": SHIPPED.read_bytes()}
    make_files({f"{name}/strategy2b.h5": text for name, text in texts.items()})
    assert same_work({name: fingerprints(Path(name)) for name in texts}) == {
        ("ann", "bo"): ["strategy2b.h5"],
        ("di", "this repository's strategy for 2b"): ["strategy2b.h5"],
    }


CANVAS = {"ann_101_5001_agentClass.py": SOLVED, "bob_LATE_102_5002_agentClass.py": FAILS}


@pytest.mark.usefixtures("quick_checks")
def test_grading_a_mended_folder_changes_only_the_marks(cli):
    make_files(CANVAS, "all")
    cli("grade", "all", "output=out")
    make_files({"bob_102/agentClass.py": SOLVED})
    cli("grade", "bob_102", "output=out")
    assert column("late") == {"ann_101": "", "bob_102": "late"}
    assert {r["ID"]: r["Tetris"] for r in read("out/canvas.csv")[1:]} == {"101": "9", "102": "9"}
    assert Path("out/bob_102/as-graded/agentClass.py").read_text() == SOLVED
    (earlier,) = Path("out/earlier").glob("bob_102*.zip")
    assert zipfile.ZipFile(earlier).read("agentClass.py").decode() == FAILS


@pytest.mark.usefixtures("quick_checks")
def test_canvas_gets_no_byte_order_mark_no_empty_mark_and_no_stale_one(cli):
    make_files(CANVAS | {"cy_103_5003_agentClass.py": UNCHECKABLE}, "all")
    cli("grade", "all", "output=out")
    assert Path("out/canvas.csv").read_bytes().startswith(b'"Student"')
    assert [row["ID"] for row in read("out/canvas.csv")] == ["", "101", "102"]
    make_files(dict.fromkeys(CANVAS, UNCHECKABLE), "all")
    cli("grade", "all", "output=out")
    assert not Path("out/canvas.csv").exists()


WORKSHEET = """Identifier,Full name,Status,Group,Grade,Last modified (grade)
Participant 7,Zoe Z,Submitted,Team Blue,,-
Participant 8,Ann O'Neil,Submitted,Team Red,3.00,"Monday, 4 January 2027, 9:00"
Participant 9,Bo B,Submitted,Team Red,,-
"""


def filled_in(cli, folders, worksheet, *options):
    make_files({f"all/{name}_assignsubmission_file/agentClass.py": SOLVED for name in folders})
    make_files({"site.csv": worksheet})
    cli("grade", "all", "output=out")
    assert [file.name for file in Path("out").glob("*.csv")] == ["grades.csv"]
    remarks = cli("grade", "out/grades.csv", "worksheet=site.csv", *options)["remarks"]
    return [list(row.values()) for row in read("out/to-import.csv")], remarks


@pytest.mark.usefixtures("quick_checks")
def test_a_moodle_teams_mark_goes_to_its_members(cli):
    rows, remarks = filled_in(cli, ["Team Red_7"], WORKSHEET)
    assert [(row[0], *row[4:]) for row in rows] == [
        ("Participant 8", "9", "Monday, 4 January 2027, 9:00"),
        ("Participant 9", "9", "-"),
    ]
    assert remarks == ["The row of Participant 7, Zoe Z fits no graded student."]


@pytest.mark.usefixtures("quick_checks")
def test_a_worksheet_in_another_language_keeps_its_headers(cli):
    german = WORKSHEET.replace("Group,Grade", "Gruppe,Bewertung").replace("Participant ", "Nr.")
    rows, remarks = filled_in(cli, ["Team Red_7", "Ann ONeil_8"], german, "mark_column=Bewertung")
    assert [(row[0], row[4]) for row in rows] == [("Nr.8", "9")]
    assert "Team Red_7 fits no row." in remarks
    words = "grade", "out/grades.csv", "worksheet=site.csv"
    assert "Gruppe, Bewertung" in cli(*words, status=2)
    remarks = cli(*words, "mark_column=Bewertung", "group_column=Gruppe")["remarks"]
    assert "The row of Nr.8, Ann O'Neil fits Ann ONeil_8 and Team Red_7." in remarks
    assert [row["Identifier"] for row in read("out/to-import.csv")] == ["Nr.9"]


@pytest.mark.usefixtures("quick_checks")
def test_canvass_own_export_is_filled_in(cli):
    export = 'Student,ID,Quiz (1),Tetris (2)\nPoints Possible,,5,12\n"B, Bob",102,4,\n'
    make_files({f"all/{name}": text for name, text in CANVAS.items()} | {"site.csv": export})
    cli("grade", "all", "output=out")
    assert "ann_101 fits no row." in cli("grade", "out/grades.csv", "worksheet=site.csv")["remarks"]
    assert [list(row.values()) for row in read("out/to-import.csv")] == [
        ["B, Bob", "102", "4", "5"]
    ]


@pytest.mark.usefixtures("quick_checks")
@pytest.mark.parametrize(
    ("table", "key", "value", "cause"),
    [
        (params.POINTS, "2a", 92, "its POINTS is"),
        (params.THRESHOLDS_2B, 900, 1, "its THRESHOLDS_2B is"),
        (params.CHECK_WEIGHTS, "table_ties", 0, "its CHECK_WEIGHTS is {}"),
        (
            params.PRESETS,
            "1a",
            replace(params.PARAM_TASK1a, sequence_seed=1),
            "sequence_seed of 1a",
        ),
        (params.PRESETS, "2b", replace(params.PARAM_TASK2b, N_row=9), "its N_row of 2b is 8"),
    ],
)
def test_the_gradebook_of_another_course_is_refused(cli, monkeypatch, table, key, value, cause):
    make_files(CANVAS, "all")
    cli("grade", "all", "output=out")
    before = Path("out/canvas.csv").read_bytes()
    monkeypatch.setitem(table, key, value)
    assert cause in cli("grade", "out/grades.csv", status=2)
    assert cause in cli("grade", "all", "output=out", status=2)
    assert Path("out/canvas.csv").read_bytes() == before


@pytest.mark.usefixtures("quick_checks")
def test_a_gradebook_of_release_2_1_opens_whole_but_only_with_its_own_points(cli, monkeypatch):
    shutil.unpack_archive(ROOT / "tests/data/gradebook-2.1.zip", "out")
    with monkeypatch.context() as patch:
        patch.setitem(params.POINTS, "2a", 92)
        assert "another course" in cli("grade", "out/grades.csv", status=2)
    before, feedback = read(), Path("out/bob_102/feedback.txt").read_text("utf-8")
    for _ in range(2):
        assert cli("grade", "out/grades.csv")["final"] == {"ann_101": 6, "bob_102": 3.3}
    assert read() == before and [row["ID"] for row in read("out/canvas.csv")] == ["", "101", "102"]
    renewed = Path("out/bob_102/feedback.txt").read_text("utf-8")
    assert renewed.endswith(feedback) and renewed.count("Final mark: 3.3 of 12") == 1
    assert "holds no code" in cli("appeal", "out/bob_102", status=2)


@pytest.mark.usefixtures("quick_checks")
def test_each_gradebook_draws_its_own_games_and_keeps_them(cli, monkeypatch):
    seeds = []
    monkeypatch.setattr(
        "tetrislab.course.task2b.score", lambda _, seed, *__: seeds.append(seed) or Score("")
    )
    make_files({"ann/agentClass.py": SOLVED})
    for words in ["output=a"], ["output=a"], ["output=b"], ["output=c", "seed=5"]:
        cli("grade", "ann", *words)
    cli("appeal", "a/ann")
    assert seeds[0] == seeds[1] == seeds[4] != seeds[2] and seeds[3] == "5"
    assert "has seed=5" in cli("grade", "ann", "output=c", "seed=6", status=2)


@pytest.mark.usefixtures("quick_checks")
def test_an_appeal_gives_the_same_mark_from_the_students_folder_alone(cli, capsys):
    make_files({"ann.py": FAILS, "bo.py": SOLVED, "rows.py": ""}, "class")
    cli("grade", "class", "output=out", "time_limit=77")
    shutil.rmtree("class")
    assert sorted(os.listdir("out/ann/as-graded")) == ["ann.py", "rows.py"]
    assert cli("appeal", "out/ann")["score"] == 5 and "time_limit=77" in appeal("out/ann").lines[-1]
    make_files({"out/ann/as-graded/ann.py": SOLVED})
    assert not cli("appeal", "out/ann", status=1)["same"] and column("total")["ann"] == "5"


@pytest.mark.usefixtures("quick_checks")
def test_the_feedback_has_the_final_mark_and_what_was_typed(cli):
    make_files({"class/ann.py": FAILS, "class/bo.py": UNCHECKABLE})
    cli("grade", "class", "output=out")
    type_in({"ann": {"2a by hand": "1.5", "adjustment": "-1", "comment": "Late.", "mine": "Shh"}})
    cli("grade", "out/grades.csv")
    text = Path("out/ann/feedback.txt").read_text("utf-8")
    assert text.startswith("Final mark: 5.5 of 12") and "Shh" not in text
    for line in "Task 2a: 1.5 of 4, given by a person", "Adjustment: -1", "Comment: Late.":
        assert line in text
    assert Path("out/bo/feedback.txt").read_text("utf-8").startswith("Final mark: not decided")


@pytest.mark.usefixtures("quick_checks")
def test_the_marks_of_one_task_never_enter_a_gradebook(cli):
    make_files({"ann/agentClass.py": SOLVED})
    assert cli("grade", "ann", "param_set=1a")["score"] == 3 and os.listdir() == ["ann"]
    assert "no gradebook" in cli("grade", "ann", "param_set=1a", "output=out", status=2)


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
