"""Time and peak memory of every command and Python interface, start-up included, as a table.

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
    "opening": "import os, tetris, pygame; "
    "pygame.display.flip = lambda: os._exit(0); tetris.main()",
    "load_agent": "import tetrislab, gameboardClass as g; "
    "g.TGameBoard(4, 4, 2, 50, tetrislab.load_agent('1c.h5'), 1).agent.fn_turn()",
    "tetrislab.train": "import tetrislab; tetrislab.train('1c')",
    "tetrislab.evaluate": "import tetrislab; tetrislab.evaluate('1c.h5')",
    "tetrislab.solve": "import tetrislab; tetrislab.solve('1c')",
    "tetrislab.plot": "import tetrislab; tetrislab.plot('1c.h5')",
    "tetrislab.sweep": "import tetrislab, time; tetrislab.sweep('1a', output=str(time.time()))",
    "gym.make": "import gymnasium as g; e = g.make('tetrislab:Tetris8x8-v0'); e.reset(); e.step(0)",
}
# Each row: the command, and whether to time it cold too. {} becomes a new name.
ROWS = [
    ("--help", False),
    ("alhpa=0.1", False),
    ("evaluate missing.h5", False),
    ("param_set=1a", True),
    ("param_set=1b", True),
    ("param_set=1c", True),
    ("param_set=1c episode_count=2e6 output=long.h5", False),
    ("param_set=1d", True),
    ("param_set=1d episode_count=2e6", False),
    ("param_set=1d N_row=20 N_col=10", False),
    ("param_set=1c agent_file=own_array.py", True),
    ("param_set=1c agent_file=own_array.py episode_count=2e6", False),
    ("param_set=1a agent_file=plain.py", False),
    ("param_set=1b agent_file=plain.py", False),
    ("param_set=2a episode_count=1", True),
    ("param_set=2a seed=0", False),
    ("param_set=2b episode_count=1", True),
    ("resume=1c.h5 episode_count=4e5 output={}.h5", True),
    ("window human_player=1", True),
    ("window strategy_file=1c.h5", True),
    ("window strategy_file=2b", True),
    ("opening strategy_file=2b", False),
    ("solve param_set=1c", True),
    ("solve param_set=1c N_row=5", False),
    ("solve param_set=1d", False),
    ("solve param_set=1c N_row=7", False),
    ("evaluate 1c.h5", True),
    ("evaluate 1c.h5 games=1e5", False),
    ("evaluate plain.h5 agent_file=plain.py", False),
    ("evaluate 2b lookahead=0 games=1000", True),
    ("plot 1c.h5", False),
    ("plot long.h5", False),
    ("export 1c.h5", False),
    ("strategy_file=1c.h5 output={}.gif", False),
    ("sweep param_set=1c seeds=32 output={}", True),
    ("sweep param_set=1c seeds=320 output={}", False),
    ("report param_set=1a,1b,1c", False),
    ("handout {}", False),
    ("lecture swimmer", False),
    ("lecture cheese", False),
    ("lecture model", False),
    ("lecture zermelo", True),
    ("lecture tetris_model", True),
    ("tetrislab.train", True),
    ("tetrislab.evaluate", False),
    ("tetrislab.solve", False),
    ("tetrislab.plot", False),
    ("tetrislab.sweep", False),
    ("load_agent", True),
    ("gym.make", True),
    ("grade class1", True),
    ("grade class30", False),
    ("grade class300", False),
]
LONG = "2e6", "seeds=", "report", "class3", "seed=0"  # rows that are run only once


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
    refused = row in ("alhpa=0.1", "evaluate missing.h5", "solve param_set=1d") or "N_row=7" in row
    assert process.returncode == (2 if refused else 0), row
    return time.perf_counter() - start, peak / 1e6


def make_classes():
    """One submission in five is complete. The others are the untouched skeleton."""
    for size in 1, 30, 300:
        for number in range(size):
            source = skeleton() if number % 5 else (ROOT / "benchmarks/plain.py").read_text()
            Path(f"class{size}/{number}").mkdir(parents=True)
            Path(f"class{size}/{number}/agentClass.py").write_text(source)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        make_classes()
        shutil.copy(ROOT / "benchmarks/plain.py", "plain.py")
        shutil.copy(ROOT / "benchmarks/array_student.py", "own_array.py")
        warm = str(Path("warm").resolve())
        measure("param_set=1c agent_file=plain.py episode_count=2e4 output=plain.h5", warm)
        measure("param_set=1c seed=0 output=1c.h5", warm)
        print("| Command | Warm (s) | Cold (s) | Peak memory (MB) |\n|---|--:|--:|--:|")
        for row, also_cold in ROWS:
            if any(word in row for word in sys.argv[1:] or [""]):
                cold = f"{measure(row, tempfile.mkdtemp(dir=folder))[0]:.1f}" if also_cold else ""
                is_long = any(word in row for word in LONG)
                runs = [measure(row, warm) for _ in range(1 if is_long else 4)]
                seconds, megabytes = statistics.median_low(runs[-3:])  # the first warms up
                name = row.replace("{}", "NEW")
                print(f"| `{name}` | {seconds:.2f} | {cold} | {megabytes:,.0f} |", flush=True)
