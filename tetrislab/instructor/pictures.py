"""The assignment's pictures. They are drawn from the game, so they follow params.py.

To add one, list a function that returns a Figure in `pictures`, and link to it from
templates/assignment.md as ![what it shows]($pictures/NAME.png).
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter

from gameboardClass import TGameBoard
from params import POINTS, PRESETS
from tetrislab.course.handin import PICTURES
from tetrislab.game.tiles import make_tiles
from tetrislab.runs.bands import Band
from tetrislab.runs.summary import smoothing_for
from tetrislab.views import plots
from tetrislab.views.scene import Piece

TILE_COLOUR, OCCUPIED_COLOUR, FREE_COLOUR = "#e8772e", "#6b7391", "#eef0f5"


def paint(axes: Axes, cells: list, colour: str) -> None:
    for row, column in cells:
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fc=colour, ec="white"))
    axes.set_aspect("equal")
    axes.autoscale_view()


def tiles_figure() -> Figure:
    """A panel for each size of tile in the tasks, with a line for each tile."""
    sizes = sorted({PRESETS[task].tile_size for task in POINTS})
    figure = Figure(figsize=(4 * len(sizes), 5.5), layout="constrained")
    for axes, size in zip(figure.subplots(1, len(sizes), squeeze=False)[0], sizes, strict=True):
        floor = 0
        for number, tile in enumerate(make_tiles(size)):
            floor -= max(top for shape in tile for _, top in shape) + 2
            axes.text(-1.5, floor, f"tile {number}", ha="right", va="center")
            for orientation, shape in enumerate(tile):
                x = orientation * (size + 1)
                paint(axes, Piece(number, shape, x, floor).cells(x + len(shape)), TILE_COLOUR)
                axes.text(
                    x + (len(shape) - 1) / 2, floor - 0.7, str(orientation), ha="center", va="top"
                )
        tasks = [task for task in POINTS if PRESETS[task].tile_size == size]
        axes.set_title(f"tile_size={size}: {', '.join(tasks)}")
        axes.set_anchor("N")
        axes.set_axis_off()
    return figure


def drop_figure() -> Figure:
    """On the board of task 1a, the square tile falls into a gap and fills two rows."""
    preset = PRESETS["1a"]
    game = TGameBoard(preset.N_row, preset.N_col, preset.tile_size, 2, None, 0)
    game.cur_tile_type, x = len(game.tiles) - 1, 1
    shape = game.tiles[game.cur_tile_type][0]
    game.board[:2] = game.board[2, 0] = 1
    game.board[:2, x : x + len(shape)] = -1
    after, reward, _ = game.fn_preview(x, 0)
    steps = [
        (f"fn_move({x}, 0)", game.board, Piece(0, shape, x, game.N_row).cells(game.N_col)),
        ("fn_drop(): the tile falls", game.board, Piece(0, shape, x, 0).cells(game.N_col)),
        (f"full rows vanish: reward {reward:g}", after, []),
    ]
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, (title, board, tile) in zip(figure.subplots(1, 3, sharey=True), steps, strict=True):
        paint(axes, np.argwhere(board < 0).tolist(), FREE_COLOUR)
        paint(axes, np.argwhere(board > 0).tolist(), OCCUPIED_COLOUR)
        paint(axes, tile, TILE_COLOUR)
        axes.set(title=title, xlabel="column", xticks=range(game.N_col), yticks=range(game.N_row))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.axes[0].set_ylabel("row")
    return figure


def curves_figure(bands: dict[str, Band]) -> Figure:
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    for number, (task, band) in enumerate(bands.items(), 1):
        axes = figure.add_subplot(2, 3, number)
        axes.fill_between(band.episodes, band.low, band.high, fc=plots.BAND, ec="#5f7350")
        axes.set(title=f"Task {task}", xlabel="episode")
        axes.set_ylabel(f"return, average over {smoothing_for(band.episodes[-1]):,}")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.25)
    for axes in figure.axes[1:]:
        axes.sharey(figure.axes[0])
    figure.axes[0].autoscale()
    return figure


def pictures(bands: dict[str, Band]) -> dict[str, bytes]:
    """By their paths in the handout."""
    figures = {"tiles": tiles_figure(), "drop": drop_figure(), "curves": curves_figure(bands)}
    return {f"{PICTURES}/{name}.png": plots.image(figure) for name, figure in figures.items()}
