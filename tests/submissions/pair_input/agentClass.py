"""Text keys, rejection sampling, and a network that scores one (state, placement) pair."""

from collections import deque

import numpy as np
import torch
from torch import nn


def options(board):
    tile = board.tiles[board.cur_tile_type]
    return [(x, o) for o in range(len(tile)) for x in range(board.N_col + 1 - len(tile[o]))]


def wander(board):
    while board.fn_move(*(move := tuple(np.random.randint(board.N_col, size=2)))):
        pass
    return move


def end_of_game(agent):
    agent.episode += 1
    if agent.episode >= agent.episode_count:
        import matplotlib.pyplot as plt

        plt.plot([0, 1])
        plt.show()
        raise SystemExit(0)
    agent.gameboard.fn_restart()


class TQAgent:
    def __init__(self, alpha, epsilon, episode_count):
        self.alpha, self.epsilon, self.episode_count = alpha, epsilon, episode_count
        self.episode = 0

    def fn_init(self, gameboard):
        self.gameboard, self.q = gameboard, {}

    def fn_load_strategy(self, strategy_file):
        self.q = np.load(strategy_file, allow_pickle=True).item()

    def fn_read_state(self):
        key = "".join("x" if cell > 0 else "." for cell in self.gameboard.board.flat)
        key += str(self.gameboard.cur_tile_type)
        self.row = self.q.setdefault(key, dict.fromkeys(options(self.gameboard), 0))

    def fn_select_action(self):
        exploring, best = np.random.random() < self.epsilon, max(self.row.values())
        self.move = wander(self.gameboard)
        while not exploring and self.row[self.move] < best:
            ties = [move for move, q in self.row.items() if q == best]
            self.move = ties[np.random.randint(len(ties))]
            self.gameboard.fn_move(*self.move)

    def fn_reinforce(self, old_state, reward):
        target = reward if self.gameboard.gameover else reward + max(self.row.values())
        old_state[self.move] -= self.alpha * (old_state[self.move] - target)

    def fn_turn(self):
        if self.gameboard.gameover:
            return end_of_game(self)
        self.fn_select_action()
        old, reward = self.row, self.gameboard.fn_drop()
        self.fn_read_state()
        self.fn_reinforce(old, reward)


class TDQNAgent(nn.Module):
    def __init__(self, alpha, epsilon, scale, size, batch_size, sync, episode_count):
        super().__init__()
        self.alpha, self.epsilon, self.scale, self.batch_size = alpha, epsilon, scale, batch_size
        self.sync, self.episode_count, self.episode = sync, episode_count, 0
        self.exp_buffer = deque(maxlen=size)

    def fn_init(self, gameboard):
        self.gameboard = gameboard
        size = gameboard.board.size + 8 + gameboard.N_col
        self.live, self.old = (
            nn.Sequential(
                nn.Linear(size, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
            )
            for _ in range(2)
        )
        self.old.load_state_dict(self.live.state_dict())
        self.optimizer = torch.optim.Adam(self.parameters(), lr=self.alpha)  # holds both networks

    def fn_load_strategy(self, strategy_file):
        self.load_state_dict(torch.load(strategy_file))

    def fn_read_state(self):
        board, self.moves = self.gameboard, options(self.gameboard)
        flags = -np.ones((len(self.moves), 8 + board.N_col), np.float32)
        for row, (x, o) in zip(flags, self.moves, strict=True):
            row[[board.cur_tile_type, 4 + o, 8 + x]] = 1
        cells = np.tile(board.board.ravel(), (len(flags), 1))
        self.pairs = torch.from_numpy(np.hstack([cells, flags]))

    def fn_select_action(self):
        if np.random.random() < max(self.epsilon, 1 - (self.episode + 1) / self.scale):
            self.taken = self.moves.index(wander(self.gameboard))
        else:
            self.taken = int(self.live(self.pairs).argmax())
            self.gameboard.fn_move(*self.moves[self.taken])

    def fn_reinforce(self, batch):
        pairs, rewards, following, alive = zip(*batch, strict=True)
        with torch.no_grad():
            parts = self.old(torch.cat(following)).split([len(f) for f in following])
            y = torch.tensor(rewards) + torch.tensor(alive) * torch.stack([p.max() for p in parts])
        self.optimizer.zero_grad()
        (self.live(torch.stack(pairs))[:, 0] - y).square().mean().backward()
        self.optimizer.step()

    def fn_turn(self):
        if self.gameboard.gameover:
            if self.episode % self.sync == 0:
                self.old.load_state_dict(self.live.state_dict())
            return end_of_game(self)
        self.fn_select_action()
        pair, reward = self.pairs[self.taken], self.gameboard.fn_drop()
        self.fn_read_state()
        self.exp_buffer.append((pair, reward, self.pairs, 1 - self.gameboard.gameover))
        if len(self.exp_buffer) == self.exp_buffer.maxlen:
            picks = np.random.randint(len(self.exp_buffer), size=self.batch_size)
            self.fn_reinforce([self.exp_buffer[i] for i in picks])
