"""Make agents and boards from settings."""

import importlib
import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gameboardClass import TGameBoard
from params import AGENT_CLASSES, Params
from tetrislab.agent import Agent
from tetrislab.agentfile import import_agent_file
from tetrislab.errors import InputError
from tetrislab.game.draws import Draws
from tetrislab.planning.optimal import OptimalAgent

# The constructors' positional arguments in the course.
COURSE_ARGUMENTS = {
    "table": ["alpha", "epsilon", "episode_count"],
    "dqn": [
        *["alpha", "epsilon", "epsilon_scale", "replay_buffer_size", "batch_size"],
        *["sync_target_episode_count", "episode_count"],
    ],
    "afterstate": ["alpha", "epsilon", "episode_count"],
}


class ScoredBoard(TGameBoard):
    """Sums the rewards itself, since an agent's own books may be wrong or missing."""

    score = 0
    moves = 0
    games = 0

    def fn_restart(self) -> None:
        self.score = 0
        super().fn_restart()

    def fn_drop(self) -> int:
        reward = super().fn_drop()
        self.score += reward
        self.moves += 1
        if self.gameover:
            self.games += 1
            self.final_score = self.score
        return reward


def make_board(params: Params, agent: Any, board_class: Any = ScoredBoard) -> Any:
    N_row, N_col, tile_size, max_tile_count, stochastic_prob = params.game
    board = board_class(N_row, N_col, tile_size, max_tile_count, agent, stochastic_prob)
    # The tiles that random.seed(seed) would give, but safe from other threads that use `random`.
    board.tile_rng = Draws(np.random.default_rng(random.Random(params.seed).getrandbits(64)))
    board.fn_restart()
    return board


def agent_class(name: str, agent_file: Path | None) -> Any:
    """A class from agentClass.py: ours, or the one at `agent_file`."""
    try:
        if agent_file:
            module = import_agent_file(agent_file.resolve())
        else:
            module = importlib.import_module("agentClass")
    except (ImportError, SyntaxError) as error:
        raise InputError(f"cannot import {agent_file or 'agentClass.py'}: {error}") from error
    if not hasattr(module, name):
        raise InputError(f"{agent_file or 'agentClass.py'} has no class {name}")
    return getattr(module, name)


def seed_globals(params: Params) -> None:
    """Seed the generators that agents draw from if they have none of their own."""
    if params.seed is None:
        return  # the caller may have seeded them
    random.seed(params.seed)
    np.random.seed(params.seed)
    if params.agent != "table" or "torch" in sys.modules:
        import torch

        torch.manual_seed(params.seed)


def make_agent(params: Params, agent_file: Path | None = None) -> Any:
    """A new agent. It gets the course's arguments, and those others that it has a name for."""
    if params.agent == "optimal":
        return OptimalAgent(params.episode_count, seed=params.seed)
    cls = agent_class(AGENT_CLASSES[params.agent], agent_file)
    settings = params.agent_settings()
    positional = [settings.pop(name) for name in COURSE_ARGUMENTS[params.agent]]
    accepted = inspect.signature(cls).parameters
    passes_on = issubclass(cls, Agent) and any(p.kind is p.VAR_KEYWORD for p in accepted.values())
    for name in () if passes_on else settings.keys() - accepted.keys():
        if (value := settings.pop(name)) != getattr(Params, name):
            raise InputError(f"{name}={value} cannot be used: this {cls.__name__} does not take it")
    seed_globals(params)
    agent = cls(*positional, **settings)
    if isinstance(agent, Agent):
        agent.rng = np.random.default_rng(params.seed)
    return agent


@contextmanager
def torch_for_small_networks(params: Params) -> Iterator[None]:
    """One thread is fastest at this size, and makes the result the same on any number of cores."""
    if params.agent in ("table", "optimal"):
        yield
        return
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's averages for unused weights decay into slow denormals
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
