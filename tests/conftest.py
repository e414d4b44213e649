import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import tetris

ROOT = Path(__file__).parents[1]

os.environ |= {"SDL_VIDEODRIVER": "dummy", "MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"}
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def integration(test):
    """Too slow for the default run, but CI runs it."""
    return pytest.mark.slow(pytest.mark.integration(test))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command line in this process. Returns its JSON, or on failure its last line."""

    def run(*words, status=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["tetris.py", *map(str, words), "--json"])
        actual = tetris.main()
        out, err = capsys.readouterr()
        assert actual == status, err
        return err.splitlines()[-1] if status == 2 else json.loads(out)

    return run


def run_process(*words, script=ROOT / "tetris.py", **options):
    command = [sys.executable, str(script), *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
