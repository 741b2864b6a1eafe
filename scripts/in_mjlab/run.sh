#!/usr/bin/env bash
# Exports the default reward, checks it in mjlab, and trains there. Any arguments are overrides.
# mjlab pins its own version of rsl_rl, so it gets its own virtual environment.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
mkdir -p "$root/outputs/in_mjlab" && cd "$root/outputs/in_mjlab"

python3 -m venv venv
venv/bin/pip install -q mjlab==1.6.1 "$(grep '^torch==' "$root/scripts/constraints.txt")" -e "$root"

export MUJOCO_GL=disable PYTHONPATH=exported
venv/bin/navsim export --reward mjlab "$@" out=exported
venv/bin/python "$here/agree.py" "$@"
venv/bin/python "$here/train.py"
