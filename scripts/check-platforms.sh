#!/usr/bin/env bash
# Runs clippy for macOS and for Windows, from Linux. It links nothing and runs nothing.
#
# The dependencies that are written in C need a compiler for each target:
#
#   rustup target add aarch64-apple-darwin x86_64-pc-windows-gnu
#   pip install cargo-zigbuild ziglang       # for macOS
#   apt install gcc-mingw-w64-x86-64         # for Windows
#
# Give `macos` or `windows` to check only that one.
set -euo pipefail
cd "$(dirname "$0")/.."

platforms=("$@")
[ $# -gt 0 ] || platforms=(macos windows)

for platform in "${platforms[@]}"; do
  case "$platform" in
    macos) cargo-zigbuild clippy --locked --bins --tests --target aarch64-apple-darwin -- -D warnings ;;
    windows) cargo clippy --locked --bins --tests --target x86_64-pc-windows-gnu -- -D warnings ;;
    *)
      echo "unknown platform: $platform; give macos or windows" >&2
      exit 2
      ;;
  esac
done
