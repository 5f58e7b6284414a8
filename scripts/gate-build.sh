#!/usr/bin/env bash
# For perf-gate.sh: copies a revision of the current folder's repository, or its working tree if REV
# is empty, and builds the plugins in the copy. Prints their paths, one to a line. Exits 2 if they
# might not be made from the copy alone, and 3 if they do not build.
# Usage: gate-build.sh REV COPY COMMAND PLUGIN...
set -uo pipefail

revision=$1 copy=$2 command=$3 name=${1:-the working tree}
top=$(git rev-parse --show-toplevel) && place=$copy/$(git rev-parse --show-prefix) || exit 2

give_up() {
    echo "perf-gate: $2" >&2
    exit "$1"
}

# copy_revision REPOSITORY COMMIT FOLDER. Unlike `git archive`, this heeds no export-ignore.
copy_revision() {
    local mode commit path
    mkdir -p "$3" && GIT_INDEX_FILE=$copy.index git -C "$1" read-tree "$2" &&
        GIT_INDEX_FILE=$copy.index git -C "$1" checkout-index --all --prefix="$3/" || return
    while read -rd '' mode _ commit path; do
        [ "$mode" != 160000 ] || [ ! -e "$1/$path/.git" ] ||
            copy_revision "$1/$path" "$commit" "$3/$path" || return
    done < <(git -C "$1" ls-tree -rz "$2")
}

# copy_tree REPOSITORY FOLDER. Tracked files get the present time, so that make takes any object
# file that git does not ignore for stale.
copy_tree() {
    local path
    mkdir -p "$2" && copy_listed "$1" --cached | tar -xmC "$2" &&
        copy_listed "$1" --others | tar -xC "$2" || return
    while IFS= read -rd '' path; do
        [ ! -e "$1/$path/.git" ] || copy_tree "$1/$path" "$2/$path" || return
    done < <(git -C "$1" ls-files -z --cached --others --exclude-standard)
}

copy_listed() {
    git -C "$1" ls-files -z "$2" --exclude-standard |
        tar -cC "$1" --null --no-recursion --ignore-failed-read --warning=no-failed-read -T -
}

# A library that both sides loaded from the working tree would hide any change in it.
check_libraries() {
    local library
    while IFS= read -r library; do
        library=$(realpath -s "$library")
        [[ $library != "$top"/* || -z $(find "$copy" -name "${library##*/}" -print -quit) ]] ||
            give_up 2 "${1#"$copy"/} would load $library on both sides; take its folder out of \
LD_LIBRARY_PATH, and link with -Wl,-rpath,'\$ORIGIN'"
    done < <(ldd "$1" 2>/dev/null | sed -En 's/^\s*(.* => )?(.*\/.*) \(0x.*/\2/p')
}

for spelling in "$top" "$(realpath -sm "$PWD/$(git rev-parse --show-cdup)")"; do
    [[ $command != *"$spelling"[/\ \"\']* && $command != *"$spelling" ]] ||
        give_up 2 "--build names $spelling, so both sides would be built from there; use relative paths"
done
plugins=()
for given in "${@:4}"; do
    path=$(realpath -m "$(dirname -- "$given")")/${given##*/}
    [[ $path == "$top"/* ]] ||
        give_up 2 "--plugin $given is outside the repository, so both sides would load the same file"
    plugins+=("$copy/${path#"$top"/}")
done

if [ -n "$revision" ]; then
    copy_revision "$top" "$revision" "$copy"
else
    copy_tree "$top" "$copy"
fi || give_up 3 "cannot copy $name"
[ -d "$place" ] || give_up 3 "$name has no folder ${place#"$copy"/}"

for plugin in "${plugins[@]}"; do
    [[ $plugin =~ \.(c|cu|py)$ ]] || rm -f "$plugin"
done
echo "perf-gate: building $name" >&2
(cd "$place" && bash -ec "$command") >&2 </dev/null ||
    give_up 3 "$name does not build: \`$command\` exited with $?. It runs in a copy, without .git and ignored files"
for plugin in "${plugins[@]}"; do
    [[ -f $plugin || -n $command ]] || give_up 3 "$name has no ${plugin#"$copy"/}"
    [ -f "$plugin" ] || give_up 3 "in $name, \`$command\` did not make ${plugin#"$copy"/}"
    [[ $(realpath "$plugin") == "$copy"/* ]] ||
        give_up 2 "in $name, ${plugin#"$copy"/} is a link to a file that was not built there"
    check_libraries "$plugin"
    echo "$plugin"
done
