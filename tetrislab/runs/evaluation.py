"""How good a greedy agent is: by sampled games and, where the game is solvable, exactly."""

from collections import Counter
from typing import Any

import numpy as np
from tqdm import tqdm

from params import Params
from tetrislab.agent import Agent
from tetrislab.game.batch import deal_all, place_all
from tetrislab.game.draws import Draws
from tetrislab.game.rules import LOST, drop_on_cells
from tetrislab.planning.graph import explore
from tetrislab.planning.policy import exact_return
from tetrislab.planning.solver import optimal_return
from tetrislab.runs import edits
from tetrislab.runs.build import torch_for_small_networks

GAMES_AT_ONCE = 2000


def exact_results(agent: Any, params: Params) -> dict[str, float]:
    """`optimal_return` and `exact_return`, as far as they can be known."""
    if not edits.board_is_unedited():
        edits.say_once(f"No optimum or exact value: {edits.EDITED_BOARD}.")
        return {}
    optimum = optimal_return(params.game)
    if optimum is None:
        return {}
    if not edits.follows_its_values(agent):
        if isinstance(agent, Agent):
            edits.say_once("No exact value: the agent's methods for choosing a move are edited.")
        return {"optimal_return": optimum}
    counts_tiles = agent.KIND not in ("table", "dqn")
    value = exact_return(explore(params.game), agent.action_values, counts_tiles)
    return {"optimal_return": optimum, "exact_return": value}


def play_in_step(
    agent: Agent, games: int, rng: np.random.Generator, outcomes: Counter
) -> np.ndarray:
    """The returns of games played side by side. `outcomes` counts each result of a drop."""
    game = agent.game
    returns = np.zeros(games)
    playing = np.arange(games)
    boards = np.zeros((games, game.N_col), np.int64)
    for turn in range(game.max_tile_count):
        tiles = deal_all(game, np.full(len(playing), turn), rng.random(len(playing)))
        q = agent.action_values(boards, tiles, game.max_tile_count - turn)
        best = q == q.max(axis=1, keepdims=True)
        actions = np.where(best, rng.random(q.shape), -1).argmax(axis=1)  # ties at random
        cleared, rewards = place_all(game, boards, tiles, actions)
        returns[playing] += rewards
        outcomes.update(cleared.tolist())
        playing, boards = playing[cleared != LOST], boards[cleared != LOST]
        if not len(playing):
            break
    return returns


def play_by_methods(board: Any, games: int, outcomes: Counter) -> np.ndarray:
    """The same through `fn_select_action`, for any agent."""
    returns = np.zeros(games)
    for number in range(games):
        board.fn_restart()
        while not board.gameover:
            board.agent.fn_select_action()
            # Tried on a copy, since an edited reward need not tell what happened.
            shape = np.array(board.tiles[board.cur_tile_type][board.tile_orientation], np.int64)
            outcomes[drop_on_cells(board.board.copy(), shape, int(board.tile_x))[1]] += 1
            board.fn_drop()
        returns[number] = board.score
    return returns


def sample_games(board: Any, games: int, seed: int, progress: bool = False) -> dict[str, Any]:
    """Statistics of greedy games. Their tiles come from a stream that training never uses."""
    rng = np.random.default_rng([seed, 0xE7A1])
    board.tile_rng = Draws(rng)
    outcomes: Counter = Counter()
    in_step = edits.follows_its_values(board.agent)
    parts = []
    with tqdm(total=games, unit=" games", delay=1, leave=False, disable=not progress) as bar:
        for start in range(0, games, GAMES_AT_ONCE):
            count = min(GAMES_AT_ONCE, games - start)
            if in_step:
                parts.append(play_in_step(board.agent, count, rng, outcomes))
            else:
                parts.append(play_by_methods(board, count, outcomes))
            bar.update(count)
    returns = np.concatenate(parts)
    mean = float(returns.mean())
    margin = 1.96 * float(returns.std(ddof=1)) / games**0.5 if games > 1 else None
    return {
        "games": games,
        "mean_return": mean,
        "interval_95": None if margin is None else [mean - margin, mean + margin],
        "share_lost": outcomes[LOST] / games,
        "clears_per_game": {rows: outcomes[rows] / games for rows in range(1, board.tile_size + 1)},
    }


def evaluate(board: Any, params: Params, games: int) -> dict[str, Any]:
    with torch_for_small_networks(params):
        result = sample_games(board, games, params.seed or 0, progress=True)
        result |= exact_results(board.agent, params)
    if "exact_return" in result and result["optimal_return"] > 0:
        result["share_of_optimum"] = result["exact_return"] / result["optimal_return"]
    return result
