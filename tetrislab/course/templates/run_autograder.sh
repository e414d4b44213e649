#!/usr/bin/env bash
# Gradescope runs this for each submission, from a copy in /autograder.
set -uo pipefail
cd "$(dirname "$0")"
mkdir -p results
# The agentClass.py nearest the top: students often hand in a folder inside a folder.
file=$(find submission -iname agentClass.py -not -path '*/.*' -printf '%d %p\n' | sort -n | head -n 1)
if [ -z "$file" ]; then
    echo '{"score": 0, "output": "No agentClass.py was found in your submission."}' > results/results.json
    exit 0
fi
# Gradescope's smallest machines have a fraction of a core, so allow more time than usual.
source/.venv/bin/python source/tetris.py grade "${file#* }" output=results workers=1 time_limit=120
