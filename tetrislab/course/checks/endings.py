"""Hints about the end of a run, for both agents: its books, its exit, and what it has saved."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from tetrislab.course.checks.rig import NEXT, Placement, RiggedBoard, Situation, Step
from tetrislab.course.checks.subject import Subject, hint, is_empty

EPISODES = 1000  # the first checkpoint at which the course's agents save
SITUATIONS = [Situation(rows, tile) for rows in ("#...", ".##.") for tile in range(4)]
ACCIDENTS = Exception, SystemExit, pytest.fail.Exception


class Ending(NamedTuple):
    board: RiggedBoard
    goes_on: bool  # past episode_count
    saved: list[Path]


def modified() -> dict[Path, int]:
    files = (file for file in Path().rglob("*") if file.is_file())
    return {file: file.stat().st_mtime_ns for file in files if file.suffix not in (".png", ".pyc")}


@cache
def run_to_the_end(subject: Subject) -> Ending:
    """The first episode pays 3 and 4. The others reward one placement in each situation."""
    before, board, goes_on = modified(), RiggedBoard(subject, episode_count=EPISODES), True
    try:
        board.play(Step(NEXT, 3), Step(NEXT._replace(tile=0), 4))
        for episode in range(EPISODES + 2):
            situation = SITUATIONS[episode % len(SITUATIONS)]
            best = board.placements(situation.tile)[-1]
            board.choose(situation, lambda choice, best=best: 10 if choice == best else -10)
    except ACCIDENTS:  # its exit, or a crash that other checks report
        goes_on = False
    saved = [file for file, time in modified().items() if time != before.get(file)]
    return Ending(board, goes_on, sorted(saved))


def keeps_books(subject: Subject) -> None:
    board, goes_on, _ = run_to_the_end(subject)
    if goes_on:
        hint(
            f"with episode_count={EPISODES:,}, fn_turn then raises SystemExit.",
            "it played on, so it will not save its strategy either.",
            "how fn_turn counts episodes.",
        )
    returns = getattr(board.agent, "reward_tots", [7])
    if board.choices[2:] and 7 not in list(returns)[:2]:
        hint(
            "after a first episode with the rewards 3 and 4, reward_tots[0] is 7.",
            f"reward_tots begins with {', '.join(map(str, list(returns)[:2])) or 'nothing'}.",
            "how each reward is added to its episode's return.",
        )


def greedy_choices(board: RiggedBoard) -> list[Placement]:
    board.agent.episode = 1  # as `evaluate` sets it, to end a DQN's exploration
    for situation in SITUATIONS:
        board.script, board.attempts = [Step(situation)], 0
        board.fn_restart()
        board.agent.fn_select_action()
        board.note_choice()
    return board.choices[-len(SITUATIONS) :]


def can_load(subject: Subject) -> None:
    if is_empty(getattr(subject.cls, "fn_load_strategy", None)):
        hint(
            "fn_load_strategy reads a saved strategy.",
            "it is still empty.",
            "saving and loading: without them you cannot watch your agent play.",
        )
    board, _, saved = run_to_the_end(subject)
    try:
        learned = greedy_choices(board)
        if not saved or learned != greedy_choices(board):
            return  # there is nothing to compare with
    except ACCIDENTS:
        return
    outcomes = []
    for file in saved[:10]:
        fresh = RiggedBoard(subject)
        try:
            fresh.agent.fn_load_strategy(str(file))
            if greedy_choices(fresh) == learned:
                return
            outcomes.append(f"after loading {file}, it chose other placements.")
        except ACCIDENTS as error:
            outcomes.append(f"with {file}: {subject.describe(error)}")
    hint(
        "a new agent that loads the saved strategy plays like the one that saved it.",
        " ".join(outcomes),
        "what is saved, and whether fn_load_strategy puts it where fn_select_action looks.",
    )
