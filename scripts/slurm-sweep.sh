#!/usr/bin/env bash
# Runs a config as a Slurm job array, waits for it, and merges the shards. See docs/results.md.
set -euo pipefail

usage() {
    cat <<'END'
Usage: scripts/slurm-sweep.sh CONFIG SHARDS OUTPUT [SBATCH_OPTION...] [-- BENCH_OPTION...]

  scripts/slurm-sweep.sh configs/unet3d.json 8 unet3d.json --gpus=1 -- --providers tuned

Shards and logs go to OUTPUT.shards/. The same command again runs only the unfinished shards.
Ask for one model of GPU, and keep every file where the nodes share it. The exit code is 3 if a task
is lost, a failed shard's own, or 2 if that folder holds another command's results.
This has been run only on Slurm 22.05, with one node and no GPU.
INNORM_BENCH names the program; by default it is the one built in this repository.
END
}

say() { echo "slurm-sweep: $*" >&2; }
fail() {
    say "$2"
    exit "$1"
}

if [[ ${1-} == -h || ${1-} == --help ]]; then
    usage
    exit
elif (($# < 3)); then
    usage >&2
    exit 2
fi
config=$1 shards=$2 output=$3
shift 3
sbatch_options=()
while (($#)) && [[ $1 != -- ]]; do
    sbatch_options+=("$1")
    shift
done
(($# == 0)) || shift

[[ $shards =~ ^[1-9][0-9]{0,4}$ ]] || fail 2 "SHARDS must be a whole number from 1, not \"$shards\""
[[ $output != - && ! -d $output ]] || fail 2 "OUTPUT must be a file"
[[ ! $output -ef $config ]] || fail 2 "OUTPUT would replace the config"
bench=$(command -v "${INNORM_BENCH:-$(dirname "$0")/../innorm-bench}") ||
    fail 3 "no innorm-bench: run make, or set INNORM_BENCH"
bench=$(realpath "$bench")
command -v sbatch >/dev/null || fail 3 "no sbatch in the PATH: run this on a Slurm login node"
"$bench" --help "$@" >/dev/null
# The config may name a plugin's providers.
plugins=() previous=''
for word; do
    [[ $previous != --plugin && $word != --plugin=* ]] || plugins+=("${word#--plugin=}")
    previous=$word
done
list_cases() { "$bench" list --json --config "$config" "${plugins[@]/#/--plugin=}"; }
list_cases >/dev/null
folder=$(realpath -m -- "$output.shards")
[[ $folder != *\\* ]] || fail 2 "Slurm cannot log to a path with a backslash: $folder"
mkdir -p "$folder" || exit 3

# The job's text holds the checksums, so that shards of another sweep are never taken for done.
job_script() {
    echo '#!/usr/bin/env bash'
    echo "# $(cat -- "$bench" "${plugins[@]}" | cksum) $({ cat -- "$config" 2>/dev/null || list_cases; } | cksum)"
    # The tasks inherit sbatch's environment, and must not get the library that stdbuf adds to it.
    printf 'export LD_PRELOAD=%q\n' "${LD_PRELOAD-}"
    printf 'cd %q || exit 3\nshard=%q/' "$PWD" "$folder"
    cat <<'END'
$SLURM_ARRAY_TASK_ID
rm -f "$shard.status"
END
    printf '%q ' "$bench" --config "$config" "$@"
    cat <<END
--shard "\$SLURM_ARRAY_TASK_ID/$shards" --output "\$shard.json"
status=\$?
echo \$status >"\$shard.status"
exit \$status
END
}
job=$(job_script "$@")
results=("$folder"/*.json)
if [[ -e ${results[0]} && $job != "$(<"$folder/job.sh")" ]]; then
    fail 2 "$folder is from another command, config, plugin or build: remove it, or name another OUTPUT"
fi
echo "$job" >"$folder/job.sh"

is_finished() {
    [[ -s $folder/$1.status ]] && grep -qs '^{"schema": [0-9]*, "complete": true' "$folder/$1.json"
}

unfinished() {
    for ((i = 0; i < shards; i++)); do
        is_finished "$i" || echo "$i"
    done | paste -sd,
}

job_id=
cancel() {
    [[ -z $job_id ]] || scancel "$job_id" || true
    trap - "$1"
    kill -s "$1" $$
}
trap 'cancel INT' INT
trap 'cancel TERM' TERM

# sbatch prints the id at once, and closes its output when the last task has ended. It reads a % in
# the log's path as a pattern.
run_array() {
    while read -r line; do
        job_id=${line%%;*}
        say "job $job_id runs shards $1 of $shards; the logs are in $folder"
    done < <(stdbuf -oL sbatch --job-name=innorm-bench "${sbatch_options[@]}" --parsable --wait \
        --array="$1" --output="${folder//%/%%}/%a.log" "$folder/job.sh")
    [[ -n $job_id ]] || fail 3 "sbatch did not take the job"
    job_id=
}

pending=$(unfinished)
[[ -z $pending ]] || run_array "$pending"
pending=$(unfinished)
[[ -z $pending ]] ||
    fail 3 "shards $pending did not finish: see their logs in $folder, then run this again"

files=()
for ((i = 0; i < shards; i++)); do
    files+=("$folder/$i.json")
done
"$bench" merge "${files[@]}" --output "$output"

# In the order in which innorm-bench ranks its exit codes.
for code in 1 5 4 3 6; do
    if culprit=$(grep -lx -m1 "$code" "$folder"/*.status); then
        culprit=${culprit%%$'\n'*}
        fail "$code" "a shard exited with $code: see ${culprit%.status}.log"
    fi
done
rm -r "$folder"
