"""What the values at checkpoints cost a training: python benchmarks/checkpoints.py WORDS...

The words are those of tetris.py, as in `param_set=1c seed=0`.
"""

import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import tetris
from tetrislab.runs.training import Training

seconds = Counter()


def count_time_in(name):
    method = getattr(Training, name)

    def timed(*arguments, **keywords):
        start = time.thread_time()
        method(*arguments, **keywords)
        seconds[name] += time.thread_time() - start

    setattr(Training, name, timed)


count_time_in("advance")
count_time_in("note_value")  # which `advance` calls
tetris.main()
cost = seconds["note_value"]
training = seconds["advance"] - cost
print(f"CPU seconds: checkpoints {cost:.3f}, training {training:.3f} ({cost / training:.1%})")
