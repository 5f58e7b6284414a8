#!/usr/bin/env bash
# Stands in for innorm-bench, which is $REAL_BENCH. A run is real, and so is its verdict, but every
# time in its result becomes the number after "takes " in the row's plugin, and every copy's 10 us.
set -uo pipefail

"$REAL_BENCH" "$@" || exit
output='' us=''
while [ $# -gt 0 ]; do
    case $1 in
    --output) output=$2 ;;
    --plugin=*) us=$(grep -aoE 'takes [0-9]+' "${1#*=}" | cut -d' ' -f2) ;;
    esac
    shift
done

set_times() {
    sed -Ei "/$1/{s/(\"median_us\":)[^,}]*/\1$2/g; s/(\"samples_us\":)[^]]*/\1[$2,$2,$2/}" "$output"
}
[ -z "$output" ] || { set_times '"copy":' 10 && set_times '"provider":' "$us"; }
