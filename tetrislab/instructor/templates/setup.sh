#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
cd "$(dirname "$0")"

# Ubuntu 22.04's python3.11 is a release candidate, on which torch cannot make an optimizer.
# So Python comes from conda-forge, as does torch without its gigabytes of GPU libraries.
if ! command -v micromamba; then
    apt-get update
    apt-get install -y bzip2 ca-certificates curl
    curl -fsSL https://micro.mamba.pm/api/micromamba/linux-64/latest | tar -xj -C /usr/local bin/micromamba
fi
micromamba create --yes --prefix "$PWD/.venv" --override-channels --channel conda-forge \
    --file conda-packages.txt
.venv/bin/python -m pip install --no-cache-dir --requirement pip-packages.txt

# The build fails unless the model solution gets full marks. Students' code must not find it later.
.venv/bin/python -m tetrislab.instructor.autograder --self-test self-test
rm -r self-test tetrislab/learning
