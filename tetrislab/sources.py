"""Tells versions of the code apart, so that nothing kept on disk outlives an edit."""

import glob
import hashlib
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]  # holds agentClass.py and this package


def digest(*patterns: str, folder: Path = ROOT) -> str:
    """A short hash of the files that match, the same whatever their line ends."""
    files = [file for pattern in patterns for file in sorted(folder.glob(pattern))]
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:12]


def agents_digest(agent_file: Path = ROOT / "agentClass.py") -> str:
    """Of the file, and of the user's modules beside it that it imports, directly or not."""
    folder, patterns = agent_file.parent, [glob.escape(agent_file.name)]
    is_installed = folder.name.endswith("-packages")  # then its neighbours are libraries
    for pattern in () if is_installed else patterns:  # the list grows on the way
        for file in sorted(folder.glob(pattern)):
            imports = re.findall(rb"(?m)^\W*(?:from +(\w+)|import +([\w ,.]+))", file.read_bytes())
            for name in re.findall(r"\w+", b" ".join(map(b"".join, imports)).decode()):
                if name != "tetrislab" and f"{name}.py" not in patterns:
                    patterns += f"{name}.py", f"{name}/**/*.py"
    return digest(*patterns, folder=folder)


@cache
def own_digest() -> str:
    """Of our code that decides a run's result. Kept, as the imported code is."""
    folders = [f"tetrislab/{name}/*.py" for name in ("game", "learning", "planning", "runs")]
    return agents_digest() + digest("gameboardClass.py", "tetrislab/agent.py", *folders)


def code_digest(agent_file: Path | None = None) -> str:
    """Of all the code that decides a run's result."""
    return own_digest() + (agents_digest(agent_file) if agent_file else "")
