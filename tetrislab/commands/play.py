"""`human_player=1` and `strategy_file=FILE`: the game in a window."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tetrislab.commands.result import Result
from tetrislab.commands.saved import to_play
from tetrislab.errors import InputError
from tetrislab.runs.agentcode import AgentCode
from tetrislab.settings import FOR_PLAYING, settings_for


def play(strategy: Path | None = None, *, game_loop: Callable, **settings: Any) -> Result:
    """With no strategy, a person plays. `game_loop` is the one in tetris.py."""
    for name in settings.keys() - {"param_set", "agent_file", *FOR_PLAYING}:
        raise InputError(f"{name} is for training: write train, and no human_player, to train")
    if strategy:
        source, params, code = to_play(strategy, settings)
    else:
        code = AgentCode.taken_from(settings)
        params = settings_for(settings.pop("param_set"), settings)

    from tetrislab.runs.build import make_board, torch_for_small_networks
    from tetrislab.runs.player import playing
    from tetrislab.views.screen import close_screen
    from tetrislab.views.shown_board import Repeater, ShownBoard
    from tetrislab.views.window import Window

    window = Window(params, human=strategy is None)
    with ExitStack() as stack:
        stack.callback(close_screen)
        if strategy:
            stack.enter_context(torch_for_small_networks(params))
            agent: Any = Repeater(stack.enter_context(playing(source, params, code)))
        else:
            agent = code.class_named("THumanAgent")()
        board = make_board(params, agent, ShownBoard)
        window.show(board)
        game_loop(board, window)
    return Result(
        {"score": board.score, "moves": board.moves}, [f"Last score: {board.score:,.10g}"]
    )
