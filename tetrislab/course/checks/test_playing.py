"""Checks of both agents: they play the game, with the right placements, on any computer."""

from dataclasses import replace
from statistics import mode

from tetrislab.course.checks.choices import chosen, explores, greedy_table, listed
from tetrislab.course.checks.dqn_anatomy import greedy_dqn
from tetrislab.course.checks.rig import Board, falls_back_at_random
from tetrislab.course.checks.situations import LIMIT
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.verdict import mistake


def blame_a_lost_old_state(table: Subject, happened: str) -> None:
    """After a failure, name this cause of it if the agent has it: the board invites it."""
    board, given = Board(table, as_played=True), []
    try:
        board.agent.fn_reinforce = lambda old_state, *_, **__: given.append(repr(old_state))
        (board.scripted,) = table.game.script([table.game.situation()], [1], LIMIT)
        board.show(board.scripted.situation, board.max_tile_count)
        before = repr(board.agent.state)
        board.play_tile()
        after = repr(board.agent.state)
    except Exception:  # it has no fn_reinforce or state like the course's
        return
    if after != before and given == [after]:
        mistake(
            "fn_reinforce gets the state from before the drop as old_state.",
            f"it got the state from after the drop, and {happened}",
            "fn_turn. fn_drop calls fn_read_state, so keep the old state before the drop. "
            "If fn_read_state changes the state in place, keep a copy.",
        )


def test_plays(agent: Subject) -> None:
    """The agent plays the game."""
    board = Board(agent, replace(agent.preset, stochastic_prob=1), as_played=True, epsilon_scale=1)
    if agent.names_in("fn_select_action") in (set(), {"NotImplementedError"}):
        raise NotImplementedError("fn_select_action is empty")
    attempts = 0
    try:
        for _ in range(100):
            board.play_tile()
            attempts += len(board.attempts)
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
    """The agent chooses only valid placements."""
    if falls_back_at_random(agent):
        credit = " The refused action gets the reward." if agent.kind == "table" else ""
        mistake(
            "a greedy agent takes the best of the valid placements.",
            f"it chooses an invalid one, and moves at random when fn_move refuses that.{credit}",
            "which actions you choose among. The action that is updated must be the one made.",
        )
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
            if not explores(agent):  # then only its greedy moves show what it can choose
                agent.needs(f"{agent.kind}_greedy")
            mistake(
                f"the agent can choose each of the {len(valid)} valid placements of tile {tile}.",
                f"exploring or not, it never took {listed(missing)}.",
                "your list of actions, and how an action becomes a column and an orientation.",
            )


# The checks below are hints.


def test_q_values(agent: Subject) -> None:
    """fn_q_values agrees with the agent's greedy moves."""
    if agent.names_in("fn_q_values") in (None, set(), {"NotImplementedError"}):
        return  # it is optional
    agent.needs(f"{agent.kind}_greedy", f"{agent.kind}_valid_moves", f"{agent.kind}_all_placements")
    board = greedy_table(agent) if agent.kind == "table" else greedy_dqn(agent)
    for situation in [agent.game.situation(tile) for tile in [*agent.game.tiles] * 5]:
        for _ in range(situation.tile):  # so that the best is not always the first
            board.lose(situation)
        board.pay(situation, 10)
        taken, valid = (
            mode(board.ask(situation) for _ in range(5)),
            agent.game.placements[situation.tile],
        )
        q = [float(value) for value in board.agent.fn_q_values()]
        if len(q) != len(valid) or q[valid.index(taken)] < max(q):
            mistake(
                f"it gives one Q for each of {', '.join(map(str, valid))}, in this order.",
                f"it gave {[round(value, 3) for value in q]}, but the agent took {taken}.",
                "the order of fn_q_values: by orientation, then from the left. `watch=1` needs it.",
            )


def test_other_settings(agent: Subject) -> None:
    """The agent runs with other settings, and on a board of another size."""
    rows, columns = agent.preset.N_row - 1, agent.preset.N_col + 1
    small: dict = {"replay_buffer_size": 20, "batch_size": 3, "epsilon_scale": 5}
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
