"""Makes agents and boards from settings."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gameboardClass import TGameBoard
from params import Params
from tetrislab.errors import InputError
from tetrislab.runs.agentcode import keywords_of, signature_of
from tetrislab.runs.isolation import seed_globals
from tetrislab.saving.attributes import with_all_parts
from tetrislab.saving.variables import outside_variables
from tetrislab.settings import FIELDS, KINDS, check_torch, needs_torch


class ScoredBoard(TGameBoard):
    """Sums the rewards itself, since an agent's own books may be wrong or missing."""

    recorder: Callable[[Any], Any] | None = None  # called before each drop: see runs/player.py

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self.score = self.final_score = 0.0
        self.moves = self.games = 0
        super().__init__(*arguments, **keywords)

    def fn_restart(self) -> None:
        self.score = 0.0
        super().fn_restart()

    def fn_drop(self) -> int:
        move = self.recorder and self.recorder(self)
        reward = super().fn_drop()
        self.score += reward
        self.moves += 1
        if self.gameover:
            self.games += 1
            self.final_score = self.score
        if move:
            move.reward, move.ends_game = reward, bool(self.gameover)
        return reward


def make_board(params: Params, agent: Any, board_class: Any = ScoredBoard) -> Any:
    *sizes, stochastic_prob, sequence_seed = params.game
    board = board_class(*sizes, agent, float(stochastic_prob), sequence_seed=sequence_seed)
    seed_generators(agent, params.seed)
    # The tiles that random.seed(seed) would give, but safe from other threads that use `random`.
    deal_from(np.random.default_rng(random.Random(params.seed).getrandbits(64)), board)
    board.fn_restart()
    return board


def deal_from(rng: np.random.Generator, board: Any) -> None:
    board.tile_rng, board.chances = rng, []


def seed_generators(agent: Any, seed: int | None) -> None:
    """Seed each `default_rng()` that the agent holds, and made without a seed."""
    if agent is None or seed is None:
        return
    outside = (variable.get() for variable in outside_variables(type(agent)).values())
    held = with_all_parts([*vars(agent).values(), *outside])
    generators = [value for value in held if isinstance(value, np.random.Generator)]
    for number, generator in enumerate(generators):
        bits: Any = generator.bit_generator
        own_seed = bits.seed_seq.entropy  # if none was given, NumPy has drawn one of 128 bits
        if isinstance(own_seed, int) and own_seed >= 2**64:
            bits.state = type(bits)([seed, number]).state


def make_agent(params: Params, cls: type) -> Any:
    """A new agent. It gets the course's arguments, and those others that it has a name for."""
    if params.agent == "optimal":
        return cls(params.episode_count, params.seed)
    settings: dict[str, Any] = {"seed": params.seed}
    for name, value in params.agent_settings().items():
        settings[name] = float(value) if name in FIELDS and FIELDS[name].type is float else value
    names = KINDS[params.agent].arguments
    positional = [settings.pop(name) for name in names]
    for name in settings.keys() - keywords_of(cls):
        value = settings.pop(name)
        if name != "seed" and (name not in FIELDS or value != FIELDS[name].default):
            raise InputError(f"{name}={value} cannot be used: this {cls.__name__} does not take it")
    try:
        signature_of(cls).bind(*positional, **settings)
    except TypeError as error:
        raise InputError(
            f"in task {params.task}, {cls.__name__} must take the arguments of "
            f"{KINDS[params.agent].class_name}: {', '.join(names)} ({error})"
        ) from error
    seed_globals(params.seed)
    agent = cls(*positional, **settings)
    seed_generators(agent, params.seed)
    return agent


@contextmanager
def torch_for_small_networks(params: Params) -> Iterator[None]:
    """One thread is fastest at this size, and makes the result the same on any number of cores."""
    if not needs_torch(params):
        yield
        return
    check_torch(params)
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's averages for unused weights decay into slow denormals
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
