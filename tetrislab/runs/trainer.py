"""One agent on one board, advanced by whole episodes, and its state as a Run."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from params import Params
from tetrislab.agent import Agent, is_finite, reading
from tetrislab.errors import DivergedError, InputError
from tetrislab.runs import additions, edits
from tetrislab.runs.build import make_agent, make_board
from tetrislab.sources import code_digest
from tetrislab.storage import Run

MILESTONES = [digit * 10**power for power in range(1, 8) for digit in (1, 2, 5)]


class Trainer:
    def __init__(self, params: Params, agent_file: Path | None = None) -> None:
        self.params = params
        self.agent = make_agent(params, agent_file)
        self.board = make_board(params, self.agent)
        self.is_ours = isinstance(self.agent, Agent)  # others save in their own way
        self.returns = np.zeros(params.episode_count)
        self.milestones: list[list[int]] = []
        self.exited = False
        self.at_start = additions.numbers(self.agent) if self.is_ours else {}
        self.code = code_digest(agent_file)
        self.fast = self.compiled_loop() if self.is_ours and params.agent == "table" else None

    @property
    def episode(self) -> int:
        return self.board.games

    @property
    def finished(self) -> bool:
        return self.exited or self.episode >= self.params.episode_count

    def compiled_loop(self) -> Any:
        """The module with the compiled loop, if that does just what the agent's methods do."""
        from numba.core.errors import NumbaError

        from tetrislab.runs import fast

        reason = "the agent's or the board's methods are not the original ones"
        if fast.applies(self.agent):
            try:
                fast.play(self.agent, self.agent.episode)  # no episodes: this only compiles
                return fast
            except NumbaError as error:
                reason = f"Numba cannot compile {fast.culprit(error)}"
        edits.say_once(f"Training through fn_turn, which is slower: {reason}.")
        return None

    def advance(self) -> None:
        """Play one episode or, in compiled code, some milliseconds' worth."""
        if self.fast:
            start = self.episode
            stop = start + max(1, 250_000 // self.params.max_tile_count)
            stop = min(stop, self.params.episode_count, *(m for m in MILESTONES if m > start))
            self.board.moves += self.fast.play(self.agent, stop)
            self.board.games = stop
            self.returns[start:stop] = self.agent.reward_tots[start:stop]
        else:
            self.play_episode()
        if self.episode in MILESTONES:
            self.milestones.append(self.milestone())

    def play_episode(self) -> None:
        start = self.episode
        try:
            while self.board.games == start:
                self.agent.fn_turn()
            if self.board.gameover:
                self.agent.fn_turn()  # this turn restarts the game, or exits
        except SystemExit:
            self.exited = True
            if self.is_ours:
                self.board.fn_restart()  # so that the saved run can be extended
        if self.episode > start:
            self.returns[start] = self.board.final_score

    def milestone(self) -> list[int]:
        table = getattr(self.agent, "q_table", ()) if self.is_ours else ()
        return [self.episode, self.board.moves, len(table), getattr(table, "nbytes", 0)]

    def check_finite(self, only_networks: bool = True) -> None:
        """Networks are small enough to look at often. The rest is looked at before each save."""
        for part in self.agent.parts().values() if self.is_ours else ():
            wanted = hasattr(part, "predict") or not only_networks
            if wanted and not all(map(is_finite, part.to_arrays().values())):
                raise DivergedError(
                    f"learning diverged to NaN or infinity by episode {self.episode:,} "
                    "(alpha is too large, or an edited update is unstable)"
                )

    def snapshot(self) -> Run:
        """The run so far. Call this only between episodes."""
        self.check_finite(only_networks=False)
        arrays = {}
        if self.is_ours:
            position = {
                "agent_rng": self.agent.rng.bit_generator.state,
                "tile_rng": self.board.tile_rng.generator().bit_generator.state,
                "tile": self.board.cur_tile_type,
            }
            arrays = self.agent.snapshot() | additions.changed(self.agent, self.at_start)
            arrays["training/position"] = np.array([json.dumps(position)], np.bytes_)
        milestones = [row for row in self.milestones if row[0] != self.episode] + [self.milestone()]
        returns = self.returns[: self.episode]
        return Run(self.params, returns, arrays, np.array(milestones, np.int64), code=self.code)

    def restore(self, path: Path, run: Run) -> None:
        """The reverse of `snapshot`."""
        if not self.is_ours:
            raise InputError("only this package's own learning agents can be resumed")
        with reading(path):
            for part in self.agent.parts():
                self.agent.restore(run, part)
            additions.restore(self.agent, run)
            position = json.loads(run.arrays["training/position"][0])
            self.agent.rng.bit_generator.state = position["agent_rng"]
            self.board.tile_rng.generator().bit_generator.state = position["tile_rng"]
            self.board.cur_tile_type = range(len(self.board.tiles))[position["tile"]]
            self.board.moves = int(run.milestones[-1, 1])
        self.board.games = self.agent.episode = done = len(run.reward_tots)
        self.returns[:done] = self.agent.reward_tots[:done] = run.reward_tots
        self.milestones = [row for row in run.milestones.tolist() if row[0] in MILESTONES]
        self.agent.fn_read_state()
