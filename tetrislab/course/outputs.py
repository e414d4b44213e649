"""Writes a grading's files, but never over one that someone else has written or edited."""

import hashlib
import itertools
import sys
from pathlib import Path

from tetrislab.saving.disk import write_atomically

LEDGER = ".written"  # in each folder: the hash of all that we have written there


def is_ours(path: Path) -> bool:
    ledger = path.with_name(LEDGER)
    if not (ledger.is_file() and path.is_file()):
        return False
    return hashlib.sha256(path.read_bytes()).hexdigest() in ledger.read_text()


def free_name(path: Path) -> Path:
    """The path, or else name-2, name-3 and so on: the first that is unused or ours."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(p for p in itertools.chain([path], numbered) if not p.exists() or is_ours(p))


def overwrite(path: Path, content: bytes) -> None:
    write_atomically(path, content)
    with path.with_name(LEDGER).open("a") as ledger:
        print(hashlib.sha256(content).hexdigest(), file=ledger)


def write(path: Path, content: bytes) -> Path:
    """Returns where it went."""
    target = free_name(path)
    if target.exists() and target.read_bytes() == content:
        return target
    if target != path:
        print(f"{path} is someone's own, so ours is {target.name}", file=sys.stderr)
    overwrite(target, content)
    return target
