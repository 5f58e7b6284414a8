#!/usr/bin/env bash
# libinnorm as another program sees it: its symbols, its header, and the C example linked both ways.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit

prefix=$(realpath "${INNORM_PREFIX:-build}")
read -ra cc <<<"${INNORM_CC:-cc}"
strict=(-Wall -Wextra -pedantic -Werror)
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Programs are linked against these names, so the list may only grow.
is_the_api() {
    awk 'NF == 3 { print $3 }' | LC_ALL=C sort | diff - <(printf 'innorm_%s\n' plan_create \
        plan_describe plan_destroy plan_tunings run tuning_check version workspace_size)
}

the_shared_library_exports_only_the_api() {
    nm -D --defined-only "$prefix/lib/libinnorm.so" | is_the_api
}

the_archive_exports_only_the_api() {
    nm -g --defined-only "$prefix/lib/libinnorm.a" | is_the_api
}

the_shared_library_needs_no_driver_and_none_of_the_tools_libraries() {
    readelf -d "$prefix/lib/libinnorm.so" >"$scratch/dynamic" &&
        grep -F '[libinnorm.so.0]' "$scratch/dynamic" &&
        ! grep -E 'libcuda|libcudnn|libcjson|libdnnl|R(UN)?PATH' "$scratch/dynamic"
}

# Builds the C example with these arguments for the linker, and runs it.
example_passes() {
    read -ra includes < <(pkg-config --cflags innorm)
    "${cc[@]}" -std=c99 "${strict[@]}" "${includes[@]}" examples/normalize.c "$@" -lm \
        -o "$scratch/normalize" && "$scratch/normalize" | grep -x '0 of 13824 values are wrong'
}

the_example_runs_shared() {
    read -ra libraries < <(pkg-config --libs innorm)
    LD_LIBRARY_PATH=$prefix/lib example_passes "${libraries[@]}"
}

the_example_runs_static() {
    read -ra libraries < <(pkg-config --static --libs innorm)
    example_passes "${libraries[@]/#-linnorm/-l:libinnorm.a}" &&
        ! readelf -d "$scratch/normalize" | grep libinnorm
}

cxx_sees_the_version_that_pkg_config_gives() {
    IFS=. read -r major minor patch < <(pkg-config --modversion innorm)
    read -ra flags < <(pkg-config --cflags --libs innorm)
    "${cc[@]}" -std=c++11 "${strict[@]}" -x c++ - "${flags[@]}" -o "$scratch/version" <<CXX &&
#include <innorm.h>
int main() { return innorm_version() != $((major * 10000 + minor * 100 + patch)); }
CXX
        LD_LIBRARY_PATH=$prefix/lib "$scratch/version"
}

count=0
# Runs the test $1 if the programs named after it are there.
try() {
    count=$((count + 1))
    if ! type -P "${@:2}" >/dev/null; then
        echo "ok $count - $1 # SKIP it needs ${*:2}"
    elif "$1" >"$scratch/log" 2>&1; then
        echo "ok $count - $1"
    else
        echo "not ok $count - $1"
        sed 's/^/# /' "$scratch/log"
    fi
}

try the_shared_library_exports_only_the_api nm
try the_archive_exports_only_the_api nm
try the_shared_library_needs_no_driver_and_none_of_the_tools_libraries readelf
try the_example_runs_shared pkg-config
try the_example_runs_static pkg-config readelf
try cxx_sees_the_version_that_pkg_config_gives pkg-config g++
