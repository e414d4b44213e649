"""Writes files, but never over one that someone else has written or edited."""

import hashlib
import io
import sys
import zipfile
from pathlib import Path

from tetrislab.errors import InputError
from tetrislab.saving.disk import numbered, write_atomically

LEDGER = ".written"  # in each folder: the hash of all that we have written there
OUR_COMMENT = b"made by tetrislab"  # ends each of our zip files


def is_ours(path: Path) -> bool:
    ledger = path.with_name(LEDGER)
    if not (ledger.is_file() and path.is_file()):
        return False
    return hashlib.sha256(path.read_bytes()).hexdigest() in ledger.read_text()


def free_name(path: Path) -> Path:
    return next(name for name in numbered(path) if not name.exists() or is_ours(name))


def overwrite(path: Path, content: bytes) -> None:
    write_atomically(path, content)
    with path.with_name(LEDGER).open("a") as ledger:
        print(hashlib.sha256(content).hexdigest(), file=ledger)


def write_ours(path: Path, content: bytes) -> Path:
    """Returns where it went."""
    target = free_name(path)
    if target.exists() and target.read_bytes() == content:
        return target
    if target != path:
        print(f"{path} is someone's own, so ours is {target.name}", file=sys.stderr)
    overwrite(target, content)
    return target


def check_replaceable(path: Path) -> None:
    """Only a zip file that `write_zip` made may be replaced."""
    if path.exists() and not (path.is_file() and path.read_bytes().endswith(OUR_COMMENT)):
        raise InputError(f"{path} exists and was not made by this command: move it away")


def write_zip(path: Path, files: dict[str, bytes]) -> None:
    check_replaceable(path)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = OUR_COMMENT
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that a script can be marked as executable
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    write_atomically(path, buffer.getvalue())
