name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-14
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # The end-to-end test kit needs Linux: it uses /proc, pidfds and inotify.
      - name: Run the unit tests, including those of FSEvents and the process table
        run: cargo test --locked --workspace --exclude lspd --exclude lspd-test-kit
      - name: Build lspd and install ty
        run: |
          cargo build --locked --bins
          python3 -m venv "$RUNNER_TEMP/ty"
          "$RUNNER_TEMP/ty/bin/pip" install ty==1.5.0
          printf '%s\n' "$PWD/target/debug" "$RUNNER_TEMP/ty/bin" >> "$GITHUB_PATH"
      - name: Check that each edit shows in the next answer
        run: |
          mkdir "$RUNNER_TEMP/project"
          cd "$RUNNER_TEMP/project"
          git init --quiet
          printf 'from library import run\nrun()\n' > app.py
          for _ in $(seq 20); do
            echo 'def run(): ...' > library.py
            lspctl check app.py --server ty
            echo 'def run(argument): ...' > library.py
            status=0
            lspctl check app.py --server ty || status=$?
            test "$status" -eq 1
          done
          lspctl stop
