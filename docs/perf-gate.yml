# Fails a pull request that makes a kernel slower or wrong. Copy to .github/workflows/.
#
# A self-hosted runner executes the pull request's code, and a fork can edit this file. What keeps
# strangers off it is in the settings: require approval for all outside contributors' workflows,
# and put the runner in a runner group that only trusted repositories can use.
name: perf-gate

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    # With a GPU that nothing else uses, the CUDA toolkit, and cuDNN for cudnn-bn.
    runs-on: [self-hosted, linux]
    timeout-minutes: 45
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      GATE: build/perf-gate
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - name: Run the base and the change in alternation
        run: |
          for _ in 1 2; do
            code=0
            scripts/perf-gate.sh "$BASE" --providers tuned,16x2,8x4,cudnn-bn || code=$?
            [ "$code" -eq 6 ] || break # 6 is noise: try once more
          done
          exit "$code"

      - name: Summarize the last round
        if: ${{ !cancelled() && hashFiles('build/perf-gate/new.json') != '' }}
        run: |
          "$GATE/tree/innorm-bench" compare "$GATE/base.json" "$GATE/new.json" --as markdown \
            >> "$GITHUB_STEP_SUMMARY" || true # the step above gave the verdict

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: perf-gate
          path: build/perf-gate/*.json
