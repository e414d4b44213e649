"""The rules applied to many boards at once."""

import numpy as np

from tetrislab.game.compiler import compiled
from tetrislab.game.rules import Game, pick_tile, place, reward_for


def with_every_tile(boards: np.ndarray, n_tiles: int) -> tuple[np.ndarray, np.ndarray]:
    """Boards and tiles: each board in turn, with each tile."""
    return boards.repeat(n_tiles, axis=0), np.arange(len(boards) * n_tiles) % n_tiles


def deal_all(game: Game, turns: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """One tile per game."""
    pairs = zip(chances.tolist(), game.sequence[turns].tolist(), strict=True)
    share, n_tiles = game.stochastic_prob, game.n_tiles
    return np.array([pick_tile(chance, share, fixed, n_tiles) for chance, fixed in pairs], np.int64)


@compiled
def place_all(
    game: Game, boards: np.ndarray, tiles: np.ndarray, actions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One drop per board, in place. Returns the cleared rows (or LOST) and the rewards."""
    cleared = np.empty(len(boards), np.int64)
    rewards = np.empty(len(boards))
    for i in range(len(boards)):
        cleared[i] = place(game, boards[i], tiles[i], actions[i])
        rewards[i] = reward_for(cleared[i])
    return cleared, rewards


def cells_of(boards: np.ndarray, n_row: int) -> np.ndarray:
    """Each board as the course's array of +1 and -1."""
    return (2 * (boards[:, None, :] >> np.arange(n_row)[:, None] & 1) - 1).astype(np.float32)


def columns_of(cells: np.ndarray) -> np.ndarray:
    """The reverse of `cells_of`."""
    return ((cells > 0) << np.arange(cells.shape[1])[:, None]).sum(axis=1)


@compiled
def successors(
    game: Game, boards: np.ndarray, tiles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Try every placement of `tiles[i]` on `boards[i]`.

    after      the boards that result, without those of lost games
    which      [i, action]: the row of `after`, or -1 for a loss or no such placement
    rewards    [i, action]: minus infinity for no such placement
    """
    shape = len(tiles), game.placements.shape[1]
    after = np.empty((shape[0] * shape[1], game.N_col), np.int64)
    which = np.empty(shape, np.int64)
    rewards = np.empty(shape, np.float32)
    count = 0
    for i in range(shape[0]):
        for action in range(shape[1]):
            which[i, action], rewards[i, action] = -1, -np.inf
            if action < game.n_actions[tiles[i]]:
                for c in range(game.N_col):
                    after[count, c] = boards[i, c]
                cleared = place(game, after[count], tiles[i], action)
                rewards[i, action] = reward_for(cleared)
                if cleared >= 0:
                    which[i, action] = count
                    count += 1
    return after[:count], which, rewards
