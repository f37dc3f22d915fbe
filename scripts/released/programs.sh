#!/usr/bin/env bash
# Builds the release's examples, and its C and C++ tests with its own headers, against today's crates.
# The programs go into the folder $1. If $2 names a GPU architecture, they are for a GPU host: the Rust
# is optimised, and nvcc compiles the C++ loops.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
out=$(realpath -m "${1:?}")
arch=${2:-}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
export CUDA_LIBRARY_PATH=${CUDA_HOME:-$root/.tools/cuda}
profile=dev built=$CARGO_TARGET_DIR/debug
[ -z "$arch" ] || profile=release built=$CARGO_TARGET_DIR/release
tree=$CARGO_TARGET_DIR/released/programs

for tool in rust-src cuda; do scripts/setup.sh $tool; done
scripts/released/unpack.sh "$tree"
rm -rf "$out"
mkdir -p "$out"
cd "$tree"

# Of the release's crates, only the C interface's headers and tests stay.
capi=crates/gridstride-capi
rm -r crates/*/{src,Cargo.toml}
sed -i -E -e '/^ *"(crates\/\*|benches|tests|docs)",$/d' \
    -e "s|version = \"=0.0.0\", path = \"crates/|path = \"$root/crates/|" Cargo.toml
# The release's programs call no algorithms, whose kernels are slow to build, so only those for a GPU link them.
[ -n "$arch" ] || sed -i '/^gridstride-capi =/s/{/{ default-features = false,/' Cargo.toml
install -D -m 644 "$root/scripts/released/reexports.rs" examples/square/src/bin/reexports.rs
# One run of Cargo for everything, since each choice of packages gives the dependencies other features.
sed -i '/^\[lib\]/a crate-type = ["staticlib"]' {examples,$capi/tests}/cpp/kernels/Cargo.toml
cargo build --quiet --workspace --profile $profile --features rust-cuda/cust
for program in square tiles correlate $(ls examples/loops/src/bin); do
    strip -o "$out/$program" "$built/$program"
done

# cpp NAME KERNEL_CRATE COMPILER ARGUMENTS...: a kernel crate's library holds gridstride too.
cpp() {
    "${@:3}" -I$capi/include -Iexamples/correlate -I. -o "$out/cpp-$1" "$built/libcpp_$2_kernels.a" \
        -Xlinker --gc-sections -Xlinker --strip-all -lpthread -ldl -lm -lrt -lutil
}
header() {
    cpp writer "$1" c++ -std=c++17 $capi/cmake/write_header.cpp
    "$out/cpp-writer" kernels "$2"
    rm "$out/cpp-writer"
}
header example kernels.hpp
header test test_kernels.hpp

loops=(c++ -std=c++17)
if [ -n "$arch" ]; then
    loops=("$CUDA_LIBRARY_PATH/bin/nvcc" -std=c++17 --extended-lambda -arch="$arch")
    cpp test_cuda test "${loops[@]}" $capi/tests/cpp/cuda.cu
fi
for source in examples/cpp/{square,correlate}.cpp $capi/tests/cpp/loops.cpp; do
    # nvcc takes a file for CUDA by its ending.
    [ -z "$arch" ] || { cp "$source" "${source%.cpp}.cu" && source=${source%.cpp}.cu; }
    cpp "$(basename "${source%.*}")" test "${loops[@]}" "$source"
done
cpp rust_kernels example c++ -std=c++17 examples/cpp/rust_kernels.cpp
cpp test_rust_kernels test c++ -std=c++17 $capi/tests/cpp/kernels.cpp
cpp test_c_interface test cc $capi/tests/cpp/c_interface.c
c++ -O1 -std=c++17 examples/correlate/sequential.cpp -o "$out/correlate-sequential"
