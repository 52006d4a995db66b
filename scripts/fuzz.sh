#!/usr/bin/env bash
# Runs the seeded property tests and fuzzers at length: `scripts/fuzz.sh [FACTOR] [FILTER...]`.
#
# They run with no network but loopback, and can write only to an empty /var/tmp, since random keys
# in the workbench may ask for anything. It needs Linux, user namespaces, jq and iproute2.
set -euo pipefail
cd "$(dirname "$0")/.."

export SKILLDECK_FUZZ="${1:-50}"
shift || true
[ $# -gt 0 ] || set -- fuzz:: random panic survive agree

programs=$(cargo test --locked --no-run --message-format json | jq -r 'select(.profile.test).executable')
status=0
for program in $programs; do
  # shellcheck disable=SC2016 # The inner shell expands "$@".
  TMPDIR=/var/tmp unshare --map-root-user --net --mount sh -ec '
    ip link set lo up
    mount -t tmpfs scratch /var/tmp
    mount -o remount,bind,ro /
    exec "$@"
  ' sh "$program" --include-ignored "$@" || status=1
done
exit $status
