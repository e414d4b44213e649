"""The assignment's text and the skeleton, filled in from params.py and from the game itself."""

import ast
import json
from pathlib import Path
from string import Template

from gameboardClass import TGameBoard
from params import CHECK_WEIGHTS, COURSE_NOTES, POINTS, PRESETS, THRESHOLDS_2B, Params
from tetrislab import ROOT
from tetrislab.course import handin, task2b
from tetrislab.course.checks.plan import planned
from tetrislab.course.checks.subject import CLASSES
from tetrislab.runs.build import make_board

TEMPLATES = Path(__file__).with_name("templates")
DQN_SETTINGS = ("epsilon_scale", "replay_buffer_size", "batch_size", "sync_target_episode_count")
TILE_NAMES = {1: "single cells", 2: "small", 4: "tetrominoes"}
# The game and the rewards for which ladder.md was measured.
LADDER_GAME = (8, 8, 4, 50, 1), -100, [0, 1, 10, 100, 1000]


def template(name: str, **values: object) -> str:
    return Template((TEMPLATES / name).read_text("utf-8")).substitute(values)


def reward_on_board(rows: int) -> float:
    """What the board pays for a drop that fills this many rows. More than four lose the game."""
    board = TGameBoard(4, 4, 1, 2, None, 0)
    board.tiles = [[[[0, max(rows, 1)]]]]  # one tile, a single column
    board.board[:rows, 1:] = 1
    board.fn_move(0, 0)
    return board.fn_drop()


def markdown_table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, ["---"] * len(head), *rows])


def is_discounted() -> bool:
    return any(PRESETS[task].gamma != 1 for task in POINTS)


def changed_weights() -> str:
    rows = [
        [f"`{CLASSES[kind]}`: {title}", f"{CHECK_WEIGHTS[check]:.0%} of the task"]
        for kind in CLASSES
        for check, title in planned(kind, full=True).items()
        if check in CHECK_WEIGHTS
    ]
    table = markdown_table(["Check", "Failing it costs"], rows)
    return (
        f"\nThis course gives some checks and hints a weight of its own:\n\n{table}\n"
        if rows
        else ""
    )


def tasks_table() -> str:
    names = ["alpha", "epsilon", "gamma", "episode_count"]
    if not is_discounted():
        names.remove("gamma")
    rows = []
    for task, points in POINTS.items():
        preset = PRESETS[task]
        chance = preset.stochastic_prob
        order = {0: "fixed", 1: "random"}.get(chance, f"random with probability {chance:g}")
        game = (
            f"{preset.N_row}x{preset.N_col}",
            f"{preset.max_tile_count}, {TILE_NAMES[preset.tile_size]}, {order}",
        )
        settings = [f"{getattr(preset, name):,.10g}" for name in names]
        agent = "table" if preset.agent == "table" else "network"
        rows.append([task, f"{points:g}", *game, agent, *settings])
    head = ["`param_set`", "Points", "Board", "Tiles in a game", "Agent"]
    return markdown_table(head + [f"`{name}`" for name in names], rows)


def worked_update(preset: Params, reward: float, future: float) -> str:
    discounted = f"{future:g}" if preset.gamma == 1 else f"{preset.gamma:g} * {future:g}"
    result = 5 + preset.alpha * (reward + preset.gamma * future - 5)
    return f"Q(s,a) <- 5 + {preset.alpha:g} * ({reward:g} + {discounted} - 5) = {result:g}"


def exploration_2b(preset: Params) -> str:
    scale, episodes = preset.epsilon_scale, preset.episode_count
    lowest = preset.exploration(episodes)
    advice = " Lower it, or the agent hardly ever plays its own best move." if lowest > 0.3 else ""
    return (
        f"its `epsilon_scale={scale:.10g}` keeps exploration above {lowest:g} "
        f"for all {episodes:,} episodes.{advice}"
    )


def questions() -> dict[str, str]:
    """By task. They stand in the assignment, and in the students' answers.md."""
    batch_size, short_run = PRESETS["2a"].batch_size, f"{handin.SHORT_RUN:,}"
    text = template("questions.md", batch_size=batch_size, short_run=short_run)
    return dict(part.split(": ", 1) for part in text.strip().split("\n\n"))


def answers() -> str:
    parts = [f"## {task}\n\n{text}\n\n{handin.UNANSWERED}\n" for task, text in questions().items()]
    return "\n".join(["# Answers\n", *parts])


def readme() -> str:
    loss, rewards = reward_on_board(5), [reward_on_board(rows) for rows in range(5)]
    thresholds = [
        [f"{score:g}", f"{round(share * POINTS['2b'], 2):g}"]
        for score, share in sorted(THRESHOLDS_2B.items())
    ]
    has_ladder = (PRESETS["2b"].game[:5], loss, rewards) == LADDER_GAME
    return template(
        "assignment.md",
        notes=f"{COURSE_NOTES.strip()}\n\n".lstrip(),
        loss=f"{loss:g}",
        rewards=", ".join(f"{r:g}" for r in rewards[:-1]) + f" or {rewards[-1]:g}",
        discount="Later rewards are discounted by `gamma`, which your constructors are given."
        if is_discounted()
        else "There is no discount.",
        gamma="gamma * " if is_discounted() else "",
        two_rows=f"{rewards[2]:g}",
        worked_update=worked_update(PRESETS["1a"], rewards[2], future=8),
        worked_loss=worked_update(PRESETS["1a"], loss, future=0),
        tasks=tasks_table(),
        changed_weights=changed_weights(),
        first_tiles=", ".join(map(str, make_board(PRESETS["1a"], None).tile_sequence[:10])),
        pictures=handin.PICTURES,
        dqn_settings=", ".join(f"`{n}={getattr(PRESETS['2a'], n):.10g}`" for n in DQN_SETTINGS),
        questions="\n".join(f"- **{task}.** {text}" for task, text in questions().items()),
        strategy_mb=task2b.STRATEGY_MB,
        games=task2b.GAMES,
        most_games=f"{task2b.MOST_GAMES:,}",
        minutes=task2b.SECONDS // 60,
        thresholds=markdown_table(["Mean return", "Points"], thresholds),
        ladder=template("ladder.md") + "\n" if has_ladder else "",
        exploration=exploration_2b(PRESETS["2b"]),
    )


def skeleton() -> str:
    """The documented stubs, then our own THumanAgent. A discount is a further argument."""
    values = {}
    for agent, task in ("table", "1a"), ("dqn", "2a"):
        argument = f", *, gamma: float = {PRESETS[task].gamma}"
        values[f"{agent}_arguments"] = argument if is_discounted() else ""
        values[f"{agent}_attributes"] = "\n        self.gamma = gamma" if is_discounted() else ""
    ours = (ROOT / "agentClass.py").read_text("utf-8")
    human = next(n for n in ast.parse(ours).body if getattr(n, "name", "") == "THumanAgent")
    return f"{template('skeleton.txt', **values)}\n\n{ast.get_source_segment(ours, human)}\n"


def starter_notebook() -> str:
    """Two of its cells hold a file's text, which goes in as the inside of a JSON string."""
    texts = {"skeleton": skeleton(), "answers": answers()}
    return template("start.ipynb", **{k: json.dumps(v.strip())[1:-1] for k, v in texts.items()})
