"""Where 90% of correct agents lie with a task's settings. instructor/band.py measures that."""

import json
import random
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from params import TABLES, Params
from tetrislab.game.rules import placements_of
from tetrislab.planning.agreement import departure
from tetrislab.runs.build import make_board
from tetrislab.runs.isolation import seeded_for_now
from tetrislab.runs.summary import last_tenth
from tetrislab.settings import FIELDS

FILE = Path(__file__).with_name("bands.json")


class Band(NamedTuple):
    measured_with: dict[str, Any]
    rules: float
    seeds: int
    episodes: list[int]
    low: list[float]  # of the moving average at those episodes
    high: list[float]
    last_tenth: list[float]  # the lowest and highest mean over the last tenth

    def holds(self, returns: np.ndarray) -> bool:
        low, high = self.last_tenth
        return low <= round(last_tenth(returns), 3) <= high

    def verdict(self, returns: np.ndarray) -> str:
        low, high = self.last_tenth
        where = "within" if self.holds(returns) else "outside"
        return (
            f"Its last tenth lies {where} the range of 90% of correct agents, {low:.1f} to "
            f"{high:.1f}. The checks decide the mark, and not this range."
        )


def conditions(params: Params) -> dict[str, Any]:
    settings = params.game._asdict() | params.agent_settings()
    settings.pop("device", None)
    return settings | {"agent": "table" if params.agent in TABLES else params.agent}


def trace_of_rules(params: Params) -> float:
    """A sum over some random games, which an edit to the rules would change."""
    with seeded_for_now(0):
        board, total = make_board(replace(params, seed=0), None), 0
    choices, placements = random.Random(0), placements_of(board.tiles, board.N_col)
    for move in range(1000):
        board.fn_move(*choices.choice(placements[board.cur_tile_type]))
        total += move * board.fn_drop()
        if board.gameover:
            board.fn_restart()
    return total


def stored_bands() -> list[Band]:
    return [Band(**entry) for entry in json.loads(FILE.read_bytes())]


def band_for(params: Params) -> Band | None:
    """Only for the very settings and rules with which it was measured."""
    wanted = conditions(params)
    # A setting that was added to params.py after the measurement must have its default.
    defaults = {name: FIELDS[name].default for name in wanted if name in FIELDS}
    fitting = [band for band in stored_bands() if defaults | band.measured_with == wanted]
    if not fitting or departure(params.game):
        return None
    return next((band for band in fitting if band.rules == trace_of_rules(params)), None)
