"""Hints for both agents about the end of a run: its books, its exit, and what it has saved."""

from pathlib import Path
from typing import NamedTuple

from tetrislab.course.checks.rig import GREEDY, Board
from tetrislab.course.checks.situations import LIMIT, Placement, Situation
from tetrislab.course.checks.subject import Subject, experiment
from tetrislab.course.checks.verdict import mistake

EPISODES = 1000  # the first checkpoint at which the course's agents save
NO_STRATEGY = (".png", ".pdf", ".pyc", ".log")


class Ending(NamedTuple):
    board: Board
    situations: list[Situation]
    saved: list[Path]


def modified() -> dict[Path, int]:
    files = (file for file in Path().rglob("*") if file.is_file() and file.stat().st_size)
    return {file: file.stat().st_mtime_ns for file in files if file.suffix not in NO_STRATEGY}


@experiment
def run_to_the_end(agent: Subject) -> Ending:
    """Episodes of two moves, which pay 3 and then 4, 5, 6 or 7."""
    game, before = agent.game, modified()
    situations = [game.situation() for _ in range(8)]
    board = Board(agent, episode_count=EPISODES, **GREEDY)
    try:
        for episode in range(EPISODES + 2):
            pair = [situations[episode % 4], situations[4 + episode % 4]]
            board.play(game.script(pair, [3, 4 + episode % 4], LIMIT))
    except SystemExit:
        pass
    saved = [file for file, time in modified().items() if time != before.get(file)]
    return Ending(board, situations, sorted(saved))


def test_books(agent: Subject) -> None:
    """The agent sums its returns, and exits after episode_count episodes."""
    board = run_to_the_end(agent).board
    returns = board.returns[:-1]
    if len(returns) != EPISODES:
        mistake(
            f"with episode_count={EPISODES:,}, fn_turn raises SystemExit after that many episodes.",
            "it played on." if len(returns) > EPISODES else f"it exited after {len(returns):,}.",
            "how fn_turn counts episodes.",
        )
    kept = list(getattr(board.agent, "reward_tots", returns))
    if kept[:EPISODES] != returns:
        mistake(
            f"reward_tots holds each episode's return. Here it begins with {returns[:4]}.",
            f"it begins with {[float(value) for value in kept[:4]]}.",
            "how each reward is added to its episode's return.",
        )


def greedy_choices(board: Board, situations: list[Situation]) -> list[Placement]:
    board.agent.episode = 1  # as `evaluate` sets it, to end a DQN's exploration
    return [board.ask(situation) for situation in situations]


def test_load(agent: Subject) -> None:
    """The agent can load a strategy."""
    agent.needs(f"{agent.kind}_books")
    names = agent.names_in("fn_load_strategy")
    if names == {"NotImplementedError"}:
        return  # the skeleton's stub, which is optional
    if names == set() or not hasattr(agent.cls, "fn_load_strategy"):
        mistake("fn_load_strategy reads a strategy.", "it is still empty.", "saving and loading.")
    board, situations, saved = run_to_the_end(agent)
    learned = greedy_choices(board, situations)
    if not saved or learned != greedy_choices(board, situations):
        return  # there is nothing to compare with
    outcomes = []
    for file in saved[:10]:
        fresh = Board(agent, **GREEDY)
        fresh.end_exploration()
        try:
            fresh.agent.fn_load_strategy(str(file))
            if greedy_choices(fresh, situations) == learned:
                return
            outcomes.append(f"after loading {file}, it chose other placements.")
        except Exception as error:
            outcomes.append(f"with {file}: {agent.describe(error)}")
    mistake(
        "a new agent that loads the saved strategy plays like the one that saved it.",
        " ".join(outcomes),
        "what is saved, and whether fn_load_strategy puts it where fn_select_action looks.",
    )
