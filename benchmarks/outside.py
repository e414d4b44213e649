"""How often a correct agent is said to be outside its band: python benchmarks/outside.py TASK SEEDS

The bands come from seeds that count from 0, so these count from 10,000.
"""

import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from params import PRESETS, TABLES
from tetrislab.instructor.band import returns_of
from tetrislab.runs.bands import band_for

preset, count = PRESETS[sys.argv[1]], int(sys.argv[2])
params = replace(preset, agent="compiled") if preset.agent in TABLES else preset
band = band_for(preset)
outside = sum(not band.holds(returns_of(replace(params, seed=10_000 + n))) for n in range(count))
print(f"Task {preset.task}: {outside} of {count} outside, with a band of {band.seeds} seeds")
