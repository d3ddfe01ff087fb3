# A pull-request check for GitHub Actions. Copy it to .github/workflows/capacity.yml, edit the first three variables,
# and set the repository variable BRUNT_REPOSITORY to brunt's git URL. See docs/ab.md.
name: capacity
on: pull_request
permissions:
  contents: read

jobs:
  capacity:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      TARGET: http://127.0.0.1:8080/ # a URL or a scenario file
      PACKAGE: ./cmd/server
      SLO: p99<100ms,errors<1%
      BASE: ${{ github.event.pull_request.base.sha }}
      BRUNT_REPOSITORY: ${{ vars.BRUNT_REPOSITORY }}
      BRUNT_STORE: brunt-runs
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - name: Install brunt
        run: |
          git clone --depth 1 "$BRUNT_REPOSITORY" "$RUNNER_TEMP/brunt"
          go -C "$RUNNER_TEMP/brunt" install ./cmd/brunt
      - name: Compare with the base
        run: brunt ab "$TARGET" --build "$PACKAGE" --a "$BASE" --b HEAD --slo "$SLO" --fail-on 'capacity<-5%'
      - name: Write the reports
        if: ${{ !cancelled() && hashFiles('brunt-runs/*/run.json') != '' }}
        run: |
          brunt report --format md >> "$GITHUB_STEP_SUMMARY"
          brunt report -o brunt-report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: brunt-report
          path: brunt-report.html
