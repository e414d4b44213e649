"""Finds out how a DQN is built: its network's input, and which output stands for which placement.

The spy is imported only here and late, so that the table's checks do not wait for torch.
"""

from collections import Counter
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tetrislab.course.checks.rig import GREEDY, Board
from tetrislab.course.checks.situations import Placement, Situation
from tetrislab.course.checks.subject import Subject, experiment
from tetrislab.course.checks.verdict import not_checked

if TYPE_CHECKING:
    from tetrislab.course.checks.spy import Anatomy, ForwardPass, Layer, Spy

SLACK = 4  # moves by which a buffer may be off. Among the course's 10,000 that changes nothing.


def buffer_size(dqn: Subject) -> int:
    """The replay_buffer_size for the checks, which need not wait for 10,000 moves."""
    return dqn.preset.batch_size + 9


@experiment
def greedy_dqn(dqn: Subject) -> Board:
    """An agent that no longer explores. Some stop only once they have begun to learn."""
    for size in dqn.preset.replay_buffer_size, buffer_size(dqn):
        board = Board(dqn, replay_buffer_size=size, **GREEDY)
        board.end_exploration()
        if board.random_share() < 0.3:
            break
    return board


@experiment
def anatomy(dqn: Subject) -> Anatomy | None:
    """None if the agent does not choose its greedy moves with a torch module."""
    from tetrislab.course.checks.spy import Anatomy, numbers, spying

    game, board, sizes, row_size = dqn.game, greedy_dqn(dqn), set(), 0
    with spying() as spy:
        for tile in [*game.tiles] * 10:
            spy.clear()
            board.ask(game.situation(tile))
            if spy.calls:
                modules = {module for module, _, _ in spy.calls}
                sizes.add(sum(p.numel() for module in modules for p in module.parameters()))
                first, last = numbers(spy.calls[0][1][0]), spy.calls[-1][2]
                is_batch = first.ndim > 1 and first.shape[:1] == last.shape[:1]
                row_size = first[0].size if is_batch else first.size
    return Anatomy(sizes, row_size) if sizes else None


@experiment
def network_is_visible(dqn: Subject) -> None:
    if not anatomy(dqn) or greedy_dqn(dqn).random_share() > 0.4:
        dqn.needs("dqn_epsilon_schedule")
    if not anatomy(dqn):
        not_checked("no torch module chooses the moves, and only those can be observed.")


def watching(dqn: Subject) -> AbstractContextManager[Spy]:
    from tetrislab.course.checks.spy import spying

    return spying(anatomy(dqn))


def runs_in(spy: Spy, board: Board, situation: Situation, tile_count: int = 0) -> list[ForwardPass]:
    """What the network is given, and gives, when the agent chooses a greedy move."""
    for _ in range(30):  # some agents never quite stop exploring
        spy.clear()
        board.ask(situation, tile_count)
        if spy.runs:
            return spy.runs
    not_checked("the network that chooses the moves cannot be observed.")


def rows_of(runs: list[ForwardPass]) -> list[bytes]:
    """The input. It has several rows if the network scores one placement at a time."""
    return list(dict.fromkeys(row for run in runs for row in run.inputs))


def layers_of(dqn: Subject, noise: float, moves: int) -> tuple[list[Layer], np.ndarray]:
    """The layers that run for a greedy move, each with this noise added, and all the outputs."""
    from tetrislab.course.checks.spy import Layers

    board, outputs = greedy_dqn(dqn), []
    with watching(dqn) as spy:
        for _ in range(moves):
            with Layers(noise) as layers:
                outputs += [run.outputs for run in runs_in(spy, board, dqn.game.situation(0))]
    if not layers.seen:
        not_checked("the network has no linear or convolutional layer that can be observed.")
    return layers.seen, np.concatenate(outputs)


class Chooser:
    """Shows a greedy agent one situation, and dictates what its network puts out."""

    def __init__(self, spy: Spy, board: Board, situation: Situation) -> None:
        self.spy, self.board, self.situation = spy, board, situation
        spy.rig = None
        runs = runs_in(spy, board, situation)
        self.rows, self.width = rows_of(runs), runs[0].outputs.shape[1]
        self.count = len(self.rows) * self.width  # of outputs

    def choice(self, outputs: np.ndarray) -> Placement:
        by_row = dict(zip(self.rows, outputs.reshape(-1, self.width), strict=True))
        self.spy.rig = lambda row, width, _: by_row.get(row, np.zeros(width))
        self.spy.clear()
        choices = [self.board.ask(self.situation) for _ in range(3)]
        if len(set(choices)) > 1:  # some agents never quite stop exploring
            choices += [self.board.ask(self.situation) for _ in range(12)]
        return Counter(choices).most_common()[0][0]

    def placements(self, sign: int) -> dict[int, Placement]:
        """An output stands for a placement if making it the highest always leads there."""
        found = {}
        rising = np.linspace(1, 20, self.count)
        for output in range(self.count):
            is_raised = np.arange(self.count) == output
            choices = {
                self.choice(sign * np.where(is_raised, 40, r)) for r in (rising, 21 - rising)
            }
            if len(choices) == 1:
                found[output] = choices.pop()
        return found


class OutputLayout(NamedTuple):
    placements: list[dict[int, Placement]]  # for each tile, by the number of the output
    prefers_lowest: bool


@experiment
def layout(dqn: Subject) -> OutputLayout:
    game, board = dqn.game, greedy_dqn(dqn)
    with watching(dqn) as spy:
        choosers = [Chooser(spy, board, game.situation(tile)) for tile in game.tiles]
        highest = [chooser.placements(sign=1) for chooser in choosers]
        if len(set(highest[game.busiest_tile].values())) <= 1:
            lowest = [chooser.placements(sign=-1) for chooser in choosers]
            if len(set(lowest[game.busiest_tile].values())) > 1:
                return OutputLayout(lowest, prefers_lowest=True)
    return OutputLayout(highest, prefers_lowest=False)
