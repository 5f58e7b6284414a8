#!/usr/bin/env bash
# Gates the working tree against a revision, with no stored baseline: builds both, and runs them in
# alternation until two rounds agree. The exit codes are innorm-bench's.
set -uo pipefail

usage() {
    cat <<'END'
Usage: scripts/perf-gate.sh REV [--config FILE] [--device DEVICE] [--output-dir DIR] [OPTION...]

  --config FILE     or the name of a shipped one; default: resnet
  --device DEVICE   default: cuda
  --output-dir DIR  keeps the last round as base.json and new.json; default: build/perf-gate

--threshold, --allow-missing and --by go to the comparison; --filter, --providers and --strict to
both it and the runs; any other option to the runs. MAKEFLAGS reaches both builds.
END
}

give_up() {
    echo "perf-gate: $2" >&2
    exit "$1"
}

case ${1:-} in
-h | --help) usage && exit ;;
'' | -*) usage >&2 && exit 2 ;;
esac
root=$(cd "$(dirname "$0")/.." && pwd)
revision=$1 config=$root/configs/resnet.json device=cuda folder=$root/build/perf-gate
run_options=() gate_options=()
shift
while [ $# -gt 0 ]; do
    [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
    case $1 in
    --config | --device | --output-dir | --threshold | --by | --filter | --providers)
        [ $# -ge 2 ] || give_up 2 "$1 needs a value"
        ;;&
    --config) config=$2 && shift ;;
    --device) device=$2 && shift ;;
    --output-dir) folder=$2 && shift ;;
    --threshold | --by) gate_options+=("$1" "$2") && shift ;;
    --allow-missing) gate_options+=("$1") ;;
    --filter | --providers) gate_options+=("$1" "$2") && run_options+=("$1" "$2") && shift ;;
    --strict) gate_options+=("$1") && run_options+=("$1") ;;
    *) run_options+=("$1") ;;
    esac
    shift
done
# A name is settled here, or each build would take the config of its own revision.
if [[ $config != */* ]]; then
    for file in {.,"$root/configs"}/"$config"{,.json}; do
        [ ! -f "$file" ] || { config=$file && break; }
    done
fi
[ -r "$config" ] || give_up 2 "cannot read $config"
commit=$(git -C "$root" rev-parse --quiet --verify "$revision^{commit}") ||
    give_up 2 "$revision is not a commit of this repository"

# Both builds stay apart from the user's own, and are kept for the next time.
builds=$root/build/perf-gate
make_options=(--silent "-j$(nproc)")
[ "$device" != cpu ] || make_options+=(CUDA=0)
if [ ! -d "$builds/$commit" ]; then
    mkdir -p "$builds" && unpacked=$(mktemp -d "$builds/unpack.XXXXXX") &&
        git -C "$root" archive "$commit" | tar -x -C "$unpacked" && mv "$unpacked" "$builds/$commit"
fi
# The revision cannot fetch its own libraries on a host with no network.
if [ -d "$root/.deps" ] && [ ! -e "$builds/$commit/.deps/unpacked" ]; then
    cp -a "$root/.deps" "$builds/$commit/"
fi
echo "perf-gate: building $revision and the working tree" >&2
make -C "$builds/$commit" "${make_options[@]}" BUILD=build COMMIT="${commit:0:12}" >&2 ||
    give_up 3 "$revision does not build"
make -C "$root" "${make_options[@]}" BUILD=build/perf-gate/tree >&2 ||
    give_up 3 "the working tree does not build"
declare -A programs=([base]=$builds/$commit/innorm-bench [new]=$builds/tree/innorm-bench)

# A fault of the revision is not the working tree's; the comparison leaves those rows out.
measure() {
    rm -f "$folder/$1.json"
    "${programs[$1]}" --config "$config" --device "$device" --quiet --output "$folder/$1.json" \
        "${run_options[@]}"
    local code=$?
    [ "$code" -eq 0 ] || [ "$1:$code" = base:1 ] || give_up "$code" "the $1 run failed"
}

# The order changes each round, so that a machine that is warming up favours neither side.
passes=0 regressions=0 round=0
for order in "base new" "new base" "base new" "new base"; do
    for side in $order; do measure "$side"; done
    table=$("${programs[new]}" compare "$folder/base.json" "$folder/new.json" "${gate_options[@]}")
    code=$?
    echo "perf-gate: round $((++round)): exit $code" >&2
    case $code in
    0) ((++passes < 2)) && continue ;;
    4) ((++regressions < 2)) && continue ;;
    6) continue ;;
    esac
    echo "$table"
    exit "$code"
done
echo "$table"
give_up 6 "no two rounds agreed; run it again on a quieter machine"
