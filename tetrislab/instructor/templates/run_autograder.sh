#!/usr/bin/env bash
# Gradescope runs this for each submission, from a copy in /autograder.
set -euo pipefail
cd "$(dirname "$0")/source"

# This is what the student sees if the run dies. A finished run replaces it.
mkdir -p ../results
echo '{"score": 0, "output": "The autograder stopped early, so this is not your mark. Tell your teacher."}' \
    > ../results/results.json
.venv/bin/python -m tetrislab.instructor.autograder ../submission ../results/results.json
