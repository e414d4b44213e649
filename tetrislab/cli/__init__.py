"""The command line. Heavy libraries load only once the input is known to be good."""

import contextlib
import gc
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from params import Params, preset_named
from tetrislab.cli import batches, plotting, strategies, teaching, training
from tetrislab.cli.parsing import parse
from tetrislab.cli.result import Result
from tetrislab.cli.usage import COMMANDS, help_text
from tetrislab.errors import InputError

HANDLERS = {
    "train": training.train,
    "evaluate": strategies.evaluate,
    "solve": strategies.solve,
    "plot": plotting.plot,
    "export": strategies.export,
    "sweep": batches.sweep,
    "report": batches.report,
    "grade": teaching.grade,
    "handout": teaching.handout,
    "lecture": teaching.lecture,
}
MODES = ("human_player", "strategy_file", "resume")


def dispatch(arguments: list[str], in_file: dict[str, Any], game_loop: Callable) -> Result:
    preset: Params | str = in_file["param_set"]
    request = parse(arguments, preset_named(preset) if isinstance(preset, str) else preset)
    if request.command == "train":
        typed = [mode for mode in MODES if request.options.get(mode)]
        if len(typed) > 1:
            raise InputError(f"{typed[0]} and {typed[1]} cannot be used together")
        if not typed:  # then the settings in tetris.py decide, and a strategy goes before a person
            strategy = Path(in_file["strategy_file"]) if in_file["strategy_file"] else None
            if not request.options.setdefault("strategy_file", strategy):
                request.options.setdefault("human_player", in_file["human_player"])
        if request.options.get("human_player") or request.options.get("strategy_file"):
            return strategies.open_window(request, game_loop)
    return HANDLERS[request.command](request)


def main(arguments: list[str], in_file: dict[str, Any], game_loop: Callable) -> int:
    """Run a command line, given the settings and the loop in tetris.py. Returns the exit status."""
    if {"-h", "--help"} & set(arguments) or arguments[:1] == ["help"]:
        print(help_text(next((word for word in arguments if word in COMMANDS), None)))
        return 0
    gc.set_threshold(50_000)  # importing torch makes many objects and little garbage
    os.environ.setdefault("MPLBACKEND", "Agg")  # someone's plt.show() must not stop a run
    os.environ.setdefault("MPLCONFIGDIR", str(user_cache_path("tetrislab") / "matplotlib"))
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # names in any script
    as_json = "--json" in arguments
    try:
        with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
            result = dispatch([word for word in arguments if word != "--json"], in_file, game_loop)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except NotImplementedError as error:
        print(f"error: not implemented yet: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    print(json.dumps(result.data) if as_json else "\n".join(result.lines))
    return result.status
