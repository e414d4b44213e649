"""Plays a handed-in strategy for task 2b. task2b.py runs this in a process of its own."""

import itertools
import os
import random
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from gameboardClass import TGameBoard
from params import PRESETS, Params
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.verdict import Verdict
from tetrislab.course.messages import Sender
from tetrislab.course.task2b import MOST_GAMES, enough_of
from tetrislab.errors import InputError
from tetrislab.runs.agentcode import AgentCode
from tetrislab.runs.build import make_agent, make_board
from tetrislab.runs.isolation import seed_globals
from tetrislab.runs.player import playing, without_learning
from tetrislab.saving.runfile import Run, read_strategy
from tetrislab.saving.strategy import late_episode, stop_exploring

GAMES_WITHOUT_STRATEGY = 200
POSITION = ("cur_tile_type", "tile_x", "tile_y", "tile_orientation", "tile_count", "gameover")


def play_games(shown: Any, seed: str, games: int) -> Iterator[float]:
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


def main(strategy_file: str, seed: str, message_file: str, *agent_files: str) -> NoReturn:
    """Sends the returns, or the error."""
    preset = PRESETS["2b"]
    send = Sender(message_file).send

    def settings(strategy: Run | Path) -> Params:
        params = strategy.params if isinstance(strategy, Run) else preset
        return replace(params, seed=0, device="cpu", **preset.game._asdict())

    def games_on(board: Any) -> Iterator[float]:
        for total in play_games(board, seed, MOST_GAMES):
            send()
            yield total

    def without_strategy(subject: Subject) -> list[float]:
        params = without_learning(settings(read_strategy(Path(strategy_file))))
        board = make_board(params, make_agent(params, subject.cls), TGameBoard)
        stop_exploring(board.agent, late_episode(params.episode_count))
        seed_globals(params.seed)  # the same draws as with the strategy
        return list(itertools.islice(games_on(board), GAMES_WITHOUT_STRATEGY))

    def with_strategy(subject: Subject) -> list[float]:
        strategy = read_strategy(Path(strategy_file))
        try:
            with playing(strategy, settings(strategy), AgentCode(subject.cls)) as player:
                return enough_of(games_on(player.board))
        except InputError as error:
            raise error.__cause__ or error from None  # the student's own line, if it was that

    send()
    # As in the checks, the agent is given the folders, screen or GPU that it expects.
    subject = Subject("dqn", list(map(Path, agent_files)))
    try:  # this comes first, since loading may leave the strategy in the agent's module
        untrained = subject.once(without_strategy)
    except Verdict:
        untrained = []  # it cannot play without its strategy
    try:
        send(returns=subject.once(with_strategy), without_strategy=untrained)
    except Verdict as verdict:
        send(error=verdict.happened)
    os._exit(0)  # do not wait for an agent's threads


if __name__ == "__main__":
    main(*sys.argv[1:])
