"""The function `load_agent`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tetrislab.commands.saved import strategy_path
from tetrislab.errors import InputError
from tetrislab.runs.agentcode import AgentCode
from tetrislab.runs.build import make_agent
from tetrislab.runs.player import stop_learning, without_learning
from tetrislab.saving.runfile import read_run
from tetrislab.saving.strategy import load_strategy


def load_agent(path: str | Path, **code: Any) -> Any:
    """A saved agent of any kind, with epsilon=0 and no learning, ready to hand to a TGameBoard.

    Give `agent=` or `agent_file=` as in training.
    """
    run = read_run(strategy_path(path))
    cls = AgentCode.taken_from(code).or_that_of(run).class_for(run.params)
    for name in code:
        raise InputError(f"load_agent takes agent= and agent_file=, but not {name}=")
    agent = make_agent(without_learning(replace(run.params, seed=None, device="cpu")), cls)
    load_strategy(agent, run)
    stop_learning(agent)
    if run.params.agent == "dqn" and not hasattr(agent, "learning"):
        agent.episode = 1  # the schedule explores fully in episode 0, whatever its scale
    return agent
