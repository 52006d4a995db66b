name: Release

# A tag such as v0.2.0 makes a draft release. Started by hand, it only builds.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # zig links against an old glibc, so that the binary runs on older distributions.
          - { os: ubuntu-24.04, maturin: --zig --compatibility manylinux_2_28 }
          - { os: ubuntu-24.04-arm, maturin: --zig --compatibility manylinux_2_28 }
          - { os: macos-15 }
          - { os: macos-15-intel }
          - { os: windows-2025 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: pip install --constraint scripts/requirements.txt maturin ziglang
      - run: python scripts/package.py ${{ matrix.maturin }}

      - name: Try the wheel
        run: |
          pip install --no-index --find-links dist skilldeck
          python tests/smoke.py skilldeck
      - name: Hold the version to the tag
        if: github.ref_type == 'tag'
        run: test "$(skilldeck --version)" = "skilldeck ${GITHUB_REF_NAME#v}"

      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.os }}
          path: dist
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Make the draft
        working-directory: dist
        run: |
          sha256sum -- * > ../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes -- * ../SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
