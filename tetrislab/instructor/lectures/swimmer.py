"""Swimming upstream: why an agent must both explore and look beyond the next reward.

States 1 to 4, and 4 ends the episode. Drifting left pays 0. Swimming right pays -1, -1, +10.
"""

import numpy as np

from tetrislab.instructor.lectures import Example, new_table, play_episode

LEFT, RIGHT = 0, 1
STATES = 1, 2, 3
# Storing Q = r is the Q-learning update with alpha = 1 and gamma = 0.
SCHEMES = {  # epsilon, gamma
    "greedy, Q = r": (0, 0),
    "exploring, Q = r": (1, 0),
    "Q-learning": (1, 1),
}


def step(state: int, action: int) -> tuple[int, float, bool]:
    if action == LEFT:
        return max(1, state - 1), 0, False
    return state + 1, 10 if state == 3 else -1, state == 3


def run(seed: int) -> Example:
    rng = np.random.default_rng(seed)
    data, lines = {}, []
    for name, (epsilon, gamma) in SCHEMES.items():
        q = new_table(2)
        for _ in range(200):
            play_episode(q, step, 1, rng, epsilon=epsilon, alpha=1, gamma=gamma, max_steps=100)
        path = play_episode(q, step, 1, rng, epsilon=0, alpha=0, gamma=1, max_steps=1000)
        left, right = ([float(q[state][action]) for state in STATES] for action in (LEFT, RIGHT))
        data[name] = {"left": left, "right": right, "arrives": path[-1] == 4}
        ending = "arrives" if path[-1] == 4 else f"is stuck in state {path[-1]}"
        lines += [
            name,
            "  state   " + "".join(f"{state:6}" for state in STATES),
            "  Q left  " + "".join(f"{value:6g}" for value in left),
            "  Q right " + "".join(f"{value:6g}" for value in right),
            f"  The greedy swimmer {ending}.",
            "",
        ]
    lines.append("With no discount, waiting is free: that is why left ties with right in state 1.")
    return Example(data, lines)
