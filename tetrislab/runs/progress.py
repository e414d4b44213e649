"""Progress bars, for a terminal, a log file or a notebook."""

import sys
from typing import Any

from tqdm import tqdm

from tetrislab.notebook import in_notebook


def progress_bar(*arguments: Any, **options: Any) -> tqdm:
    stream = sys.stdout if in_notebook() else sys.stderr  # a notebook shows stderr in red
    seconds = 0.2 if in_notebook() or stream.isatty() else 10  # keeps a log file short
    return tqdm(*arguments, file=stream, mininterval=seconds, miniters=0, **options)
