"""Our agent for task 2b. docs/task2b.md explains the method."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from agentClass import exploration_rate
from tetrislab.agent import BatchAgent
from tetrislab.game.batch import successors, with_every_tile
from tetrislab.game.rules import to_columns
from tetrislab.learning.replay import ReplayBuffer
from tetrislab.solution.features import HORIZON, VALUE_UNIT, add_values, describe, tall_side_left
from tetrislab.solution.network import ResidualNetwork, muon_step

HALF, TURNED = 1, 2  # `mirror`: half of the practice boards, or each whose tall side is right


class TAfterstateAgent(BatchAgent):
    """A network that values the board after a drop, before the next tile is known (task 2b).

    With k tiles left after the drop:

        Q_k(board, tile, a) = r + gamma * V_k(board after the drop)
        V_k+1(board)       <- mean over tiles of max over a of Q_k(board, tile, a)

    The network gives V for every k up to HORIZON at once, divided by VALUE_UNIT, so each board
    that it meets teaches all of them. It learns from practice games, which it plays side by side
    with tiles that it draws itself.
    """

    # An exported strategy leaves out the first, and brings its own settings for the second.
    TRAINING_ONLY = ("value_network", "proposer", "momenta", "boards", "turns", "moves")
    FROM_FILE = ("gamma", "hidden", "features", "mirror", "lookahead")
    MOVES_PER_STEP = 10  # real moves for each practice move and step of learning
    WEIGHT_DECAY = 0.05
    PROPOSER_WEIGHT = 0.01  # of its cross entropy in the loss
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
        practice_games: int = 10,
        candidates: int = 0,
        muon: float = 0,
        bfloat16: int = 0,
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
        self.practice_games = practice_games
        self.candidates = candidates
        self.muon = muon
        self.bfloat16 = bfloat16
        self.device = device

    def fn_init(self, gameboard: Any) -> None:
        super().fn_init(gameboard)
        self.prepare_torch(self.device)
        n_inputs = self.encode(to_columns(gameboard.board)[None]).shape[1]
        sizes = [n_inputs, self.hidden, *[self.hidden // 2] * 3, HORIZON]
        self.value_network = ResidualNetwork(sizes).to(self.device)
        # A running average of the trained weights. It is steadier, so it plays and gives targets.
        self.average_network = copy.deepcopy(self.value_network).requires_grad_(False)
        self.momenta = [torch.zeros_like(weight) for weight in self.hidden_weights()]
        fields = {"board": (np.int64, gameboard.N_col), "td_target": (np.float32, HORIZON)}
        if self.candidates:
            # From the last hidden layer, it guesses which placement of each tile will be best.
            self.proposer = nn.Linear(sizes[-2], self.game.valid.size).to(self.device)
            fields["best_actions"] = np.int64, self.game.n_tiles
        self.exp_buffer = ReplayBuffer(self.replay_buffer_size, **fields)
        self.boards = np.zeros((self.practice_games, gameboard.N_col), np.int64)
        self.turns = np.arange(self.practice_games) % self.game.max_tile_count  # so they end apart
        self.moves = 0

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        """Made on first use: torch takes a second over it, and a saved strategy needs none."""
        weights = [*self.value_network.parameters()]
        weights += self.proposer.parameters() if self.candidates else []
        return torch.optim.AdamW(weights, self.alpha, weight_decay=self.WEIGHT_DECAY, fused=True)

    def hidden_weights(self) -> list[Any]:
        return [layer.weight for layer in list(self.value_network.layers)[:-1]]

    def encode(self, boards: np.ndarray) -> torch.Tensor:
        boards = tall_side_left(boards) if self.mirror == TURNED else boards
        inputs = describe(boards, self.game.N_row, bool(self.features))
        return torch.as_tensor(inputs, device=self.device)

    def q_values(self, after: np.ndarray, which: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """[i, action, k]: Q_k of the placements that `successors` has tried."""
        bfloat16 = self.learning and bool(self.bfloat16)
        parts = self.encode(after).split(1024)  # small enough for the processor's cache
        values = torch.cat([self.average_network(part, bfloat16)[0] for part in parts])
        return add_values(rewards, which, values.cpu().numpy(), float(self.gamma))

    def fn_turn(self) -> None:
        if self.gameboard.gameover:
            self.episode += 1
            self.restart_or_exit()
            return
        self.fn_select_action()
        self.reward_tots[self.episode] += self.gameboard.fn_drop()
        self.fn_read_state()
        self.moves += 1
        if self.learning and self.moves % self.MOVES_PER_STEP == 0:
            self.practise()
            # Stored targets go out of date, fastest early on: use only the latest of them.
            latest = max(2000, self.exp_buffer.added // 24)
            self.fn_reinforce(self.exp_buffer.sample(self.batch_size, self.rng, latest))

    def fn_select_action(self) -> None:
        if self.learning:
            tiles = np.array([self.gameboard.cur_tile_type])
            q = self.search(self.state[None], tiles, self.tiles_left(), look_ahead=False)
            self.action = int(self.explore(q)[0])
        else:
            self.action = int(self.fn_q_values().argmax())
        self.move(self.action)

    def explore(self, q: np.ndarray) -> np.ndarray:
        """An action for each row of Q. The argmax of Q plus Gumbel noise is a softmax draw."""
        noise = self.rng.gumbel(size=q.shape)
        temperature = self.temperature * (1 + q.max(axis=1, keepdims=True).clip(0) / 100)
        epsilon = exploration_rate(self.epsilon, self.epsilon_scale, self.episode)
        at_random = (self.rng.random((len(q), 1)) < epsilon) & np.isfinite(q)
        return np.where(at_random, noise, q + temperature * noise).argmax(axis=1)

    def practise(self) -> None:
        """Store the target of each practice board, then make one move on each."""
        boards, count, n_tiles = self.boards, len(self.boards), self.game.n_tiles
        if self.mirror == HALF:  # a mirrored board is worth the same: the set of tiles is symmetric
            boards[::2] = boards[::2, ::-1]
        elif self.mirror == TURNED:
            boards = tall_side_left(boards)
        # From here on there is a row for each board with each tile.
        after, which, rewards = successors(self.game, *with_every_tile(boards, n_tiles))
        if self.candidates:  # keep only the proposed placements
            actions = self.propose(boards, which, rewards)
            which, rewards = (np.take_along_axis(a, actions, axis=1) for a in (which, rewards))
            after = after[which[which >= 0]]
            which[which >= 0] = np.arange(len(after))
        all_q = self.q_values(after, which, rewards)
        k = np.minimum(self.game.max_tile_count - self.turns, HORIZON) - 1
        q = all_q[np.arange(len(all_q)), :, k.repeat(n_tiles)]

        td_targets = all_q.max(axis=1).reshape(count, n_tiles, HORIZON).mean(axis=1)
        fields = [boards, td_targets]
        if self.candidates:
            fields.append(actions[np.arange(len(q)), q.argmax(axis=1)].reshape(count, n_tiles))
        for record in zip(*fields, strict=True):
            self.exp_buffer.append(*record)

        dealt = np.arange(count) * n_tiles + self.rng.integers(n_tiles, size=count)
        chosen = which[dealt, self.explore(q[dealt])]
        goes_on = (chosen >= 0) & (self.turns + 1 < self.game.max_tile_count)
        self.boards = np.zeros_like(boards)  # a game that is over starts again
        self.boards[goes_on] = after[chosen[goes_on]]
        self.turns = np.where(goes_on, self.turns + 1, 0)

    @torch.no_grad()
    def propose(self, boards: np.ndarray, which: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """[i, candidate]: the placements worth valuing, drawn from the proposer's softmax."""
        _, hidden = self.average_network(self.encode(boards), bool(self.bfloat16))
        logits = self.proposer(hidden).cpu().numpy().reshape(which.shape)
        scores = logits + self.rng.gumbel(size=which.shape)
        scores = np.where(which >= 0, scores, rewards - 1e6)  # a loss only if there is no choice
        return np.argsort(-scores)[:, : self.candidates]

    def fn_reinforce(self, batch: np.ndarray) -> None:
        """One step on (V(board) - td_target)^2, and on the proposer's guesses."""
        inputs = self.encode(batch["board"].copy())
        values, hidden = self.value_network(inputs, bool(self.bfloat16))
        td_target = torch.as_tensor(batch["td_target"] / VALUE_UNIT, device=self.device)
        loss = nn.functional.mse_loss(values, td_target)
        if self.candidates:
            best = torch.as_tensor(batch["best_actions"].flatten(), device=self.device)
            logits = self.proposer(hidden).reshape(len(best), -1)
            loss = loss + self.PROPOSER_WEIGHT * nn.functional.cross_entropy(logits, best)
        self.optimizer.zero_grad()
        loss.backward()

        decay = max(0.02, 1 - self.episode / self.alpha_scale) if self.alpha_scale else 1
        if self.muon:
            for weight, momentum in zip(self.hidden_weights(), self.momenta, strict=True):
                weight.detach().mul_(1 - self.alpha * decay * self.WEIGHT_DECAY)
                muon_step(weight, momentum, self.muon * decay, bool(self.bfloat16))
                weight.grad = None  # so Adam leaves it alone
        self.optimizer.param_groups[0]["lr"] = self.alpha * decay
        self.optimizer.step()

        weights = self.average_network.parameters(), self.value_network.parameters()
        for average, trained in zip(*weights, strict=True):
            average.lerp_(trained.detach(), 0.1)

    def action_values(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        """[i, action]: Q for `tiles[i]` on `boards[i]`, as a saved strategy plays."""
        return self.search(boards, tiles, min(tiles_left, HORIZON), self.lookahead > 1)

    def tile_values(self, boards: np.ndarray, tiles_left: int) -> np.ndarray:
        """[board, tile]: about the best Q, which is enough for taking the luck out of a score."""
        each, tiles = with_every_tile(boards, self.game.n_tiles)
        q = self.search(each, tiles, min(tiles_left, HORIZON), look_ahead=False)
        return q.max(axis=1).reshape(len(boards), -1)

    def search(
        self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int, look_ahead: bool
    ) -> np.ndarray:
        """[i, action]: Q. To `look_ahead` is to value the best few again, with every next tile."""
        if len(tiles) > 64:  # keeps the arrays small
            parts = [(boards[i : i + 64], tiles[i : i + 64]) for i in range(0, len(tiles), 64)]
            return np.concatenate([self.search(*part, tiles_left, look_ahead) for part in parts])
        after, which, rewards = successors(self.game, boards, tiles)
        q = self.q_values(after, which, rewards)[:, :, min(tiles_left, HORIZON) - 1].copy()
        if not look_ahead or tiles_left == 1:
            return q
        rank = np.argsort(-q).argsort()
        best = (rank < self.lookahead) & (q > q.max(axis=1, keepdims=True) - self.CLOSE_CALL)
        tried = best & (which >= 0) & (best.sum(axis=1, keepdims=True) > 1)
        if tried.any():
            # Any tile may come next: the agent never sees which.
            following = with_every_tile(after[which[tried]], self.game.n_tiles)
            next_q = self.search(*following, tiles_left - 1, look_ahead=False)
            next_values = next_q.max(axis=1).reshape(-1, self.game.n_tiles).mean(axis=1)
            q[tried] = rewards[tried] + self.gamma * next_values
        ceiling = np.where(best, q, -np.inf).max(axis=1, keepdims=True) - 1
        return np.where(best, q, np.minimum(q, ceiling))  # only one of the best few may win
