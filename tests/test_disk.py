"""What Windows does to files, simulated."""

import errno
import os
from pathlib import Path

import pytest

from tetrislab.errors import InputError
from tetrislab.saving import disk
from tetrislab.saving.runfile import read_run


def refuse(*_, **__):
    raise PermissionError(errno.EACCES, "Access is denied")


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(disk, "PAUSES", [pause / 1000 for pause in disk.PAUSES])


def test_a_training_outlasts_a_program_that_holds_its_file(cli, monkeypatch):
    replace, tries = os.replace, []

    def held_at_first(source, target):
        if Path(target).name == "run.h5":
            tries.append(target)
            if len(tries) % 4:
                refuse()
        replace(source, target)

    monkeypatch.setattr(os, "replace", held_at_first)
    cli("param_set=1a", "episode_count=20", "output=run.h5")
    assert len(tries) >= 8 and len(read_run("run.h5").reward_tots) == 20


def test_a_file_that_stays_held_keeps_its_content(monkeypatch):
    (path := Path("run.h5")).write_bytes(b"old")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(InputError, match="Access is denied; its last good version is untouched"):
        disk.write_atomically(path, b"new")
    assert os.listdir() == ["run.h5"] and path.read_bytes() == b"old"


def test_a_leftover_that_is_held_stops_no_training(cli, monkeypatch):
    Path(".run.h5.1.partial").touch()
    monkeypatch.setattr(Path, "unlink", refuse)
    cli("param_set=1a", "episode_count=20", "output=run.h5")
    assert len(read_run("run.h5").reward_tots) == 20


def test_a_folder_that_denies_writing_is_tried_once(monkeypatch):
    """`tempfile` would not do: on Windows it takes a refusal for a name that is in use."""
    tries = []
    with monkeypatch.context() as patch:
        for owner in os, Path:
            patch.setattr(owner, "open", lambda *args, **_: tries.append(args) or refuse())
        with pytest.raises(InputError, match="cannot write in denied: Access is denied"):
            disk.check_writable(Path("denied"))
    assert len(tries) == 1


def test_trying_a_folder_leaves_nothing_in_it():
    disk.check_writable(Path("new"))
    assert os.listdir("new") == []
