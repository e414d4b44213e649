"""`agent=compiled`: Q-learning with a table, as one Numba loop. It is for training many seeds.

The loop plays by the game's rules and learns by the functions at the top of agentClass.py, so
a seed gives what `TQAgent` gives. An edit to `TQAgent`'s methods does not reach it. Numba is not
quite Python either: its integers have 64 bits, and `2 ** -1` is 0.
"""

import inspect
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.core.errors import NumbaError

import agentClass
from agentClass import epsilon_greedy, exploration_rate, greedy, q_learning_update
from tetrislab.agent import BatchAgent
from tetrislab.errors import InputError
from tetrislab.game.batch import cells_of
from tetrislab.game.compiler import compilable, compiled
from tetrislab.game.rules import LOST, Game, deal, place, reward_for
from tetrislab.learning import arraytable
from tetrislab.learning.arraytable import Arrays, ArrayTable, number_of, q_values, set_q

for _, function in inspect.getmembers(agentClass, inspect.isfunction):
    if function.__module__ == agentClass.__name__:
        compilable(function)


class Settings(NamedTuple):
    alpha: float
    gamma: float
    epsilon: float
    epsilon_scale: float
    until: int  # stop when so many episodes have ended,
    moves: int  # or after so many moves


class Progress(NamedTuple):
    episode: int
    tile_count: int
    gameover: bool
    moves: int = 0  # made in this call
    action: int = 0  # the latest


def q_learning(
    game: Game,
    table: Arrays,
    settings: Settings,
    progress: Progress,
    state: np.ndarray,
    reward_tots: np.ndarray,
    rng: np.random.Generator,
    tile_rng: np.random.Generator,
) -> Progress:
    """Play on from a game that is under way. `state` is the board's columns, then the tile."""
    episode, tile_count, gameover, moves, action = progress
    board = state[:-1]
    number = number_of(table, state, add=True)
    while True:
        q = q_values(table, number, game.n_actions[state[-1]])
        epsilon = exploration_rate(settings.epsilon, settings.epsilon_scale, episode)
        action = epsilon_greedy(q, epsilon, rng)
        cleared = place(game, board, state[-1], action)
        reward = reward_for(cleared)
        reward_tots[episode] += reward
        moves += 1
        gameover = cleared == LOST or tile_count == game.max_tile_count
        if not gameover:
            state[-1] = deal(game, tile_count, tile_rng.random())
            tile_count += 1

        old_number, number = number, number_of(table, state, add=not gameover)
        next_q = q_values(table, number, game.n_actions[state[-1]])
        alpha, gamma = settings.alpha, settings.gamma
        new_q = q_learning_update(q[action], reward, next_q, gameover, alpha, gamma)
        set_q(table, old_number, action, new_q)

        if moves == settings.moves or (gameover and episode + 1 == settings.until):
            return Progress(episode, tile_count, gameover, moves, action)
        if gameover:
            episode, tile_count = episode + 1, 1
            board[:] = 0
            state[-1] = deal(game, 0, tile_rng.random())
            number = number_of(table, state, add=True)


class TCompiledAgent(BatchAgent):
    """It trains through `play_games`. Its other methods only play what it has learned."""

    INITIAL_Q = agentClass.TQAgent.INITIAL_Q
    loop = staticmethod(compiled(q_learning, map(Path, [agentClass.__file__, arraytable.__file__])))

    def __init__(
        self,
        alpha: float,
        epsilon: float,
        episode_count: int,
        *,
        gamma: float = 1.0,
        epsilon_scale: float = 0,
        seed: int | None = None,
    ) -> None:
        super().__init__(episode_count, seed)
        self.alpha = alpha
        self.epsilon = epsilon
        self.gamma = gamma
        self.epsilon_scale = epsilon_scale

    def fn_init(self, gameboard: Any) -> None:
        super().fn_init(gameboard)
        self.q_table = ArrayTable(self.game, self.INITIAL_Q)

    def action_values(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        q = self.q_table.lookup(np.column_stack((boards, tiles)))
        return np.where(self.game.valid[tiles], q, -np.inf)

    def fn_q_values(self) -> np.ndarray:
        return self.q_table.row(self.state, self.gameboard.cur_tile_type)

    def fn_select_action(self) -> None:
        self.action = greedy(self.fn_q_values().tolist(), self.rng)
        self.move(self.action)

    def play_games(self, until: int, moves: int | None = None) -> int:
        """Learn until so many episodes have ended, or for so many moves. Returns the moves made."""
        board = self.gameboard
        if board.gameover:
            self.episode += 1
            board.fn_restart()
        if moves is None:
            moves = (until - self.episode) * board.max_tile_count
        if not moves:
            return 0
        # The board has drawn some chances ahead of time. The loop draws them again.
        board.tile_rng.bit_generator.advance(-len(board.chances))
        board.chances = []

        alpha, gamma, epsilon = float(self.alpha), float(self.gamma), float(self.epsilon)
        settings = Settings(alpha, gamma, epsilon, float(self.epsilon_scale), until, moves)
        state = np.append(self.state, board.cur_tile_type)
        start = Progress(self.episode, board.tile_count, gameover=False)
        with self.q_table.opened(room=moves + 1) as table:
            try:
                end = self.loop(
                    self.game,
                    table,
                    settings,
                    start,
                    state,
                    self.reward_tots,
                    self.rng,
                    board.tile_rng,
                )
            except NumbaError as error:
                raise InputError(
                    f"Numba cannot compile this; agent=table can run it. {error}"
                ) from error

        self.episode, self.action = end.episode, end.action
        board.board[:] = cells_of(state[None, :-1], board.N_row)[0]
        board.cur_tile_type, board.tile_count = int(state[-1]), end.tile_count
        board.gameover = int(end.gameover)
        self.fn_read_state()
        return end.moves
