#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
cd "$(dirname "$0")"

# The image's own Python is too old, so one comes from conda-forge.
if ! command -v micromamba; then
    apt-get update
    apt-get install -y bzip2 ca-certificates curl
    curl -fsSL https://micro.mamba.pm/api/micromamba/linux-64/latest | tar -xj -C /usr/local bin/micromamba
fi
micromamba create --yes --prefix "$PWD/.venv" --override-channels --channel conda-forge \
    "python=$(cat .python-version)" pip

# versions.txt has the instructor's versions: pip installs exactly those, or fails.
# PyTorch's own index has torch without its gigabytes of GPU libraries.
.venv/bin/python -m pip install --no-cache-dir --requirement requirements.txt --constraint versions.txt \
    --extra-index-url https://download.pytorch.org/whl/cpu

# The build fails unless the model solution gets full marks. Students' code must not find it later.
.venv/bin/python -m tetrislab.instructor.autograder --self-test self-test
rm -r self-test tetrislab/learning
