#!/usr/bin/env bash
# Tries what users get: `make install` and `make dist` of this tree's build, and then of a CPU-only
# build of a clone, which is removed before they are tried, and a wheel of it. Arguments go to make,
# for this tree.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "check-install.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR
set -o errtrace
unset LD_LIBRARY_PATH SUDO_UID
prefix='/opt/innorm bench' sources=$PWD/examples conda_python=$PWD/build/.torch/bin/python3
export XDG_CACHE_HOME=$scratch/cache

is_empty() {
    [ -z "$1" ] || { printf 'unexpected:\n%s\n' "$1" >&2 && false; }
}

dynamic() { readelf -d "$2" | sed -En "s/.*\(($1)\).*\[(.*)\]/\2/p" | tr : '\n'; }

# Leaves FOLDER/installed and FOLDER/unpacked, neither of them where it was made.
deliver() {
    local folder=$1 tarball
    local places=(DESTDIR="$folder/stage" PREFIX="$prefix")
    make -s "${@:2}" install "${places[@]}"
    cp -a "$folder/stage$prefix" "$folder/installed"
    touch "$folder/stage$prefix/bin/neighbour"
    make -s "${@:2}" uninstall "${places[@]}"
    rm "$folder/stage$prefix/bin/neighbour"
    is_empty "$(find "$folder/stage" ! -type d -o -name 'innorm-bench*')"
    tarball=$(make -s "${@:2}" dist | tail -n 1 | cut -f 2)
    mkdir "$folder/unpacked"
    tar -xf "$tarball" -C "$folder/unpacked" --strip-components=1
}

runs_the_main_job() {
    ln -s "$1/bin/innorm-bench" linked
    ./linked --config smoke --device cpu --cache hot --quiet
    grep -Eq '"complete":\s*true' results/smoke-*.json
    test -s "$1/share/man/man1/innorm-bench.1" -a -s "$1/share/innorm-bench/config.schema.json"
    grep -q resnet "$1/share/bash-completion/completions/innorm-bench"
}

# shellcheck disable=SC2046 # pkg-config prints several words
builds_the_examples() {
    local examples=$1/share/innorm-bench/examples
    export PKG_CONFIG_PATH=$1/lib/pkgconfig
    cc -O2 -Wall -Werror -shared -fPIC "$examples/plugin_cpu.c" $(pkg-config --cflags innorm) -lm -o libmine.so
    "$1/bin/innorm-bench" check --shape 2x8x9 --dtype fp32 --device cpu --plugin ./libmine.so --providers my-cpu --quiet
    cc -Wall -Werror "$examples/normalize.c" $(pkg-config --cflags --libs innorm) -lm -o shared
    LD_LIBRARY_PATH=$1/lib ./shared >shared.txt
    cc "$examples/normalize.c" $(pkg-config --cflags --libs --static innorm | sed 's/-linnorm/-l:libinnorm.a/') -o static
    ./static | cmp - shared.txt
}

takes_sources() {
    local plugin
    for plugin in plugin_cpu.c plugin_numpy.py; do
        [[ $plugin == *.c ]] || python3 -c 'import numpy' 2>/dev/null || continue
        "$1/bin/innorm-bench" check --shape 2x8x9 --dtype fp32 --device cpu --plugin "$sources/$plugin" |
            grep 'my-[a-z]*: 1 ok'
    done
    [ ! -x "$conda_python" ] || [ "$1" = "$scratch/pip" ] || INNORM_PYTHON=$conda_python \
        "$1/bin/innorm-bench" check --shape 2x8x9 --device cpu --providers torch-eager --strict --quiet
}

# Into a new environment, from a wheel that is built from that URL.
pip_installs() {
    python3 -m venv "$scratch/pip"
    CUDA=0 ONEDNN=0 "$scratch/pip/bin/pip" -q wheel --no-deps "$1"
    "$scratch/pip/bin/pip" -q install ./innorm-*.whl numpy
    "$scratch/pip/bin/innorm-bench" --config smoke --device cpu --cache hot --quiet
    "$scratch/pip/bin/python" -c 'import innorm, sys; assert innorm.provider and "torch" not in sys.modules'
    PATH=$scratch/pip/bin:$PATH takes_sources "$scratch/pip"
}

needs_only_glibc() {
    local file glibc='^(lib(c|m|dl|rt|pthread)\.so|ld-linux)'
    for file in "$1"/bin/innorm-bench "$1"/lib/*.so "$1"/lib/innorm-bench/*; do
        is_empty "$(dynamic 'RPATH|RUNPATH' "$file" | grep -Ev '^[$]ORIGIN(/(\.\./lib|\.)/innorm-bench)?$' || true)"
        is_empty "$(ldd "$file" | awk -v own="$1/" '$2 == "=>" && index($3, own) != 1 { print $1 }' | grep -Ev "$glibc" || true)"
    done
    is_empty "$(grep -e ' -L/' "$1/lib/pkgconfig/innorm.pc" || true)"
    grep -q 'Permission is hereby granted' "$1/share/innorm-bench/licences/cJSON.txt"
    grep -qi 'runtime library exception' "$1/share/innorm-bench/licences/GCC.txt"
    if grep -q cudart "$1/lib/pkgconfig/innorm.pc"; then
        grep -q NVIDIA "$1/share/innorm-bench/licences/CUDA.txt"
    fi
}

# Each check runs in a folder of its own.
try() {
    echo "-- $1 ${2#"$scratch"/}"
    (
        cd "$(mktemp -d -p "$scratch")"
        "$@"
    )
}

try_delivered() {
    try runs_the_main_job "$1/installed"
    try builds_the_examples "$1/installed"
    try takes_sources "$1/installed"
    try runs_the_main_job "$1/unpacked"
    try takes_sources "$1/unpacked"
    try needs_only_glibc "$1/unpacked"
}

deliver "$scratch/tree" "$@"
try_delivered "$scratch/tree"
if [ -d .onednn ] && ./innorm-bench list --json | grep '"onednn".*"available":true' >/dev/null; then
    LD_LIBRARY_PATH=$PWD/.onednn/lib "$scratch/tree/unpacked/bin/innorm-bench" check --shape 2x8x9 \
        --dtype fp32 --device cpu --providers onednn --quiet
fi

# The origin holds the files as they are now, committed or not.
origin=(git --git-dir="$scratch/origin.git" -c user.name=check -c user.email=check@localhost)
"${origin[@]}" init -q --bare
"${origin[@]}" --work-tree=. add -A
"${origin[@]}" --work-tree=. commit -qm 'The working tree'
git clone -q "file://$scratch/origin.git" "$scratch/checkout"
(
    cd "$scratch/checkout"
    settings=(CUDA=0 ONEDNN=0) # the flags are this tree's, so a compiler cache has most objects
    make -s "${settings[@]}" run CONFIG=smoke ARGS='--device cpu --cache hot --quiet'
    deliver "$scratch/clone" "${settings[@]}"
)
rm -rf "$scratch/checkout"
try_delivered "$scratch/clone"
try builds_the_examples "$scratch/clone/unpacked"
try pip_installs "git+file://$scratch/origin.git"
