"""Checks of TDQNAgent's steps: when it makes them, with what, and when it copies the network."""

from collections import Counter
from itertools import pairwise

import numpy as np

from tetrislab.course.checks.dqn_anatomy import SLACK, buffer_size, runs_in, watching
from tetrislab.course.checks.dqn_log import (
    DQN_ALPHA,
    SYNC,
    TrainingLog,
    log_of_steps,
    log_of_trained_outputs,
    training_log,
)
from tetrislab.course.checks.rig import GREEDY, Board
from tetrislab.course.checks.situations import LIMIT
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.verdict import mistake


def test_dqn_steps(dqn: Subject) -> None:
    """Learning starts when the buffer is full, and then each move makes one step."""
    size, turns = buffer_size(dqn), training_log(dqn).turns
    stepped = [move for move, turn in enumerate(turns, start=1) if turn.steps]
    # An agent may have several optimizers, such as one for each tile.
    counts = Counter((move, step.optimizer) for move in stepped for step in turns[move - 1].steps)
    if not stepped:
        happened = "it never stepped."
    elif stepped[0] < size - SLACK:
        happened = f"it stepped on move {stepped[0]}, before the buffer was full."
    elif stepped[0] > size + SLACK:
        if training_log(dqn).never_drawn(size):  # a buffer that misses moves fills late
            dqn.needs("dqn_batches")
        happened = f"its first step came on move {stepped[0]}."
    elif skipped := sorted(set(range(stepped[0], len(turns))) - set(stepped)):
        happened = f"it made no step on moves {', '.join(map(str, skipped[:6]))} and so on."
    elif (most := max(counts.values())) > 1:
        happened = f"it made {most} steps on one move."
    else:
        return
    mistake(
        f"with replay_buffer_size={size}, each move from move {size} on makes one optimizer step.",
        happened,
        "when the buffer is full enough to learn from, and where optimizer.step() is called.",
    )


def test_dqn_optimizer(dqn: Subject) -> None:
    """One Adam optimizer makes all the steps."""
    steps = log_of_steps(dqn).steps
    expected = "the optimizer is Adam with its default settings, made once."
    if oddity := next((step.oddity for step in steps if step.oddity), ""):
        mistake(expected, f"{oddity}.", "how the optimizer is made.")
    if any(step.is_first for step in steps[len(steps) // 2 :]):
        revisit = "where the optimizer is made: Adam must remember its earlier steps."
        mistake(expected, "it is made anew during training.", revisit)
    if any(step.gradient == "changed" for step in steps):
        happened = "the gradient is changed before the step, as clipping would do."
        mistake("each step uses the gradient of the loss.", happened, "what follows backward().")


def test_dqn_alpha(dqn: Subject) -> None:
    """The learning rate is alpha."""
    for step in log_of_steps(dqn).steps:
        if not np.isclose(step.rate, DQN_ALPHA, atol=0):
            mistake(
                f"with alpha={DQN_ALPHA:g}, that is the learning rate of every step.",
                f"one had the rate {step.rate:g}.",
                "the arguments of your optimizer, and whether alpha is ignored.",
            )


def test_dqn_gradient(dqn: Subject) -> None:
    """Each step changes the whole network by the gradient of its own batch."""
    log = log_of_steps(dqn)
    expected = "each step uses the gradient that its own batch has just given."
    if any(step.gradient == "added" for step in log.steps):
        happened = "the last step's gradient was still there, and the new one was added to it."
        mistake(expected, happened, "torch adds gradients up until you clear them.")
    if sum(step.gradient == "missing" for step in log.steps) > len(log.steps) / 2:
        revisit = "the loss; the order of clearing, backward and step; whose parameters Adam holds."
        mistake(expected, "the optimizer stepped without a new gradient.", revisit)
    if log.leaves_out_weights:
        revisit = "which parameters the optimizer holds."
        mistake("every layer is trained.", "some of the network's weights never change.", revisit)


def test_dqn_acts_online(dqn: Subject) -> None:
    """Moves are chosen with the trained network."""
    log_of_trained_outputs(dqn)
    game, size = dqn.game, buffer_size(dqn)
    board = Board(dqn, replay_buffer_size=size, **GREEDY)
    board.end_exploration()
    with watching(dqn) as spy:
        for _ in range(size):
            board.play(game.script([game.situation(0) for _ in range(3)], [1] * 3, LIMIT))
        acting = {run.network for run in runs_in(spy, board, game.situation(0))}
    if not acting & spy.trained:
        mistake(
            "greedy moves follow the network that is being trained.",
            "they follow the target network, or another that no step changes.",
            "the two networks' jobs: the target network only supplies targets.",
        )


def copies(log: TrainingLog) -> dict[int, bool]:
    """The moves at which the target network has new weights, and whether they are an exact copy."""
    runs = [run for turn in log.turns for run in turn.runs]
    trained = {run.weights for run in runs if run.network in log.networks}
    seen: set[int] = set()
    found = {}
    for move, turn in enumerate(log.turns[:-3]):  # the original may be seen after its copy
        if new := {run.weights for run in log.target_runs(turn)} - seen:
            found[move] = new <= trained
            seen |= new
    return {move: found[move] for move in found if move > log.pulls[0].now + 1}


def test_dqn_target_network(dqn: Subject) -> None:
    """The target network is a separate copy, renewed every sync_target_episode_count episodes."""
    log = log_of_trained_outputs(dqn)
    moves = list(copies(log))
    # An agent may copy on every move of the episode in which a copy is due.
    episodes = sorted({log.turns[move].episode for move in moves if move + 1 not in moves})
    gaps = {later - earlier for earlier, later in pairwise(episodes[:-1])}
    if not any(log.target_runs(turn) for turn in log.turns[-2:]):
        happened = "only the trained network is ever run. Perhaps the two names are aliases."
    elif not moves:
        dqn.needs("dqn_gradient")  # a copy of a network that never changes does not show
        happened = f"in {log.turns[-1].episode} episodes it was never copied."
    elif len(moves) > 0.8 * (len(log.turns) - log.pulls[0].now):
        happened = "it changed on every step."
    elif not all(copies(log).values()):
        happened = "its new weights are not an exact copy of the trained network's."
    elif gaps == {SYNC} and len(episodes) >= 7:
        return
    elif len(set(np.diff(moves))) == 1:
        happened = f"it was copied every {moves[1] - moves[0]} steps, not episodes."
    else:
        happened = f"it was copied after episodes {', '.join(map(str, episodes[:8]))} and so on."
    mistake(
        f"with sync_target_episode_count={SYNC}, a copy is made every {SYNC} episodes.",
        happened,
        "the target network: it has its own weights, which stand still between copies.",
    )


# The checks below are hints.


def test_dqn_target_is_constant(dqn: Subject) -> None:
    """No gradient flows through the target network."""
    dqn.needs("dqn_target_network")
    log = training_log(dqn)
    if any(run.gradient is not None for run in log.target_runs(log.turns[-1])):
        mistake(
            "the target is a constant in the loss.",
            "a gradient was computed through the target network, which is wasted work at best.",
            "how to keep torch from tracking a computation.",
        )


def test_dqn_first_copy(dqn: Subject) -> None:
    """The target network starts as a copy."""
    dqn.needs("dqn_target_network")
    with watching(dqn) as spy:
        board = Board(dqn, replay_buffer_size=buffer_size(dqn), sync_target_episode_count=10**4)
        while not spy.steps:
            board.play_tile()
    first_weights = {run.network: run.weights for run in reversed(spy.runs)}
    if len(set(first_weights.values())) == len(first_weights):
        happened = "at the first step it had other weights."
        mistake("the target network starts as a copy.", happened, "how the two networks are made.")
