"""The lectures' small examples. Each has `run(seed)`, and learns by agentClass.py's rules."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

import agentClass

Table = defaultdict[Any, np.ndarray]
World = Callable[[Any, int], tuple[Any, float, bool]]  # state, action -> next state, reward, done


class Example(NamedTuple):
    data: dict[str, Any]
    lines: list[str]
    figure: Any = None


def new_table(n_actions: int) -> Table:
    return defaultdict(lambda: np.zeros(n_actions))


def play_episode(
    q: Table,
    step: World,
    state: Any,
    rng: np.random.Generator,
    *,
    epsilon: float,
    alpha: float,
    gamma: float,
    max_steps: int,
    observe: Callable[[Any], Hashable] = lambda state: state,
) -> list[Any]:
    """One episode of Q-learning. Returns the states visited. The table sees `observe(state)`."""
    path = [state]
    for _ in range(max_steps):
        values = q[observe(state)]
        action = agentClass.epsilon_greedy(values, epsilon, rng)
        state, reward, done = step(state, action)
        values[action] = agentClass.q_learning_update(
            values[action], reward, q[observe(state)], done, alpha, gamma
        )
        path.append(state)
        if done:
            break
    return path
