"""Takes the luck of the deal out of sampled returns, which makes their mean far more certain.

The luck of one deal is the agent's best Q for the tile that came, minus the mean of that over the
tiles that could have come. Its expected value is 0, whether the agent's values are right or not.
So subtracting it leaves the expected return as it is. The better the values, the less noise stays.
"""

import numpy as np

from tetrislab.game.rules import Game
from tetrislab.planning.graph import tile_probabilities


def luck_of_deals(game: Game, values: np.ndarray, tiles: np.ndarray, turn: int) -> np.ndarray:
    """`values[i, tile]` is the best Q for each tile on the board of game `i`."""
    return values[np.arange(len(tiles)), tiles] - values @ tile_probabilities(game, turn)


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
