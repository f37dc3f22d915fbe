#!/usr/bin/env bash
# Links the programs of the `cust` feature against the driver's stub, and reads what nvcc writes.
set -euo pipefail
cd "$(dirname "$0")/../.."

for tool in rust-src cuda; do scripts/setup.sh $tool; done
export CUDA_LIBRARY_PATH=${CUDA_HOME:-$PWD/.tools/cuda}
# Choosing the whole workspace keeps the dependencies' features, so no kernel is compiled again.
cargo build --workspace --features rust-cuda/cust --bin 'cust-*'
cargo test --workspace --test foreign -- --ignored nvcc::
