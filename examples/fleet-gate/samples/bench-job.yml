jobs:
  bench:
    runs-on: [self-hosted, bench]
    concurrency: bench-board
    steps:
      - uses: actions/checkout@v4
      - run: ./flash.sh "$GITHUB_SHA"      # your own: builds with this version string, and flashes
      - run: >
          fleet-gate watch ci/model.json --broker mqtt://localhost --device 00aa01 --like plug
          --firmware "$GITHUB_SHA" --settle 30s --save run.csv --html watch.html --junit watch.xml
      - run: fleet-gate compare ci/last-release.csv run.csv --html compare.html
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: bench, path: "*.html\n*.xml\nrun.csv" }
