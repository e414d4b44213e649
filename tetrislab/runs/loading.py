"""Make a greedy agent from a saved strategy."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from params import Params
from tetrislab.agent import Agent
from tetrislab.errors import InputError
from tetrislab.runs.build import ScoredBoard, make_agent, make_board
from tetrislab.storage import is_run, read_run


def load_agent(
    path: str | Path, params: Params | None = None, agent_file: Path | None = None
) -> Any:
    """The greedy agent in one of our files. `params` stands in for the file's own settings."""
    run = read_run(path)
    if not run.group("strategy"):
        raise InputError(
            f"{path} holds only rewards, because its agent saves in its own way: "
            "give the file that the agent saved, with its param_set"
        )
    params = params or replace(run.params, seed=None, device="cpu")
    agent = make_agent(params, agent_file)
    if not isinstance(agent, Agent):
        raise InputError(f"{path} was not saved by the agents in {agent_file or 'agentClass.py'}")
    agent.load_strategy(path, replace(run, params=replace(params, **run.params.game._asdict())))
    return agent


def load_player(
    path: Path, params: Params, agent_file: Path | None, board_class: Any = ScoredBoard
) -> Any:
    """A board whose agent plays the strategy in `path`: our file, or one that the agent saved."""
    if is_run(path):
        return make_board(params, load_agent(path, params, agent_file), board_class)
    # No exploration: with a scale of 1, the DQN's schedule is over in episode 1.
    greedy = replace(params, epsilon=0, epsilon_scale=1 if params.agent == "dqn" else 0)
    board = make_board(params, make_agent(greedy, agent_file), board_class)
    try:
        board.agent.fn_load_strategy(str(path))
    except (InputError, NotImplementedError):
        raise
    except Exception as error:
        raise InputError(
            f"{path}: {type(board.agent).__name__}.fn_load_strategy failed with {error!r}. "
            f"If the file is not for task {params.task}, give its param_set"
        ) from error
    board.agent.episode = 1
    board.fn_restart()
    return board
