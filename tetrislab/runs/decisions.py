"""Holds an agent's decisions against the exact solution.

A decision gives away the value of the best move minus that of the move made, each with perfect play
afterwards. Over a game these add up, on average, to the optimum minus the agent's own value.
"""

from typing import Any, NamedTuple

import numpy as np

from params import Params
from tetrislab.game.batch import cells_of
from tetrislab.planning.graph import explore
from tetrislab.planning.solver import all_values
from tetrislab.saving.positions import INVALID, Asker, Position

WORST = 4  # decisions that are described
COMMONEST = 400  # decisions whose Q is held against the truth


class Decisions(NamedTuple):
    """Each distinct board, tile and action in some games. Values are means over its meetings."""

    cells: np.ndarray
    tiles: np.ndarray
    actions: np.ndarray
    per_game: np.ndarray  # how often it is met
    tiles_left: np.ndarray
    true_q: np.ndarray  # [decision, action]: with perfect play afterwards
    given_away: np.ndarray
    earned: np.ndarray  # the agent's own return from this move on


def decisions_in(log: np.ndarray, params: Params) -> Decisions:
    """A row of `log` is a move: game number, turn, reward, tile, action and the board's columns."""
    games, turns, rewards = log[:, :3].T
    to_come = np.zeros((params.max_tile_count + 1, games.max() + 1))
    to_come[turns, games] = rewards
    for turn in reversed(range(params.max_tile_count)):
        to_come[turn] += params.gamma * to_come[turn + 1]

    log = log[log[:, 4] != INVALID]
    (games, turns, _, tiles, actions), boards = log[:, :5].T.copy(), log[:, 5:].copy()
    graph = explore(params.game)
    numbers = graph.boards.numbers(boards)
    following, values = graph.following[numbers, tiles], all_values(graph)
    later = values[params.max_tile_count - 1 - turns[:, None], following]
    true_q = graph.rewards[numbers, tiles] + np.where(following < 0, 0, later)

    keys = np.ravel_multi_index((numbers, tiles, actions), graph.following.shape)
    _, first, which, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(which, values) / counts

    return Decisions(
        cells=cells_of(boards[first], params.N_row),
        tiles=tiles[first],
        actions=actions[first],
        per_game=counts / to_come.shape[1],
        tiles_left=mean(params.max_tile_count - turns).round().astype(int),
        true_q=np.column_stack([mean(column) for column in true_q.T]),
        given_away=mean(true_q.max(axis=1) - true_q[np.arange(len(log)), actions]),
        earned=mean(to_come[turns, games]),
    )


def own_q(found: Decisions, i: int, asker: Asker | None) -> np.ndarray | None:
    position = Position(found.cells[i], int(found.tiles[i]), int(found.tiles_left[i]))
    return asker.values_in(position) if asker else None


def worst(found: Decisions, placements_by_tile: list, asker: Asker | None) -> list[dict[str, Any]]:
    """The decisions that cost most: how often they are met, times what they give away."""
    costs, described = found.per_game * found.given_away, []
    for i in np.argsort(-costs, kind="stable")[: min(WORST, (costs > 1e-4).sum())]:
        q, placements = own_q(found, i, asker), list(placements_by_tile[found.tiles[i]])
        mistake = {
            "board": found.cells[i].astype(int).tolist(),
            "tile": int(found.tiles[i]),
            "times_per_game": float(found.per_game[i]),
            "cost_per_game": float(costs[i]),
        }
        for name, action in ("move", found.actions[i]), ("best", found.true_q[i].argmax()):
            mistake[name] = {
                "x": placements[action][0],
                "orientation": placements[action][1],
                "true_value": float(found.true_q[i, action]),
                "agent_q": None if q is None else float(q[action]),
            }
        described.append(mistake)
    return described


def beliefs(found: Decisions, asker: Asker | None) -> np.ndarray:
    """For its commonest moves, rows of: times per game, its Q, what it earns, and the true Q."""
    rows = []
    for i in np.argsort(-found.per_game, kind="stable")[:COMMONEST]:
        if (q := own_q(found, i, asker)) is not None:
            action = found.actions[i]
            rows.append([found.per_game[i], q[action], found.earned[i], found.true_q[i, action]])
    return np.array(rows).reshape(-1, 4)
