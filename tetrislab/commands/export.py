"""The command `export`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tetrislab.commands.result import Result
from tetrislab.commands.saved import to_play
from tetrislab.errors import InputError
from tetrislab.saving.disk import RUNS, existing, new_name, output_file
from tetrislab.settings import changed


def export(file: str | Path, output: str | Path | None = None, **settings: Any) -> Result:
    """A small copy of a run, which plays but cannot be resumed."""
    run, params, code = to_play(existing(Path(file)), settings)
    if isinstance(run, Path):
        raise InputError(f"{file} is not a run saved by this program")
    path = output_file(Path(output) if output else new_name(run.params.task, ".h5"), RUNS)
    if changes := {name: settings[name] for name in settings.keys() - {"agent", "agent_file"}}:
        from tetrislab.runs.player import playing
        from tetrislab.saving.strategy import POSITIONS, make_proof

        # The results and the proof were made with the old settings.
        with playing(run, replace(params, seed=0), code) as player:
            moves = player.whole_games(2 * POSITIONS)
            run.arrays |= make_proof(player, (move.position for move in moves))
        run.params, run.results = changed(run.params, changes), {}
    run.save(path)
    return Result({"file": str(path)}, [f"Saved {path} ({path.stat().st_size / 1e6:.2f} MB)"])
