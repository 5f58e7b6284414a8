#!/usr/bin/env bash
# Puts conda-forge's oneDNN, of version OLDEST or later, into DIR/include and DIR/lib, without root.
set -euo pipefail

target=${1:?usage: fetch-onednn.sh DIR OLDEST}
oldest=${2:?usage: fetch-onednn.sh DIR OLDEST}

give_up() {
    echo "$1" >&2
    echo "Or build with ONEDNN_HOME set to a oneDNN $oldest or later; docs/peers.md has more." >&2
    exit 1
}

installer=$(type -P micromamba || type -P mamba || type -P conda) ||
    give_up "Fetching oneDNN needs micromamba, mamba or conda, and none is on the PATH: install one."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$installer" create --yes --quiet --prefix "$work/env" --override-channels --channel conda-forge \
    "onednn >=$oldest,<4 omp*" ||
    give_up "$installer could not fetch oneDNN from conda-forge: check the network and try again."

# Its libgomp stays behind, so that the tool runs on the same OpenMP with oneDNN as without.
mkdir -p "$target/include" "$target/lib"
cp -RL "$work/env/include/oneapi" "$target/include"
cp -L --remove-destination "$work"/env/lib/{libdnnl.so.3,libstdc++.so.6,libgcc_s.so.1} "$target/lib"
echo "oneDNN is in $target; run make to build with it"
