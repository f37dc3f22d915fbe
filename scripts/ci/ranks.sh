#!/usr/bin/env bash
# Runs the MPI example with one rank and with three, on the CPU.
set -euo pipefail
cd "$(dirname "$0")/../.."

for tool in rust-src mpi; do scripts/setup.sh $tool; done
# With the whole workspace's features, `make lint` can use this build of bindgen.
cargo test --workspace --features ranks/mpi --test mpirun
