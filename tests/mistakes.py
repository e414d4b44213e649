"""Mistakes to plant in benchmarks/plain.py: who must object, with what word, to which edit."""

from pathlib import Path
from typing import NamedTuple

PLAIN = Path(__file__).parents[1] / "benchmarks" / "plain.py"


class Mistake(NamedTuple):
    check: str  # without "test_"; the first word also names the agent
    word: str
    edits: list[str]  # old, new, old, new, ...


def planted(edits, base=PLAIN):
    source = base.read_text()
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    return source


EVERY_PLACEMENT = [
    "[(x, o) for o, shape in enumerate(tile) for x in range(board.N_col - len(shape) + 1)]",
    "[(x, o) for o in range(4) for x in range(board.N_col)]",
]
TABLE_DRAW, DQN_DRAW = "random.randrange(len(q))", "random.randrange(len(actions))"
ORIENTATION_FIRST = (
    "(lambda ps, o: random.choice([i for i, p in enumerate(ps) if p[1] == o]))"
    "(self.actions[self.gameboard.cur_tile_type], "
    "random.randrange(len(self.gameboard.tiles[self.gameboard.cur_tile_type])))"
)
UPDATE = "self.alpha * (reward + future - q[self.action])"
STATE = "self.gameboard.board.tobytes(), tile"
FUTURE = "0 if self.gameboard.gameover else self.table[self.state].max()"
SCHEDULE = "max(self.epsilon, 1 - self.episode / self.epsilon_scale)"
SYNC = "if self.episode % self.sync_target_episode_count == 0:"
COPY = "self.target.load_state_dict(self.network.state_dict())"
STEP = "self.optimizer.step()"
FULL = "len(self.exp_buffer) >= self.replay_buffer_size"
DONE = "done = bool(self.gameboard.gameover)"
LEARN = "self.fn_reinforce(old_state, reward)"
SAMPLE = "random.sample(self.exp_buffer, self.batch_size)"
ADAM = "torch.optim.Adam(self.network.parameters(), lr=self.alpha)"
ZERO_GRAD, MSE = "self.optimizer.zero_grad()", "torch.nn.functional.mse_loss(q, y)"
NO_GRAD = "with torch.no_grad():\n            future"
TABLE_MOVE = "self.gameboard.fn_move(*self.actions[self.gameboard.cur_tile_type][self.action])"
DQN_MOVE = "self.gameboard.fn_move(*actions[self.action])"
TABLE_OVER_TILES = (
    "np.mean([np.nanmax(self.table.get((self.state[0], t, *self.state[2:]), 0)) for t in range(4)])"
)
DQN_OVER_TILES = """\
            future, one_hots = 0, 2 * torch.eye(4) - 1
            for one_hot, mask in zip(one_hots, torch.tensor(self.masks)):
                inputs = torch.hstack([next_states[:, :-4], one_hot.expand(len(batch), 4)])
                future += self.target(inputs)[:, mask].max(1).values / 4
"""


def falling_back(move):
    """After a refused move comes a random one, and self.action stays as it was."""
    again = "self.gameboard.fn_move(random.randrange(4), random.randrange(4))"
    return [move, f"refused = {move}\n        while refused: refused = {again}"]


MISTAKES = {
    "table ignores refusal": Mistake("table_valid_moves", "fn_move refuses", EVERY_PLACEMENT),
    "table skips a placement": Mistake(
        "table_exploration", "never took", [TABLE_DRAW, "random.randrange(len(q) - 1)"]
    ),
    "table explores lopsidedly": Mistake(
        "table_exploration",
        "far from uniform",
        [TABLE_DRAW, "min(random.randrange(16), len(q) - 1)"],
    ),
    "table never explores": Mistake(
        "table_epsilon", "0%", ["random.random() < self.epsilon", "False"]
    ),
    "table discounts": Mistake(
        "table_discount", "multiplied by 0.99", ["reward + future", "reward + 0.99 * future"]
    ),
    "table ignores alpha": Mistake(
        "table_alpha", "alpha is ignored", ["self.alpha * (", "0.2 * ("]
    ),
    "first of the ties": Mistake(
        "table_ties", "ties", ["random.choice(np.flatnonzero(q == q.max()))", "q.argmax()"]
    ),
    "state loses holes": Mistake(
        "table_state",
        "holes",
        [STATE, "np.maximum.accumulate(self.gameboard.board[::-1]).tobytes(), tile"],
    ),
    "state loses the tile": Mistake(
        "table_state",
        "different tile",
        [
            *(STATE, "self.gameboard.board.tobytes()"),
            *("np.zeros(len(self.actions[tile]))", "np.zeros(20)"),
            "q = self.table[self.state]\n",
            "q = self.table[self.state][: len(self.actions[self.gameboard.cur_tile_type])]\n",
            "self.table[self.state].max()",
            "self.table[self.state][: len(self.actions[self.gameboard.cur_tile_type])].max()",
        ],
    ),
    "update lacks -Q": Mistake(
        "table_update", "not subtracted", [UPDATE, "self.alpha * (reward + future)"]
    ),
    "update overwrites": Mistake(
        "table_update", "replaces Q", ["q[self.action] +=", "q[self.action] ="]
    ),
    "never stores": Mistake(
        "table_greedy", "greedy", ["q = self.table[old_state]", "q = self.table[old_state].copy()"]
    ),
    "update has no future": Mistake("table_update", "left out", [FUTURE, "0"]),
    "update takes the mean": Mistake(
        "table_update",
        "mean Q",
        ["self.table[self.state].max()", "self.table[self.state].mean()"],
    ),
    "dqn ignores refusal": Mistake("dqn_valid_moves", "fn_move refuses", EVERY_PLACEMENT),
    "dqn skips a placement": Mistake(
        "dqn_exploration", "never took", [DQN_DRAW, "random.randrange(1, len(actions))"]
    ),
    "dqn explores lopsidedly": Mistake(
        "dqn_exploration",
        "far from uniform",
        [DQN_DRAW, "min(random.randrange(16), len(actions) - 1)"],
    ),
    "dqn discounts": Mistake(
        "dqn_discount", "multiplied by 0.99", ["done, 0, future", "done, 0, 0.99 * future"]
    ),
    "dqn ignores alpha": Mistake("dqn_alpha", "alpha is ignored", [", lr=self.alpha", ""]),
    "no schedule": Mistake("dqn_epsilon_schedule", "schedule", [SCHEDULE, "self.epsilon"]),
    "no floor": Mistake(
        "dqn_epsilon_schedule", "schedule", ["max(self.epsilon, 1 -", "max(0, 1 -"]
    ),
    "exponential schedule": Mistake(
        "dqn_epsilon_schedule",
        "schedule",
        [SCHEDULE, "max(self.epsilon, np.exp(-self.episode / self.epsilon_scale))"],
    ),
    "schedule by the sync count": Mistake(
        "dqn_epsilon_schedule",
        "schedule",
        ["/ self.epsilon_scale", "/ self.sync_target_episode_count"],
    ),
    "last moves are not stored": Mistake(
        "dqn_batches", "last move", ["self.exp_buffer.append(", "done or self.exp_buffer.append("]
    ),
    "learns early": Mistake(
        "dqn_steps", "before the buffer", [FULL, "len(self.exp_buffer) >= self.batch_size"]
    ),
    "never learns": Mistake(
        "dqn_steps", "never", [FULL, "len(self.exp_buffer) > self.replay_buffer_size"]
    ),
    "endless buffer": Mistake("dqn_batches", "older", ["maxlen=self.replay_buffer_size", ""]),
    "synced by steps": Mistake(
        "dqn_target_network",
        "steps, not episodes",
        [
            *(SYNC, "if False:", STEP),
            f"{STEP}\n        self.steps = getattr(self, 'steps', 0) + 1\n"
            f"        if self.steps % self.sync_target_episode_count == 0:\n            {COPY}",
        ],
    ),
    "synced every step": Mistake("dqn_target_network", "every step", [STEP, f"{STEP}; {COPY}"]),
    "synced every episode": Mistake("dqn_target_network", "after episodes", [SYNC, "if True:"]),
    "never synced": Mistake("dqn_target_network", "never copied", [SYNC, "if False:"]),
    "aliased": Mistake(
        "dqn_target_network", "aliases", ["copy.deepcopy(self.network)", "self.network"]
    ),
    "aliased at the first sync": Mistake(
        "dqn_target_network", "aliases", [COPY, "self.target = self.network"]
    ),
    "acts with the target": Mistake(
        "dqn_acts_online",
        "follow the target",
        ["q = self.network(torch.from", "q = self.target(torch.from"],
    ),
    "past a loss": Mistake(
        "dqn_end_of_game", "after the loss, the next", [DONE, f"{DONE} and reward != -100"]
    ),
    "past the limit": Mistake(
        "dqn_end_of_game", "after the tile limit, the next", [DONE, "done = reward == -100"]
    ),
    "past both": Mistake(
        "dqn_end_of_game", "loss and after the tile limit", [DONE, "done = False"]
    ),
    "tile never moved": Mistake(
        "table_plays", "never called", ["self.gameboard.fn_move(*", "(lambda *_: 0)(*"]
    ),
    "broadcast loss": Mistake("dqn_target", "shapes", [".squeeze(1)", ""]),
    "no zero_grad": Mistake("dqn_gradient", "clear", ["self.optimizer.zero_grad()", "pass"]),
    "one flag per batch": Mistake(
        "dqn_target",
        "whole batch",
        ["torch.where(done, 0, future)", "(1 - self.gameboard.gameover) * future"],
    ),
    "table picks the worst": Mistake("table_greedy", "0 times", ["q == q.max()", "q == q.min()"]),
    "ties only among zeros": Mistake(
        "table_ties",
        "has lost",
        ["q == q.max()", "q == q.max() if not q.any() else np.arange(len(q)) == q.argmax()"],
    ),
    "table starts at 1": Mistake(
        "table_start", "avoided", ["np.zeros(len(self.actions", "np.ones(len(self.actions"]
    ),
    "table starts at random": Mistake(
        "table_start",
        "new states",
        ["np.zeros(len(self.actions", "np.random.rand(len(self.actions"],
    ),
    "table adds the best action's number": Mistake(
        "table_update", "not the best", ["[self.state].max()", "[self.state].argmax()"]
    ),
    "state counts the tiles": Mistake(
        "table_state", "any time", [STATE, f"{STATE}, self.gameboard.tile_count"]
    ),
    "state lacks the top row": Mistake(
        "table_state", "different board", ["board.tobytes()", "board[:-1].tobytes()"]
    ),
    "table clips the reward": Mistake(
        "table_update", "not the best", [LEARN, LEARN.replace("reward", "max(reward, -50)")]
    ),
    "table's alpha decays": Mistake(
        "table_update", "not the best", ["self.alpha * (", "self.alpha * 0.999**self.episode * ("]
    ),
    "sarsa": Mistake(
        "table_explored_update",
        "highest Q",
        [
            "self.table[self.state].max()",
            "(random.choice if random.random() < self.epsilon else max)(self.table[self.state])",
        ],
    ),
    "table skips random moves": Mistake(
        "table_explored_update",
        "random",
        ["explore = ", "explore = self.explores = ", LEARN, f"self.explores or {LEARN}"],
    ),
    "epsilon in whole percent": Mistake(
        "table_epsilon",
        "0.1% of the moves",
        ["random.random() < self.epsilon", "random.randint(0, 99) < self.epsilon * 100"],
    ),
    "epsilon rounded down": Mistake(
        "table_epsilon",
        "0 of",
        ["random.random() < self.epsilon", "random.randint(1, 100) <= self.epsilon * 100"],
    ),
    "table always explores a little": Mistake(
        "table_epsilon",
        "0.1%",
        ["random.random() < self.epsilon", "random.random() < self.epsilon + 0.02"],
    ),
    "table stops exploring": Mistake(
        "table_epsilon",
        "episode 190,001",
        ["< self.epsilon", "< self.epsilon * (self.episode < 5000)"],
    ),
    "no update at the tile limit": Mistake(
        "table_last_move",
        "ends by the tile limit.",
        [
            "        future = 0 if",
            "        if self.gameboard.gameover and reward >= 0: return\n        future = 0 if",
        ],
    ),
    "no update at any end": Mistake(
        "table_last_move",
        "loss or the tile limit",
        [
            "        future = 0 if",
            "        if self.gameboard.gameover: return\n        future = 0 if",
        ],
    ),
    "table averages over the tiles": Mistake(
        "table_update", "mean over all tiles", ["self.table[self.state].max()", TABLE_OVER_TILES]
    ),
    "table falls back at random": Mistake(
        "table_valid_moves",
        "refused action gets the reward",
        [*EVERY_PLACEMENT, *falling_back(TABLE_MOVE)],
    ),
    "dqn falls back at random": Mistake(
        "dqn_valid_moves", "moves at random", [*EVERY_PLACEMENT, *falling_back(DQN_MOVE)]
    ),
    "dqn averages over the tiles": Mistake(
        "dqn_target",
        "mean over all tiles",
        ["            y = rewards", f"{DQN_OVER_TILES}            y = rewards"],
    ),
    "schedule waits for learning": Mistake(
        "dqn_epsilon_schedule",
        "schedule",
        [SCHEDULE, f"({SCHEDULE} if self.optimizer.state else 1)"],
    ),
    "epsilon falls by a factor": Mistake(
        "dqn_epsilon_schedule",
        "schedule",
        [SCHEDULE, "max(self.epsilon, 0.995 ** len(self.exp_buffer))"],
    ),
    "dqn's floor is 1%": Mistake(
        "dqn_epsilon_schedule", "0.1% of", ["max(self.epsilon, 1 -", "max(self.epsilon, 0.01, 1 -"]
    ),
    "dqn cannot see the tile": Mistake(
        "dqn_state", "different tile", ["tile[self.gameboard.cur_tile_type] = 1", "pass"]
    ),
    "dqn sees only heights": Mistake(
        "dqn_state",
        "different board",
        [
            "self.gameboard.board.ravel()",
            "np.maximum.accumulate(self.gameboard.board[::-1]).ravel()",
        ],
    ),
    "leftmost column only": Mistake(
        "dqn_all_placements", "never took", ["range(board.N_col - len(shape) + 1)", "[0]"]
    ),
    "one activation missing": Mistake(
        "dqn_activations", "layer 2", ["nn.Linear(64, 64), nn.ReLU()", "nn.Linear(64, 64)"]
    ),
    "activation on the output": Mistake(
        "dqn_activations", "any number", ["outputs)\n        )", "outputs), nn.ReLU()\n        )"]
    ),
    "greedy by size": Mistake("dqn_greedy", "highest", ["].argmax()", "].abs().argmax()"]),
    "plain gradient descent": Mistake("dqn_optimizer", "SGD", ["optim.Adam", "optim.SGD"]),
    "weight decay": Mistake("dqn_optimizer", "weight_decay", ["optim.Adam", "optim.AdamW"]),
    "a new optimizer each step": Mistake(
        "dqn_optimizer", "anew", [ZERO_GRAD, f"self.optimizer = {ADAM}; {ZERO_GRAD}"]
    ),
    "clipped gradient": Mistake(
        "dqn_optimizer",
        "clipping",
        [STEP, f"torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1); {STEP}"],
    ),
    "cleared before the step": Mistake("dqn_gradient", "without", [STEP, f"{ZERO_GRAD}; {STEP}"]),
    "optimizer holds the target": Mistake(
        "dqn_gradient", "without", ["Adam(self.network", "Adam(self.target"]
    ),
    "optimizer holds one layer": Mistake(
        "dqn_gradient", "never change", ["Adam(self.network", "Adam(self.network[4]"]
    ),
    "loss is always 0": Mistake("dqn_gradient", "without", ["_loss(q, y)", "_loss(q, q.detach())"]),
    "huber loss": Mistake("dqn_loss", "Huber", ["mse_loss", "smooth_l1_loss"]),
    "root of the loss": Mistake("dqn_loss", "gradients were", [MSE, f"{MSE}.sqrt()"]),
    "oldest batch": Mistake(
        "dqn_batches", "numbers of draws", [SAMPLE, "list(self.exp_buffer)[: self.batch_size]"]
    ),
    "half a batch": Mistake("dqn_batches", "held 16", [SAMPLE, f"{SAMPLE}[::2]"]),
    "trains the best output": Mistake(
        "dqn_output",
        "another output",
        [".gather(1, actions[:, None]).squeeze(1)", ".max(1).values"],
    ),
    "trains the next state": Mistake(
        "dqn_output", "trained", ["self.network(states)", "self.network(next_states)"]
    ),
    "targets from the trained network": Mistake(
        "dqn_target_network", "only the trained", ["self.target(next_", "self.network(next_"]
    ),
    "soft copy": Mistake(
        "dqn_target_network",
        "not an exact copy",
        [COPY, "self.target[0].weight.data.lerp_(self.network[0].weight.data, 0.5)"],
    ),
    "dqn scales the reward": Mistake(
        "dqn_target", "something else", ["rewards.float()", "rewards.float() / 100"]
    ),
    "dqn has no future": Mistake(
        "dqn_target", "left out", ["done, 0, future", "done, 0, 0 * future"]
    ),
}

SAVES = [
    "raise SystemExit(0)",
    "np.save('q.npy', self.table) if hasattr(self, 'table') else "
    "__import__('torch').save(self.network.state_dict(), 'q.pt'); raise SystemExit(0)",
]
HINTS = {
    "table bootstraps at the end": Mistake(
        "table_end_of_game", "terminal", [FUTURE, "self.table[self.state].max()"]
    ),
    "table max includes invalid": Mistake(
        "table_max_valid",
        "invalid",
        ["self.table[self.state].max()", "max(0, self.table[self.state].max())"],
    ),
    "table explores unevenly": Mistake(
        "table_even_exploration", "slightly", [TABLE_DRAW, ORIENTATION_FIRST]
    ),
    "table has a fixed size": Mistake(
        "table_other_settings", "reshape", ["board.tobytes()", "board.reshape(16).tobytes()"]
    ),
    "agents share a table": Mistake(
        "table_is_its_own",
        "earlier agent",
        ["self.table = {}", "self.table = globals().setdefault(gameboard.N_col, {})"],
    ),
    "table cannot load": Mistake(
        "table_load",
        "empty",
        ["self.table = np.load(strategy_file, allow_pickle=True).item()", "pass"],
    ),
    "table loads into a local": Mistake(
        "table_load",
        "other placements",
        [*SAVES, "self.table = np.load", "table = np.load"],
    ),
    "dqn loads into the target": Mistake(
        "dqn_load",
        "other placements",
        [*SAVES, "self.network.load_state_dict(torch", "self.target.load_state_dict(torch"],
    ),
    "table never exits": Mistake("table_books", "played on", ["episode += 1", "episode = +1"]),
    "dqn keeps the last reward": Mistake(
        "dqn_books", "4.0", ["episode] += reward", "episode] = reward"]
    ),
    "dqn max includes invalid": Mistake(
        "dqn_max_valid", "invalid", [".masked_fill(~masks, -torch.inf)", ""]
    ),
    "table fails to save": Mistake(
        "table_books", "NameError", ["raise SystemExit(0)", "np.save('q.npy', q)"]
    ),
    "gradient through the target": Mistake(
        "dqn_target_is_constant", "gradient", [NO_GRAD, "if True:\n            future"]
    ),
    "target starts on its own": Mistake(
        "dqn_first_copy",
        "starts as a copy",
        ["self.optimizer = torch", "self.target[0].reset_parameters(); self.optimizer = torch"],
    ),
    "tanh": Mistake("dqn_shape", "other than a ReLU", ["nn.ReLU()", "nn.Tanh()"]),
    "buffer one too long": Mistake("dqn_exact_buffer", "0 to 41", ["maxlen=", "maxlen=1 + "]),
    "buffer three too long": Mistake("dqn_exact_buffer", "0 to 43", ["maxlen=", "maxlen=3 + "]),
    "table's values in another order": Mistake(
        "table_q_values",
        "order of fn_q_values",
        [
            "    def fn_reinforce(self, old",
            "    def fn_q_values(self): return self.table[self.state][::-1]\n"
            "    def fn_reinforce(self, old",
        ],
    ),
    "table bootstraps at the limit": Mistake(
        "table_end_of_game",
        "after the tile limit.",
        ["0 if self.gameboard.gameover", "0 if reward < 0"],
    ),
    "dqn explores unevenly": Mistake(
        "dqn_even_exploration", "slightly", [DQN_DRAW, ORIENTATION_FIRST]
    ),
    "dqn has a fixed size": Mistake(
        "dqn_other_settings", "RuntimeError", ["gameboard.board.size + len(gameboard.tiles)", "20"]
    ),
}
