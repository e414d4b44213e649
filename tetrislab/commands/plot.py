"""The command `plot`."""

from pathlib import Path
from typing import TYPE_CHECKING

from tetrislab.commands.grids import across_seeds
from tetrislab.commands.result import Result
from tetrislab.errors import InputError
from tetrislab.saving.disk import IMAGES, existing, new_name, output_file

if TYPE_CHECKING:
    from tetrislab.saving.runfile import Run


def plot(*runs: Run | str | Path, output: str | Path | None = None) -> Result:
    """Plot runs or their files together, or compare the folders of sweeps. See `plot`."""
    if len(runs) == 1 and isinstance(runs[0], list | tuple):
        runs = tuple(runs[0])
    if not runs:
        raise InputError("plot needs a run, a file or a folder")
    paths = [existing(Path(run)) for run in runs if isinstance(run, str | Path)]
    path = output_file(Path(output) if output else new_name("plot", ".png"), IMAGES)

    from tetrislab.runs.summary import comparisons, summaries_in
    from tetrislab.saving.runfile import read_run
    from tetrislab.views import plots

    if any(source.is_dir() for source in paths):
        if len(paths) < len(runs):
            raise InputError("save a run first to compare it with a folder")
        summaries = [summary for source in paths for summary in summaries_in(source)]
        plots.publish(plots.seeds_figure(summaries, "Across seeds"), path)
        data = {"plot": str(path), "comparisons": comparisons(summaries)}
        return across_seeds(summaries, data, [f"Saved {path}"])
    named = {}
    for number, run in enumerate(runs, 1):
        if isinstance(run, str | Path):
            name, run = str(run), read_run(run, groups=())
        else:
            name = f"{number}: {run.trained_by.get('class', '')} on {run.params.task}"
        if not len(run.reward_tots):
            raise InputError(f"{name} holds no episodes to plot")
        named[name] = run
    plots.publish(plots.returns_figure(named), path)
    return Result({"plot": str(path)}, [f"Saved {path}"])
