"""Trains any agent through its `fn_turn`, and notes how good it has become."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from params import Params
from tetrislab.compiling.loop import CompiledLoop, is_debugging
from tetrislab.compiling.rewriting import NotCompilable
from tetrislab.errors import DivergedError, say_once
from tetrislab.runs.build import Code, make_agent, make_board
from tetrislab.runs.comparing import margin_95
from tetrislab.runs.evaluation import Evaluation
from tetrislab.runs.networks import losses_seen
from tetrislab.runs.progress import say_between_bars
from tetrislab.saving import format1
from tetrislab.saving.greedy import Player, copy_of, without_look_ahead
from tetrislab.saving.runfile import Run
from tetrislab.saving.snapshot import Snapshots, has_diverged, reading, restore
from tetrislab.saving.strategy import check_attributes, disagreement, make_proof, refusal
from tetrislab.sources import code_digest

MILESTONES = [digit * 10**power for power in range(1, 8) for digit in (1, 2, 5)]
CHECKPOINTS = {episode for episode in MILESTONES if 1_000 <= episode <= 1_000_000}  # the course's
EPISODES_PER_GREEDY_GAME, MAX_GREEDY_GAMES = 40, 400  # at a checkpoint
WARM_UP = 10  # games in plain Python, after which the agent has all its attributes
WORTH_COMPILING = 200  # episodes
SHORT_RUN = 100_000  # moves, which plain Python plays sooner than Numba compiles
GREEDY_GAMES = 2000  # played where the exact value cannot be computed


class Training:
    """One agent on one board. Between calls, the last tile of a game has just been dropped.

    A short run that `is_alone`, with no others to share the wait, does not wait for the compiler.
    """

    def __init__(
        self, params: Params, code: Code = None, compiled: bool = True, is_alone: bool = False
    ) -> None:
        self.params = params
        self.agent = make_agent(params, code)
        self.board = make_board(params, self.agent)
        self.snapshots = Snapshots(self.agent, self.board)
        cls = type(self.agent)
        self.code = code_digest(cls, type(self.board))
        self.trained_by = {"class": cls.__name__}
        self.trained_by |= (
            {"file": str(code)} if isinstance(code, Path) else {"module": cls.__module__}
        )
        self.returns = np.zeros(params.episode_count)
        self.milestones: dict[int, list[int]] = {}
        self.checkpoints: dict[int, list[float]] = {}
        self.losses = np.full(0 if params.agent == "table" else params.episode_count, np.nan)
        self.new_losses: list[float] = []  # of each step in the latest episode
        self.exited = False
        self.loop: CompiledLoop | None = None
        self.may_compile = compiled and params.agent == "table" and not is_debugging()
        self.is_short = is_alone and params.episode_count * params.max_tile_count <= SHORT_RUN
        self.first_episode = 0

    @property
    def episode(self) -> int:
        return self.board.games

    @property
    def finished(self) -> bool:
        return self.exited or self.episode >= self.params.episode_count

    def resume(self, run: Run, name: str) -> None:
        check_attributes(self.agent, run, name)
        with reading(name):
            upgraded = format1.upgraded(run, self.agent)
            count = self.params.episode_count
            lost = restore(self.agent, self.board, upgraded, ("strategy", "training"), count)
            if run.format_version == 1:
                self.agent.fn_read_state()
            if self.episode != len(run.reward_tots):
                raise ValueError("it has not one return for each game")
            if proof := run.group("proof"):
                with self.greedy_copy() as player:
                    if difference := disagreement(player, proof):
                        raise refusal(name, difference, self.agent, run, lost)
        if lost:
            say_once(
                f"The file could not keep the agent's {', '.join(lost)}, so the result may differ "
                "from that of an unbroken run."
            )
        self.first_episode = self.episode
        self.returns[: self.episode] = run.reward_tots
        self.milestones = {row[0]: row for row in run.milestones.tolist() if row[0] in MILESTONES}
        self.checkpoints = {int(row[0]): row for row in run.checkpoints.tolist()}
        self.losses[: len(run.losses)] = run.losses
        self.take_notes()

    def advance(
        self, until: int | None = None, play_game: Callable[[], None] | None = None
    ) -> None:
        """Play one episode or, in compiled code, some milliseconds' worth `until` an episode.

        `play_game` takes the place of the board's method of that name, in plain Python.
        """
        start, count = self.episode, self.params.episode_count
        try:
            if (
                self.may_compile
                and not play_game
                and self.first_episode + WARM_UP <= start <= count - WORTH_COMPILING
            ):
                self.may_compile = False
                self.loop = CompiledLoop(self.board, self.returns, self.is_short)
            if self.loop and not play_game:
                stop = min(until or count, start + max(1, 500_000 // self.params.max_tile_count))
                self.loop.play_until(min(stop, count, *(m for m in MILESTONES if m > start)))
            else:
                self.play_episode(play_game or self.board.play_game)
        except NotCompilable as error:
            if not self.is_short:
                say_between_bars(f"Training in plain Python, which is slower but as good: {error}")
            self.loop = None
        except SystemExit:
            self.exited = True
        self.take_notes()

    def play_episode(self, play_game: Callable[[], None]) -> None:
        episode = self.episode
        watcher: Any = losses_seen() if len(self.losses) else contextlib.nullcontext([])
        with watcher as self.new_losses:
            play_game()
        self.returns[episode] = self.board.final_score
        if self.new_losses:
            self.losses[episode] = np.mean(self.new_losses)

    def take_notes(self) -> None:
        if self.episode in MILESTONES:
            self.milestones[self.episode] = self.milestone()
        if self.episode in CHECKPOINTS and not self.finished:  # the end is judged more closely
            self.note_greedy_value()

    def note_greedy_value(self) -> None:
        """If the agent cannot play greedily, the end of its training says why."""
        with (
            contextlib.suppress(Exception),
            self.greedy_copy() as player,
            without_look_ahead(player.agent),
        ):
            if self.checkpoints or player.is_greedy():  # it need not be shown a second time
                returns = self.greedy_returns(player.board)
                self.checkpoints[self.episode] = [self.episode, returns.mean(), margin_95(returns)]

    def greedy_returns(self, board: Any) -> np.ndarray:
        """Of few enough games that they add little to the time of the training so far."""
        games = min(self.episode // EPISODES_PER_GREEDY_GAME, MAX_GREEDY_GAMES)
        if self.loop:
            with contextlib.suppress(NotCompilable):
                return self.loop.play_copy(board, games)
        returns = np.zeros(games)
        for number in range(games):
            board.fn_restart()
            while not board.gameover:
                board.agent.fn_select_action()
                board.fn_drop()
            returns[number] = board.score
        return returns

    def milestone(self) -> list[int]:
        table = getattr(self.agent, "q_table", None)
        size = [len(table), table.nbytes] if hasattr(table, "to_arrays") else [0, 0]  # type: ignore
        return [self.episode, self.board.moves, *size]

    def check_finite(self, only_networks: bool = True) -> None:
        """Networks are small enough to look at often. Tables are looked at before each save."""
        if has_diverged(self.agent, only_networks):
            raise DivergedError(
                f"learning diverged to NaN or infinity by episode {self.episode:,} "
                "(alpha is too large, or an edited update is unstable)"
            )

    @contextlib.contextmanager
    def greedy_copy(self) -> Iterator[Player]:
        """To question the agent without changing its training."""
        with self.snapshots.surroundings_kept():
            player = copy_of(self.agent, self.board)
            player.compiling = "yes" if self.loop else "no"
            player.stop_exploring()
            yield player
            vars(player.agent).clear()  # it and its board form a cycle, which would linger

    def snapshot(self, judge: bool = False) -> Run:
        """The run so far. To `judge` it is to find its greedy value as well."""
        self.check_finite(only_networks=False)
        earlier = [row for episode, row in self.milestones.items() if episode < self.episode]
        run = Run(self.params, self.returns[: self.episode], *self.snapshots.take())
        run.milestones = np.array([*earlier, self.milestone()], np.int64)
        checkpoints = [row for episode, row in self.checkpoints.items() if episode <= self.episode]
        run.checkpoints, run.losses = np.reshape(checkpoints, (-1, 3)), self.losses[: self.episode]
        run.code, run.trained_by, run.agent = self.code, self.trained_by, self.agent
        try:
            with self.greedy_copy() if self.episode else contextlib.nullcontext() as player:
                if player:
                    run.arrays |= make_proof(player)
                if player and judge:
                    run.results, run.notes = greedy_value(player, self.params)
        except Exception as error:  # whatever goes wrong in judging the run, it is kept
            run.notes.append(f"No greedy value: playing through fn_select_action gave {error!r}.")
        if judge and (self.params.agent != "table" and not has_stepped(self.agent)):
            run.notes.append(
                f"The optimizer never made a step. The run had {self.board.moves:,} moves, and "
                f"replay_buffer_size is {self.params.replay_buffer_size:,}."
            )
        return run

    def end(self) -> None:
        """The turn in which the agent saves, plots and exits in its own way."""
        with contextlib.suppress(SystemExit):
            if self.board.gameover and not self.exited:
                self.agent.fn_turn()


def has_stepped(agent: Any) -> bool:
    """False only if it has an optimizer that is seen to be unused."""
    optimizers = [value for value in vars(agent).values() if hasattr(value, "param_groups")]
    weights = [w for optimizer in optimizers for g in optimizer.param_groups for w in g["params"]]
    return (
        not optimizers
        or any(o.state for o in optimizers)
        or any(w.grad is not None for w in weights)
    )


def greedy_value(player: Player, params: Params) -> tuple[dict[str, float], list[str]]:
    evaluation = Evaluation(player, params)
    results = evaluation.results
    if evaluation.is_greedy and "exact_return" not in results:
        games = evaluation.as_good_as(GREEDY_GAMES)
        if evaluation.knows_luck:  # such games are slow, so a very short run gets fewer
            games = min(games, max(50, params.episode_count))
        sampled = evaluation.sample(games, seed=0, progress=True)
        results["sampled_return"] = sampled["mean_return"]
        results["sampled_margin"] = sampled["interval_95"][1] - sampled["mean_return"]
    return results, evaluation.notes
