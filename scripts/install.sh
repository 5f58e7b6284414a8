#!/usr/bin/env bash
# For `make install` and `make uninstall`, which set BUILD, VERSION, PREFIX and DESTDIR.
set -euo pipefail
shopt -s nullglob
umask 022

# Not every shell expands the ~ in PREFIX=~/.local.
root=${DESTDIR:-}${PREFIX/#\~\//$HOME/}
own=share/innorm-bench

# The one list of what is installed. Each row is a place under the prefix, then the step that fills it.
each_file() {
    local file
    "$1" bin/innorm-bench copy 755 "$BUILD/install/innorm-bench"
    "$1" "lib/libinnorm.so.$VERSION" copy 755 "$BUILD/lib/libinnorm.so.$VERSION"
    "$1" "lib/libinnorm.so.${VERSION%%.*}" link_to "libinnorm.so.$VERSION"
    "$1" lib/libinnorm.so link_to "libinnorm.so.$VERSION"
    "$1" lib/libinnorm.a copy 644 "$BUILD/lib/libinnorm.a"
    "$1" lib/pkgconfig/innorm.pc copy 644 "$BUILD/lib/pkgconfig/innorm.pc"
    "$1" lib/innorm-bench/libinnorm-bench.so copy 755 "$BUILD/install/libinnorm-bench.so"
    "$1" lib/innorm-bench/libcjson.so.1 copy_if_unpacked .deps/lib/libcjson.so.1
    for file in kernels/innorm.h src/providers/innorm_provider.h; do
        "$1" "include/${file##*/}" copy 644 "$file"
    done
    # This folder is laid out as the source tree is, so the docs' commands and links work in it.
    "$1" $own/innorm-bench link_to ../../bin/innorm-bench
    for file in README.md docs/*.* configs/*.json examples/*.* scripts/*/*.py \
        python/{,innorm/,innorm/*/}*.py; do
        "$1" "$own/$file" copy 644 "$file"
    done
    for file in scripts/*.py scripts/{slurm-sweep,perf-gate,gate-build}.sh; do
        "$1" "$own/$file" copy 755 "$file"
    done
    "$1" bin/innorm-gate link_to ../$own/scripts/perf-gate.sh
    # Last, because the installed program makes them.
    "$1" $own/config.schema.json generate schema
    "$1" share/man/man1/innorm-bench.1 generate man
    "$1" share/bash-completion/completions/innorm-bench generate bash
}

copy() { install -m "$1" -T "$2" "$3"; }
copy_if_unpacked() { [ ! -e "$1" ] || copy 755 "$@"; }
link_to() { ln -sfT "$1" "$2"; }
generate() { "$root/bin/innorm-bench" generate "$1" >"$2"; }

put() {
    local target=$root/$1
    mkdir -p "${target%/*}"
    "${@:2}" "$target"
}

take() { rm -f "$root/$1"; }

case ${1:-} in
install) each_file put ;;
uninstall)
    each_file take
    rm -rf "$root/$own"/{examples,scripts,scripts/*,python,python/innorm,python/innorm/*}/__pycache__
    for folder in "$root/$own" "$root/lib/innorm-bench"; do
        [ ! -d "$folder" ] || find "$folder" -type d -empty -delete
    done
    ;;
*)
    echo "usage: install.sh install|uninstall" >&2
    exit 2
    ;;
esac
