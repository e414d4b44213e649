"""The DQN's work on small arrays, compiled: at this size NumPy's time is nearly all overhead.

Compiled code checks no bounds, so each function checks what an edited agent may get wrong.
"""

import numpy as np

from tetrislab.game.compiler import compiled


@compiled
def run_layers(inputs: np.ndarray, weights: tuple, biases: tuple) -> np.ndarray:
    """x @ weight + bias for each layer, with a ReLU between layers."""
    x = inputs
    for layer in range(len(weights)):
        weight, y = weights[layer], biases[layer].copy()
        if weight.shape != (len(x), len(y)):
            raise ValueError("the input does not have the size that the layer expects")
        for i in range(len(x)):
            value = x[i]
            if layer == 0 or value > 0:
                for j in range(len(y)):
                    y[j] += value * weight[i, j]
        x = y
    return x


@compiled
def max_over_valid(q: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """q.max(axis=1, where=valid, initial=-np.inf)"""
    if q.shape != valid.shape:
        raise ValueError("q and valid differ in shape")
    best = np.empty(len(q), q.dtype)
    for i in range(len(q)):
        best[i] = -np.inf
        for action in range(q.shape[1]):
            if valid[i, action] and q[i, action] > best[i]:
                best[i] = q[i, action]
    return best


@compiled
def with_entries(q: np.ndarray, actions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A copy of `q` in which q[i, actions[i]] is y[i]."""
    if not len(q) == len(actions) == len(y):
        raise ValueError("there is not one action and one target per row")
    copy = q.copy()
    for i in range(len(q)):
        if not 0 <= actions[i] < q.shape[1]:
            raise IndexError("the network has no output for that action")
        copy[i, actions[i]] = y[i]
    return copy
