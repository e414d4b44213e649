"""Placements found in fn_init, set by assignment; one network and one optimizer per tile."""

import random
from collections import defaultdict

import numpy as np
import torch
from torch import nn


class Base:
    def fn_init(self, gameboard):
        self.gameboard = gameboard
        self.episode = 0
        self.reward_tots = [0] * self.episode_count
        self.moves = []
        for tile in range(len(gameboard.tiles)):
            gameboard.cur_tile_type = tile
            gameboard.tile_x = gameboard.tile_orientation = 0
            every = [(x, o) for x in range(gameboard.N_col, -2, -1) for o in range(4)]
            self.moves.append([move for move in every if gameboard.fn_move(*move) == 0])
        self.setup()

    def fn_read_state(self):
        self.now = tuple(self.gameboard.board.flatten().tolist()), self.gameboard.cur_tile_type

    def fn_select_action(self):
        moves = self.moves[self.now[1]]
        self.choice = random.randrange(len(moves)) if random.random() < self.rate else self.best()
        self.gameboard.fn_move(99, 0)  # refused, and harmless
        self.gameboard.tile_x, self.gameboard.tile_orientation = moves[self.choice]

    def fn_turn(self):
        if self.gameboard.gameover:
            self.episode += 1
            print("episode", self.episode)
            if self.episode >= self.episode_count:
                raise SystemExit(0)
            self.between_episodes()
            self.gameboard.fn_restart()
            return
        self.fn_select_action()
        before = self.now
        reward = self.gameboard.fn_drop()
        self.reward_tots[self.episode] += reward
        self.fn_read_state()
        self.learn(before, reward)


class TQAgent(Base):
    def __init__(self, alpha, epsilon, episode_count):
        self.alpha, self.rate, self.episode_count = alpha, epsilon, episode_count

    def setup(self):
        self.values = defaultdict(float)

    def fn_load_strategy(self, strategy_file):
        self.values.update(np.load(strategy_file, allow_pickle=True).item())

    def row(self):
        return [self.values[self.now, a] for a in range(len(self.moves[self.now[1]]))]

    def best(self):
        return max((q, random.random(), a) for a, q in enumerate(self.row()))[2]

    def between_episodes(self):
        pass

    def learn(self, before, reward):
        error = reward + (1 - self.gameboard.gameover) * max(self.row())
        self.values[before, self.choice] += self.alpha * (error - self.values[before, self.choice])


class TDQNAgent(Base):
    def __init__(self, alpha, epsilon, scale, size, batch_size, sync, episode_count):
        self.alpha, self.floor, self.scale, self.size = alpha, epsilon, scale, size
        self.batch_size, self.sync, self.episode_count = batch_size, sync, episode_count
        self.rate, self.since_sync, self.exp_buffer = 1, 0, []

    def networks(self):
        cells = self.gameboard.N_row * self.gameboard.N_col
        return nn.ModuleList(
            nn.Sequential(
                nn.Linear(cells, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, len(m))
            )
            for m in self.moves
        )

    def setup(self):
        self.nets, self.frozen = self.networks(), self.networks().requires_grad_(False)
        self.frozen.load_state_dict(self.nets.state_dict())
        self.optimizers = [torch.optim.Adam(net.parameters(), lr=self.alpha) for net in self.nets]

    def fn_load_strategy(self, strategy_file):
        self.nets.load_state_dict(torch.load(strategy_file))

    def best(self):
        return self.nets[self.now[1]](torch.tensor(self.now[0])).argmax().item()

    def between_episodes(self):
        self.rate = max(self.floor, 1 - self.episode / self.scale)
        self.since_sync += 1
        if self.since_sync == self.sync:
            self.since_sync = 0
            for old, new in zip(self.frozen.parameters(), self.nets.parameters(), strict=True):
                old.data = new.data.clone()

    def learn(self, before, reward):
        self.exp_buffer.append((before, self.choice, reward, self.now, self.gameboard.gameover))
        self.exp_buffer = self.exp_buffer[-self.size :]
        if len(self.exp_buffer) == self.size:
            self.fn_reinforce(random.choices(self.exp_buffer, k=self.batch_size))

    def fn_reinforce(self, batch):
        for tile in {row[0][1] for row in batch}:
            rows = [row for row in batch if row[0][1] == tile]
            y = [
                r if over else r + self.frozen[t](torch.tensor(cells)).numpy().max()
                for _, _, r, (cells, t), over in rows
            ]
            q = self.nets[tile](torch.tensor([row[0][0] for row in rows]))
            q = q[range(len(rows)), [row[1] for row in rows]]
            self.optimizers[tile].zero_grad()
            nn.MSELoss()(q, torch.tensor(y, dtype=torch.float32)).backward()
            self.optimizers[tile].step()
