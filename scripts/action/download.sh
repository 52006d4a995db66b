#!/usr/bin/env bash
# The action's first step: puts the release of the action's own tag on PATH. If there is none, it
# sets the output `source-hash`, and action.yml builds the binary into the same folder.
set -euo pipefail

if command -v skilldeck > /dev/null; then
  exit 0
fi

root="$RUNNER_TEMP/skilldeck"
mkdir -p "$root/bin"
echo "$root/bin" >> "$GITHUB_PATH"

case "$RUNNER_OS-$RUNNER_ARCH" in
  Linux-X64) archive=skilldeck-x86_64-unknown-linux-gnu.tar.gz ;;
  Linux-ARM64) archive=skilldeck-aarch64-unknown-linux-gnu.tar.gz ;;
  macOS-X64) archive=skilldeck-x86_64-apple-darwin.tar.gz ;;
  macOS-ARM64) archive=skilldeck-aarch64-apple-darwin.tar.gz ;;
  Windows-X64) archive=skilldeck-x86_64-pc-windows-msvc.zip ;;
  *) archive= ;;
esac

# With no tag, gh would take the latest release, which is not the version that was asked for.
if [ -n "$archive" ] && [ -n "$ACTION_REF" ] &&
  gh release download "$ACTION_REF" --repo "$ACTION_REPOSITORY" --pattern "$archive" --dir "$root"; then
  cd "$root"
  case "$archive" in
    *.zip) unzip -q -j "$archive" '*/skilldeck.exe' -d bin ;;
    *) tar -xzf "$archive" -C bin --strip-components 1 "${archive%.tar.gz}/skilldeck" ;;
  esac
  exit 0
fi

echo "There is no release to download, so skilldeck is built from source, or taken from the cache."
cd "$GITHUB_ACTION_PATH"
hash=$(find Cargo.toml Cargo.lock build.rs docs skills src themes -type f | LC_ALL=C sort |
  git hash-object --stdin-paths | git hash-object --stdin)
echo "source-hash=$hash" >> "$GITHUB_OUTPUT"
