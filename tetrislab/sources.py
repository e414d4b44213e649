"""Tells versions of the code apart, so that nothing kept on disk outlives an edit."""

import hashlib
from pathlib import Path

ROOT = Path(__file__).parents[1]  # holds agentClass.py and this package


def digest(*patterns: str, folder: Path = ROOT) -> str:
    """A short hash of the files that match, the same whatever their line ends."""
    files = [file for pattern in patterns for file in sorted(folder.glob(pattern))]
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:12]
