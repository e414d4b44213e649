"""A learner edits the agents or the board, and compares the result with what was before."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, integration, run_process

import agentClass
from gameboardClass import TGameBoard
from params import PARAM_TASK1c
from tetrislab import load_agent
from tetrislab.runs import edits
from tetrislab.runs.build import make_board
from tetrislab.runs.trainer import Trainer
from tetrislab.sources import agents_digest
from tetrislab.storage import read_run

SAVED = ROOT / "tests" / "data" / "format1"


@pytest.fixture(autouse=True)
def nothing_said_yet():
    edits.say_once.cache_clear()


def test_the_digest_follows_imports_and_nothing_else():
    files = {
        "agentClass.py": "\ufeffimport numpy as np, one\ndef f():\n    from two.deep import x\n",
        "one.py": "import three\nimport agentClass\n",
        "two/deep.py": "x = 1\n",
        "three.py": "y = 1\n",
        "experiment.py": "import agentClass\n",
    }
    Path("two").mkdir()
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")
    for name, text in files.items():
        before = agents_digest(Path("agentClass.py").resolve())
        Path(name).write_text(f"{text}z = 2\n", "utf-8")
        assert (agents_digest(Path("agentClass.py").resolve()) == before) == ("exp" in name), name


@integration
def test_a_sweep_shows_an_edit_to_an_imported_module(tmp_path):
    for file in ROOT.glob("*.py"):
        shutil.copy(file, tmp_path)
    shutil.copytree(ROOT / "tetrislab", tmp_path / "tetrislab")
    agents = Path("agentClass.py").read_text().replace("import copy", "import copy, mine")
    Path("agentClass.py").write_text(agents.replace("max(next_q)", "mine.best(next_q)"))

    def sweep_with(expression):
        Path("mine.py").write_text(
            "from tetrislab.game.compiler import compilable\n"
            f"@compilable\ndef best(q):\n    return {expression}\n"
        )
        done = run_process("sweep", "seeds=1", "workers=1", "--json", script="tetris.py")
        return json.loads(done.stdout)["results"][0]["last_tenth"]["mean"], done.stderr

    (good, _), (bad, said) = sweep_with("max(q)"), sweep_with("-max(q) / 2")
    assert good > 0 > bad and "fn_turn" not in said
    same, said = sweep_with("max(map(eval, map(str, q)))")
    assert same == good and "cannot compile line 4 of mine.py" in said


@pytest.mark.parametrize("kind", ["table", "dqn", "afterstate"])
def test_a_loaded_agent_is_greedy_whatever_the_exploration(monkeypatch, kind):
    monkeypatch.setattr(agentClass, "exploration_rate", lambda *_: 1)
    agent = load_agent(SAVED / f"{kind}.h5")
    board = make_board(read_run(SAVED / f"{kind}.h5").params, agent)
    assert edits.follows_its_values(agent)
    for _ in range(50):
        board.fn_restart()
        empty, tile = np.zeros((1, board.N_col), np.int64), np.array([board.cur_tile_type])
        q = agent.action_values(empty, tile, board.max_tile_count)[0]
        agent.fn_select_action()
        assert q[agent.action] == pytest.approx(q.max())


def test_optimistic_initial_values_hold_until_an_action_is_tried(monkeypatch):
    monkeypatch.setattr(agentClass.TQAgent, "INITIAL_Q", 500)
    trainer = Trainer(replace(PARAM_TASK1c, seed=0, episode_count=1))
    trainer.advance()
    table = trainer.agent.q_table
    q = table.lookup(table.index.keys[: len(table)].astype(np.int64))
    assert trainer.fast and 0 < (q != 500).sum() <= trainer.board.moves and q.min() > 300


def test_an_edited_reward_spoils_no_count_and_is_not_solved(cli, monkeypatch):
    cli("param_set=1c", "episode_count=3000", "seed=0", "output=a.h5")
    drop, results = TGameBoard.fn_drop, []
    for factor in 1, 10:
        monkeypatch.setattr(TGameBoard, "fn_drop", lambda board, k=factor: k * drop(board))
        results.append(cli("evaluate", "a.h5", "games=50"))
    once, tenfold = results
    ones, twos = once["clears_per_game"].values()
    assert once["mean_return"] == pytest.approx(ones + 10 * twos - 100 * once["share_lost"])
    assert tenfold["mean_return"] == pytest.approx(10 * once["mean_return"])
    assert all(tenfold[key] == once[key] for key in ("share_lost", "clears_per_game"))
    assert "reward_for" in cli("solve", status=2)


DECAYING = """import agentClass
class TQAgent(agentClass.TQAgent):
    def fn_reinforce(self, old_state, reward):
        self.updates = getattr(self, "updates", 0) + 1
        self.alpha *= 1 - 1 / (9 + self.updates)
        super().fn_reinforce(old_state, reward)
"""


def test_numbers_that_an_edit_adds_are_resumed(cli):
    Path("mine.py").write_text(DECAYING)
    cli("agent_file=mine.py", "seed=1", "episode_count=60", "output=whole.h5")
    cli("agent_file=mine.py", "seed=1", "episode_count=30", "output=parts.h5")
    cli("agent_file=mine.py", "resume=parts.h5", "episode_count=60")
    whole, parts = (read_run(f"{name}.h5", ("strategy", "training")) for name in ("whole", "parts"))
    np.testing.assert_equal(vars(parts), vars(whole))
    assert not Path("runs").exists()


def test_resuming_names_what_it_could_not_save(capsys):
    params = replace(PARAM_TASK1c, seed=0)
    trainer, run = Trainer(params), Trainer(params).snapshot()
    trainer.restore(Path("a.h5"), run)
    assert "afresh" not in capsys.readouterr().err
    trainer.agent.traces = {}
    trainer.restore(Path("a.h5"), run)
    assert "traces starts afresh" in capsys.readouterr().err


def test_resuming_after_an_edit_keeps_the_earlier_run(cli):
    cli("episode_count=30", "output=a.h5")
    before = Path("a.h5").read_bytes()
    Path("mine.py").write_text(DECAYING)
    assert cli("agent_file=mine.py", "resume=a.h5", "episode_count=60")["file"] == "a.h5"
    assert [file.read_bytes() for file in Path("runs").glob("a-before-edit*")] == [before]


def test_plot_compares_the_folders_of_sweeps(cli):
    words = "sweep", "seeds=2", "workers=1", "episode_count=200"
    before = cli(*words, "alpha=0.1,0.5", "output=before")["results"]
    after = cli(*words, "gamma=0.5", "output=after")["results"]
    rows = cli("plot", "before", "after", "output=both.svg")["results"]
    assert [row["label"] for row in rows] == ["before alpha=0.1", "before alpha=0.5", "after"]
    assert [row["last_tenth"] for row in rows] == [row["last_tenth"] for row in before + after]
    Path("mine.py").write_text(DECAYING)
    cli("agent_file=mine.py", "episode_count=200", "gamma=0.5", "seed=9", "output=after/edited.h5")
    rows = {row["label"]: row["seeds"] for row in cli("plot", "after")["results"]}
    assert rows == {"after version=1": 2, "after version=2": 1}


def test_a_sweep_over_a_setting_that_has_no_effect_is_refused(cli):
    assert "does not use hidden" in cli("sweep", "param_set=2a", "hidden=32,64", status=2)
