"""What a few seeds can show: 95% intervals of a mean, and of the difference between two means."""

from typing import Any

import numpy as np


def t_95(degrees: float) -> float:
    """Student's t lies within this of 0 with probability 0.95."""
    # With t = sqrt(degrees) * tan(angle), the density is in proportion to cos(angle)^(degrees - 1).
    edges = np.linspace(0, min(np.pi / 2, 10 / degrees**0.5), 4001)  # beyond, next to nothing lies
    area = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (degrees - 1))
    return float(np.sqrt(degrees) * np.tan(np.interp(0.95 * area[-1], area, edges[1:])))


def margin_95(values: Any) -> Any:
    """Half the width of the interval of the mean, along the first axis. It takes two values."""
    return t_95(len(values) - 1) * np.std(values, axis=0, ddof=1) / np.sqrt(len(values))


def interval_95(values: Any) -> list[float] | None:
    if len(values) < 2:
        return None
    mean, margin = float(np.mean(values)), float(margin_95(values))
    return [mean - margin, mean + margin]


def spread(values: list[float]) -> dict[str, Any] | None:
    if not values:
        return None
    mean, interval = float(np.mean(values)), interval_95(values)
    return {"mean": mean, "interval_95": interval, "min": min(values), "max": max(values)}


def difference(first: list[float], second: list[float]) -> tuple[float, list[float]]:
    """The second mean minus the first, and Welch's interval for that."""
    variances = np.array([np.var(values, ddof=1) / len(values) for values in (first, second)])
    gap, margin = float(np.mean(second) - np.mean(first)), 0.0
    if variances.any():
        degrees = variances.sum() ** 2 / (variances**2 / [len(first) - 1, len(second) - 1]).sum()
        margin = t_95(degrees) * float(variances.sum()) ** 0.5
    return gap, [gap - margin, gap + margin]
