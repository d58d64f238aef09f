# A GitHub Actions workflow that fails a pull request which makes the server
# slower or changes its output. Copy it to .github/workflows/.
name: benchmark
on: pull_request
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base as its first parent
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Install loadcell
        run: go install ./cmd/loadcell
      - name: Build both servers
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          go -C "$RUNNER_TEMP/base" build -o "$PWD/dist/base" ./cmd/loadcell
          go build -o dist/head ./cmd/loadcell
      - name: Compare them
        run: |
          loadcell run examples/ci/experiment.yaml --out runs/ci
      - name: Write the reports
        if: ${{ !cancelled() }}
        # report exits with the run's verdict, which the step above has given already.
        run: |
          loadcell report runs/ci --format markdown >> "$GITHUB_STEP_SUMMARY" || true
          loadcell report runs/ci --format junit > runs/ci/junit.xml || true
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: benchmark
          path: runs/ci
