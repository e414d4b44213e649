import os
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from conftest import ROOT, integration
from hypothesis import given
from hypothesis import strategies as st
from mistakes import planted

from params import PARAM_TASK1a
from tetrislab.runs.summary import moving_average
from tetrislab.saving.runfile import read_run
from tetrislab.sweeps.cluster import outcomes_on_cluster
from tetrislab.sweeps.job import Job
from tetrislab.sweeps.parallel import outcomes

GRID = ["sweep", "param_set=1c", "episode_count=500", "seeds=2", "alpha=0.1,0.4"]
# Dask's own threads draw from `random` now and then. This one does so all the time.
KEEPS_DRAWING = """
import random, threading, time

def draw():
    while True:
        time.sleep(random.random() / 500)

threading.Thread(target=draw, daemon=True).start()
"""


def rewards(result):
    return [
        read_run(file).reward_tots.tolist() for row in result["results"] for file in row["files"]
    ]


@given(st.lists(st.integers(-100, 1000), min_size=1, max_size=250))
def test_moving_average(returns):
    expected = [np.mean(returns[max(0, i - 99) : i + 1]) for i in range(len(returns))]
    np.testing.assert_allclose(moving_average(np.array(returns, float)), expected, atol=1e-9)


def test_results_depend_on_the_seed_alone_and_only_missing_runs_are_made(cli):
    one, two = cli(*GRID, "workers=1", "output=one"), cli(*GRID, "workers=2", "output=two")
    assert [row["label"] for row in one["results"]] == ["alpha=0.1", "alpha=0.4"]
    assert rewards(one) == rewards(two)
    alone = cli("param_set=1c", "episode_count=500", "seed=1", "alpha=0.4")
    assert read_run(alone["file"]).reward_tots.tolist() == rewards(one)[3]

    Path(one["results"][0]["files"][0]).write_bytes(b"damaged")
    again = cli(*GRID, "workers=1", "output=one")
    assert (again["trained"], again["reused"]) == (1, 3)
    assert rewards(again) == rewards(two)


@integration
def test_a_run_that_fails_or_dies_loses_no_other(cli):
    line = "self.alpha, self.epsilon, self.episode_count ="
    trap = f"assert alpha != 0.2, 'no'; alpha == 0.3 and __import__('os')._exit(1); {line}"
    Path("theirs.py").write_text(planted([line, trap]))
    words = "sweep", "agent_file=theirs.py", "episode_count=50", "seeds=1", "workers=2"
    result = cli(*words, "alpha=0.1,0.2,0.3,0.4", status=1)
    assert [row["label"] for row in result["results"]] == ["alpha=0.1", "alpha=0.4"]
    assert (
        "AssertionError('no') in theirs.py" in result["failed"][0] and "died" in result["failed"][1]
    )

    Path("theirs.py").write_text(planted([]))  # after an edit, no old run is reused
    assert cli(*words, "alpha=0.1")["trained"] == 1


@integration
def test_a_dask_cluster_with_no_shared_folder_gives_the_same_results(cli, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    theirs = ["sweep", f"agent_file={ROOT}/benchmarks/plain.py", "episode_count=60", "seeds=2"]
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--nthreads", "2"]
        command += ["--preload", KEEPS_DRAWING]
        workers = [
            subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        try:
            cluster.wait_for_workers(2, timeout=120)
            remote = [
                cli(*words, f"scheduler={address}", "output=remote") for words in (GRID, theirs)
            ]
            assert cluster.scheduler.n_tasks >= 6
        finally:
            for worker in workers:
                worker.kill(), worker.wait()
    assert not list(elsewhere.rglob("*.h5"))
    assert [*map(rewards, remote)] == [
        rewards(cli(*words, "workers=1")) for words in (GRID, theirs)
    ]


def test_plot_takes_several_runs_with_awkward_names(cli):
    cli("param_set=1a", "output=_a$^$.h5")
    cli("param_set=1c", "episode_count=60000", "agent=compiled", "output=b.h5")
    cli("plot", "_a$^$.h5", "b.h5", "output=both.svg")
    drawing = Path("both.svg").read_text("utf-8")
    assert all(text in drawing for text in ("_a", "b.h5", "optimum 144.0", "optimum 89.9"))


def test_the_report_is_self_contained_and_reuses_runs(cli):
    words = "report", "seeds=1", "episode_count=30", "workers=1"
    first = cli(*words)
    assert (first["trained"], cli(*words, "param_set=1a", "output=part.html")["trained"]) == (6, 0)
    page, links = Path("report.html").read_text("utf-8"), []
    parser = HTMLParser()
    parser.handle_starttag = lambda _, attrs: links.extend(
        v for k, v in attrs if k in ("src", "href")
    )
    parser.feed(page)
    assert len(links) == 7 and all(link.startswith("data:image/png") for link in links)
    assert "89.93" in page and "never-seen" in page
    assert all(f"{row['last_tenth']['mean']:.1f}" in page for row in first["results"])


def test_the_report_takes_the_shipped_strategy_unless_asked_to_train(cli, monkeypatch):
    monkeypatch.setattr("tetrislab.commands.report.SHIPPED_GAMES", 4)
    monkeypatch.setattr("tetrislab.sweeps.job.train_job", lambda job: 1 / 0)
    words = "report", "param_set=2b", "seeds=2", "workers=1"
    result = cli(*words)
    mean = result["results"][0]["greedy_return"]["mean"]
    assert not result["trained"] and mean == cli("evaluate", "2b", "games=4")["mean_return"]
    page = Path("report.html").read_text("utf-8")
    assert "The shipped strategy" in page and f"{mean:.1f}" in page
    for asking in "train_2b=1", "alpha=0.0123", f"agent_file={ROOT}/benchmarks/plain.py":
        assert len(cli(*words, asking, status=1)["failed"]) == 2


@integration
def test_a_worker_that_is_killed_loses_no_other_run():
    class Fatal:
        def __reduce__(self):
            return os._exit, (1,)

    good = Job(replace(PARAM_TASK1a, seed=0))
    ended = dict(outcomes({0: Fatal(), 1: good}, workers=2))
    assert "died" in ended[0] and isinstance(ended[1], bytes)


@integration
def test_on_dask_a_job_that_fails_or_kills_its_worker_loses_no_other_run(monkeypatch):
    distributed = pytest.importorskip("distributed")
    import dask

    class Unpacking:
        def __init__(self, code):
            self.code = code

        def __reduce__(self):
            return exec, (self.code,)

    good = Job(replace(PARAM_TASK1a, seed=0, episode_count=20))
    line = "self.alpha, self.epsilon, self.episode_count ="
    noisy = planted([line, f"__import__('os').write(1, b'past print'); {line}"])
    asking = planted([line, f"input(); {line}"])
    jobs = {
        "kills its worker": Unpacking("import psutil; psutil.Process().parent().kill()"),
        "crashes": Unpacking("import os; os._exit(1)"),
        "is not installed": Unpacking("import my_agents"),
        "asks": replace(good, files={"theirs.py": asking.encode()}),
        "is noisy": replace(good, files={"theirs.py": noisy.encode()}),
        "is good": good,
    }
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    options = {"threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, **options) as cluster,
    ):
        ended = dict(outcomes_on_cluster(jobs, cluster.scheduler_address))
    assert "died" in ended["kills its worker"] and "died" in ended["crashes"]
    assert "my_agents" in ended["is not installed"] and "EOFError" in ended["asks"]
    assert isinstance(ended["is noisy"], bytes) and isinstance(ended["is good"], bytes)


@integration
def test_a_dask_cluster_without_workers_is_reported(cli, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("tetrislab.sweeps.cluster.SECONDS_WITHOUT_WORKERS", 0.2)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        assert "has no workers" in cli(*GRID, f"scheduler={cluster.scheduler_address}", status=2)


def test_a_helper_that_is_already_imported_does_not_hide_its_edited_file(cli, monkeypatch):
    Path("helper.py").write_text("READY = True")
    Path("theirs.py").write_text(
        "from agentClass import TQAgent\nimport helper\nassert helper.READY"
    )
    monkeypatch.setitem(sys.modules, "helper", older := ModuleType("helper"))
    words = "sweep", "agent_file=theirs.py", "episode_count=20", "seeds=1", "workers=1"
    assert cli(*words)["trained"] == 1 and sys.modules["helper"] is older
