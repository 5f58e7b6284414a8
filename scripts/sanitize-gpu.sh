#!/usr/bin/env bash
# Runs this project's GPU kernels under compute-sanitizer, on small and odd shapes.
# Usage: scripts/sanitize-gpu.sh [TOOL...]     (default: memcheck racecheck initcheck)
set -uo pipefail
cd "$(dirname "$0")/.." || exit

tools=("$@")
[ $# -gt 0 ] || tools=(memcheck racecheck initcheck)

# The planner gives small shapes to one block, so pins add teams: one whose ring holds a slab, one
# whose ring is too small, and one that takes several slabs, with and without a relay; and on
# the resident path, clusters, boards and relays, for whichever slabs take them.
ring=tuned:path=ring:held=4
providers=16x2,8x4,tree16,tree8,scatter8,tuned,tuned:path=thread:threads=64:held=4
providers+=,$ring:threads=128:parts=3:per_sm=1
providers+=,$ring:threads=64:parts=2:per_sm=24,$ring:threads=64:pixel_vectors=2:parts=2:per_sm=24
providers+=,$ring:threads=64:parts=50:per_sm=1:prefetch=2,$ring:threads=64:parts=50:per_sm=1:relay=1
resident=tuned:path=resident:threads=128:held=8
for team in parts=3 parts=5:cooperative=1 parts=5:cooperative=1:relay=1; do
    providers+=,$resident:$team,$resident:pixel_vectors=4:$team,$resident:pixel_vectors=8:$team
done
providers+=,$resident:halved=1:parts=3,$resident:halved=1:pixel_vectors=8:parts=3
providers+=,$resident:row_pixels=16:parts=2:cooperative=1,$resident:row_pixels=1:parts=3
providers+=,tuned:path=batch:threads=128:instance_lanes=4
for tile in instance_lanes=1:channels=48:turns=2 instance_lanes=4:channels=24:turns=3 instance_lanes=32:channels=3; do
    providers+=,tuned:path=tile:threads=64:$tile
done
for words in threads=96 threads=96:parts=3{,:cooperative=1} threads=64:parts=9{,:cooperative=1} \
    threads=32:parts=4{,:cooperative=1} threads=64:channels=13:parts=2 threads=64:per_sm=16 \
    threads=64:parts=5:cooperative=1:relay=1; do
    providers+=,tuned:path=words:$words
done
# The backward pass, in a cluster and on a board, resident and looping.
for team in held=4:parts=3 held=8:parts=3 held=8:parts=5:cooperative=1 held=4:parts=40:cooperative=1; do
    providers+=,tuned:path=backward:threads=128:channels=16:$team
done

failed=0
for tool in "${tools[@]}"; do
    echo "== $tool"
    # Each probe is another launch of the same kernel, and racecheck's launches are slow.
    [ "$tool" = racecheck ] && probes=none || probes=auto
    compute-sanitizer --tool "$tool" --error-exitcode 9 "${INNORM_BENCH:-./innorm-bench}" check \
        --config configs/paths.json --device cuda --providers "$providers" --probes "$probes" \
        --in-process --quiet || failed=1
done
exit $failed
