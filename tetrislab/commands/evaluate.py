"""The command `evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tetrislab.commands.result import Result
from tetrislab.commands.saved import to_play, value_in_words
from tetrislab.notebook import in_notebook
from tetrislab.saving.disk import IMAGES, new_file, new_name
from tetrislab.settings import check_count

if TYPE_CHECKING:
    from tetrislab.saving.runfile import Run


def evaluate(
    run: Run | str | Path,
    games: int | None = None,
    *,
    output: str | Path | bool | None = None,
    **settings: Any,
) -> Result:
    """How good a run or a saved strategy is: `mean_return` and, where possible, `exact_return`.

    On a game that can be solved, it also finds the `mistakes`, and draws them to any `output`.
    Give `agent=` or `agent_file=` as in training, and `param_set=` for a file that an agent saved.
    """
    games = None if games is None else check_count("games", games)
    source, params, code = to_play(run, settings)
    params = replace(params, seed=params.seed or 0)
    name = new_name("mistakes", ".png") if output is True else output
    path = new_file(Path(name), IMAGES) if name else None

    import numpy as np

    from tetrislab.runs import decisions
    from tetrislab.runs.build import torch_for_small_networks
    from tetrislab.runs.evaluation import Evaluation
    from tetrislab.runs.player import playing

    with torch_for_small_networks(params), playing(source, params, code) as player:
        found = Evaluation(player, params)
        data = found.sample(games or found.as_good_as(10_000), params.seed or 0, progress=True)
        data |= found.results | {"task": params.task, "greedy": found.is_greedy}
        data["notes"] = found.notes + ([] if isinstance(source, Path) else notes_on(source))
        if found.log.moves:
            made = decisions.decisions_in(np.concatenate(found.log.moves), params)
            asker = player if found.knows_values else None
            data["given_away"] = float(made.per_game @ made.given_away)
            data["mistakes"] = decisions.worst(made, player.actions, asker)
            data["plot"] = path and str(path)
            beliefs = decisions.beliefs(made, asker)
    if "exact_return" in data and data["optimal_return"] > 0:
        data["share_of_optimum"] = data["exact_return"] / data["optimal_return"]
    lines = evaluation_in_words(data)
    if "mistakes" in data and (path or in_notebook()):
        from tetrislab.views import plots
        from tetrislab.views.mistakeplot import mistakes_figure

        plots.publish(mistakes_figure(data, beliefs, player.board.tiles), path)
        lines.append(f"What it gets wrong is drawn in {path}")
    elif path and output is not True:
        lines.append("Nothing is drawn: finding mistakes takes the game's exact solution.")
    return Result(data, lines)


def notes_on(run: Run) -> list[str]:
    """What the training left undone."""
    played, count = len(run.reward_tots), run.params.episode_count
    if run.params.agent == "optimal" or played == count:
        return run.not_kept
    return [*run.not_kept, f"Its training is unfinished: {played:,} of {count:,} episodes."]


def evaluation_in_words(data: dict[str, Any]) -> list[str]:
    bounds = data["interval_95"]
    interval = f" (95% interval {bounds[0]:.1f} to {bounds[1]:.1f})" if bounds else ""
    games = "greedy games" if data["greedy"] else "games with epsilon=0"
    lines = [
        f"Task {data['task']}: mean return {data['mean_return']:.1f}{interval} "
        f"over {data['games']:,} {games}."
    ]
    if data["luck_removed"]:
        lines.append(
            "The luck of the deal is taken out of that. "
            f"With it, these games averaged {data['raw_mean_return']:.1f}."
        )
    clears = ", ".join(f"{n:.2f} of {rows}" for rows, n in data["clears_per_game"].items())
    lines.append(
        f"Games lost: {data['share_lost']:.1%}. Clears per game, by number of rows: {clears}."
    )
    return lines + value_in_words(data) + data["notes"]
