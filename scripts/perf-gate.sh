#!/usr/bin/env bash
# Gates the working tree against a revision, with no stored baseline: builds both, and runs them in
# alternation until two rounds agree. The exit codes are innorm-bench's. Installed as innorm-gate.
set -uo pipefail

usage() {
    cat <<'END'
Usage: innorm-gate REV --build COMMAND --plugin LIB.so [OPTION...]    your kernel, in your repository
       scripts/perf-gate.sh REV [OPTION...]                           innorm-bench's own kernels

  --build COMMAND   makes the plugin; runs in this folder of a fresh copy of each side
  --plugin LIB.so   what it makes; may be repeated. Only its providers run, unless --providers is given
                    A .c, .cu or .py file needs no --build
  --config FILE     or the name of a shipped one; default, without a plugin: resnet
  --device DEVICE   default: cuda
  --output-dir DIR  keeps the last round as base.json and new.json; default: build/perf-gate

--threshold, --allow-missing and --by go to the comparison; --filter, --providers and --strict to
both it and the runs; any other option, such as --shape, to the runs. MAKEFLAGS reaches both builds.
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
root=$(dirname "$(dirname "$(realpath "$0")")")
revision=$1 config='' device=cuda folder='' build='' providers=''
run_options=() gate_options=() plugins=()
shift
while [ $# -gt 0 ]; do
    [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
    case $1 in
    --config | --device | --output-dir | --threshold | --by | --filter | --providers | --build | --pl*)
        [ -n "${2:-}" ] || give_up 2 "$1 needs a value"
        ;;&
    --config) config=$2 && shift ;;
    --device) device=$2 && shift ;;
    --output-dir) folder=$2 && shift ;;
    --build) build=$2 && shift ;;
    --pl | --plu | --plug | --plugi | --plugin) plugins+=("$2") && shift ;; # the tool takes them all
    --threshold | --by) gate_options+=("$1" "$2") && shift ;;
    --allow-missing) gate_options+=("$1") ;;
    --providers) providers=$2 ;;&
    --filter | --providers) gate_options+=("$1" "$2") && run_options+=("$1" "$2") && shift ;;
    --strict) gate_options+=("$1") && run_options+=("$1") ;;
    *) run_options+=("$1") ;;
    esac
    shift
done

# Each side's program, and its own options, one to a line.
declare -A programs side_options=([base]='' [new]='')

build_project() {
    [ -f "$root/Makefile" ] || give_up 2 "say what to gate, with --build COMMAND and --plugin LIB.so"
    : "${config:=$root/configs/resnet.json}" "${folder:=$root/build/perf-gate}"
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
    programs=([base]=$builds/$commit/innorm-bench [new]=$builds/tree/innorm-bench)
}

# build_side SIDE REV. The built-in providers are the same code on both sides, so they stay out.
build_side() {
    local built options listed names kind='[a-z]*'
    built=$("$root/scripts/gate-build.sh" "$2" "$builds/$1" "$build" "${plugins[@]}") || exit
    side_options[$1]=--plugin=${built//$'\n'/$'\n'--plugin=}
    [ -z "$providers" ] || return 0
    mapfile -t options <<<"${side_options[$1]}"
    listed=$("${programs[$1]}" list --json "${options[@]}") || give_up $? "the $1 plugin does not load"
    [ "$device" = auto ] || kind=${device%%:*}
    names=$(sed -En "/\"plugin\":/s/.*\"name\":\"([^\"]*)\",\"device\":\"($kind|any)\".*/\1/p" <<<"$listed")
    [ -n "$names" ] || give_up 2 "the $1 plugin has no provider for --device $device"
    side_options[$1]+=$'\n'--providers=${names//$'\n'/,}
}

build_plugins() {
    local plugin
    for plugin in "${plugins[@]}"; do
        [[ -n $build || $plugin =~ \.(c|cu|py)$ ]] ||
            give_up 2 "--plugin needs --build COMMAND, or both sides would load the same library"
    done
    [ ${#plugins[@]} -gt 0 ] || give_up 2 "--build needs --plugin LIB.so, the library that it makes"
    local tool=${INNORM_BENCH:-$root/innorm-bench} headers=$root/src/providers:$root/kernels
    command -v "$tool" >/dev/null || give_up 3 "cannot run $tool; build it, or set INNORM_BENCH"
    git rev-parse --show-toplevel >/dev/null || give_up 2 "run this inside your git repository"
    git rev-parse --quiet --verify "$revision^{commit}" >/dev/null ||
        give_up 2 "$revision is not a commit of this repository"
    : "${folder:=build/perf-gate}"
    rm -f "$folder"/{base,new}.json
    programs=([base]=$tool [new]=$tool)
    [ -f "$root/Makefile" ] || headers=$root/../../include
    export CPATH=${CPATH:+$CPATH:}$headers
    builds=$(mktemp -dt innorm-gate.XXXXXX) && builds=$(realpath "$builds") || exit 3
    # A wrong row's `reproduce` command needs the plugin.
    trap 'if [ $? -eq 1 ]; then echo "perf-gate: the builds are kept in $builds" >&2
        else rm -rf "$builds"; fi' EXIT
    build_side new ''
    build_side base "$revision"
}

if [ -n "$build" ] || [ ${#plugins[@]} -gt 0 ]; then build_plugins; else build_project; fi
mkdir -p "$folder" || give_up 3 "cannot make the folder $folder"
[ -z "$config" ] || run_options=(--config "$config" "${run_options[@]}")

# A fault of the revision is not the working tree's; the comparison leaves those rows out.
measure() {
    local options
    mapfile -t options < <(printf %s "${side_options[$1]}")
    rm -f "$folder/$1.json"
    "${programs[$1]}" --device "$device" --quiet --output "$folder/$1.json" "${options[@]}" \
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
