import json
import random
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, integration
from hypothesis import given, settings
from hypothesis import strategies as st

import tetris
from gameboardClass import TGameBoard
from params import PARAM_TASK1a
from tetrislab import load_agent
from tetrislab.cli.parsing import NAMES, parse
from tetrislab.cli.table import COMMANDS
from tetrislab.errors import InputError
from tetrislab.saving.runfile import read_run
from tetrislab.settings import FIELDS, settings_for

SAVED = ROOT / "tests" / "data" / "format1"
KINDS = ["table", "dqn", "afterstate", "optimal"]


def settings_of(words):
    options = {"param_set": PARAM_TASK1a} | parse(words).options
    typed = {k: v for k, v in options.items() if k in FIELDS and not isinstance(v, list)}
    preset = options["param_set"]
    return settings_for(preset[0] if isinstance(preset, list) else preset, typed)


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        ("param_set=task1C", "task", "1c"),
        ("PARAM_SET=PARAM_TASK2A", "agent", "dqn"),
        ("episode_count=2e5", "episode_count", 200_000),
        ("--episode-count 10_000", "episode_count", 10_000),
        ("--alpha 0.1", "alpha", 0.1),
        ("--alpha=.1", "alpha", 0.1),
        ("alpha = 0.1", "alpha", 0.1),
        ("n_row=5", "N_row", 5),
        ("param_set=2b agent=DQN", "epsilon_scale", 50_000),
        ("param_set=1c agent=dqn", "epsilon_scale", 5_000),
        ("alpha=0.01 param_set=1c agent=dqn", "alpha", 0.01),
    ],
)
def test_settings_as_people_type_them(words, name, value):
    assert getattr(settings_of(words.split()), name) == value


@pytest.mark.parametrize("words", ["human_player=true", "--human-player", "--human_player Yes"])
def test_switches(words):
    assert parse(words.split()).options == {"human_player": 1}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("alhpa=0.1", "did you mean alpha?"),
        ("evalute x", "did you mean evaluate?"),
        ("param_set=PARAM_TASK1e", "did you mean PARAM_TASK1"),
        ("param_set=3x", "1a, 1b"),
        ("1c", "param_set=1c"),
        ("alpha=0.1 alpha=0.5", "given twice"),
        ("alpha=0,2", "decimals with a point"),
        ("sweep episode_count=10,000", "thousands"),
        ("alpha=2", "alpha=2.0 is out of range"),
        ("alpha=nan", "finite"),
        ("alpha=", "needs a value"),
        ("episode_count=1.5", "whole"),
        ("episode_count=1e12", "out of range"),
        ("N_row=33", "N_row=33 is out of range"),
        ("N_col=1", "cannot fit"),
        ("param_set=2a batch_size=20000", "more than replay_buffer_size"),
        ("sweep alpha=0.1,7", "alpha=7"),
        ("task=../up", "file names"),
        ("strategy_file=nothing.h5", "no such file"),
        ("agent_file=nobody.py", "no such file"),
        ("resume=a.h5 human_player=1", "together"),
        ("human_player=1 alpha=0.1", "for training"),
        ("output=a.png", "must end in .h5"),
        ("solve games=3", "no effect"),
        ("evaluate", "needs FILE"),
        ("grade nowhere", "no such file"),
        ("grade . time_limit=0", "time_limit=0.0 is out of range"),
        ("grade . param_set=1a workers=0", "workers=0 is out of range"),
        ("band workers=0", "workers=0 is out of range"),
        ("sweep workers=513", "workers=513 is out of range"),
        ("lecture chese", "did you mean cheese?"),
    ],
)
def test_refusals_name_the_cause(cli, words, cause):
    assert cause in cli(*words.split(), status=2)
    assert not list(Path().rglob("*.h5"))


values = st.one_of(st.text(max_size=8), st.floats().map(str), st.integers(-2, 40).map(str))
word = st.one_of(
    st.builds("{}={}".format, st.sampled_from(sorted(NAMES)), values),
    st.sampled_from([*COMMANDS, *(f"--{name}" for name in NAMES), "="]),
    values,
)


@settings(max_examples=500)
@given(st.lists(word, max_size=4))
def test_any_words_give_checked_settings_or_a_refusal(words):
    try:
        params = settings_of(words)
    except InputError as error:
        assert str(error)
    else:
        assert TGameBoard(*params.game[:4], None, params.stochastic_prob).tile_count == 1


@integration
@settings(max_examples=12)
@given(
    st.sampled_from(["table", "compiled", "dqn", "afterstate"]),
    st.sampled_from(
        [(1, 1, 1), (2, 2, 2), (4, 2, 4), (2, 5, 4), (32, 32, 4), (24, 16, 4), (32, 1, 1)]
    ),
    st.sampled_from([1, 2, 60]),
)
def test_extreme_boards_train_and_evaluate(cli, agent, board, count):
    sizes = [f"{name}={n}" for name, n in zip(("N_row", "N_col", "tile_size"), board, strict=True)]
    small = ["episode_count=3", "replay_buffer_size=2", "batch_size=1"]
    small += ["lookahead=0", "hidden=8"] if agent == "afterstate" else []
    run = cli(f"agent={agent}", *sizes, f"max_tile_count={count}", *small)
    assert cli("evaluate", run["file"], "games=2")["mean_return"] >= -100


def test_help_explains_every_command_and_setting(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["tetris.py", "--help"])
    assert tetris.main() == 0
    entries = {
        line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith("  ")
    }
    assert entries >= {*COMMANDS, *NAMES.values()}


def test_editing_the_settings_in_tetris_py_works(cli, monkeypatch):
    monkeypatch.setattr(tetris, "param_set", tetris.PARAM_TASK1b)
    assert cli("episode_count=5")["settings"]["task"] == "1b"
    monkeypatch.setattr(tetris, "human_player", 1)
    assert cli("train", "episode_count=5")["episodes"] == 5
    monkeypatch.setattr(tetris, "human_player", 0)
    monkeypatch.setattr(tetris, "strategy_file", "gone.h5")
    assert "gone.h5" in cli(status=2)
    assert cli("strategy_file=", "episode_count=3")["episodes"] == 3
    assert cli("human_player=0", "param_set=1a")["episodes"] == 1000


@pytest.mark.parametrize(
    "file", sorted(SAVED.parent.glob("format*/*.h5")), ids=lambda f: f"{f.parent.name}-{f.stem}"
)
def test_files_of_each_format_open_play_and_resume(cli, file):
    shutil.copy(file, "a.h5")
    code = [f"agent_file={ROOT / 'benchmarks/plain.py'}"] if file.stem == "student" else []
    saved = read_run("a.h5").results
    found = cli("evaluate", "a.h5", "games=1000" if code else "games=10", *code)
    if "sampled_return" in saved:
        margin = 4 * saved["sampled_margin"]
        assert found["mean_return"] == pytest.approx(saved["sampled_return"], abs=margin)
    else:
        exact = saved.get("exact_return", saved["optimal_return"])
        assert found["exact_return"] == pytest.approx(exact, abs=0.1)
    if file.stem != "optimal":
        old = read_run("a.h5").reward_tots
        cli("resume=a.h5", f"episode_count={len(old) + 5}", *code)
        np.testing.assert_array_equal(read_run("a.h5").reward_tots[:-5], old)


@settings(max_examples=300)
@given(st.sampled_from(KINDS), st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_damaged_file_is_refused_or_reads_the_same(kind, where, flip):
    content = bytearray((SAVED / f"{kind}.h5").read_bytes())
    position = int(where**2 * len(content))  # the file's structure is mostly near its start
    content[position] ^= flip
    Path("a.h5").write_bytes(content if flip else content[:position])
    try:
        run = read_run("a.h5", ("strategy", "training"))
    except InputError as error:
        assert "a.h5" in str(error)
    else:
        whole = read_run(SAVED / f"{kind}.h5", ("strategy", "training"))
        np.testing.assert_equal(vars(run), vars(whole) | {"name": "a.h5"})


@integration
@settings(max_examples=60)
@given(st.sampled_from(KINDS), st.data())
def test_a_file_with_a_foreign_part_never_gives_a_traceback(capsys, monkeypatch, kind, data):
    shutil.copy(SAVED / f"{kind}.h5", "a.h5")
    names = ["reward_tots", "milestones", *read_run("a.h5", ("strategy", "training")).arrays]
    name = data.draw(st.sampled_from(names))
    with h5py.File("a.h5", "r+") as file:
        old = file.pop(name)[()]
        others = [
            None,
            np.zeros((2, 3)),
            np.array(b"text"),
            np.full(np.shape(old), 1e9),
            np.full(np.shape(old), np.nan),
            np.full(np.shape(old), -7),
        ]
        if (new := data.draw(st.sampled_from(others))) is not None:
            file[name] = new
    for words in ["evaluate", "a.h5", "games=2"], ["resume=a.h5", "episode_count=45"]:
        monkeypatch.setattr("sys.argv", ["tetris.py", *words])
        assert tetris.main() in (0, 2)


def test_loading_an_agent_leaves_the_callers_seed_alone():
    random.seed(1)
    before = random.getstate()
    load_agent(SAVED / "table.h5")
    assert random.getstate() == before


def test_foreign_newer_oversized_and_mismatched_files(cli):
    h5py.File("foreign.h5", "w").close()
    assert "not a run" in cli("evaluate", "foreign.h5", status=2)
    for name in "newer", "huge", "wrong":
        shutil.copy(SAVED / "table.h5", f"{name}.h5")
    with h5py.File("newer.h5", "r+") as file:
        file.attrs["format_version"] = 4
    assert "newer release" in cli("plot", "newer.h5", status=2)
    with h5py.File("huge.h5", "r+") as file:
        del file["reward_tots"]
        file.create_dataset("reward_tots", (10**12,), "f8", chunks=(1000,))
    assert "more data than" in cli("evaluate", "huge.h5", status=2)
    with h5py.File("wrong.h5", "r+") as file:
        file.attrs["settings"] = json.dumps(json.loads(file.attrs["settings"]) | {"N_col": 7})
    assert "do not match" in cli("evaluate", "wrong.h5", status=2)
    assert "N_row" in cli(f"strategy_file={SAVED / 'table.h5'}", "param_set=1d", status=2)
    with pytest.raises(InputError, match="N_row"):
        TGameBoard(8, 8, 4, 50, load_agent(SAVED / "table.h5"), 1)
