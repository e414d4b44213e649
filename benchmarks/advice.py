"""What each change that the assignment advises gains a student: python benchmarks/advice.py

The candidates are where profiles of tests/submissions/ show the time to go. Each pair differs in
one thing, and takes turns on the real board.
"""

import random

import numpy as np
import plain
import torch
from speed import by_turns, report, side_by_side

from gameboardClass import TGameBoard


class Probing(plain.TQAgent):
    """Finds the valid placements by trying them, for its move and again for the max."""

    def probe(self):
        board = self.gameboard
        tries = ((x, o) for o in range(4) for x in range(board.N_col))
        self.actions[board.cur_tile_type] = [move for move in tries if not board.fn_move(*move)]

    def fn_select_action(self):
        self.probe()
        super().fn_select_action()

    def fn_reinforce(self, old_state, reward):
        self.probe()
        super().fn_reinforce(old_state, reward)


class LoopOverCells(plain.TQAgent):
    def fn_read_state(self):
        tile = self.gameboard.cur_tile_type
        self.state = tuple(int(cell) for row in self.gameboard.board for cell in row), tile
        if self.state not in self.table:
            self.table[self.state] = np.zeros(len(self.actions[tile]))


class WithLists(plain.TQAgent):
    def fn_read_state(self):
        tile = self.gameboard.cur_tile_type
        self.state = self.gameboard.board.tobytes(), tile
        if self.state not in self.table:
            self.table[self.state] = [0.0] * len(self.actions[tile])

    def fn_select_action(self):
        q = self.table[self.state]
        if random.random() < self.epsilon:
            self.action = random.randrange(len(q))
        else:
            best = max(q)
            self.action = random.choice([action for action, value in enumerate(q) if value == best])
        self.gameboard.fn_move(*self.actions[self.gameboard.cur_tile_type][self.action])

    def fn_reinforce(self, old_state, reward):
        future = 0 if self.gameboard.gameover else max(self.table[self.state])
        q = self.table[old_state]
        q[self.action] += self.alpha * (reward + future - q[self.action])


class Fused(plain.TDQNAgent):
    def fn_init(self, gameboard):
        super().fn_init(gameboard)
        self.optimizer = torch.optim.Adam(self.network.parameters(), lr=self.alpha, fused=True)


def compare(change, before, after, arguments, moves):
    agents = {"before": before(*arguments), "after": after(*arguments)}
    for agent in agents.values():
        TGameBoard(4, 4, 2, 50, agent, 1)
    contestants = {name: by_turns(agent, moves) for name, agent in agents.items()}
    side_by_side(contestants, rounds=3)  # fills the table or the buffer
    report(change, side_by_side(contestants, rounds=15), baseline="before")


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # as a training does
    table, dqn = (0.2, 0.001, 10**6), (0.001, 0.001, 1, 500, 32, 100, 10**6)
    compare("Placements listed once", Probing, plain.TQAgent, table, 5000)
    compare("tobytes() as the key", LoopOverCells, plain.TQAgent, table, 5000)
    compare("Lists as rows", plain.TQAgent, WithLists, table, 5000)
    compare("Adam with fused=True", plain.TDQNAgent, Fused, dqn, 200)
