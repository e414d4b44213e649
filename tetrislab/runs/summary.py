"""The figures for one setting across its seeds."""

import os
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from params import Params
from tetrislab.errors import InputError
from tetrislab.runs.intervals import difference, margin_95, spread
from tetrislab.saving.runfile import read_run

CURVE_LENGTH = 500  # points on a curve across seeds


def moving_average(returns: np.ndarray, window: int = 100) -> np.ndarray:
    """The mean of the last `window` episodes, or of all so far."""
    sums = np.cumsum(returns)
    sums[window:] = sums[window:] - sums[:-window]
    return sums / np.minimum(np.arange(1, len(returns) + 1), window)


def smoothing_for(episode_count: int) -> int:
    """The episodes in a plot's steadiest moving average. In a long run, 100 are too few."""
    return episode_count // 50 if episode_count >= 50_000 else 100


def last_tenth(returns: np.ndarray) -> float:
    return float(returns[-max(1, len(returns) // 10) :].mean())


@dataclass
class Summary:
    label: str
    params: Params
    episodes: np.ndarray
    curves: np.ndarray  # [seed, point]: the moving average at `episodes`
    window: int
    finals: list[float]  # per seed: mean training return over the last tenth
    greedy: list[float]  # per seed: the value after training, exact or sampled
    is_greedy: bool  # whether every seed's play was shown to be
    optimum: float | None
    margin: float | None  # where greedy values are sampled: the widest 95% margin of one
    notes: list[str]
    files: list[Path]

    def figures(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "seeds": len(self.finals),
            "last_tenth": spread(self.finals),
            "greedy_return": spread(self.greedy),
            "greedy": self.is_greedy,
            "optimal_return": self.optimum,
            "sampled_margin": self.margin,
            "notes": self.notes,
            "files": [str(file) for file in self.files],
        }

    def cells(self) -> list[str]:
        """A row under TABLE_HEAD."""

        def text(values: list[float]) -> str:
            if len(values) < 2:
                return f"{values[0]:.1f}" if values else "-"
            worst, best = min(values), max(values)
            return f"{np.mean(values):.1f} +/- {margin_95(values):.1f} ({worst:.1f} to {best:.1f})"

        optimum = "-" if self.optimum is None else f"{self.optimum:.2f}"
        greedy = text(self.greedy)
        if self.greedy:
            greedy += ", greedy" if self.is_greedy else ", with epsilon=0"
        if self.margin is not None:
            greedy += ", sampled" + (f": each within {self.margin:.1f}" if self.margin else "")
        return [self.label, str(len(self.finals)), text(self.finals), greedy, optimum]


TABLE_HEAD = ["setting", "seeds", "last tenth of training", "after training", "optimum"]
TABLE_KEY = "The mean across seeds +/- its 95% margin (the worst seed to the best)."


def comparisons(summaries: list[Summary]) -> list[dict[str, Any]]:
    """Each setting against the first on the same game: by its value after training, if known."""
    found = []
    for second in summaries:
        first = next(each for each in summaries if each.params.game == second.params.game)
        if first is second or min(len(first.finals), len(second.finals)) < 2:
            continue
        by_greedy = all(len(each.greedy) == len(each.finals) for each in (first, second))
        values = [each.greedy if by_greedy else each.finals for each in (first, second)]
        gap, (low, high) = difference(*values)
        better = second.label if low > 0 else first.label if high < 0 else None
        found.append(
            {
                "labels": [first.label, second.label],
                "measure": "greedy_return" if by_greedy else "last_tenth",
                "difference": gap,
                "interval_95": [low, high],
                "better": better,
                "verdict": f"{second.label} minus {first.label}, "
                f"{'after training' if by_greedy else 'last tenth of training'}: "
                f"{gap:+.1f} (95% interval {low:+.1f} to {high:+.1f}). "
                + (f"{better} is better." if better else "These seeds show no clear difference."),
            }
        )
    return found


def summarize(label: str, paths: list[Path]) -> Summary:
    """Reads one file at a time, so that memory does not grow with seeds times episodes."""
    curves, finals, greedy, margins, is_greedy = [], [], [], [], True
    notes: dict[str, str] = {}  # one of each kind
    for path in paths:
        run = read_run(path, groups=())
        count = len(run.reward_tots)
        window = max(100, count // 200)
        episodes = np.unique(np.linspace(1, count, CURVE_LENGTH).astype(int))
        curves.append(moving_average(run.reward_tots, window)[episodes - 1])
        finals.append(last_tenth(run.reward_tots))
        greedy += [] if run.value is None else [run.value]
        is_greedy &= run.results.get("greedy", False)
        margins += [run.results["sampled_margin"]] if "sampled_margin" in run.results else []
        notes |= {note[:23]: note for note in run.notes + run.not_kept}
    optimum, margin = run.results.get("optimal_return"), max(margins, default=None)
    rest = window, finals, greedy, is_greedy, optimum, margin, list(notes.values()), paths
    return Summary(label, run.params, episodes, np.array(curves), *rest)


def summaries_in(path: Path) -> list[Summary]:
    """One for each setting and version of the code among a folder's runs, or one for a file."""
    groups: dict[tuple[str, Params], dict[Any, Path]] = defaultdict(dict)  # each seed counts once
    versions: dict[str, str] = {}  # a name for each version of the code
    for file in sorted(path.glob("*.h5"), key=os.path.getmtime) if path.is_dir() else [path]:
        run = read_run(file, groups=())
        if episodes := len(run.reward_tots):
            name = run.trained_by.get("file") or run.trained_by.get("class", "agent")
            name += f"#{len(versions) + 1}" if name in versions.values() else ""
            params = replace(run.params, seed=None, episode_count=episodes)
            groups[versions.setdefault(run.code_digest, name), params][run.params.seed] = file
    if not groups:
        raise InputError(f"{path} holds no episodes to plot")

    tasks = {params.task for _, params in groups}
    summaries = []
    for task in tasks:
        keys = [key for key in groups if key[1].task == task]
        settings = [
            asdict(params) | dict(params.keywords) | {"code": code} for code, params in keys
        ]
        names = dict.fromkeys(name for each in settings for name in each if name != "keywords")
        varied = [name for name in names if len({each.get(name) for each in settings}) > 1]
        start = f"{path} {task}" if len(tasks) > 1 else str(path)
        for key, setting in zip(keys, settings, strict=True):
            label = " ".join([start, *(f"{name}={setting.get(name)}" for name in varied)])
            summaries.append(summarize(label, sorted(groups[key].values())))
    return sorted(summaries, key=lambda summary: summary.label)
