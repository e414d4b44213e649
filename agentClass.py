"""The agents: Q-learning with a table, a deep Q-network, an afterstate network, and a person.

An action is a number: 0, 1, 2, ... over the valid placements of the tile in hand.
The base class `Agent` (tetrislab/agent.py) keeps the books, and provides:

    self.game.n_actions[tile]       how many placements a tile has
    self.game.valid[tile, action]   whether it has that one
    self.move(action)               puts the tile in hand there
    self.learning                   False once a saved strategy is loaded

Edit freely. The next run does what this file says, in compiled code or through the methods.
tetris.py takes every constructor argument from params.py, so change the settings there.
"""

import copy
from typing import Any

import numpy as np

from tetrislab.agent import Agent
from tetrislab.game.batch import cells_of, successors
from tetrislab.game.compiler import compilable
from tetrislab.game.rules import to_columns
from tetrislab.learning.afterstates import HORIZON, POINTS, add_values, describe
from tetrislab.learning.qtable import QTable, state_of
from tetrislab.learning.replay import ReplayBuffer, TransitionBuffer
from tetrislab.learning.small import max_over_valid

# These four are plain Python. Training a table also compiles them into its episode loop.


@compilable
def exploration_rate(epsilon: float, epsilon_scale: float, episode: int) -> float:
    """epsilon_E = max(epsilon, 1 - E / epsilon_scale), or just epsilon if the scale is 0."""
    if epsilon_scale == 0:
        return epsilon
    return max(epsilon, 1 - episode / epsilon_scale)


@compilable
def greedy(q: np.ndarray, rng: np.random.Generator) -> int:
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


@compilable
def epsilon_greedy(q: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """With probability epsilon any action, else a greedy one."""
    if rng.random() < epsilon:
        return int(rng.random() * len(q))
    return greedy(q, rng)


@compilable
def q_learning_update(
    q: float, reward: float, next_q: np.ndarray, done: bool, alpha: float, gamma: float
) -> float:
    """Q(s,a) <- Q(s,a) + alpha * (r + gamma * max Q(s',a') - Q(s,a)); the max is 0 at the end."""
    future = 0.0 if done else max(next_q)
    td_target = reward + gamma * future
    return q + alpha * (td_target - q)


class TQAgent(Agent):
    """Q-learning with a table (tasks 1a to 1d)."""

    KIND, STRATEGY = "table", "q_table"  # its name in agent=, and what it needs in order to play
    INITIAL_Q = 0.0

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
        self.apply_loaded_strategy()

    def fn_read_state(self) -> None:
        """The state: each column's cells as the bits of a number, then the tile."""
        self.state = state_of(self.gameboard.board, int(self.gameboard.cur_tile_type))

    def fn_select_action(self) -> None:
        q = self.q_table[self.state]
        if self.learning:
            epsilon = exploration_rate(self.epsilon, self.epsilon_scale, self.episode)
            self.action = epsilon_greedy(q, epsilon, self.rng)
        else:
            self.action = greedy(q, self.rng)
        self.move(self.action)

    def fn_reinforce(self, old_state: np.ndarray, reward: float) -> None:
        q = self.q_table[old_state][self.action]
        next_q = self.q_table[self.state]
        done = bool(self.gameboard.gameover)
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
        self.fn_read_state()
        if self.learning:
            self.fn_reinforce(old_state, reward)

    def action_values(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        """[i, action]: Q for `tiles[i]` on `boards[i]`. Only evaluation and the window use it."""
        q = self.q_table.lookup(np.column_stack((boards, tiles)))
        return np.where(self.game.valid[tiles], q, -np.inf)


class TDQNAgent(Agent):
    """A deep Q-network with a replay buffer and a target network (task 2a)."""

    KIND, STRATEGY = "dqn", "q_network"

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
        from tetrislab.learning.networks import Adam, Network  # torch takes a second to import

        super().fn_init(gameboard)
        self.one_hot = 2 * np.eye(self.game.n_tiles, dtype=np.float32) - 1  # +1 and -1, like cells
        n_inputs = gameboard.N_row * gameboard.N_col + self.game.n_tiles
        n_outputs = self.game.max_actions
        self.q_network = Network([n_inputs, 64, 64, n_outputs], self.rng, self.device)
        if self.learning:
            self.target_network = copy.deepcopy(self.q_network)
            self.optimizer = Adam(self.q_network, lr=self.alpha)
            self.exp_buffer = TransitionBuffer(self.replay_buffer_size, n_inputs, n_outputs)
        self.apply_loaded_strategy()

    def encode(self, cells: np.ndarray, tile: int | np.ndarray) -> np.ndarray:
        """The network's input: the flattened board, then the tile's one-hot. Takes batches too."""
        flat = cells.reshape(*cells.shape[:-2], -1)
        return np.concatenate((flat, self.one_hot[tile]), axis=-1)

    def fn_read_state(self) -> None:
        self.state = self.encode(self.gameboard.board, self.gameboard.cur_tile_type)

    def fn_select_action(self) -> None:
        n_actions = self.game.n_actions[self.gameboard.cur_tile_type]
        epsilon = exploration_rate(self.epsilon, self.epsilon_scale, self.episode)
        if self.learning and self.rng.random() < epsilon:
            self.action = int(self.rng.random() * n_actions)
        else:
            q = self.q_network.predict_one(self.state)
            self.action = int(q[:n_actions].argmax())
        self.move(self.action)

    def fn_reinforce(self, batch: np.ndarray) -> None:
        """One Adam step on the batch's sum of (Q(s,a) - y)^2.

        y = r + gamma * max Q_target(s',a'), or y = r where the game ended.

        The batch has an array each for state, action, reward, next_state, next_valid and done.
        The buffer adds next_q_target, which is `target_network.predict(next_state)`.
        """
        future = max_over_valid(batch["next_q_target"], batch["next_valid"])
        future[batch["done"]] = 0
        td_target = batch["reward"] + self.gamma * future

        loss = self.q_network.action_error(batch["state"], batch["action"], td_target)
        self.optimizer.minimize(loss)  # zero_grad, backward, step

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
                batch = self.exp_buffer.sample(self.batch_size, self.rng, self.target_network)
                self.fn_reinforce(batch)

    def action_values(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        """[i, action]: Q for `tiles[i]` on `boards[i]`. Only evaluation and the window use it."""
        q = self.q_network.predict(self.encode(cells_of(boards, self.game.N_row), tiles))
        return np.where(self.game.valid[tiles], q, -np.inf)


class TAfterstateAgent(Agent):
    """A network that values the board after a drop, before the next tile is known (task 2b).

    With k tiles left after the drop:

        Q_k(board, tile, a) = r + gamma * V_k(board after the drop)
        V_k+1(board)       <- mean over tiles of max over a of Q_k(board, tile, a)

    The network gives V for every k up to HORIZON at once, in units of POINTS, so each board that
    it meets teaches all of them.
    """

    KIND, STRATEGY = "afterstate", "average_network"
    FROM_FILE = ("gamma", "hidden", "features", "lookahead")  # a loaded strategy brings its own
    MOVES_PER_STEP = 10  # of Adam
    CLOSE_CALL = 60  # points: looking ahead seldom overturns a larger lead

    def __init__(
        self,
        alpha: float,
        epsilon: float,
        episode_count: int,
        *,
        replay_buffer_size: int = 50_000,
        batch_size: int = 256,
        alpha_scale: float = 0,
        epsilon_scale: float = 0,
        temperature: float = 1.0,
        gamma: float = 1.0,
        hidden: int = 192,
        features: int = 1,
        mirror: int = 1,
        lookahead: int = 0,
        device: str = "cpu",
        seed: int | None = None,
    ) -> None:
        super().__init__(episode_count, seed)
        self.alpha = alpha
        self.epsilon = epsilon
        self.replay_buffer_size = replay_buffer_size
        self.batch_size = batch_size
        self.alpha_scale = alpha_scale
        self.epsilon_scale = epsilon_scale
        self.temperature = temperature
        self.gamma = gamma
        self.hidden = hidden
        self.features = features
        self.mirror = mirror
        self.lookahead = lookahead
        self.device = device

    def fn_init(self, gameboard: Any) -> None:
        from tetrislab.learning.networks import Adam, ResidualNetwork

        super().fn_init(gameboard)
        n_inputs = self.encode(to_columns(gameboard.board)[None]).shape[1]
        sizes = [n_inputs, self.hidden, *[self.hidden // 2] * 3, HORIZON]
        # A running average of the trained weights. It is steadier, so it plays and gives targets.
        self.average_network = ResidualNetwork(sizes, self.rng, self.device)
        if self.learning:
            self.value_network = copy.deepcopy(self.average_network)
            self.optimizer = Adam(self.value_network, lr=self.alpha, weight_decay=0.05)
            self.exp_buffer = ReplayBuffer(
                self.replay_buffer_size,
                board=(np.int64, gameboard.N_col),
                td_target=(np.float32, HORIZON),
            )
        self.apply_loaded_strategy()

    def encode(self, boards: np.ndarray) -> np.ndarray:
        return describe(boards, self.game.N_row, bool(self.features))

    def q_values(self, boards: np.ndarray, tiles: np.ndarray) -> np.ndarray:
        """[i, action, k]: Q_k of each placement of `tiles[i]` on `boards[i]`."""
        after, which, rewards = successors(self.game, boards, tiles)
        values = self.average_network.predict(self.encode(after))
        return add_values(rewards, which, values, float(self.gamma))

    def q_values_of_all_tiles(self, board: np.ndarray) -> np.ndarray:
        """[tile, action, k]. Any tile may come next: the agent never sees which."""
        return self.q_values(board[None].repeat(self.game.n_tiles, 0), np.arange(self.game.n_tiles))

    def fn_read_state(self) -> None:
        self.state = to_columns(self.gameboard.board)

    def fn_select_action(self) -> None:
        tile, tiles_left = self.gameboard.cur_tile_type, self.tiles_left()
        if self.learning:
            self.all_q = self.q_values_of_all_tiles(self.state)  # fn_turn learns from these too
            q = self.all_q[tile, :, min(tiles_left, HORIZON) - 1]
            # The argmax of Q plus Gumbel noise is a draw from the softmax of Q.
            temperature = self.temperature * (1 + max(0, q.max()) / 100)
            q = q + temperature * self.rng.gumbel(size=len(q))
        else:
            q = self.action_values(self.state[None], np.array([tile]), tiles_left)[0]
        epsilon = exploration_rate(self.epsilon, self.epsilon_scale, self.episode)
        if self.learning and self.rng.random() < epsilon:
            self.action = int(self.rng.random() * self.game.n_actions[tile])
        else:
            self.action = int(q.argmax())
        self.move(self.action)

    def fn_reinforce(self, batch: np.ndarray) -> None:
        """One Adam step on (V(board) - td_target)^2."""
        boards = batch["board"].copy()
        if self.mirror:  # a mirrored board is worth the same, since the set of tiles is symmetric
            boards[::2] = boards[::2, ::-1]
        decay = max(0.02, 1 - self.episode / self.alpha_scale) if self.alpha_scale else 1
        self.optimizer.param_groups[0]["lr"] = self.alpha * decay

        loss = self.value_network.squared_error(self.encode(boards), batch["td_target"] / POINTS)
        self.optimizer.minimize(loss)  # zero_grad, backward, step
        self.average_network.move_toward(self.value_network, 0.02)

    def fn_turn(self) -> None:
        if self.gameboard.gameover:
            self.episode += 1
            self.restart_or_exit()
            return
        self.fn_select_action()
        old_state = self.state
        self.reward_tots[self.episode] += self.gameboard.fn_drop()
        self.fn_read_state()
        if self.learning:
            td_target = self.all_q.max(axis=1).mean(axis=0)
            self.exp_buffer.append(old_state, td_target)
            if self.exp_buffer.added % self.MOVES_PER_STEP == 0:
                # Stored targets go out of date, fastest early on: use the latest twelfth of them.
                latest = max(3000, self.exp_buffer.added // 12)
                self.fn_reinforce(self.exp_buffer.sample_latest(self.batch_size, self.rng, latest))

    def action_values(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        """[i, action]: Q for `tiles[i]` on `boards[i]`, as a saved strategy plays."""
        k = min(tiles_left, HORIZON) - 1
        parts = [slice(i, i + 64) for i in range(0, len(tiles), 64)]  # small enough for the cache
        q = np.concatenate([self.q_values(boards[p], tiles[p])[:, :, k].copy() for p in parts])
        if self.lookahead and k > 0:
            for i in range(len(q)):
                self.look_ahead(boards[i : i + 1], tiles[i : i + 1], k, q[i])
        return q

    def look_ahead(self, board: np.ndarray, tile: np.ndarray, k: int, q: np.ndarray) -> None:
        """In `q`, value the best few placements again by trying every next tile on them."""
        best = [a for a in np.argsort(-q)[: self.lookahead] if q[a] > q.max() - self.CLOSE_CALL]
        if len(best) < 2:
            return
        after, (which,), (rewards,) = successors(self.game, board, tile)
        for action in best:
            if which[action] >= 0:  # not a loss
                next_q = self.q_values_of_all_tiles(after[which[action]])[:, :, k - 1]
                q[action] = rewards[action] + self.gamma * next_q.max(axis=1).mean()
        untried = np.ones(len(q), bool)
        untried[best] = False
        q[untried] = np.minimum(q[untried], q[best].max() - 1)  # only a tried one may win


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
