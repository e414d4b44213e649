"""Task 2b's mark: how many games a strategy plays, and what their returns are worth."""

import itertools
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from params import POINTS, THRESHOLDS_2B
from tetrislab.course.containment import Limits
from tetrislab.course.copying import MAX_BYTES, run_on_copy
from tetrislab.course.points import Score
from tetrislab.course.submissions import AGENT_2B, Submission
from tetrislab.runs.intervals import margin_95

GAMES, MOST_GAMES = 500, 5000  # rounds of so many games are played until luck matters little
LUCK = 0.04  # "little": the mean's 95% interval moves the mark by at most this share of the points
SECONDS = 600
STRATEGY_MB = MAX_BYTES // 10**6
NOT_HANDED_IN = "This task is optional, and no strategy2b.h5 was handed in."


def strategy_in(folder: Path) -> Path | None:
    """strategy2b with any ending. Our own format comes first."""
    files = [f for f in folder.glob("[Ss]trategy2[Bb].*") if f.suffix != ".py" and f.is_file()]
    return min(files, key=lambda file: (file.suffix != ".h5", file.name), default=None)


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
    words = ["tetrislab.course.games2b", strategy.name, seed]
    messages, stop = run_on_copy(submission._replace(agent_file=player), words, limits, cancelled)
    last = messages[-1] if messages else {}
    if "returns" in last:
        return score_of(last["returns"], last["without_strategy"])
    message = f"{player.name} could not play {strategy.name}: {last.get('error', stop)}"
    return Score(message, unchecked=POINTS["2b"])
