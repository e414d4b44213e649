"""Checks of TDQNAgent. They dictate what its networks put out, and watch moves and gradients."""

import contextlib
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from statistics import median

import numpy as np

from tetrislab.course.checks import common, endings, targets
from tetrislab.course.checks.batches import ALPHA, SYNC, Lesson, Pull, buffer_size, lesson_of
from tetrislab.course.checks.common import game_of, is_uneven
from tetrislab.course.checks.network import Chooser, anatomy, greedy_board, layout, rows_of, runs_in
from tetrislab.course.checks.rig import LIMIT, LOSS, Board, Placement, Situation
from tetrislab.course.checks.subject import (
    EPISODE_COUNT,
    Subject,
    experiment,
    mistake,
    not_checked,
    weighed,
)
from tetrislab.course.checks.targets import Rule


def test_dqn_plays(dqn: Subject) -> None:
    """TDQNAgent plays the game."""
    common.plays(dqn)


# How it chooses its moves.


@experiment
def chosen(dqn: Subject) -> list[set[Placement]]:
    """For each tile, every placement that the agent was seen to choose."""
    dqn.needs(test_dqn_plays)
    found = [set(counts) for counts in common.explored(dqn)]
    if anatomy(dqn):
        for own, outputs in zip(found, layout(dqn).placements, strict=True):
            own.update(outputs.values())
    return found


def test_dqn_valid_moves(dqn: Subject) -> None:
    """Tiles are dropped only from valid placements."""
    common.moves_are_valid(dqn, chosen(dqn))


def test_dqn_all_placements(dqn: Subject) -> None:
    """Every valid placement can be chosen."""
    common.reaches_all(dqn, chosen(dqn))


def test_dqn_epsilon_schedule(dqn: Subject) -> None:
    """Exploration falls as max(epsilon, 1 - episode / epsilon_scale)."""
    dqn.needs(test_dqn_plays)
    game, board = game_of(dqn), Board(dqn, epsilon=0.2, epsilon_scale=100)
    situation = game.situation(game.busiest_tile)
    for episode in range(131):
        epsilon = max(0.2, 1 - episode / 100)
        is_measured = episode in (5, 30, 55, 78, 130)
        if is_measured and (share := common.wrong_share(board, situation, epsilon)) is not None:
            mistake(
                f"with epsilon=0.2 and epsilon_scale=100, {epsilon:.0%} of the moves in episode "
                f"{episode} are random.",
                f"{share:.0%} differed from its commonest choice.",
                "the epsilon schedule: it falls linearly with the episode, and stops at epsilon.",
            )
        board.play(game.script([situation] * 3, [0] * 3, LIMIT))


def test_dqn_exploration(dqn: Subject) -> None:
    """Exploration is uniform over the valid placements."""
    placements = chosen(dqn)
    if all(len(counts) == 1 for counts in common.explored(dqn)):
        dqn.needs(test_dqn_epsilon_schedule)
    common.explores_everywhere(dqn, placements)


@experiment
def network_is_visible(dqn: Subject) -> None:
    dqn.needs(test_dqn_plays)
    if not anatomy(dqn):
        dqn.needs(test_dqn_epsilon_schedule)
        not_checked("no torch module chooses the moves, and only those can be observed.")


def test_dqn_state(dqn: Subject) -> None:
    """The network's input tells all boards and all tiles apart."""
    network_is_visible(dqn)
    from tetrislab.course.checks.spy import spying

    game, board = game_of(dqn), greedy_board(dqn)
    with spying(anatomy(dqn)) as spy:
        for first in [game.situation(tile) for tile in [*game.tiles] * 2]:
            seen: dict[tuple, Situation] = {}
            for situation in dict.fromkeys([first, *game.neighbours(first)]):
                runs = runs_in(spy, board, situation)
                other = seen.setdefault((runs[0].network, *rows_of(runs)), situation)
                if other != situation:
                    what = "tile" if other.rows == situation.rows else "board"
                    mistake(
                        "different situations give the network different inputs.",
                        f"its input stayed the same with a different {what}.",
                        "the input: every cell of the board, and the tile in hand.",
                        f"{other}\nand\n{situation}",
                    )


def test_dqn_activations(dqn: Subject) -> None:
    """An activation follows each hidden layer, and none follows the output layer."""
    network_is_visible(dqn)
    from tetrislab.course.checks.spy import Layers, spying

    game, board, outputs = game_of(dqn), greedy_board(dqn), []
    with spying(anatomy(dqn)) as spy:
        for _ in range(40):
            with Layers(noise=1000) as layers:
                outputs += [run.outputs for run in runs_in(spy, board, game.situation(0))]
    if not layers.seen:
        not_checked("the network has no linear or convolutional layer that can be observed.")
    revisit = "the layers: linear ones with nothing between them act as a single one."
    if len({layer.shape for layer in layers.seen}) == 1:
        mistake("the network has hidden layers.", "it has a single layer.", revisit)
    for number, (layer, following) in enumerate(pairwise(layers.seen), start=1):
        if np.array_equal(layer.output, following.input):
            happened = f"the output of layer {number} goes unchanged into layer {number + 1}."
            mistake("a ReLU follows each hidden layer.", happened, revisit)
    if np.min(outputs) > -100 or np.max(outputs) < 100:
        mistake(
            "an output can be any number, since a Q-value can.",
            f"with huge values in its layers, it stayed between {np.min(outputs):.3g} and "
            f"{np.max(outputs):.3g}.",
            "what follows the last layer: it needs no activation.",
        )


def test_dqn_greedy(dqn: Subject) -> None:
    """The greedy move is the valid placement with the highest output."""
    network_is_visible(dqn)
    from tetrislab.course.checks.spy import spying

    expected = "with epsilon=0, the agent takes the valid placement whose output is highest."
    revisit = "the greedy choice, and how it leaves out the outputs of invalid placements."
    if layout(dqn).prefers_lowest:
        mistake(expected, "it takes the one whose output is lowest.", revisit)
    game, board = game_of(dqn), greedy_board(dqn)
    with spying(anatomy(dqn)) as spy:
        for tile, placements in enumerate(layout(dqn).placements):
            if missing := (chosen(dqn)[tile] & set(game.placements[tile])) - {*placements.values()}:
                if not dqn.passes(test_dqn_epsilon_schedule) and not placements:
                    dqn.needs(test_dqn_epsilon_schedule)
                happened = f"no output, however high, makes it take {common.listed(missing)}."
                mistake(expected, f"with tile {tile}, {happened}", revisit)
            chooser = Chooser(spy, board, game.situation(tile))
            for lowest, spacing in [(-90, 1), (-5, 1), (0, 0.01), (50, 5)] * 4:
                outputs = lowest + spacing * np.random.permutation(chooser.count)
                best = placements[max(placements, key=outputs.__getitem__)]
                if (taken := chooser.choice(outputs)) != best:
                    values = ", ".join(f"{placements[i]}: {outputs[i]:g}" for i in placements)
                    example = f"{chooser.situation}\nThe outputs were {values}."
                    mistake(expected, f"it took {taken}, and not {best}.", revisit, example)


# When it learns, and with what.


def steps_with(dqn: Subject, moves: int, **arguments: float) -> bool:
    """Whether a torch optimizer makes a step within so many moves of the real game."""
    from tetrislab.course.checks.spy import spying

    with spying() as spy:
        board = Board(dqn, **arguments)
        while len(board.choices) < moves and not spy.steps:
            spy.clear()
            board.play_tile()
    return bool(spy.steps)


@experiment
def takes_a_small_buffer(dqn: Subject) -> None:
    dqn.needs(test_dqn_plays)
    with contextlib.suppress(LookupError, ValueError):  # it may count on the course's size
        if steps_with(dqn, 5 * buffer_size(dqn), replay_buffer_size=buffer_size(dqn)):
            return
    if steps_with(dqn, dqn.preset.replay_buffer_size + 200):
        not_checked("it learns only with the course's replay_buffer_size. Use the argument.")


@experiment
def learning_is_visible(dqn: Subject) -> None:
    """If nothing steps although the weights change, the agent changes them in its own way."""
    network_is_visible(dqn)
    takes_a_small_buffer(dqn)
    turns = lesson_of(dqn).turns
    runs = {(run.network, run.weights) for turn in turns for run in turn.runs}
    if not any(turn.steps for turn in turns) and len(runs) > len({run[0] for run in runs}) + 20:
        not_checked("no torch optimizer changes the weights, and only those can be observed.")


def test_dqn_steps(dqn: Subject) -> None:
    """Learning starts when the buffer is full, and then each move makes one step."""
    learning_is_visible(dqn)
    size, turns = buffer_size(dqn), lesson_of(dqn).turns
    stepped = [move for move, turn in enumerate(turns, start=1) if turn.steps]
    most = max(max(Counter(s.optimizer for s in t.steps).values(), default=0) for t in turns)
    if not stepped:
        happened = "it never stepped."
    elif stepped[0] < size - 1:
        happened = f"it stepped on move {stepped[0]}, before the buffer was full."
    elif stepped[0] > size + 1:
        happened = f"its first step came on move {stepped[0]}."
    elif skipped := sorted(set(range(stepped[0], len(turns))) - set(stepped)):
        happened = f"it made no step on moves {', '.join(map(str, skipped[:6]))} and so on."
    elif most > 1:
        happened = f"it made {most} steps on one move."
    else:
        return
    mistake(
        f"with replay_buffer_size={size}, each move from move {size} on makes one optimizer step.",
        happened,
        "when the buffer is full enough to learn from, and where optimizer.step() is called.",
    )


def stepping(dqn: Subject) -> Lesson:
    """The lesson, if the optimizer stepped often enough in it to be judged."""
    learning_is_visible(dqn)
    if sum(bool(turn.steps) for turn in lesson_of(dqn).turns) < 20:
        dqn.needs(test_dqn_steps)
    return lesson_of(dqn)


def test_dqn_optimizer(dqn: Subject) -> None:
    """One Adam optimizer makes all the steps."""
    steps = [step for turn in stepping(dqn).turns for step in turn.steps]
    expected = "the optimizer is Adam with its default settings, made once."
    if oddity := next((step.oddity for step in steps if step.oddity), ""):
        mistake(expected, f"{oddity}.", "how the optimizer is made.")
    if any(step.is_first and step.parameters for step in steps[len(steps) // 2 :]):
        revisit = "where the optimizer is made: Adam must remember its earlier steps."
        mistake(expected, "it is made anew during training.", revisit)
    if any(step.gradient == "changed" for step in steps):
        happened = "the gradient is changed before the step, as clipping would do."
        mistake("each step uses the gradient of the loss.", happened, "what follows backward().")


def test_dqn_alpha(dqn: Subject) -> None:
    """The learning rate is alpha."""
    for step in (step for turn in stepping(dqn).turns for step in turn.steps):
        if not np.isclose(step.rate, ALPHA, atol=0):
            mistake(
                f"with alpha={ALPHA:g}, that is the learning rate of every step.",
                f"one had the rate {step.rate:g}.",
                "the arguments of your optimizer, and whether alpha is ignored.",
            )


def test_dqn_gradient(dqn: Subject) -> None:
    """Each step changes the whole network by the gradient of its own batch."""
    lesson = stepping(dqn)
    steps = [step for turn in lesson.turns for step in turn.steps]
    expected = "each step uses the gradient that its own batch has just given."
    if any(step.gradient == "added" for step in steps):
        happened = "the last step's gradient was still there, and the new one was added to it."
        mistake(expected, happened, "torch adds gradients up until you clear them.")
    if all(any(s.gradient == "missing" for s in turn.steps) for turn in lesson.turns if turn.steps):
        revisit = "the order of clearing, backward and step, and whose parameters Adam holds."
        mistake(expected, "the optimizer stepped without a new gradient.", revisit)
    changed = set().union(*(step.parameters for step in steps))
    if any(id(one) not in changed for own in lesson.networks.values() for one in own):
        revisit = "which parameters the optimizer holds, and whether the network uses them all."
        mistake("every layer is trained.", "some of the network's weights never change.", revisit)


def training(dqn: Subject) -> Lesson:
    """The lesson, if a network was trained in it."""
    lesson = stepping(dqn)
    if not lesson.pulls:
        dqn.needs(test_dqn_gradient, test_dqn_activations)
        not_checked("the network that is trained cannot be observed.")
    return lesson


def test_dqn_acts_online(dqn: Subject) -> None:
    """Moves are chosen with the trained network."""
    training(dqn)
    from tetrislab.course.checks.spy import spying

    game, size = game_of(dqn), buffer_size(dqn)
    board = greedy_board(dqn, replay_buffer_size=size)
    with spying(anatomy(dqn)) as spy:
        for _ in range(size // 3 + 6):
            board.play(game.script([game.situation(0) for _ in range(3)], [1] * 3, LIMIT))
        acting = {run.network for run in runs_in(spy, board, game.situation(0))}
    if not acting & spy.trained:
        mistake(
            "greedy moves follow the network that is being trained.",
            "they follow the target network, or another that no step changes.",
            "the two networks' jobs: the target network only supplies targets.",
        )


def copies(lesson: Lesson) -> dict[int, bool]:
    """The moves at which the target network has new weights, and if the trained one had those."""
    trained: set[int] = set()
    seen: set[int] = set()
    found = {}
    for move, turn in enumerate(lesson.turns):
        trained |= {run.weights for run in turn.runs if run.network in lesson.networks}
        if new := {run.weights for run in turn.runs if run.network not in lesson.networks} - seen:
            found[move] = new <= trained
            seen |= new
    return found


def test_dqn_target_network(dqn: Subject) -> None:
    """The target network is a separate copy, renewed every sync_target_episode_count episodes."""
    lesson = training(dqn)
    first_step = lesson.pulls[0].now
    moves = [move for move in copies(lesson) if move > first_step + 1]
    # An agent may copy on every move of the episode in which a copy is due.
    episodes = sorted({lesson.turns[move].episode for move in moves if move + 1 not in moves})
    gaps = {later - earlier for earlier, later in pairwise(episodes[:-1])}
    if all(run.network in lesson.networks for run in lesson.turns[-1].runs + lesson.turns[-2].runs):
        happened = "only the trained network is ever run. Perhaps the two names are aliases."
    elif not moves:
        happened = f"in {lesson.turns[-1].episode} episodes it was never copied."
    elif len(moves) > 0.8 * (len(lesson.turns) - first_step):
        happened = "it changed on every step."
    elif not all(copies(lesson)[move] for move in moves):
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


# What it learns from each batch.


def stored_moves_are_trained(dqn: Subject) -> Lesson:
    lesson = training(dqn)
    if any(not 0 <= pull.number <= pull.now for pull in lesson.pulls):
        dqn.needs(test_dqn_output)
    return lesson


def test_dqn_output(dqn: Subject) -> None:
    """For each stored move, the output of its own state and action is trained."""
    lesson = training(dqn)
    expected = "a stored move trains one output: that of its action, given its old state."
    revisit = "what is stored for each move, and how the outputs are picked for the loss."
    if any(not 0 <= pull.number <= pull.now for pull in lesson.pulls):
        happened = "the network was trained on an input from which no move had been made."
        mistake(expected, happened, revisit)
    if not all(layout(dqn).placements):
        dqn.needs(test_dqn_greedy)

    def trained(pull: Pull) -> Placement | None:
        return layout(dqn).placements[lesson.moves[pull.number].situation.tile].get(pull.output)

    for pull in lesson.pulls:
        move = lesson.moves[pull.number]
        if trained(pull) != move.choice:
            if move.choice not in layout(dqn).placements[move.situation.tile].values():
                dqn.needs(test_dqn_greedy, test_dqn_valid_moves)
            happened = "another output was trained."
            if len({(p.now, p.output) for p in lesson.pulls}) == len({p.now for p in lesson.pulls}):
                happened = "each step trained one and the same output for its whole batch."
            example = f"The agent took {move.choice}. Output {pull.output} was trained, "
            example += f"which stands for {trained(pull) or 'no placement of this tile'}."
            mistake(expected, happened, revisit, f"{move.situation}\n{example}")


def ages_drawn(dqn: Subject) -> list[int]:
    """For each row of each batch from a full buffer, how many moves ago it was stored."""
    rows = stored_moves_are_trained(dqn).pulls
    return [pull.now - pull.number for pull in rows if pull.now > buffer_size(dqn)]


def test_dqn_batches(dqn: Subject) -> None:
    """Each batch holds batch_size moves, drawn uniformly from the last replay_buffer_size."""
    lesson, size, ages = stored_moves_are_trained(dqn), buffer_size(dqn), ages_drawn(dqn)
    pulls = [pull for pull in lesson.pulls if pull.now > size]
    steps = Counter(pull.now for pull in pulls)
    by_age, by_move = Counter(ages), Counter(pull.number for pull in pulls)
    # Each move is compared with the number of steps that could have drawn it.
    chances = {n: sum(n <= now < n + size for now in steps) for n in range(len(lesson.moves))}
    unused = [n for n in chances if chances[n] * len(pulls) > 22 * size * len(steps) > 0]
    unused = [n for n in unused if not by_move[n]]
    if (rows := median(steps.values())) != dqn.preset.batch_size:
        dqn.needs(test_dqn_output)
        happened = f"a batch held {rows:g} moves."
    elif max(ages) > size:
        happened = f"it learned from older moves too, up to {max(ages)} moves old."
    elif max(ages) < size - 2 and len(ages) > 20 * size:
        happened = f"it only drew from the newest {max(ages) + 1} moves."
    elif is_uneven([by_age[age] for age in range(1, size - 1)]):
        counts = [by_age[age] for age in range(size)]
        happened = f"from the newest move to the oldest, the numbers of draws were {counts}."
    elif unused:
        happened = f"{len(unused)} moves were never drawn, such as move {unused[0] + 1}."
    else:
        return
    mistake(
        f"each batch holds {dqn.preset.batch_size} moves, drawn uniformly from the last {size}.",
        happened,
        "which moves enter and leave the replay buffer, and how a batch is drawn.",
    )


def pulls_after(dqn: Subject, ending: str) -> list[Pull]:
    """The pulls for moves with this ending. Refused moves are another check's business."""
    lesson, valid = stored_moves_are_trained(dqn), game_of(dqn).placements
    if not all(lesson.valid):
        dqn.needs(test_dqn_greedy)
    moves = [m.ending == ending and m.choice in valid[m.situation.tile] for m in lesson.moves]
    return [pull for pull in lesson.pulls if moves[pull.number]]


@experiment
def explanation(dqn: Subject) -> Rule | None:
    return targets.explanation(lesson_of(dqn), pulls_after(dqn, ""))


def rule_followed(dqn: Subject) -> Rule:
    """The rule that explains all of the agent's targets in mid-game."""
    training(dqn)
    if not (rule := explanation(dqn)):
        dqn.needs(test_dqn_target)
    assert rule
    return rule


def departs(dqn: Subject, expected: str, cause: str, revisit: str, right: Rule) -> None:
    lesson, pulls = lesson_of(dqn), pulls_after(dqn, "")
    happened = f"all of its {len(pulls):,} targets in mid-game fit a rule in which {cause}."
    mistake(expected, happened, revisit, targets.counterexample(lesson, pulls, right))


def test_dqn_target(dqn: Subject) -> None:
    """In mid-game, the target is the reward plus the next state's best output."""
    lesson, right = training(dqn), Rule(dqn.preset.gamma)
    expected = "Q is pulled toward the reward plus the target network's best next output."
    revisit = "each term of the target, and what is stored for each move."
    if not (rule := explanation(dqn)):
        dqn.needs(test_dqn_output, test_dqn_all_placements)
        example = targets.counterexample(lesson, pulls_after(dqn, ""), right)
        mistake(expected, "it was pulled toward something else.", revisit, example)
    is_reported = rule.flaw == targets.TRAINED and not dqn.passes(test_dqn_target_network)
    if rule.flaw and not is_reported:
        departs(dqn, expected, rule.flaw, revisit, right)


def test_dqn_discount(dqn: Subject) -> None:
    """The next state's value is weighed by the assignment's gamma."""
    gamma, rule = dqn.preset.gamma, rule_followed(dqn)
    if rule.discount != gamma:
        expected = f"the next state's best output is multiplied by {gamma:g}."
        cause = f"it is multiplied by {rule.discount:g}"
        departs(dqn, expected, cause, f"the discount: gamma is {gamma:g}.", Rule(gamma))


def test_dqn_end_of_game(dqn: Subject) -> None:
    """When a game ends, either way, the target is the reward alone."""
    lesson, right = training(dqn), Rule(dqn.preset.gamma)
    wrong = [e for e in (LOSS, LIMIT) if not targets.fits(lesson, pulls_after(dqn, e), right)]
    if not wrong:
        return
    rule = rule_followed(dqn)
    if rule.flaw in (targets.PRESENT_FLAG, targets.BROADCAST):
        dqn.needs(test_dqn_target)
    pulls = [pull for ending in wrong for pull in pulls_after(dqn, ending)]
    goes_past = targets.fits(lesson, pulls, rule._replace(flaw=targets.GOES_PAST))
    cause = targets.GOES_PAST if goes_past else "Q was pulled toward something else"
    mistake(
        "the target of a game's last move is its reward.",
        f"after the {' and after the '.join(wrong)}, {cause}.",
        "what is stored about the end of a game. It ends in two ways, and only one is a loss.",
        targets.counterexample(lesson, pulls, right),
    )


def test_dqn_loss(dqn: Subject) -> None:
    """The loss is the squared error."""
    lesson, right = training(dqn), Rule(dqn.preset.gamma)
    groups = [pulls_after(dqn, ending) for ending in ("", LOSS, LIMIT)]
    pulls = [pull for group in groups if targets.fits(lesson, group, right) for pull in group]
    if not pulls:
        dqn.needs(test_dqn_target, test_dqn_discount, test_dqn_end_of_game, test_dqn_batches)
    by_rows = defaultdict(list)  # a mean divides by the number of rows
    for pull in pulls:
        if abs(error := pull.q - lesson.right_target(lesson.moves[pull.number])) > 0.2:
            by_rows[pull.rows].append((abs(pull.gradient / error), abs(error)))
    for found in by_rows.values():
        (least, first), (most, second) = min(found), max(found)
        if most > 1.02 * least:
            mistake(
                "the pull on Q grows in proportion to its distance from the target.",
                f"at the distances {first:.3g} and {second:.3g}, the gradients were "
                f"{least * first:.3g} and {most * second:.3g}.",
                "the loss. The absolute error and the Huber loss are not the squared error.",
            )


def test_dqn_trains(dqn: Subject) -> None:
    """Training works."""
    takes_a_small_buffer(dqn)
    quick = replace(dqn.preset, alpha=0.004, epsilon_scale=800, sync_target_episode_count=20)
    size = 4 * quick.batch_size + 100
    settings = vars(replace(quick, replay_buffer_size=size, episode_count=EPISODE_COUNT))
    common.solves_puzzles(dqn, games=size + 300, **settings)
    # An agent that follows the algorithm needs no more proof. Any other must learn short real
    # games. The bar for those was measured on the 4x4 board, and holds for no other.
    is_measured = (quick.N_row, quick.N_col, quick.tile_size) == (4, 4, 2)
    if is_measured and not dqn.passes(*weighed(globals()), test_dqn_max_valid):
        short = replace(quick, max_tile_count=8, episode_count=1300, replay_buffer_size=1000)
        common.trains(dqn, replace(short, stochastic_prob=1), good_return=20)


def test_dqn_trains_2a(dqn: Subject) -> None:
    """Task 2a trains at full length."""
    dqn.needs(test_dqn_plays)
    common.trains(dqn, dqn.preset, good_return=0)


# The checks below are hints.


def test_dqn_max_valid(dqn: Subject) -> None:
    """The max in the target is over valid placements only."""
    if (rule := rule_followed(dqn)).counts_invalid:
        expected = "outputs for placements that the next tile does not have play no part."
        cause = "the max may also count invalid placements, whose outputs are never trained"
        revisit = "which actions the max in the target ranges over."
        departs(dqn, expected, cause, revisit, rule._replace(counts_invalid=False))


def test_dqn_target_is_constant(dqn: Subject) -> None:
    """The target network starts as a copy, and no gradient flows through it."""
    dqn.needs(test_dqn_target_network)
    lesson = lesson_of(dqn)
    if any(
        r.gradient is not None for r in lesson.turns[-1].runs if r.network not in lesson.networks
    ):
        mistake(
            "the target is a constant in the loss.",
            "a gradient was computed through the target network, which is wasted work at best.",
            "how to keep torch from tracking a computation.",
        )
    from tetrislab.course.checks.spy import spying

    with spying(anatomy(dqn)) as spy:
        board = Board(dqn, replay_buffer_size=buffer_size(dqn), sync_target_episode_count=10**4)
        while not spy.steps:
            board.play_tile()
    first_weights = {run.network: run.weights for run in reversed(spy.runs)}
    if len(set(first_weights.values())) == len(first_weights):
        happened = "at the first step it had other weights."
        mistake("the target network starts as a copy.", happened, "how the two networks are made.")


def test_dqn_exact_buffer(dqn: Subject) -> None:
    """The buffer holds exactly the last replay_buffer_size moves."""
    dqn.needs(test_dqn_batches)
    ages, size = ages_drawn(dqn), buffer_size(dqn)
    if (min(ages), max(ages)) != (0, size - 1) and len(ages) > 20 * size:
        mistake(
            f"with replay_buffer_size={size}, the moves in a batch are 0 to {size - 1} moves old.",
            f"they were {min(ages)} to {max(ages)} moves old.",
            "the order of storing, forgetting and drawing.",
        )


def test_dqn_shape(dqn: Subject) -> None:
    """The network has two hidden layers of 64 ReLU units, and an input of +1 and -1."""
    dqn.needs(test_dqn_activations)
    from tetrislab.course.checks.spy import Layers

    board = greedy_board(dqn)
    with Layers() as watched:
        while not watched.seen:
            board.ask(game_of(dqn).situation())
    layers = watched.seen[:3]
    shapes = list(dict.fromkeys(layer.shape for layer in watched.seen))
    if [shape[0] for shape in shapes[:-1]] != [64, 64] or any(len(shape) > 2 for shape in shapes):
        happened = f"its layers' weights have the shapes {', '.join(map(str, shapes))}."
    elif not all(np.array_equal(np.maximum(a.output, 0), b.input) for a, b in pairwise(layers)):
        happened = "something other than a ReLU stands between its layers."
    elif set(layers[0].input) - {1, -1}:
        happened = f"its input holds {', '.join(f'{x:g}' for x in np.unique(layers[0].input)[:6])}."
    else:
        return
    mistake("the network is that of the assignment.", happened, "its layers and its input.")


def test_dqn_even_exploration(dqn: Subject) -> None:
    """Exploration is exactly uniform."""
    dqn.needs(test_dqn_exploration, test_dqn_valid_moves)
    common.explores_evenly(dqn)


def test_dqn_other_settings(dqn: Subject) -> None:
    """TDQNAgent runs with another batch size, and on a board of another size."""
    dqn.needs(test_dqn_plays)
    common.runs_with_other_settings(dqn)


def test_dqn_books(dqn: Subject) -> None:
    """TDQNAgent sums its returns, and exits after episode_count episodes."""
    dqn.needs(test_dqn_plays)
    endings.keeps_books(dqn)


def test_dqn_load(dqn: Subject) -> None:
    """TDQNAgent can load a strategy."""
    dqn.needs(test_dqn_books)
    endings.can_load(dqn)


def test_dqn_portable(dqn: Subject) -> None:
    """TDQNAgent needs nothing that only your computer has."""
    dqn.needs(test_dqn_plays)
    common.needs_no_help(dqn)
