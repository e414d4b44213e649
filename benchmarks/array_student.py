"""Tasks 1a to 1c as a student might solve them with one NumPy array. Nothing here is ours."""

import numpy as np


class TQAgent:
    def __init__(self, alpha, epsilon, episode_count):
        self.alpha = alpha
        self.epsilon = epsilon
        self.episode_count = episode_count
        self.episode = 0
        self.reward_tots = np.zeros(episode_count)
        self.rng = np.random.default_rng()

    def fn_init(self, gameboard):
        self.gameboard = gameboard
        self.actions = [
            [
                (x, o)
                for o, shape in enumerate(tile)
                for x in range(gameboard.N_col - len(shape) + 1)
            ]
            for tile in gameboard.tiles
        ]
        n_boards = 2 ** (gameboard.N_row * gameboard.N_col)
        self.Q = np.zeros((n_boards, len(self.actions), max(map(len, self.actions))))

    def fn_load_strategy(self, strategy_file):
        self.Q = np.load(strategy_file)

    def fn_read_state(self):
        number = 0
        for cell in self.gameboard.board.flat:
            number = 2 * number + int(cell > 0)
        self.state = number, self.gameboard.cur_tile_type

    def valid_q(self, state):
        return self.Q[state][: len(self.actions[state[1]])]

    def fn_select_action(self):
        q = self.valid_q(self.state)
        if self.rng.random() < self.epsilon:
            self.action = self.rng.integers(len(q))
        else:
            self.action = self.rng.choice(np.flatnonzero(q == q.max()))
        self.gameboard.fn_move(*self.actions[self.state[1]][self.action])

    def fn_reinforce(self, old_state, reward):
        future = 0 if self.gameboard.gameover else np.max(self.valid_q(self.state))
        q = self.valid_q(old_state)
        q[self.action] += self.alpha * (reward + future - q[self.action])

    def fn_turn(self):
        if self.gameboard.gameover:
            self.episode += 1
            if self.episode >= self.episode_count:
                np.save("q.npy", self.Q)
                raise SystemExit(0)
            self.gameboard.fn_restart()
        else:
            self.fn_select_action()
            old_state = self.state
            reward = self.gameboard.fn_drop()
            self.reward_tots[self.episode] += reward
            self.fn_read_state()
            self.fn_reinforce(old_state, reward)
