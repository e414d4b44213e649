"""The command that plots saved runs."""

from pathlib import Path

from tetrislab.cli.request import Request
from tetrislab.cli.result import IMAGES, Result, existing, new_name, output_file, table_lines
from tetrislab.errors import InputError


def plot(request: Request) -> Result:
    sources = [existing(Path(word)) for word in request.words]
    path = output_file(request.options.get("output") or new_name("plot", ".png"), IMAGES)
    if any(source.is_dir() for source in sources):
        return plot_across_seeds(sources, path)

    from tetrislab.storage import read_run

    runs = {name: read_run(name, groups=()) for name in request.words}
    for name, run in runs.items():
        if not len(run.reward_tots):
            raise InputError(f"{name} holds no episodes to plot")

    from tetrislab.views import plots

    plots.save(plots.returns_figure(runs), path)
    return Result({"plot": str(path)}, [f"Saved {path}"])


def plot_across_seeds(sources: list[Path], path: Path) -> Result:
    """Compares the folders of sweeps."""
    from tetrislab.runs.summary import TABLE_HEAD, summaries_in
    from tetrislab.views import plots

    summaries = [summary for source in sources for summary in summaries_in(source)]
    plots.save(plots.seeds_figure(summaries, "Across seeds"), path)
    table = table_lines([TABLE_HEAD, *(summary.cells() for summary in summaries)])
    data = {"plot": str(path), "results": [summary.figures() for summary in summaries]}
    return Result(data, [*table, "Mean (worst to best seed).", f"Saved {path}"])
