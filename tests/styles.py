"""Other ways to build benchmarks/plain.py's agents, which do not change the algorithm.

A style is pairs of a pattern and its replacement. It fits whatever mistakes were planted first.
"""

import re

TILE = "self.gameboard.cur_tile_type"


def slots(by_column=False):
    """Sixteen actions for every tile. self.valid has the numbers of those that exist."""
    every = (
        "for x in range(gameboard.N_col) for o in range(4)"
        if by_column
        else "for o in range(4) for x in range(gameboard.N_col)"
    )
    return [
        r"self\.actions = placements\(gameboard\)",
        f"every = [(x, o) {every}]; self.actions = [every] * 4; "
        "self.valid = [sorted(map(every.index, own)) for own in placements(gameboard)]",
    ]


def table_slots(start, by_column=False):
    """The invalid entries of a new row start at `start`, and only exploration leaves them out."""
    invalid = "[a not in self.valid[tile] for a in range(len(self.table[self.state]))]"
    return [
        *slots(by_column),
        r"(self\.table\[self\.state\] = np\..*)",
        rf"\1; self.table[self.state][{invalid}] = {start}",
        r"self\.action = (.*) if explore",
        lambda found: (
            f"valid = self.valid[{TILE}]; self.action = valid[{found[1]}] if explore".replace(
                "len(q)", "len(valid)"
            ).replace(f"self.actions[{TILE}]", "[self.actions[0][a] for a in valid]")
        ),
    ]


MASKED = [
    *(r"else best_action\(q\)", "else valid[best_action(q[valid])]"),
    *(r"(future = .*)self\.table\[self\.state\]", rf"\1self.table[self.state][self.valid[{TILE}]]"),
]
IGNORING_NAN = [
    r"\b(q|self\.table\[self\.state\](?:\[:.*?\)\])?)\.(max|min|mean|argmax)\(\)",
    r"np.nan\2(\1)",
]
DQN_SLOTS = [
    *slots(),
    *(
        r"self\.masks = .*",
        "self.masks = np.array([np.isin(range(len(every)), own) for own in self.valid])",
    ),
    r"actions = (self\.actions\[self\.gameboard\.cur_tile_type\])\n",
    rf"valid = self.valid[{TILE}]; actions = [\1[a] for a in valid]\n",
    *(r"\)\)\(self\.actions\[", "))(placements(self.gameboard)["),
    *(r"q\[: len\(actions\)\]", "q[valid]"),
    r"(\n\n    def fn_reinforce\(self, batch)",
    r"\n        self.action = valid[self.action]\1",
]
DUELING = """\
        class Dueling(nn.Module):
            def __init__(self, body):
                super().__init__()
                self.body, self.value = body, nn.Linear(64, 1)

            def __getitem__(self, layer):
                return self.body[layer]

            def forward(self, x):
                last = max(i for i, layer in enumerate(self.body) if isinstance(layer, nn.Linear))
                gain = self.body[last](hidden := self.body[:last](x))
                return self.body[last + 1 :](self.value(hidden) + gain - gain.mean(-1, True))

        self.network = Dueling(self.network)
"""
ONLY_THE_BOARD_READS = [r"            self\.fn_read_state\(\)\n", ""]
GROWING_BOOKS = [
    *(r"np\.zeros\(episode_count\)", "[0]"),
    *(r"self\.episode \+= 1", "self.episode += 1; self.reward_tots.append(0)"),
]

# The checks were tuned on the first styles, and not on the held-out ones.
STYLES = {
    "table": {
        "plain": [],
        "invalid at 0": table_slots(0) + MASKED,
        "invalid at -1000": table_slots(-1000),
        "invalid at -inf": table_slots("-np.inf"),
        "invalid at NaN": table_slots("np.nan") + IGNORING_NAN,
        "by column, invalid at -1e9": table_slots(-1e9, by_column=True),
        "float32, read by the board only": [
            *(r"(self\.table\[self\.state\] = np\..*)", r"\1.astype(np.float32)"),
            *ONLY_THE_BOARD_READS,
        ],
        "by column, invalid at -5000, growing books": table_slots(-5000, True) + GROWING_BOOKS,
        "text keys, no explicit read": [
            r"\.tobytes\(\)",
            ".tobytes().hex()",
            *ONLY_THE_BOARD_READS,
        ],
    },
    "dqn": {"plain": [], "sixteen outputs": DQN_SLOTS},
}
HELD_OUT_STYLES = {
    "table": {
        "by column, invalid at NaN, growing books": [
            *table_slots("np.nan", by_column=True),
            *IGNORING_NAN,
            *GROWING_BOOKS,
        ],
        "invalid at -1e6, tuple keys": [
            *table_slots(-1e6),
            *(r"\.tobytes\(\)", ".tobytes().partition(b'x')"),
        ],
    },
    "dqn": {
        "dueling": [r"(?m)^(?=        self\.target = .*\n        self\.optimizer)", DUELING],
        "growing books, read by the board only": GROWING_BOOKS + ONLY_THE_BOARD_READS,
    },
}


def styled(source, style):
    for pattern, replacement in zip(style[::2], style[1::2], strict=True):
        source = re.sub(pattern, replacement, source)
    return source
