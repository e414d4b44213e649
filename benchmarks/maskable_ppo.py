"""An outside learner on our environment: sb3-contrib's MaskablePPO on the 4x4 game."""

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env

from tetrislab.runs.intervals import t_95


def make():
    return gymnasium.make("tetrislab:Tetris4x4-v0")


torch.set_num_threads(1)
model = MaskablePPO(
    "MlpPolicy",
    make_vec_env(make, 32, seed=0),
    n_steps=64,
    batch_size=256,
    learning_rate=0.001,
    seed=0,
)
for _ in range(3):
    model.learn(100_000, reset_num_timesteps=False)
    mean, deviation = evaluate_policy(model, make_vec_env(make, 32, seed=1000), 2000)
    print(f"{model.num_timesteps:,} moves: {mean:.1f} +- {t_95(1999) * deviation / 2000**0.5:.1f}")
