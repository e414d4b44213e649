"""Table agents with the quirks of real solutions, as files. All are model-written."""

from pathlib import Path

BASE = """
import enum, itertools, random, types
from collections import Counter, OrderedDict, defaultdict, namedtuple
from dataclasses import dataclass
import numpy as np

class Table:
    def __init__(self, alpha, epsilon, episode_count):
        self.alpha, self.epsilon, self.episode_count = alpha, epsilon, episode_count
        self.episode, self.reward_tots = 0, np.zeros(episode_count)

    def fn_init(self, gameboard):
        self.gameboard, self.Q, width = gameboard, {}, gameboard.N_col
        self.moves = [
            [(x, o) for o, shape in enumerate(tile) for x in range(width - len(shape) + 1)]
            for tile in gameboard.tiles
        ]
        self.prepare()

    def prepare(self):
        pass

    def key(self, cells, tile):
        return cells, tile

    def fn_read_state(self):
        self.tile = self.gameboard.cur_tile_type
        self.state = self.key(self.gameboard.board.tobytes(), self.tile)
        if self.state not in self.Q:
            self.Q[self.state] = np.zeros(len(self.moves[self.tile]))

    def choose(self, q):
        if random.random() < self.epsilon:
            return random.randrange(len(q))
        return int(random.choice(np.flatnonzero(q == q.max())))

    def fn_select_action(self):
        self.action = self.choose(self.Q[self.state])
        self.gameboard.fn_move(*self.moves[self.tile][self.action])

    def fn_reinforce(self, old_state, reward):
        future = 0 if self.gameboard.gameover else self.Q[self.state].max()
        q = self.Q[old_state]
        q[self.action] += self.alpha * (reward + future - q[self.action])

    def before_game(self):
        pass

    def before_drop(self):
        pass

    def fn_turn(self):
        if self.gameboard.gameover:
            self.episode += 1
            if self.episode >= self.episode_count:
                raise SystemExit(0)
            self.before_game()
            self.gameboard.fn_restart()
            return
        self.fn_select_action()
        old_state = self.state
        self.before_drop()
        reward = self.gameboard.fn_drop()
        self.reward_tots[self.episode] += reward
        self.fn_read_state()
        self.fn_reinforce(old_state, reward)

class WithValues(Table):
    def fn_q_values(self):
        return self.Q[self.state]
"""

# Each is the text that follows BASE.
PLAYING = {
    "remembers_last_action": """
class TQAgent(WithValues):
    previous = -1
    def key(self, cells, tile):
        return cells, tile, self.previous
    def choose(self, q):
        return random.randrange(len(q)) if random.random() < self.epsilon else int(q.argmax())
    def before_drop(self):
        self.previous = self.action
    def before_game(self):
        self.previous = -1
""",
    "constant_epsilon": """
EPSILON = 0.005
class TQAgent(WithValues):
    def choose(self, q):
        return random.randrange(len(q)) if random.random() < EPSILON else super().choose(q)
""",
    "softmax": """
class TQAgent(WithValues):
    def choose(self, q):
        return random.choices(range(len(q)), np.exp((q - q.max()) / 0.5))[0]
""",
    "upper_confidence": """
class TQAgent(WithValues):
    def prepare(self):
        self.tries = {}
    def choose(self, q):
        tries = self.tries.setdefault(self.state, np.ones(len(q)))
        action = int((q + 3 * np.sqrt(np.log(tries.sum()) / tries)).argmax())
        tries[action] += 1
        return action
""",
}
KEPT = {
    "slotted_key": """
@dataclass(frozen=True, slots=True)
class State:
    cells: bytes
    tile: int
class TQAgent(Table):
    def key(self, cells, tile):
        return State(cells, tile)
""",
    "enum_and_named_tuple": """
Tile = enum.Enum("Tile", "I S L O", start=0)
State = namedtuple("State", "cells tile")
class TQAgent(Table):
    def key(self, cells, tile):
        self.latest = Tile(tile)
        return State(cells, self.latest)
""",
    "counts_visits": """
class TQAgent(Table):
    def prepare(self):
        self.visits = defaultdict(Counter)
    def fn_reinforce(self, old_state, reward):
        self.visits[old_state][self.action] += 1
        self.alpha = max(0.2, 1 / self.visits[old_state][self.action])
        super().fn_reinforce(old_state, reward)
""",
    "own_containers": """
class Rows(dict):
    def __init__(self, bonus):
        self.bonus = bonus
class Counts(defaultdict):
    def __init__(self):
        super().__init__(lambda: 1)
class TQAgent(Table):
    def prepare(self):
        self.Q, self.counts = Rows(1.0), Counts()
        self.notes = types.SimpleNamespace(seen=set(), order=OrderedDict())
    def fn_reinforce(self, old_state, reward):
        self.Q.bonus *= 0.999
        self.counts[old_state] += 1
        self.notes.seen.add(old_state)
        bonus = self.Q.bonus / self.counts[old_state] + 1 / len(self.notes.seen)
        super().fn_reinforce(old_state, reward + bonus)
""",
    "schedule_in_closure": """
def decaying(value, rate):
    def step():
        nonlocal value
        value *= rate
        return value
    return step
class TQAgent(Table):
    def prepare(self):
        self.next_epsilon = decaying(1.0, 0.9)
    def before_game(self):
        self.epsilon = self.next_epsilon()
""",
    "switches_method": """
class TQAgent(Table):
    def prepare(self):
        self.choose = self.at_random
    def at_random(self, q):
        return random.randrange(len(q))
    def best(self, q):
        return int(q.argmax())
    def before_game(self):
        if self.episode == 15:
            self.choose = self.best
""",
    "module_counter": """
steps_done = 0
class TQAgent(Table):
    def choose(self, q):
        global steps_done
        steps_done += 1
        is_random = random.random() < np.exp(-steps_done / 50)
        return random.randrange(len(q)) if is_random else super().choose(q)
""",
    "old_generator": """
class TQAgent(Table):
    def prepare(self):
        self.noise = np.random.RandomState(0)
    def choose(self, q):
        return int((q + self.noise.rand(len(q))).argmax())
""",
    "generators_in_helpers": """
class Explorer:
    def __init__(self):
        self.rngs = [np.random.default_rng()]
def make_noise():
    rng = np.random.default_rng()
    return lambda count: rng.random(count)
class TQAgent(Table):
    def prepare(self):
        self.explorer, self.noise = Explorer(), make_noise()
    def choose(self, q):
        return int((q + self.noise(len(q)) + self.explorer.rngs[0].random(len(q))).argmax())
""",
}
OTHERS = {
    "halving_alpha": """
class TQAgent(Table):
    def before_game(self):
        self.alpha = 0.2 * 2 ** -(self.episode // 40)
""",
    "hashed_key": """
class TQAgent(Table):
    def key(self, cells, tile):
        return hash(cells), tile
""",
    "schedule_in_generator": """
class TQAgent(Table):
    def prepare(self):
        self.rates = (0.9**n for n in itertools.count())
    def before_game(self):
        self.epsilon = next(self.rates)
""",
    "writes_files": """
import os, pathlib, h5py
HERE = pathlib.Path(__file__).parent
shared_log = open("shared.txt", "w", buffering=1)
class TQAgent(Table):
    def prepare(self):
        self.log = open("log.txt", "w", buffering=1)
    def before_game(self):
        print(self.episode, file=self.log)
        print(self.episode, file=shared_log)
        np.save(HERE / "new.npy", self.episode)
        os.replace(HERE / "new.npy", HERE / "latest.npy")
        with h5py.File("own.hdf5", "w") as file:
            file["episode"] = self.episode
""",
}


def quirky(name):
    """Writes the file, and returns it."""
    path = Path(f"{name}.py")
    path.write_text(BASE + (PLAYING | KEPT | OTHERS)[name])
    return path
