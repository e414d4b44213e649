"""The command line. Heavy libraries load only once the input is known to be good."""

import contextlib
import gc
import io
import json
import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from tetrislab.cli.helptext import help_text
from tetrislab.cli.parsing import Request, parse
from tetrislab.cli.table import COMMANDS
from tetrislab.commands.result import Result
from tetrislab.commands.saved import strategy_path
from tetrislab.errors import InputError
from tetrislab.notebook import in_notebook

MODES = ("human_player", "strategy_file", "resume")


def call(module: str, *words: Any, **options: Any) -> Result:
    function = getattr(import_module(f"tetrislab.{module}"), module.rpartition(".")[2])
    result = function(*words, **options)
    return result if isinstance(result, Result) else result.summary  # `train` returns its run


def knows_its_task(strategy: str | Path) -> bool:
    path = strategy_path(strategy)

    from tetrislab.saving.runfile import is_foreign

    return not is_foreign(path)


def carry_out(request: Request, in_file: dict[str, Any], game_loop: Callable) -> Result:
    name, words, options = request.command or "train", request.words, request.options
    chosen = [mode for mode in MODES if options.get(mode)]
    if len(chosen) > 1:
        raise InputError(f"{chosen[0]} and {chosen[1]} cannot be used together")
    if not (request.command or chosen or "human_player" in options or options.get("watch")):
        # The settings in tetris.py decide, and a strategy goes before a person.
        options = {mode: in_file[mode] for mode in ("human_player", "strategy_file")} | options
    human, strategy = options.pop("human_player", 0), options.pop("strategy_file", None)

    file = words[0] if name == "evaluate" else strategy
    needs_task = name in ("train", "evaluate", "solve", "sweep") and "resume" not in options
    if needs_task and not (file and knows_its_task(file)):
        options.setdefault("param_set", in_file["param_set"])
    if strategy and ("output" in options or in_notebook()):
        return call("commands.record", strategy, **options)
    if human or strategy:
        return call("commands.play", strategy or None, game_loop=game_loop, **options)
    return call(COMMANDS[name].module, *words, **COMMANDS[name].defaults | options)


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
            request = parse([word for word in arguments if word != "--json"])
            result = carry_out(request, in_file, game_loop)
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
    print(json.dumps(result) if as_json else "\n".join(result.lines))
    return result.status
