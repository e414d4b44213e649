"""The bodies of the checks that apply to both agents."""

from collections import Counter
from collections.abc import Callable
from functools import cache

import numpy as np
import pytest

from tetrislab.course.checks.rig import SPAWN, START, Placement, RiggedBoard, Step, WatchedBoard
from tetrislab.course.checks.subject import Check, Subject, hint, is_empty, mistake

ALWAYS_EXPLORING: dict[str, dict[str, float]] = {
    "table": {"epsilon": 1},
    "dqn": {"epsilon": 1, "epsilon_scale": 10**9},
}


def plays(subject: Subject) -> None:
    small = {"replay_buffer_size": 40, "epsilon_scale": 10} if subject.kind == "dqn" else {}
    board = WatchedBoard(subject, subject.new(alpha=0.01, epsilon=0.1, **small), random=1)
    if hasattr(subject.cls, "fn_select_action") and is_empty(subject.cls.fn_select_action):
        raise NotImplementedError("fn_select_action is empty")
    for _ in range(70):
        board.play_tile()
    if not board.was_asked and set(board.choices) == {SPAWN}:
        mistake(
            "the agent moves each tile to the placement that it chose.",
            "70 tiles were dropped where they spawned: fn_move was never called.",
            "the end of fn_select_action, and whether fn_turn calls it.",
        )


def heeds_refusals(subject: Subject) -> None:
    for arguments in ALWAYS_EXPLORING[subject.kind], {}, {}, {}:
        board = RiggedBoard(subject, **arguments)
        board.choose(START)
        for tile in range(4):
            for rows in "....", "##..", ".###/.#..", "#..#/#..#/...#":
                board.play(*[Step(START._replace(rows=rows, tile=tile))] * 3)
        if board.ignored_refusals:
            x, orientation = board.ignored_refusals[0]
            mistake(
                "every tile is dropped from a valid placement that the agent chose.",
                f"{len(board.ignored_refusals)} of {len(board.choices)} tiles were dropped after "
                f"an invalid choice such as x={x}, orientation={orientation}. When fn_move "
                "refuses, the tile stays where it spawned, and the wrong action gets the credit.",
                "what fn_move returns, and which placements exist for each tile.",
            )


@cache
def explored(subject: Subject) -> list[dict[Placement, int]]:
    """Per tile, how often each valid placement is taken by an agent that always explores."""
    board = RiggedBoard(subject, **ALWAYS_EXPLORING[subject.kind])
    counts = [
        Counter(board.sample(tile, moves)) for tile, moves in enumerate([4500, 600, 1000, 600])
    ]
    return [{p: count[p] for p in board.placements(tile)} for tile, count in enumerate(counts)]


def shares(counts: dict[Placement, int]) -> str:
    total = max(1, sum(counts.values()))
    return ", ".join(f"{placement}: {count / total:.0%}" for placement, count in counts.items())


def explores_everywhere(subject: Subject) -> None:
    for tile, counts in enumerate(explored(subject)):
        expected = (
            f"exploration takes each of the {len(counts)} placements of tile {tile} equally often."
        )
        fair = sum(counts.values()) / len(counts)
        if skipped := [placement for placement, count in counts.items() if not count]:
            mistake(
                expected,
                f"with epsilon=1 it never took (x, orientation) = {', '.join(map(str, skipped))}.",
                "the ends of your random ranges: libraries differ on whether the last one counts.",
            )
        if not all(0.4 * fair < count < 2 * fair for count in counts.values()):
            mistake(
                expected,
                f"it is far from uniform. By (x, orientation): {shares(counts)}.",
                "what happens to a random draw that is not a valid placement.",
            )


def explores_evenly(subject: Subject) -> None:
    for tile, counts in enumerate(explored(subject)):
        observed = np.array([*counts.values()])
        if ((observed - observed.mean()) ** 2 / observed.mean()).sum() > 58:  # by chance: 2 in 10^8
            hint(
                f"each placement of tile {tile} is equally likely.",
                f"exploration is slightly uneven. By (x, orientation): {shares(counts)}.",
                "drawing an orientation first and a column second is not uniform over placements.",
            )


def runs_on_another_board(subject: Subject) -> None:
    small = {"replay_buffer_size": 20, "epsilon_scale": 5} if subject.kind == "dqn" else {}
    try:
        board = WatchedBoard(subject, subject.new(epsilon=0.3, **small), random=1, size=(3, 5))
        for _ in range(40):
            board.play_tile()
    except (Exception, pytest.fail.Exception) as error:
        hint(
            "the agent also runs on a board with 3 rows and 5 columns.",
            subject.describe(error),
            "sizes that are written as numbers, rather than read from the gameboard.",
        )


def trains(
    subject: Subject,
    new_board: Callable[[], WatchedBoard],
    episodes: int,
    last: int,
    least: float,
    causes: Callable[[], list[Check]],
    tries: int = 2,
) -> None:
    """Train in the real game. A poor result is a new mistake only if no other check explains it."""
    board, at_exit = new_board(), None
    try:
        while len(board.returns) <= episodes:
            board.play_tile()
            board.choices.clear()
        try:
            board.agent.fn_turn()  # where the agent saves, plots and exits
        except Exception as error:
            at_exit = subject.describe(error)
    except SystemExit:
        pass
    returns = board.returns[:-1]
    if len(returns) < episodes - 1:
        mistake(
            f"training lasts episode_count={episodes:,} episodes.",
            f"the agent exited after {len(returns):,}.",
            "when fn_turn counts an episode and when it exits.",
        )
    if (mean := float(np.mean(returns[-last:]))) >= least:
        if at_exit:
            hint("the agent exits cleanly.", f"it learned, but then: {at_exit}", "how it saves.")
        return
    expected = f"a mean return of at least {least} in the last {last:,} of {episodes:,} episodes."
    others = causes()
    subject.needs(
        *(check for check in others if isinstance(subject.verdict(check), pytest.fail.Exception))
    )
    if any(isinstance(subject.verdict(check), pytest.xfail.Exception) for check in others):
        hint(expected, f"{mean:.1f}.", "the hints above, which probably explain it.")
    if tries > 1:  # once in very many runs, a correct agent is this unlucky
        return trains(subject, new_board, episodes, last, least, causes, tries - 1)
    mistake(
        expected,
        f"{mean:.1f}, on a second try.",
        "each step of the update in turn. No other check found the cause.",
    )
