"""The agents: Q-learning with a table, a deep Q-network, and a person.

An action is a number: 0, 1, 2, ... over the valid placements of the tile in hand.
The base class `Agent` (tetrislab/agent.py) keeps the books, and provides:

    self.game.n_actions[tile]       how many placements a tile has
    self.game.valid[tile, action]   whether it has that one
    self.move(action)               puts the tile in hand there
    self.learning                   False once a saved strategy is loaded

Edit freely: what you read here is what runs. The settings come from params.py.
The DQN imports torch inside its methods, so that the table need not wait for it.
"""

import copy
from typing import Any

import numpy as np

from tetrislab.agent import Agent
from tetrislab.learning.qtable import QTable, state_of
from tetrislab.learning.replay import ReplayBuffer

type Row = list[float] | np.ndarray  # Q(s,a) for each action a in one state s


def exploration_rate(epsilon: float, epsilon_scale: float, episode: int) -> float:
    """epsilon_E = max(epsilon, 1 - E / epsilon_scale), or just epsilon if the scale is 0."""
    if epsilon_scale == 0:
        return epsilon
    return max(epsilon, 1 - episode / epsilon_scale)


def greedy(q: Row, rng: np.random.Generator) -> int:
    """An action with the highest Q, ties broken at random."""
    best, highest, ties = 0, q[0], 1
    for action in range(1, len(q)):
        value = q[action]
        if value > highest:
            best, highest, ties = action, value, 1
        elif value == highest:
            ties += 1
            if rng.random() < 1 / ties:  # leaves each tied action equally likely
                best = action
    return best


def epsilon_greedy(q: Row, epsilon: float, rng: np.random.Generator) -> int:
    """With probability epsilon any action, else a greedy one."""
    if rng.random() < epsilon:
        return int(rng.random() * len(q))
    return greedy(q, rng)


def q_learning_update(
    q: float, reward: float, next_q: Row, done: bool, alpha: float, gamma: float
) -> float:
    """Q(s,a) <- Q(s,a) + alpha * (r + gamma * max Q(s',a') - Q(s,a)); the max is 0 at the end."""
    future = 0.0 if done else max(next_q)
    td_target = reward + gamma * future
    return q + alpha * (td_target - q)


class TQAgent(Agent):
    """Q-learning with a table (tasks 1a to 1d)."""

    INITIAL_Q = 0.0  # agent=compiled takes it from here too

    def __init__(
        self,
        alpha: float,
        epsilon: float,
        episode_count: int,
        *,
        gamma: float = 1.0,
        epsilon_scale: float = 0,
        seed: int | None = None,
    ) -> None:
        super().__init__(episode_count, seed)
        self.alpha = alpha
        self.epsilon = epsilon
        self.gamma = gamma
        self.epsilon_scale = epsilon_scale

    def fn_init(self, gameboard: Any) -> None:
        super().fn_init(gameboard)
        self.q_table = QTable(self.game, self.INITIAL_Q)

    def fn_read_state(self) -> None:
        """The state: each column's cells as the bits of a number, then the tile."""
        self.state = state_of(self.gameboard.board, self.gameboard.cur_tile_type)

    def fn_q_values(self) -> np.ndarray:
        """Q(s,a) for each action in the present state."""
        return self.q_table[self.state]

    def fn_select_action(self) -> None:
        q = np.asarray(self.fn_q_values()).tolist()  # Python is much quicker with a list
        if self.learning:
            epsilon = exploration_rate(self.epsilon, self.epsilon_scale, self.episode)
            self.action = epsilon_greedy(q, epsilon, self.rng)
        else:
            self.action = greedy(q, self.rng)
        self.move(self.action)

    def fn_reinforce(self, old_state: bytes, reward: float) -> None:
        q = self.q_table[old_state].item(self.action)
        next_q = self.q_table[self.state].tolist()
        done = self.gameboard.gameover
        self.q_table[old_state, self.action] = q_learning_update(
            q, reward, next_q, done, self.alpha, self.gamma
        )

    def fn_turn(self) -> None:
        if self.gameboard.gameover:
            self.episode += 1
            self.restart_or_exit()
            return
        self.fn_select_action()
        old_state = self.state
        reward = self.gameboard.fn_drop()
        self.reward_tots[self.episode] += reward
        if self.gameboard.gameover:  # otherwise the board has just called it, for the next tile
            self.fn_read_state()
        if self.learning:
            self.fn_reinforce(old_state, reward)


class TDQNAgent(Agent):
    """A deep Q-network with a replay buffer and a target network (task 2a)."""

    def __init__(
        self,
        alpha: float,
        epsilon: float,
        epsilon_scale: float,
        replay_buffer_size: int,
        batch_size: int,
        sync_target_episode_count: int,
        episode_count: int,
        *,
        gamma: float = 1.0,
        device: str = "cpu",
        seed: int | None = None,
    ) -> None:
        super().__init__(episode_count, seed)
        self.alpha = alpha
        self.epsilon = epsilon
        self.epsilon_scale = epsilon_scale
        self.replay_buffer_size = replay_buffer_size
        self.batch_size = batch_size
        self.sync_target_episode_count = sync_target_episode_count
        self.gamma = gamma
        self.device = device

    def fn_init(self, gameboard: Any) -> None:
        import torch

        super().fn_init(gameboard)
        self.prepare_torch(self.device)
        self.one_hot = 2 * np.eye(self.game.n_tiles, dtype=np.float32) - 1  # +1 and -1, like cells
        n_inputs = len(self.encode(gameboard.board, tile=0))
        self.q_network = self.make_network(n_inputs, self.game.max_actions).to(self.device)
        self.target_network = copy.deepcopy(self.q_network).eval()
        self.optimizer = torch.optim.Adam(self.q_network.parameters(), lr=self.alpha, fused=True)
        self.exp_buffer = ReplayBuffer(
            self.replay_buffer_size,
            state=(np.float32, n_inputs),
            action=np.int64,
            reward=np.float32,
            next_state=(np.float32, n_inputs),
            next_valid=(np.bool_, self.game.max_actions),
            done=np.bool_,
        )

    def make_network(self, n_inputs: int, n_outputs: int) -> Any:
        """Two hidden layers of 64, and one output per action."""
        from torch import nn

        return nn.Sequential(
            nn.Linear(n_inputs, 64),
            nn.ReLU(),
            nn.Linear(64, 64),
            nn.ReLU(),
            nn.Linear(64, n_outputs),
        )

    def encode(self, cells: np.ndarray, tile: int) -> np.ndarray:
        """The network's input: the flattened board, then the tile's one-hot."""
        return np.concatenate((cells.ravel(), self.one_hot[tile]))

    def tensor(self, array: np.ndarray) -> Any:
        import torch

        return torch.as_tensor(array, device=self.device)

    def fn_read_state(self) -> None:
        self.state = self.encode(self.gameboard.board, self.gameboard.cur_tile_type)

    def fn_q_values(self) -> np.ndarray:
        """Q(s,a) for each action in the present state."""
        import torch

        self.q_network.eval()  # dropout and batch normalization act otherwise while they learn
        with torch.no_grad():
            q = self.q_network(self.tensor(self.state[None]))  # a batch of one
        self.q_network.train()
        return q.cpu().numpy()[0, : self.game.n_actions[self.gameboard.cur_tile_type]]

    def fn_select_action(self) -> None:
        epsilon = exploration_rate(self.epsilon, self.epsilon_scale, self.episode)
        if self.learning and self.rng.random() < epsilon:
            self.action = int(self.rng.integers(self.game.n_actions[self.gameboard.cur_tile_type]))
        else:
            self.action = int(self.fn_q_values().argmax())
        self.move(self.action)

    def fn_reinforce(self, batch: np.ndarray) -> None:
        """One Adam step on the batch's mean of (Q(s,a) - y)^2.

        y = r + gamma * max Q_target(s',a'), or y = r where the game ended.
        """
        import torch

        with torch.no_grad():
            next_q = self.target_network(self.tensor(batch["next_state"])).cpu().numpy()
        future = np.where(batch["next_valid"], next_q, -np.inf).max(axis=1)
        future[batch["done"]] = 0
        td_target = batch["reward"] + self.gamma * future

        all_q = self.q_network(self.tensor(batch["state"]))
        q = all_q.gather(1, self.tensor(batch["action"][:, None]))  # a column: Q(s,a) in each row
        loss = torch.nn.functional.mse_loss(q, self.tensor(td_target[:, None]))

        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()

    def fn_turn(self) -> None:
        if self.gameboard.gameover:
            self.episode += 1
            if self.learning and self.episode % self.sync_target_episode_count == 0:
                self.target_network.load_state_dict(self.q_network.state_dict())
            self.restart_or_exit()
            return
        self.fn_select_action()
        old_state = self.state
        reward = self.gameboard.fn_drop()
        self.reward_tots[self.episode] += reward
        self.fn_read_state()
        if self.learning:
            next_valid = self.game.valid[self.gameboard.cur_tile_type]
            done = self.gameboard.gameover
            self.exp_buffer.append(old_state, self.action, reward, self.state, next_valid, done)
            if len(self.exp_buffer) == self.replay_buffer_size:
                self.fn_reinforce(self.exp_buffer.sample(self.batch_size, self.rng))


class THumanAgent:
    """A person at the keyboard."""

    def fn_init(self, gameboard: Any) -> None:
        self.gameboard = gameboard
        self.episode = 0
        self.reward_tots = [0]

    def fn_read_state(self) -> None:
        pass

    def fn_turn(self, pygame: Any) -> None:
        """Left and right move, up rotates, down or space drops, Esc restarts."""
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                raise SystemExit(0)
            if event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE:
                self.reward_tots = [0]
                self.gameboard.fn_restart()
            elif event.type == pygame.KEYDOWN and not self.gameboard.gameover:
                self.press(event.key, pygame)

    def press(self, key: int, pygame: Any) -> None:
        board = self.gameboard
        tile = board.tiles[board.cur_tile_type]
        # Near the right wall a tile slides left as far as it must in order to fit.
        if key == pygame.K_UP:
            turned = (board.tile_orientation + 1) % len(tile)
            board.fn_move(min(board.tile_x, board.N_col - len(tile[turned])), turned)
        elif key == pygame.K_LEFT:
            rightmost = board.N_col - len(tile[board.tile_orientation])
            board.fn_move(min(board.tile_x - 1, rightmost), board.tile_orientation)
        elif key == pygame.K_RIGHT:
            board.fn_move(board.tile_x + 1, board.tile_orientation)
        elif key in (pygame.K_DOWN, pygame.K_SPACE):
            self.reward_tots[self.episode] += board.fn_drop()
