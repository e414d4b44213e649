"""Zermelo's problem: swim from A to B through vortices that are faster than the swimmer."""

import cmath
import math

import numpy as np
from matplotlib.figure import Figure

from tetrislab.game.compiler import compilable, compiled
from tetrislab.instructor.lectures import Example, Table, new_table, play_episode

# Points and velocities are complex numbers x + iy. The area is the unit square.
A, B = 0.1 + 0.1j, 0.9 + 0.9j
# Each vortex has a centre and a top speed.
VORTICES = (0.42 + 0.45j, 5.0), (0.75 + 0.25j, -3.0), (0.2 + 0.75j, -3.0), (0.8 + 0.65j, 2.5)
CORE, CELLS, DT = 0.13, 16, 0.004  # the swimmer's speed is 1
HEADINGS = tuple(cmath.exp(2j * math.pi * k / 8) for k in range(8))


@compilable
def flow(z: complex) -> complex:
    """Each vortex turns, and draws inward a little."""
    velocity = 0j
    for centre, speed in VORTICES:
        d = (z - centre) / CORE
        velocity += (1j * speed - 0.3 * abs(speed)) * d * math.exp((1 - abs(d) ** 2) / 2)
    return velocity


@compilable
def cell(z: complex) -> tuple[int, int]:
    return math.floor(z.real * CELLS), math.floor(z.imag * CELLS)


@compilable
def arrived(z: complex) -> bool:
    return abs(z - B) < 0.06


@compiled
def step(start: complex, action: int) -> tuple[complex, float, bool]:
    """Hold a heading until the swimmer is in another cell."""
    z = start
    for _ in range(60):
        z += DT * (flow(z) + HEADINGS[action])
        if cell(z) != cell(start):
            break
    if not (0 <= z.real < 1 and 0 <= z.imag < 1):
        return z, -50.0, True
    nearer = abs(start - B) - abs(z - B)
    return z, -1 + 10 * nearer + 100 * arrived(z), arrived(z)


def naive_path() -> list[complex]:
    """Always head straight for B."""
    path = [A]
    while len(path) < 3000 and not arrived(z := path[-1]):
        path.append(z + DT * (flow(z) + (B - z) / abs(B - z)))
    return path


def draw(q: Table, paths: dict[str, list[complex]]) -> Figure:
    figure = Figure(figsize=(11.5, 5), layout="constrained")
    water, policy = figure.subplots(1, 2)
    x = np.linspace(0, 1, 80)
    velocity = np.array([[flow(complex(i, j)) for i in x] for j in x])
    speed = water.pcolormesh(x, x, abs(velocity), cmap="Blues", shading="gouraud")
    water.streamplot(x, x, velocity.real, velocity.imag, color="0.6", linewidth=0.4, density=0.8)
    figure.colorbar(speed, label="flow speed / swimming speed")
    for (name, path), colour in zip(paths.items(), ("crimson", "darkorange"), strict=True):
        water.plot(np.real(path), np.imag(path), color=colour, lw=2, label=name)
    water.legend(loc="lower right")

    values, headings = np.full((CELLS, CELLS), np.nan), np.full((CELLS, CELLS), np.nan + 0j)
    for (i, j), row in q.items():
        if row.any():
            values[j, i], headings[j, i] = row.max(), HEADINGS[row.argmax()]
    centres = (np.arange(CELLS) + 0.5) / CELLS
    figure.colorbar(policy.pcolormesh(centres, centres, values, cmap="YlGn"), label="max Q")
    policy.quiver(centres, centres, headings.real, headings.imag, pivot="middle", scale=26)
    for axes, title in (water, "Paths"), (policy, "Best heading per cell (white: never visited)"):
        axes.set(title=title, aspect="equal", xticks=[], yticks=[], xlim=(0, 1), ylim=(0, 1))
        for name, z in ("A", A), ("B", B):
            ring = {"boxstyle": "circle", "fc": "w"}
            axes.text(z.real, z.imag, name, ha="center", va="center", bbox=ring)
    return figure


def learn(seed: int, episodes: int = 4000) -> tuple[Table, list[complex]]:
    """The table, and the path of the greedy swimmer."""
    rng, q = np.random.default_rng(seed), new_table(len(HEADINGS))
    for episode in range(episodes):
        epsilon = max(0, 0.5 - 0.7 * episode / episodes)
        play_episode(
            q, step, A, rng, epsilon=epsilon, alpha=0.2, gamma=1, max_steps=80, observe=cell
        )
    return q, play_episode(q, step, A, rng, epsilon=0, alpha=0, gamma=1, max_steps=80, observe=cell)


def run(seed: int) -> Example:
    q, learned = learn(seed)
    paths = {"straight for B": naive_path(), "Q-learning": learned}
    data = {name: arrived(path[-1]) for name, path in paths.items()}
    lines = [f"{name}: {'arrives' if ok else 'does not arrive'}" for name, ok in data.items()]
    return Example({"arrives": data}, lines, draw(q, paths))
