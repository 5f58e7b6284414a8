#!/usr/bin/env bash
# Runs test programs from the top of the tree and ends with "N passed, N failed, N skipped".
# With no arguments it runs every one under $BUILD/tests (build/tests), so it needs no make.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

INNORM_BENCH=$(realpath "${INNORM_BENCH:-innorm-bench}")
export INNORM_BENCH CMOCKA_MESSAGE_OUTPUT=TAP
# Programs that share the cores would spend most of their time spinning at OpenMP's barriers.
[ "${TEST_JOBS:-1}" -eq 1 ] || export OMP_WAIT_POLICY=passive

programs=("$@")
if [ $# -eq 0 ]; then
    mapfile -t programs < <(find "${BUILD:-build}/tests" -type f -name 'test_*' ! -name '*.*' | sort)
fi

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
passed=0 failed=0 skipped=0

# Prints "INDEX STATUS SECONDS" as each program ends.
run_all() {
    local index
    # shellcheck disable=SC2016 # the inner shell expands them
    for index in "${!programs[@]}"; do printf '%s\0' "$index" "${programs[index]}"; done |
        xargs -0rn2 -P "${TEST_JOBS:-1}" bash -c '
            timeout --foreground "${TEST_TIMEOUT:-600}" "$2" >"$0/$1" 2>&1 </dev/null
            echo "$1 $? $SECONDS"' "$logs"
}

ended=0
while read -r index status seconds; do
    program=${programs[index]} log=$logs/$index ended=$((ended + 1))
    read -r good bad skips < <(awk '
        /^(not )?ok [0-9]+.*# SKIP/ { skips++; next }
        /^ok [0-9]+/ { good++ }
        /^not ok [0-9]+/ { bad++ }
        END { print good + 0, bad + 0, skips + 0 }' "$log")
    # A crash, a leak or an empty run fails even where no single test did.
    if [ "$bad" -eq 0 ] && { [ "$status" -ne 0 ] || [ $((good + skips)) -eq 0 ]; }; then
        bad=1
    fi
    if [ "$bad" -gt 0 ]; then
        grep -av '^ok ' "$log"
        echo "$program exited with status $status"
    fi
    printf '%-28s %4d ok %3d bad %3d not run %4d s\n' \
        "${program##*/}" "$good" "$bad" "$skips" "$seconds"
    passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + skips))
done < <(run_all)
failed=$((failed + ${#programs[@]} - ended))

# The sources that this build cannot compile: their tests count as skipped.
for source in ${LEFT_OUT:-}; do
    skips=$(grep -c 'cmocka_unit_test' "$source")
    printf '%-28s %4d ok %3d bad %3d not run: not in this build\n' "$(basename "${source%.*}")" 0 0 "$skips"
    skipped=$((skipped + skips))
done

echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ] && [ "${#programs[@]}" -gt 0 ]
