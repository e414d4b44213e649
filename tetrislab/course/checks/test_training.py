"""Checks of both agents: they learn to play the real game."""

import math
import random
from collections import Counter
from dataclasses import replace
from statistics import fmean, median
from typing import Any

from params import PRESETS, Params
from tetrislab.course.checks.choices import listed
from tetrislab.course.checks.dqn_log import takes_a_small_buffer
from tetrislab.course.checks.rig import Board
from tetrislab.course.checks.situations import (
    LIMIT,
    MID_GAME,
    Move,
    Placement,
    ScriptedGame,
    Situation,
)
from tetrislab.course.checks.subject import Subject
from tetrislab.course.checks.table_updates import ALPHA, ReplayedTable, UpdateRule
from tetrislab.course.checks.verdict import mistake, share_left
from tetrislab.course.checks.weights import weight_of

PUZZLES, PUZZLES_TO_SOLVE = 8, 6
WAIT = "The mark depends on whether it still learns, so it now trains. That may take a minute."


def puzzles(game: ScriptedGame) -> dict[Situation, set[Placement]]:
    """Boards on which most placements lose, with those that do not. No column suits most boards."""
    found: dict[Situation, set[Placement]] = {}
    suited: Counter[int] = Counter()
    for _ in range(20_000):
        situation = game.situation()
        placements = game.placements[situation.tile]
        safe = {p for p in placements if game.reward_of(situation, p) != game.loss_reward}
        columns = {x for x, _ in safe}
        if 0 < len(safe) <= len(placements) / 3 and all(suited[x] < PUZZLES / 2 for x in columns):
            found[situation] = safe
            suited.update(columns)
        if len(found) == PUZZLES:
            break
    return found


def solves_puzzles(agent: Subject, games: int, **arguments: Any) -> None:
    """Train on real games of one tile, which most placements lose. Each new try is longer."""
    for length in games, 2 * games, 4 * games:
        safe, board = puzzles(agent.game), Board(agent, **arguments)
        for situation in random.choices(list(safe), k=length):
            board.show(situation, board.max_tile_count)
            board.play_tile()
            board.finish_game()
        board.end_exploration()
        choices = {situation: board.ask(situation, board.max_tile_count) for situation in safe}
        lost = [situation for situation in safe if choices[situation] not in safe[situation]]
        if PUZZLES - len(lost) >= PUZZLES_TO_SOLVE:
            return
    mistake(
        f"after {length:,} games of one tile on {PUZZLES} boards, it survives on nearly all.",
        f"it still loses on {len(lost)} of them.",
        "the other failed checks, if there are any; then each step from a reward to a choice.",
        f"{lost[0]}\nIt takes {choices[lost[0]]} and loses. Safe is {listed(safe[lost[0]])}.",
    )


def final_return(agent: Subject, preset: Params) -> float:
    """Train a task at full length. Returns the mean return of the last tenth of the episodes."""
    board = Board(agent, preset, **vars(preset))
    try:
        while len(board.returns) < preset.episode_count:  # stop before the agent saves and exits
            board.play_tile()
            board.choices.clear()
    except SystemExit:
        pass
    return fmean(board.returns[-2 - preset.episode_count // 10 : -1])


def correct_return(preset: Params) -> float:
    """What the assignment's Q-learning gets in the last tenth of a task's episodes."""
    game, total, last = ScriptedGame(preset), 0, preset.episode_count // 10 + 1
    real, table = game.real, ReplayedTable(UpdateRule(preset.alpha, preset.gamma), game.placements)

    def situation() -> Situation:
        return Situation(tuple(map(tuple, real.board.astype(int).tolist())), real.cur_tile_type)

    for episode in range(preset.episode_count):
        real.fn_restart()
        while not real.gameover:
            row = table.row(before := situation())
            least = min(row.values()) if random.random() < preset.epsilon else max(row.values())
            choice = random.choice([placement for placement in row if row[placement] >= least])
            real.fn_move(*choice)
            reward = real.fn_drop()
            ending = LIMIT if real.gameover else MID_GAME  # the update is the same after a loss
            table.update(Move(before, reward, situation(), ending, choice=choice))
            total += reward if episode >= preset.episode_count - last else 0
    return total / last


def least_return(preset: Params, good_return: float) -> float:
    """An agent has learned if it gets halfway from random play to a good return."""
    at_random = correct_return(replace(preset, epsilon=1, episode_count=2000))
    is_too_short = good_return < at_random + 30  # for a correct agent to stand out
    return -math.inf if is_too_short else (at_random + good_return) / 2


def trains(agent: Subject, preset: Params, good_return: float, tries: int = 3) -> None:
    least, results = least_return(preset, good_return), []
    for _ in range(tries):
        results.append(final_return(agent, preset))
        if results[-1] >= least:
            return
    mistake(
        f"with the settings of task {preset.task}, the mean return rises to at least {least:.0f} "
        f"within {preset.episode_count:,} episodes. That is halfway from random to good play.",
        f"training ended with {', then '.join(f'{result:.0f}' for result in results)}.",
        "the other failed checks and the hints.",
    )


def departs_far(agent: Subject) -> bool:
    """Such an agent must learn whole games to keep its points. Others need only the puzzles."""
    names = [name for name in agent.checks if weight_of(name).cost and "_trains" not in name]
    return share_left([agent.verdict(name) for name in names if not agent.passes(name)]) <= 0.75


def trains_like_a_table(table: Subject, task: str) -> None:
    trains(table, PRESETS[task], median(correct_return(PRESETS[task]) for _ in range(3)))


def test_table_trains(table: Subject) -> None:
    """Training works."""
    solves_puzzles(table, games=300, alpha=ALPHA, epsilon=0)
    if departs_far(table):
        trains_like_a_table(table, "1a")


def test_table_trains_1b(table: Subject) -> None:
    """Task 1b trains at full length."""
    trains_like_a_table(table, "1b")


def test_table_trains_1c(table: Subject) -> None:
    """Task 1c trains at full length."""
    trains_like_a_table(table, "1c")


def test_dqn_trains(dqn: Subject) -> None:
    """Training works."""
    takes_a_small_buffer(dqn)
    quick = {"alpha": 0.004, "sync_target_episode_count": 20}
    size = 4 * dqn.preset.batch_size + 100
    solves_puzzles(dqn, size + 300, replay_buffer_size=size, epsilon_scale=size + 300, **quick)
    is_the_courses = (dqn.preset.N_row, dqn.preset.N_col, dqn.preset.tile_size) == (4, 4, 2)
    if not (departs_far(dqn) and is_the_courses):
        return  # a good return is known only for the course's game
    dqn.report(notice=WAIT)
    # Short games acquit most agents within seconds. Only the task's own settings can fail one.
    short = replace(dqn.preset, max_tile_count=8, stochastic_prob=1, episode_count=1300)
    short = replace(short, epsilon_scale=800, replay_buffer_size=1000, **quick)
    if final_return(dqn, short) < least_return(short, good_return=20):
        episodes = min(int(1.2 * dqn.preset.epsilon_scale), dqn.preset.episode_count)
        trains(dqn, replace(dqn.preset, episode_count=episodes), good_return=0, tries=1)


def test_dqn_trains_2a(dqn: Subject) -> None:
    """Task 2a trains at full length."""
    trains(dqn, dqn.preset, good_return=0)
