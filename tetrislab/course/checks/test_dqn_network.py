"""Checks of TDQNAgent's network: its input, its layers, and how its outputs become a move."""

from itertools import pairwise

import numpy as np

from tetrislab.course.checks import dqn_anatomy
from tetrislab.course.checks.choices import chosen, listed
from tetrislab.course.checks.dqn_anatomy import (
    Chooser,
    greedy_dqn,
    layout,
    network_is_visible,
    watching,
)
from tetrislab.course.checks.situations import Situation
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.verdict import mistake


def test_dqn_state(dqn: Subject) -> None:
    """The network's input tells all boards and all tiles apart."""
    network_is_visible(dqn)
    game, board = dqn.game, greedy_dqn(dqn)
    with watching(dqn) as spy:
        for first in [game.situation(tile) for tile in [*game.tiles] * 2]:
            seen: dict[tuple, Situation] = {}
            for situation in dict.fromkeys([first, *game.neighbours(first)]):
                runs = dqn_anatomy.runs_in(spy, board, situation)
                other = seen.setdefault((runs[0].network, *dqn_anatomy.rows_of(runs)), situation)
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
    layers, outputs = dqn_anatomy.layers_of(dqn, noise=1000, moves=40)
    revisit = "the layers: linear ones with nothing between them act as a single one."
    if len({layer.shape for layer in layers}) == 1:
        mistake("the network has hidden layers.", "it has a single layer.", revisit)
    for number, (layer, following) in enumerate(pairwise(layers), start=1):
        if np.array_equal(layer.output, following.input):
            happened = f"the output of layer {number} goes unchanged into layer {number + 1}."
            mistake("a ReLU follows each hidden layer.", happened, revisit)
    if outputs.min() > -100 or outputs.max() < 100:
        mistake(
            "an output can be any number, since a Q-value can.",
            f"with huge values in its layers, it stayed between {outputs.min():.3g} and "
            f"{outputs.max():.3g}.",
            "what follows the last layer: it needs no activation.",
        )


def test_dqn_greedy(dqn: Subject) -> None:
    """The greedy move is the valid placement with the highest output."""
    network_is_visible(dqn)
    expected = "with epsilon=0, the agent takes the valid placement whose output is highest."
    revisit = "the greedy choice, and how it leaves out the outputs of invalid placements."
    if layout(dqn).prefers_lowest:
        mistake(expected, "it takes the one whose output is lowest.", revisit)
    board = greedy_dqn(dqn)
    for tile, by_output in enumerate(layout(dqn).placements):
        if not by_output:  # perhaps it never stops exploring
            dqn.needs("dqn_epsilon_schedule")
        own = chosen(dqn)[tile] & set(dqn.game.placements[tile])
        if missing := own - set(by_output.values()):
            happened = f"no output, however high, makes it take {listed(missing)}."
            mistake(expected, f"with tile {tile}, {happened}", revisit)
        with watching(dqn) as spy:
            chooser = Chooser(spy, board, dqn.game.situation(tile))
            for lowest, spacing in [(-90, 1), (-5, 1), (0, 0.01), (50, 5)] * 4:
                outputs = lowest + spacing * np.random.permutation(chooser.count)
                best = by_output[max(by_output, key=outputs.__getitem__)]
                if (taken := chooser.choice(outputs)) != best:
                    values = ", ".join(f"{by_output[i]}: {outputs[i]:g}" for i in by_output)
                    example = f"{chooser.situation}\nThe outputs were {values}."
                    mistake(expected, f"it took {taken}, and not {best}.", revisit, example)


# The check below is a hint.


def test_dqn_shape(dqn: Subject) -> None:
    """The network has two hidden layers of 64 ReLU units, and an input of +1 and -1."""
    dqn.needs("dqn_activations")
    layers, _ = dqn_anatomy.layers_of(dqn, noise=0, moves=1)
    shapes = list(dict.fromkeys(layer.shape for layer in layers))
    if [shape[0] for shape in shapes[:-1]] != [64, 64] or any(len(shape) > 2 for shape in shapes):
        happened = f"its layers' weights have the shapes {', '.join(map(str, shapes))}."
    elif not all(np.array_equal(np.maximum(a.output, 0), b.input) for a, b in pairwise(layers[:3])):
        happened = "something other than a ReLU stands between its layers."
    elif set(layers[0].input) - {1, -1}:
        happened = f"its input holds {', '.join(f'{x:g}' for x in np.unique(layers[0].input)[:6])}."
    else:
        return
    mistake("the network is that of the assignment.", happened, "its layers and its input.")
