"""A saved strategy as it really plays: a new agent gets it, and takes its own turns.

`fn_reinforce` is switched off, `epsilon` is 0, `learning` is False and `episode` is late.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from params import Params
from tetrislab.errors import InputError
from tetrislab.game.rules import drop_on_cells, shape_array
from tetrislab.runs.agentcode import AgentCode
from tetrislab.runs.build import make_agent, make_board
from tetrislab.runs.isolation import isolated, seed_globals, silenced
from tetrislab.saving.positions import Asker, Position, position_on
from tetrislab.saving.runfile import Run
from tetrislab.saving.strategy import install, late_episode, stop_exploring
from tetrislab.settings import ONLY_FOR_PLAYING


@dataclass(slots=True)
class PlayedMove:
    position: Position
    placement: tuple[int, int]  # x and orientation
    action: int
    cleared: int  # rows, or LOST. An edited reward need not tell.
    q: np.ndarray | None  # by fn_q_values, just before the drop
    reward: float = 0
    ends_game: bool = False


def moves_in(turn: Callable[[], Any], asker: Asker, with_values: bool) -> list[PlayedMove]:
    """The tiles that are dropped on the asker's board during one call of `turn`."""
    moves = []

    def record(board: Any) -> PlayedMove | None:
        if board is not asker.board:  # the agent may try moves on a copy
            return None
        x, orientation = int(board.tile_x), int(board.tile_orientation)
        shape = shape_array(board.tiles[board.cur_tile_type][orientation])
        _, cleared = drop_on_cells(board.board.copy(), shape, x)
        q = asker.values() if with_values else None
        moves.append(
            PlayedMove(position_on(board), (x, orientation), asker.action_on_board(), cleared, q)
        )
        return moves[-1]

    asker.board.recorder = record
    try:
        turn()
    finally:
        asker.board.recorder = None
    return moves


class Player(Asker):
    def __init__(self, agent: Any, board: Any, late: int) -> None:
        super().__init__(agent, board)
        self.late = late
        self.is_between_games = False
        stop_exploring(agent, late)
        stop_learning(agent)
        if isinstance(books := vars(agent).get("reward_tots"), list) and len(books) <= late:
            agent.reward_tots = [0.0] * (late + 2)  # its list grows with the episodes

    def show(self, position: Position) -> None:
        self.is_between_games = False
        super().show(position)

    def turn(self, with_values: bool) -> list[PlayedMove]:
        try:
            return moves_in(self.agent.fn_turn, self, with_values)
        except SystemExit:  # it has an end of its own
            self.board.fn_restart()
            return []

    def game(self, with_values: bool = True) -> Iterator[PlayedMove]:
        """The moves of a new game, which the agent begins in its own way."""
        if not self.is_between_games:  # a last tile ends the game that is on the board
            self.show(Position(np.full_like(self.board.board, -1), 0, tiles_left=1))
            while not self.turn(with_values=False):
                pass
        self.is_between_games = False
        if hasattr(self.agent, "episode"):
            self.agent.episode = self.late
        while not self.is_between_games:
            for move in self.turn(with_values):
                self.is_between_games = move.ends_game
                yield move

    def whole_games(self, moves: int) -> list[PlayedMove]:
        """At least so many moves."""
        played: list[PlayedMove] = []
        with silenced():
            while len(played) < moves:
                played += self.game()
        return played


def stop_learning(agent: Any) -> None:
    agent.fn_reinforce = lambda *_, **__: np.float64(0)  # its caller may expect a loss
    if not hasattr(agent, "fn_turn"):
        agent.fn_turn = partial(plain_turn, agent)


def plain_turn(agent: Any) -> None:
    """For our agents that have no `fn_turn`, since they do not learn move by move."""
    if agent.gameboard.gameover:
        agent.episode += 1
        agent.restart_or_exit()
    else:
        agent.fn_select_action()
        agent.reward_tots[agent.episode] += agent.gameboard.fn_drop()


def without_learning(params: Params) -> Params:
    """With a scale of 1, the DQN's exploration is over in episode 1."""
    return replace(params, alpha=0, epsilon=0, epsilon_scale=1 if params.agent == "dqn" else 0)


@contextmanager
def playing(source: Run | Path, params: Params, code: AgentCode) -> Iterator[Player]:
    """A player for a run, or for a file that the agent has saved itself."""
    run = source if isinstance(source, Run) else None
    trained = replace(run.params, seed=params.seed, device=params.device) if run else params
    cls = (code.or_that_of(run) if run else code).class_for(trained)
    late = late_episode(trained.episode_count)
    with isolated(cls, params.seed):
        with silenced():
            agent = make_agent(replace(without_learning(trained), episode_count=late + 2), cls)
            board = make_board(params, agent)
        if run:
            install(agent, run, board)
        else:
            load_own_file(agent, str(source), params)
        for setting in ONLY_FOR_PLAYING:
            if getattr(params, setting, None) != getattr(trained, setting, None):
                setattr(agent, setting, getattr(params, setting))
        seed_globals(params.seed)
        yield Player(agent, board, late)
        vars(agent).clear()  # it and its board form a cycle, which would keep a large table


def load_own_file(agent: Any, path: str, params: Params) -> None:
    try:
        agent.fn_load_strategy(path)
    except InputError, NotImplementedError:
        raise
    except Exception as error:
        raise InputError(
            f"{path}: {type(agent).__name__}.fn_load_strategy failed with {error!r}. "
            f"If the file is not for task {params.task}, give its param_set"
        ) from error
