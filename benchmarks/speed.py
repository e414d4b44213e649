"""Our training and our board beside the plain version and Stable-Baselines3, in one run.

python benchmarks/speed.py [--quick]     --quick skips the whole commands, which take minutes
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import numpy as np
import plain
from recipes import write_recipe

from gameboardClass import TGameBoard
from params import PARAM_TASK1c, PARAM_TASK2a
from tetrislab.game.tiles import make_tiles
from tetrislab.runs.agentcode import AgentCode
from tetrislab.runs.build import torch_for_small_networks
from tetrislab.runs.training import Training


def side_by_side(contestants, rounds=9):
    """Median CPU microseconds per move. Each contestant plays a while and returns its moves."""
    times = {name: [] for name in contestants}
    for _ in range(rounds):  # in turns, so that a busy moment hits all alike
        for name, play in contestants.items():
            start = time.process_time()
            moves = play()
            times[name].append((time.process_time() - start) / moves * 1e6)
    return {name: float(np.median(found)) for name, found in times.items()}


def report(title, times, unit="us", baseline="plain"):
    print(f"{title}; and how many times faster than {baseline}")
    for name, found in times.items():
        print(f"  {name:34}{found:10.3f} {unit}{times[baseline] / found:9.2f}x")


def by_turns(agent, moves):
    def play():
        left = moves
        while left:
            left -= not agent.gameboard.gameover
            agent.fn_turn()
        return moves

    return play


def by_training(training, moves):
    def play():
        start = training.board.moves
        while training.board.moves < start + moves:
            training.advance()
        return training.board.moves - start

    return play


def training(params, file=None):
    made = Training(params, AgentCode(file=file))
    made.takes_checkpoints = False  # benchmarks/checkpoints.py times those
    return made


def plain_agent(agent):
    plain.Board(4, 4, make_tiles(2), 50, agent, 1)
    return agent


def boards():
    for n_row, n_col, size in (4, 4, 2), (8, 8, 4), (24, 16, 4):

        def drops(board):
            moves = [row * 50 for row in plain.placements(board)]

            def play():
                for i in range(20_000):
                    board.fn_move(*moves[board.cur_tile_type][i * 7 % 149])
                    board.fn_drop()
                    if board.gameover:
                        board.fn_restart()
                return 20_000

            return play

        ours = TGameBoard(n_row, n_col, size, 50, None, 1)
        theirs = plain.Board(n_row, n_col, make_tiles(size), 50, None, 1)
        times = side_by_side({"TGameBoard": drops(ours), "plain": drops(theirs)})
        report(f"fn_move + fn_drop on {n_row}x{n_col}", times)


def table():
    params = replace(PARAM_TASK1c, seed=0, episode_count=10**6)
    with tempfile.TemporaryDirectory() as folder:
        files = {name: write_recipe(name, folder) for name in ("sarsa", "double_q", "shaped")}
        files = {"ours": None, **files, "a student's array": ROOT / "benchmarks/array_student.py"}
        trainings = {name: training(params, file) for name, file in files.items()}
        contestants = {name: by_training(each, 30_000) for name, each in trainings.items()}
        compiled = training(replace(params, agent="compiled"))
        contestants["agent=compiled"] = by_training(compiled, 1_000_000)
        contestants["plain"] = by_turns(plain_agent(plain.TQAgent(0.2, 0.001, 10**6)), 30_000)
        side_by_side(contestants, rounds=6)  # early on, most values are tied
        report("Task 1c, per move", side_by_side(contestants))


def dqn():
    import gymnasium
    from stable_baselines3 import DQN

    # With a full buffer and little exploration, as in most of task 2a's moves.
    ours = by_training(training(replace(PARAM_TASK2a, seed=0, epsilon_scale=1)), 1000)
    theirs = by_turns(plain_agent(plain.TDQNAgent(0.001, 0.001, 1, 10_000, 32, 100, 10_000)), 1000)
    model = DQN(
        "MlpPolicy", gymnasium.make("tetrislab:Tetris4x4-v0"), learning_rate=0.001, gamma=1,
        buffer_size=10_000, learning_starts=10_000, batch_size=32, train_freq=1,
        target_update_interval=3000, exploration_initial_eps=0.001, exploration_final_eps=0.001,
        policy_kwargs={"net_arch": [64, 64]}, device="cpu", seed=0,
    )  # fmt: skip

    def baselines():
        model.learn(1000, reset_num_timesteps=False)
        return 1000

    contestants = {"ours": ours, "plain": theirs, "Stable-Baselines3": baselines}
    with torch_for_small_networks(PARAM_TASK2a):
        side_by_side(contestants, rounds=11)  # fills the buffers
        report("Task 2a, per move", side_by_side(contestants))


def seconds(*words, **environment):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, *words],
            cwd=folder,
            env=os.environ | environment,
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - start


def commands():
    tetris = str(ROOT / "tetris.py")
    compiled = tetris, "param_set=1c", "agent=compiled"
    seconds(*compiled)
    times = {"agent=compiled": np.median([seconds(*compiled, f"seed={n}") for n in range(5)])}
    times |= {"ours": seconds(tetris, "param_set=1c", "seed=0")}
    times |= {"plain": seconds(__file__, "--plain-1c")}
    report("Task 1c, the whole command", times, "s ")


if __name__ == "__main__":
    if "--plain-1c" in sys.argv:
        agent = plain_agent(plain.TQAgent(0.2, 0.001, 200_000))
        while True:
            agent.fn_turn()
    for part in boards, table, dqn, *([] if "--quick" in sys.argv else [commands]):
        part()
