"""The requirements must resolve to wheels on every system that docs/install.md lists."""

import os
import subprocess
import sys
import tomllib

import pytest
from conftest import ROOT, integration

from tetrislab.instructor.handout import student_files

PYTHON = (ROOT / ".python-version").read_text().strip()
# uv's name for each system.
SYSTEMS = {
    "Linux": "x86_64-manylinux_2_28",
    "Linux on ARM": "aarch64-manylinux_2_28",
    "Windows": "x86_64-pc-windows-msvc",
    "Windows on ARM": "aarch64-pc-windows-msvc",
    "macOS 14": "aarch64-apple-darwin",
}


@integration
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_requirements_resolve_to_wheels(system):
    command = [sys.executable, "-m", "uv", "pip", "compile", ROOT / "requirements.txt"]
    command += ["--python-platform", SYSTEMS[system], "--python-version", PYTHON]
    command += ["--python", sys.executable, "--no-python-downloads", "--only-binary=:all:"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    assert ("\ntorch==" in result.stdout) == (system != "Windows on ARM")


def test_the_package_and_the_handout_ask_for_the_same_python_and_libraries():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">={PYTHON}"
    files = student_files()
    assert files[".python-version"] == (ROOT / ".python-version").read_text()
    ours = (ROOT / "requirements.txt").read_text().splitlines()
    assert files["requirements.txt"].splitlines() == [line for line in ours if "yaml" not in line]
