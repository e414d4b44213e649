"""Plots of training. They are drawn off screen, so they need no display."""

import io
import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, StrMethodFormatter

from tetrislab.notebook import in_notebook, show
from tetrislab.runs.intervals import margin_95
from tetrislab.runs.summary import Summary, moving_average, smoothing_for
from tetrislab.saving.disk import numbered, write_atomically
from tetrislab.saving.runfile import Run

MAX_DOTS = 50_000
HALF_A_LINE = 50  # characters of a legend
BAND = "#c9d9bc"
CREATOR = "tetrislab plot"  # written into each file


def literal(text: str) -> str:
    """Keep matplotlib from reading a name as a formula, or hiding it for its underscore."""
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def new_plot(title: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(9, 5))
    axes = figure.add_axes((0.09, 0.11, 0.87, 0.81), xlabel="episode", ylabel="return")
    axes.set_title(literal(title), loc="left")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def finish(axes: Axes, optima: list[float | None]) -> None:
    """`optima` has one entry per curve. Where they differ, each takes its first curve's colour."""
    for optimum in sorted({value for value in optima if value is not None}):
        colour = f"C{optima.index(optimum)}" if len(set(optima)) > 1 else "0.2"
        axes.axhline(
            optimum, color=colour, ls="--", lw=1, label=f"optimum {optimum:.1f}, on average"
        )
    # The legend goes under the plot, where it hides nothing, and the figure grows to hold it.
    labels = axes.get_legend_handles_labels()[1]
    columns = 2 if max(map(len, labels)) <= HALF_A_LINE else 1
    room = 0.2 * math.ceil(len(labels) / columns) + 0.1  # inches
    figure, height = axes.get_figure(), 5 + room
    assert isinstance(figure, Figure)
    figure.set_figheight(height)
    axes.set_position((0.09, (0.55 + room) / height, 0.87, 4.05 / height))
    legend = figure.legend(
        loc="lower center", ncols=columns, frameon=False, fontsize=9, markerscale=2
    )
    for handle in filter(None, legend.legend_handles):
        handle.set_alpha(max(0.6, handle.get_alpha() or 1))


def returns_figure(runs: dict[str, Run]) -> Figure:
    """Return per episode with its moving average over 100, for one run or several."""
    alone = len(runs) == 1
    first = next(iter(runs.values()))
    params = first.params
    board = f"{params.N_row}x{params.N_col}"
    title = f"Task {params.task}: {params.agent} on {board}, seed {params.seed}"
    figure, axes = new_plot(title if alone else "Return per episode, and its mean over 100")
    if alone and first.band:
        draw_band(axes, first)
    for i, (name, run) in enumerate(runs.items()):
        returns, colour = run.reward_tots, f"C{i}"
        episodes = np.arange(1, len(returns) + 1)
        step = len(returns) // (MAX_DOTS // len(runs) + 1) + 1  # more dots would only be a blot
        dots = "return per episode" + (f" (1 in {step} shown)" if step > 1 else "")
        opacity = float(np.clip(1500 * step / len(returns) / len(runs), 0.05, 0.5))
        axes.plot(
            episodes[::step], returns[::step], ".", ms=3, mew=0, color=colour, alpha=opacity,
            label=dots if alone else None,
        )  # fmt: skip
        window = smoothing_for(len(returns))
        long = window > 100
        axes.plot(
            episodes, moving_average(returns), color="C1" if alone else colour, zorder=3,
            lw=0.5 if long else 1.6, alpha=0.5 if long and not alone else 1,
            label="moving average over 100" if alone else literal(name),
        )  # fmt: skip
        if long:
            axes.plot(
                episodes[::100], moving_average(returns, window)[::100], zorder=4, lw=1.6,
                color="#7a2e00" if alone else colour,
                label=f"moving average over {window:,}" if alone else None,
            )  # fmt: skip
        draw_values(axes, run, "#1f7a55" if alone else colour, labelled=i == 0)
    lengths = [len(run.reward_tots) for run in runs.values()]
    if max(lengths) > 15 * min(lengths):  # or the shorter runs would vanish at the left edge
        axes.set_xscale("log")
    finish(axes, [run.results.get("optimal_return") for run in runs.values()])
    if any(np.isfinite(run.losses).any() for run in runs.values()):
        add_losses(figure, axes, list(runs.values()))
    return figure


def draw_band(axes: Axes, run: Run) -> None:
    band = run.band
    label = f"90% of correct agents, average over {smoothing_for(len(run.reward_tots)):,}"
    axes.fill_between(band["episodes"], band["low"], band["high"], color=BAND, label=label)
    for edge in band["low"], band["high"]:  # above the noisy average, which would hide them
        axes.plot(band["episodes"], edge, color="#3f6b2a", lw=0.9, zorder=3.5)
    axes.set_title(band["verdict"].replace(". ", ".\n"), loc="right", fontsize=8)


def draw_values(axes: Axes, run: Run, colour: str, labelled: bool) -> None:
    rows = {row[0]: row for row in run.checkpoints.tolist()}
    end, results = len(run.reward_tots), run.results
    if run.value is not None:
        rows[end] = [end, run.value, results.get("sampled_margin", 0)]
    if rows:
        episodes, values, margins = np.transpose(list(rows.values()))
        axes.vlines(episodes, values - margins, values + margins, colour, zorder=5)
        label = "with epsilon=0, and its 95% interval" if labelled else None
        axes.plot(episodes, values, "D", color=colour, mec="white", zorder=6, label=label)


def add_losses(figure: Figure, above: Axes, runs: list[Run]) -> None:
    """In the lowest quarter of the room that the returns had."""
    left, bottom, width, height = above.get_position().bounds
    above.set_position((left, bottom + 0.28 * height, width, 0.72 * height))
    above.set_xlabel("")
    above.tick_params(labelbottom=False)
    axes = figure.add_axes((left, bottom, width, 0.24 * height), sharex=above)
    axes.set(xlabel="episode", ylabel="loss")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    for i, run in enumerate(runs):
        learned = np.flatnonzero(np.isfinite(run.losses))
        axes.plot(learned + 1, moving_average(run.losses[learned]), color=f"C{i}", lw=1.2)
    if not any((run.losses <= 0).any() for run in runs):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(LogFormatter())  # narrower than powers of ten
        axes.yaxis.set_minor_formatter(LogFormatter())


def seeds_figure(summaries: list[Summary], title: str) -> Figure:
    """Per setting, the mean across seeds, in the band of its 95% interval."""
    figure, axes = new_plot(title)
    for i, summary in enumerate(summaries):
        x, curves = summary.episodes, summary.curves
        mean, margin = curves.mean(0), margin_95(curves) if len(curves) > 1 else 0
        seeds = f"mean of {len(curves)} seeds, 95% interval" if len(curves) > 1 else "one seed"
        style = ["-", "-.", ":"][i // 10 % 3]
        axes.fill_between(x, mean - margin, mean + margin, color=f"C{i}", alpha=0.2, lw=0)
        axes.plot(x, mean, style, color=f"C{i}", label=f"{literal(summary.label)}: {seeds}")
    windows = ", ".join(f"{w:,}" for w in sorted({summary.window for summary in summaries}))
    axes.set_ylabel(f"return, moving average over {windows}")
    finish(axes, [summary.optimum for summary in summaries])
    return figure


def growth_figure(runs: dict[str, Run]) -> Figure:
    """How a Q-table grows: the evidence for task 1d."""
    figure = Figure(figsize=(11, 3.7), layout="constrained")
    titles = ["States seen", "Moves made in a never-seen state (%)", "Memory of the table (MB)"]
    panels = figure.subplots(1, 3)
    for name, run in runs.items():
        episodes, moves, states, size = run.milestones.T
        new = 100 * np.diff(states, prepend=0) / np.diff(moves, prepend=0)
        for axes, values in zip(panels, (states, new, size / 1e6), strict=True):
            axes.plot(episodes, values, "o-", ms=4, label=name)
    for axes, title, scale in zip(panels, titles, ("log", "linear", "log"), strict=True):
        axes.set(title=title, xlabel="episode", xscale="log", yscale=scale)
        axes.grid(alpha=0.25)
    panels[0].legend()
    return figure


def image(figure: Figure, kind: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=110, metadata={"Creator": CREATOR})
    return buffer.getvalue()


def publish(figure: Figure, path: Path | None) -> None:
    """Save it if there is a path, and show it if this is a notebook."""
    if path:
        write_atomically(path, image(figure, path.suffix[1:].lower()))
    if in_notebook():
        show(image(figure))


def path_beside(run_file: Path, may_replace: bool) -> Path:
    """A name for a run's plot. It replaces no picture, but for our own plot if it `may_replace`."""
    return next(
        path
        for path in numbered(run_file.with_suffix(".png"))
        if not path.exists() or (may_replace and CREATOR.encode() in path.read_bytes())
    )
