"""Our agent for task 2b. docs/task2b.md explains the method."""

import copy
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from agentClass import exploration_rate
from tetrislab.agent import BatchAgent
from tetrislab.game.batch import successors
from tetrislab.game.rules import to_columns
from tetrislab.learning.replay import ReplayBuffer
from tetrislab.solution.features import HORIZON, POINTS, add_values, describe


class ResidualNetwork(nn.Module):
    """SiLU layers of the given sizes. A hidden layer that keeps its width adds to its input."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        first, *hidden, last = self.layers
        x = nn.functional.silu(first(inputs))
        for layer in hidden:
            y = nn.functional.silu(layer(x))
            x = x + y if x.shape == y.shape else y
        return last(x)


class TAfterstateAgent(BatchAgent):
    """A network that values the board after a drop, before the next tile is known (task 2b).

    With k tiles left after the drop:

        Q_k(board, tile, a) = r + gamma * V_k(board after the drop)
        V_k+1(board)       <- mean over tiles of max over a of Q_k(board, tile, a)

    The network gives V for every k up to HORIZON at once, in units of POINTS, so each board that
    it meets teaches all of them.
    """

    KIND = "afterstate"
    TRAINING_ONLY = ("value_network", "all_q")  # left out of an exported strategy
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
        super().fn_init(gameboard)
        self.prepare_torch(self.device)
        n_inputs = self.encode(to_columns(gameboard.board)[None]).shape[1]
        sizes = [n_inputs, self.hidden, *[self.hidden // 2] * 3, HORIZON]
        self.value_network = ResidualNetwork(sizes).to(self.device)
        # A running average of the trained weights. It is steadier, so it plays and gives targets.
        self.average_network = copy.deepcopy(self.value_network).requires_grad_(False)
        self.exp_buffer = ReplayBuffer(
            self.replay_buffer_size,
            board=(np.int64, gameboard.N_col),
            td_target=(np.float32, HORIZON),
        )

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        """Made on first use: torch takes a second over it, and a saved strategy needs none."""
        weights = self.value_network.parameters()
        return torch.optim.AdamW(weights, lr=self.alpha, weight_decay=0.05, fused=True)

    def encode(self, boards: np.ndarray) -> torch.Tensor:
        inputs = describe(boards, self.game.N_row, bool(self.features))
        return torch.as_tensor(inputs, device=self.device)

    def q_values(self, boards: np.ndarray, tiles: np.ndarray) -> np.ndarray:
        """[i, action, k]: Q_k of each placement of `tiles[i]` on `boards[i]`."""
        after, which, rewards = successors(self.game, boards, tiles)
        values = self.average_network(self.encode(after)).cpu().numpy()
        return add_values(rewards, which, values, float(self.gamma))

    def q_values_of_all_tiles(self, board: np.ndarray) -> np.ndarray:
        """[tile, action, k]. Any tile may come next: the agent never sees which."""
        return self.q_values(board[None].repeat(self.game.n_tiles, 0), np.arange(self.game.n_tiles))

    def fn_select_action(self) -> None:
        tile, tiles_left = self.gameboard.cur_tile_type, self.tiles_left()
        if self.learning:
            self.all_q = self.q_values_of_all_tiles(self.state)  # fn_turn learns from these too
            q = self.all_q[tile, :, min(tiles_left, HORIZON) - 1]
            # The argmax of Q plus Gumbel noise is a draw from the softmax of Q.
            temperature = self.temperature * (1 + max(0, q.max()) / 100)
            q = q + temperature * self.rng.gumbel(size=len(q))
        else:
            q = self.fn_q_values()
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

        td_target = torch.as_tensor(batch["td_target"] / POINTS, device=self.device)
        loss = nn.functional.mse_loss(self.value_network(self.encode(boards)), td_target)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()

        weights = self.average_network.parameters(), self.value_network.parameters()
        for average, trained in zip(*weights, strict=True):
            average.lerp_(trained.detach(), 0.02)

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
                self.fn_reinforce(self.exp_buffer.sample(self.batch_size, self.rng, latest))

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
