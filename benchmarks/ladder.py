"""Measures the ladder of scores in the assignment's task 2b: python benchmarks/ladder.py [RUNG...]

The players are what a student might write after each of the three hints.
"""

import random
import sys
import time
from collections import deque
from pathlib import Path

import numpy as np
import torch
from torch import nn

sys.path.insert(0, str(Path(__file__).parents[1]))

from gameboardClass import TGameBoard
from params import PARAM_TASK2b
from tetrislab.course.games2b import play_games
from tetrislab.runs.intervals import margin_95

EPISODES, SEEDS, GAMES = 10_000, 3, 1000
SCALE = 100  # the network counts in hundreds of points


def heights_and_holes(boards):
    filled = boards > 0
    heights = (filled * np.arange(1, boards.shape[1] + 1)[:, None]).max(axis=1)
    return heights, heights - filled.sum(axis=1)


class Random:
    def fn_init(self, gameboard):
        self.gameboard = gameboard

    def fn_read_state(self):
        pass

    def scores(self, boards, rewards, ended):
        return np.zeros(len(boards))

    def fn_select_action(self):
        game = self.gameboard
        shapes = enumerate(game.tiles[game.cur_tile_type])
        moves = [(x, o) for o, shape in shapes for x in range(game.N_col - len(shape) + 1)]
        previews = [game.fn_preview(*move) for move in moves]
        scores = self.scores(*map(np.array, zip(*previews, strict=True)))
        self.best = scores.max()
        self.choice = random.choice(np.flatnonzero(scores == self.best))
        game.fn_move(*moves[self.choice])


class BestReward(Random):
    def scores(self, boards, rewards, ended):
        return rewards


class LowWithFewHoles(Random):
    def scores(self, boards, rewards, ended):
        heights, holes = heights_and_holes(boards)
        return rewards - (heights**2).sum(axis=1) / 8 - 4 * holes.sum(axis=1)


class ValuesCells(Random):
    """V(board) learns toward the best r + V(board after the drop) for the tile that came."""

    def inputs(self, boards):
        return boards.reshape(len(boards), -1)

    def fn_init(self, gameboard):
        self.gameboard = gameboard
        size = self.inputs(gameboard.board[None]).shape[1]
        layers = nn.Linear(size, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
        self.network = nn.Sequential(*layers)

    def scores(self, boards, rewards, ended):
        self.seen = self.inputs(boards).astype(np.float32)
        with torch.no_grad():
            values = self.network(torch.from_numpy(self.seen))[:, 0].numpy()
        return rewards / SCALE + np.where(ended, 0, values)

    def train(self):
        game, buffer = self.gameboard, deque(maxlen=10_000)
        optimizer = torch.optim.Adam(self.network.parameters(), lr=0.001)
        for _ in range(EPISODES):
            game.fn_restart()
            previous = None
            while not game.gameover:
                self.fn_select_action()
                if previous is not None:
                    buffer.append((previous, self.best))
                previous = self.seen[self.choice]
                game.fn_drop()
                if len(buffer) >= 1000 and game.tile_count % 4 == 0:
                    inputs, targets = zip(*random.sample(buffer, 128), strict=True)
                    values = self.network(torch.from_numpy(np.array(inputs)))[:, 0]
                    loss = nn.functional.mse_loss(values, torch.tensor(targets).float())
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()


class ValuesFeatures(ValuesCells):
    def inputs(self, boards):
        heights, holes = heights_and_holes(boards)
        steps = abs(np.diff(heights, axis=1))
        tiles_left = 1 - self.gameboard.tile_count / self.gameboard.max_tile_count
        return np.column_stack([heights / 4, holes, steps / 2, np.full(len(boards), tiles_left)])


if __name__ == "__main__":
    torch.set_num_threads(1)
    rungs = [Random, BestReward, LowWithFewHoles, ValuesCells, ValuesFeatures]
    for rung in (rung for rung in rungs if rung.__name__ in sys.argv or not sys.argv[1:]):
        learns = hasattr(rung, "train")
        for seed in range(SEEDS if learns else 1):
            random.seed(seed)
            torch.manual_seed(seed)
            board = TGameBoard(agent=rung(), **PARAM_TASK2b.game._asdict())
            start = time.process_time()
            if learns:
                board.agent.train()
            seconds = time.process_time() - start
            returns = list(play_games(board, "ladder", GAMES))
            mean, margin = np.mean(returns), margin_95(returns)
            print(f"{rung.__name__}, seed {seed}, {seconds:.0f} s: {mean:.1f} +- {margin:.1f}")
