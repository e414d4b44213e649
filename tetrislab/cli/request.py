"""What a command line asks for, and the checked settings that follow from it."""

import itertools
import math
import sys
from dataclasses import dataclass, field, replace
from typing import Any

from params import AGENT_CLASSES, Params, preset_named
from tetrislab.cli.usage import GAME
from tetrislab.errors import InputError, unknown
from tetrislab.sources import ROOT

MAX_RUNS = 100_000


@dataclass
class Request:
    preset: Params  # the one chosen in tetris.py
    command: str = "train"
    words: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)  # param_set and settings, as typed

    @property
    def changes(self) -> dict[str, Any]:
        """The settings typed, where there can be only one value of each."""
        return {name: values[0] for name, values in self.grid.items()}

    def params(self, changes: dict[str, Any] | None = None) -> Params:
        """The preset, changed as typed and checked."""
        changes = dict(self.changes if changes is None else changes)
        params = preset_named(changes.pop("param_set")) if "param_set" in changes else self.preset
        agent = changes.pop("agent", None) or self.usual_agent(params)
        if agent not in AGENT_CLASSES:
            raise unknown("agent", agent, AGENT_CLASSES)
        params = replace(replace(params, **changes).using(agent), **changes)
        params.check()
        return params

    def check_use(self, runs: list[Params]) -> None:
        """Point out a typed setting that none of these runs' agents takes."""
        used = {name for params in runs for name in params.agent_settings()}
        agents = ",".join(sorted({params.agent for params in runs}))
        for name, values in self.grid.items():
            if name not in (*GAME, "param_set", "task", "agent", "seed", *used):
                if len(values) > 1:
                    raise InputError(f"agent={agents} does not use {name}: the runs would be equal")
                print(f"Note: agent={agents} does not use {name}.", file=sys.stderr)

    def agents_mention(self, text: str) -> bool:
        """A look at the agents' source, which is quicker than importing it."""
        source = self.options.get("agent_file") or ROOT / "agentClass.py"
        return text.encode() in source.read_bytes()

    def usual_agent(self, params: Params) -> str:
        """In an agentClass.py with only the course's two agents, task 2b falls to the DQN."""
        missing = params.agent == "afterstate" and not self.agents_mention("TAfterstateAgent")
        return "dqn" if missing else params.agent

    def points(self) -> list[dict[str, Any]]:
        """Every combination in the grid."""
        if math.prod(map(len, self.grid.values())) * self.options.get("seeds", 1) > MAX_RUNS:
            raise InputError(f"that is more than {MAX_RUNS:,} runs")
        combinations = itertools.product(*self.grid.values())
        return [dict(zip(self.grid, values, strict=True)) for values in combinations]
