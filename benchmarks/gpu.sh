#!/usr/bin/env bash
# Builds, tests and benchmarks on a GPU machine, offline. Arguments go to benchmarks/gpu.py.
set -euo pipefail
cd "$(dirname "$0")/.."

python -m pip install --no-build-isolation --no-deps --no-index --upgrade --target build/gpu .
export PYTHONPATH="$PWD/build/gpu${PYTHONPATH:+:$PYTHONPATH}"
python -m lvb_fast.cli.main doctor --require-nvdec

# A failed test should not cost the measurements of a machine that is hard to come by.
status=0
LVB_TEST_CUDA=require python -m pytest -q -m cuda --tb=short tests/video || status=$?
python -m benchmarks.gpu "$@"
exit "$status"
