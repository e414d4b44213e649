"""Describes a file of format 1 as later formats do. Its layers and Adam were not torch's own."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from tetrislab.saving.attributes import Saver
from tetrislab.saving.runfile import Run


def upgraded(run: Run, agent: Any) -> Run:
    """Format 1 names no types, so it takes the agent to tell what each group is."""
    if run.format_version > 1:
        return run
    groups = {"/".join(path.split("/")[:2]) for path in run.arrays}
    groups -= {"training/position", "training/attributes"}
    saver = Saver(agent, None, {})
    layout: dict[str, Any] = {}
    for path in sorted(groups):
        part, arrays = getattr(agent, path.partition("/")[2]), run.group(path)
        if hasattr(part, "to_arrays"):
            saver.arrays |= {f"{path}/{name}": array for name, array in arrays.items()}
            layout[path] = {"kind": "arrays"}
        else:
            convert = optimizer_state if hasattr(part, "step") else network_state
            state = saver.save(convert(part, arrays, run), path)
            layout[path] = {"kind": "state_dict", "training": None, "of": state}

    values: dict[str, Any] = {
        name: a if a.ndim else a.item() for name, a in run.group("training/attributes").items()
    }
    if "training/position" in run.arrays:  # it was saved just after a new game had begun
        position, games = json.loads(run.arrays["training/position"][0]), len(run.reward_tots)
        for name, saved in ("rng", "agent_rng"), ("_board/tile_rng", "tile_rng"):
            values[name] = np.random.default_rng()
            values[name].bit_generator.state = position[saved]
        values |= {"episode": games, "reward_tots": run.reward_tots, "_board/games": games}
        values["_board/cur_tile_type"] = range(agent.game.n_tiles)[position["tile"]]
        values["_board/moves"] = int(run.milestones[-1, 1])
    for name, value in values.items():
        layout[f"training/{name}"] = saver.save(value, f"training/{name}")
    return replace(run, arrays=saver.arrays, layout=layout)


def network_state(network: Any, arrays: dict[str, np.ndarray], _: Run) -> dict[str, Any]:
    """The weights were stored as (inputs, outputs)."""
    import torch

    names = [f"layers.{i}.{part}" for i in range(len(arrays) // 2) for part in ("weight", "bias")]
    pairs = zip(network.state_dict(), names, strict=True)
    return {new: torch.tensor(arrays[old].T) for new, old in pairs}


def optimizer_state(optimizer: Any, arrays: dict[str, np.ndarray], run: Run) -> dict[str, Any]:
    import torch

    scale = run.params.batch_size if run.params.agent == "dqn" else 1  # its loss was a sum
    state = optimizer.state_dict()
    for i, weight in enumerate(optimizer.param_groups[0]["params"]):
        mean, square = (
            arrays[f"{name}.{i}"].T.reshape(weight.shape) for name in ("mean", "square")
        )
        state["state"][i] = {
            "step": torch.tensor(float(arrays["steps"])),
            "exp_avg": torch.tensor(np.ascontiguousarray(mean / scale), dtype=weight.dtype),
            "exp_avg_sq": torch.tensor(np.ascontiguousarray(square / scale**2), dtype=weight.dtype),
        }
    return state
