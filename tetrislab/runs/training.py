"""Trains any agent through its `fn_turn`, and notes how good it has become."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from params import TABLES, Params
from tetrislab.errors import DivergedError, InputError
from tetrislab.planning.agreement import departure
from tetrislab.runs.agentcode import AgentCode
from tetrislab.runs.bands import band_for
from tetrislab.runs.build import make_agent, make_board
from tetrislab.runs.evaluation import Evaluation
from tetrislab.runs.observing import has_stepped, losses_seen
from tetrislab.runs.player import Player, playing
from tetrislab.runs.tablesize import table_size
from tetrislab.saving import format1
from tetrislab.saving.runfile import Run
from tetrislab.saving.snapshot import Snapshots, attribute_in, has_diverged, reading, restore
from tetrislab.saving.strategy import POSITIONS, check_attributes, make_proof

MILESTONES = {digit * 10**power for power in range(1, 8) for digit in (1, 2, 5)}
CHECKPOINTS = {episode for episode in MILESTONES if 1_000 <= episode <= 1_000_000}  # the course's
EPISODES_PER_GAME, MAX_GAMES = 40, 400  # played at a checkpoint
FINAL_GAMES = 2000  # played where the exact value cannot be computed
MOVES_AT_ONCE = 50_000  # by an agent that has `play_games`


class Training:
    """One agent on one board. Between calls, the last tile of a game has just been dropped."""

    def __init__(self, params: Params, code: AgentCode, digest: str = "") -> None:
        """`digest` tells this version of the code from others, in the file."""
        cls = code.class_for(params)
        self.params, self.code = params, AgentCode(cls)
        self.agent = make_agent(params, cls)
        self.plays_whole_games = hasattr(self.agent, "play_games")
        if self.plays_whole_games and (difference := departure(params.game)):
            raise InputError(f"agent={params.agent} does not use gameboardClass.py: {difference}")
        self.board = make_board(params, self.agent)
        self.snapshots = Snapshots(self.agent, self.board)
        self.digest = digest
        self.trained_by = {"class": cls.__name__}
        self.trained_by |= {"file": str(code.file)} if code.file else {"module": cls.__module__}
        self.returns = np.zeros(params.episode_count)
        self.milestones: dict[int, list[int]] = {}
        self.takes_checkpoints = True
        self.checkpoints: dict[int, list[float]] = {}
        self.losses = np.full(0 if params.agent in TABLES else params.episode_count, np.nan)
        self.new_losses: list[float] = []  # of each step in the latest episode
        self.not_kept: list[str] = []  # sentences on what its file lacks
        self.exited = False

    @property
    def episode(self) -> int:
        return self.board.games

    @property
    def finished(self) -> bool:
        return self.exited or self.episode >= self.params.episode_count

    def resume(self, run: Run) -> None:
        check_attributes(self.agent, run)
        if run.group("proof"):
            with playing(run, self.params, self.code):
                pass  # loading has checked the proof
        self.not_kept = list(run.not_kept)
        with reading(run.name):
            self.note_lost(self.load(run))

    def load(self, run: Run) -> list[str]:
        """Returns the paths of what could not be restored."""
        upgraded = format1.upgraded(run, self.agent)
        lost = restore(self.agent, self.board, upgraded, ("strategy", "training"))
        if run.format_version < 3 and not self.board.gameover:  # our state had another form
            self.agent.fn_read_state()
        if self.episode != len(run.reward_tots):
            raise ValueError("it has not one return for each game")
        self.returns[: self.episode] = run.reward_tots
        self.milestones = {row[0]: row for row in run.milestones.tolist() if row[0] in MILESTONES}
        self.checkpoints = {int(row[0]): row for row in run.checkpoints.tolist()}
        self.losses[: len(run.losses)] = run.losses
        return lost

    def note_lost(self, paths: list[str]) -> None:
        for path in paths:
            sentence = f"The file cannot keep the agent's {attribute_in(path)}."
            self.not_kept += [] if sentence in self.not_kept else [sentence]

    def advance(self, until: float = math.inf, play: Callable[[], None] | None = None) -> None:
        """Play one episode or, if the agent has `play_games`, many more but not past `until`.

        `play` takes the place of either.
        """
        start = self.episode
        if start in CHECKPOINTS and start not in self.checkpoints and self.takes_checkpoints:
            self.note_value()
        try:
            if self.plays_whole_games and not play:
                most = start + max(1, MOVES_AT_ONCE // self.params.max_tile_count)
                ends = until, most, self.params.episode_count, *(m for m in MILESTONES if m > start)
                self.play_games(int(min(ends)))
                self.returns[start : self.episode] = self.agent.reward_tots[start : self.episode]
            elif len(self.losses):
                with losses_seen() as self.new_losses:
                    (play or self.play_game)()
                self.losses[start] = np.mean(self.new_losses) if self.new_losses else np.nan
                self.returns[start] = self.board.final_score
            else:
                (play or self.play_game)()
                self.returns[start] = self.board.final_score
        except SystemExit:
            self.exited = True
        if self.episode in MILESTONES:
            self.milestones[self.episode] = self.milestone()

    def play_game(self) -> None:
        """Let the agent take turns until one more game has ended."""
        board, games = self.board, self.episode
        if self.plays_whole_games:
            self.play_games(until=games + 1)
        while board.games == games:
            self.agent.fn_turn()

    def play_games(self, until: int, moves: int | None = None) -> None:
        """Such an agent plays by the rules, and not through the board. So its own books count."""
        agent, board = self.agent, self.board
        board.moves += agent.play_games(until, moves)
        board.games = agent.episode + board.gameover
        board.score = float(agent.reward_tots[agent.episode])
        board.final_score = board.score if board.gameover else board.final_score

    def milestone(self) -> list[int]:
        size = table_size(self.agent) if self.params.agent in TABLES else (0, 0)
        return [self.episode, self.board.moves, *size]

    def note_value(self) -> None:
        """From few games, which add little time. If it cannot play, the end of the run says why."""
        games = min(self.episode // EPISODES_PER_GAME, MAX_GAMES)
        with contextlib.suppress(Exception), self.player(self.run_so_far()) as player:
            sampled = Evaluation(player, self.params, glance=True).sample(games, seed=0)
            mean = sampled["mean_return"]
            self.checkpoints[self.episode] = [self.episode, mean, sampled["interval_95"][1] - mean]

    def check_finite(self, only_networks: bool = True) -> None:
        """Networks are small enough to look at often. Tables are looked at before each save."""
        if has_diverged(self.agent, only_networks):
            raise DivergedError(
                f"learning diverged to NaN or infinity by episode {self.episode:,} "
                "(alpha is too large, or an edited update is unstable)"
            )

    def player(self, run: Run) -> contextlib.AbstractContextManager[Player]:
        """A new agent that has loaded the run. It can be used without changing the training."""
        return playing(run, self.params, self.code)

    def run_so_far(self) -> Run:
        self.check_finite(only_networks=False)
        arrays, layout, lost = self.snapshots.take()
        self.note_lost(lost)
        earlier = [row for episode, row in self.milestones.items() if episode < self.episode]
        return Run(
            self.params,
            self.returns[: self.episode],
            arrays,
            layout,
            milestones=np.array([*earlier, self.milestone()], np.int64),
            checkpoints=np.reshape(list(self.checkpoints.values()), (-1, 3)),
            losses=self.losses[: self.episode],
            code_digest=self.digest,
            trained_by=self.trained_by,
            not_kept=self.not_kept,
            agent=self.agent,
        )

    def for_saving(self, is_final: bool = False) -> Run:
        """The run so far, with its proof. The final one has the value of its strategy too."""
        run = self.run_so_far()
        if not self.episode:
            return run
        try:
            with self.player(run) as player:
                if is_final:
                    evaluation = Evaluation(player, self.params)
                    run.results, run.notes = final_value(evaluation), evaluation.notes
                moves = evaluation.real_moves if is_final else player.whole_games(2 * POSITIONS)
            with self.player(run) as player:  # as it is when a file has just been loaded
                run.arrays |= make_proof(player, (move.position for move in moves))
        except Exception as error:  # whatever goes wrong in playing the run, it is kept
            run.notes.append(f"No value: loading and playing the strategy gave {error!r}.")
        if is_final and not self.exited and (band := band_for(self.params)):
            judged = {"holds": band.holds(self.returns), "verdict": band.verdict(self.returns)}
            run.band = band._asdict() | judged
        if is_final and len(self.losses) and not has_stepped(self.agent):
            run.notes.append(
                f"The optimizer never made a step. The run had {self.board.moves:,} moves, and "
                f"replay_buffer_size is {self.params.replay_buffer_size:,}."
            )
        return run

    def end(self) -> None:
        """The turn in which the agent saves, plots and exits in its own way."""
        with contextlib.suppress(SystemExit):
            if self.board.gameover and not (self.exited or self.plays_whole_games):
                self.agent.fn_turn()


def final_value(evaluation: Evaluation) -> dict[str, Any]:
    results = evaluation.results
    if "exact_return" not in results:
        games = evaluation.as_good_as(FINAL_GAMES)
        games = min(games, max(50, evaluation.params.episode_count))  # a short run gets fewer
        sampled = evaluation.sample(games, seed=0, progress=True)
        results["sampled_return"] = sampled["mean_return"]
        results["sampled_margin"] = sampled["interval_95"][1] - sampled["mean_return"]
    return results | {"greedy": evaluation.is_greedy}
