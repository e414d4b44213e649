"""An agent's greedy policy as a function of many positions, for exact values and quick games.

It comes from `action_values`, or from asking about each position. Either is used only if it agrees
with the agent's real moves.
"""

import contextlib
from collections import defaultdict
from typing import Any

import numpy as np

from tetrislab.compiling.asking import CompiledAsker
from tetrislab.compiling.rewriting import NotCompilable
from tetrislab.game.batch import cells_of, with_every_tile
from tetrislab.game.rules import make_game, to_columns
from tetrislab.planning.graph import Graph
from tetrislab.planning.policy import Policy
from tetrislab.runs.luck import Values
from tetrislab.saving.greedy import INVALID, Player, Position, without_look_ahead

Moves = list[tuple[Position, int]]
MAX_ASKS = 200_000  # of an agent that counts the tiles, which must be asked anew on every turn


class NoPolicy(Exception):
    """The agent's choices cannot be known exactly. The message says why."""


def from_batches(player: Player, moves: Moves) -> Policy | None:
    """From the optional method `action_values`, of which the agent takes the first best."""
    values_of = getattr(player.agent, "action_values", None)
    if values_of is None:
        return None
    for (cells, tile, tiles_left), action in moves:
        if values_of(to_columns(cells)[None], np.array([tile]), tiles_left).argmax() != action:
            return None

    def policy(boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        q = values_of(boards, tiles, tiles_left)
        return np.arange(q.shape[1]) == q.argmax(axis=1, keepdims=True)

    return policy


def values_from_batches(agent: Any, n_tiles: int) -> Values:
    def values(boards: np.ndarray, tiles_left: int) -> np.ndarray:
        with without_look_ahead(agent):
            q = agent.action_values(*with_every_tile(boards, n_tiles), tiles_left)
        return q.max(axis=1).reshape(-1, n_tiles)

    return values


class Asked:
    """The policy found by showing the agent one position at a time."""

    def __init__(self, player: Player, use_values: bool, counts_tiles: bool) -> None:
        self.player, self.game = player, make_game(player.board)
        self.use_values, self.counts_tiles = use_values, counts_tiles
        self.asks = self.ties = 0
        self.compiled: CompiledAsker | None = None
        if use_values and player.compiling != "no" and hasattr(player.agent, "fn_q_values"):
            with contextlib.suppress(NotCompilable):
                self.compiled = CompiledAsker(player, player.compiling == "if cached")

    def __call__(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        return self.answers(boards, tiles, tiles_left)[0]

    def values(self, boards: np.ndarray, tiles_left: int) -> np.ndarray:
        each, tiles = with_every_tile(boards, self.game.n_tiles)
        if self.compiled:
            _, best_q = self.answers(each, tiles, tiles_left)
        else:  # here its choices would double the time
            pairs = zip(cells_of(each, self.game.N_row), tiles.tolist(), strict=True)
            rows = (self.player.values_in(Position(*pair, tiles_left)) for pair in pairs)
            best_q = np.array([0 if q is None else q.max() for q in rows])
        return best_q.reshape(len(boards), -1)

    def answers(
        self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """[i, action]: whether the agent may take it. And [i]: its Q, or 0 unless `use_values`."""
        self.asks += len(tiles)
        if self.counts_tiles and self.asks > MAX_ASKS:
            raise NoPolicy("it counts the tiles, so there are too many positions to ask about")
        cells = cells_of(boards, self.game.N_row)
        if self.use_values:
            return self.by_values(cells, tiles, tiles_left)
        return self.by_choices(cells, tiles, tiles_left), np.zeros(len(tiles))

    def show(self, position: Position) -> None:
        self.player.set_up(position)
        if not self.counts_tiles:
            del self.player.board.tile_count  # so that a look at it cannot go unnoticed
        self.player.agent.fn_read_state()

    def values_and_choices(
        self, cells: np.ndarray, tiles: np.ndarray, tiles_left: int
    ) -> tuple[np.ndarray, np.ndarray]:
        player, game = self.player, self.game
        if self.compiled:
            q, placements = self.compiled(cells, tiles, tiles_left)
            is_chosen = (game.placements[tiles, :, :2] == placements[:, None]).all(axis=2)
            return q, np.where(is_chosen.any(axis=1), is_chosen.argmax(axis=1), INVALID)
        q, choices = np.full((len(tiles), game.max_actions), -np.inf), np.zeros(len(tiles), int)
        for i, tile in enumerate(tiles.tolist()):
            self.show(Position(cells[i], tile, tiles_left))
            if (values := player.values()) is None:
                raise NoPolicy("it gives no values")
            q[i, : len(values)], choices[i] = values, player.choose()
        return q, choices

    def by_values(
        self, cells: np.ndarray, tiles: np.ndarray, tiles_left: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """All that have the best value, and that value. The agent must take any one of them."""
        try:
            q, choices = self.values_and_choices(cells, tiles, tiles_left)
        except NotCompilable:
            self.compiled = None
            q, choices = self.values_and_choices(cells, tiles, tiles_left)
        best = q == q.max(axis=1, keepdims=True)
        if INVALID in choices or not best[range(len(best)), choices].all():
            raise NoPolicy("its moves are not the best of its fn_q_values")
        for i in np.flatnonzero(best.sum(axis=1) > 1)[: 3 - self.ties]:
            self.ties += 1
            tied = np.flatnonzero(best[i])
            position = Position(cells[i], int(tiles[i]), tiles_left)
            taken = [self.player.choice_in(position) for _ in range(60 * len(tied))]
            counts = np.bincount(taken, minlength=best.shape[1])[tied]
            if not (counts.min() > 22 and counts.sum() == len(taken)):  # 60 each, on average
                raise NoPolicy("it does not break ties evenly")
        return best, q.max(axis=1)

    def by_choices(self, cells: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        best = np.zeros((len(tiles), self.game.max_actions), bool)
        for row, board, tile in zip(best, cells, tiles.tolist(), strict=True):
            position, choices = Position(board, tile, tiles_left), set()
            for _ in range(12 if self.asks < 1000 else 2):
                self.show(position)
                choices.add(self.player.choose())
            if len(choices) > 1 or INVALID in choices:
                raise NoPolicy("it chooses at random in some positions, as among ties")
            row[choices.pop()] = True
        return best

    def check(self, moves: Moves) -> None:
        by_turn = defaultdict(list)
        for position, action in moves:
            by_turn[position.tiles_left if self.counts_tiles else 1].append((position, action))
        for tiles_left, some in by_turn.items():
            boards = np.array([to_columns(position.cells) for position, _ in some])
            best = self(boards, np.array([position.tile for position, _ in some]), tiles_left)
            if not all(row[action] for row, (_, action) in zip(best, some, strict=True)):
                raise NoPolicy("its choices depend on more than the position")


class Remembered:
    """The policy of an agent that does not count the tiles. Each position is asked about once."""

    def __init__(self, asked: Asked, graph: Graph) -> None:
        self.asked, self.boards = asked, graph.boards
        self.best = np.zeros(graph.following.shape, bool)  # [board, tile, action]
        self.best_q = np.zeros(graph.following.shape[:2])
        self.known = np.zeros(graph.following.shape[:2], bool)

    def __call__(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        numbers = self.boards.numbers(boards)
        if (new := ~self.known[numbers, tiles]).any():
            states = numbers[new], tiles[new]
            answers = self.asked.answers(boards[new], tiles[new], tiles_left)
            self.best[states], self.best_q[states] = answers
            self.known[states] = True
        return self.best[numbers, tiles]

    def values(self, boards: np.ndarray, _: int) -> np.ndarray:
        """0 for a position that it has not been asked about."""
        return self.best_q[self.boards.numbers(boards)]
