#!/usr/bin/env bash
# Makes dist/cann_bench-*.whl, offline. PYTHON names the interpreter, which needs pip and setuptools.
set -euo pipefail
here="$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")"

# From a copy, since setuptools litters the folder that it builds.
stage="$(mktemp -d)"
trap 'rm -rf -- "$stage"' EXIT
cp -R -- "$here/pyproject.toml" "$here/cann_bench" "$stage"

"${PYTHON:-python3}" -m pip wheel --disable-pip-version-check --no-index --no-deps --no-build-isolation \
    --no-cache-dir --wheel-dir "$here/dist" "$stage"
