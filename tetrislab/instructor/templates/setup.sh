#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. It needs Python 3.11 or newer.
set -euo pipefail
cd "$(dirname "$0")"
python=python3
apt-get update
if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    apt-get install -y python3-venv
else
    apt-get install -y python3.11 python3.11-venv
    python=python3.11
fi
"$python" -m venv .venv
.venv/bin/python -m pip install --no-cache-dir -r requirements.txt
