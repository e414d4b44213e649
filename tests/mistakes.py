"""Mistakes to plant in benchmarks/plain.py: who must object, with what word, to which edit."""

from pathlib import Path
from typing import NamedTuple

PLAIN = Path(__file__).parents[1] / "benchmarks" / "plain.py"


class Mistake(NamedTuple):
    checks: str  # without "test_"; the first word also names the agent
    word: str
    edits: list[str]  # old, new, old, new, ...


def planted(edits):
    source = PLAIN.read_text()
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
NO_GRAD = "with torch.no_grad():\n            future"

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
        "table_future", "discounted", ["reward + future", "reward + 0.99 * future"]
    ),
    "table ignores alpha": Mistake(
        "table_update", "alpha is ignored", ["self.alpha * (", "0.2 * ("]
    ),
    "first of the ties": Mistake(
        "table_ties", "ties", ["random.choice(np.flatnonzero(q == q.max()))", "q.argmax()"]
    ),
    "state loses holes": Mistake(
        "table_state_board",
        "holes",
        [STATE, "np.maximum.accumulate(self.gameboard.board[::-1]).tobytes(), tile"],
    ),
    "state loses the tile": Mistake(
        "table_state_tile",
        "tile",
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
        "table_update", "update is wrong", [UPDATE, "self.alpha * (reward + future)"]
    ),
    "update overwrites": Mistake(
        "table_update", "update is wrong", ["q[self.action] +=", "q[self.action] ="]
    ),
    "never stores": Mistake(
        "table_learns", "greedy", ["q = self.table[old_state]", "q = self.table[old_state].copy()"]
    ),
    "update has no future": Mistake("table_future", "update is wrong", [FUTURE, "0"]),
    "update takes the mean": Mistake(
        "table_future",
        "update is wrong",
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
        "dqn_discount", "discounted", ["done, 0, future", "done, 0, 0.99 * future"]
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
    "learns early": Mistake(
        "dqn_learning_start", "before the buffer", [FULL, "len(self.exp_buffer) >= self.batch_size"]
    ),
    "never learns": Mistake(
        "dqn_learning_start", "never", [FULL, "len(self.exp_buffer) > self.replay_buffer_size"]
    ),
    "endless buffer": Mistake(
        "dqn_buffer_forgets", "older", ["maxlen=self.replay_buffer_size", ""]
    ),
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
        "dqn_loss_is_terminal", "past the loss", [DONE, f"{DONE} and reward != -100"]
    ),
    "past the limit": Mistake(
        "dqn_limit_is_terminal", "past the tile limit", [DONE, "done = reward == -100"]
    ),
    "past both": Mistake(
        "dqn_loss_is_terminal dqn_limit_is_terminal", "bootstraps", [DONE, "done = False"]
    ),
    "tile never moved": Mistake(
        "table_plays", "never called", ["self.gameboard.fn_move(*", "(lambda *_: 0)(*"]
    ),
    "broadcast loss": Mistake("dqn_own_target", "shapes", [".squeeze(1)", ""]),
    "no zero_grad": Mistake("dqn_fresh_gradient", "clear", ["self.optimizer.zero_grad()", "pass"]),
    "one flag per batch": Mistake(
        "dqn_flag_per_transition",
        "whole batch",
        ["torch.where(done, 0, future)", "(1 - self.gameboard.gameover) * future"],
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
        "table_other_board", "reshape", ["board.tobytes()", "board.reshape(16).tobytes()"]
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
        "dqn_books", "4", ["episode] += reward", "episode] = reward"]
    ),
    "dqn max includes invalid": Mistake(
        "dqn_max_valid", "invalid", [".masked_fill(~masks, -torch.inf)", ""]
    ),
    "dqn cannot see the tile": Mistake(
        "dqn_input", "tile", ["tile[self.gameboard.cur_tile_type] = 1", "pass"]
    ),
    "table fails to save": Mistake(
        "table_trains_1a", "it learned", ["raise SystemExit(0)", "open('no/folder', 'w')"]
    ),
    "gradient through the target": Mistake(
        "dqn_target_gradient", "gradient", [NO_GRAD, "if True:\n            future"]
    ),
    "dqn explores unevenly": Mistake(
        "dqn_even_exploration", "slightly", [DQN_DRAW, ORIENTATION_FIRST]
    ),
    "dqn has a fixed size": Mistake(
        "dqn_other_board", "RuntimeError", ["gameboard.board.size + len(gameboard.tiles)", "20"]
    ),
}
