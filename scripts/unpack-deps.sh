#!/usr/bin/env bash
# Unpacks the distribution's cJSON and cmocka into DIR/include and DIR/lib, without root.
# ARCHITECTURE, such as arm64, is for a cross build.
set -euo pipefail

target=${1:?usage: unpack-deps.sh DIR [ARCHITECTURE]}
architecture=${2:-}
packages=(libcjson1 libcjson-dev libcmocka0 libcmocka-dev)

give_up() {
    cat >&2 <<TEXT
$1
Install cJSON (and cmocka, for the tests), then run make again:
  Debian, Ubuntu   apt-get install libcjson-dev libcmocka-dev
  Fedora, RHEL     dnf install cjson-devel libcmocka-devel
  openSUSE         zypper install cJSON-devel libcmocka-devel
  Arch             pacman -S cjson cmocka
Or run 'make deps' on a Debian or Ubuntu machine with a network, and bring its .deps/ here.
TEXT
    exit 1
}

command -v apt-get >/dev/null || give_up "cJSON or cmocka is missing, and there is no apt-get."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/cache"

download() {
    (cd "$work" && apt-get -qq -oAPT::Sandbox::User="$(id -un)" "$@")
}

# The system's package lists may be absent or stale; private ones can be updated by any user.
private=(-oDir::State::Lists="$work/lists" -oDir::Cache="$work/cache")
[ -z "$architecture" ] || private+=(-oAPT::Architecture="$architecture" -oAPT::Architectures::="$architecture")
{ [ -z "$architecture" ] && download download "${packages[@]}" 2>/dev/null; } ||
    { download "${private[@]}" update && download "${private[@]}" download "${packages[@]}"; } ||
    give_up "Could not download ${packages[*]}."

for package in "$work"/*.deb; do
    dpkg -x "$package" "$work/root"
done
mkdir -p "$target/include" "$target/lib"
cp -R "$work/root/usr/include/." "$target/include"
cp -L "$work"/root/usr/lib/*/lib{cjson,cmocka}.so* "$target/lib"
