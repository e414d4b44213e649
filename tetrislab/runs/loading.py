"""Makes a greedy agent from a saved strategy."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from params import Params
from tetrislab.errors import InputError
from tetrislab.runs.build import Code, ScoredBoard, make_agent, make_board, seed_globals
from tetrislab.saving.greedy import LATE, Player
from tetrislab.saving.runfile import Run, is_foreign, read_run
from tetrislab.saving.strategy import load_strategy


def without_learning(params: Params) -> Params:
    """With a scale of 1, the DQN's exploration is over in episode 1."""
    return replace(params, alpha=0, epsilon=0, epsilon_scale=1 if params.agent == "dqn" else 0)


def code_for(run: Run, code: Code) -> Code:
    """Unless the caller says otherwise, the class that trained it if that is already imported.

    A file never makes us import anything.
    """
    saved = run.trained_by
    module = None if saved.get("file") else sys.modules.get(saved.get("module", ""))
    found = type(run.agent) if run.agent else getattr(module, saved.get("class", ""), None)
    return code or (found if isinstance(found, type) and hasattr(found, "fn_turn") else None)


def saved_agent(run: Run, name: str, device: str, code: Code) -> Any:
    """Made as it was for training. It takes the strategy when it is given a board."""
    settings = without_learning(replace(run.params, device=device))
    agent = make_agent(settings, code_for(run, code))
    load_strategy(agent, run, name)
    return agent


def load_player(
    source: Path | Run, params: Params, code: Code, board_class: Any = ScoredBoard
) -> Any:
    """A board whose agent plays a strategy: a run, our file, or a file that the agent saved."""
    if isinstance(source, Path) and is_foreign(source):
        board = make_board(params, make_agent(without_learning(params), code), board_class)
        load_own_file(board.agent, source, params)
        Player(board.agent, board).stop_exploring()
    else:
        run = source if isinstance(source, Run) else read_run(source)
        agent = saved_agent(run, "the run" if run is source else str(source), params.device, code)
        board = make_board(params, agent, board_class)
        for name, value in params.agent_settings().items():  # such as another look-ahead
            if value != getattr(run.params, name):
                setattr(agent, name, value)
    if "episode" in vars(board.agent):
        board.agent.episode = LATE
    seed_globals(params.seed, uses_torch=False)
    board.fn_restart()
    return board


def load_own_file(agent: Any, path: Path, params: Params) -> None:
    try:
        agent.fn_load_strategy(str(path))
    except InputError, NotImplementedError:
        raise
    except Exception as error:
        raise InputError(
            f"{path}: {type(agent).__name__}.fn_load_strategy failed with {error!r}. "
            f"If the file is not for task {params.task}, give its param_set"
        ) from error
