"""Checks of TDQNAgent. They rig the board and the networks, and watch moves and gradients."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pytest

from tetrislab.course.checks import common, endings
from tetrislab.course.checks.probes import (
    BUFFER,
    LEARNING,
    gradients,
    pull_at_end,
    pull_in_play,
    pulls,
    targets_apart,
    tools,
    watch_learning,
)
from tetrislab.course.checks.rig import (
    SQUARE,
    START,
    RiggedBoard,
    Situation,
    Step,
    WatchedBoard,
)
from tetrislab.course.checks.subject import Check, Subject, hint, mistake, not_checked

pytestmark = pytest.mark.dqn
task2a = pytest.mark.task2a


@task2a
def test_dqn_plays(dqn: Subject) -> None:
    """TDQNAgent plays the game."""
    common.plays(dqn)


@task2a
def test_dqn_valid_moves(dqn: Subject) -> None:
    """Tiles are dropped only from valid placements."""
    dqn.needs(test_dqn_plays)
    common.heeds_refusals(dqn)


@task2a
def test_dqn_exploration(dqn: Subject) -> None:
    """Exploration is uniform over the valid placements."""
    dqn.needs(test_dqn_plays)
    common.explores_everywhere(dqn)


@task2a
def test_dqn_epsilon_schedule(dqn: Subject) -> None:
    """Exploration falls as max(epsilon, 1 - episode / epsilon_scale)."""
    dqn.needs(test_dqn_plays)
    with tools().spying(tools().break_ties):  # the buffer never fills, so the best move stays put
        board = RiggedBoard(dqn, epsilon=0.15, epsilon_scale=100)
        games = [board.play(*[Step(START)] * 25) for _ in range(140)]
    (best, _), *_ = Counter(board.choices).most_common()
    spans = [(0, 20), (25, 45), (50, 70), (80, 100), (110, 140)]
    expected = [np.mean([max(0.15, 1 - e / 100) for e in range(*span)]) for span in spans]
    # One random move in 12 is the best one by chance.
    found = [np.mean([p != best for game in games[a:b] for p in game]) * 12 / 11 for a, b in spans]
    if not np.allclose(found, expected, rtol=0, atol=0.115):
        dqn.needs(test_dqn_exploration)
        mistake(
            "with epsilon=0.15 and epsilon_scale=100, the share of random moves in episodes "
            + ", ".join(f"{a}-{b} is {e:.0%}" for (a, b), e in zip(spans, expected, strict=True))
            + ".",
            f"it was about {', '.join(f'{min(share, 1):.0%}' for share in found)}.",
            "the epsilon schedule: it falls linearly with the episode, and stops at epsilon.",
        )


def steps_are_visible(dqn: Subject) -> None:
    dqn.needs(test_dqn_plays)
    _, stepped = watch_learning(dqn, BUFFER, 24)
    if not stepped and not tools().holds_optimizer(RiggedBoard(dqn).agent):
        not_checked("no torch optimizer was seen, and only torch networks can be observed.")


@task2a
def test_dqn_learning_start(dqn: Subject) -> None:
    """Learning starts when the buffer is full, and then happens on every move."""
    dqn.needs(steps_are_visible)
    _, stepped = watch_learning(dqn, 37, 60)
    expected = "with replay_buffer_size=37, the optimizer steps on every move from move 37 on."
    if not stepped:
        revisit = (
            "whether fn_reinforce is reached, and calls optimizer.step() with its parentheses."
        )
        mistake(expected, "it never stepped.", revisit)
    if stepped[0] < 36:
        happened = f"it stepped on move {stepped[0]}, before the buffer was full."
    elif stepped[0] > 38:
        happened = f"its first step came on move {stepped[0]}."
    elif len(stepped) < 59 - stepped[0]:
        happened = f"of 60 moves, it stepped only on {', '.join(map(str, stepped))}."
    else:
        return
    mistake(expected, happened, "when the replay buffer is full enough to learn from.")


def learns_at_all(dqn: Subject) -> None:
    dqn.needs(steps_are_visible)
    if len(watch_learning(dqn, BUFFER, 24)[1]) < 12:
        dqn.needs(test_dqn_learning_start)


@task2a
def test_dqn_alpha(dqn: Subject) -> None:
    """The learning rate is alpha."""
    dqn.needs(learns_at_all)
    rate = watch_learning(dqn, BUFFER, 12)[0].rates[0]
    if rate != pytest.approx(0.00123):
        mistake(
            "with alpha=0.00123, that is the optimizer's learning rate.",
            f"it is {rate:g}: alpha is ignored.",
            "the arguments of your optimizer.",
        )


def networks_are_visible(dqn: Subject) -> None:
    dqn.needs(learns_at_all)
    spy, _ = watch_learning(dqn, BUFFER, 24)
    if not spy.online_calls or not pull_at_end(dqn, 50, 10):
        not_checked("no trained torch layer was seen, so the network cannot be observed.")
    if not spy.target_stamps and pull_in_play(dqn, 100, 50) < 0:
        not_checked("the TD targets come from a network that cannot be observed.")


@task2a
def test_dqn_target_network(dqn: Subject) -> None:
    """The target network is a separate copy, renewed every sync_target_episode_count episodes."""
    dqn.needs(networks_are_visible)
    lengths = [5, 4, 7, 5, 8, 4, 6, 7, 4, 5, 6, 8, 4, 7, 5, 6, 4, 8, 5]
    episode_of = np.repeat(range(len(lengths)), lengths)
    with tools().spying(tools().Constant(1)) as spy:
        board = RiggedBoard(dqn, sync_target_episode_count=3, **LEARNING)
        spy.after_step = lambda: spy.stamp(1000 + len(board.choices) - 1)
        for length in lengths:
            board.play(*[Step(START)] * length)
    stamps = {stamp for stamp in spy.target_stamps if abs(stamp) > 2}
    moves = sorted(round(stamp) - 1000 for stamp in stamps)
    last_of_burst = [move for move in moves if move + 1 not in moves]

    if not stamps and not targets_apart(dqn):
        happened = "the targets come from the trained network itself: the two names are aliases."
    elif not stamps:
        happened = f"in {len(lengths)} episodes it was never copied."
    elif moves[0] < 0 or any(abs(stamp - round(stamp)) > 0.1 for stamp in stamps):
        happened = "its weights are not an exact copy of the trained network's at any time."
    elif len(moves) > 0.7 * sum(lengths):
        happened = "it was copied on every step."
    else:
        gaps = [int(b - a) for a, b in pairwise(episode_of[last_of_burst])]
        if len(gaps) >= 3 and set(gaps[1:]) == {3}:
            return
        if len(set(np.diff(moves))) == 1 and len(moves) > 2:
            happened = f"it was copied every {moves[1] - moves[0]} steps, not episodes."
        else:
            listed = ", ".join(map(str, episode_of[last_of_burst] + 1))
            happened = f"it was copied after episodes {listed}."
    mistake(
        "with sync_target_episode_count=3, the target network is copied after every third episode.",
        happened,
        "the target network: its own weights, which stand still between copies.",
    )


@task2a
def test_dqn_acts_online(dqn: Subject) -> None:
    """Moves are chosen with the trained network, not the target network."""
    dqn.needs(networks_are_visible)
    with tools().spying(tools().break_ties) as spy:
        board = RiggedBoard(dqn, replay_buffer_size=BUFFER)
        for _ in range(4):
            board.play(*[Step(START)] * 4)

        def variety(disturb: Callable[[], None]) -> int:
            """How many of 40 greedy moves in one situation differ from the commonest."""
            board.after_tile = disturb
            return 40 - Counter(board.play(*[Step(START)] * 40)).most_common()[0][1]

        calm = variety(lambda: None)
        noisy_target = variety(lambda: spy.scramble(online=False))
        noisy_online = variety(lambda: spy.scramble(online=True))
    if calm > 2:
        dqn.needs(test_dqn_epsilon_schedule)
        not_checked("the agent did not become greedy with epsilon=0.")
    if noisy_target > 10 and noisy_online <= 2:
        mistake(
            "greedy moves follow the network that is being trained.",
            "they follow the target network.",
            "the two networks' jobs: the target network only supplies TD targets.",
        )
    if noisy_online <= 2:
        not_checked("the network that chooses the moves cannot be observed.")


@task2a
def test_dqn_discount(dqn: Subject) -> None:
    """The TD target is the reward plus the next state's value, with no discount."""
    dqn.needs(networks_are_visible)
    if (pull := pull_in_play(dqn, 10_000, 1)) > 0:
        return
    if pull == 0:
        dqn.needs(test_dqn_target_network)
    discounted = pull_in_play(dqn, 10_000, 6_000) > 0 > pull
    mistake(
        "when every Q is 10,000, a reward of 1 in mid-game gives the target 10,001.",
        "the target was lower, as if future rewards were discounted."
        if discounted
        else "the target lacked the reward or the next state's value.",
        "the discount: in this assignment gamma is 1."
        if discounted
        else "the terms of the TD target.",
    )


@task2a
def test_dqn_loss_is_terminal(dqn: Subject) -> None:
    """After a losing move the TD target is the reward alone."""
    dqn.needs(networks_are_visible)
    if (pull := pull_at_end(dqn, -300, -100, lose=True)) <= 0:
        mistake(
            "when every Q is -300, a losing move has the target -100, which pulls Q up.",
            "Q was pulled down: the target bootstraps past the loss."
            if pull
            else "Q was not pulled at all, as if the network's output could not be negative.",
            "terminal transitions: no reward can follow them." if pull else "the output layer.",
        )


@task2a
def test_dqn_limit_is_terminal(dqn: Subject) -> None:
    """After the last tile the TD target is the reward alone."""
    dqn.needs(networks_are_visible)
    if pull_at_end(dqn, 30, 10) > 0:
        mistake(
            "when every Q is 30, a reward of 10 for the last tile has the target 10.",
            "Q was pulled up: the target bootstraps past the tile limit.",
            "a game ends in two ways, and only one of them pays -100.",
        )


@task2a
def test_dqn_flag_per_transition(dqn: Subject) -> None:
    """Each transition in a batch has its own end-of-game flag."""
    dqn.needs(networks_are_visible)
    # Each kind of transition, when alone in the buffer, pulls Q up. So any mixture must too.
    if pull_in_play(dqn, 1000, 110) <= 0 or pull_at_end(dqn, 1000, 1010) <= 0:
        dqn.needs(test_dqn_discount)
        not_checked("the agent seems to rescale the rewards.")
    if min(pulls(dqn, 1000, [[Step(START, 110), Step(START, 1010)]] * 24)[BUFFER + 3 :]) < 0:
        mistake(
            "a transition from mid-game keeps the next state's value in its target, in any batch.",
            "some lost it, as if one gameover flag applied to the whole batch.",
            "what is stored with each transition: the board's flag is only about the present.",
        )


@task2a
def test_dqn_own_target(dqn: Subject) -> None:
    """Each Q in a batch is compared with its own target."""
    dqn.needs(networks_are_visible)
    constant = tools().Constant(0)
    with tools().spying(constant):
        board = RiggedBoard(dqn, **LEARNING)
        for reward in [1000, -100] * 20:
            constant.signs.clear()
            board.play(Step(START, reward), lose=reward < 0)
            if constant.signs >= {-1, 1}:
                return
    dqn.needs(test_dqn_loss_is_terminal, test_dqn_flag_per_transition)
    mistake(
        "in a batch of wins and losses, some Q are pulled up and others down.",
        "they were always all pulled the same way.",
        "the shapes in the loss: (n, 1) against (n,) compares every Q with every target.",
    )


@task2a
def test_dqn_fresh_gradient(dqn: Subject) -> None:
    """Each step uses the gradient of its own batch only."""
    dqn.needs(networks_are_visible)

    def look_then_mark() -> None:
        gradients = [weight.grad for weight in spy.online.values() if weight.grad is not None]
        if marked and all(gradient.isnan().any() for gradient in gradients):
            mistake(
                "the gradient of one step is gone by the next.",
                "it was still there, and the new one was added to it.",
                "torch adds gradients up until you clear them.",
            )
        marked.extend(gradient.fill_(np.nan) for gradient in gradients)

    marked: list[Any] = []
    with tools().spying(tools().Constant(0)) as spy:
        spy.after_step = look_then_mark
        RiggedBoard(dqn, **LEARNING).play(*[Step(START, 1)] * (BUFFER + 4))


@task2a
def test_dqn_buffer_forgets(dqn: Subject) -> None:
    """The replay buffer keeps only the latest transitions."""
    dqn.needs(networks_are_visible)
    old, new = [[Step(START, 10**6)]] * 20, [[Step(START, -10)]] * (BUFFER + 10)
    if max(pulls(dqn, 30, old + new)[-7:]) > 0:
        mistake(
            f"with replay_buffer_size={BUFFER}, older transitions than the last {BUFFER} are gone.",
            "the agent still learned from them.",
            "which transition leaves a full buffer.",
        )


@pytest.mark.hint
def test_dqn_even_exploration(dqn: Subject) -> None:
    """Exploration is exactly uniform."""
    dqn.needs(test_dqn_exploration)
    common.explores_evenly(dqn)


@pytest.mark.hint
def test_dqn_max_valid(dqn: Subject) -> None:
    """The max in the TD target is over valid placements only."""
    dqn.needs(test_dqn_target_network, test_dqn_exploration, test_dqn_valid_moves)
    used = gradients(dqn).gradients(online=True)  # the outputs that the square's placements train
    if pull_in_play(dqn, 100, 1, SQUARE, lambda constant: tools().trap(constant, used)) > 0:
        hint(
            "outputs for placements that the next tile does not have play no part in the target.",
            "the max includes invalid placements, whose outputs are never trained.",
            "which actions the max in the target ranges over.",
        )


@pytest.mark.hint
def test_dqn_target_gradient(dqn: Subject) -> None:
    """No gradient flows through the TD target."""
    dqn.needs(test_dqn_target_network)
    if gradients(dqn).gradients(online=False):
        hint(
            "the TD target is a constant in the loss.",
            "a gradient was computed through the target network, which is wasted work at best.",
            "how to keep torch from tracking a computation.",
        )


@pytest.mark.hint
def test_dqn_input(dqn: Subject) -> None:
    """The network sees the tile and the holes."""
    dqn.needs(networks_are_visible)
    tower = Situation("#.../#...")
    with tools().spying(tools().Constant(0)) as spy:
        board = RiggedBoard(dqn, **LEARNING)

        def inputs_in(situation: Situation) -> set[tuple]:
            seen: set[tuple] = set()
            spy.on_input = lambda layer, x: seen.update(
                (layer, *row) for row in x.reshape(-1, x.shape[-1]).tolist()
            )
            board.play(*[Step(situation)] * (BUFFER + 4), end=situation)
            return seen

        known = inputs_in(tower) | inputs_in(tower)
        for what, other in ("tile", tower._replace(tile=SQUARE)), ("hole", Situation("..../#...")):
            if inputs_in(other) <= known:
                hint(
                    "different boards and different tiles give the network different inputs.",
                    f"its input stayed the same with a different {what}.",
                    "the input: every cell of the board, and the tile in hand.",
                )


@pytest.mark.hint
def test_dqn_other_board(dqn: Subject) -> None:
    """TDQNAgent runs on a board of another size."""
    dqn.needs(test_dqn_plays)
    common.runs_on_another_board(dqn)


@pytest.mark.hint
def test_dqn_load(dqn: Subject) -> None:
    """TDQNAgent can load a strategy."""
    dqn.needs(test_dqn_plays)
    endings.can_load(dqn)


@pytest.mark.hint
def test_dqn_books(dqn: Subject) -> None:
    """TDQNAgent sums its returns, and exits after episode_count episodes."""
    dqn.needs(test_dqn_plays)
    endings.keeps_books(dqn)


def causes() -> list[Check]:
    """All that can make a training poor."""
    return [
        *(test_dqn_valid_moves, test_dqn_exploration, test_dqn_epsilon_schedule, test_dqn_alpha),
        *(test_dqn_learning_start, test_dqn_target_network, test_dqn_acts_online),
        *(test_dqn_loss_is_terminal, test_dqn_limit_is_terminal, test_dqn_flag_per_transition),
        *(test_dqn_own_target, test_dqn_fresh_gradient, test_dqn_buffer_forgets),
        *(test_dqn_discount, test_dqn_max_valid, test_dqn_input),
    ]


@task2a
def test_dqn_trains(dqn: Subject) -> None:
    """A short training on games of five tiles works."""
    dqn.needs(test_dqn_plays)
    new = partial(
        dqn.new,
        alpha=0.003,
        epsilon=0.001,
        epsilon_scale=150,
        replay_buffer_size=200,
        batch_size=16,
        sync_target_episode_count=10,
        episode_count=250,
    )
    common.trains(dqn, lambda: WatchedBoard(dqn, new(), tiles=5), 250, 80, -60, causes)


@task2a
@pytest.mark.full
def test_dqn_trains_2a(dqn: Subject) -> None:
    """Task 2a trains."""
    dqn.needs(test_dqn_plays)
    new = partial(
        dqn.new, alpha=0.001, epsilon=0.001, epsilon_scale=5000, batch_size=32, episode_count=10_000
    )
    common.trains(dqn, lambda: WatchedBoard(dqn, new(), random=1), 10_000, 1_000, 0, causes)
