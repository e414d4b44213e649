"""The window, driven through tetris.py's loop by real pygame key events."""

import os
import sys
import time

import pygame
import pytest
from conftest import ROOT, run_process
from pygame import K_DOWN, K_ESCAPE, K_LEFT, K_PLUS, K_RIGHT, K_SPACE, K_UP, K_a, K_h

from tetrislab.views.drawing import TILES
from tetrislab.views.window import Window


@pytest.fixture
def session(cli, monkeypatch):
    """Runs a script, a generator function that gets the window and yields keys to press."""

    def run(script, *words):
        steps, draw = [], Window.draw

        def draw_then_press(window):
            draw(window)
            steps.extend([] if steps else [script(window)])
            if window.pending:  # the last key has not had its turn yet
                return
            key = next(steps[0], "quit")
            if key == "quit":
                pygame.event.post(pygame.event.Event(pygame.QUIT))
            elif key:
                pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))

        monkeypatch.setattr(Window, "draw", draw_then_press)
        return cli(*words)

    return run


def test_the_courses_keys(session):
    def script(window):
        board = window.gameboard
        yield from [K_LEFT, K_LEFT, K_LEFT, K_RIGHT, K_LEFT]
        assert window.scene().shadow.cells(4) == [(0, 0), (1, 0), (0, 1), (1, 1)]
        yield K_SPACE
        assert window.screen.get_at(window.painter.square(0, 0).center) == pygame.Color(TILES[3])
        yield from [K_RIGHT, K_UP]
        assert (board.tile_x, board.tile_orientation) == (2, 1)
        yield K_DOWN
        assert window.scene().flashing == [0]
        assert window.scene().numbers == {"score": "1", "tiles left": "48", "rows cleared": "1"}
        yield None  # the window wakes by itself when the flash is over
        assert not window.scene().flashing
        while not board.gameover:
            yield K_SPACE
        assert window.scene().banner[0] == "Game over"
        assert board.given_away == pytest.approx(144 - board.score)
        yield K_ESCAPE
        assert (board.gameover, board.score, board.tile_count) == (0, 0, 1)

    assert session(script, "human_player=1")["moves"] > 2


def test_following_the_hints_gives_nothing_away(session):
    def script(window):
        while not window.gameboard.gameover:
            yield from [K_h, K_SPACE]
        assert window.gameboard.given_away == 0

    assert session(script, "human_player=1", "param_set=1a")["score"] == 144


@pytest.mark.parametrize("kind", ["table", "dqn", "afterstate", "optimal"])
def test_watching_drops_the_best_placement(session, kind):
    def script(window):
        board = window.gameboard
        while not board.gameover:
            x, orientation = window.scene().chosen
            rows = [values for _, values in window.scene().values]
            assert rows[orientation][x] == pytest.approx(
                max(max(row, default=-1e9) for row in rows)
            )
            yield K_SPACE

    assert session(script, f"strategy_file={ROOT}/tests/data/format1/{kind}.h5")["moves"] > 1


def test_keys_pressed_in_a_burst_keep_their_order(session):
    def script(window):
        for key in [K_h, K_SPACE] * 49 + [K_h]:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
        yield K_SPACE

    assert session(script, "human_player=1", "param_set=1a")["score"] == 144


def test_autoplay_plays_the_shipped_strategy_by_itself(session):
    def script(window):
        yield from [K_PLUS] * 9 + [K_a]
        while window.gameboard.moves < 8:
            yield None

    assert session(script, "strategy_file=2b")["moves"] >= 8


def test_an_idle_window_sleeps(session):
    def script(window):
        pygame.time.set_timer(pygame.USEREVENT, 300, loops=1)
        start, frames = time.monotonic(), 0
        while time.monotonic() < start + 0.25:
            frames += 1
            yield None
        assert frames <= 3

    session(script, "human_player=1", "param_set=1d")


@pytest.mark.parametrize(
    "size", ["N_row=32 N_col=32", "N_row=32 N_col=2", "N_row=4 N_col=4 max_tile_count=3"]
)
def test_any_board_fits_a_laptop_screen(session, size):
    def script(window):
        assert pygame.Rect(0, 0, 1280, 720).contains(window.screen.get_rect())
        assert window.screen.get_rect().contains(window.painter.well)
        yield from [K_SPACE] * 3

    session(script, "human_player=1", "param_set=1d", *size.split())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_without_a_display_it_says_so_in_one_line():
    hidden = ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY")
    result = run_process(
        "human_player=1", env={k: v for k, v in os.environ.items() if k not in hidden}
    )
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1 and "no display" in result.stderr


def test_a_key_that_arrives_while_another_is_handled_keeps_its_place(session, monkeypatch):
    keys, own_key = [K_SPACE, K_h] * 49 + [K_SPACE], Window.own_key

    def next_key_arrives(window, event):
        if keys:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=keys.pop(0)))
        return own_key(window, event)

    def script(window):
        yield K_h
        while not window.gameboard.gameover:
            yield None

    monkeypatch.setattr(Window, "own_key", next_key_arrives)
    assert session(script, "human_player=1", "param_set=1a")["score"] == 144
