"""Who handed in what: folders, zip files, and the downloads of course sites."""

import io
import os
import zipfile
from pathlib import Path

import pytest

from tetrislab.course.submissions import files_under
from tetrislab.course.unpacking import unpack
from tetrislab.errors import InputError
from tetrislab.instructor.assignment import skeleton
from tetrislab.instructor.downloads import find

SOLVED = "class TQAgent: pass\n"
OLD, NEW = f"{SOLVED}# old", f"{SOLVED}# new"
UUID = "0b1e5a52-7c1d-4f7e-9d55-3a2f6c8e4b10"
METADATA = """---
submission_1001:
  :submitters:
  - :name: Åsa Öberg
    :sid: '007'
    :email: asa@example.org
  - :name: "../Bo"
    :email: bo@example.org
  :created_at: 2026-01-15 10:30:00.123456000 -08:00
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess
    score: 0
"""


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_files(files, folder="."):
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content.encode() if isinstance(content, str) else content)


def found_in(*paths, layout=""):
    Path("scratch").mkdir(exist_ok=True)
    return find([*map(Path, paths)], Path("scratch"), Path("grades"), layout)


def graded(*paths, layout=""):
    """By student: the text of the file that is graded."""
    students = found_in(*paths, layout=layout).students
    return {s.name: s.agent_file and s.agent_file.read_text() for _, s in students}


def files_beside(submission):
    return {file.name: file.read_text() for file in submission.agent_file.parent.glob("*.*")}


DOWNLOADS = {
    "Canvas": (
        {
            "ann_101_9001_agentClass.py": OLD,
            "ann_101_9007_agentClass-1.py": NEW,
            "ann_101_9002_20260115_plot.png": "",
            "bo_102_text.html": "",
            "cy_103_9003_agentClass.py": OLD,
            "cy_103_9004_hw.zip": zipped({"hw/agentClass.py": NEW}),
            "cy_103_9005_plots.zip": zipped({"1a.png": ""}),
            "di_LATE_104_9010_hw.zip": zipped({"agentClass.py": OLD}),
            "di_LATE_104_9011_hw_fixed.zip": zipped({"agentClass.py": NEW}),
            "ed_107_9012_agentClass.py": NEW,
            "ed_107_9013_extras.zip": zipped({"plotting.py": ""}),
            "team_12_105_9006_agentClass.py": NEW,
            "team_13_106_9008_agentClass.py": NEW,
        },
        ["ann_101", "cy_103", "di_104", "ed_107", "team_12_105", "team_13_106"],
        ["bo_102"],
    ),
    "Canvas, anonymous": (
        {
            "anon_Ab3xZ_9876543_agentClass.py": NEW,
            "anon_Ab3xZ_9876544_network.py": "",
            "LATE_anon_12345_9876545_agentClass.py": NEW,
            "anon_Qq7rS_text.html": "",
        },
        ["anon_Ab3xZ", "anon_12345"],
        ["anon_Qq7rS"],
    ),
    "Moodle": (
        {
            "Ann A_101_assignsubmission_file_agentClass.py": NEW,
            "Ann A_101_assignsubmission_file_network.py": "",
            "Ann A_101_assignsubmission_onlinetext": "",
            "Ann A_102_assignsubmission_file_/hw.zip": zipped({"a.zip": zipped({"my.py": NEW})}),
            "Bo B_103_assignsubmission_onlinetext/onlinetext.html": "",
        },
        ["Ann A_101", "Ann A_102"],
        ["Bo B_103"],
    ),
    "Blackboard": (
        {
            "HW_3_ab12_attempt_2026-01-15-10-30-00_agentClass.py": OLD,
            "HW_3_ab12_attempt_2026-01-16-09-00-00_mine.py": NEW,
            "HW_3_c_d_attempt_2026-01-15-10-31-00_hw.zip": zipped({"hw\\agentClass.py": NEW}),
            "HW_3_e_d_attempt_2026-01-15-10-32-00.txt": "Name: Eve D (e_d)\n",
        },
        ["ab12", "c_d"],
        ["e_d"],
    ),
    "Gradescope": (
        {"export/submission_metadata.yml": METADATA, "export/submission_1001/agentClass.py": NEW},
        ["Åsa Öberg_007", "_._Bo_bo@example.org"],
        [],
    ),
    "a class, in folders": (
        {"hw3_2026_100234_ann/agentClass.py": NEW, "hw3_2026_100567_bo/code/agentClass.py": NEW},
        ["hw3_2026_100234_ann", "hw3_2026_100567_bo"],
        [],
    ),
    "a class, in zip files": (
        {f"hw3_{n}.zip": zipped({"agentClass.py": NEW}) for n in ("1002_ann", "1005_bo")},
        ["hw3_1002_ann", "hw3_1005_bo"],
        [],
    ),
    "a class, with dates": (
        {f"{name}_2026_0115_hw.py": NEW for name in ("ann", "bo")},
        ["ann_2026_0115_hw", "bo_2026_0115_hw"],
        [],
    ),
}


@pytest.mark.parametrize("path", ["all", "all.zip"])
@pytest.mark.parametrize("source", DOWNLOADS)
def test_each_student_comes_once_with_their_latest_upload(source, path):
    files, with_code, without_code = DOWNLOADS[source]
    make_files(files, "all")
    make_files({"all.zip": zipped(files)})
    assert graded(path) == dict.fromkeys(with_code, NEW) | dict.fromkeys(without_code)
    assert source.partition(",")[0] in found_in(path).layout


@pytest.mark.parametrize(
    ("source", "pattern", "name"),
    [
        ("Canvas", "ann_*", "ann_101"),
        ("Canvas", "di_*_fixed.zip", "di_104"),
        ("Canvas", "team_12_*", "team_12_105"),
        ("Moodle", "Ann A_102*", "Ann A_102"),
        ("Blackboard", "*ab12*", "ab12"),
        ("Gradescope", "export/submission_1001", "Åsa Öberg_007"),
    ],
)
def test_a_student_who_is_graded_alone_keeps_their_name(source, pattern, name):
    make_files(DOWNLOADS[source][0], "all")
    assert graded(*Path("all").glob(pattern))[name] == NEW


def test_canvas_files_get_their_own_names_back():
    uploads = {
        "ann_LATE_101_9001_agentClass.py": NEW,
        f"ann_LATE_101_9002_network-{UUID}.py": "network",
        "ann_LATE_101_9003_q-1.npy": "q",
        "ann_101_text.html": "text",
    }
    make_files(uploads, "all")
    ((student, submission),) = found_in("all").students
    assert (student.id, student.late) == ("101", "late")
    assert files_beside(submission) == {
        "agentClass.py": NEW, "network.py": "network", "q.npy": "q", "q-1.npy": "q",
        "text.html": "text",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["ann_7_31_hw.py", "bo_98765_12345678_hw.py"], ["7", "98765"]),
        (["ann_101_9001_1_hw.py", "bo_102_5_hw.py"], ["101", "102"]),
        (["team_12_LATE_105_9006_2026_hw.py", "team_13_106_text.html"], ["105", "106"]),
        (["ann_7_9001_2026_hw.py", "ann_7_9002_plot.png"], ["7"]),
    ],
)
def test_canvas_ids_come_from_each_name_and_not_from_the_others_sizes(names, ids):
    make_files(dict.fromkeys(names, SOLVED), "all")
    assert sorted(student.id for student, _ in found_in("all").students) == ids


def test_a_canvas_name_that_can_be_read_in_two_ways_is_asked_about():
    make_files({"ann_101_9001_2026_hw.py": SOLVED}, "all")
    with pytest.raises(InputError, match="from Canvas's user 101 or 9001"):
        found_in("all")


@pytest.mark.parametrize(
    ("names", "doubt"),
    [
        (["hw3_2026_1002_ann", "hw3_2026_1005_bo"], "2 solutions would all be hw3_2026's"),
        (["ann_2026_1115_hw", "bo_2026_1115_hw"], "two students would have one id"),
        (["ann_2026_1115_hw", "bo"], "bo.py is not named so"),
    ],
)
def test_names_that_only_look_like_canvas_are_asked_about(cli, names, doubt):
    make_files({f"{name}.py": SOLVED for name in names}, "all")
    assert doubt in cli("grade", "all", status=2)
    assert list(graded("all", layout="class")) == names
    assert "Canvas" in found_in("all", layout="canvas").layout


def test_a_file_uploaded_beside_a_zip_file_joins_the_code():
    make_files({"hw.zip": zipped({"hw/agentClass.py": NEW}), "strategy2b.pt": "weights"}, "c/ann")
    ((_, submission),) = found_in("c").students
    assert files_beside(submission) == {"agentClass.py": NEW, "strategy2b.pt": "weights"}


def test_a_students_zip_file_is_one_student():
    make_files({"ann.zip": zipped({"code/agentClass.py": NEW, "plots/1a.png": ""})})
    assert graded("ann.zip") == {"ann": NEW}


def test_a_bad_zip_file_harms_nobody_else(monkeypatch):
    monkeypatch.setattr("tetrislab.course.submissions.STUDENT_MB", 1)
    half = zipped({"zeros": bytes(600_000)})
    names = "../../../../out.py", f"{Path.cwd().as_posix()}/out.py", "..\\..\\..\\..\\out.py"
    zips = {
        "big.zip": zipped({"a.zip": half, "b.zip": half}),
        "cut.zip": zipped({"agentClass.py": NEW})[:40],
        "up.zip": zipped({"agentClass.py": NEW} | dict.fromkeys(names, "")),
        "venv.zip": zipped({"agentClass.py": NEW, "e/pyvenv.cfg": "", "e/x": bytes(2_000_000)}),
    }
    make_files(zips, "all")
    big, cut, up, venv = (submission for _, submission in found_in("all").students)
    assert "b.zip cannot be unpacked" in big.note and "limit" in big.note
    assert "cut.zip cannot be unpacked" in cut.note
    assert up.agent_file.read_text() == venv.agent_file.read_text() == NEW
    assert sorted(os.listdir()) == ["all", "scratch"] and not Path("scratch/out.py").exists()
    with pytest.raises(InputError, match=r"cut\.zip cannot be unpacked"):
        found_in("all/cut.zip")


def test_which_file_is_graded_is_never_a_silent_guess(cli):
    names = "a/draft/agentClass.py", "a/final/agentClass.py", "b/agentClass (1).py"
    names += "c/agentClass.py", "c/old/agentClass.py", "d/hw.ipynb"
    make_files(dict.fromkeys(names, ""), "class")
    a, b, c, d = (submission for _, submission in found_in("class").students)
    assert a.agent_file is None and "draft/agentClass.py, final/agentClass.py" in a.note
    assert b.agent_file.name == "agentClass (1).py"
    assert c.agent_file == Path("class/c/agentClass.py") and "not old/agentClass.py" in c.note
    assert d.agent_file is None and "hw.ipynb" in d.note
    assert "hw.ipynb" in cli("grade", "class/d/hw.ipynb", status=2)


def test_folders_as_students_and_instructors_leave_them():
    files = {
        "agentClass.py": skeleton(),
        "ann/agentClass.py": skeleton(),
        "ann/mine.py": NEW,
        "bob/hw/agentClass.py": NEW,
        "bob/hw.zip": zipped({"agentClass.py": OLD}),
        "cai/agentClass (1).py": NEW,
        **{f"cai/{name}.py": "" for name in ("network", "params", "plots")},
        "cai.zip": "",
        "dan/agentClass.py": skeleton(),
        "dan/solution.zip": zipped({"agentClass.py": NEW}),
        "eve.ipynb": "",
        "agentClass_fay.py": NEW,
        "gus/table.py": OLD,
        "gus/deep.py": "class TDQNAgent: pass",
        "gus/agent2b.py": "class TDQNAgent: pass",
    }
    make_files(files, "class")
    with pytest.raises(InputError, match="Add layout=student or layout=class"):
        graded("class")
    assert graded("class", layout="class") == {
        **dict.fromkeys(["ann", "bob", "cai", "dan", "agentClass_fay"], NEW),
        **{"agentClass": skeleton(), "eve": None, "gus": files["gus/deep.py"]},
    }
    assert [len(graded(f"class/{name}")) for name in ("bob", "cai", "gus")] == [1] * 3
    assert graded("class/ann", layout="student") == {"ann": NEW}


def test_a_virtual_environment_of_any_name_is_skipped():
    make_files({"ann/py/pyvenv.cfg": "", "ann/py/lib/a.py": "", "ann/utils/b.py": ""})
    assert list(files_under(Path("ann"))) == [Path("ann/utils/b.py")]


def test_a_file_saved_as_utf_16_is_named_as_such(cli):
    Path("mine.py").write_text(SOLVED, "utf-16")
    assert "save as UTF-8" in cli("agent_file=mine.py", status=2)


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_accents_survive_a_zip_file_that_does_not_name_its_encoding(encoding):
    name = "Åsa Ö.py".encode(encoding)
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("#" * len(name), "")
    Path("a.zip").write_bytes(Path("a.zip").read_bytes().replace(b"#" * len(name), name))
    unpack(Path("a.zip"), Path("out"), limit_mb=1)
    assert [file.name for file in Path("out").iterdir()] == ["Åsa Ö.py"]
