"""The command line. Heavy libraries load only once the input is known to be good."""

import contextlib
import gc
import io
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from tetrislab.cli import commands, teaching
from tetrislab.cli.parsing import parse
from tetrislab.cli.result import Result
from tetrislab.cli.usage import COMMANDS, help_text
from tetrislab.errors import InputError
from tetrislab.notebook import in_notebook

HANDLERS = commands.HANDLERS | teaching.HANDLERS
MODES = ("human_player", "strategy_file", "resume")


def dispatch(arguments: list[str], in_file: dict[str, Any], game_loop: Callable) -> Result:
    request = parse(arguments, in_file["param_set"])
    if request.command == "train":
        options = request.options
        typed = [mode for mode in MODES if options.get(mode)]
        if len(typed) > 1:
            raise InputError(f"{typed[0]} and {typed[1]} cannot be used together")
        # Otherwise the settings in tetris.py decide, and a strategy goes before a person.
        if not typed and "human_player" not in options and not options.get("watch"):
            strategy = Path(in_file["strategy_file"]) if in_file["strategy_file"] else None
            if not options.setdefault("strategy_file", strategy):
                options["human_player"] = in_file["human_player"]
        human, strategy = options.pop("human_player", 0), options.pop("strategy_file", None)
        if strategy and ("output" in options or in_notebook()):
            return commands.record(request, strategy)
        if human or strategy:
            return commands.open_window(request, strategy, game_loop)
    return HANDLERS[request.command](request)


def main(arguments: list[str], in_file: dict[str, Any], game_loop: Callable) -> int:
    """Run a command line, given the settings and the loop in tetris.py. Returns the exit status."""
    if {"-h", "--help"} & set(arguments) or arguments[:1] == ["help"]:
        print(help_text(next((word for word in arguments if word in COMMANDS), None)))
        return 0
    gc.set_threshold(50_000)  # importing torch makes many objects and little garbage
    os.environ.setdefault("MPLBACKEND", "Agg")  # someone's plt.show() must not stop a run
    os.environ.setdefault("MPLCONFIGDIR", str(user_cache_path("tetrislab") / "matplotlib"))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a notebook's is not
        sys.stdout.reconfigure(errors="replace")  # names in any script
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
    except MemoryError as error:
        advice = "Use fewer episodes, a smaller board or a smaller replay buffer"
        print(f"error: out of memory ({error or 'no detail'}). {advice}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    print(json.dumps(result.data) if as_json else "\n".join(result.lines))
    return result.status
