#!/usr/bin/env bash
# Tries the regression gate on this machine, and prints the figures for docs/gate.md:
#   1. every pair of separate runs of one binary must pass;
#   2. a 10% slowdown planted in the running code of one case must be caught every time;
#   3. a second process on the device must never give exit 4.
# Usage: make all planted && scripts/gate-trial.sh [FOLDER]
# The result files and comparisons are kept in FOLDER. The variables below change the trial.
set -uo pipefail

bench=${INNORM_BENCH:-./innorm-bench}
planted=${INNORM_PLANTED:-build/tests/gate/planted}
config=${CONFIG:-configs/resnet.json}
device=${DEVICE:-cuda}
provider=tuned rivals=tuned,16x2,8x4
[ "$device" != cpu ] || provider=cpu rivals=cpu
runs=${RUNS:-10}
# Long enough that one more launch costs it well under 10%.
planted_case=${PLANTED_CASE:-32x256x56x56-fp32-nhwc}
contended_runs=${CONTENDED_RUNS:-5}
contended_cases=${CONTENDED_CASES:-32x64x[25]*}
folder=${1:-$(mktemp -d)}

give_up() {
    echo "gate-trial: $*" >&2
    exit 3
}
if [ ! -x "$bench" ] || [ ! -x "$planted" ]; then
    give_up "run 'make all planted' first"
fi
mkdir -p "$folder" || exit 3

# measure PROGRAM NAME [OPTION...]
measure() {
    "$1" --config "$config" --device "$device" --providers "$provider" --quiet \
        --output "$folder/$2.json" "${@:3}" || give_up "the run $2 failed"
}

# judge TRIAL BASE NEW [OPTION...] adds the exit code to the trial's list.
judge() {
    "$bench" compare "$folder/$2.json" "$folder/$3.json" "${@:4}" >"$folder/$2.$3.txt" 2>/dev/null
    echo $? >>"$folder/$1.codes"
}

count() { grep -cx "$2" "$folder/$1.codes"; }

tell() {
    printf '%s, %d comparisons:' "$2" "$(count "$1" '.*')"
    sort -n "$folder/$1.codes" | uniq -c | awk '{ printf "%s exit %d in %d", (NR > 1 ? "," : ""), $2, $1 }'
    echo " (at $SECONDS s)"
}

# The planted case's time in each file. A result file has one line to each case and each row.
times_in() {
    awk -v id="\"$planted_case\"" '/"id":/ { wanted = index($0, id) }
        wanted && /"provider":/ && sub(/.*"median_us": */, "") { print $0 + 0; wanted = 0 }' "$@"
}

# In percent, over the usual time.
slowdowns_in() {
    times_in "$@" | awk -v usual="$usual" '{ printf "%.1f\n", 100 * ($1 / usual - 1) }'
}

rm -f "$folder"/{same,planted,contended}.codes
for ((i = 1; i <= runs; i++)); do
    measure "$bench" "same-$i"
    for ((j = 1; j < i; j++)); do judge same "same-$j" "same-$i"; done
done
tell same "One binary"

usual=$(for ((i = 1; i <= runs; i++)); do times_in "$folder/same-$i.json"; done |
    sort -g | sed -n "$(((runs + 1) / 2))p")
[ -n "$usual" ] || give_up "$config has no case $planted_case"

# The cost of the extra work is not proportional to its share, so search for the share.
share=0.08 low=0 high=1 best=$share miss=1e9
for _ in 1 2 3 4 5 6; do
    INNORM_PLANT=$share measure "$planted" calibration --filter "$planted_case"
    read -r share low high best miss < <(slowdowns_in "$folder/calibration.json" |
        awk -v share="$share" -v low="$low" -v high="$high" -v best="$best" -v miss="$miss" '{
            off = $1 > 10 ? $1 - 10 : 10 - $1
            if (off < miss + 0) { best = share; miss = off }
            if ($1 > 10) high = share; else low = share
            guess = share + (10 - $1) / 100
            print (guess > low && guess < high ? guess : (low + high) / 2), low, high, best, miss }')
    awk -v miss="$miss" 'BEGIN { exit miss > 0.6 }' && break
done

# The planted case takes its place in a whole run, so that the gate allows for every row.
caught=0 planted_files=()
for ((i = 1; i <= runs; i++)); do
    INNORM_PLANT=$best measure "$planted" "slowed-$i" --filter "$planted_case"
    planted_files+=("$folder/slowed-$i.json")
    "$bench" merge --replace "$folder/same-$((i % runs + 1)).json" "$folder/slowed-$i.json" \
        --quiet --output "$folder/planted-$i.json" || give_up "cannot merge slowed-$i"
    judge planted "same-$i" "planted-$i"
    grep -Eq "^regression: 1 row .* on $planted_case " "$folder/same-$i.planted-$i.txt" &&
        caught=$((caught + 1))
done
tell planted "Planted in $planted_case"
echo "  that row alone was called slower in $caught; its slowdowns, in percent:" \
    "$(slowdowns_in "${planted_files[@]}" | sort -g | xargs)"

# The second process starts again whenever it ends, until it is told to stop or its time is up.
(
    trap 'kill "$!" 2>/dev/null; wait; exit' TERM
    for ((end = SECONDS + 120; SECONDS < end; )); do
        "$bench" --config "$config" --device "$device" --providers "$rivals" --quiet \
            --output - >/dev/null 2>&1 &
        wait "$!" || exit
    done
) &
rival=$!
trap 'kill "$rival" 2>/dev/null; wait' EXIT
sleep 1
for ((i = 1; i <= contended_runs; i++)); do
    measure "$bench" "contended-$i" --filter "$contended_cases" 2>"$folder/contended-$i.log"
    for ((j = 1; j <= runs; j++)); do
        judge contended "same-$j" "contended-$i" --filter "$contended_cases"
    done
done
kill -0 "$rival" 2>/dev/null || give_up "the second process ended early"
tell contended "Beside a second process"
echo "  NVML saw it in $(grep -l '"other_gpu_processes": *[1-9]' "$folder"/contended-*.json | wc -l)" \
    "of $contended_runs runs"
echo "The files are in $folder"

[ "$(count same 0)" -eq "$(count same '.*')" ] && [ "$caught" -eq "$runs" ] &&
    [ "$(count contended '[06]')" -eq "$(count contended '.*')" ]
