"""The assignment as a capable student would write it: NumPy, a dict and torch, nothing shared.

It is the baseline of the benchmarks and the oracle of the tests.
"""

import copy
import random
from collections import deque

import numpy as np


class Board:
    def __init__(self, N_row, N_col, tiles, max_tile_count, agent, stochastic_prob):
        self.N_row, self.N_col, self.tiles = N_row, N_col, tiles
        self.max_tile_count, self.stochastic_prob = max_tile_count, stochastic_prob
        self.agent = agent
        fixed = random.Random(12345)
        self.tile_sequence = [fixed.randint(0, len(tiles) - 1) for _ in range(max_tile_count)]
        self.board = np.full((N_row, N_col), -1, np.float32)
        self.cur_tile_type = -1
        if agent:
            agent.fn_init(self)
        self.fn_restart()

    def fn_restart(self):
        self.board[:] = -1
        self.gameover = self.tile_count = 0
        self.fn_new_tile()

    def fn_new_tile(self):
        if self.tile_count < self.max_tile_count:
            if random.random() < self.stochastic_prob:
                self.cur_tile_type = random.randint(0, len(self.tiles) - 1)
            else:
                self.cur_tile_type = self.tile_sequence[self.tile_count]
            self.tile_count += 1
        else:
            self.gameover = 1
        self.tile_x, self.tile_y, self.tile_orientation = self.N_col // 2, self.N_row, 0
        if self.agent:
            self.agent.fn_read_state()

    def fn_move(self, x, orientation):
        tile = self.tiles[self.cur_tile_type]
        if not 0 <= orientation < len(tile) or x < 0 or x + len(tile[orientation]) > self.N_col:
            return 1
        self.tile_x, self.tile_orientation = x, orientation
        return 0

    def fn_drop(self):
        shape = self.tiles[self.cur_tile_type][self.tile_orientation]
        y = 0
        for i, (bottom, _) in enumerate(shape):
            filled = np.flatnonzero(self.board[:, (self.tile_x + i) % self.N_col] > 0)
            if len(filled):
                y = max(y, filled[-1] + 1 - bottom)
        for i, (bottom, top) in enumerate(shape):
            if y + top > self.N_row:
                self.gameover = 1
                return -100
            self.board[y + bottom : y + top, (self.tile_x + i) % self.N_col] = 1
        full = (self.board > 0).all(axis=1)
        cleared = int(full.sum())
        if cleared:
            self.board[:-cleared] = self.board[~full]
            self.board[-cleared:] = -1
        self.fn_new_tile()
        return 10 ** (cleared - 1) if cleared else 0


def placements(board):
    """Per tile, its valid (x, orientation) pairs."""
    return [
        [(x, o) for o, shape in enumerate(tile) for x in range(board.N_col - len(shape) + 1)]
        for tile in board.tiles
    ]


def best_action(q):
    return random.choice(np.flatnonzero(q == q.max()))


class TQAgent:
    def __init__(self, alpha, epsilon, episode_count):
        self.alpha, self.epsilon, self.episode_count = alpha, epsilon, episode_count
        self.episode = 0
        self.reward_tots = np.zeros(episode_count)

    def fn_init(self, gameboard):
        self.gameboard = gameboard
        self.actions = placements(gameboard)
        self.table = {}

    def fn_load_strategy(self, strategy_file):
        self.table = np.load(strategy_file, allow_pickle=True).item()

    def fn_read_state(self):
        tile = self.gameboard.cur_tile_type
        self.state = self.gameboard.board.tobytes(), tile
        if self.state not in self.table:
            self.table[self.state] = np.zeros(len(self.actions[tile]))

    def fn_select_action(self):
        q = self.table[self.state]
        explore = random.random() < self.epsilon
        self.action = random.randrange(len(q)) if explore else best_action(q)
        self.gameboard.fn_move(*self.actions[self.gameboard.cur_tile_type][self.action])

    def fn_reinforce(self, old_state, reward):
        future = 0 if self.gameboard.gameover else self.table[self.state].max()
        q = self.table[old_state]
        q[self.action] += self.alpha * (reward + future - q[self.action])

    def fn_turn(self):
        if self.gameboard.gameover:
            self.episode += 1
            if self.episode >= self.episode_count:
                raise SystemExit(0)
            self.gameboard.fn_restart()
        else:
            self.fn_select_action()
            old_state = self.state
            reward = self.gameboard.fn_drop()
            self.reward_tots[self.episode] += reward
            self.fn_read_state()
            self.fn_reinforce(old_state, reward)


class TDQNAgent:
    def __init__(
        self,
        alpha,
        epsilon,
        epsilon_scale,
        replay_buffer_size,
        batch_size,
        sync_target_episode_count,
        episode_count,
    ):
        self.alpha, self.epsilon, self.epsilon_scale = alpha, epsilon, epsilon_scale
        self.replay_buffer_size, self.batch_size = replay_buffer_size, batch_size
        self.sync_target_episode_count = sync_target_episode_count
        self.episode_count = episode_count
        self.episode = 0
        self.reward_tots = np.zeros(episode_count)

    def fn_init(self, gameboard):
        import torch
        from torch import nn

        self.gameboard = gameboard
        self.actions = placements(gameboard)
        outputs = max(map(len, self.actions))
        self.masks = np.arange(outputs) < np.array([[len(a)] for a in self.actions])
        inputs = gameboard.board.size + len(gameboard.tiles)
        self.network = nn.Sequential(
            nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs)
        )
        self.target = copy.deepcopy(self.network)
        self.optimizer = torch.optim.Adam(self.network.parameters(), lr=self.alpha)
        self.exp_buffer = deque(maxlen=self.replay_buffer_size)

    def fn_load_strategy(self, strategy_file):
        import torch

        self.network.load_state_dict(torch.load(strategy_file))

    def fn_read_state(self):
        tile = np.full(len(self.gameboard.tiles), -1, np.float32)
        tile[self.gameboard.cur_tile_type] = 1
        self.state = np.concatenate([self.gameboard.board.ravel(), tile])

    def fn_select_action(self):
        import torch

        actions = self.actions[self.gameboard.cur_tile_type]
        if random.random() < max(self.epsilon, 1 - self.episode / self.epsilon_scale):
            self.action = random.randrange(len(actions))
        else:
            with torch.no_grad():
                q = self.network(torch.from_numpy(self.state))
            self.action = int(q[: len(actions)].argmax())
        self.gameboard.fn_move(*actions[self.action])

    def fn_reinforce(self, batch):
        import torch

        states, actions, rewards, next_states, masks, done = (
            torch.from_numpy(np.array(column)) for column in zip(*batch, strict=True)
        )
        with torch.no_grad():
            future = self.target(next_states).masked_fill(~masks, -torch.inf).max(1).values
            y = rewards.float() + torch.where(done, 0, future)
        q = self.network(states).gather(1, actions[:, None]).squeeze(1)
        loss = torch.nn.functional.mse_loss(q, y)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()

    def fn_turn(self):
        if self.gameboard.gameover:
            self.episode += 1
            if self.episode % self.sync_target_episode_count == 0:
                self.target.load_state_dict(self.network.state_dict())
            if self.episode >= self.episode_count:
                raise SystemExit(0)
            self.gameboard.fn_restart()
        else:
            self.fn_select_action()
            old_state = self.state
            reward = self.gameboard.fn_drop()
            self.reward_tots[self.episode] += reward
            self.fn_read_state()
            mask = self.masks[self.gameboard.cur_tile_type]
            done = bool(self.gameboard.gameover)
            self.exp_buffer.append((old_state, self.action, reward, self.state, mask, done))
            if len(self.exp_buffer) >= self.replay_buffer_size:
                self.fn_reinforce(random.sample(self.exp_buffer, self.batch_size))
