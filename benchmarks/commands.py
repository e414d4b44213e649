"""Time and peak memory of the commands, start-up included, as a table.

python benchmarks/commands.py [WORD...]     only the rows whose names hold one of the words

Cold is with an empty Numba cache. Memory is the peak sum over the process and its children.
"""

import contextlib
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tetrislab.instructor.assignment import skeleton

WINDOW = (  # exits at the first frame that shows the game
    "import os, tetris; from tetrislab.views.window import Window; "
    "Window.wait = lambda _: os._exit(0); tetris.main()"
)
PYTHON = {
    "window": WINDOW,
    "load_agent": "import tetrislab, gameboardClass as g; "
    "g.TGameBoard(4, 4, 2, 50, tetrislab.load_agent('1c.h5'), 1).agent.fn_turn()",
    "gym.make": "import gymnasium as g; e = g.make('tetrislab:Tetris8x8-v0'); e.reset(); e.step(0)",
}
# Each row: the command, and whether to time it cold too. {} becomes a new name.
ROWS = [
    ("--help", False),
    ("param_set=1a", True),
    ("param_set=1b", False),
    ("param_set=1d seed=0", False),
    ("param_set=1c agent=compiled", True),
    ("param_set=1d agent=compiled", False),
    ("sweep param_set=1c agent=compiled seeds=32 output={}", False),
    ("param_set=2a episode_count=1", False),
    ("param_set=2b episode_count=1", False),
    ("window human_player=1", False),
    ("window strategy_file=2b", False),
    ("solve param_set=1c", True),
    ("evaluate 1c.h5", False),
    ("evaluate plain.h5 agent_file=plain.py", False),
    ("evaluate 2b lookahead=0 games=40", False),
    ("plot 1c.h5", False),
    ("handout {}", False),
    ("lecture tetris_model seed=0", False),
    ("load_agent", False),
    ("gym.make", False),
    ("grade class30 output={}", False),
]
LONG = "seeds=", "class3", "seed=0"  # rows that are run only once


def measure(row, cache):
    first, *rest = words = shlex.split(row.replace("{}", f"out{time.time_ns()}"))
    words = ["-c", PYTHON[first], *rest] if first in PYTHON else [str(ROOT / "tetris.py"), *words]
    settings = {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": cache, "SDL_VIDEODRIVER": "dummy"}
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, *words],
        env=os.environ | settings,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(min(0.2, 0.005 + (time.perf_counter() - start) / 100))
    assert process.returncode == 0, row
    return time.perf_counter() - start, peak / 1e6


def make_class():
    """One submission in five is complete. The others are the untouched skeleton."""
    for number in range(30):
        source = skeleton() if number % 5 else (ROOT / "benchmarks/plain.py").read_text()
        Path(f"class30/{number}").mkdir(parents=True)
        Path(f"class30/{number}/agentClass.py").write_text(source)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        make_class()
        shutil.copy(ROOT / "benchmarks/plain.py", "plain.py")
        warm = str(Path("warm").resolve())
        measure("param_set=1c agent_file=plain.py episode_count=2e4 output=plain.h5", warm)
        measure("param_set=1c agent=compiled seed=0 output=1c.h5", warm)
        print("| Command | Warm (s) | Cold (s) | Peak memory (MB) |\n|---|--:|--:|--:|")
        for row, also_cold in ROWS:
            if any(word in row for word in sys.argv[1:] or [""]):
                cold = f"{measure(row, tempfile.mkdtemp(dir=folder))[0]:.1f}" if also_cold else ""
                is_long = any(word in row for word in LONG)
                runs = [measure(row, warm) for _ in range(1 if is_long else 4)]
                seconds, megabytes = statistics.median_low(runs[-3:])  # the first warms up
                name = row.replace("{}", "NEW")
                print(f"| `{name}` | {seconds:.2f} | {cold} | {megabytes:,.0f} |", flush=True)
