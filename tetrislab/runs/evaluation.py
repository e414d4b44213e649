"""How good a player is: by sampled games and, where the game is solvable, exactly."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from params import TABLES, Params
from tetrislab.game.batch import columns_of, deal_all, place_all
from tetrislab.game.rules import LOST, make_game
from tetrislab.planning.agreement import departure
from tetrislab.planning.exact import exact_return
from tetrislab.planning.graph import explore
from tetrislab.planning.solver import optimal_return
from tetrislab.runs.build import deal_from
from tetrislab.runs.intervals import interval_95
from tetrislab.runs.isolation import silenced
from tetrislab.runs.luck import luck_of_deals, without_luck
from tetrislab.runs.player import PlayedMove, Player
from tetrislab.runs.policies import Asked, ByChoices, ByValues, NoPolicy, Remembered
from tetrislab.runs.progress import progress_bar
from tetrislab.saving.positions import INVALID

MOVES_OF_A_TABLE, MOVES_OF_A_NETWORK = 3000, 300  # the real moves that every claim rests on
GAMES_AT_ONCE, REAL_GAMES = 2000, 100  # in a batch: side by side, and on the board
MOVES_LOGGED = 100_000


class Log:
    """What happened in sampled games: each result of a drop and, if wanted, the first moves."""

    def __init__(self, keeps_moves: bool) -> None:
        self.outcomes = Counter[int]()
        self.games = 0  # played before the present batch
        self.keeps_moves = keeps_moves
        self.moves: list[np.ndarray] = []  # in the form that runs/decisions.py takes

    def add(self, game: Any, turn: Any, reward: Any, tile: Any, action: Any, board: Any) -> None:
        """Many moves, as arrays. They may share one `game` or `turn`."""
        numbers = np.broadcast_arrays(self.games + game, turn, reward, tile, action)
        self.moves.append(np.column_stack([*numbers, board]).astype(np.int64))

    def end_batch(self, games: int) -> None:
        self.games += games
        self.keeps_moves &= sum(map(len, self.moves)) < MOVES_LOGGED


class Evaluation:
    """It begins with real games. `results` has what is known exactly, and `notes` why no more is.

    A `glance` takes few real moves, and seeks no exact value.
    """

    def __init__(self, player: Player, params: Params, glance: bool = False) -> None:
        self.player, self.params, self.game = player, params, make_game(params)
        self.results: dict[str, Any] = {}
        self.remarks: list[str] = []
        self.policy: Asked | Remembered | None = None  # for playing many games side by side
        self.knows_values = False  # of any position
        self.moves_seen = self.moves_not_best = 0
        deal_from(np.random.default_rng(0), player.board)
        count = MOVES_OF_A_TABLE if params.agent in TABLES else MOVES_OF_A_NETWORK
        self.real_moves = player.whole_games(count // 10 if glance else count)
        self.has_values = all(move.q is not None for move in self.real_moves)
        self.note(self.real_moves)
        if glance and not hasattr(player.agent, "action_values"):
            return  # its real games are as quick
        if difference := departure(params.game):
            self.remarks.append(f"No optimum or exact value: {difference}.")
            return
        if not glance and (optimum := optimal_return(params.game)) is not None:
            self.results["optimal_return"] = optimum
        self.find_policy()

    def note(self, moves: list[PlayedMove]) -> None:
        for move in moves if self.has_values else ():
            is_best = move.q is not None and move.q[move.action] == move.q.max()
            self.moves_seen += 1
            self.moves_not_best += move.action == INVALID or not is_best

    @property
    def is_greedy(self) -> bool:
        return self.has_values and not self.moves_not_best

    @property
    def notes(self) -> list[str]:
        if not self.has_values:
            why = f"Its play cannot be shown to be greedy: {self.player.why_no_values}."
        else:
            why = (
                f"Its play is not greedy: {self.moves_not_best:,} of {self.moves_seen:,} moves "
                "were not the best by fn_q_values. It may explore by more than self.epsilon."
            )
        return self.remarks if self.is_greedy else [why, *self.remarks]

    def find_policy(self) -> None:
        is_solvable, why = "optimal_return" in self.results, ""
        for way in [ByValues] * self.is_greedy + [ByChoices] * is_solvable:
            try:
                policy: Asked | Remembered = way(self.player, self.real_moves)
                if is_solvable:
                    policy = self.find_exact_return(policy)  # type: ignore[arg-type]
            except NoPolicy as error:
                why = why or str(error)
            except Exception as error:
                why = why or f"asking it about a position gave {error!r}"
            else:
                self.policy, self.knows_values = policy, way is ByValues
                return
        if is_solvable:
            self.remarks.append(
                f"The value is sampled, since the agent allows no exact one: {why}."
            )

    def find_exact_return(self, asked: Asked) -> Asked | Remembered:
        graph = explore(self.params.game)
        policy = asked if asked.counts_tiles else Remembered(asked, graph)
        self.results["exact_return"] = exact_return(graph, policy, asked.counts_tiles)
        return policy

    @property
    def knows_luck(self) -> bool:
        return self.knows_values and self.params.stochastic_prob > 0

    def as_good_as(self, games: int) -> int:
        """Fewer games will do where their luck is taken out. Each of those takes longer."""
        return games // 5 if self.knows_luck and "exact_return" not in self.results else games

    def sample(self, games: int, seed: int, progress: bool = False) -> dict[str, Any]:
        """The statistics of so many games."""
        try:
            returns, luck = self.play(games, seed, progress)
        except NoPolicy:  # it has met a position that asking cannot settle
            self.policy, self.knows_values = None, False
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

    def play(self, games: int, seed: int, progress: bool) -> np.ndarray:
        """Two rows: each game's return, and its luck. Training never uses this stream of tiles."""
        self.log = Log(keeps_moves="optimal_return" in self.results)
        rng, parts = np.random.default_rng([seed, 0xE7A1]), []
        deal_from(rng, self.player.board)
        step = GAMES_AT_ONCE if self.policy else REAL_GAMES
        bar = progress_bar(
            desc=f"playing {games:,} games",
            total=games * self.game.max_tile_count,  # a lost game's tiles all count as played
            bar_format="{l_bar}{bar}| [{elapsed}<{remaining}]",
            delay=1,
            leave=False,
            disable=not progress,
        )
        with bar, silenced():
            for start in range(0, games, step):
                count = min(step, games - start)
                if self.policy:
                    parts.append(self.side_by_side(count, rng, bar.update))
                else:
                    parts.append(self.real(count, bar.update))
                self.log.end_batch(count)
        return np.concatenate(parts, axis=1)

    def real(self, games: int, progress: Callable) -> tuple[np.ndarray, np.ndarray]:
        returns = np.zeros(games)
        for number in range(games):
            moves = list(self.player.game(with_values=self.has_values))
            self.note(moves)
            progress(self.game.max_tile_count)
            returns[number] = sum(move.reward for move in moves)
            self.log.outcomes.update(move.cleared for move in moves)
            if self.log.keeps_moves:
                rows = [(m.reward, m.position.tile, m.action) for m in moves]
                boards = columns_of(np.array([move.position.cells for move in moves]))
                rewards, tiles, actions = np.transpose(rows)
                self.log.add(number, np.arange(len(moves)), rewards, tiles, actions, boards)
        return returns, np.zeros(games)

    def side_by_side(
        self, games: int, rng: np.random.Generator, progress: Callable
    ) -> tuple[np.ndarray, np.ndarray]:
        game, log = self.game, self.log
        policy: Any = self.policy
        returns, luck = np.zeros(games), np.zeros(games)
        playing = np.arange(games)
        boards = np.zeros((games, game.N_col), np.int64)
        for turn in range(game.max_tile_count):
            tiles_left = game.max_tile_count - turn
            tiles = deal_all(game, np.full(len(playing), turn), rng.random(len(playing)))
            if self.knows_luck:
                values = policy.tile_values(boards, tiles_left)
                luck[playing] += luck_of_deals(game, values, tiles, turn)
            best = policy(boards, tiles, tiles_left)
            actions = np.where(best, rng.random(best.shape), -1).argmax(axis=1)  # ties at random
            before = boards.copy()
            cleared, rewards = place_all(game, boards, tiles, actions)
            if log.keeps_moves:
                log.add(playing, turn, rewards, tiles, actions, before)
            returns[playing] += rewards
            log.outcomes.update(dict(enumerate(np.bincount(cleared - LOST).tolist(), start=LOST)))
            progress(int(np.where(cleared == LOST, tiles_left, 1).sum()))
            playing, boards = playing[cleared != LOST], boards.compress(cleared != LOST, axis=0)
            if not len(playing):
                break
        return returns, luck
