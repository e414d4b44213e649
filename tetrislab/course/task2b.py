"""Task 2b's mark: the handed-in strategy plays, in a process of its own."""

import itertools
import json
import os
import random
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from gameboardClass import TGameBoard
from params import POINTS, PRESETS, THRESHOLDS_2B, Params
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.verdict import Verdict
from tetrislab.course.containment import Limits
from tetrislab.course.copying import MAX_BYTES, run_on_copy
from tetrislab.course.points import Score
from tetrislab.course.submissions import AGENT_2B, Submission
from tetrislab.errors import InputError
from tetrislab.runs.agentcode import AgentCode
from tetrislab.runs.build import make_agent, make_board
from tetrislab.runs.comparing import margin_95
from tetrislab.runs.isolation import seed_globals
from tetrislab.runs.player import playing, without_learning
from tetrislab.saving.runfile import is_foreign, read_run
from tetrislab.saving.strategy import late_episode, stop_exploring

GAMES, MOST_GAMES = 500, 5000  # rounds of so many games are played until luck matters little
LUCK = 0.04  # "little": the mean's 95% interval moves the mark by at most this share of the points
GAMES_WITHOUT_STRATEGY = 200
SECONDS = 600
STRATEGY_MB = MAX_BYTES // 10**6
NOT_HANDED_IN = "This task is optional, and no strategy2b.h5 was handed in."
POSITION = ("cur_tile_type", "tile_x", "tile_y", "tile_orientation", "tile_count", "gameover")


def strategy_in(folder: Path) -> Path | None:
    """strategy2b with any ending. Our own format comes first."""
    files = [f for f in folder.glob("[Ss]trategy2[Bb].*") if f.suffix != ".py" and f.is_file()]
    return min(files, key=lambda file: (file.suffix != ".h5", file.name), default=None)


def play(shown: Any, seed: str, games: int) -> Iterator[float]:
    """The return of each game that the agent on the board `shown` plays.

    Each game runs on a board of its own, of which the agent is shown only the present position.
    So it finds no coming tile in its board, and what it writes there does not count.
    """
    game = PRESETS["2b"].game._asdict()
    for number in range(games):
        random.seed(f"{seed} {number}")
        real = TGameBoard(agent=None, **game)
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


def share_for(mean: float) -> float:
    """The share of the points. It rises evenly from each threshold to the next."""
    thresholds, shares = zip(*sorted(THRESHOLDS_2B.items()), strict=True)
    return float(np.interp(mean, thresholds, shares, left=0))


def enough_of(games: Iterator[float]) -> list[float]:
    """The returns of as many rounds as it takes to be sure of the mark."""
    returns: list[float] = []
    while len(returns) < MOST_GAMES:
        returns += itertools.islice(games, GAMES)
        mean, margin = float(np.mean(returns)), margin_95(returns)
        low, share, high = map(share_for, (mean - margin, mean, mean + margin))
        if max(high - share, share - low) <= LUCK:
            break
    return returns


def score_of(returns: list[float], without_strategy: list[float]) -> Score:
    """`without_strategy` has the first of the same games, if the agent could play them."""
    mean, margin = float(np.mean(returns)), float(margin_95(returns))
    message = (
        f"The mean return of {len(returns):,} games is {mean:,.1f} "
        f"(95% interval {mean - margin:,.1f} to {mean + margin:,.1f})."
    )
    points = round(POINTS["2b"] * share_for(mean), 2)
    gains = np.subtract(returns[: len(without_strategy)], without_strategy)
    if points and without_strategy and gains.mean() <= margin_95(gains):
        message += (
            f" But the agent does as well without its strategy file, on the first {len(gains)} of "
            f"them. If a person finds that it has learned to play, that is worth {points:g} points."
        )
        return Score(message, 0, POINTS["2b"], mean, margin)
    return Score(message, points, 0, mean, margin)


def score(submission: Submission, seed: str, limits: Limits, cancelled: threading.Event) -> Score:
    """What cannot be played, or does not need its strategy, is left to a person."""
    agent_file = submission.agent_file
    if not agent_file or submission.is_loose:
        return Score(NOT_HANDED_IN)
    own_agent, strategy = agent_file.with_name(AGENT_2B), strategy_in(agent_file.parent)
    if not strategy and own_agent.is_file():
        return Score(f"{AGENT_2B} has no strategy2b.h5 beside it.", unchecked=POINTS["2b"])
    if not strategy:
        return Score(NOT_HANDED_IN)
    if strategy.stat().st_size > MAX_BYTES:
        return Score(f"{strategy.name} has more than {STRATEGY_MB} MB.", unchecked=POINTS["2b"])
    player = own_agent if own_agent.is_file() else agent_file
    words = [__name__, strategy.name, seed]
    lines, stop = run_on_copy(submission._replace(agent_file=player), words, limits, cancelled)
    last = lines[-1] if lines else {}
    if "returns" in last:
        return score_of(last["returns"], last["without_strategy"])
    message = f"{player.name} could not play {strategy.name}: {last.get('error', stop)}"
    return Score(message, unchecked=POINTS["2b"])


def main(strategy_file: str, seed: str, record_file: str, *agent_files: str) -> NoReturn:
    """Writes a line of JSON after each game, and then the returns or the error."""
    strategy, preset = Path(strategy_file), PRESETS["2b"]
    record = open(record_file, "a", encoding="utf-8")  # noqa: SIM115

    def write(**entry: Any) -> None:
        print(json.dumps(entry), file=record, flush=True)

    def settings() -> Params:
        params = preset if is_foreign(strategy) else read_run(strategy, groups=()).params
        return replace(params, seed=0, device="cpu", **preset.game._asdict())

    def games_on(board: Any) -> Iterator[float]:
        for total in play(board, seed, MOST_GAMES):
            write()
            yield total

    def without_strategy(subject: Subject) -> list[float]:
        params = without_learning(settings())
        board = make_board(params, make_agent(params, subject.cls), TGameBoard)
        stop_exploring(board.agent, late_episode(params.episode_count))
        seed_globals(params.seed)  # the same draws as with the strategy
        return list(itertools.islice(games_on(board), GAMES_WITHOUT_STRATEGY))

    def with_strategy(subject: Subject) -> list[float]:
        params = settings()
        try:
            with playing(strategy, params, AgentCode(subject.cls)) as player:
                return enough_of(games_on(player.board))
        except InputError as error:
            raise error.__cause__ or error from None  # the student's own line, if it was that

    write()
    # As in the checks, the agent is given the folders, screen or GPU that it expects.
    subject = Subject("dqn", list(map(Path, agent_files)))
    try:  # this comes first, since loading may leave the strategy in the agent's module
        untrained = subject.once(without_strategy)
    except Verdict:
        untrained = []  # it cannot play without its strategy
    try:
        write(returns=subject.once(with_strategy), without_strategy=untrained)
    except Verdict as verdict:
        write(error=verdict.happened)
    os._exit(0)  # do not wait for an agent's threads


if __name__ == "__main__":
    main(*sys.argv[1:])
