"""Task 2b's mark: the handed-in strategy plays, in a process of its own."""

import json
import os
import random
import statistics
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from gameboardClass import TGameBoard
from params import POINTS, PRESETS, THRESHOLDS_2B
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.verdict import Verdict
from tetrislab.course.containment import Limits
from tetrislab.course.copying import MAX_BYTES, run_on_copy
from tetrislab.course.submissions import AGENT_2B, Submission
from tetrislab.errors import InputError
from tetrislab.runs.loading import load_player
from tetrislab.saving.runfile import is_foreign, read_run

GAMES, SECONDS = 500, 600
STRATEGY_MB = MAX_BYTES // 10**6
NOT_HANDED_IN = "This task is optional, and no strategy2b.h5 was handed in."
POSITION = ("cur_tile_type", "tile_x", "tile_y", "tile_orientation", "tile_count", "gameover")


class Score(NamedTuple):
    message: str
    points: float = 0
    unchecked: float = 0  # the points that a person must decide
    mean: float | None = None
    margin: float | None = None


def strategy_in(folder: Path) -> Path | None:
    """strategy2b with any ending. Our own format comes first."""
    files = [file for file in folder.glob("[Ss]trategy2[Bb].*") if file.suffix != ".py"]
    return min(files, key=lambda file: (file.suffix != ".h5", file.name), default=None)


def play(shown: Any, seed: str, games: int) -> Iterator[float]:
    """The return of each game that the agent on the board `shown` plays.

    Each game runs on a board of its own, of which the agent is shown only the present position.
    So it finds no coming tile in its board, and what it writes there does not count.
    """
    N_row, N_col, tile_size, max_tile_count, stochastic_prob = PRESETS["2b"].game
    for number in range(games):
        random.seed(f"{seed} {number}")
        real = TGameBoard(N_row, N_col, tile_size, max_tile_count, None, stochastic_prob)
        random.seed(number)  # for the agent's own draws
        shown.fn_restart()
        total = 0
        while not real.gameover:
            shown.board[:] = real.board
            for name in POSITION:
                setattr(shown, name, getattr(real, name))
            shown.agent.fn_read_state()
            shown.agent.fn_select_action()
            real.fn_move(shown.tile_x, shown.tile_orientation)
            total += real.fn_drop()
        yield total


def mean_and_margin(returns: list[float]) -> tuple[float, float]:
    """The mean, and how far its 95% interval reaches to each side."""
    return statistics.fmean(returns), 1.96 * statistics.stdev(returns) / len(returns) ** 0.5


def score_of(returns: list[float]) -> Score:
    mean, margin = mean_and_margin(returns)
    reached = [share for threshold, share in THRESHOLDS_2B.items() if mean >= threshold]
    message = (
        f"The mean return of {len(returns)} games is {mean:,.1f} "
        f"(95% interval {mean - margin:,.1f} to {mean + margin:,.1f})."
    )
    if above := [threshold for threshold in THRESHOLDS_2B if threshold > mean]:
        message += f" The next threshold is {min(above):g}."
    return Score(message, round(POINTS["2b"] * max(reached, default=0), 2), 0, mean, margin)


def score(submission: Submission, seed: str, limits: Limits, cancelled: threading.Event) -> Score:
    """What cannot be played is left to a person."""
    agent_file = submission.agent_file
    if not agent_file or submission.is_loose:
        return Score(NOT_HANDED_IN)
    own_agent, strategy = agent_file.with_name(AGENT_2B), strategy_in(agent_file.parent)
    if not strategy and own_agent.is_file():
        return Score(f"{AGENT_2B} has no strategy2b.h5 beside it.", unchecked=POINTS["2b"])
    if not strategy:
        return Score(NOT_HANDED_IN)
    if strategy.is_file() and strategy.stat().st_size > MAX_BYTES:
        return Score(f"{strategy.name} has more than {STRATEGY_MB} MB.", unchecked=POINTS["2b"])
    player = own_agent if own_agent.is_file() else agent_file
    words = [__name__, strategy.name, seed]
    lines, stop = run_on_copy(submission._replace(agent_file=player), words, limits, cancelled)
    last = lines[-1] if lines else {}
    if "returns" in last:
        return score_of(last["returns"])
    message = f"{player.name} could not play {strategy.name}: {last.get('error', stop)}"
    return Score(message, unchecked=POINTS["2b"])


def main(strategy_file: str, seed: str, record_file: str, *agent_files: str) -> NoReturn:
    """Writes a line of JSON after each game, and then the returns or the error."""
    strategy, preset = Path(strategy_file), PRESETS["2b"]

    def write(**entry: Any) -> None:
        with open(record_file, "a", encoding="utf-8") as record:
            print(json.dumps(entry), file=record)

    def play_all(subject: Subject) -> list[float]:
        params = preset if is_foreign(strategy) else read_run(strategy, groups=()).params
        params = replace(params, seed=0, device="cpu", **preset.game._asdict())
        try:
            board = load_player(strategy, params, subject.cls, TGameBoard)
        except InputError as error:
            raise error.__cause__ or error from None  # the student's own line, if it was that
        returns = []
        for total in play(board, seed, GAMES):
            returns.append(total)
            write()
        return returns

    write()
    try:  # as in the checks, the agent is given the folders, screen or GPU that it expects
        write(returns=Subject("dqn", list(map(Path, agent_files))).once(play_all))
    except Verdict as finding:
        write(error=finding.happened)
    os._exit(0)  # do not wait for an agent's threads


if __name__ == "__main__":
    main(*sys.argv[1:])
