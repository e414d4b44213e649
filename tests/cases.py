"""Submissions with one mistake or oddity each, as edits of submissions/by_orientation.

An edit is the old text and then the new. All are model-written and model-labelled.
"""

from mistakes import planted
from verdicts import CORRECT, saved

NEW_TABLE, NEW_BUFFER = "self.Q = {}", "self.exp_buffer = deque"
TABLE_GREEDY = """\
            q = self.q(self.state)[valid]
            self.action = valid[random.choice(np.flatnonzero(q == q.max()))]
"""
TABLE_FUTURE = (
    "0 if self.gameboard.gameover else self.q(self.state)[self.valid[self.state[1]]].max()"
)
TABLE_EXPLORES, LEARN = "random.random() < self.epsilon:", "self.fn_reinforce(old_state, reward)"
MOVE = "self.gameboard.fn_move(\n"
MASK = ".masked_fill(~self.mask[list(t2)], -1e9)"
BATCH = "random.sample(self.exp_buffer, self.batch_size)"
SCHEDULE = "max(self.epsilon, 1 - self.episode / self.epsilon_scale)"
BY_TRYING = """\
        q, explore = self.q(self.state), random.random() < self.epsilon
        while True:
            self.action = random.choice(np.flatnonzero(np.isfinite(q) if explore else q == q.max()))
            if not self.gameboard.fn_move(*divmod(self.action, self.gameboard.N_col)[::-1]):
                return
            q[self.action] = -np.inf
"""
CONVOLUTION = """\
class Net(nn.Module):
    def __init__(self, *shape):
        super().__init__()
        self.shape = shape
        self.cells, self.head = nn.Conv2d(5, 16, 3, padding=1), nn.Conv2d(16, 4, (shape[0], 1))

    def forward(self, x):
        rows = x.reshape(-1, x.shape[-1])
        tiles = rows[:, -4:, None, None].expand(-1, -1, *self.shape)
        planes = torch.cat([rows[:, :-4].reshape(-1, 1, *self.shape), tiles], 1)
        return self.head(torch.relu(self.cells(planes))).reshape(*x.shape[:-1], -1)
"""
BY_COLUMN = """\
    def fn_q_values(self):
        valid = self.valid[self.state[1]]
        return self.q(self.state)[sorted(valid, key=lambda a: a % self.gameboard.N_col)]

"""


def invalid_at(start):
    """Nothing is masked, and the next state's value is added even when the game has ended."""
    row = f"np.where(np.isin(range(self.n_actions), self.valid[s[1]]), 0.0, {start})"
    greedy = "self.action = random.choice(np.flatnonzero((q := self.q(self.state)) == q.max()))"
    return [
        *("np.zeros(self.n_actions)", row),
        *(TABLE_GREEDY, f"            {greedy}\n"),
        *(TABLE_FUTURE, "self.q(self.state).max()"),
    ]


CASES = {
    "table_running_total": [LEARN, "self.fn_reinforce(old_state, self.reward_tots[self.episode])"],
    "table_integers": ["np.zeros(self.n_actions)", "np.array([0] * self.n_actions)"],
    "table_misses_last_column": ["len(shape) + 1", "len(shape)"],
    "table_forgets_explored_action": [
        f"{TABLE_EXPLORES}\n",
        f"{TABLE_EXPLORES}\n            self.action = getattr(self, 'action', 0)\n"
        "            return self.gameboard.fn_move(*divmod(random.choice(valid), 4)[::-1])\n",
    ],
    "table_learns_invalid_by_trying": [
        *(f"        if {TABLE_EXPLORES}", f"{BY_TRYING}        if False:"),
        *("[self.valid[self.state[1]]].max()", ".max()"),
    ],
    "table_slow": [
        "self.state = (",
        "[str(self.gameboard.board) for _ in range(12)]; self.state = (",
    ],
    "table_invalid_start_low": invalid_at(-1000),
    "table_invalid_start_at_minus_infinity": invalid_at("-np.inf"),
    "table_argmax_never_explores": [
        *(TABLE_EXPLORES, "False:"),
        *("random.choice(np.flatnonzero(q == q.max()))", "np.argmax(q)"),
    ],
    "table_coarse_epsilon": [TABLE_EXPLORES, "random.randint(0, 99) < self.epsilon * 100:"],
    "table_skips_last_update": [LEARN, f"if not self.gameboard.gameover or reward < 0: {LEARN}"],
    "table_values_by_column": ["    def q(self, s):", f"{BY_COLUMN}    def q(self, s):"],
    "table_error_in_function": [
        *(
            "    def q(self, s):",
            "    def helper(self, s):\n        return self.Q[s[0]]\n\n    def q(self, s):",
        ),
        *(
            "q = self.q(old_state)",
            "q = self.helper(old_state) if reward == 10 else self.q(old_state)",
        ),
    ],
    "dqn_decays_late": [
        *(f"eps = {SCHEDULE}", "eps = getattr(self, 'eps', 1)"),
        *(f"{BATCH})", f"{BATCH}); self.eps = {SCHEDULE}"),
    ],
    "dqn_buffer_two_over": ["maxlen=self.replay_buffer_size", "maxlen=self.replay_buffer_size + 2"],
    "dqn_broadcasts": [".squeeze(1)", ""],
    "dqn_checks_row_seven": ["loss = nn", "assert torch.isfinite(y[7]); loss = nn"],
    "dqn_convolutional": [
        *("class Net(", f"{CONVOLUTION}\n\nclass Unused("),
        *("Net(gb.N_row * gb.N_col + self.n_tiles, self.n_actions)", "Net(gb.N_row, gb.N_col)"),
    ],
    "dqn_newest_batch": [BATCH, "list(self.exp_buffer)[-self.batch_size :]"],
    "dqn_no_activation": [" nn.ReLU(),", ""],
    "dqn_one_action_per_batch": ["a = torch.tensor(a)", "a = torch.tensor([self.action] * len(a))"],
    "dqn_picks_worst": ["out[valid].argmax()", "out[valid].argmin()", MASK, ""],
    "dqn_punishes_invalid_moves": [
        *("self.valid[self.gameboard.cur_tile_type]", "list(range(self.n_actions))"),
        *(MOVE, f"self.refused = {MOVE}", MASK, ""),
        *("self.exp_buffer.append(", "reward -= 50 * self.refused; self.exp_buffer.append("),
    ],
    "dqn_target_uses_old_state": ["self.target(s2)", "self.target(s)"],
    "logs_to_missing_folder": [
        *(NEW_TABLE, f"self.log = open('out/logs/table.txt', 'w'); {NEW_TABLE}"),
        *(NEW_BUFFER, f"self.log = open('out/logs/dqn.txt', 'w'); {NEW_BUFFER}"),
    ],
    "chooses_plot_backend": [
        "import copy\n",
        "import copy, matplotlib, matplotlib.pyplot\nmatplotlib.use('TkAgg')\n",
    ],
}


def case(name):
    return saved(planted(CASES[name], CORRECT["by_orientation"]))


def two_modules(after_table=""):
    """A folder with each agent in a file of its own."""
    source = CORRECT["by_orientation"].read_text()
    table, dqn = source.index("class TQAgent"), source.index("class Net")
    file = saved(source[:dqn] + after_table)
    file.with_name("dqn.py").write_text(source[:table] + source[dqn:])
    return file.rename(file.with_name("table.py")).parent
