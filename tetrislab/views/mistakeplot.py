"""One picture of what an agent gets wrong: its dearest decisions, and its Q against the truth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from tetrislab.game.tiles import Tiles
from tetrislab.views.scene import Piece

COLOURS = ListedColormap(["white", "#eceef3", "#8791ad", "#e4572e", "#1f9a6a"])
ABOVE, EMPTY, FILLED, MADE, BEST = range(5)


def draw_move(axes: Axes, mistake: dict[str, Any], name: str, tiles: Tiles) -> None:
    """The board with the tile where it lands. `name` is "move" or "best"."""
    cells, move = np.array(mistake["board"], np.float32), mistake[name]
    headroom = max(len(shape) for tile in tiles for shape in tile)
    picture = np.pad(np.where(cells > 0, FILLED, EMPTY), ((0, headroom), (0, 0)))
    piece = Piece(mistake["tile"], tiles[mistake["tile"]][move["orientation"]], move["x"], 0)
    for cell in piece.landed(cells).cells(cells.shape[1]):
        picture[cell] = MADE if name == "move" else BEST
    axes.pcolormesh(picture, cmap=COLOURS, vmin=ABOVE, vmax=BEST, edgecolors="white")
    text = f"{'its move' if name == 'move' else 'the best'}\ntrue value {move['true_value']:.1f}"
    text += "" if move["agent_q"] is None else f"\nits Q {move['agent_q']:.1f}"
    axes.set(aspect="equal", xticks=[], yticks=[], xlabel=text, frame_on=False)


def draw_beliefs(axes: Axes, beliefs: np.ndarray, truth: np.ndarray, label: str) -> None:
    per_game, q = beliefs[:, 0], beliefs[:, 1]
    axes.scatter(truth, q, s=4 + 150 * per_game / per_game.max(), alpha=0.45, lw=0)
    axes.axline((q[0], q[0]), slope=1, color="0.2", ls="--", lw=1)
    excess = np.average(q - truth, weights=per_game)
    title = f"Its Q is {abs(excess):.1f} {'higher' if excess > 0 else 'lower'}, on average"
    axes.set(xlabel=label, ylabel="the agent's Q", title=title)
    axes.grid(alpha=0.25)


def mistakes_figure(result: dict[str, Any], beliefs: np.ndarray, tiles: Tiles) -> Figure:
    """From the result of `evaluate`."""
    figure = Figure(figsize=(12, 8 if len(beliefs) else 3.7))
    top: Any = figure.subfigures(2, height_ratios=(3.7, 4.3)) if len(beliefs) else [figure]
    mistakes = result["mistakes"]
    title = f"Task {result['task']}: it gives away about {result['given_away']:.0f} points a game."
    top[0].suptitle(f"{title} These decisions cost most." if mistakes else title, fontsize=14)
    for i, mistake in enumerate(mistakes):
        for side, name in enumerate(("move", "best")):
            place = 0.02 + 0.25 * i + 0.11 * side, 0.22, 0.1, 0.52
            draw_move(top[0].add_axes(place), mistake, name, tiles)
        text = "Costs {cost_per_game:.2f} a game\nmet {times_per_game:.2f} times a game"
        top[0].text(0.125 + 0.25 * i, 0.75, text.format(**mistake), ha="center", fontsize=11)
    if len(beliefs):
        left, right = top[1].subplots(1, 2, gridspec_kw={"left": 0.07, "right": 0.98, "top": 0.8})
        top[1].suptitle(
            "Its commonest moves, larger if more common. Above the line, Q is too high."
        )
        draw_beliefs(left, beliefs, beliefs[:, 2], "what it really earns from this move on")
        draw_beliefs(right, beliefs, beliefs[:, 3], "true value: this move, then perfect play")
    return figure
