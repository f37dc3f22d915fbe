#!/usr/bin/env bash
# Runs each check in scripts/ci. The applications are built beside the other checks, which often leave a core idle.
set -euo pipefail
cd "$(dirname "$0")/.."

log=$(mktemp)
trap 'rm -f "$log"' EXIT
apart=scripts/ci/applications.sh
bash $apart >"$log" 2>&1 &

failed=()
for check in scripts/ci/*.sh; do
    [ "$check" != $apart ] || continue
    echo "== $check"
    bash "$check" || failed+=("$check")
done
wait $! || failed+=("$apart")
echo "== $apart"
cat "$log"
[ ${#failed[@]} = 0 ] || { echo "failed: ${failed[*]}" >&2 && exit 1; }
