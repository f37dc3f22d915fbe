#!/usr/bin/env bash
# Lints the `cust` feature, links its programs against the driver's stub, and reads what nvcc writes.
set -euo pipefail
cd "$(dirname "$0")/../.."

for tool in rust-src cuda; do scripts/setup.sh $tool; done
export CUDA_LIBRARY_PATH=${CUDA_HOME:-$PWD/.tools/cuda}
# Choosing the whole workspace keeps the dependencies' features, so no kernel is compiled again.
with_cust=(--workspace --features rust-cuda/cust --bin 'cust-*')
# The build comes first: with DOCS_RS set, cust's build script links no driver, and Cargo would keep that.
cargo build "${with_cust[@]}"
DOCS_RS=1 cargo clippy "${with_cust[@]}" -- -D warnings
cargo test --workspace --test foreign -- --ignored nvcc::
