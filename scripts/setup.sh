#!/usr/bin/env bash
# Installs, under .tools/, what this machine lacks for one of:
#   rust-src       Rust's library source, to compile kernels to PTX
#   cuda           ptxas, nvcc, CUB and the driver's stub, for tests and benchmarks; no GPU is needed
#   cmake          CMake and Ninja, for the C++ side
#   rust-minimum   the oldest Rust that the crates support, to test that they do
#   rust-newest    the newest Rust on conda-forge; between them, these two have other systems' libraries
#   linters        ruff, mypy and shellcheck
#   mpi            Open MPI and the libclang that the mpi crate builds with; these come from apt-get
#   semver-checks  cargo-semver-checks, to compare the public API with the release's
set -euo pipefail
cd "$(dirname "$0")/.."

from_conda_forge() {
    local prefix=$PWD/.tools/$1 installer
    shift
    installer=$(command -v micromamba || command -v mamba || command -v conda || true)
    if [ -z "$installer" ]; then
        installer=$PWD/.tools/micromamba/bin/micromamba
        if [ ! -x "$installer" ]; then
            mkdir -p .tools/micromamba
            local platform=linux-64
            [ "$(uname -m)" = aarch64 ] && platform=linux-aarch64
            curl -fsSL "https://micro.mamba.pm/api/micromamba/$platform/latest" |
                tar -xj -C .tools/micromamba bin/micromamba
        fi
    fi
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

case ${1:-} in
rust-src)
    version=$(rustc -V | cut -d' ' -f2)
    [ -d "$(rustc --print sysroot)/lib/rustlib/src/rust/library/core" ] && exit
    compgen -G ".tools/rust-src/conda-meta/rust-src-$version-*" >/dev/null && exit
    rustup component add rust-src 2>/dev/null || from_conda_forge rust-src --no-deps "rust-src=$version"
    ;;
cuda)
    [ -x .tools/cuda/bin/nvcc ] && exit
    from_conda_forge cuda cuda-version=13.0 cuda-nvcc-tools cuda-nvcc-impl cuda-cccl cuda-cudart-dev cuda-driver-dev
    ;;
cmake)
    PATH=$PATH:$PWD/.tools/cmake/bin
    { command -v cmake && command -v ninja; } >/dev/null || from_conda_forge cmake cmake ninja
    ;;
rust-minimum)
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    compgen -G ".tools/rust-minimum/conda-meta/rust-std-aarch64-*-$version.*" >/dev/null && exit
    from_conda_forge rust-minimum {rust,rust-src,rust-std-aarch64-unknown-linux-gnu}"=$version"
    ;;
rust-newest)
    [ -x .tools/rust-newest/bin/cargo ] && exit
    from_conda_forge rust-newest rust rust-src rust-std-x86_64-pc-windows-msvc rust-std-aarch64-apple-darwin
    ;;
linters)
    [ -x .tools/linters/bin/shellcheck ] || from_conda_forge linters ruff mypy shellcheck
    ;;
mpi)
    command -v mpirun >/dev/null && command -v mpicc >/dev/null && compgen -c clang | grep -xE 'clang(-[0-9]+)?' >/dev/null && exit
    apt=(apt-get -qq)
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends openmpi-bin libopenmpi-dev clang >/dev/null
    ;;
semver-checks)
    # It reads rustdoc's JSON, whose format changes, so a newer Rust may need a newer version.
    version=0.51.0
    # `make test` starts this early, so it may be under way.
    mkdir -p .tools/semver-checks
    exec 9>.tools/semver-checks/lock && flock 9
    [ "$(.tools/semver-checks/bin/cargo-semver-checks --version 2>/dev/null)" = "cargo-semver-checks $version" ] && exit
    # Its manifest optimises the dependencies even in a debug build, which takes longer than it saves.
    CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0 cargo install --quiet --debug --locked --no-default-features \
        --config 'profile.dev.package."*".opt-level=0' --root .tools/semver-checks "cargo-semver-checks@$version"
    ;;
*)
    echo "usage: $0 rust-src|rust-minimum|rust-newest|cuda|cmake|linters|mpi|semver-checks" >&2
    exit 2
    ;;
esac
