"""A learner edits the agents or the board, and every command follows or says that it cannot."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, integration, run_process

import agentClass
import gameboardClass
import tetrislab
from gameboardClass import TGameBoard
from tetrislab.runs.agentfile import files_for
from tetrislab.saving.runfile import read_run

SAVED = ROOT / "tests" / "data" / "format1"
HEIGHTS = """def state_of(cells, tile):
    heights = ((cells > 0) * np.arange(1, len(cells) + 1)[:, None]).max(axis=0)
    return bytes([*heights, tile])


"""


@pytest.fixture
def edit(tmp_path):
    """Edits a copy of the project. Returns a function that runs a command there."""
    for file in ROOT.glob("*.py"):
        shutil.copy(file, tmp_path)
    shutil.copytree(ROOT / "tetrislab", tmp_path / "tetrislab")

    def command(*words):
        done = run_process(*words, "--json", script="tetris.py")
        return json.loads(done.stdout) | {"said": done.stderr}

    def edit(name, old, new):
        assert old in Path(name).read_text()
        Path(name).write_text(Path(name).read_text().replace(old, new))
        return command

    return edit


@integration
def test_an_edited_state_is_the_one_that_trains(edit):
    command = edit("agentClass.py", "def exploration_rate", f"{HEIGHTS}def exploration_rate")
    found = command("param_set=1c", "seed=1", "episode_count=20000")
    assert found["mean_last_tenth"] == pytest.approx(4.6, abs=0.05) and not found["not_kept"]


@integration
def test_a_reward_that_the_board_redefines_is_the_one_that_trains(edit):
    reward = "def reward_for(cleared):\n    return -100 if cleared < 0 else cleared\n\n\n"
    command = edit("gameboardClass.py", "class TGameBoard", f"{reward}class TGameBoard")
    found = command("param_set=1b", "seed=1", "episode_count=2000")
    assert "optimal_return" not in found and "gives other rewards" in found["notes"][0]
    assert found["sampled_return"] <= 150 / 4  # no more rows than 50 tiles can fill


@integration
def test_the_compiled_table_follows_an_edit_to_the_update(edit):
    command = edit("agentClass.py", "gamma * future\n", "gamma * future - 1\n")
    plain, compiled = (command("seed=0", f"agent={agent}") for agent in ("table", "compiled"))
    unedited = tetrislab.train("1a", agent="compiled", seed=0).reward_tots[-100:].mean()
    assert plain["mean_last_100"] == compiled["mean_last_100"] != unedited


@integration
def test_the_solver_follows_an_edit_to_the_dealing(edit):
    command = edit("tetrislab/game/rules.py", "* n_tiles)", "* (n_tiles - 1))")
    trained = command("param_set=1c", "seed=1", "agent=compiled", "output=a.h5")
    found = command("evaluate", "a.h5")
    low, high = found["interval_95"]
    assert abs(found["mean_return"] - found["exact_return"]) < high - low
    assert abs(trained["mean_last_tenth"] - found["exact_return"]) < 10
    command("solve", "param_set=1c", "output=best.h5")
    best = command("evaluate", "best.h5")
    assert best["mean_return"] == pytest.approx(found["optimal_return"], abs=1)
    assert abs(found["optimal_return"] - 89.93) > 2


@integration
def test_a_constant_from_a_file_and_a_function_in_another_module_are_never_stale(edit):
    edit("agentClass.py", "import copy", "import copy, mine")
    command = edit("agentClass.py", "max(next_q)", "mine.best(next_q)")
    Path("mine.py").write_text(
        'FACTOR = float(open("factor.txt").read())\ndef best(q):\n    return FACTOR * max(q)\n'
    )
    found = []
    for factor in "1", "-0.5":
        Path("factor.txt").write_text(factor)
        trained, swept = command("seed=0"), command("sweep", "seeds=1", "workers=1")
        assert swept["results"][0]["last_tenth"]["mean"] == trained["mean_last_tenth"]
        found.append(trained["mean_last_tenth"])
    assert found[0] > 0 > found[1]


def test_numpys_global_generator_follows_the_seed(monkeypatch):
    def epsilon_greedy(q, epsilon, rng):
        return int(np.random.rand() * len(q)) if np.random.rand() < epsilon else int(np.argmax(q))

    monkeypatch.setattr(agentClass, "epsilon_greedy", epsilon_greedy)
    first, second = (tetrislab.train("1b", seed=1, epsilon=0.1, episode_count=400) for _ in "12")
    np.testing.assert_array_equal(first.reward_tots, second.reward_tots)


def test_a_sweep_takes_along_the_files_that_the_agent_names():
    files = {
        "agentClass.py": "\ufeffimport numpy as np, one\ndef f():\n    from two.deep import x\n",
        "one.py": "import three\nimport agentClass\nopen('data.txt')",
        "two/deep.py": "x = 1\n",
        "three.py": "y = 1\n",
        "data.txt": "1",
        "experiment.py": "import agentClass\n",
    }
    Path("two").mkdir()
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")
    taken = set(files_for(Path("agentClass.py").resolve()))
    assert taken == files.keys() - {"experiment.py"}


@pytest.mark.parametrize("kind", ["table", "dqn", "afterstate"])
def test_a_loaded_agent_is_greedy_whatever_the_exploration(monkeypatch, kind):
    for module in "agentClass", "tetrislab.solution.afterstate":
        monkeypatch.setattr(f"{module}.exploration_rate", lambda *_: 1)
    agent, game = tetrislab.load_agent(SAVED / f"{kind}.h5"), read_run(SAVED / f"{kind}.h5").params
    board = TGameBoard(*game.game[:4], agent, 1)
    for _ in range(50):
        q = None if board.gameover else agent.fn_q_values()
        agent.fn_turn()
        assert q is None or q[agent.action] == q.max()


def test_optimistic_initial_values_hold_until_an_action_is_tried(monkeypatch):
    monkeypatch.setattr(agentClass.TQAgent, "INITIAL_Q", 500)
    agent = tetrislab.train("1c", seed=0, episode_count=1).agent
    q = agent.q_table.to_arrays()["values"]
    assert 0 < (q != 500).sum() <= agent.gameboard.moves and q.min() > 300


def test_an_edited_reward_spoils_no_count_and_is_not_solved(cli, monkeypatch):
    cli("param_set=1c", "episode_count=3000", "seed=0", "output=a.h5")
    drop = TGameBoard.fn_drop
    monkeypatch.setattr(TGameBoard, "fn_drop", lambda board: 10 * drop(board))
    found = cli("evaluate", "a.h5", "games=50")
    ones, twos = found["clears_per_game"].values()
    assert found["mean_return"] == pytest.approx(
        10 * (ones + 10 * twos - 100 * found["share_lost"])
    )
    assert "exact_return" not in found and "rules.py" in cli("solve", status=2)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("pick_tile", lambda chance, *_: int(3 * chance), "deals other tiles"),
        ("reward_for", lambda n: -100 if n < 0 else [0, 1, 10, 100, 999][n], "other rewards"),
    ],
)
def test_a_board_that_leaves_the_rules_is_noticed(cli, monkeypatch, name, value, cause):
    monkeypatch.setattr(gameboardClass, name, value)
    assert cause in cli("solve", "param_set=1d", "N_col=4", "max_tile_count=2", status=2)


def test_a_board_that_relies_on_its_agent_loses_no_run(cli, monkeypatch):
    drop = TGameBoard.fn_drop

    def telling_drop(board):
        board.agent.last_reward = drop(board)
        return board.agent.last_reward

    monkeypatch.setattr(TGameBoard, "fn_drop", telling_drop)
    found = cli("param_set=1a", "seed=0", "output=a.h5")
    assert len(read_run("a.h5").reward_tots) == 1000
    assert "sampled_return" in found and "within_band" not in found
    assert "without an agent" in found["notes"][0] and "without an agent" in cli("solve", status=2)


DECAYING = """# I did not use tetrislab.agent
import agentClass
class TQAgent(agentClass.TQAgent):
    def fn_reinforce(self, old_state, reward):
        self.updates = getattr(self, "updates", 0) + 1
        self.alpha *= 1 - 1 / (9 + self.updates)
        super().fn_reinforce(old_state, reward)
"""


def test_a_comment_changes_nothing(cli):
    student = (ROOT / "benchmarks" / "array_student.py").read_text()
    Path("mine.py").write_text(f"# I did not use tetrislab.agent\n{student}")
    trained = cli("agent_file=mine.py", "seed=0")
    for file in "q.npy", trained["file"]:
        found = cli("evaluate", file, "agent_file=mine.py", "games=3")
        assert found["mean_return"] == trained["mean_last_100"] > 0


def test_resuming_after_an_edit_keeps_the_earlier_run(cli):
    cli("episode_count=30", "output=a.h5")
    cli("resume=a.h5", "episode_count=35")
    before = Path("a.h5").read_bytes()
    Path("mine.py").write_text(DECAYING)
    assert cli("agent_file=mine.py", "resume=a.h5", "episode_count=60")["file"] == "a.h5"
    assert [file.read_bytes() for file in Path("runs").glob("a-before-edit*")] == [before]


def test_plot_compares_the_folders_of_sweeps(cli):
    words = "sweep", "seeds=2", "workers=1", "episode_count=200"
    before = cli(*words, "alpha=0.1", "alpha=0.5", "output=before")["results"]
    after = cli(*words, "gamma=0.5", "output=after")["results"]
    rows = cli("plot", "before", "after", "output=both.svg")["results"]
    assert [row["label"] for row in rows] == ["before alpha=0.1", "before alpha=0.5", "after"]
    assert [row["last_tenth"] for row in rows] == [row["last_tenth"] for row in before + after]
    Path("mine.py").write_text(DECAYING)
    cli("agent_file=mine.py", "episode_count=200", "gamma=0.5", "seed=9", "output=after/edited.h5")
    rows = {row["label"]: row["seeds"] for row in cli("plot", "after")["results"]}
    assert rows == {"after code=TQAgent": 2, "after code=mine.py": 1}


def test_a_setting_that_has_no_effect_is_refused_or_pointed_out(cli):
    assert "does not use hidden" in cli("sweep", "param_set=2a", "hidden=32,64", status=2)
    assert "not use lookahead" in cli("evaluate", SAVED / "table.h5", "lookahead=4", status=2)
    run = cli("param_set=2a", "replay_buffer_size=100000", "episode_count=5", "max_tile_count=3")
    assert "never made a step" in run["notes"][0]


@integration
def test_a_new_setting_keeps_the_band_at_its_default(edit):
    field = '    beta: float = setting(0.5, "what it does", (0, 1), TABLES)\n'
    edit("params.py", "    keywords: tuple", f"{field}    keywords: tuple")
    command = edit("agentClass.py", "epsilon_scale: float = 0,", "epsilon_scale=0, beta=0.5,")
    assert "band" in command("param_set=1a") and "band" not in command("param_set=1a", "beta=1")


@integration
def test_the_check_in_the_architecture_page_works_from_a_file_of_its_own(edit):
    (check,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text())
    places = {"rig": "Board", "subject": "Subject", "verdict": "mistake"}
    imports = [f"from tetrislab.course.checks.{file} import {n}\n" for file, n in places.items()]
    row = '"table_reads_only": Weight(SMALL, TABLE, "It writes"), "table_plays"'
    command = edit("tetrislab/course/checks/weights.py", '"table_plays"', row)
    assert "unknown check" in run_process("grade", ".", script="tetris.py").stderr
    Path("tetrislab/course/checks/test_reading.py").write_text("".join(imports) + check)
    assert command("grade", "agentClass.py", "param_set=1a")["score"] == 3
    edit("agentClass.py", "self.move(self.action)", "self.gameboard.board[-1] = 0; self.move(0)")
    said = command("grade", "agentClass.py", "param_set=1a")["said"]
    assert "FAILED      Choosing a move leaves the board as it is (costs 10%)" in said
