"""Connects the checks to pytest: options, markers, fixtures, and the record that `grade` reads."""

import gc
import json
import os
import time
from pathlib import Path
from typing import Any

import pytest

from tetrislab.course.checks.subject import Subject
from tetrislab.course.copying import copy
from tetrislab.course.submissions import of_student
from tetrislab.sources import ROOT

MARKERS = {
    **{f"task{task}": f"counts toward task {task}" for task in ("1a", "1b", "1c", "2a")},
    "hint": "advice that costs no points",
    "table": "checks TQAgent",
    "dqn": "checks TDQNAgent",
    "full": "a full-length training; runs only with --full",
}
OURS = ROOT / "agentClass.py"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--agent-file", type=Path, default=OURS, help="the agentClass.py to check")
    parser.addoption("--full", action="store_true", help="also run the full-length trainings")
    parser.addoption("--check-seed", type=int, default=0, help="seeds the checks")
    parser.addoption("--record", type=Path, help="append each verdict to this file, for grade")


def pytest_configure(config: pytest.Config) -> None:
    for name, about in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {about}")
    gc.set_threshold(50_000)  # importing torch makes many objects and little garbage


def pytest_unconfigure(config: pytest.Config) -> None:
    """`grade` has all that it needs, so do not wait for clean-up or for an agent's threads."""
    if config.getoption("record", None):
        os._exit(0)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("full", False):
        items[:] = [item for item in items if not item.get_closest_marker("full")]


def record(config: pytest.Config, **entry: Any) -> None:
    if path := config.getoption("record", None):
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo) -> Any:
    if call.when == "call":
        outcome = call.excinfo.value if call.excinfo else None
        message = getattr(outcome, "msg", None) or (repr(outcome) if outcome else "")
        if isinstance(outcome, pytest.xfail.Exception):
            status = "hint"
        elif isinstance(outcome, pytest.skip.Exception):
            status, _, message = message.partition(": ")  # "blocked" or "not checked"
        else:
            status = "failed" if outcome else "passed"
        record(item.config, check=item.name, status=status, message=message)
    return (yield)


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool:
    """Run the check through its Subject, which remembers verdicts and explains crashes."""
    record(pyfuncitem.config, check=pyfuncitem.name, status="started")
    subject: Any = pyfuncitem.funcargs.get("table") or pyfuncitem.funcargs["dqn"]
    subject.run(pyfuncitem.obj)
    return True


def make_subject(kind: str, path: Path, config: pytest.Config) -> Subject:
    last = 0.0

    def heartbeat() -> None:
        nonlocal last
        if time.monotonic() > last + 0.2:
            last = time.monotonic()
            record(config)

    return Subject(kind, path, config.getoption("check_seed", 0), heartbeat)


@pytest.fixture(scope="session")
def agent_file(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A copy, so that what the agents save replaces nothing. `grade` has already made one."""
    path = pytestconfig.invocation_params.dir / pytestconfig.getoption("agent_file", OURS)
    if not path.is_file():
        pytest.exit(f"{path}: no such file", returncode=2)
    if not pytestconfig.getoption("record", None):
        path = copy(path, of_student(path).is_loose, tmp_path_factory.mktemp("submission"))
    return path.resolve()


@pytest.fixture(scope="session")
def table(agent_file: Path, pytestconfig: pytest.Config) -> Subject:
    return make_subject("table", agent_file, pytestconfig)


@pytest.fixture(scope="session")
def dqn(agent_file: Path, pytestconfig: pytest.Config) -> Subject:
    return make_subject("dqn", agent_file, pytestconfig)


@pytest.fixture(autouse=True)
def in_the_copy(
    agent_file: Path, pytestconfig: pytest.Config, monkeypatch: pytest.MonkeyPatch
) -> None:
    """Agents read and save files, and show plots."""
    monkeypatch.setenv("MPLBACKEND", "Agg")
    if not pytestconfig.getoption("record", None):
        monkeypatch.chdir(agent_file.parent)
