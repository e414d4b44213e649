#!/usr/bin/env bash
# Gradescope runs this for each submission, from a copy in /autograder.
set -uo pipefail
cd "$(dirname "$0")" || exit
mkdir -p results
python=source/.venv/bin/python
# As a class of one, so that the student's subfolders are not taken for students.
class=$(mktemp -d)
cp -r submission "$class/Your submission"
# Gradescope's smallest machines have a fraction of a core, so allow more time than usual.
if ! $python source/tetris.py grade "$class" output=results workers=1 time_limit=120 2>"$class.log"; then
    cat "$class.log"
    $python -c 'import json, sys; print(json.dumps({"score": 0, "output": sys.argv[1]}))' \
        "$(tail -n 1 "$class.log" | sed "s| in $class||")" >results/results.json
fi
