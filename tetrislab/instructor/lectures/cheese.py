"""The cheese maze: a mouse has five steps. Q-learning with alpha = 0.1 and gamma = 0.99.

start    small cheese (+1, once)    .
.        poison (-10, ends)         big cheese (+10, ends)
"""

import numpy as np

import agentClass
from tetrislab.instructor.lectures import Example, Table, new_table, play_episode

State = tuple[int, int, bool]  # row, column, whether the small cheese is eaten
MOVES = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}
START: State = 0, 0, False
ALPHA, GAMMA, MAX_STEPS = 0.1, 0.99, 5
ENDINGS = {(1, 1): -10, (1, 2): 10}


def step(state: State, action: int) -> tuple[State, float, bool]:
    row, column, eaten = state
    down, right = [*MOVES.values()][action]
    cell = min(max(row + down, 0), 1), min(max(column + right, 0), 2)  # a wall stops the mouse
    nibbles = cell == (0, 1) and not eaten
    return (*cell, eaten or nibbles), ENDINGS.get(cell, int(nibbles)), cell in ENDINGS


def right_then_down() -> Table:
    """The lecture's first episode, update by update."""
    q, state = new_table(4), START
    for action in map([*MOVES].index, ("right", "down")):
        next_state, reward, done = step(state, action)
        q[state][action] = agentClass.q_learning_update(
            q[state][action], reward, q[next_state], done, ALPHA, GAMMA
        )
        state = next_state
    return q


def table_lines(q: Table) -> list[str]:
    rows = [
        f"  {row:3} {column:6} {'eaten' if eaten else 'there':>6}"
        + "".join(f"{v:8.2f}" for v in values)
        for (row, column, eaten), values in sorted(q.items())
        if (row, column) not in ENDINGS
    ]
    return ["  row column cheese" + "".join(f"{name:>8}" for name in MOVES), *rows, ""]


def run(seed: int) -> Example:
    rng = np.random.default_rng(seed)
    first, q = right_then_down(), new_table(4)
    for _ in range(10_000):
        play_episode(
            q, step, START, rng, epsilon=0.7, alpha=ALPHA, gamma=GAMMA, max_steps=MAX_STEPS
        )
    path = play_episode(q, step, START, rng, epsilon=0, alpha=0, gamma=GAMMA, max_steps=MAX_STEPS)
    best = [([*MOVES][q[state].argmax()], float(q[state].max())) for state in path[:-1]]
    data = {
        "first_episode": [float(v) for row in first.values() for v in row if v],
        "best_path": best,
    }
    lines = [
        "After one episode, right then down:",
        *table_lines(first),
        "After 10,000 episodes:",
        *table_lines(q),
        "Best path: " + ", ".join(f"{move} ({value:.1f})" for move, value in best),
    ]
    return Example(data, lines)
