#!/usr/bin/env bash
# The tests of config_from_onnx.py, under the first Python on PATH that has the onnx package.
here=$(dirname "$0")
while read -r python; do
    if "$python" -c 'import sys, onnx; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
        exec "$python" -B "$here/tap.py" </dev/null
    fi
done < <(type -aP python3 build/venv/bin/python3)
grep -h '^def test_' "$here"/test_*.py | awk '{ print "ok " NR " # SKIP no Python 3.10 with the onnx package" }'
