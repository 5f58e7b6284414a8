# Fails a pull request that makes your plugin slower or wrong. Copy to .github/workflows/, and set
# the options of innorm-gate.
#
# A self-hosted runner executes the pull request's code, and a fork can edit this file. What keeps
# strangers off it is in the settings: require approval for all outside contributors' workflows,
# and put the runner in a runner group that only trusted repositories can use.
name: plugin-gate

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    # With a GPU that nothing else uses, your compiler, and innorm-bench installed on the PATH.
    runs-on: [self-hosted, linux]
    timeout-minutes: 30
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive

      - name: Run the base and the change in alternation
        run: |
          for _ in 1 2; do
            code=0
            innorm-gate "$BASE" --plugin libmine.so --shape 32x64x56x56 \
              --build 'nvcc -arch=native -shared -Xcompiler -fPIC mine.cu -o libmine.so' || code=$?
            [ "$code" -eq 6 ] || break # 6 is noise: try once more
          done
          exit "$code"

      - name: Summarize the last round
        if: ${{ !cancelled() && hashFiles('build/perf-gate/new.json') != '' }}
        run: |
          innorm-bench compare build/perf-gate/{base,new}.json --as markdown \
            >> "$GITHUB_STEP_SUMMARY" || true # the step above gave the verdict

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: plugin-gate
          path: build/perf-gate/*.json
