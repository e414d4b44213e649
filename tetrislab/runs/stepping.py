"""One move of a training, with the values that it changed. Only copies of the agent are asked."""

from dataclasses import dataclass

import numpy as np

from tetrislab.runs.observing import trained_and_target
from tetrislab.runs.player import moves_in
from tetrislab.runs.training import Training
from tetrislab.saving.positions import Asker, Position, position_on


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
    has_values = hasattr(training.agent, "fn_q_values")
    losses = len(training.new_losses)
    while True:
        before = training.run_so_far() if has_values else None
        if step := by_loop(training) if training.plays_whole_games else by_turn(training):
            break
    if before:
        with training.player(before) as copy:
            step.q_before = copy.values_in(step.position)
            if names := trained_and_target(training.agent):
                setattr(copy.agent, names[0], getattr(copy.agent, names[1]))
            step.next_q = None if step.done else copy.values_in(position_on(training.board))
        with training.player(training.run_so_far()) as copy:
            step.q_after = copy.values_in(step.position)
    step.loss = training.new_losses[-1] if len(training.new_losses) > losses else None
    return step


def by_turn(training: Training) -> Step | None:
    asker = Asker(training.agent, training.board)
    for move in moves_in(training.agent.fn_turn, asker, with_values=False):
        return Step(move.position, move.placement, move.reward, move.ends_game)
    return None


def by_loop(training: Training) -> Step:
    agent, board, until = training.agent, training.board, training.episode + 1
    training.play_games(until, moves=0)  # this only begins a new game, if one is due
    position, score = position_on(board), board.score
    training.play_games(until, moves=1)
    placement = agent.placements[position.tile][agent.action]
    return Step(position, placement, board.score - score, bool(board.gameover))
