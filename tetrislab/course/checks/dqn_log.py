"""Watches a DQN learn from scripted games, while the checks dictate what its networks put out.

Each situation occurs once, so an input tells which move a row of a batch is. The target network
gives fixed whole numbers. The trained one gives the right target plus or minus a gap, which is new
at every step. Whether learning pulls that up or down shows where the agent's target lies, whatever
its loss.
"""

import random
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tetrislab.course.checks.dqn_anatomy import (
    buffer_size,
    greedy_dqn,
    layout,
    network_is_visible,
    rows_of,
    runs_in,
    watching,
)
from tetrislab.course.checks.rig import Board
from tetrislab.course.checks.situations import LIMIT, LOSS, Move, Situation
from tetrislab.course.checks.subject import Subject, experiment
from tetrislab.course.checks.verdict import not_checked

if TYPE_CHECKING:
    from tetrislab.course.checks.spy import ForwardPass, OptimizerStep

DQN_ALPHA, SYNC = 0.0000123, 4
SCRIPTED_GAMES = 40  # after those that fill the buffer
GAPS = [sign * gap for gap in (0.01, 0.1, 0.3, 0.7, 1.5, 3.5, 7.5, 15.5, 45.5) for sign in (1, -1)]


class Pull(NamedTuple):
    """One output that a step changes."""

    now: int  # the number of the move after which the step is made
    number: int  # the number of the stored move, or -1 if the input is none of theirs
    output: int
    q: float
    gradient: float
    rows: int  # in the run of the network

    @property
    def is_of_a_stored_move(self) -> bool:
        return 0 <= self.number <= self.now


class Turn(NamedTuple):
    episode: int
    runs: list[ForwardPass]
    steps: list[OptimizerStep]


@dataclass
class TrainingLog:
    """All that happened. `moves` and `turns` have one entry for each move."""

    gamma: float
    valid: list[list[int]]  # for each tile, the outputs that stand for a placement
    moves: list[Move] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    pulls: list[Pull] = field(default_factory=list)
    numbers: dict[Situation, int] = field(default_factory=dict)
    places: dict[bytes, tuple[Situation, int]] = field(default_factory=dict)  # of each input row
    target_outputs: dict[Situation, np.ndarray] = field(default_factory=dict)
    gaps: dict[tuple[int, Situation], np.ndarray] = field(default_factory=dict)
    networks: set[int] = field(default_factory=set)  # the trained ones
    leaves_out_weights: bool = False  # some that a trained network uses never change

    @property
    def steps(self) -> list[OptimizerStep]:
        return [step for turn in self.turns for step in turn.steps]

    def target_runs(self, turn: Turn) -> list[ForwardPass]:
        return [run for run in turn.runs if run.network not in self.networks]

    def never_drawn(self, size: int) -> list[Move]:
        """The moves that no batch held, if the batches were so many that luck is ruled out."""
        if len(self.pulls) < 22 * (len(self.moves) - size):
            return []
        drawn = {pull.number for pull in self.pulls}
        return [self.moves[n] for n in range(size, len(self.moves) - size) if n not in drawn]

    def best(self, situation: Situation) -> float:
        return self.target_outputs[situation][self.valid[situation.tile]].max()

    def right_target(self, move: Move) -> float:
        return move.reward + (0 if move.ending else self.gamma * self.best(move.following))

    def trained_outputs(self, now: int, situation: Situation) -> np.ndarray:
        if situation not in self.numbers:
            return self.target_outputs[situation]
        if (now, situation) not in self.gaps:
            count = len(self.target_outputs[situation])
            self.gaps[now, situation] = np.array(random.choices(GAPS, k=count))
        return self.right_target(self.moves[self.numbers[situation]]) + self.gaps[now, situation]

    def rig(self, row: bytes, width: int, is_trained: bool) -> np.ndarray:
        if row not in self.places:
            return np.zeros(width)
        situation, start = self.places[row]
        if is_trained:
            return self.trained_outputs(len(self.turns), situation)[start : start + width]
        return self.target_outputs[situation][start : start + width]

    def note_pulls(self, now: int, run: ForwardPass) -> None:
        assert run.gradient is not None
        for row, column in np.argwhere(run.gradient):
            situation, start = self.places.get(run.inputs[row], (None, 0))
            number = self.numbers.get(situation, -1) if situation else -1
            q, gradient = float(run.outputs[row, column]), float(run.gradient[row, column])
            self.pulls.append(Pull(now, number, start + int(column), q, gradient, len(run.inputs)))


def steps_with(dqn: Subject, moves: int, **arguments: Any) -> bool:
    """Whether a torch optimizer makes a step within so many moves of the real game."""
    with watching(dqn) as spy:
        board = Board(dqn, **arguments)
        while len(board.choices) < moves and not spy.steps:
            spy.clear()
            board.play_tile()
    return bool(spy.steps)


@experiment
def takes_a_small_buffer(dqn: Subject) -> None:
    if steps_with(dqn, 5 * buffer_size(dqn), replay_buffer_size=buffer_size(dqn)):
        return
    if steps_with(dqn, dqn.preset.replay_buffer_size + 200):
        not_checked("it learns only with the course's replay_buffer_size. Use the argument.")


def write_scripts(dqn: Subject, log: TrainingLog) -> list[list[Move]]:
    """Games whose situations all give the network different inputs."""
    game, board, scripts = dqn.game, greedy_dqn(dqn), []

    def is_new(situation: Situation, tile_count: int) -> bool:
        runs = runs_in(spy, board, situation, tile_count)
        rows, width = rows_of(runs), runs[0].outputs.shape[1]
        if any(row in log.places for row in rows):
            return False
        log.places |= {row: (situation, i * width) for i, row in enumerate(rows)}
        outputs = np.random.randint(0, 30, len(rows) * width) + random.randint(-60, 60)
        log.target_outputs[situation] = outputs.astype(float)
        return True

    with watching(dqn) as spy:
        is_new(game.end, game.preset.max_tile_count)
        for _ in range(2000):
            situations = [game.situation() for _ in range(random.randint(2, 5))]
            rewards = [random.randint(0, 30) for _ in situations]
            early_loss = LOSS, game.preset.max_tile_count - len(situations)
            script = game.script(situations, rewards, *random.choice([early_loss, (LIMIT, 0)]))
            if all(is_new(move.situation, move.tile_count) for move in script):
                scripts.append(script)
            if len(scripts) == SCRIPTED_GAMES + buffer_size(dqn) // 3:
                return scripts
    not_checked("the network gets the same input in too many situations.")


@experiment
def training_log(dqn: Subject) -> TrainingLog:
    network_is_visible(dqn)
    takes_a_small_buffer(dqn)
    log = TrainingLog(dqn.preset.gamma, [list(outputs) for outputs in layout(dqn).placements])
    scripts = write_scripts(dqn, log)
    log.moves = [move for script in scripts for move in script]
    log.numbers = {move.situation: number for number, move in enumerate(log.moves)}
    board = Board(
        dqn,
        alpha=DQN_ALPHA,
        epsilon=0.5,
        epsilon_scale=1,
        replay_buffer_size=buffer_size(dqn),
        sync_target_episode_count=SYNC,
    )
    with watching(dqn) as spy:

        def note_turn() -> None:
            for run in spy.runs:
                if run.gradient is not None and run.network in log.networks:
                    log.note_pulls(len(log.turns), run)
            # A network counts as trained from the move after its first step.
            log.networks = set(spy.trained)
            log.turns.append(Turn(episode, spy.runs, spy.steps))
            spy.clear()

        spy.rig, board.after_move, played = log.rig, note_turn, []
        for episode, script in enumerate(scripts):  # noqa: B007 (note_turn reads it)
            played += board.play(script)
    log.moves, log.leaves_out_weights = played, spy.leaves_out_weights()
    versions = {run.weights for turn in log.turns for run in turn.runs}
    if not log.steps and len(versions) > len(spy.networks) + 20:
        not_checked("no torch optimizer changes the weights, and only those can be observed.")
    return log


def log_of_steps(dqn: Subject) -> TrainingLog:
    """The log, if the optimizer stepped often enough in it to be judged."""
    if len(training_log(dqn).steps) < 20:
        dqn.needs("dqn_steps")
    return training_log(dqn)


def log_of_trained_outputs(dqn: Subject) -> TrainingLog:
    """The log, if a network was trained in it."""
    if not log_of_steps(dqn).pulls:
        dqn.needs("dqn_gradient", "dqn_activations")
        not_checked("the network that is trained cannot be observed.")
    return training_log(dqn)
