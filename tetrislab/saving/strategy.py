"""Loads a saved strategy into any agent, and makes sure that it plays as it did when it was saved.

A file's *proof* is some positions from the agent's games, with its choices and any values.
"""

from typing import Any

import numpy as np

from tetrislab.errors import InputError
from tetrislab.game.tiles import GameSettings
from tetrislab.saving import format1
from tetrislab.saving.greedy import LATE, Player, Position, game_kept
from tetrislab.saving.runfile import Run
from tetrislab.saving.snapshot import reading, restore

POSITIONS = 64
VARIES = -2  # in place of a choice: the agent breaks a tie at random


def make_proof(player: Player) -> dict[str, np.ndarray]:
    """`player` is greedy."""
    played = {(p.cells.tobytes(), p.tile): p for p, _ in player.play(2 * POSITIONS)}
    steady: list[tuple[Position, int]] = []
    tied: list[tuple[Position, int]] = []  # a choice among ties proves nothing, so these go last
    for position in played.values():
        if len(steady) == POSITIONS:
            break
        if (choice := player.steady_choice(position, asks=8)) is None:
            tied.append((position, VARIES))
        else:
            steady.append((position, choice))
    positions, choices = zip(*(steady + tied)[:POSITIONS], strict=True)
    values = np.full((len(positions), max(map(len, player.actions))), np.nan)
    for row, position in zip(values, positions, strict=True):
        if (q := player.values_in(position)) is not None:
            row[: len(q)] = q
    return {
        "proof/cells": np.array([position.cells for position in positions], np.int8),
        "proof/tiles": np.array([position.tile for position in positions]),
        "proof/tiles_left": np.array([position.tiles_left for position in positions]),
        "proof/choices": np.array(choices),
        "proof/values": values,
    }


def cells_in(proof: dict[str, np.ndarray], player: Player) -> np.ndarray:
    board = player.board.board
    return proof["cells"].astype(board.dtype).reshape(-1, *board.shape)


def disagreement(player: Player, proof: dict[str, np.ndarray]) -> str:
    """How the player differs from the agent that was saved. Empty if it does not."""
    rows = zip(
        cells_in(proof, player), proof["tiles"].tolist(), proof["tiles_left"].tolist(), strict=True
    )
    asked = other_choices = 0
    for row, choice, saved in zip(rows, proof["choices"], proof["values"], strict=True):
        position = Position(*row)
        if position.tiles_left > player.board.max_tile_count:
            continue
        q = None if np.isnan(saved).all() else player.values_in(position)
        if q is not None and not np.allclose(q, saved[: len(q)], 1e-3, 1e-3, equal_nan=True):
            worst = np.abs(q - saved[: len(q)]).argmax()
            return f"it gives Q = {q[worst]:.4g} where the saved agent gave {saved[worst]:.4g}"
        if choice != VARIES:
            asked += 1
            other_choices += player.choice_in(position) != choice
    if other_choices > max(1, asked / 16):  # rounding, or a rare tie, may change a few
        return f"it makes another move in {other_choices} of {asked} saved positions"
    return ""


def check_game(run: Run, name: str, board: Any) -> None:
    is_solution = run.params.agent == "optimal"  # it holds only for the very same game
    for setting in GameSettings._fields if is_solution else ("N_row", "N_col", "tile_size"):
        saved, actual = getattr(run.params, setting), getattr(board, setting)
        if saved != actual:
            raise InputError(f"{name} is for a game with {setting}={saved}, not {setting}={actual}")


def check_attributes(agent: Any, run: Run, name: str) -> None:
    """The agent must have a place for each table and network that it began its training with."""
    for path, node in run.layout.items():
        attribute = path.removeprefix("strategy/")
        if node.get("from_the_start") and attribute != path and attribute not in vars(agent):
            raise refusal(name, f"this {type(agent).__name__} has no {attribute}", agent, run, [])


def install(agent: Any, run: Run, name: str, board: Any) -> None:
    """Into an agent that has just been through `fn_init`."""
    check_game(run, name, board)
    proof, player = run.group("proof"), Player(agent, board)
    with game_kept(agent, board), reading(name):
        player.set_up(Position(np.full_like(board.board, -1), 0, board.max_tile_count))
        agent.fn_read_state()
        check_attributes(agent, run, name)
        lost = restore(agent, board, format1.upgraded(run, agent), ("strategy",))
        if proof:
            openings = zip(cells_in(proof, player)[:8], proof["tiles"][:8].tolist(), strict=True)
            player.familiar += [Position(*pair, board.max_tile_count) for pair in openings]
        player.stop_exploring()
        if difference := proof and disagreement(player, proof):
            raise refusal(name, difference, agent, run, lost)
        if "episode" in vars(agent):  # as early as it can be, since fn_turn counts on from there
            for episode in 0, 1, LATE:
                agent.episode = episode
                if hasattr(agent, "learning") or player.is_steady():
                    break


def refusal(name: str, difference: str, agent: Any, run: Run, lost: list[str]) -> InputError:
    cls, saved = type(agent), run.trained_by
    if saved.get("file"):
        cause = f"It needs the code that trained it, as it was then: agent_file={saved['file']}"
    elif saved.get("class", cls.__name__) != cls.__name__:
        cause = f"It needs the class that trained it, {saved['class']}"
    else:
        cause = "The agent's code is not the one that trained it: undo the edit, or train again"
    if lost:
        cause += f". It could not restore {', '.join(lost)}"
    return InputError(f"{name} does not play as it did when it was saved: {difference}. {cause}")


def load_strategy(agent: Any, run: Run, name: str, board: Any = None) -> None:
    """Now if there is a board, and again whenever the agent is given one."""
    if not run.group("strategy") and not run.layout:
        raise InputError(
            f"{name} holds only rewards: give the file that its agent saved, with its param_set"
        )

    def fn_init(gameboard: Any) -> None:
        type(agent).fn_init(agent, gameboard)
        install(agent, run, name, gameboard)

    if board is not None:
        check_game(run, name, board)
        fn_init(board)
    agent.fn_init = fn_init
