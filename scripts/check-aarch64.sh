#!/usr/bin/env bash
# Cross-compiles the CPU-only build for aarch64 on Debian, and checks a small config under qemu.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build/aarch64
deps=$PWD/$build/deps
[ -e "$deps/lib/libcjson.so" ] || scripts/unpack-deps.sh "$deps" arm64

make CUDA=0 ONEDNN=0 BUILD=$build CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar \
    CFLAGS='-O1 -Werror' CPPFLAGS="-isystem $deps/include" LDFLAGS="-L$deps/lib"
qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$deps/lib" \
    $build/innorm-bench check --config configs/smoke.json --device cpu --quiet
