"""A learned model of the 4x4 game, beside Q-learning after the same numbers of moves.

Both see only (board, tile), the action, the reward and the next state.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from agentClass import TQAgent
from params import PARAM_TASK1c, Params
from tetrislab.compiling.loop import CompiledLoop
from tetrislab.compiling.rewriting import NotCompilable
from tetrislab.game.index import Index
from tetrislab.instructor.lectures import Example
from tetrislab.instructor.lectures.model import END, Model, value_iteration
from tetrislab.planning.graph import explore
from tetrislab.planning.policy import exact_return
from tetrislab.planning.solver import optimal_return
from tetrislab.runs.build import make_board
from tetrislab.views import plots

MOVES = [10_000, 30_000, 100_000, 300_000, 1_000_000]
GROWTH = 1.1  # of the number of moves, from one plan to the next


class Learner(TQAgent):
    """If it `plans`, it only records its moves, and `plan` makes its Q-table from them."""

    plans = False

    def fn_init(self, gameboard: Any) -> None:
        super().fn_init(gameboard)
        self.record = np.zeros((self.episode_count + gameboard.max_tile_count, 4), np.int32)
        self.moves = 0

    def fn_reinforce(self, old_state: np.ndarray, reward: float) -> None:
        if not self.plans:
            super().fn_reinforce(old_state, reward)
            return
        row, table = self.record[self.moves], self.q_table
        row[0], row[1], row[2] = table.number_for(old_state), self.action, reward
        row[3] = END if self.gameboard.gameover else table.number_for(self.state)
        self.moves += 1

    def plan(self) -> None:
        outcomes = Index(width=4, n_row=32)  # it holds 32 bits without a sign
        numbers = outcomes.numbers(self.record[: self.moves].view(np.uint32), add=True)
        model = Model(outcomes.keys[: len(outcomes)].view(np.int32), np.bincount(numbers))
        states = self.q_table.index.keys[: len(self.q_table)]
        valid = self.game.valid[states[:, -1], : model.shape[1]]
        model.untried = np.where(valid, 0, -np.inf).ravel()  # as Q starts at 0 in Q-learning
        q = model.q(value_iteration(model, sweeps=self.game.max_tile_count - 1))
        values = np.zeros((1 + len(states), self.game.max_actions))
        values[1:, : q.shape[1]] = np.where(valid, q, 0)
        rows = np.arange(1, len(values))
        self.q_table.load_arrays({"states": states, "rows": rows, "values": values})

    def greedy_policy(self, boards: np.ndarray, tiles: np.ndarray, _: int) -> np.ndarray:
        q = self.q_table.lookup(np.column_stack((boards, tiles)))
        q[~self.game.valid[tiles]] = -np.inf
        return q == q.max(axis=1, keepdims=True)


def learning_curve(plans: bool, params: Params, marks: list[int], compiled: bool) -> list[float]:
    """The exact value of the greedy policy after the game in which each mark is reached."""
    agent = Learner(params.alpha, params.epsilon, marks[-1], seed=params.seed)
    agent.plans = plans
    board = make_board(params, agent)
    board.play_game()
    loop = CompiledLoop(board, np.zeros(marks[-1])) if compiled else None
    values, next_plan = [], 500.0
    for mark in marks:
        while board.moves < mark:
            if loop:
                moves_left = int(min(mark, next_plan)) - board.moves
                loop.play_until(board.games + max(1, moves_left // params.max_tile_count))
            else:
                board.play_game()
            if board.moves >= int(next_plan):
                next_plan *= GROWTH
                if plans:
                    agent.plan()
        values.append(exact_return(explore(params.game), agent.greedy_policy, counts_tiles=False))
    return values


def run(seed: int, marks: list[int] = MOVES) -> Example:
    params = replace(PARAM_TASK1c, epsilon=0.05, seed=seed)  # both learn faster than with 0.001

    def both(compiled: bool) -> dict[str, list[float]]:
        names = {"Q-learning": False, "learned model": True}
        return {
            name: learning_curve(plans, params, marks, compiled) for name, plans in names.items()
        }

    try:
        curves = both(compiled=marks[-1] > 50_000)
    except NotCompilable:  # after an edit to agentClass.py
        curves = both(compiled=False)
    figure, axes = plots.new_plot("Task 1c: exact value of the greedy policy")
    for name, values in curves.items():
        axes.plot(marks, values, ".-", label=name)
    axes.set(xscale="log", xlabel="moves played")
    plots.finish(axes, [optimal_return(PARAM_TASK1c.game)])
    lines = [f"{'moves':14}" + "".join(f"{moves:11,}" for moves in marks)]
    lines += [
        f"{name:14}" + "".join(f"{v:11.1f}" for v in values) for name, values in curves.items()
    ]
    return Example({"moves": marks, "exact_return": curves}, lines, figure)
