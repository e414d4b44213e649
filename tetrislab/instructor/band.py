"""The command `band`: measures where 90% of correct agents lie in a task, for students' plots."""

import json
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from params import POINTS, PRESETS, TABLES, Params
from tetrislab.commands.result import Result
from tetrislab.errors import InputError
from tetrislab.runs import bands
from tetrislab.runs.agentcode import AgentCode
from tetrislab.runs.bands import Band, band_for, conditions, stored_bands, trace_of_rules
from tetrislab.runs.build import torch_for_small_networks
from tetrislab.runs.progress import progress_bar
from tetrislab.runs.summary import last_tenth, moving_average, smoothing_for
from tetrislab.runs.training import Training
from tetrislab.saving.disk import write_atomically
from tetrislab.settings import check_count, preset_for

SEEDS_OF_A_TABLE, SEEDS_OF_A_NETWORK = 100, 20  # fewer than 19 cannot show 90%
EPISODES_SHOWN = 100


def returns_of(params: Params) -> np.ndarray:
    with torch_for_small_networks(params):
        training = Training(params, AgentCode())
        training.takes_checkpoints = False
        while not training.finished:
            training.advance()
    return training.returns


def outline(returns: np.ndarray) -> np.ndarray:
    """What a band takes from one run: its moving average at some episodes, then its last tenth."""
    average = moving_average(returns, smoothing_for(len(returns)))
    return np.append(average[np.array(episodes_shown(len(returns))) - 1], last_tenth(returns))


def outline_of(params: Params) -> np.ndarray:
    return outline(returns_of(params))


def episodes_shown(episode_count: int) -> list[int]:
    return np.unique(np.linspace(1, episode_count, EPISODES_SHOWN).astype(int)).tolist()


def band_of(params: Params, outlines: list[np.ndarray]) -> Band:
    # With this method, a further run falls between the two quantiles 90% of the time.
    low, high = np.quantile(outlines, [0.05, 0.95], axis=0, method="weibull").round(3).tolist()
    episodes = episodes_shown(params.episode_count)
    return Band(
        conditions(params),
        trace_of_rules(params),
        len(outlines),
        episodes,
        low[:-1],
        high[:-1],
        [low[-1], high[-1]],
    )


def as_json(bands: list[Band]) -> str:
    return "[\n" + ",\n".join(json.dumps(band._asdict()) for band in bands) + "\n]\n"


def measure_band(preset: Params, seeds: int | None = None, workers: int = -1) -> Band:
    is_table = preset.agent in TABLES
    params = replace(preset, agent="compiled") if is_table else preset
    seeds = seeds or (SEEDS_OF_A_TABLE if is_table else SEEDS_OF_A_NETWORK)
    jobs = (delayed(outline_of)(replace(params, seed=seed)) for seed in range(seeds))
    outlines = Parallel(workers, return_as="generator")(jobs)
    bar = progress_bar(outlines, f"correct agents in {preset.task}", seeds, unit=" runs")
    return band_of(preset, list(bar))


def bands_of_the_course() -> dict[str, Band]:
    """By task. A table's is measured now, unless one for these settings is stored."""
    found = {}
    for task in POINTS:
        stored = band_for(PRESETS[task])
        if stored or PRESETS[task].agent in TABLES:
            found[task] = stored or measure_band(PRESETS[task])
    return found


def band(param_set: str = "2a", *, seeds: int | None = None, workers: int | None = None) -> Result:
    preset = preset_for(param_set)
    if seeds is not None and check_count("seeds", seeds) < SEEDS_OF_A_NETWORK:
        raise InputError(f"seeds={seeds} is too few for a band: use {SEEDS_OF_A_NETWORK} or more")
    new = measure_band(preset, seeds, -1 if workers is None else check_count("workers", workers))
    others = [old for old in stored_bands() if old.measured_with != new.measured_with]
    write_atomically(bands.FILE, as_json([*others, new]).encode())
    low, high = new.last_tenth
    line = f"In task {preset.task}, 90% of correct agents end between {low:.1f} and {high:.1f}."
    return Result({"last_tenth": [low, high], "seeds": new.seeds}, [line, f"Saved {bands.FILE}"])
