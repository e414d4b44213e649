"""A learned model of the 4x4 game, beside Q-learning after the same numbers of moves.

Both see only (board, tile), the action, the reward and the next state.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from agentClass import TQAgent
from params import PARAM_TASK1c, Params
from tetrislab.instructor.lectures import Lesson
from tetrislab.instructor.lectures.model import END, Model, value_iteration
from tetrislab.planning.graph import explore
from tetrislab.planning.policy import exact_return
from tetrislab.planning.solver import optimal_return
from tetrislab.runs.build import make_board
from tetrislab.views import plots

MOVES = [10_000, 30_000, 100_000, 300_000, 1_000_000]


class ModelAgent(TQAgent):
    """Chooses as TQAgent does, but its Q-table comes from planning on what it has counted."""

    def fn_init(self, gameboard: Any) -> None:
        super().fn_init(gameboard)
        self.counts: Counter = Counter()
        self.next_plan = 500

    def fn_reinforce(self, old_state: np.ndarray, reward: float) -> None:
        next_state = END if self.gameboard.gameover else tuple(self.state.tolist())
        self.counts[tuple(old_state.tolist()), self.action, reward, next_state] += 1
        if self.gameboard.moves >= self.next_plan:
            self.next_plan = int(1.05 * self.next_plan)
            self.plan()

    def plan(self) -> None:
        model = Model(self.counts)
        states = np.array([*model.number])
        valid = self.game.valid[states[:, -1], : model.shape[1]]
        model.untried = np.where(valid, 0, -np.inf).ravel()  # as Q starts at 0 in Q-learning
        q = model.q(value_iteration(model, sweeps=self.game.max_tile_count - 1))
        values = np.zeros((1 + len(states), self.game.max_actions))
        values[1:, : q.shape[1]] = np.where(valid, q, 0)
        self.q_table.load_arrays(
            {"states": states, "rows": np.arange(1, len(values)), "values": values}
        )


def learning_curve(agent_class: type[TQAgent], params: Params, marks: list[int]) -> list[float]:
    """The exact value of the greedy policy after each number of moves."""
    agent = agent_class(params.alpha, params.epsilon, marks[-1], seed=params.seed)
    board = make_board(params, agent)

    def greedy_policy(boards: np.ndarray, tiles: np.ndarray, _: int) -> np.ndarray:
        q = agent.q_table.lookup(np.column_stack((boards, tiles)))
        q[~agent.game.valid[tiles]] = -np.inf
        return q == q.max(axis=1, keepdims=True)

    values = []
    for moves in marks:
        while board.moves < moves:
            agent.fn_turn()
        values.append(exact_return(explore(params.game), greedy_policy, counts_tiles=False))
    return values


def run(seed: int, marks: list[int] = MOVES) -> Lesson:
    params = replace(PARAM_TASK1c, epsilon=0.05, seed=seed)  # both learn faster than with 0.001
    agents = {"Q-learning": TQAgent, "learned model": ModelAgent}
    curves = {name: learning_curve(agent, params, marks) for name, agent in agents.items()}
    figure, axes = plots.new_plot("Task 1c: exact value of the greedy policy")
    for name, values in curves.items():
        axes.plot(marks, values, ".-", label=name)
    axes.set(xscale="log", xlabel="moves played")
    plots.finish(axes, [optimal_return(PARAM_TASK1c.game)])
    lines = [f"{'moves':14}" + "".join(f"{moves:11,}" for moves in marks)]
    lines += [
        f"{name:14}" + "".join(f"{v:11.1f}" for v in values) for name, values in curves.items()
    ]
    return Lesson({"moves": marks, "exact_return": curves}, lines, figure)
