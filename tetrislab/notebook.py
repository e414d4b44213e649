"""What is different in Jupyter: pictures go inline, and Python outlives an edit."""

import sys
import time
from pathlib import Path
from typing import Any

from tetrislab import ROOT
from tetrislab.errors import InputError
from tetrislab.saving.disk import new_name, write_atomically

last_look = 0.0  # when `follow_edits` last ran


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def show(picture: bytes) -> None:
    """Put a PNG or a GIF under the cell."""
    from IPython.display import Image, display

    display(Image(picture))


def follow_edits() -> None:
    """Have agentClass.py imported anew if it has changed, so that what runs is what it holds."""
    import psutil

    global last_look
    since, last_look = last_look or psutil.Process().create_time(), time.time()
    if (ROOT / "agentClass.py").stat().st_mtime > since:
        sys.modules.pop("agentClass", None)


def save_as(name: str, cell: str) -> None:
    """`%%save_as FILE` writes the rest of its cell there, and keeps what the file held before."""
    if not (name := name.strip()):
        raise InputError("%%save_as needs a file's name, as in %%save_as agentClass.py")
    path, kept = Path(name), ""
    if path.exists() and path.read_text("utf-8", errors="replace").strip() != cell.strip():
        backup = new_name(path.stem, f"{path.suffix}.old")
        write_atomically(backup, path.read_bytes())
        kept = f" What it held before is in {backup}."
    write_atomically(path, cell.encode())
    print(f"Saved {path}.{kept}")


def load_ipython_extension(shell: Any) -> None:
    """Called by `%load_ext tetrislab.notebook`."""
    shell.register_magic_function(save_as, "cell")
