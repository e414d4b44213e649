"""The course from end to end: the handout, a variant of it, the hand-in and Gradescope."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from conftest import ROOT, integration, run_process
from test_downloads import make_files
from test_task2b import AGENT

import params
import tetrislab
from tetrislab.course.handin import UNANSWERED, finished_runs, gather
from tetrislab.instructor import assignment
from tetrislab.instructor.handout import autograder_files, student_files
from tetrislab.instructor.pictures import drop_figure, tiles_figure

PLAIN = (ROOT / "benchmarks/plain.py").read_text()
VARIANT = """
for task in "1a", "1b", "1c", "2a":
    PRESETS[task] = replace(PRESETS[task], N_row=5, max_tile_count=30, gamma=0.9)
    PRESETS[task] = replace(PRESETS[task], episode_count=min(PRESETS[task].episode_count, 2000))
    globals()[f"PARAM_TASK{task}"] = PRESETS[task]
POINTS = {"1a": 10, "1b": 5, "1c": 5, "1d": 0, "2a": 20, "2b": 4}
THRESHOLDS_2B = {10: 0.5, 200: 1}
COURSE_NOTES = "Due on 15 January. It costs $5."
"""


def tetris(folder, *words):
    result = run_process(*words, "--json", script="tetris.py", cwd=folder)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def untried(monkeypatch):
    monkeypatch.setattr("tetrislab.instructor.handout.try_tasks", lambda: None)  # for speed


def test_the_handout_holds_no_solution(cli, untried):
    seed = cli("handout", "out")["seed"]
    for picture in re.findall(r"!\[[^]]+\]\((readme.*?)\)", Path("out/README.md").read_text()):
        Path("out", picture).unlink()
    assert "not an empty folder" in cli("handout", "out", status=2)
    files = {
        p.relative_to("out").as_posix(): p.read_text("utf-8") for p in Path("out").rglob("*.*")
    }
    assert "human_player = 1" in files.pop("tetris.py")
    ours = (ROOT / "requirements.txt").read_text().splitlines()
    assert files.pop("requirements.txt").splitlines() == [r for r in ours if "pyyaml" not in r]
    written = {"agentClass.py", "README.md", "answers.md", "pytest.ini", "start.ipynb"}
    for name, text in files.items():
        assert name in written or text == (ROOT / name).read_text("utf-8"), name
        assert not re.search(r"(?i)after-?state|def epsilon_greedy|td_target", text), name
        assert str(seed) not in text
    course = json.loads((ROOT / "tests/data/course_games.json").read_text())
    assert f"begins {str(course['tile_sequence']['2'][:10])[1:-1]}." in files["README.md"]
    assert "These scores were measured" in files["README.md"]
    assert "There is no discount" in files["README.md"] and "= 7.6" in files["README.md"]
    assert "`epsilon_scale=50000` keeps exploration above 0.8" in files["README.md"]


def test_the_handout_cites_no_docs_since_it_has_none():
    assert not [name for name, text in student_files().items() if "docs/" in text]


def test_the_autograder_gets_exactly_the_instructors_versions(monkeypatch):
    installed = {"torch": "2.16.3+cu130", "NumPy": "2.5.7", "ruff": "1.0"}
    packages = [SimpleNamespace(name=name, version=v) for name, v in installed.items()]
    monkeypatch.setattr("tetrislab.instructor.handout.distributions", lambda: packages)
    files = autograder_files("h5py>=3\nnumpy>=2\n# ruff\ntorch>=2; python_version > '3'\n")
    assert files["versions.txt"] == "numpy==2.5.7\ntorch==2.16.3\n"


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
def test_gradescope_gets_results_even_if_the_run_dies():
    make_files({"run_autograder": autograder_files("")["run_autograder"], "source/no-python": ""})
    assert subprocess.run(["bash", "run_autograder"], capture_output=True).returncode
    assert "not your mark" in json.loads(Path("results/results.json").read_text())["output"]


def test_the_autograder_replaces_only_its_own_zip_file(cli, untried):
    cli("handout", "out")
    shutil.rmtree("out")
    cli("handout", "out")
    make_files({"new-autograder.zip": "mine"})
    assert "move it away" in cli("handout", "new", status=2) and not Path("new").exists()


def test_the_text_follows_the_rewards(monkeypatch):
    monkeypatch.setattr("gameboardClass.reward_for", lambda rows: -7 if rows < 0 else 3 * rows)
    text = assignment.readme()
    assert "the reward is -7." in text and "0, 3, 6, 9 or 12" in text
    assert "5 + 0.2 * (6 + 8 - 5) = 6.8" in text and "These scores were measured" not in text


@pytest.mark.parametrize(
    ("table", "key", "value", "cause"),
    [
        ("POINTS", "3a", 2, "POINTS needs exactly"),
        ("POINTS", "1d", "one", "POINTS"),
        ("THRESHOLDS_2B", 100, 2, "a share from 0 to 1"),
        ("CHECK_WEIGHTS", "table_tie", 0, "did you mean table_ties"),
        ("PRESETS", "2a", {"episode_count": 100}, "task 2a would never learn"),
        ("PRESETS", "1b", {"N_row": 6}, "N_row of task 1a"),
        ("PRESETS", "2b", {"agent": "table"}, "2b needs agent=dqn"),
        ("PRESETS", "1d", {"epsilon": 2}, "epsilon=2 is out of range"),
    ],
)
def test_a_course_that_cannot_be_graded_is_refused(cli, monkeypatch, table, key, value, cause):
    entries = getattr(params, table)
    monkeypatch.setitem(
        entries, key, replace(entries[key], **value) if table == "PRESETS" else value
    )
    assert cause in cli("handout", "out", status=2) and not os.listdir()


def test_a_variant_whose_optimum_cannot_be_found_is_refused(cli, monkeypatch):
    for task in "1a", "1b", "1c":
        large = replace(params.PRESETS[task], N_row=5, N_col=5, max_tile_count=40)
        monkeypatch.setitem(params.PRESETS, task, large)
    assert "too large for solve" in cli("handout", "out", status=2) and not os.listdir()


def test_a_board_that_solve_cannot_follow_is_refused(cli, monkeypatch):
    monkeypatch.setattr("gameboardClass.reward_for", lambda rows: 3 * rows)
    said = cli("handout", "out", status=2)
    assert "question 1a" in said and "rules.py" in said and not os.listdir()


def test_the_text_follows_the_weights(monkeypatch):
    assert "Failing it costs" not in assignment.readme()
    monkeypatch.setitem(params.CHECK_WEIGHTS, "table_ties", 0)
    assert "| `TQAgent`: Ties are broken at random | 0% of the task |" in assignment.readme()


def test_the_text_follows_the_sequences_seed(monkeypatch):
    monkeypatch.setitem(params.PRESETS, "1a", replace(params.PRESETS["1a"], sequence_seed=1))
    draws = random.Random(1)
    assert f"begins {str([draws.randint(0, 3) for _ in range(10)])[1:-1]}." in assignment.readme()


def test_the_pictures_follow_the_game(monkeypatch):
    monkeypatch.setitem(params.PRESETS, "1a", replace(params.PRESETS["1a"], N_col=6))
    monkeypatch.setattr("gameboardClass.reward_for", lambda rows: 3 * rows)
    after = drop_figure().axes[-1]
    assert after.get_title().endswith("reward 6") and len(after.patches) == 4 * 6
    assert [len(axes.patches) for axes in tiles_figure().axes] == [24, 19 * 4]  # cells


def test_the_hand_in_takes_each_linked_figure_or_lists_it():
    answers = (
        '![a](runs/sweep/plot.png "Seeds") (see [b](<runs/my plot (1).PNG>)) ![c](./mine.png)\n'
        '<img src="runs/a%20b.svg"> ![d](runs/gone.png) ![e](https://example.org/e.png)\n'
        "[f]: runs/sweep/plot.png"
    )
    names = "runs/sweep/plot.png", "runs/my plot (1).PNG", "mine.png", "runs/a b.svg"
    make_files({name: name for name in [*names, "runs/other.png", "readme-pictures/tiles.png"]})
    make_files({"answers.md": answers})
    files, missing = gather(Path())
    text = files.pop("answers.md").decode()
    links = re.findall(r'figures/[^ ">)]+|mine.png', text)
    assert [files[unquote(link)].decode() for link in links] == [*names, names[0]]
    assert {content.decode() for content in files.values()} == set(names)
    assert [line.split(",")[0] for line in missing if "links to" in line] == ["runs/gone.png"]


@pytest.mark.parametrize(
    ("settings", "is_taken"),
    [({}, True), ({"episode_count": 20}, False), ({"alpha": 0.5}, False)],
)
def test_a_short_run_will_do_for_1d(monkeypatch, settings, is_taken):
    monkeypatch.setattr("tetrislab.course.handin.SHORT_RUN", 30)
    tetrislab.train("1d", output="runs/d.h5", **{"episode_count": 30} | settings)
    assert ("1d" in finished_runs(Path())) == is_taken


def test_the_hand_in_takes_each_tasks_latest_real_run_and_names_what_is_missing():
    answers = assignment.answers().replace(UNANSWERED, "Because.", 3)
    files = {"agentClass.py": PLAIN, "agent2b.py": AGENT, "answers.md": answers, "tetris.py": ""}
    make_files(files | {"plots/1c.pdf": "mine", "table.pkl": bytes(6_000_000), "own.h5": "?"})
    tetrislab.train("1a", agent_file=".", seed=1, output="runs/a.h5")
    tetrislab.train("1b", episode_count=5, output="runs/b.h5")
    files, missing = gather(Path())
    assert sorted(files) == [
        "agent2b.py",
        "agentClass.py",
        "answers.md",
        "plots/1a.png",
        "plots/1c.pdf",
    ]
    assert [line.partition(":")[0] for line in missing] == [
        "table.pkl is left out, since it has more than 5 MB.",
        *(f"The plot for {task}" for task in ("1b", "1d", "2a", "2b")),
        "Your answers for 1d, 2a, 2b",
        "Your strategy for 2b",
    ]
    assert "train param_set=1b" in missing[1]

    for_the_dqn = "import torch.nn.functional as F\nprint(len(dir(F)))\nRATE = np.e\n"
    make_files({"agentClass.py": "# A comment\n" + PLAIN.replace("Adam(", "SGD(") + for_the_dqn})
    assert gather(Path())[1] == missing
    make_files({"agentClass.py": PLAIN.replace("self.state].max()", "self.state].mean()")})
    assert gather(Path())[1][1].startswith("A new plot for 1a")


@integration
def test_a_variant_from_params_to_the_marks():
    shutil.copytree(ROOT / "tetrislab", "course/tetrislab")
    for file in [*ROOT.glob("*.py"), ROOT / "requirements.txt", ROOT / "pyproject.toml"]:
        shutil.copy(file, "course")
    Path("course/params.py").write_text((ROOT / "params.py").read_text() + VARIANT)
    tetris("course", "handout", "../out")
    text = Path("out/README.md").read_text()
    assert "It costs $5." in text and "| 1a | 10 | 5x4 | 30, small, fixed |" in text
    assert "no discount" not in text and "(10 + 0.9 * 8 - 5) = 7.44" in text
    assert "| 10 | 2 |\n| 200 | 4 |" in text
    assert Path("out/agentClass.py").read_text().count("gamma: float = 0.9") == 2

    bands = json.loads(Path("out/tetrislab/runs/bands.json").read_text())
    assert [band["measured_with"]["N_row"] for band in bands] == [5, 5, 5, 8]  # and none for 2a

    obeys = PLAIN.replace("reward + future", "reward + 0.9 * future")
    obeys = obeys.replace("torch.where(done, 0, future)", "torch.where(done, 0, 0.9 * future)")
    make_files({"class/original.py": PLAIN, "class/obeys.py": obeys, "out/agentClass.py": obeys})
    assert tetris("out", "grade", ".")["score"] == 40
    final = tetris("course", "grade", "../class/original.py", "output=../grades")
    failed = re.findall(r"FAILED +(.*)", Path("grades/original/feedback.txt").read_text())
    assert final["score"] < 40 and len(failed) == 2
    assert all("counts as much as" in line for line in failed)


@integration
def test_a_students_first_steps(cli, untried):
    cli("handout", "out")
    presses = (
        "import pygame, tetris; from tetrislab.views.window import Window; draw = Window.draw\n"
        "from pygame.event import Event\n"
        "keys = [Event(pygame.QUIT), Event(pygame.KEYDOWN, key=pygame.K_SPACE)]\n"
        "Window.draw = lambda w: (draw(w), keys and pygame.event.post(keys.pop()))\n"
        "tetris.main()"
    )
    assert json.loads(run_process(presses, "--json", script="-c", cwd="out").stdout)["moves"] == 1
    checks = run_process("pytest", script="-m", cwd="out")
    assert "is not implemented" in checks.stdout and "passed" not in checks.stdout
    untrained = run_process("human_player=0", script="tetris.py", cwd="out")
    assert untrained.returncode == 2 and "not implemented" in untrained.stderr

    Path("out/q.npy").write_text("trained for hours")
    saving = 'np.save(__file__.replace("agentClass.py", "q.npy"), 0); raise SystemExit(0)'
    Path("out/agentClass.py").write_text(PLAIN.replace("raise SystemExit(0)", saving))
    tetris("out", "sweep", "seeds=1", "episode_count=20")
    assert run_process("pytest", "-m", "task1a", script="-m", cwd="out").returncode == 0
    assert Path("out/q.npy").read_text() == "trained for hours"


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
@integration
def test_a_hand_in_gets_the_same_mark_on_gradescope_as_from_grade(cli, untried):
    with zipfile.ZipFile(cli("handout", "out", "seed=7")["autograder"]) as archive:
        archive.extractall("autograder/source")
    make_files({"agentClass.py": PLAIN, "agent2b.py": PLAIN}, "out")
    assert tetris("out", "param_set=1a", "human_player=0")["mean_last_100"] > 10
    short = "agent_file=agent2b.py", "episode_count=2", "output=strategy2b.h5"
    tetris("out", "param_set=2b", "human_player=0", *short)
    handed_in = tetris("out", "handin")
    assert {"plots/1a.png", "plots/2b.png", "strategy2b.h5"} <= set(handed_in["files"])
    assert handed_in["results"]["score"] == 9 and "leaderboard" in handed_in["results"]

    # setup.sh as it is, with this environment in place of the one that it would install.
    os.symlink(sys.prefix, "autograder/source/.venv")
    script = Path("autograder/source/setup.sh").read_text()
    self_test = ["bash", "-ec", script[script.index("# The build fails") :]]
    shutil.copytree("autograder/source", "broken", symlinks=True)
    make_files({"broken/self-test/agentClass.py": "import no_such_package; no_such_package.go()"})
    assert (
        b"self-test failed" in subprocess.run(self_test, cwd="broken", capture_output=True).stderr
    )
    subprocess.run(self_test, cwd="autograder/source", check=True)
    assert not any("td_target" in f.read_text("utf-8") for f in Path("autograder").rglob("*.py"))
    shutil.copy("autograder/source/run_autograder", "autograder")

    def on_gradescope():
        subprocess.run(["bash", "autograder/run_autograder"], check=True)
        return json.loads(Path("autograder/results/results.json").read_text())

    make_files({"autograder/submission/report.pdf": ""})
    assert "No agentClass.py among: report.pdf" in on_gradescope()["output"]
    shutil.unpack_archive("out/handin.zip", "autograder/submission")
    there, here = on_gradescope(), cli("grade", "out/handin.zip", "seed=7")
    assert there["score"] == 9 and there | {"output": ""} == here | {"output": ""}
