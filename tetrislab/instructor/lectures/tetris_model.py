"""A learned model of the 4x4 game, beside Q-learning after the same numbers of moves.

Both see only (board, tile), the action, the reward and the next state.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from agentClass import TQAgent
from params import PARAM_TASK1c, Params
from tetrislab.game.batch import cells_of
from tetrislab.instructor.lectures import Example
from tetrislab.instructor.lectures.model import END, Model, value_iteration
from tetrislab.learning.qtable import state_of
from tetrislab.planning.exact import exact_return
from tetrislab.planning.graph import explore
from tetrislab.planning.solver import optimal_return
from tetrislab.runs.build import make_board
from tetrislab.views import plots

MOVES = [10_000, 30_000, 100_000, 300_000, 1_000_000]
GROWTH = 1.1  # of the number of moves, from one plan to the next


class Planner(TQAgent):
    """It only counts what its moves lead to. `plan` makes its Q-values from those counts."""

    def fn_init(self, gameboard: Any) -> None:
        super().fn_init(gameboard)
        self.numbers: dict[bytes, int] = {}  # of the states
        self.counts = Counter[tuple[int, int, float, int]]()
        self.planned = np.zeros((0, self.game.max_actions))  # [state number, action]

    def number(self, state: bytes) -> int:
        return self.numbers.setdefault(state, len(self.numbers))

    def fn_reinforce(self, old_state: bytes, reward: float) -> None:
        old = self.number(old_state)
        following = END if self.gameboard.gameover else self.number(self.state)
        self.counts[old, self.action, reward, following] += 1

    def plan(self) -> None:
        model = Model(np.array(list(self.counts)), np.array(list(self.counts.values())))
        valid = self.game.valid[[state[-1] for state in self.numbers], : model.shape[1]]
        model.untried = np.where(valid, 0, -np.inf).ravel()  # as Q starts at 0 in Q-learning
        q = model.q(value_iteration(model, sweeps=self.game.max_tile_count - 1))
        self.planned = np.zeros((len(q), self.game.max_actions))
        self.planned[:, : q.shape[1]] = q

    def fn_q_values(self) -> np.ndarray:
        number = self.numbers.get(self.state, len(self.planned))
        if number >= len(self.planned):
            return self.q_table[self.state]  # all 0, since nothing writes there
        return self.planned[number, : self.game.n_actions[self.state[-1]]]


def greedy_value(agent: TQAgent, params: Params) -> float:
    def policy(boards: np.ndarray, tiles: np.ndarray, _: int) -> np.ndarray:
        q = np.full((len(tiles), agent.game.max_actions), -np.inf)
        for row, cells, tile in zip(q, cells_of(boards, params.N_row), tiles.tolist(), strict=True):
            agent.state = state_of(cells, tile)  # the next game begins by reading its own
            row[agent.game.valid[tile]] = agent.fn_q_values()
        return q == q.max(axis=1, keepdims=True)

    return exact_return(explore(params.game), policy, counts_tiles=False)


def learning_curve(cls: type[TQAgent], params: Params, marks: list[int]) -> list[float]:
    """The exact value of the greedy policy after the game in which each mark is reached."""
    agent = cls(params.alpha, params.epsilon, marks[-1], seed=params.seed)
    board = make_board(params, agent)
    values, next_plan = [], 500.0
    for mark in marks:
        while board.moves < mark or not board.gameover:
            agent.fn_turn()
            is_due = board.gameover and board.moves >= int(next_plan)
            if is_due and isinstance(agent, Planner):
                next_plan *= GROWTH
                agent.plan()
        values.append(greedy_value(agent, params))
    return values


def run(seed: int, marks: list[int] = MOVES) -> Example:
    params = replace(PARAM_TASK1c, epsilon=0.05, seed=seed)  # both learn faster than with 0.001
    learners = {"Q-learning": TQAgent, "learned model": Planner}
    curves = {name: learning_curve(cls, params, marks) for name, cls in learners.items()}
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
