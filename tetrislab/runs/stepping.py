"""One move of a training, with the values that it changed. Only copies of the agent are asked."""

from dataclasses import dataclass

import numpy as np

from tetrislab.runs.build import ScoredBoard
from tetrislab.runs.networks import trained_and_target
from tetrislab.runs.training import Training
from tetrislab.saving.greedy import Player, Position


@dataclass
class Step:
    """The values are None for an agent without `fn_q_values`."""

    position: Position
    placement: tuple[int, int]  # x and orientation
    reward: float
    done: bool
    q_before: np.ndarray | None = None
    next_q: np.ndarray | None = None  # before the update; from the target network, if there is one
    q_after: np.ndarray | None = None
    loss: float | None = None


def one_move(training: Training) -> Step:
    """Let the agent take turns until it has dropped a tile."""
    board, steps = training.board, list[Step]()
    losses = len(training.new_losses)

    class WatchedBoard(ScoredBoard):
        def fn_drop(self) -> int:
            if self is not board or steps:  # the agent may try moves on a copy
                return super().fn_drop()
            position = Player(training.agent, self).position()
            placement = int(self.tile_x), int(self.tile_orientation)
            reward = super().fn_drop()
            steps.append(Step(position, placement, reward, bool(self.gameover)))
            before_the_update(steps[0], training)
            return reward

    board.__class__ = WatchedBoard
    try:
        while not steps:
            training.agent.fn_turn()
    finally:
        board.__class__ = ScoredBoard
    step = steps[0]
    if step.q_before is not None:
        with training.greedy_copy() as copy:
            step.q_after = values(copy, step.position)
    step.loss = training.new_losses[-1] if len(training.new_losses) > losses else None
    return step


def before_the_update(step: Step, training: Training) -> None:
    if not hasattr(training.agent, "fn_q_values"):
        return
    with training.greedy_copy() as copy:
        following = Player(training.agent, training.board).position()
        step.q_before = values(copy, step.position)
        if names := trained_and_target(training.agent):
            setattr(copy.agent, names[0], getattr(copy.agent, names[1]))
        step.next_q = None if step.done else values(copy, following)


def values(player: Player, position: Position) -> np.ndarray | None:
    q = player.values_in(position)
    return None if q is None else q.copy()  # it may be a part of a table that is about to change
