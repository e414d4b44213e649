"""One turn of many games, with the observations that the Gymnasium environments return."""

import numpy as np

from tetrislab.game.compiler import compiled
from tetrislab.game.rules import LOST, Game, deal, place, reward_for, write_cells

# A game's state is its columns, then these. ROWS are those that the latest step cleared.
TILE, TURN, SCORE, ROWS, OVER = range(-5, 0)


@compiled
def step_all(
    fields: tuple, states: np.ndarray, actions: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Play one action in each game, or restart it if it is over. `chances` decide the next tiles.

    `fields` is the Game as a plain tuple, which Numba takes in faster.
    Returns observations, rewards and action masks.
    """
    game = Game(*fields)
    count, n_cells, n_tiles = len(states), game.N_row * game.N_col, len(game.n_actions)
    observations = np.empty((count, n_cells + n_tiles + 1), np.float32)
    rewards = np.zeros(count)
    masks = np.empty((count, game.valid.shape[1]), np.int8)
    for i in range(count):
        state, board = states[i], states[i, :TILE]
        if state[OVER]:
            for c in range(len(state)):
                state[c] = 0
        else:
            cleared = place(game, board, state[TILE], actions[i] % game.n_actions[state[TILE]])
            rewards[i], state[ROWS] = reward_for(cleared), max(cleared, 0)
            state[SCORE] += reward_for(cleared)
            state[TURN] += 1
            state[OVER] = cleared == LOST or state[TURN] == game.max_tile_count
        if not state[OVER]:
            state[TILE] = deal(game, state[TURN], chances[i])

        write_cells(board, observations[i, :n_cells].reshape(game.N_row, game.N_col))
        for tile in range(n_tiles):
            observations[i, n_cells + tile] = 1 if tile == state[TILE] else -1
        observations[i, -1] = 1 - state[TURN] / game.max_tile_count
        for action in range(masks.shape[1]):
            masks[i, action] = action < game.n_actions[state[TILE]]
    return observations, rewards, masks
