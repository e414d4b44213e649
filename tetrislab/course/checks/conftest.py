"""Connects the checks to pytest: options, markers and fixtures."""

from pathlib import Path
from typing import Any

import pytest

from tetrislab import ROOT
from tetrislab.course.checks.plan import checks_of, name_of
from tetrislab.course.checks.subject import CLASSES, Subject
from tetrislab.course.checks.weights import DQN, FULL_LENGTH, TABLE, WEIGHTS
from tetrislab.course.copying import agent_files, copy
from tetrislab.course.submissions import of_student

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


def pytest_configure(config: pytest.Config) -> None:
    for name, about in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {about}")


def check_name(item: Any) -> str:
    kind = item.callspec.params["agent"] if hasattr(item, "callspec") else ""
    return name_of(item.function, kind)


def pytest_itemcollected(item: pytest.Item) -> None:
    name = check_name(item)
    tasks = [f"task{task}" for task in WEIGHTS[name].tasks] if name in WEIGHTS else ["hint"]
    for marker in name.partition("_")[0], *tasks:
        item.add_marker(marker)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("full", False):
        items[:] = [item for item in items if item.name.removeprefix("test_") not in FULL_LENGTH]


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool:
    """Run the check through its Subject, which remembers verdicts and explains crashes."""
    subject = next(value for value in pyfuncitem.funcargs.values() if isinstance(value, Subject))
    if finding := subject.verdict(check_name(pyfuncitem)):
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
def table(files: list[Path]) -> Subject:
    return Subject("table", files, checks_of("table", full=True))


@pytest.fixture(scope="session")
def dqn(files: list[Path]) -> Subject:
    return Subject("dqn", files, checks_of("dqn", full=True))


@pytest.fixture(params=list(CLASSES))
def agent(request: pytest.FixtureRequest) -> Subject:
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def in_the_copy(files: list[Path], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(files[0].parent)
