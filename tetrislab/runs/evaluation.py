"""How good a greedy agent is: by sampled games and, where the game is solvable, exactly."""

import contextlib
from collections import Counter
from typing import Any

import numpy as np

from params import Params
from tetrislab.game.batch import deal_all, place_all
from tetrislab.game.rules import LOST, Game, drop_on_cells, make_game, shape_array, to_columns
from tetrislab.planning.agreement import departure
from tetrislab.planning.graph import Graph, explore
from tetrislab.planning.policy import Policy, exact_return
from tetrislab.planning.solver import optimal_return
from tetrislab.runs.comparing import interval_95
from tetrislab.runs.luck import Values, luck_of_deal, luck_of_deals, without_luck
from tetrislab.runs.policies import (
    Asked,
    Moves,
    NoPolicy,
    Remembered,
    from_batches,
    values_from_batches,
)
from tetrislab.runs.progress import progress_bar
from tetrislab.saving.greedy import Player

GAMES_AT_ONCE = 2000
MOVES_CHECKED = 300
MOVES_LOGGED = 100_000


class Log:
    """What happened in sampled games: each result of a drop and, if wanted, the first moves."""

    def __init__(self, keeps_moves: bool) -> None:
        self.outcomes = Counter[int]()
        self.games = 0  # played before the present batch
        self.keeps_moves = keeps_moves
        self.moves: list[np.ndarray] = []  # in the form that runs/mistakes.py takes

    def add(self, game: Any, turn: Any, reward: Any, tile: Any, action: Any, board: Any) -> None:
        """Many moves, as arrays. They may share one `turn`."""
        if self.keeps_moves:
            numbers = np.broadcast_arrays(self.games + game, turn, reward, tile, action)
            self.moves.append(np.column_stack([*numbers, board]).astype(np.int64))

    def end_batch(self, games: int) -> None:
        self.games += games
        self.keeps_moves &= sum(map(len, self.moves)) < MOVES_LOGGED


class Evaluation:
    """`results` has `optimal_return` and `exact_return`, or `notes` says why it has not."""

    def __init__(self, player: Player, params: Params) -> None:
        self.player, self.params = player, params
        self.results: dict[str, Any] = {}
        self.notes: list[str] = []
        self.policy: Policy | None = None  # for playing many games side by side
        self.values: Values | None = None  # for the luck of those games
        self.knows_luck = False
        player.board.tile_rng = np.random.default_rng(0)
        moves = player.play(MOVES_CHECKED)
        player.familiar += [
            position for position, _ in moves[:8] if len(player.actions[position.tile]) > 1
        ]
        self.is_greedy = player.is_greedy()
        if not self.is_greedy:
            self.notes.append(
                "Play is not shown to be greedy: the agent varies its move in every position "
                "tried. It still explores, or its values are all tied."
            )
        if fault := fault_in_values(player):
            self.notes.append(f"fn_q_values is not used: {fault}.")
        if difference := departure(params.game):
            self.notes.append(f"No optimum or exact value: {difference}.")
            return
        self.knows_luck = params.stochastic_prob > 0 and player.values() is not None
        if self.is_greedy and (policy := from_batches(player, moves)):
            self.policy = policy
            self.values = values_from_batches(player.agent, len(player.actions))
        if (optimum := optimal_return(params.game)) is not None:
            self.results["optimal_return"] = optimum
            if self.is_greedy:
                self.find_exact_return(explore(params.game), moves)
        elif self.is_greedy and not self.policy and params.agent == "table":
            self.find_policy(moves)

    def find_exact_return(self, graph: Graph, moves: Moves) -> None:
        if self.policy:
            self.results["exact_return"] = exact_return(graph, self.policy)
            return
        counts_tiles = self.counts_tiles(moves)
        for use_values in True, False:
            asked = Asked(self.player, use_values, counts_tiles)
            remembered = Remembered(asked, graph)
            try:
                asked.check(moves)
                policy = asked if counts_tiles else remembered
                self.results["exact_return"] = exact_return(graph, policy, counts_tiles)
            except NoPolicy as error:
                why = str(error)
            except Exception as error:
                why = f"asking it about a position gave {error!r}"
            else:
                if not counts_tiles:
                    self.policy, self.values = remembered, remembered.values
                return
        self.notes.append(f"The value is sampled, since the agent allows no exact one: {why}.")

    def find_policy(self, moves: Moves) -> None:
        """Compiled or not, a table then plays the same games for a seed."""
        with contextlib.suppress(Exception):  # then the agent plays on its board
            if not self.counts_tiles(moves):
                asked = Asked(self.player, use_values=True, counts_tiles=False)
                asked.check(moves)
                self.policy, self.values = asked, asked.values

    def counts_tiles(self, moves: Moves) -> bool:
        """Whether the agent looks at `tile_count`."""
        for position, _ in moves[:60]:
            self.player.set_up(position)
            del self.player.board.tile_count
            try:
                self.player.agent.fn_read_state()
                self.player.choose()
            except AttributeError:
                return True
        return False

    def as_good_as(self, games: int) -> int:
        """Fewer games will do where their luck is taken out. Each of those takes longer."""
        return games // 5 if self.knows_luck and "exact_return" not in self.results else games

    def play(self, games: int, seed: int, progress: bool) -> np.ndarray:
        """Two rows: each game's return, and its luck. Training never uses this stream of tiles."""
        self.log = log = Log(keeps_moves="optimal_return" in self.results)
        self.player.board.tile_rng = rng = np.random.default_rng([seed, 0xE7A1])
        game, step = make_game(self.params), GAMES_AT_ONCE if self.policy else 100
        values, parts = self.values if self.knows_luck else None, []
        bar = progress_bar(total=games, unit=" games", delay=1, leave=False, disable=not progress)
        with bar:
            for start in range(0, games, step):
                count = min(step, games - start)
                if self.policy:
                    parts.append(play_in_step(game, self.policy, values, count, rng, log))
                else:
                    parts.append(play_by_methods(self.player, self.knows_luck, count, log))
                log.end_batch(count)
                bar.update(count)
        return np.concatenate(parts, axis=1)

    def sample(self, games: int, seed: int, progress: bool = False) -> dict[str, Any]:
        """The statistics of so many games."""
        try:
            returns, luck = self.play(games, seed, progress)
        except NoPolicy:  # it has met a position in which the agent does not follow its values
            self.policy = None
            returns, luck = self.play(games, seed, progress)
        outcomes, most_rows = self.log.outcomes, self.params.tile_size
        corrected = without_luck(returns, luck)
        return {
            "games": games,
            "mean_return": float(corrected.mean()),
            "interval_95": interval_95(corrected),
            "luck_removed": bool((corrected != returns).any()),
            "raw_mean_return": float(returns.mean()),
            "raw_interval_95": interval_95(returns),
            "share_lost": outcomes[LOST] / games,
            "clears_per_game": {n: outcomes[n] / games for n in range(1, most_rows + 1)},
        }


def fault_in_values(player: Player) -> str:
    """What is wrong with the agent's `fn_q_values`. Empty if nothing is, or if it has none."""
    if not hasattr(player.agent, "fn_q_values"):
        return ""
    try:
        shape = np.shape(player.agent.fn_q_values())
    except NotImplementedError:
        return ""
    except AttributeError as error:
        return f"it gave {error!r}"
    count = len(player.actions[player.board.cur_tile_type])
    return "" if shape == (count,) else f"it gave the shape {shape} for {count} valid placements"


def play_in_step(
    game: Game,
    policy: Policy,
    values: Values | None,
    games: int,
    rng: np.random.Generator,
    log: Log,
) -> tuple[np.ndarray, np.ndarray]:
    """The returns and the luck of games played side by side."""
    returns, luck = np.zeros(games), np.zeros(games)
    playing = np.arange(games)
    boards = np.zeros((games, game.N_col), np.int64)
    for turn in range(game.max_tile_count):
        tiles = deal_all(game, np.full(len(playing), turn), rng.random(len(playing)))
        if values:
            luck[playing] += luck_of_deals(game, values, boards, tiles, turn)
        best = policy(boards, tiles, game.max_tile_count - turn)
        actions = np.where(best, rng.random(best.shape), -1).argmax(axis=1)  # ties at random
        before = boards.copy()
        cleared, rewards = place_all(game, boards, tiles, actions)
        log.add(playing, turn, rewards, tiles, actions, before)
        returns[playing] += rewards
        log.outcomes.update(dict(enumerate(np.bincount(cleared - LOST).tolist(), start=LOST)))
        playing, boards = playing[cleared != LOST], boards.compress(cleared != LOST, axis=0)
        if not len(playing):
            break
    return returns, luck


def play_by_methods(
    player: Player, knows_luck: bool, games: int, log: Log
) -> tuple[np.ndarray, np.ndarray]:
    """The same on the real board, through `fn_select_action`."""
    board, game = player.board, make_game(player.board)
    returns, luck, moves = np.zeros(games), np.zeros(games), []
    for number in range(games):
        board.fn_restart()
        while not board.gameover:
            if knows_luck:
                luck[number] += luck_of_deal(game, player)
            turn, tile, before = board.tile_count - 1, board.cur_tile_type, to_columns(board.board)
            action = player.choose()
            # Tried on a copy, since an edited reward need not tell what happened.
            shape = shape_array(board.tiles[board.cur_tile_type][board.tile_orientation])
            log.outcomes[drop_on_cells(board.board.copy(), shape, int(board.tile_x))[1]] += 1
            moves.append((number, turn, board.fn_drop(), tile, action, before))
        returns[number] = board.score
    log.add(*map(np.array, zip(*moves, strict=True)))
    return returns, luck
