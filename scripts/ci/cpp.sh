#!/usr/bin/env bash
# Builds, runs and lints the C and C++ interface. It needs no GPU.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
capi=$root/crates/gridstride-capi
target=${CARGO_TARGET_DIR:-$root/target}
build=$target/cpp

missing=()
for pair in cmake:cmake ninja:ninja-build g++:g++ clang-format-14:clang-format-14 \
    clang-tidy-14:clang-tidy-14 clang++-14:clang-14 ld.lld-14:lld-14 pkg-config:pkg-config mpirun:openmpi-bin mpicxx:libopenmpi-dev; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
[ -e /usr/lib/llvm-14/lib/libomp.so ] || missing+=(libomp-14-dev)
if [ ${#missing[@]} -gt 0 ]; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi
scripts/setup.sh cuda

outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
export GRIDSTRIDE_DEVICE=cpu GRIDSTRIDE_CACHE_DIR=$outside/cache
# One test asks for more memory than there is.
export ASAN_OPTIONS=allocator_may_return_null=1
warnings="-Wall -Wextra -Werror"
step() { echo "== $1 (${SECONDS} s)"; }

# The tests' many programs link faster with lld. The other builds keep the usual linker.
lld=(-DCMAKE_EXE_LINKER_FLAGS="-Wl,--strip-debug -B/usr/lib/llvm-14/bin -fuse-ld=lld")

# Cargo shares the workspace's debug build. Leaving out its debug information makes linking quick.
configure() {
    cmake -G Ninja -S "$1" -B "$2" --log-level=WARNING --no-warn-unused-cli \
        -DGRIDSTRIDE_CARGO_PROFILE=dev -DGRIDSTRIDE_CARGO_TARGET_DIR="$target" \
        -DCMAKE_EXE_LINKER_FLAGS=-Wl,--strip-debug -DCMAKE_CUDA_COMPILER=NOTFOUND \
        -DCMAKE_C_FLAGS="$warnings" -DCMAKE_CXX_FLAGS="$warnings" "${@:3}"
}

step "the examples and the tests, under ASan and UBSan"
sanitizers="$warnings -fsanitize=address,undefined -fno-sanitize-recover=all"
configure "$capi/tests/cpp" "$build/checked" -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON "${lld[@]}" \
    -DCMAKE_C_FLAGS="$sanitizers" -DCMAKE_CXX_FLAGS="$sanitizers"
cmake --build "$build/checked"
ctest --test-dir "$build/checked" --parallel 2 --output-on-failure

step "the correlation: sequential, on one rank and on two"
configure examples/cpp "$build/mpi" -DCMAKE_BUILD_TYPE=Release -DCMAKE_REQUIRE_FIND_PACKAGE_MPI=ON
cmake --build "$build/mpi" --target correlate
g++ -O1 -std=c++17 examples/correlate/sequential.cpp -o "$outside/sequential"
results() { "$@" 7 3 45 | grep -v '^time'; }
expected=$(results "$outside/sequential")
diff <(echo "$expected") <(results "$build/checked/examples/correlate")
for ranks in 1 2; do
    diff <(echo "$expected") <(results mpirun --allow-run-as-root --oversubscribe --mca btl self,vader \
        -np "$ranks" "$build/mpi/correlate")
done

step "the archive, from outside the checkout, with CMake"
make --no-print-directory dist DIST_DIR="$outside/dist" DIST_PROFILE=dev
mkdir "$outside/moved"
tar -xzf "$outside"/dist/gridstride-*.tar.gz -C "$outside/moved" --strip-components=1
cp "$capi/tests/cpp/installed/CMakeLists.txt" examples/cpp/{square,rust_kernels}.cpp "$outside"
installed=(-DCMAKE_PREFIX_PATH="$outside/moved" -DKERNEL_CRATE="$root/examples/cpp/kernels")
configure "$outside" "$outside/build" "${installed[@]}"
cmake --build "$outside/build"
for program in with_static with_shared with_kernels; do "$outside/build/$program"; done
if refusal=$(configure "$outside" "$outside/build" "${installed[@]}" -DLINK_TWO_COPIES=ON 2>&1); then
    echo "CMake let one program link two copies of gridstride" >&2
    exit 1
fi
grep -q ONLY_GRIDSTRIDE_LIBRARY <<<"$refusal"

step "the wave, before and after its port, with the archive's pkg-config file"
# wave NAME ARGUMENTS...: make runs in a folder of that name.
wave() {
    mkdir "$outside/$1"
    PKG_CONFIG_PATH=$outside/moved/lib/pkgconfig make --silent --jobs 2 -C "$outside/$1" \
        -f "$root/examples/cpp/wave/Makefile" CXXFLAGS="$warnings -Wno-unknown-pragmas" LDFLAGS=-Wl,--strip-debug "${@:2}"
}
wave gcc before half whole CXX=g++
wave gcc-plain half whole CXX=g++ OPENMP=
wave clang half whole CXX=clang++-14
wave clang-plain half whole CXX=clang++-14 OPENMP=
wave nvcc half-gpu NVCC="$root/.tools/cuda/bin/nvcc" GPU_ARCH=sm_90
wave_results() { OMP_WAIT_POLICY=passive "$1" 45 60 | grep -v '^time'; }
original=$(wave_results "$outside/gcc/before")
for program in "$outside"/{gcc,clang}{,-plain}/{half,whole} "$outside/nvcc/half-gpu"; do
    diff <(echo "$original") <(wave_results "$program")
done

step "a library for the target that CARGO_BUILD_TARGET names"
CARGO_BUILD_TARGET=$(rustc -vV | sed -n 's/^host: //p') ctest --build-and-test "$capi/tests/cpp/cargo_target" \
    "$outside/cargo_target" --build-generator Ninja --test-command "$outside/cargo_target/answer" >"$outside/log" ||
    { cat "$outside/log" && exit 1; }

step "nvcc; without a GPU its loops run on the CPU"
configure "$capi/tests/cpp" "$build/nvcc" -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON "${lld[@]}" \
    -DCMAKE_CUDA_COMPILER="$root/.tools/cuda/bin/nvcc" -DCMAKE_CUDA_ARCHITECTURES=90-real \
    -DCMAKE_CUDA_FLAGS="-Werror=all-warnings -Xcompiler=${warnings// /,}"
cmake --build "$build/nvcc" --target correlate against_{cub,plain} test_{loops,reductions,bodies,algorithms,cuda,host_side}
ctest --test-dir "$build/nvcc" --parallel 2 --output-on-failure -R '^(test_(loops|reductions|bodies|algorithms)|fake_.*|nvcc_.*)$'
diff <(echo "$expected") <(results "$build/nvcc/examples/correlate")

step "lints"
# The C header is generated, and the correlation keeps its original's layout.
find "$capi" benches examples tests \( -name '*.[ch]pp' -o -name '*.c' -o -name '*.cu' \) \
    ! -name correlate.cpp ! -name sequential.cpp -print0 |
    xargs -0 clang-format-14 --dry-run --Werror
flags=(-- -std=c++17 -Wall -Wextra -I"$capi/include" -I"$build/checked/test_kernels_include" -Iexamples/correlate)
printf '%s\0' "$capi"/tests/cpp/{kernels,loops,reductions,bodies}.cpp "$capi/cmake/write_header.cpp" examples/cpp/square.cpp |
    xargs -0 -P 2 -I FILE clang-tidy-14 --quiet FILE "${flags[@]}"
# Its arithmetic is the original's too.
clang-tidy-14 --quiet --checks=-bugprone-implicit-widening-of-multiplication-result,-bugprone-narrowing-conversions \
    examples/cpp/correlate.cpp "${flags[@]}"
step "done"
