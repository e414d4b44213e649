"""Runs lose nothing: checkpoints, stops, kills, full disks, and resuming."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from conftest import ROOT, integration, run_process

from tetrislab.runs import session, training
from tetrislab.saving.runfile import read_run

SMALL = {
    "table": "param_set=1c epsilon_scale=40",
    "compiled": "param_set=1c epsilon_scale=40 agent=compiled",
    "dqn": "param_set=2a replay_buffer_size=60 epsilon_scale=30 sync_target_episode_count=7",
    "afterstate": "param_set=2b N_row=6 N_col=5 replay_buffer_size=100 batch_size=16 hidden=16"
    " practice_games=8 max_tile_count=6",
}
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")


def contents(path):
    run = read_run(path, ("strategy", "training", "proof"))
    arrays = {
        name: [array[field].tobytes() for field in array.dtype.names or ()] or array.tobytes()
        for name, array in run.arrays.items()
    }
    return run.params, run.reward_tots.tolist(), run.milestones.tolist(), run.results, arrays


def start(*words):
    command = [sys.executable, str(ROOT / "tetris.py"), *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("kind", SMALL)
def test_resuming_equals_an_unbroken_run(cli, kind):
    words = SMALL[kind].split()
    cli(*words, "seed=4", "episode_count=60", "output=whole.h5")
    cli(*words, "seed=4", "episode_count=28", "output=parts.h5")
    cli("resume=parts.h5", "episode_count=45")
    cli("resume=parts.h5", "episode_count=60")
    assert contents("parts.h5") == contents("whole.h5")
    cli(*words, "seed=5", "episode_count=60", "output=other.h5")
    assert contents("other.h5")[4] != contents("whole.h5")[4]


def test_the_file_is_readable_with_h5py_alone_and_the_plot_lies_beside_it(cli):
    result = cli("param_set=1a", "seed=7", "output=rün one/my run.h5")
    with h5py.File("rün one/my run.h5") as file:
        assert file["reward_tots"][-100:].mean() == result["mean_last_100"]
        assert (file.attrs["seed"], file.attrs["format_version"]) == (7, 3)
        table = file["strategy/q_table"]
        assert table["states"][0].tolist() == [0, 0, 0, 0, 3]
        assert table["values"][table["rows"][0]].max() > 0
    assert Path("rün one/my run.png").read_bytes().startswith(b"\x89PNG")


def test_saves_at_the_courses_checkpoints(cli, monkeypatch):
    saved = []
    monkeypatch.setattr(session, "write_run", lambda _, run: saved.append(len(run.reward_tots)))
    now, advance = [0], training.Training.advance

    def slowly(self, until):
        advance(self, until)
        now[0] += 3 * (self.episode in training.CHECKPOINTS)

    monkeypatch.setattr(session, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(training.Training, "advance", slowly)
    cli("param_set=1b", "episode_count=12000", "max_tile_count=3")
    assert saved == [0, 1000, 2000, 5000, 10_000, 12_000]


def test_no_run_is_overwritten(cli):
    assert cli("episode_count=5")["file"] != cli("episode_count=5")["file"]
    cli("episode_count=5", "output=a.h5")
    before = Path("a.h5").read_bytes()
    assert "already exists" in cli("output=a.h5", status=2)
    assert "already exists" in cli("solve", "output=a.h5", status=2)
    assert Path("a.h5").read_bytes() == before


def test_a_tabular_run_imports_neither_torch_nor_pygame():
    code = "import sys, tetris; tetris.main(); print({'torch', 'pygame'} & set(sys.modules))"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    assert run_process(code, script="-c", env=environment).stdout.splitlines()[-1] == "set()"


@integration
@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_says_how_to_go_on(cli, number):
    process = start("param_set=1c", "seed=2", "episode_count=5e6", "output=a b.h5")
    wait_for(lambda: Path("a b.h5").exists())
    assert "another run" in cli("resume=a b.h5", status=2)
    process.send_signal(number)
    assert "'resume=a b.h5'" in process.communicate()[0]
    assert process.returncode == 128 + number
    total = f"episode_count={len(read_run('a b.h5').reward_tots) + 100}"
    cli("resume=a b.h5", total)
    cli("param_set=1c", "seed=2", total, "output=whole.h5")
    assert contents("a b.h5") == contents("whole.h5")


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "kills"), [("table", 50), ("dqn", 8), ("afterstate", 8)])
def test_the_file_survives_kills_at_random_moments(cli, kind, kills):
    # Saving all the time makes it likely that a kill falls in the middle of a save.
    code = "import tetris, tetrislab.runs.session as s; s.SECONDS_BETWEEN_SAVES = s.PATIENCE = 0"
    code += "; tetris.main()"
    words = [*SMALL[kind].split(), "seed=3"]
    cli(*words, "episode_count=1", "output=a.h5")
    moments, done = random.Random(0), 0
    for _ in range(kills):
        written = Path("a.h5").stat().st_mtime_ns
        command = [sys.executable, "-c", code, "resume=a.h5", "episode_count=1e7"]
        process = subprocess.Popen(
            command, env=os.environ | {"PYTHONPATH": str(ROOT)}, stderr=subprocess.DEVNULL
        )
        wait_for(lambda written=written: Path("a.h5").stat().st_mtime_ns != written)
        written = Path("a.h5").stat().st_mtime_ns  # that was the save before the first episode
        wait_for(lambda written=written: Path("a.h5").stat().st_mtime_ns != written)
        time.sleep(moments.uniform(0, 0.4))
        process.kill(), process.wait()
        before, done = done, len(read_run("a.h5", ("strategy", "training")).reward_tots)
        assert done >= before
    cli("resume=a.h5", f"episode_count={done + 10}")
    cli(*words, f"episode_count={done + 10}", "output=whole.h5")
    assert done > kills and contents("a.h5") == contents("whole.h5")
    assert not list(Path().glob(".*partial"))


def test_a_full_disk_leaves_the_last_good_file(cli, monkeypatch):
    writes = []

    def fsync(_):
        writes.append(1)
        if len(writes) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(session, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(session, "PATIENCE", 0)
    assert "No space left" in cli("param_set=1b", "output=a.h5", status=2)
    assert len(read_run("a.h5").reward_tots) == 1
    assert os.listdir() == ["a.h5"]


def test_an_unwritable_output_is_noticed_before_training(cli):
    Path("file").touch()
    assert "cannot write" in cli("param_set=2a", "output=file/a.h5", status=2)


@pytest.mark.parametrize("kind", ["dqn", "afterstate"])
def test_a_diverged_network_stops_and_keeps_the_last_good_state(cli, kind):
    message = cli(*SMALL[kind].split(), "alpha=1e30", "episode_count=300", "output=a.h5", status=2)
    assert "diverged" in message
    assert all(np.isfinite(array).all() for array in read_run("a.h5").arrays.values())


def test_a_table_that_an_edit_makes_diverge_is_not_saved(cli, monkeypatch):
    monkeypatch.setattr("agentClass.q_learning_update", lambda *_: np.inf)
    assert "diverged" in cli("episode_count=5", "output=a.h5", status=2)
    assert "unfinished: 0 of 5" in cli("evaluate", "a.h5", "games=10")["notes"][-1]


def test_a_crash_before_the_first_save_leaves_no_file(cli, monkeypatch):
    monkeypatch.setattr("agentClass.q_learning_update", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cli("output=a.h5")
    assert not Path("a.h5").exists()


def test_someone_elses_agent_trains_saves_and_is_evaluated(cli):
    theirs = f"agent_file={ROOT / 'tests/submissions/dense/agentClass.py'}"
    first, again = (cli(theirs, "seed=1", "episode_count=500") for _ in range(2))
    np.testing.assert_array_equal(*(read_run(run["file"]).reward_tots for run in (first, again)))
    assert first["episodes"] == 500 and first["mean_last_100"] > -100
    evaluated = cli("evaluate", "q.npy", theirs, "games=20")
    assert evaluated["mean_return"] == pytest.approx(
        read_run(first["file"]).reward_tots[-1], abs=15
    )
    ours = cli("evaluate", first["file"], theirs, "games=20")
    assert ours["mean_return"] == evaluated["mean_return"]
    assert theirs in cli("evaluate", first["file"], status=2)
    assert "gamma" in cli(theirs, "gamma=0.9", status=2)
    assert cli(theirs, "param_set=2a", "episode_count=3")["episodes"] == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "seeds", "low", "high"),
    [
        ("1a", 40, 40, 55),
        ("1b", 40, 33, 50),
        ("1c", 12, 29, 44),
        ("2a", 2, 42, 60),
        ("2b", 1, 1000, 4295),
    ],
)
def test_full_length_runs_land_in_the_reference_ranges(cli, task, seeds, low, high):
    (result,) = cli(
        "sweep", f"param_set={task}", f"seeds={seeds}", *["agent=compiled"] * (task == "1c")
    )["results"]
    assert low < result["greedy_return" if task == "2b" else "last_tenth"]["mean"] < high


@pytest.mark.slow
def test_the_afterstate_agent_is_nearly_optimal_on_4x4(cli):
    assert cli("param_set=1c", "agent=afterstate", "seed=0")["exact_return"] >= 89


def test_a_plot_replaces_no_picture_but_its_own(cli):
    Path("fig.png").write_text("a drawing")
    assert cli("episode_count=5", "output=fig.h5")["plot"] == "fig-2.png"
    assert cli("episode_count=9", "resume=fig.h5")["plot"] == "fig-2.png"
    assert Path("fig.png").read_text() == "a drawing"


def test_running_out_of_memory_gives_one_line(cli, monkeypatch):
    monkeypatch.setattr("agentClass.QTable", lambda *_: np.zeros(2**58))
    assert "out of memory" in cli("param_set=1d", status=2)
