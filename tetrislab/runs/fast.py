"""TQAgent's episodes as one compiled loop, which calls the functions in agentClass.py.

It gives the very same rewards and table as `fn_turn`, and runs only while the methods that it
stands in for are unedited.
"""

import hashlib
import marshal
import re
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

import agentClass
from agentClass import TQAgent, epsilon_greedy, exploration_rate, q_learning_update
from tetrislab.game.compiler import compiled
from tetrislab.game.index import number_of
from tetrislab.game.rules import LOST, Game, deal, place, reward_for
from tetrislab.learning.qtable import QTable, store
from tetrislab.runs import edits
from tetrislab.sources import agents_digest

FUNCTIONS = {name: f for name, f in vars(agentClass).items() if isinstance(f, FunctionType)}
# Of the methods that `episode_loop` mirrors. tests/test_fast.py shows the new value after an edit.
METHODS_FINGERPRINT = "b5f1d921df2d"


def episode_loop(
    game: Game,
    table: tuple,
    rng: np.random.Generator,
    tile_rng: np.random.Generator,
    settings: tuple[float, float, float, float],
    state: np.ndarray,
    episodes: tuple[int, int],
    reward_tots: np.ndarray,
) -> tuple[int, int]:
    """Play a range of episodes, the first from `state`. Returns the next tile and the moves."""
    index, rows, values, n_rows = table
    alpha, gamma, least_epsilon, epsilon_scale = settings
    board, tile = state[:-1], state[-1]
    moves = 0
    for episode in range(episodes[0], episodes[1]):
        epsilon = exploration_rate(least_epsilon, epsilon_scale, episode)
        for c in range(len(board)):
            board[c] = 0
        state[-1] = tile
        number = number_of(index, state, True)
        for tile_count in range(1, game.max_tile_count + 1):
            q = values[rows[number], : game.n_actions[tile]]
            action = epsilon_greedy(q, epsilon, rng)
            cleared = place(game, board, tile, action)
            reward = reward_for(cleared)
            reward_tots[episode] += reward
            moves += 1

            done = cleared == LOST or tile_count == game.max_tile_count
            if not done:
                state[-1] = tile = deal(game, tile_count, tile_rng.random())
            next_number = number_of(index, state, not done)
            next_q = values[rows[next_number] if next_number >= 0 else 0, : game.n_actions[tile]]
            new_q = q_learning_update(q[action], reward, next_q, done, alpha, gamma)
            store(rows, values, n_rows, number, action, new_q)
            if done:
                break
            number = next_number
        tile = deal(game, 0, tile_rng.random())
    return tile, moves


# The file may have been edited since it was imported, so the loaded code counts too.
LOADED = hashlib.sha256(marshal.dumps([f.__code__ for f in FUNCTIONS.values()], 2)).hexdigest()
ON_DISK = agents_digest(Path(agentClass.__file__))
compiled_loop = compiled(episode_loop, ON_DISK + LOADED[:8], allocates=False)


def methods_fingerprint() -> str:
    return edits.fingerprint(edits.methods(*TQAgent.__mro__[:-1], QTable))


def applies(agent: Any) -> bool:
    """Whether the compiled loop does exactly what this agent's `fn_turn` would."""
    return (
        type(agent) is TQAgent
        and agent.learning
        and not any(callable(getattr(TQAgent, name, None)) for name in vars(agent))
        and all(getattr(agentClass, name, None) is f for name, f in FUNCTIONS.items())
        and methods_fingerprint() == METHODS_FINGERPRINT
        and edits.board_is_unedited()
    )


def culprit(error: Exception) -> str:
    """The line that Numba's long message is about."""
    for file, line in re.findall(r'File "(.*?)", line (\d+)', str(error)):
        if Path(file).resolve().parent == Path(agentClass.__file__).resolve().parent:
            return f"line {line} of {Path(file).name}"
    return "the edited functions in agentClass.py"


def play(agent: TQAgent, stop: int) -> int:
    """Train from the start of a game up to episode `stop`. Returns the number of moves."""
    board, table = agent.gameboard, agent.q_table
    table.reserve((stop - agent.episode) * board.max_tile_count)
    settings = agent.alpha, agent.gamma, agent.epsilon, agent.epsilon_scale
    board.cur_tile_type, moves = compiled_loop(
        agent.game,
        (table.index.arrays, table.rows, table.values, table.n_rows),
        agent.rng,
        board.tile_rng.generator(),
        tuple(map(float, settings)),  # type: ignore[arg-type]
        agent.state.copy(),
        (agent.episode, stop),
        agent.reward_tots,
    )
    agent.episode = stop
    agent.fn_read_state()
    return moves
