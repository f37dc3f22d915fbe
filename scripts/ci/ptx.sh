#!/usr/bin/env bash
# Assembles every kernel of the workspace with ptxas: as built, for sm_75 (the oldest that ptxas 13 writes), and as the loader rewrites
# it for sm_90. First it looks for the code that LLVM and ptxas are known to get wrong.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/setup.sh rust-src
scripts/setup.sh cuda
PATH=${CUDA_HOME:-$PWD/.tools/cuda}/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cargo test --workspace --no-run --message-format=json-render-diagnostics |
    sed -n 's/.*"GRIDSTRIDE_PTX_DIR","\([^"]*\)".*/\1/p' |
    while read -r folder; do
        # A fault in one of our passes is only a warning to users. Cargo keeps those beside OUT_DIR.
        if grep 'only rustc optimised' "$folder/../../../output"; then exit 1; fi
        cp "$folder"/*.ptx "$work"
    done

scripts/ptx-faults.sh "$work"/*.ptx
# The tests' build above has made the example.
"${CARGO_TARGET_DIR:-target}/debug/examples/dependent_launch" "$work/sm_90" "$work"/*.ptx

cd "$work"
# expect KERNEL has|lacks PATTERN: the other faults show only in a kernel whose right code is known.
expect() {
    local files found=lacks
    # The name is followed by a hash of the kernel's path, so namesakes would come in any order.
    mapfile -t files < <(find . -maxdepth 1 -regextype egrep -regex "\./k$1_[0-9a-f]+\.ptx")
    if [ ${#files[@]} != 1 ]; then
        echo "${#files[@]} kernels are called $1; this check needs exactly one" >&2
        exit 1
    fi
    grep -qE "$3" "${files[0]}" && found=has
    [ "$found" = "$2" ] && return
    echo "the PTX of $1 $found $3" >&2
    exit 1
}
expect wrapping_index lacks '\+516\]'
expect shift_into_sign has 'shl\.b32\s.*, 31;'
expect shift_into_sign has 'shl\.b16\s.*, 15;'
expect guarded_shift has 'setp\.[a-z]+\.u64\s.*, 6[34];'
expect negated_maximum has 'max\.s32 [^;]*; +xor\.b32'
expect one_or_all_ones lacks 'mov\.[bu]32\s.*, (1065353216|0f3F800000);'
expect sign_of_nan lacks '(neg|abs)\.f32'
expect walk_range has '%lanemask_eq'
# What the build's own passes should have done.
# Both literals of `expect` are there, as bytes: "a code f" and "a code i".
expect parse_digit has '= \{97, 32, 99, 111, 100, 101, 32, 102,'
expect parse_digit has '= \{97, 32, 99, 111, 100, 101, 32, 105,'
expect mix_row has 'ld\.global(\.nc)?\.v4\.b32'
expect mix_neighbours has '__deep_patch'
expect add_transpose has 'gridstride:columns'
expect mix_neighbours lacks 'gridstride:columns'
expect mix_gathered has 'ld\.global(\.nc)?\.b32\s.*\+(28|60)\]'
expect mix_gathered has 'min\.u64\s.*, 4294967295;'
expect mix_signed_places has 'min\.u64\s.*, 2147483647;'
expect count_steps has 'add\.s32\s.*, 8;'
expect mix_triangle lacks 'ld\.local'
expect add_transpose lacks 'ld\.local'
expect rotate lacks 'ld\.local'
expect relax has 'ld\.relaxed\.cta\.global\.b64'
# A group costs nothing over its members. Only the names, and the places of panics, differ.
without_names() { sed -e 's/axpy_[a-z]*//g' -e '/^\.global/d' "k$1"_*.ptx; }
diff <(without_names axpy_grouped) <(without_names axpy_singly)
# The half crate's own conversions mask a float's exponent, or test its rounding bits.
for kernel in widen_halves narrow_to_halves half_operators; do
    expect $kernel has 'cvt(\.rn)?\.(f16\.f32|f32\.f16)'
    expect $kernel lacks '\b(2139095040|31744|32640|98303)\b'
done
expect narrow_to_halves lacks 'cvt\.rn\.b?f16\.f32\s+%'
expect composed lacks '(ld|st)\.local\.[a-z0-9.]+\s+%'
expect below has 'ld\.global(\.nc)?\.v4\.b32'
# GRIDSTRIDE_CHECK compares all of a scan but its bins of floats, and all of a sort but its state.
expect composed lacks 'gridstride:varies'
expect count_and_scan has 'gridstride:varies 1 '
expect count_and_scan lacks 'gridstride:varies [^1]'
for module in ksweep_*.ptx; do
    [ "$(grep 'gridstride:varies' "$module" | cut -d ' ' -f 3)" = 7 ]
done

# ptxas checks that the target has every instruction of a module, whichever entries it compiles. Compiling
# takes nearly all of the time, so for the older target it does one.
modules=(*.ptx)
for module in "${modules[@]}"; do
    echo "-arch=sm_75 -O0 --entry $(grep -oPm1 '\.entry \K\w+' "$module") $module -o $module.cubin"
    echo "-arch=sm_90 sm_90/$module -o sm_90/$module.cubin"
done | xargs -L 1 -P "$(nproc)" ptxas
echo "${#modules[@]} kernels assemble for sm_75 and sm_90"
