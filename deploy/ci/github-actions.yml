# Copy to .github/workflows/races.yml, and put your own build and test commands after each `--`.
# The repository variable RACEHIVE_ARCHIVE is the address of the archive from `./dev package`.
name: Data races
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  security-events: write
jobs:
  races:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install Racehive
        env:
          RACEHIVE_ARCHIVE: ${{ vars.RACEHIVE_ARCHIVE }}
        run: |
          mkdir "$RUNNER_TEMP/racehive"
          curl -fsSL "$RACEHIVE_ARCHIVE" | tar -xz --strip-components=1 -C "$RUNNER_TEMP/racehive"
          echo "$RUNNER_TEMP/racehive/bin" >> "$GITHUB_PATH"
      - name: Look for new races
        run: |
          racehive build -- make -j"$(nproc)"
          racehive run --baseline racehive.baseline --json races.json --sarif races.sarif -- make check
      - name: Show them on the pull request
        if: ${{ !cancelled() && hashFiles('races.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: races.sarif
          category: racehive
      - name: Keep the report, for racehive baseline update
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: races
          path: races.json
