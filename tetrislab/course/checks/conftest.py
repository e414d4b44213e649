"""Connects the checks to pytest: options, markers and fixtures."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from tetrislab import ROOT
from tetrislab.course.checks.debugging import own_frames
from tetrislab.course.checks.plan import checks_of, name_of_check
from tetrislab.course.checks.subject import CLASSES, Subject
from tetrislab.course.checks.weights import DQN, FULL_LENGTH, TABLE, weight_of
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
    return name_of_check(item.function, kind)


def pytest_itemcollected(item: pytest.Item) -> None:
    name = check_name(item)
    tasks = [f"task{task}" for task in weight_of(name).tasks] or ["hint"]
    for marker in name.partition("_")[0], *tasks:
        item.add_marker(marker)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("full", False):
        items[:] = [item for item in items if item.name.removeprefix("test_") not in FULL_LENGTH]


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool:
    """Run the check through its Subject, which remembers verdicts and explains crashes."""
    __tracebackhide__ = True
    subject = next(value for value in pyfuncitem.funcargs.values() if isinstance(value, Subject))
    verdict = subject.verdict(check_name(pyfuncitem))
    if verdict.status == "failed":
        if verdict.error and (frames := own_frames(verdict.error, subject.home)):
            if not verdict.error_at:  # a check has named its cause
                verdict.error.add_note(str(replace(verdict, example="")))
            raise verdict.error.with_traceback(frames)  # so --pdb stops in the student's line
        pytest.fail(str(verdict), pytrace=False)
    if verdict.status == "hint":
        pytest.xfail(str(verdict))
    if verdict.status != "passed":
        pytest.skip(f"{verdict.status}: {verdict}")
    return True


@pytest.fixture(scope="session")
def files(pytestconfig: pytest.Config) -> list[Path]:
    """The student's real files, so that a debugger and an editor show the same lines."""
    path = pytestconfig.invocation_params.dir / pytestconfig.getoption("agent_file", OURS)
    if not path.is_file():
        pytest.exit(f"{path}: no such file", returncode=2)
    return agent_files(path.resolve(), of_student(path).is_loose)


@pytest.fixture(scope="session")
def copied_folder(files: list[Path], tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The agents run there, so that what they save replaces nothing."""
    folder = tmp_path_factory.mktemp("submission")
    return copy(files[0], of_student(files[0]).is_loose, folder).parent


@pytest.fixture(scope="session")
def table(files: list[Path]) -> Subject:
    return Subject("table", files, checks_of("table"))


@pytest.fixture(scope="session")
def dqn(files: list[Path]) -> Subject:
    return Subject("dqn", files, checks_of("dqn"))


@pytest.fixture(params=list(CLASSES))
def agent(request: pytest.FixtureRequest) -> Subject:
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def in_the_copy(copied_folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(copied_folder)
