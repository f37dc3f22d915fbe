# Each target installs what it needs, most of it under .tools/. Rust and a C compiler must be there already.

export CUDA_HOME ?= $(CURDIR)/.tools/cuda
LINTERS := .tools/linters/bin

.PHONY: run test lint sanitize systems fuzz dist gpu-bundle rust-src cuda linters mpi

run: rust-src
	cargo run --release --package square

# Needs no GPU. Tests that do are shown as ignored; `make gpu-bundle` runs those.
# cargo-semver-checks builds in whatever time the cores have to spare, until the last check waits for it.
test: rust-src cuda
	nice -n 19 scripts/setup.sh semver-checks >/dev/null 2>&1 &
	cargo test --workspace --tests
	GRIDSTRIDE_DEVICE=cpu cargo test --workspace --doc
	scripts/checks.sh

# The loops and the CPU back end under AddressSanitizer.
sanitize: rust-src
	scripts/sanitize.sh

# Checks that the crates compile for Windows, macOS and Linux on Arm.
systems:
	scripts/systems.sh

# DOCS_RS=1 spares Clippy's own run of each build script from compiling the kernels for the GPU again.
# It also makes cust's build scripts link no driver, and Cargo would keep that for real builds. Another
# setting for the crate that they call gives Clippy runs of its own.
lint: rust-src linters mpi
	cargo fmt --all --check
	DOCS_RS=1 cargo clippy --workspace --all-targets --all-features \
		--config profile.dev.package.find_cuda_helper.opt-level=1 -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --workspace --lib --no-deps
	$(LINTERS)/ruff check --no-cache $$(git ls-files '*.py')
	$(LINTERS)/mypy --cache-dir target/mypy --disallow-untyped-defs --ignore-missing-imports $$(git ls-files '*.py' ':!*/tests/*')
	$(LINTERS)/shellcheck .ci/run $$(git ls-files '*.sh')

# An archive in target/dist/ with all that a C++ program needs, and no need of Cargo. See docs/cpp.md.
DIST_DIR ?= target/dist
DIST_PROFILE ?= release
dist: export PATH := $(PATH):$(CURDIR)/.tools/cmake/bin
dist:
	@scripts/setup.sh cmake
	cmake -G Ninja -S . -B "$(DIST_DIR)" -DCMAKE_INSTALL_LIBDIR=lib -DGRIDSTRIDE_CARGO_PROFILE=$(DIST_PROFILE) \
		-DGRIDSTRIDE_CARGO_TARGET_DIR="$(abspath $(or $(CARGO_TARGET_DIR),target))"
	cmake --build "$(DIST_DIR)" --target package

# Copy the folder gpu-bundle/ to a GPU host, and run its run.sh.
gpu-bundle: rust-src cuda
	scripts/gpu/bundle.sh gpu-bundle

# Random kernels for a GPU host: copy the folder there, and run its run.sh. See fuzz/README.md.
FUZZ_SEEDS ?= 1
FUZZ_COUNT ?= 500
FUZZ_OUT ?= fuzz-batch
fuzz: rust-src
	cargo run --package gridstride-fuzz -- build --seeds $(FUZZ_SEEDS) --count $(FUZZ_COUNT) --out $(FUZZ_OUT) $(FUZZ_OPTIONS)

rust-src cuda linters mpi:
	@scripts/setup.sh $@
