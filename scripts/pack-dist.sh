#!/usr/bin/env bash
# For `make dist`: makes an installed TREE self-contained, with this PROGRAM, LIBRARY and CORE, and packs it.
set -euo pipefail
umask 022

tree=${1:?usage: pack-dist.sh TREE PROGRAM LIBRARY CORE TARBALL} program=$2 library=$3 core=$4 tarball=$5
notices=$tree/share/innorm-bench/licences
read -ra compiler <<<"$CC $CPPFLAGS"

give_up() {
    echo "make dist: $1" >&2
    exit 1
}

# The copy that the installed program runs with, which is the one that it was linked with.
bundle() {
    local found
    found=$(ldd "$tree/bin/innorm-bench" | sed -En "s/^\s*$1 => (.*) \(0x.*/\1/p")
    [ -e "$found" ] || give_up "the program does not find $1"
    [ "$found" -ef "$tree/lib/innorm-bench/$1" ] || install -m 755 "$found" "$tree/lib/innorm-bench/$1"
}

# Copies to notice $1 the first of the other files that exists.
notice() {
    local file
    for file in "${@:2}"; do
        [ ! -f "$file" ] || { install -m 644 "$file" "$notices/$1" && return; }
    done
    return 1
}

add_notices() {
    mkdir "$notices"
    # cJSON's licence is the comment that opens its header.
    local header
    header=$("${compiler[@]}" -M -include cjson/cJSON.h -x c /dev/null | grep -o '[^ ]*/cJSON\.h')
    sed '/\*\//q' "$header" >"$notices/cJSON.txt"
    if ! notice GCC.txt "${GCC_NOTICE:-}" /usr/share/doc/libgomp1/copyright \
        /usr/share/licenses/{libgcc/COPYING.RUNTIME,{gcc-libs,libgomp}/RUNTIME.LIBRARY.EXCEPTION} ||
        ! notice GPL-3.txt "${GPL_TEXT:-}" /usr/share/common-licenses/GPL-3 \
            /usr/share/licenses/{libgcc/COPYING3,spdx/GPL-3.0-or-later.txt}; then
        give_up "set GCC_NOTICE and GPL_TEXT to GCC's COPYING.RUNTIME and COPYING3, which must go along"
    fi
    cat >"$notices/README.txt" <<TEXT
lib/innorm-bench/libcjson.so.1 is cJSON, under the MIT licence: see cJSON.txt.
lib/innorm-bench/libgomp.so.1, and the parts of libstdc++ and libgcc that are linked in, are from
$("${compiler[@]}" --version | sed -n 1p), unmodified; their source is that compiler's source package.
They are under the GNU GPL 3 with the GCC Runtime Library Exception: see GCC.txt and GPL-3.txt.
TEXT
    [ -z "$TOOLKIT" ] || add_nvidia_notices
}

add_nvidia_notices() {
    # conda leaves a package's licence in its cache.
    local cached
    cached=$(sed -En 's/.*"extracted_package_dir": "(.*)".*/\1/p' \
        "$TOOLKIT"/conda-meta/cuda-cudart-static_*.json 2>/dev/null) || true
    notice CUDA.txt "${CUDA_NOTICE:-}" "$TOOLKIT/EULA.txt" "${cached:+$cached/info/licenses/LICENSE}" \
        "$TOOLKIT"/dist-info/nvidia_cuda_runtime*/licenses/License.txt \
        /usr/share/doc/{cuda-cudart-dev-*,nvidia-cuda-dev}/copyright ||
        give_up "set CUDA_NOTICE to the CUDA Toolkit's licence (EULA.txt), which must go along"
    echo "NVIDIA's CUDA runtime is linked in, under the CUDA Toolkit's licence: see CUDA.txt." >>"$notices/README.txt"
    if [ -n "$NVTX_HEADER" ]; then
        sed '/\*\//q' "$NVTX_HEADER" >"$notices/NVTX.txt"
        echo "NVIDIA's NVTX is compiled into the tool: see NVTX.txt." >>"$notices/README.txt"
    fi
}

bundle libcjson.so.1
bundle libgomp.so.1
add_notices
install -m 755 "$program" "$tree/bin"
install -m 755 "$library" "$tree/lib"
install -m 755 "$core" "$tree/lib/innorm-bench"
strip --strip-debug "$tree/lib/libinnorm.a"
# The toolkit is elsewhere on the target.
sed -i -E 's| -L/[^ ]*||g' "$tree/lib/pkgconfig/innorm.pc"

# The kernels are in four files, and a dictionary that spans one stores them once.
tar -C "${tree%/*}" --sort=name --owner=0 --group=0 -c "${tree##*/}" |
    xz --threads=1 --lzma2=preset=1,dict=128MiB >"$tarball.partial"
mv "$tarball.partial" "$tarball"
rm -rf "$tree"
du -h "$tarball"
