"""The installed `tetrislab` command, from a wheel and from a git URL. CI runs these."""

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.integration]


def call(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_does_everything(source, tmp_path):
    call("git", "clone", ROOT, "clone")
    if source == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "clone", "--outdir", "dist")
    wanted = (
        next(Path("dist").glob("*.whl"))
        if source == "wheel"
        else f"git+{(tmp_path / 'clone').as_uri()}"
    )
    call(sys.executable, "-m", "venv", "env")
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    packages = Path(
        call(scripts / "python", "-c", "import site; print(site.getsitepackages()[-1])").strip()
    )
    # It borrows this environment's libraries, since torch is a large download.
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    call(scripts / "python", "-m", "pip", "install", wanted)
    installed = set((tmp_path / "env").rglob("*"))

    (work := tmp_path / "work").mkdir()
    (home := tmp_path / "home").mkdir()
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPLCONFIG", "PYTHONPATH"))
    }

    def tetrislab(*words):
        output = call(
            scripts / "tetrislab", *words, "--json", cwd=work, env=environment | {"HOME": str(home)}
        )
        return json.loads(output)

    assert tetrislab("param_set=1c", "episode_count=2000")["episodes"] == 2000
    tetrislab("param_set=1a", "output=a.h5")
    tetrislab("resume=a.h5", "episode_count=1100")
    tetrislab("plot", "a.h5")
    tetrislab("report", "param_set=1a", "seeds=2")
    tetrislab("lecture", "model")
    assert tetrislab("sweep", "agent=compiled", "seeds=3")["reused"] == 2
    assert tetrislab("solve")["optimal_return"] == 144
    assert tetrislab("evaluate", "2b", "games=60")["mean_return"] > 500
    tetrislab("handout", "out")
    assert "h5py>=" in (work / "out" / "requirements.txt").read_text()
    shutil.copy(ROOT / "benchmarks" / "plain.py", work / "out" / "agentClass.py")
    assert tetrislab("grade", "out", "time_limit=300")["score"] == 9
    assert set((tmp_path / "env").rglob("*")) == installed
    assert {path.name for path in home.iterdir()} <= {".cache", "Library"}
