"""Takes the luck of the deal out of sampled returns, which makes their mean far more certain.

The luck of one deal is the agent's best Q for the tile that came, minus the mean of that over the
tiles that could have come. Its expected value is 0, whether the agent's values are right or not.
So subtracting it leaves the expected return as it is. The better the values, the less noise stays.
"""

from collections.abc import Callable

import numpy as np

from tetrislab.game.rules import Game
from tetrislab.planning.graph import tile_probabilities
from tetrislab.saving.greedy import Player, Position

Values = Callable[[np.ndarray, int], np.ndarray]  # boards, tiles left -> [board, tile]: the best Q


def luck_of_deals(
    game: Game, values: Values, boards: np.ndarray, tiles: np.ndarray, turn: int
) -> np.ndarray:
    """For games that are played side by side."""
    best = values(boards, game.max_tile_count - turn)
    return best[np.arange(len(boards)), tiles] - best @ tile_probabilities(game, turn)


def luck_of_deal(game: Game, player: Player) -> float:
    """For the tile that the real board has just dealt. The agent is shown the others first."""
    now = player.position()
    chances = tile_probabilities(game, game.max_tile_count - now.tiles_left)
    best = np.zeros(game.n_tiles)
    for tile in sorted(np.flatnonzero(chances).tolist(), key=lambda tile: tile == now.tile):
        q = player.values_in(Position(now.cells, tile, now.tiles_left))
        best[tile] = 0 if q is None else q.max()
    return best[now.tile] - best @ chances


def without_luck(returns: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """Each return, less as much of its game's luck as helps: all of it if the values are right.

    For each half of the games, that share is fitted to the other half. So the mean stays unbiased.
    """
    result = returns.copy()
    even, odd = slice(0, None, 2), slice(1, None, 2)
    for half, other in (even, odd), (odd, even):
        if len(luck[other]) >= 10 and np.isfinite(luck).all() and luck[other].std() > 1e-9:
            share = np.cov(returns[other], luck[other])[0, 1] / luck[other].var(ddof=1)
            result[half] -= share * luck[half]
    return result
