"""Loads a saved strategy into any agent, and makes sure that it plays as it did when it was saved.

A file's *proof* is some positions from the agent's real games, with the choices and any values that
it gave when it was asked about them, straight after it was loaded.
"""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tetrislab.errors import InputError
from tetrislab.game.tiles import GameSettings
from tetrislab.saving import format1
from tetrislab.saving.positions import Asker, Position
from tetrislab.saving.runfile import Run
from tetrislab.saving.snapshot import attribute_in, reading, restore

POSITIONS = 64
VARIES = -2  # in place of a choice: the agent breaks a tie at random


def late_episode(episode_count: int) -> int:
    """By then exploration has ended. The next is no round number, so no save is due."""
    return (episode_count // 10**6 + 1) * 10**6 + 2


def stop_exploring(agent: Any, episode: int) -> None:
    """By the course's names alone. An agent that explores in another way goes on doing so."""
    for name, value in ("learning", False), ("epsilon", 0.0), ("episode", episode):
        if name in vars(agent):
            setattr(agent, name, value)
    for part in (agent, *vars(agent).values()):
        if hasattr(part, "state_dict") and hasattr(part, "eval"):
            part.eval()  # no dropout


def make_proof(asker: Asker, positions: Iterable[Position]) -> dict[str, np.ndarray]:
    answers = []
    distinct = {(position.cells.tobytes(), position.tile): position for position in positions}
    for position in list(distinct.values())[:POSITIONS]:
        choice, q = asker.choice_in(position), asker.values_in(position)
        is_only_best = q is not None and np.flatnonzero(q == q.max()).tolist() == [choice]
        if not is_only_best and any(asker.choice_in(position) != choice for _ in range(12)):
            choice = VARIES
        values = np.full(max(map(len, asker.actions)), np.nan)
        if q is not None:
            values[: len(q)] = q
        answers.append((position.cells.astype(np.int8), *position[1:], choice, values))
    names = "cells", "tiles", "tiles_left", "choices", "values"
    columns = zip(names, zip(*answers, strict=True), strict=True)
    return {f"proof/{name}": np.array(column) for name, column in columns}


def disagreement(asker: Asker, proof: dict[str, np.ndarray]) -> str:
    """How the agent differs from the one that was saved. Empty if it does not."""
    asked = other_choices = 0
    for i, choice in enumerate(proof["choices"].tolist()):
        cells = proof["cells"][i].reshape(asker.board.board.shape)
        position = Position(cells, int(proof["tiles"][i]), int(proof["tiles_left"][i]))
        if position.tiles_left > asker.board.max_tile_count:
            continue
        is_same_choice, saved = asker.choice_in(position) == choice, proof["values"][i]
        q = None if np.isnan(saved).all() else asker.values_in(position)
        if q is not None and not np.allclose(q, saved[: len(q)], 1e-3, 1e-3, equal_nan=True):
            worst = np.abs(q - saved[: len(q)]).argmax()
            return f"it gives Q = {q[worst]:.4g} where the saved agent gave {saved[worst]:.4g}"
        asked += choice != VARIES
        if choice != VARIES and not is_same_choice:  # it may only have explored
            choices = Counter(asker.choice_in(position) for _ in range(100))
            other_choices += choices.most_common(1)[0][0] != choice
    if other_choices > max(1, asked / 16):  # rounding, or a rare tie, may change a few
        return f"it makes another move in {other_choices} of {asked} saved positions"
    return ""


def check_game(run: Run, board: Any) -> None:
    is_solution = run.params.agent == "optimal"  # it holds only for the very same game
    for setting in GameSettings._fields if is_solution else ("N_row", "N_col", "tile_size"):
        saved = getattr(run.params, setting)
        if (actual := getattr(board, setting, saved)) != saved:
            raise InputError(
                f"{run.name} is for a game with {setting}={saved}, not {setting}={actual}"
            )


def check_attributes(agent: Any, run: Run) -> None:
    """The agent must have a place for each table and network that it began its training with."""
    for path, node in run.layout.items():
        attribute = path.removeprefix("strategy/")
        if node.get("from_the_start") and attribute != path and attribute not in vars(agent):
            difference = f"this {type(agent).__name__} has no {attribute}"
            raise refusal(run, difference, [code_needed(agent, run)])


def refusal(run: Run, difference: str, causes: list[str]) -> InputError:
    return InputError(
        f"{run.name} does not play as it did when it was saved: {difference}. {' '.join(causes)}"
    )


def code_needed(agent: Any, run: Run) -> str:
    saved = run.trained_by
    if saved.get("file"):
        return f"It needs the code that trained it, as it was then: agent_file={saved['file']}"
    if saved.get("class") not in (None, type(agent).__name__):
        return f"It needs the class that trained it, {saved['class']}."
    return "The agent's code is not the one that trained it: undo the edit, or train again."


@contextmanager
def game_kept(agent: Any, board: Any) -> Iterator[None]:
    """Afterwards the board and the episode are as they were, and the agent has read the board."""
    attributes, cells = dict(vars(board)), board.board.copy()
    episode = vars(agent).get("episode", 0)
    try:
        yield
    finally:
        vars(board).update(attributes)
        board.board[:] = cells
    stop_exploring(agent, episode)
    if board.cur_tile_type >= 0:
        agent.fn_read_state()


def install(agent: Any, run: Run, board: Any) -> None:
    """Into an agent that has just been through `fn_init`."""
    check_game(run, board)
    proof, asker = run.group("proof"), Asker(agent, board)
    with game_kept(agent, board), reading(run.name):
        asker.show(Position(np.full_like(board.board, -1), 0, board.max_tile_count))
        check_attributes(agent, run)
        lost = restore(agent, board, format1.upgraded(run, agent), ("strategy",))
        if run.agent:  # straight after training, what no file can hold is still at hand
            lost = borrow(lost, run.agent, agent)
        stop_exploring(agent, late_episode(run.params.episode_count))
        if difference := proof and disagreement(asker, proof):
            causes = [f"It could not restore {attribute_in(path)}." for path in lost]
            raise refusal(run, difference, run.not_kept or [*causes, code_needed(agent, run)])


def borrow(lost: list[str], original: Any, agent: Any) -> list[str]:
    """Copy these attributes where that can be done. Returns those that are still missing."""
    missing = []
    for path in lost:
        name = path.split("/")[1]
        links = {
            id(original): agent,
            id(vars(original).get("gameboard")): vars(agent).get("gameboard"),
        }
        try:
            setattr(agent, name, copy.deepcopy(getattr(original, name), links))
        except Exception:  # such as an open file
            missing.append(path)
    return missing


def load_strategy(agent: Any, run: Run, board: Any = None) -> None:
    """Now if there is a board, and again whenever the agent is given one."""
    if not run.group("strategy") and not run.layout:
        raise InputError(
            f"{run.name} holds only rewards: give the file that its agent saved, with its param_set"
        )

    def fn_init(gameboard: Any) -> None:
        type(agent).fn_init(agent, gameboard)
        install(agent, run, gameboard)

    if board is not None:
        check_game(run, board)
        fn_init(board)
    agent.fn_init = fn_init
