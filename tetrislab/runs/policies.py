"""An agent's choices as a function of many positions, for exact values and quick games.

The agent is asked position by position. That is used only if it agrees with the agent's real games.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from tetrislab.game.batch import cells_of, columns_of, with_every_tile
from tetrislab.game.rules import make_game
from tetrislab.planning.graph import Graph
from tetrislab.runs.player import PlayedMove, Player
from tetrislab.saving.positions import INVALID, Position, set_up

MAX_ASKS = 200_000  # of an agent that counts the tiles, which must be asked anew on every turn
TIES_TRIED = 3


class NoPolicy(Exception):
    """The agent's choices cannot be known from the position. The message says why."""


def counts_tiles(player: Player, moves: list[PlayedMove]) -> bool:
    """Whether the agent looks at `tile_count`."""
    for move in moves[:60]:
        player.show(move.position)
        del player.board.tile_count
        try:
            player.agent.fn_read_state()
            player.choose()
        except AttributeError:
            return True
    return False


def allows(best: np.ndarray, actions: list[int]) -> bool:
    return INVALID not in actions and bool(best[range(len(best)), actions].all())


class Asked:
    """Called with boards, tiles and the tiles left, it gives [i, action]: may the agent take it?"""

    def __init__(self, player: Player, moves: list[PlayedMove]) -> None:
        self.player, self.game = player, make_game(player.board)
        self.counts_tiles = counts_tiles(player, moves)
        self.asks = 0
        by_turn = defaultdict(list)
        for move in moves:
            by_turn[move.position.tiles_left if self.counts_tiles else 1].append(move)
        for tiles_left, some in by_turn.items():
            boards = columns_of(np.array([move.position.cells for move in some]))
            tiles = np.array([move.position.tile for move in some])
            if not self.agrees(some, boards, tiles, tiles_left):
                raise NoPolicy("its real moves depend on more than the position")
        self.asks = 0

    def __call__(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        raise NotImplementedError

    def agrees(
        self, moves: list[PlayedMove], boards: np.ndarray, tiles: np.ndarray, left: int
    ) -> bool:
        return allows(self(boards, tiles, left), [move.action for move in moves])

    def positions(self, boards: np.ndarray, tiles: np.ndarray, left: int) -> list[Position]:
        self.asks += len(tiles)
        if self.counts_tiles and self.asks > MAX_ASKS:
            raise NoPolicy("it counts the tiles, so there are too many positions to ask about")
        pairs = zip(cells_of(boards, self.game.N_row), tiles.tolist(), strict=True)
        return [Position(cells, tile, left) for cells, tile in pairs]

    def show(self, position: Position) -> None:
        set_up(self.player.board, *position)
        if not self.counts_tiles:
            del self.player.board.tile_count  # so that a look at it cannot go unnoticed
        self.player.agent.fn_read_state()


class ByChoices(Asked):
    """For an agent that makes the same move whenever it is asked about a position."""

    def __call__(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        best = np.zeros((len(tiles), self.game.max_actions), bool)
        first = self.asks
        for i, position in enumerate(self.positions(boards, tiles, tiles_left)):
            choices = set()
            for _ in range(12 if first + i < 500 else 2):
                self.show(position)
                choices.add(self.player.choose())
            if len(choices) > 1 or INVALID in choices:
                raise NoPolicy("it chooses at random in some positions, as among ties")
            best[i, choices.pop()] = True
        return best


class ByValues(Asked):
    """For a greedy agent that takes the first of equal values, or each of them equally often.

    The optional method `action_values` gives the values of many positions at once.
    """

    def __init__(self, player: Player, moves: list[PlayedMove]) -> None:
        self.takes_first: list[bool] = []  # in each tie that was tried
        super().__init__(player, moves)

    def __call__(self, boards: np.ndarray, tiles: np.ndarray, tiles_left: int) -> np.ndarray:
        return self.best_of(*self.ask(boards, tiles, tiles_left), boards, tiles, tiles_left)

    def ask(
        self, boards: np.ndarray, tiles: np.ndarray, left: int, with_choices: bool = True
    ) -> tuple[np.ndarray, Any]:
        """[i, action]: Q. And each choice, unless the agent values them all at once."""
        if hasattr(self.player.agent, "action_values"):
            return self.player.agent.action_values(boards, tiles, left), None
        q, choices = np.full((len(tiles), self.game.max_actions), -np.inf), []
        for row, position in zip(q, self.positions(boards, tiles, left), strict=True):
            self.show(position)
            if (values := self.player.values()) is None:
                raise NoPolicy(self.player.why_no_values)
            row[: len(values)] = values
            if with_choices:
                choices.append(self.player.choose())
        return q, choices

    def best_of(
        self, q: np.ndarray, choices: Any, boards: np.ndarray, tiles: np.ndarray, left: int
    ) -> np.ndarray:
        best = q == q.max(axis=1, keepdims=True)
        if len(self.takes_first) < TIES_TRIED:
            tied = np.flatnonzero(best.sum(axis=1) > 1)[: TIES_TRIED - len(self.takes_first)]
            for position in self.positions(boards[tied], tiles[tied], left):
                self.takes_first.append(self.try_tie(position))
        if any(self.takes_first):
            best = np.arange(q.shape[1]) == q.argmax(axis=1, keepdims=True)
        if len(set(self.takes_first)) > 1:
            raise NoPolicy("it does not break ties evenly")
        if choices and not allows(best, choices):
            raise NoPolicy("in some positions its move is not the best by fn_q_values")
        return best

    def try_tie(self, position: Position) -> bool:
        """Whether it always takes the first. Otherwise it must take each as often."""
        q = np.asarray(self.player.values_in(position))
        tied = np.flatnonzero(q == q.max())
        if all(self.player.choice_in(position) == tied[0] for _ in range(25)):
            return True
        taken = [self.player.choice_in(position) for _ in range(60 * len(tied))]
        counts = [taken.count(action) for action in tied.tolist()]
        if min(counts) <= 22 or sum(counts) < len(taken):  # 60 each, on average
            raise NoPolicy("it does not break ties evenly")
        return False

    def agrees(
        self, moves: list[PlayedMove], boards: np.ndarray, tiles: np.ndarray, left: int
    ) -> bool:
        """It gives the same values as in its games, and breaks ties as it did there."""
        q, choices = self.ask(boards, tiles, left)
        real = np.full(q.shape, -np.inf)
        for row, move in zip(real, moves, strict=True):
            row[: len(move.q)] = move.q  # type: ignore[arg-type]
        if not np.allclose(q, real, 1e-3, 1e-3):  # a network rounds otherwise in a batch
            return False
        best = self.best_of(real, choices, boards, tiles, left)
        return allows(best, [move.action for move in moves])

    def tile_values(self, boards: np.ndarray, tiles_left: int) -> np.ndarray:
        """[board, tile]: the best Q. The agent may have a quicker method of this name."""
        if hasattr(self.player.agent, "tile_values"):
            return self.player.agent.tile_values(boards, tiles_left)
        self.asks = 0  # no exact value is being sought
        q, _ = self.ask(*with_every_tile(boards, self.game.n_tiles), tiles_left, with_choices=False)
        return q.max(axis=1).reshape(len(boards), -1)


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
            states, question = (numbers[new], tiles[new]), (boards[new], tiles[new], tiles_left)
            if isinstance(self.asked, ByValues):
                q, choices = self.asked.ask(*question)
                self.best[states] = self.asked.best_of(q, choices, *question)
                self.best_q[states] = q.max(axis=1)
            else:
                self.best[states] = self.asked(*question)
            self.known[states] = True
        return self.best[numbers, tiles]

    def tile_values(self, boards: np.ndarray, _: int) -> np.ndarray:
        """0 for a position that it has not been asked about."""
        return self.best_q[self.boards.numbers(boards)]
