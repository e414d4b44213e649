"""A game as an animated GIF. It needs no display."""

import io

from PIL import Image

from tetrislab.saving.greedy import Player
from tetrislab.views.drawing import as_pixels
from tetrislab.views.shown_board import ShownBoard

MAX_TILES = 200
MOVE_MS, FLASH_MS, END_MS = 450, 200, 2500  # how long each picture is shown


def gif_of_game(board: ShownBoard) -> bytes:
    """Let the board's agent play from where the game stands."""
    player = Player(board.agent, board)
    valuer = None if player.values() is None else player
    value_rows = max(map(len, board.tiles)) if valuer else 0
    frames, durations = [], []

    def add_frame(milliseconds: int, flashing: bool = False) -> None:
        pixels = as_pixels(board.scene(valuer, flashing), value_rows)
        frames.append(Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE))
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
    buffer = io.BytesIO()
    frames[0].save(
        buffer, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
    )
    return buffer.getvalue()
