"""The experiments that the DQN's checks run on an agent. They measure, and do not judge."""

from typing import Any

from tetrislab.course.checks.rig import CORNER, SQUARE, START, RiggedBoard, Step
from tetrislab.course.checks.subject import Subject

BUFFER = 8
LEARNING = {"replay_buffer_size": BUFFER, "epsilon": 1, "epsilon_scale": 10**9}


def tools() -> Any:
    """The torch hooks. Imported late, since the table's checks should not wait for torch."""
    from tetrislab.course.checks import spy

    return spy


def pulls(
    dqn: Subject, q: float, games: list[list[Step]], lose: bool = False, rig: Any = None
) -> list[float]:
    """After each move, whether learning pulls Q up or down while all networks say `q`."""
    constant = tools().Constant(q)
    found: list[float] = []
    with tools().spying(rig(constant) if rig else constant):
        board = RiggedBoard(dqn, **LEARNING)
        board.after_tile = lambda: found.append(constant.pull())
        for game in games:
            board.play(*game, lose=lose)
    return found


def pull_at_end(dqn: Subject, q: float, reward: int, lose: bool = False) -> float:
    """The pull when every transition ends its game."""
    return sum(pulls(dqn, q, [[Step(START, reward)]] * (BUFFER + 6), lose)[-3:])


def pull_in_play(dqn: Subject, q: float, reward: int, tile: int = CORNER, rig: Any = None) -> float:
    """The pull when no transition ends its game."""
    game = [Step(START._replace(tile=tile), reward)] * (BUFFER + 7)
    return sum(pulls(dqn, q, [game], rig=rig)[-4:-1])


def watch_learning(dqn: Subject, size: int, moves: int) -> tuple[Any, list[int]]:
    """The spy, and the moves (counted from 1) after which an optimizer stepped."""
    with tools().spying() as spy:
        board = RiggedBoard(dqn, alpha=0.00123, replay_buffer_size=size, epsilon=0.5)
        stepped: list[int] = []
        spy.after_step = lambda: stepped.append(len(board.choices))
        for _ in range(moves // 6):
            board.play(*[Step(START, 1)] * 6)
    return spy, sorted(set(stepped))


def targets_apart(dqn: Subject) -> bool:
    """Whether, after some copies were due, the TD targets still come from layers of their own."""
    constant = tools().Constant(100)
    with tools().spying(lambda online, output: constant(online, output) * online):
        board = RiggedBoard(dqn, sync_target_episode_count=3, **LEARNING)
        for _ in range(8):
            board.play(*[Step(START, 50)] * 4)
        found = []
        board.after_tile = lambda: found.append(constant.pull())
        board.play(*[Step(START, 50)] * (BUFFER + 4))
    # The TD target is 50 from layers that put out 0, and 150 from the online ones.
    return found[-2] < 0


def gradients(dqn: Subject) -> Any:
    """The Constant rig after a game of random placements of the square, with all its gradients."""
    constant = tools().Constant(100)
    with tools().spying(constant) as spy:
        board = RiggedBoard(dqn, **LEARNING)
        # Until the first step, the online layers pass for target layers.
        board.after_tile = lambda: constant.pull() if len(spy.rates) <= 1 else None
        board.play(*[Step(START._replace(tile=SQUARE), 50)] * 50)
    return constant
