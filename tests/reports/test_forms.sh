#!/usr/bin/env bash
# The tests of the report forms, which count as skipped without a recent Python.
tests=$(dirname "$0")/test_forms.py
if python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    exec python3 -B "$tests"
fi
grep '^def test_' "$tests" | awk '{ print "ok " NR " # SKIP no Python 3.10" }'
