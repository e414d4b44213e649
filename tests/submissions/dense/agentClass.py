"""Dense arrays, actions by column first, probing with fn_move, a deep-copied target, no books."""

import copy

import numpy as np
import torch
from network import Net

from params import ORIENTATIONS


def probe(board):
    tries = [board.fn_move(*divmod(a, ORIENTATIONS)) for a in range(board.N_col * ORIENTATIONS)]
    return np.array(tries) == 0


class TQAgent:
    def __init__(self, lr, eps, episodes):
        self.lr, self.eps, self.episodes, self.episode = lr, eps, episodes, 0

    def fn_init(self, gameboard):
        self.gb = gameboard
        self.Q = np.zeros((2**gameboard.board.size, 4, gameboard.N_col * ORIENTATIONS), np.float32)
        self.powers = 2 ** np.arange(gameboard.board.size)

    def fn_load_strategy(self, strategy_file):
        self.Q = np.load(strategy_file)

    def fn_read_state(self):
        self.s = int(self.powers[self.gb.board.ravel() > 0].sum()), self.gb.cur_tile_type

    def fn_select_action(self):
        allowed = probe(self.gb)
        if np.random.rand() >= self.eps:
            allowed &= self.Q[self.s] == self.Q[self.s][allowed].max()
        self.a = np.random.choice(np.flatnonzero(allowed))
        self.gb.fn_move(*divmod(self.a, ORIENTATIONS))

    def fn_reinforce(self, old_state, reward):
        if not self.gb.gameover:
            reward += self.Q[self.s][probe(self.gb)].max()
        self.Q[old_state][self.a] = (1 - self.lr) * self.Q[old_state][self.a] + self.lr * reward

    def fn_turn(self):
        if self.gb.gameover:
            self.episode += 1
            if self.episode >= self.episodes:
                np.save("q.npy", self.Q)
                raise SystemExit(0)
            self.gb.fn_restart()
        else:
            self.fn_select_action()
            old = self.s
            reward = self.gb.fn_drop()
            self.fn_read_state()
            self.fn_reinforce(old, reward)


class TDQNAgent:
    def __init__(self, lr, eps, scale, capacity, batch, sync, episodes):
        self.lr, self.eps, self.scale, self.capacity = lr, eps, scale, capacity
        self.batch, self.sync, self.episodes, self.episode = batch, sync, episodes, 0

    def fn_init(self, gameboard):
        self.gb = gameboard
        self.net = Net(gameboard.board.size + 4, gameboard.N_col * ORIENTATIONS)
        self.hat = copy.deepcopy(self.net)
        self.adam = torch.optim.Adam(self.net.parameters(), self.lr)
        self.memory = []

    def fn_load_strategy(self, strategy_file):
        self.net.load_state_dict(torch.load(strategy_file))

    def fn_read_state(self):
        tile = np.where(np.arange(4) == self.gb.cur_tile_type, 1.0, -1.0)
        self.s = torch.tensor(np.append(self.gb.board, tile))

    def fn_select_action(self):
        if np.random.rand() < max(self.eps, 1 - self.episode / self.scale):
            order = torch.randperm(self.gb.N_col * ORIENTATIONS)
        else:
            order = self.net.forward(self.s).argsort(descending=True)
        for self.a in order:
            if not self.gb.fn_move(self.a // ORIENTATIONS, self.a % ORIENTATIONS):
                break

    def fn_reinforce(self, batch):
        s, a, r, s2, allowed, over = zip(*batch, strict=True)
        future = self.hat.forward(torch.stack(s2)).detach().numpy()
        y = np.array(r) + (1 - np.array(over)) * np.where(allowed, future, -1e30).max(1)
        q = self.net.forward(torch.stack(s))
        wanted = q.detach().clone()
        wanted[range(len(a)), torch.stack(a)] = torch.tensor(y)
        ((q - wanted) ** 2).sum().backward()
        self.adam.step()
        self.adam.zero_grad(set_to_none=False)

    def fn_turn(self):
        if self.gb.gameover:
            self.episode += 1
            if self.episode >= self.episodes:
                torch.save(self.net.state_dict(), "net.pt")
                raise SystemExit(0)
            if len(self.memory) >= self.capacity and self.episode % self.sync == 0:
                self.hat = copy.deepcopy(self.net)
            self.gb.fn_restart()
        else:
            self.fn_select_action()
            old = self.s
            reward = self.gb.fn_drop()
            self.fn_read_state()
            self.memory.append((old, self.a, reward, self.s, probe(self.gb), self.gb.gameover))
            if len(self.memory) > self.capacity:
                self.memory.pop(0)
                picks = np.random.choice(len(self.memory), self.batch)
                self.fn_reinforce([self.memory[i] for i in picks])
