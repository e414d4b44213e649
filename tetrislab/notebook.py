"""What is different in Jupyter and Colab: pictures go inline, and Python outlives an edit."""

import sys
import time

from tetrislab.sources import ROOT

last_look = 0.0  # when `follow_edits` last ran


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def show(picture: bytes) -> None:
    """Put a PNG or a GIF under the cell."""
    from IPython.display import Image, display

    display(Image(picture))


def follow_edits() -> None:
    """Have agent files imported anew, so that what runs is what they hold now."""
    import psutil

    from tetrislab.agentfile import import_agent_file

    global last_look
    since, last_look = last_look or psutil.Process().create_time(), time.time()
    import_agent_file.cache_clear()
    if (ROOT / "agentClass.py").stat().st_mtime > since:
        sys.modules.pop("agentClass", None)
