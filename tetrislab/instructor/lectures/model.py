"""Learning a model: count outcomes to estimate p(r, s' | s, a), then plan on the estimate.

A grid has B left of C, D right of it, A above and E below. A step costs 1, and may slip.
Leaving from D pays +10, and from A -10.
"""

from collections import Counter

import numpy as np

from tetrislab.instructor.lectures import Example

END = -1  # in place of a next state. It is worth 0.


class Model:
    """The estimate as arrays, with one entry per outcome that was seen."""

    def __init__(self, outcomes: np.ndarray, seen: np.ndarray) -> None:
        """Each outcome, a row of state, action, reward and next state, was `seen` so often."""
        states, actions, self.reward, self.next = outcomes.T
        self.shape = max(states.max(), self.next.max()) + 1, actions.max() + 1
        self.pair = np.ravel_multi_index((states, actions), self.shape)
        self.tries = np.bincount(self.pair, seen, np.prod(self.shape))
        self.probability = seen / self.tries[self.pair]
        self.untried: float | np.ndarray = -np.inf  # Q of a pair that was never tried

    def q(self, values: np.ndarray) -> np.ndarray:
        """Q(s,a) = sum over r and s' of p(r, s' | s, a) * (r + V(s'))"""
        outcomes = self.probability * (self.reward + np.append(values, 0)[self.next])
        q = np.bincount(self.pair, outcomes, len(self.tries))
        return np.where(self.tries > 0, q, self.untried).reshape(self.shape)


def value_iteration(model: Model, sweeps: int = 1000) -> np.ndarray:
    """Repeat V(s) <- max over a of Q(s,a)."""
    values = np.zeros(model.shape[0])
    for _ in range(sweeps):
        values = model.q(values).max(axis=1)
    return values


def policy_iteration(model: Model, sweeps: int = 1000) -> np.ndarray:
    """Evaluate the policy, make it greedy, and repeat until it no longer improves."""
    values, states = np.zeros(model.shape[0]), np.arange(model.shape[0])
    policy = model.q(values).argmax(axis=1)
    while True:
        for _ in range(sweeps):
            values = model.q(values)[states, policy]
        q = model.q(values)
        if np.allclose(q.max(axis=1), q[states, policy]):
            return values
        policy = q.argmax(axis=1)


STATES = "ABCDE"
ACTIONS = ["right", "up", "exit"]
EPISODES = [
    [("B", "right", -1), ("C", "right", -1), ("D", "exit", 10)],
    [("B", "right", -1), ("C", "right", -1), ("D", "exit", 10)],
    [("E", "up", -1), ("C", "right", -1), ("D", "exit", 10)],
    [("E", "up", -1), ("C", "right", -1), ("A", "exit", -10)],
]


def run(seed: int) -> Example:
    counts: Counter = Counter()
    for episode in EPISODES:
        states = [STATES.index(state) for state, _, _ in episode] + [END]
        for i, (_, action, reward) in enumerate(episode):
            counts[states[i], ACTIONS.index(action), reward, states[i + 1]] += 1
    model = Model(np.array([*counts]), np.array([*counts.values()]))
    names = [*STATES, "end"]
    chances = {
        f"p({reward}, {names[next_state]} | {names[state]}, {ACTIONS[action]})": float(p)
        for (state, action, reward, next_state), p in zip(counts, model.probability, strict=True)
    }
    by_value, by_policy = (
        dict(zip(STATES, plan(model).tolist(), strict=True))
        for plan in (value_iteration, policy_iteration)
    )
    lines = [
        "The model, from four episodes:",
        *(f"  {outcome} = {p:g}" for outcome, p in chances.items()),
        "",
        "  state  value iteration  policy iteration",
        *(f"  {s:5}  {by_value[s]:15g}  {by_policy[s]:16g}" for s in sorted(by_value)),
    ]
    return Example(
        {"model": chances, "value_iteration": by_value, "policy_iteration": by_policy}, lines
    )
