"""The bodies of the checks that apply to both agents."""

import random
from collections import Counter
from dataclasses import replace
from statistics import fmean
from typing import Any

from params import Params
from tetrislab.course.checks.rig import LIMIT, Board, Game, Placement, Situation
from tetrislab.course.checks.subject import Subject, experiment, mistake

ALWAYS_EXPLORING = {"epsilon": 1, "epsilon_scale": 10**9}
PUZZLES, PUZZLES_TO_SOLVE = 8, 6


@experiment
def game_of(subject: Subject) -> Game:
    return Game(subject.preset)


def is_empty(method: Any) -> bool:
    """Whether a method does nothing but pass or raise NotImplementedError."""
    return hasattr(method, "__code__") and set(method.__code__.co_names) <= {"NotImplementedError"}


def listed(placements: Any) -> str:
    return "(x, orientation) = " + ", ".join(map(str, sorted(placements)))


def shares(counts: Counter[Placement]) -> str:
    parts = [f"{placement}: {n / counts.total():.0%}" for placement, n in sorted(counts.items())]
    return f"by (x, orientation), {', '.join(parts)}"


def is_uneven(counts: list[int]) -> bool:
    """A chi-squared test. Equal chances fail it less than once in ten million times."""
    mean, freedom = fmean(counts), len(counts) - 1
    return sum((count - mean) ** 2 for count in counts) > mean * (freedom + 8 * freedom**0.5 + 25)


def plays(subject: Subject) -> None:
    board = Board(subject, replace(subject.preset, stochastic_prob=1))
    if is_empty(getattr(subject.cls, "fn_select_action", None)):
        raise NotImplementedError("fn_select_action is empty")
    attempts = 0
    for _ in range(100):
        board.play_tile()
        attempts += board.attempts
    if not attempts and set(board.choices) == {(board.N_col // 2, 0)}:
        mistake(
            "the agent moves each tile to the placement that it chose.",
            "100 tiles were dropped where they spawned: fn_move was never called.",
            "the end of fn_select_action, and whether fn_turn calls it.",
        )


def tally(board: Board, situation: Situation, each: int) -> Counter[Placement]:
    """Many choices in one situation: `each` for every valid placement."""
    placements = game_of(board.subject).placements[situation.tile]
    return Counter(board.ask(situation) for _ in range(each * len(placements)))


@experiment
def explored(subject: Subject) -> list[Counter[Placement]]:
    """For each tile, what an agent that always explores chooses. One placement has paid before."""
    game, board = game_of(subject), Board(subject, **ALWAYS_EXPLORING)
    situations = [game.situation(tile) for tile in game.tiles]
    for situation in situations:
        board.play(game.script([situation], [10], LIMIT))
    # The first tile has orientations of two widths, so a slight unevenness shows there.
    return [tally(board, one, each=120 if one.tile else 650) for one in situations]


def wrong_share(board: Board, situation: Situation, epsilon: float) -> float | None:
    """The share of choices that are not the best one, unless `epsilon` and luck explain it."""
    draws, at_random = 800, explored(board.subject)[situation.tile]
    counts = Counter(board.ask(situation) for _ in range(draws))
    chances = {p: at_random[p] / at_random.total() * (len(at_random) > 1) for p in counts}
    best = max(counts, key=lambda p: counts[p] / draws - epsilon * chances[p])
    share, expected = 1 - counts[best] / draws, epsilon * (1 - chances[best])
    deviation = (expected * (1 - expected) / draws) ** 0.5
    return share if abs(share - expected) > 5.5 * deviation + 0.02 else None


def moves_are_valid(subject: Subject, chosen: list[set[Placement]]) -> None:
    for tile, valid in enumerate(game_of(subject).placements):
        if invalid := chosen[tile] - set(valid):
            mistake(
                "every tile is dropped from a valid placement that the agent chose.",
                f"tile {tile} was dropped after invalid choices: {listed(invalid)}. When fn_move "
                "refuses, the tile stays where it spawned, and the wrong action gets the credit.",
                "what fn_move returns, and which placements exist for each tile.",
            )


def reaches_all(subject: Subject, chosen: list[set[Placement]]) -> None:
    for tile, valid in enumerate(game_of(subject).placements):
        if missing := set(valid) - chosen[tile]:
            mistake(
                f"the agent can choose each of the {len(valid)} valid placements of tile {tile}.",
                f"exploring or not, it never took {listed(missing)}.",
                "your list of actions, and how an action becomes a column and an orientation.",
            )


def explores_everywhere(subject: Subject, chosen: list[set[Placement]]) -> None:
    """Judged on the placements that the agent has: other checks say whether those are right."""
    for tile, counts in enumerate(explored(subject)):
        expected = f"exploration takes each placement of tile {tile} equally often."
        own = chosen[tile] & set(game_of(subject).placements[tile])
        if skipped := own - set(counts):
            revisit = "the ends of your random ranges: libraries differ on whether the last counts."
            mistake(expected, f"with epsilon=1 it never took {listed(skipped)}.", revisit)
        fair = sum(counts[placement] for placement in own) / max(len(own), 1)
        if not all(0.4 * fair < counts[placement] < 2 * fair for placement in own):
            revisit = "what happens to a random draw that is not a valid placement."
            mistake(expected, f"it is far from uniform: {shares(counts)}.", revisit)


def explores_evenly(subject: Subject) -> None:
    for tile, counts in enumerate(explored(subject)):
        if is_uneven(list(counts.values())):
            mistake(
                f"each placement of tile {tile} is equally likely.",
                f"exploration is slightly uneven: {shares(counts)}.",
                "drawing an orientation first and a column second is not uniform over placements.",
            )


def runs_with_other_settings(subject: Subject) -> None:
    rows, columns = subject.preset.N_row - 1, subject.preset.N_col + 1
    small = {"replay_buffer_size": 20, "batch_size": 3, "epsilon_scale": 5}
    other = replace(subject.preset, N_row=max(rows, subject.preset.tile_size), N_col=columns)
    for what, preset in [
        ("with a small buffer and batch_size=3", subject.preset),
        (f"on a board with {other.N_row} rows and {other.N_col} columns", other),
    ]:
        try:
            board = Board(subject, replace(preset, stochastic_prob=1), epsilon=0.3, **small)
            for _ in range(40):
                board.play_tile()
        except Exception as error:
            revisit = "sizes that are written as numbers, and not read from the settings."
            mistake(f"the agent also runs {what}.", subject.describe(error), revisit)


def needs_no_help(subject: Subject) -> None:
    if notes := sorted(subject.surroundings.notes):
        revisit = "what your code assumes about the computer. The checks made up for it."
        mistake("the agent runs on any computer.", " ".join(notes), revisit)


def puzzles(game: Game) -> dict[Situation, set[Placement]]:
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


def solves_puzzles(subject: Subject, games: int, **arguments: float) -> None:
    """Train on real games of one tile, which most placements lose. Bad luck gets two more tries."""
    game = game_of(subject)
    for _ in range(3):
        safe, board = puzzles(game), Board(subject, **arguments)
        for situation in random.choices(list(safe), k=games):
            board.show(situation, board.max_tile_count)
            board.play_tile()
            board.finish_game()
        board.end_exploration(game)
        choices = {situation: board.ask(situation) for situation in safe}
        lost = [situation for situation in safe if choices[situation] not in safe[situation]]
        if PUZZLES - len(lost) >= PUZZLES_TO_SOLVE:
            return
    mistake(
        f"after {games} games of one tile on {PUZZLES} boards, it survives on nearly all of them.",
        f"it still loses on {len(lost)} of them. Two more trainings were poor too.",
        "the other failed checks, if there are any; then each step from a reward to a choice.",
        f"{lost[0]}\nIt takes {choices[lost[0]]} and loses. Safe is {listed(safe[lost[0]])}.",
    )


def final_return(subject: Subject, preset: Params) -> float:
    """Train a task at full length. Returns the mean return of the last tenth of the episodes."""
    board = Board(subject, preset, **vars(preset))
    try:
        while len(board.returns) < preset.episode_count:  # stop before the agent saves and exits
            board.play_tile()
            board.choices.clear()
    except SystemExit:
        pass
    return fmean(board.returns[-2 - preset.episode_count // 10 : -1])


def random_return(preset: Params) -> float:
    game, total = Game(preset), 0
    game.real.stochastic_prob = preset.stochastic_prob
    for _ in range(300):
        game.real.fn_restart()
        while not game.real.gameover:
            game.real.fn_move(*random.choice(game.placements[game.real.cur_tile_type]))
            total += game.real.fn_drop()
    return total / 300


def trains(subject: Subject, preset: Params, good_return: float) -> None:
    """In one of three trainings, the agent must get halfway from random play to `good_return`."""
    at_random, results = random_return(preset), []
    least = (at_random + good_return) / 2
    if good_return < at_random + 30:
        return  # this task is too short for a correct agent to stand out
    for _ in range(3):
        results.append(final_return(subject, preset))
        if results[-1] >= least:
            return
    mistake(
        f"a training of {preset.episode_count:,} games of {preset.max_tile_count} tiles ends with "
        f"a mean return of at least {least:.0f}. Random play gets {at_random:.0f}.",
        f"three trainings ended with {', '.join(f'{result:.0f}' for result in results)}.",
        "the other failed checks and the hints.",
    )
