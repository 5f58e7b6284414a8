#!/usr/bin/env bash
# The tests of the config schema, which count as skipped without a recent Python.
if python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    exec python3 -B "$(dirname "$0")/test_schema.py"
fi
echo 'ok 1 # SKIP no Python 3.10'
