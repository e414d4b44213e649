"""The requirements must resolve to wheels on every system that docs/install.md lists."""

import os
import subprocess
import sys
import tomllib

import pytest
from conftest import ROOT, integration
from packaging.requirements import Requirement

PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
# uv's name for the system, the version of macOS, the Pythons, and whether it gets torch.
SYSTEMS = {
    "Linux": ("x86_64-manylinux_2_28", "", PYTHONS, True),
    "Linux on ARM": ("aarch64-manylinux_2_28", "", PYTHONS, True),
    "Windows": ("x86_64-pc-windows-msvc", "", PYTHONS, True),
    "Windows on ARM": ("aarch64-pc-windows-msvc", "", PYTHONS[1:], False),
    "macOS 12": ("aarch64-apple-darwin", "12.0", PYTHONS, True),
    "macOS 13": ("aarch64-apple-darwin", "13.0", PYTHONS, True),
    "macOS 14": ("aarch64-apple-darwin", "14.0", PYTHONS, True),
    "Intel Mac": ("x86_64-apple-darwin", "12.0", PYTHONS[:-1], False),
}


def resolve(platform, macos, python):
    """The version of each package that such a computer would get. Nothing is installed."""
    command = [sys.executable, "-m", "uv", "pip", "compile", ROOT / "requirements.txt"]
    command += ["--python-platform", platform, "--python-version", python, "--only-binary=:all:"]
    command += ["--python", sys.executable, "--no-python-downloads", "--no-header", "--no-annotate"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos or "14.0"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, f"Python {python}: {result.stderr}"
    return dict(line.split("==") for line in result.stdout.split())


@integration
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_requirements_resolve_to_wheels(system):
    platform, macos, pythons, has_torch = SYSTEMS[system]
    for python in pythons:
        versions = resolve(platform, macos, python)
        assert ("torch" in versions) == has_torch
        assert ("pygame" in versions) != ("pygame-ce" in versions)  # they overwrite each other
        if "linux" in platform:
            assert versions["torch"] == "2.13.0"
        if system == "Windows":
            assert not versions["torch"].startswith("2.13.")


def test_the_package_declares_the_same_requirements():
    def apart_from_linux_torch(lines):
        return {Requirement(line) for line in lines if "linux" not in line}

    lines = (ROOT / "requirements.txt").read_text().splitlines()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = [line for line in lines if line[:1].isalpha()]
    assert apart_from_linux_torch(declared) == apart_from_linux_torch(listed)
