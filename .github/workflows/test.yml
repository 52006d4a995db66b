name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2

      - name: Lint and test
        if: runner.os == 'Linux'
        run: |
          # Ubuntu forbids the user namespaces that the sandbox's tests need.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          go install github.com/rhysd/actionlint/cmd/actionlint@latest
          PATH="$PATH:$(go env GOPATH)/bin" .ci/run

      # The integration tests need Linux. These systems get the unit tests and the walk below.
      - name: Lint and test
        if: runner.os != 'Linux'
        run: |
          cargo clippy --locked --bins --tests -- -D warnings
          cargo test --locked

      - name: Walk through the main commands
        run: |
          cargo build --locked
          python tests/smoke.py target/debug/skilldeck
          echo "$GITHUB_WORKSPACE/target/debug" >> "$GITHUB_PATH"

      - name: Try the action
        uses: ./
        with:
          path: skills/examples
