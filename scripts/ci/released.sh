#!/usr/bin/env bash
# What was written against the release still builds and runs: its Rust API is intact, and its
# programs pass on the CPU with today's crates.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
step() { echo "== $1 (${SECONDS} s)"; }

outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT

step "building the release's programs"
scripts/released/programs.sh "$outside/released"

step "running them"
(cd "$outside" && GRIDSTRIDE_DEVICE=cpu GRIDSTRIDE_CACHE_DIR=$outside/cache RESULTS=$outside \
    bash -euo pipefail "$root/scripts/gpu/checks/released.sh")

step "the public Rust API"
scripts/released/api.sh
step "done"
