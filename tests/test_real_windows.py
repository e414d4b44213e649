"""Each kind of window with each kind of agent, on a real X server, which has OpenGL."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.integration,
    pytest.mark.skipif(sys.platform != "linux", reason="Xvfb is for Linux"),
]
SAVED = ROOT / "tests" / "data" / "format3"
STUDENT = f"agent_file={ROOT / 'benchmarks' / 'plain.py'}"
TRAININGS = {
    "table": ["param_set=1c"],
    "compiled": ["param_set=1c", "agent=compiled"],
    "dqn": ["param_set=2a", "replay_buffer_size=32"],
    "afterstate": ["param_set=2b", "hidden=16", "batch_size=16", "practice_games=8"],
    "student": ["param_set=2a", "replay_buffer_size=32", STUDENT],
}


@pytest.fixture(scope="module")
def screen():
    """The environment of a program on a screen of its own."""
    assert shutil.which("Xvfb") and shutil.which("xdotool"), "install xvfb and xdotool"
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("SDL_", "WAYLAND"))}
        yield environment | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        server.terminate()


# Real keys come from xdotool. The window only tells when it has drawn, and closes after the last.
DRIVER = """
import subprocess, sys
sys.path.insert(0, sys.argv.pop(1))
keys = sys.argv.pop(1).split()
import tetris
from tetrislab.views.drawing import pygame
from tetrislab.views.live import LiveWindow
from tetrislab.views.window import Window

def press_next():
    if not keys:
        return pygame.event.post(pygame.event.Event(pygame.QUIT))
    window = str(pygame.display.get_wm_info()["window"])
    subprocess.run(["xdotool", "windowfocus", "--sync", window, "key", keys.pop(0)], check=True)

def then_press(cls, name, is_due):
    method = getattr(cls, name)
    def wrapped(self, event):
        result = method(self, event)
        if is_due(event):
            press_next()
        return result
    setattr(cls, name, wrapped)

def first_press(cls):
    draw = cls.draw
    def wrapped(self):
        cls.draw = draw
        draw(self)
        assert pygame.display.get_driver() == "x11"
        press_next()
    cls.draw = wrapped

then_press(Window, "own_key", lambda event: True)
then_press(LiveWindow, "take", lambda event: event.type == pygame.KEYDOWN)
first_press(Window), first_press(LiveWindow)
sys.exit(tetris.main())
"""


def in_window(screen, keys, *words):
    command = [sys.executable, "-c", DRIVER, str(ROOT), keys, *words, "--json"]
    done = subprocess.run(command, env=screen, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "nanobind" not in done.stderr, done.stderr
    return json.loads(done.stdout)


def test_a_person_plays(screen):
    assert in_window(screen, "h space h space", "human_player=1")["moves"] == 2


@pytest.mark.parametrize("kind", [*TRAININGS, "optimal"])
def test_a_saved_strategy_plays(screen, kind):
    code = [STUDENT] if kind == "student" else []
    assert (
        in_window(screen, "space v space", f"strategy_file={SAVED / kind}.h5", *code)["moves"] == 2
    )


@pytest.mark.parametrize("kind", TRAININGS)
def test_a_training_is_watched(screen, kind):
    words = *TRAININGS[kind], "watch=1", "max_tile_count=4", "episode_count=100"
    assert in_window(screen, "space space v", *words)["episodes"] >= 1
