"""Makes agents and boards from settings."""

import inspect
import random
import sys
from annotationlib import Format
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gameboardClass import TGameBoard
from params import Params
from tetrislab.errors import InputError
from tetrislab.planning.optimal import OptimalAgent
from tetrislab.runs.agentfile import import_agent_file
from tetrislab.saving.attributes import held, outside
from tetrislab.saving.greedy import keep_attributes_quick, set_up
from tetrislab.settings import FIELDS, KINDS, check_torch

Code = type | Path | None  # where an agent comes from: a class, an agent file, or ours


class ScoredBoard(TGameBoard):
    """Sums the rewards itself, since an agent's own books may be wrong or missing."""

    def __init__(self, *arguments: Any) -> None:
        self.score = self.final_score = 0.0
        self.moves = self.games = 0
        super().__init__(*arguments)

    def fn_restart(self) -> None:
        self.score = 0.0
        super().fn_restart()

    def fn_drop(self) -> int:
        reward = super().fn_drop()
        self.score += reward
        self.moves += 1
        if self.gameover:
            self.games += 1
            self.final_score = self.score
        return reward

    def set_up_position(self, cells: np.ndarray, tile: int, tiles_left: int) -> None:
        set_up(self, cells, tile, tiles_left)
        self.agent.fn_read_state()

    def play_game(self) -> None:
        """Let the agent take turns until one more game has ended."""
        games = self.games
        while self.games == games:
            self.agent.fn_turn()


def make_board(params: Params, agent: Any, board_class: Any = ScoredBoard) -> Any:
    N_row, N_col, tile_size, max_tile_count, stochastic_prob = params.game
    board = board_class(N_row, N_col, tile_size, max_tile_count, agent, float(stochastic_prob))
    seed_generators(agent, params.seed)
    # The tiles that random.seed(seed) would give, but safe from other threads that use `random`.
    board.tile_rng = np.random.default_rng(random.Random(params.seed).getrandbits(64))
    keep_attributes_quick(agent, board)
    board.fn_restart()
    return board


def agent_module(agent_file: Path | None, name: str = "agentClass") -> ModuleType:
    try:
        return import_agent_file(agent_file.resolve()) if agent_file else import_module(name)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"cannot import {agent_file or name}: {error}") from error
    except SystemExit as error:
        raise InputError(f"cannot import {agent_file or name}: it ends the program") from error


def agent_class(name: str, code: Code, module_name: str = "agentClass") -> Any:
    cls = code if isinstance(code, type) else getattr(agent_module(code, module_name), name, None)
    if cls is None:
        raise InputError(f"{code or 'agentClass.py'} has no class {name}")
    return cls


def seed_globals(seed: int | None, uses_torch: bool) -> None:
    """Seed the generators that agents draw from if they have none of their own."""
    if seed is None:
        return  # the caller may have seeded them
    random.seed(seed)
    np.random.seed(seed)
    if uses_torch or "torch" in sys.modules:
        import torch

        torch.manual_seed(seed)


def seed_generators(agent: Any, seed: int | None) -> None:
    """Seed each `default_rng()` that the agent made without a seed."""
    if agent is None or seed is None:
        return
    values = [*vars(agent).values(), *(held(*place) for place in outside(agent).values())]
    generators = {id(v): v for v in values if isinstance(v, np.random.Generator)}.values()
    for number, generator in enumerate(generators):
        bits: Any = generator.bit_generator
        own_seed = bits.seed_seq.entropy  # if none was given, NumPy has drawn one of 128 bits
        if isinstance(own_seed, int) and own_seed >= 2**64:
            bits.state = type(bits)([seed, number]).state


def make_agent(params: Params, code: Code = None) -> Any:
    """A new agent. It gets the course's arguments, and those others that it has a name for."""
    if params.agent == "optimal":
        return OptimalAgent(params.episode_count, seed=params.seed)
    check_torch(params)
    kind = KINDS[params.agent]
    cls = agent_class(kind.class_name, code, kind.module)
    settings: dict[str, Any] = {"seed": params.seed}
    for name, value in params.agent_settings().items():
        settings[name] = float(value) if FIELDS[name].type is float else value
    positional = [settings.pop(name) for name in kind.arguments]
    for name in settings.keys() - keywords_of(cls):
        if (value := settings.pop(name)) != FIELDS[name].default and name != "seed":
            raise InputError(f"{name}={value} cannot be used: this {cls.__name__} does not take it")
    seed_globals(params.seed, uses_torch=params.agent != "table")
    agent = cls(*positional, **settings)
    seed_generators(agent, params.seed)
    return agent


def keywords_of(cls: type) -> set[str]:
    """The names that its constructor takes, itself or by passing `**keywords` on to a base."""
    names: set[str] = set()
    for base in cls.__mro__[:-1]:
        if "__init__" in vars(base):
            parameters = inspect.signature(
                vars(base)["__init__"], annotation_format=Format.STRING
            ).parameters.values()
            names |= {parameter.name for parameter in parameters}
            if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
                break
    return names


@contextmanager
def torch_for_small_networks(params: Params) -> Iterator[None]:
    """One thread is fastest at this size, and makes the result the same on any number of cores."""
    if params.agent in ("table", "optimal"):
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
