"""Any agent is saved, resumed and evaluated, with no code from its author."""

import random
import shutil
import signal
import subprocess
from collections import defaultdict, deque, namedtuple
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import plain
import pytest
import torch
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st
from recipes import RECIPES, write_recipe

import agentClass
import tetrislab
from gameboardClass import TGameBoard
from tetrislab.errors import InputError
from tetrislab.saving.packing import Packer
from tetrislab.saving.runfile import read_run

SMALL_DQN = {"replay_buffer_size": 40, "batch_size": 8, "epsilon_scale": 30}
SMALL_DQN |= {"sync_target_episode_count": 7}
STUDENTS = {
    name: ROOT / "tests" / "submissions" / name / "agentClass.py"
    for name in ("dense", "pair_input", "per_tile")
} | {"plain": ROOT / "benchmarks" / "plain.py"}
Pair = namedtuple("Pair", "first second")


@dataclass
class Box:
    content: object


keys = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary(),
    lambda inner: st.lists(inner, max_size=3).map(tuple) | st.frozensets(inner, max_size=2),
    max_leaves=5,
)
values = st.recursive(
    keys | st.integers(0, 9).map(np.uint8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(keys, inner, max_size=3)
        | st.builds(Pair, inner, inner)
        | st.builds(Box, inner)
        | st.lists(inner, max_size=3).map(lambda items: deque(items, 5))
    ),
    max_leaves=8,
)


@given(st.lists(values, max_size=4))
def test_packing_gives_back_the_same_values_and_types(items):
    packer = Packer({}, [Pair, Box])
    again = packer.unpack(packer.pack(items, "x"), "x")
    assert again == items and list(map(type, again)) == list(map(type, items))
    assert all(array.dtype.kind in "biuf" for array in packer.arrays.values())


def test_packing_arrays_tensors_and_nested_defaults():
    def table():
        return defaultdict(lambda: defaultdict(lambda: 7.0))

    old = table()
    old["a"][1] += 1
    items = [np.arange(3.0), np.ones((2, 2), bool), np.array(["a", "bc"]), torch.ones(2), old]
    packer = Packer({}, [])
    *arrays, new = packer.unpack(packer.pack(items, "x"), "x", like=table())
    for found, wanted in zip(arrays, items, strict=False):
        assert type(found) is type(wanted) and found.dtype == wanted.dtype
        np.testing.assert_array_equal(found, wanted)
    assert (new["a"][1], new["a"][2], new["b"][0]) == (8, 7, 7)


def assert_resumes(task, count=40, **settings):
    """Returns the unbroken run."""
    settings |= SMALL_DQN if task == "2a" else {"epsilon": 0.1}
    code = {name: value for name, value in settings.items() if name.startswith("agent")}
    whole = tetrislab.train(task, seed=3, episode_count=count, output="whole.h5", **settings)
    tetrislab.train(task, seed=3, episode_count=21, output="parts.h5", **settings)
    parts = tetrislab.train(resume="parts.h5", episode_count=count, **code)
    np.testing.assert_equal(parts.reward_tots, whole.reward_tots)
    np.testing.assert_equal(parts.group("strategy"), whole.group("strategy"))
    assert parts.results == whole.results and whole.group("strategy")
    return whole


@pytest.mark.parametrize("task", ["1c", "2a"])
@pytest.mark.parametrize("name", STUDENTS)
def test_a_students_agent_resumes_and_its_file_plays(name, task):
    code = {"agent_file": STUDENTS[name]}
    run = assert_resumes(task, max_tile_count=4, **code)
    assert not run.not_kept
    found = tetrislab.evaluate("whole.h5", games=200, **code)
    assert found.get("exact_return") == run.results.get("exact_return")
    assert task == "1c" or "exact_return" in found
    with pytest.raises(InputError, match="agent_file="):
        tetrislab.evaluate("whole.h5")


@pytest.mark.parametrize("name", [name for name in RECIPES if "compiled" not in name])
def test_each_recipe_trains_resumes_and_plays(name):
    task, code = "2a" if "TDQN" in RECIPES[name] else "1c", {"agent_file": write_recipe(name)}
    run = assert_resumes(task, max_tile_count=4, **code)
    found = tetrislab.evaluate("whole.h5", games=2000, **code)
    assert found["exact_return"] == run.results["exact_return"]
    low, high = found["interval_95"]
    assert abs(found["mean_return"] - found["exact_return"]) <= high - low + 1e-9


class Decaying(agentClass.TDQNAgent):
    def fn_reinforce(self, batch):
        self.optimizer.param_groups[0]["lr"] *= 0.99
        self.loss_free_steps = getattr(self, "loss_free_steps", 0) + 1
        super().fn_reinforce(batch)


def test_a_decayed_learning_rate_is_resumed():
    assert_resumes("2a", max_tile_count=4, agent=Decaying)


OUTSIDE = """import numpy as np, plain
rng, updates = np.random.default_rng(), 0
class TQAgent(plain.TQAgent):
    shared = {}
    def fn_init(self, gameboard):
        super().fn_init(gameboard)
        self.table, self.log = self.shared, open("log.txt", "a")
    def fn_reinforce(self, old_state, reward):
        global updates
        updates += 1
        super().fn_reinforce(old_state, reward + rng.random() + 1 / updates)
"""


def test_state_outside_the_agent_is_kept_and_what_is_not_is_named():
    Path("a.py").write_text(OUTSIDE)
    whole = tetrislab.train("1c", seed=1, episode_count=40, agent_file="a.py")
    tetrislab.train("1c", seed=1, episode_count=20, agent_file="a.py", output="parts.h5")
    parts = tetrislab.train(resume="parts.h5", episode_count=40, agent_file="a.py")
    np.testing.assert_equal(parts.group("strategy"), whole.group("strategy"))
    assert parts.not_kept == whole.not_kept == ["The file cannot keep the agent's log."]


class Tanh(agentClass.TDQNAgent):
    def make_network(self, n_inputs, n_outputs):
        network = super().make_network(n_inputs, n_outputs)
        network[1] = network[3] = torch.nn.Tanh()
        return network


class TileFirst(agentClass.TDQNAgent):
    def encode(self, cells, tile):
        return np.roll(super().encode(cells, tile), 4)


class Mirrored(plain.TDQNAgent):
    def fn_read_state(self):
        super().fn_read_state()
        self.state = self.state[::-1].copy()


@pytest.mark.parametrize(
    ("trained", "original", "cause"),
    [
        (Tanh, agentClass.TDQNAgent, "gives Q ="),
        (TileFirst, agentClass.TDQNAgent, "gives Q ="),
        (Mirrored, plain.TDQNAgent, "another move"),
    ],
)
def test_code_that_plays_differently_is_refused(trained, original, cause):
    small = SMALL_DQN | {"max_tile_count": 4, "episode_count": 30, "seed": 0}
    tetrislab.train("2a", agent=trained, output="a.h5", **small)
    assert "exact_return" in tetrislab.evaluate("a.h5", games=2)
    for use in (
        lambda: tetrislab.evaluate("a.h5", agent=original),
        lambda: tetrislab.train(resume="a.h5", agent=original, episode_count=31),
        lambda: TGameBoard(4, 4, 2, 4, tetrislab.load_agent("a.h5", agent=original), 1),
    ):
        with pytest.raises(InputError, match=f"{cause}.*{trained.__name__}"):
            use()


class OwnRate(plain.TDQNAgent):
    """Starts with a rate of 1, and computes it again as each episode ends."""

    def fn_init(self, gameboard):
        super().fn_init(gameboard)
        self.rate = 1

    def fn_select_action(self):
        schedule = self.epsilon, self.epsilon_scale
        self.epsilon, self.epsilon_scale = self.rate, 1e-9
        super().fn_select_action()
        self.epsilon, self.epsilon_scale = schedule

    def fn_turn(self):
        if self.gameboard.gameover:
            self.rate = max(self.epsilon, 1 - self.episode / self.epsilon_scale)
        super().fn_turn()


def test_a_rate_that_follows_the_schedule_under_another_name_ends_with_it():
    small = SMALL_DQN | {"max_tile_count": 4, "episode_count": 20, "seed": 0}
    run = tetrislab.train("2a", agent=OwnRate, output="a.h5", **small)
    assert run.agent.rate > 0.3
    torch.save(run.agent.network.state_dict(), "own.pt")
    game = {"param_set": "2a", "max_tile_count": 4, "games": 5}
    reference = tetrislab.evaluate("own.pt", agent=plain.TDQNAgent, **game)["exact_return"]
    assert run.results["exact_return"] == reference
    for file in "a.h5", "own.pt":
        assert tetrislab.evaluate(file, agent=OwnRate, **game)["exact_return"] == reference


class FirstOfTies(agentClass.TQAgent):
    def fn_select_action(self):
        self.action = int(self.fn_q_values().argmax())
        self.move(self.action)


class Counting(FirstOfTies):
    def fn_q_values(self):
        q = self.q_table[self.state]
        return -q if self.tiles_left() == 1 else q


@pytest.mark.parametrize("cls", [FirstOfTies, Counting, plain.TQAgent])
def test_the_greedy_value_is_that_of_real_games(cls):
    run = tetrislab.train("1c", agent=cls, max_tile_count=5, episode_count=190, seed=0)
    run.save("a.h5")
    assert ("exact_return" in run.results) == (cls is not plain.TQAgent)  # its ties are hidden
    random.seed(0)
    agent, returns = tetrislab.load_agent("a.h5"), np.zeros(3000)
    board = TGameBoard(4, 4, 2, 5, agent, 1)
    for game in range(len(returns)):
        while not board.gameover:
            agent.fn_select_action()
            returns[game] += board.fn_drop()
        board.fn_restart()
    value = run.results.get("exact_return", run.results.get("sampled_return"))
    assert value == pytest.approx(returns.mean(), abs=6 * returns.std() / len(returns) ** 0.5)


class Interrupted(plain.TDQNAgent):
    def fn_turn(self):
        if self.episode == 25 and self.gameboard.tile_count == 1 and not Path("stopped").exists():
            Path("stopped").touch()
            signal.raise_signal(signal.SIGINT)
        super().fn_turn()


def test_ctrl_c_keeps_a_students_weights():
    settings = SMALL_DQN | {
        "agent": Interrupted,
        "seed": 0,
        "episode_count": 40,
        "max_tile_count": 4,
    }
    stopped = tetrislab.train("2a", output="a.h5", **settings)
    assert stopped.stop_signal and len(stopped.reward_tots) == 26
    saved = read_run("a.h5").arrays["strategy/network/0.weight"]
    np.testing.assert_array_equal(saved, stopped.agent.network[0].weight.detach())
    resumed, whole = tetrislab.train(resume="a.h5"), tetrislab.train("2a", **settings)
    np.testing.assert_equal(resumed.group("strategy"), whole.group("strategy"))


def test_files_use_gzip_and_hold_only_numbers():
    tetrislab.train("1c", agent=plain.TQAgent, episode_count=30, output="a.h5")
    found = set()
    with h5py.File("a.h5") as file:
        file.visititems(lambda _, item: found.add(getattr(item, "compression", None)))
    assert found == {None, "gzip"}
    if shutil.which("h5dump"):
        assert not subprocess.run(["h5dump", "a.h5"], capture_output=True, check=True).stderr


def test_a_large_array_is_compressed_only_if_it_shrinks_well():
    run = tetrislab.train("1a", episode_count=1)
    noise = np.random.default_rng(0).random(4_100_000)
    run.arrays |= {"strategy/noise": noise, "strategy/zeros": 0 * noise}
    with h5py.File(run.save("a.h5")) as file:
        stored = [file["strategy/noise"], file["strategy/zeros"]]
        assert [(d.compression, d.fletcher32) for d in stored] == [(None, True), ("gzip", True)]
    assert (read_run("a.h5").arrays["strategy/noise"] == noise).all()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_saved_table_goes_on_as_the_release_that_saved_it_would(version):
    shutil.copy(ROOT / "tests" / "data" / f"format{version}" / "table.h5", "a.h5")
    params = read_run("a.h5").params
    count = params.episode_count + 50
    resumed, whole = (
        tetrislab.train(resume="a.h5", episode_count=count),
        tetrislab.train(params, episode_count=count),
    )
    np.testing.assert_equal(resumed.reward_tots, whole.reward_tots)
    np.testing.assert_equal(resumed.group("strategy/q_table"), whole.group("strategy/q_table"))


@pytest.mark.parametrize(("kind", "scale"), [("dqn", None), ("afterstate", 1)])
def test_a_network_of_format_1_keeps_its_optimizer_and_its_buffer(kind, scale):
    shutil.copy(ROOT / "tests" / "data" / "format1" / f"{kind}.h5", "a.h5")
    old = read_run("a.h5", ("strategy", "training"))
    agent = tetrislab.train(resume="a.h5").agent
    state = agent.optimizer.state_dict()["state"][0]
    assert state["step"] == old.arrays["training/optimizer/steps"] > 0
    expected = old.arrays["training/optimizer/mean.0"].T / (scale or old.params.batch_size)
    np.testing.assert_allclose(state["exp_avg"], expected)
    records = old.arrays["training/exp_buffer/records"]
    for name in agent.exp_buffer.records.dtype.names:
        np.testing.assert_array_equal(agent.exp_buffer.records[name][: len(records)], records[name])
    assert read_run("a.h5").format_version == 3
