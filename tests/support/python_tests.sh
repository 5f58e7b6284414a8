#!/usr/bin/env bash
# python_tests.sh PACKAGE FILE...: runs those tests under the first Python that has the package.
has_package="import importlib.util, sys; sys.exit(sys.version_info < (3, 10) or not importlib.util.find_spec('$1'))"
while read -r python; do
    if "$python" -c "$has_package" 2>/dev/null; then
        exec "$python" -B "$(dirname "$0")/tap.py" "${@:2}" </dev/null
    fi
done < <(type -aP python3 build/venv/bin/python3 build/.torch/bin/python3)
grep -h '^def test_' "${@:2}" | awk -v what="$1" '{ print "ok " NR " # SKIP no Python 3.10 with " what }'
