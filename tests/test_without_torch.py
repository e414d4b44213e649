"""Some computers cannot have torch. There, all but the networks works."""

import json
import os
import shutil
from pathlib import Path

from conftest import ROOT, run_process

from tetrislab.settings import SHIPPED

SCRIPT = """
import contextlib, io, json, sys
from importlib.machinery import PathFinder

class WithoutTorch(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name == "torch" else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutTorch
import tetris

for line in sys.argv[1:]:
    sys.argv[1:], said = line.split(), io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        status = tetris.main()
    print(json.dumps([status, said.getvalue()]))
"""
SMALL = "episode_count=30 max_tile_count=3"
WORKING = [
    f"param_set=1a {SMALL} output=a.h5",
    "evaluate a.h5 games=10",
    "strategy_file=a.h5 output=a.gif",
    "solve param_set=2a max_tile_count=3",
    "plot network.h5",
    f"report param_set=1a,2a,2b {SMALL} seeds=1 workers=1",
]
REFUSED = [
    "param_set=2a",
    "param_set=2a watch=1",
    "param_set=2b",
    "strategy_file=2b",
    "evaluate 2b",
    "sweep param_set=1a,2a",
    "report param_set=2a",
]


def test_the_tables_work_and_a_network_is_refused_in_one_line():
    shutil.copy(SHIPPED, "network.h5")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    result = run_process(SCRIPT, *WORKING, *REFUSED, script="-c", env=environment)
    assert result.returncode == 0, result.stderr
    found = dict(zip(WORKING + REFUSED, map(json.loads, result.stdout.splitlines()), strict=True))
    for line, (status, text) in found.items():
        assert status == (2 if line in REFUSED else 0), text
        if status:
            assert text.count("\n") == 1 and "needs torch, which is not installed" in text
    for text in found[WORKING[-1]][1], Path("report.html").read_text("utf-8"):
        assert "Task 2a is left out" in text and "Task 2b is left out" in text
