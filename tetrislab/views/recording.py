"""A game as an animated GIF. It needs no display."""

import io

import numpy as np
from PIL import Image

from tetrislab.saving.positions import Asker
from tetrislab.views.drawing import as_pixels
from tetrislab.views.shown_board import ShownBoard

MAX_TILES, COLOURS = 200, 128
KEYS_WIDTH = 130  # of the window, in pixels: only its list of keys reaches so far
MOVE_MS, FLASH_MS, END_MS = 450, 200, 2500  # how long each picture is shown


def gif_of_game(board: ShownBoard) -> bytes:
    """Let the board's agent play from where the game stands."""
    player = Asker(board.agent, board)
    valuer = None if player.values() is None else player
    value_rows = max(map(len, board.tiles)) if valuer else 0
    frames, durations = [], []

    def add_frame(milliseconds: int, flashing: bool = False) -> None:
        pixels = as_pixels(board.scene(valuer, flashing), value_rows)
        frames.append(pixels[:, :-KEYS_WIDTH])
        durations.append(milliseconds)

    rows_shown = 0
    while not board.gameover and board.tile_count <= MAX_TILES:
        board.agent.fn_select_action()
        if board.rows_cleared > rows_shown:
            rows_shown = board.rows_cleared
            add_frame(FLASH_MS, flashing=True)
        add_frame(MOVE_MS)
        board.fn_drop()
    add_frame(END_MS)
    return as_gif(frames, durations)


def as_gif(frames: list[np.ndarray], durations: list[int]) -> bytes:
    """With one palette for all frames, each needs to hold only the pixels that changed."""
    sample = Image.fromarray(np.vstack([frame[::4, ::4] for frame in frames]))
    palette = sample.quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return buffer.getvalue()
