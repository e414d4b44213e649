"""Placements per second on 8x8, beside tetris-gymnasium and Jumanji: see docs/speed.md."""

import gymnasium
import jax
import numpy as np
from jumanji.environments import Tetris as JumanjiTetris
from jumanji.wrappers import VmapAutoResetWrapper
from speed import report, side_by_side
from tetris_gymnasium.envs import Tetris  # noqa: F401  (registers its environment)

BATCH, STEPS = 1024, 100
rng = np.random.default_rng(0)


def single(env, actions):
    env.reset(seed=0)

    def play():
        for action in actions:
            if env.step(action)[2]:
                env.reset()
        return len(actions)

    return play


def our_batch():
    env = gymnasium.make_vec("tetrislab:Tetris8x8-v0", BATCH)
    env.reset(seed=0)
    actions = rng.integers(34, size=(6 * STEPS, BATCH))
    # A step that follows the end of a game only restarts it, so it is no placement.
    return lambda: sum(BATCH - np.count_nonzero(env.step(row)[2]) for row in actions)


def jumanji_batch():
    """At its best: compiled, batched, and all steps in one call."""
    env = VmapAutoResetWrapper(JumanjiTetris(num_rows=8, num_cols=8, time_limit=50))
    states, _ = env.reset(jax.random.split(jax.random.PRNGKey(0), BATCH))
    actions = rng.integers([4, 5], size=(STEPS, BATCH, 2))  # five columns suit every tile
    run = jax.jit(lambda states: jax.lax.scan(env.step, states, actions))

    def play():
        jax.block_until_ready(run(states))
        return STEPS * BATCH

    return play


if __name__ == "__main__":
    peer = gymnasium.make("tetris_gymnasium/Tetris", width=8, height=8)
    times = side_by_side(
        {
            "ours": single(
                gymnasium.make("tetrislab:Tetris8x8-v0"), rng.integers(34, size=30_000).tolist()
            ),
            "tetris-gymnasium, hard drops": single(peer, [peer.unwrapped.actions.hard_drop] * 1000),
            "ours, batched": our_batch(),
            "Jumanji, batched": jumanji_batch(),
        }
    )
    report(f"Per placement; batches of {BATCH:,}", times, baseline="tetris-gymnasium, hard drops")
