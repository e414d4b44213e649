"""The command `solve`."""

from pathlib import Path
from typing import Any

from params import Params
from tetrislab.commands.result import Result, command_line
from tetrislab.errors import InputError
from tetrislab.planning.limits import refuse_without_search
from tetrislab.saving.disk import RUNS, new_name, output_file
from tetrislab.settings import GAME, settings_for


def solve(
    param_set: str | Params = "1a", *, output: str | Path | bool | None = None, **game: Any
) -> Result:
    """The best possible expected return, `optimal_return`. `output` saves the strategy."""
    params = settings_for(param_set, game)
    for name in game.keys() - GAME:
        raise InputError(f"{name} has no effect on solve")
    refuse_without_search(params.game)
    file = new_name(f"{params.task}-optimal", ".h5") if output is True else output
    path = output_file(Path(file), RUNS) if file else None

    from tetrislab.planning.agreement import departure
    from tetrislab.planning.solver import optimal_run

    if difference := departure(params.game):
        raise InputError(difference)
    run = optimal_run(params)
    line = "Optimal expected return: {optimal_return:.6f} ({boards:,} reachable boards)"
    if not path:
        return Result(run.results, [line.format(**run.results)])
    run.save(path)
    lines = [line.format(**run.results), f"Watch it:  {command_line(f'strategy_file={path}')}"]
    return Result(run.results | {"file": str(path)}, lines)
