#!/usr/bin/env bash
# Gradescope runs this for each submission, from a copy in /autograder.
set -euo pipefail
cd "$(dirname "$0")/source"
.venv/bin/python -m tetrislab.instructor.autograder ../submission ../results/results.json
