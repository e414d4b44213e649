"""The figures for one setting across its seeds."""

import os
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from params import Params
from tetrislab.errors import InputError
from tetrislab.storage import read_run

POINTS = 500  # on a curve across seeds


def moving_average(returns: np.ndarray, window: int = 100) -> np.ndarray:
    """The mean of the last `window` episodes, or of all so far."""
    sums = np.cumsum(returns)
    sums[window:] = sums[window:] - sums[:-window]
    return sums / np.minimum(np.arange(1, len(returns) + 1), window)


def last_tenth(returns: np.ndarray) -> float:
    return float(returns[-max(1, len(returns) // 10) :].mean())


def spread(values: list[float]) -> dict[str, float] | None:
    if not values:
        return None
    return {"mean": float(np.mean(values)), "min": min(values), "max": max(values)}


@dataclass
class Summary:
    label: str
    params: Params
    episodes: np.ndarray
    curves: np.ndarray  # [seed, point]: the moving average at `episodes`
    window: int
    finals: list[float]  # per seed: mean training return over the last tenth
    greedy: list[float]  # per seed: the greedy policy's value, exact or sampled
    optimum: float | None
    margin: float | None  # where greedy values are sampled: the widest 95% margin of one
    notes: list[str]

    def figures(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "seeds": len(self.finals),
            "last_tenth": spread(self.finals),
            "greedy_return": spread(self.greedy),
            "optimal_return": self.optimum,
            "sampled_margin": self.margin,
            "notes": self.notes,
            "cells": self.cells(),
        }

    def cells(self) -> list[str]:
        """A row under TABLE_HEAD."""

        def text(values: list[float]) -> str:
            return (
                "{mean:.1f} ({min:.1f} to {max:.1f})".format(**s) if (s := spread(values)) else "-"
            )

        optimum = "-" if self.optimum is None else f"{self.optimum:.2f}"
        greedy = text(self.greedy)
        if self.margin is not None:
            greedy += f", sampled: each within {self.margin:.1f}"
        return [self.label, str(len(self.finals)), text(self.finals), greedy, optimum]


TABLE_HEAD = ["setting", "seeds", "last tenth of training", "greedy policy", "optimum"]


def summarize(label: str, paths: list[Path]) -> Summary:
    """Reads one file at a time, so that memory does not grow with seeds times episodes."""
    curves, finals, greedy, margins = [], [], [], []
    notes: dict[str, str] = {}  # one of each kind
    for path in paths:
        run = read_run(path, groups=())
        count = len(run.reward_tots)
        window = max(100, count // 200)
        episodes = np.unique(np.linspace(1, count, POINTS).astype(int))
        curves.append(moving_average(run.reward_tots, window)[episodes - 1])
        finals.append(last_tenth(run.reward_tots))
        greedy += [run.results[k] for k in ("exact_return", "sampled_return") if k in run.results]
        margins += [run.results["sampled_margin"]] if "sampled_margin" in run.results else []
        notes |= {note[:25]: note for note in run.notes}
    optimum, margin = run.results.get("optimal_return"), max(margins, default=None)
    rest = window, finals, greedy, optimum, margin, list(notes.values())
    return Summary(label, run.params, episodes, np.array(curves), *rest)


def summaries_in(path: Path) -> list[Summary]:
    """One for each setting and version of the code among a folder's runs, or one for a file."""
    groups: dict[tuple[int, Params], list[Path]] = defaultdict(list)
    versions: dict[str, int] = {}
    for file in sorted(path.glob("*.h5"), key=os.path.getmtime) if path.is_dir() else [path]:
        run = read_run(file, groups=())
        if episodes := len(run.reward_tots):
            version = versions.setdefault(run.code, len(versions) + 1)
            groups[version, replace(run.params, seed=None, episode_count=episodes)].append(file)
    if not groups:
        raise InputError(f"{path} holds no episodes to plot")

    tasks = {params.task for _, params in groups}
    summaries = []
    for task in tasks:
        keys = [key for key in groups if key[1].task == task]
        settings = [asdict(params) | {"version": version} for version, params in keys]
        varied = [name for name in settings[0] if len({each[name] for each in settings}) > 1]
        start = f"{path} {task}" if len(tasks) > 1 else str(path)
        for key, setting in zip(keys, settings, strict=True):
            label = " ".join([start, *(f"{name}={setting[name]}" for name in varied)])
            summaries.append(summarize(label, sorted(groups[key])))
    return sorted(summaries, key=lambda summary: summary.label)
