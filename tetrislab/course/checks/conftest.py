"""Connects the checks to pytest: options, markers and fixtures."""

from pathlib import Path
from typing import Any

import pytest

from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.weights import DQN, FULL_LENGTH, TABLE, WEIGHTS
from tetrislab.course.copying import agent_files, copy
from tetrislab.course.submissions import of_student
from tetrislab.sources import ROOT

MARKERS = {
    **{f"task{task}": f"counts toward task {task}" for task in TABLE + DQN},
    "hint": "advice that costs no points",
    "table": "checks TQAgent",
    "dqn": "checks TDQNAgent",
}
OURS = ROOT / "agentClass.py"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--agent-file", type=Path, default=OURS, help="the agentClass.py to check")
    parser.addoption("--full", action="store_true", help="also run the full-length trainings")
    parser.addoption("--check-seed", type=int, default=0, help="seeds the checks")


def pytest_configure(config: pytest.Config) -> None:
    for name, about in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {about}")


def pytest_itemcollected(item: pytest.Item) -> None:
    name = item.name.removeprefix("test_")
    tasks = [f"task{task}" for task in WEIGHTS[name].tasks] if name in WEIGHTS else ["hint"]
    for marker in name.partition("_")[0], *tasks:
        item.add_marker(marker)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("full", False):
        items[:] = [item for item in items if item.name.removeprefix("test_") not in FULL_LENGTH]


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool:
    """Run the check through its Subject, which remembers verdicts and explains crashes."""
    subject: Any = pyfuncitem.funcargs.get("table") or pyfuncitem.funcargs["dqn"]
    if finding := subject.verdict(pyfuncitem.obj):
        if finding.status == "failed":
            pytest.fail(str(finding), pytrace=False)
        if finding.status == "hint":
            pytest.xfail(str(finding))
        pytest.skip(f"{finding.status}: {finding}")
    return True


@pytest.fixture(scope="session")
def files(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    """Copies, so that what the agents save replaces nothing."""
    path = pytestconfig.invocation_params.dir / pytestconfig.getoption("agent_file", OURS)
    if not path.is_file():
        pytest.exit(f"{path}: no such file", returncode=2)
    is_loose = of_student(path).is_loose
    return agent_files(copy(path, is_loose, tmp_path_factory.mktemp("submission")), is_loose)


@pytest.fixture(scope="session")
def table(files: list[Path], pytestconfig: pytest.Config) -> Subject:
    return Subject("table", files, pytestconfig.getoption("check_seed", 0))


@pytest.fixture(scope="session")
def dqn(files: list[Path], pytestconfig: pytest.Config) -> Subject:
    return Subject("dqn", files, pytestconfig.getoption("check_seed", 0))


@pytest.fixture(autouse=True)
def in_the_copy(files: list[Path], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(files[0].parent)
