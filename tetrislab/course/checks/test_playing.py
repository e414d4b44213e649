"""Checks of both agents: they play the game, with the right placements, on any computer."""

from dataclasses import replace

from tetrislab.course.checks.choices import chosen, listed
from tetrislab.course.checks.rig import Board, blame_a_lost_old_state
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.verdict import mistake


def test_plays(agent: Subject) -> None:
    """The agent plays the game."""
    board = Board(agent, replace(agent.preset, stochastic_prob=1), epsilon_scale=1)
    if agent.names_in("fn_select_action") in (set(), {"NotImplementedError"}):
        raise NotImplementedError("fn_select_action is empty")
    attempts = 0
    try:
        for _ in range(100):
            board.play_tile()
            attempts += board.attempts
    except LookupError as error:
        if agent.kind == "table":
            blame_a_lost_old_state(agent, f"that ended in {agent.describe(error)}")
        raise
    if not attempts and set(board.choices) == {(board.N_col // 2, 0)}:
        mistake(
            "the agent moves each tile to the placement that it chose.",
            "100 tiles were dropped where they spawned: fn_move was never called.",
            "the end of fn_select_action, and whether fn_turn calls it.",
        )


def test_valid_moves(agent: Subject) -> None:
    """Tiles are dropped only from valid placements."""
    for tile, valid in enumerate(agent.game.placements):
        if invalid := chosen(agent)[tile] - set(valid):
            mistake(
                "every tile is dropped from a valid placement that the agent chose.",
                f"tile {tile} was dropped after invalid choices: {listed(invalid)}. When fn_move "
                "refuses, the tile stays where it spawned, and the wrong action gets the credit.",
                "what fn_move returns, and which placements exist for each tile.",
            )


def test_all_placements(agent: Subject) -> None:
    """Every valid placement can be chosen."""
    for tile, valid in enumerate(agent.game.placements):
        if missing := set(valid) - chosen(agent)[tile]:
            mistake(
                f"the agent can choose each of the {len(valid)} valid placements of tile {tile}.",
                f"exploring or not, it never took {listed(missing)}.",
                "your list of actions, and how an action becomes a column and an orientation.",
            )


# The checks below are hints.


def test_other_settings(agent: Subject) -> None:
    """The agent runs with other settings, and on a board of another size."""
    rows, columns = agent.preset.N_row - 1, agent.preset.N_col + 1
    small = {"replay_buffer_size": 20, "batch_size": 3, "epsilon_scale": 5}
    other = replace(agent.preset, N_row=max(rows, agent.preset.tile_size), N_col=columns)
    for what, preset in [
        ("with a small buffer and batch_size=3", agent.preset),
        (f"on a board with {other.N_row} rows and {other.N_col} columns", other),
    ]:
        try:
            board = Board(agent, replace(preset, stochastic_prob=1), epsilon=0.3, **small)
            for _ in range(40):
                board.play_tile()
        except Exception as error:
            revisit = "sizes that are written as numbers, and not read from the settings."
            mistake(f"the agent also runs {what}.", agent.describe(error), revisit)


def test_portable(agent: Subject) -> None:
    """The agent needs nothing that only your computer has."""
    agent.verdict(f"{agent.kind}_books")  # a whole run, to see where it saves
    if notes := sorted(agent.surroundings.notes):
        revisit = "what your code assumes about the computer. The checks made up for it."
        mistake("the agent runs on any computer.", " ".join(notes), revisit)
