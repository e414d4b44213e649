"""`strategy_file=FILE output=game.gif`: one game as a GIF."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tetrislab.commands.result import Result
from tetrislab.commands.saved import to_play
from tetrislab.notebook import in_notebook, show
from tetrislab.saving.disk import new_file, new_name, write_atomically

if TYPE_CHECKING:
    from tetrislab.saving.runfile import Run


def record(run: Run | str | Path, output: str | Path | None = None, **settings: Any) -> Result:
    """One game of a run or a saved strategy, as a GIF. A notebook shows it, and needs no file."""
    source, params, code = to_play(run, settings)
    output = output or (None if in_notebook() else new_name("game", ".gif"))
    path = new_file(Path(output), (".gif",)) if output else None

    from tetrislab.runs.build import make_board, torch_for_small_networks
    from tetrislab.runs.player import playing
    from tetrislab.views.recording import gif_of_game
    from tetrislab.views.shown_board import Repeater, ShownBoard

    with torch_for_small_networks(params), playing(source, params, code) as player:
        board = make_board(params, Repeater(player), ShownBoard)
        gif = gif_of_game(board)
    data = {"score": board.score, "moves": board.moves}
    line = f"Score {board.score:,.10g} in {board.moves} moves."
    if in_notebook():
        show(gif)
    if not path:
        return Result(data, [line])
    write_atomically(path, gif)
    return Result(data | {"file": str(path)}, [f"{line} Saved {path}"])
