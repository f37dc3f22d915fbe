//! The host's build, whose settings the GPU's build must share.

use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, panic};

use crate::error::{Error, Result, run};

#[cfg_attr(test, derive(Default))]
pub struct Host {
    pub package_dir: PathBuf,
    pub out_dir: PathBuf,
    /// Holds what all kernel crates of a target folder share: `core`, and their dependencies' builds.
    pub shared_dir: PathBuf,
    /// The target triple of the host's build.
    pub target: String,
    pub cargo: OsString,
    pub rustc: OsString,
    pub rustc_version: String,
    /// Whether rustc knows `extern "llvm-intrinsic"`.
    pub has_intrinsic_abi: bool,
    pub features: Vec<String>,
    /// The cfgs to set in the kernels' own crate.
    pub cfgs: Vec<String>,
    /// Those of `cfgs` that come from `RUSTFLAGS`, and so are set in the dependencies too.
    pub global_cfgs: Vec<String>,
    pub debug_assertions: bool,
    pub overflow_checks: bool,
    /// The profile that sets each dependency's overflow checks, unless `RUSTFLAGS` overrules it.
    pub profile: Option<String>,
}

/// Reads an environment variable, and makes Cargo run the build script again when it changes.
pub fn variable(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn short_hash(of: impl Hash) -> String {
    let mut hasher = fnv::FnvHasher::default();
    of.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Whether the calling build script was compiled with overflow checks, which it takes from its
/// package's profile.
///
/// Stable Rust offers no way to ask: `cfg(overflow_checks)` is unstable, and Cargo sets no variable.
/// So this overflows on purpose and catches the panic. It is generic so that it is compiled into the
/// build script, and `Add::add` takes the setting of the crate into which it is compiled.
#[allow(clippy::extra_unused_type_parameters)]
pub fn caller_checks_overflow<InCaller>() -> bool {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| ()));
    let sum = panic::catch_unwind(|| std::ops::Add::add(std::hint::black_box(i16::MAX), 1));
    panic::set_hook(hook);
    sum.is_err()
}

/// The profile's folder above a build script's `OUT_DIR`, which is `<target>/<profile>/build/<unit>/out`.
/// In Cargo's newer layout, `<unit>` is two folders deep.
///
/// `cargo metadata` cannot say: it knows neither `--target-dir` nor, for a package from a registry,
/// which workspace is being built.
fn profile_dir(out_dir: &Path) -> Option<&Path> {
    out_dir.ancestors().skip(2).take(2).find(|dir| dir.ends_with("build"))?.parent()
}

impl Host {
    pub fn read(cfgs: Vec<String>, overflow_checks: bool) -> Result<Self> {
        let required = |name| env::var_os(name).ok_or(Error::NotInBuildScript(name));
        let cargo_out_dir = PathBuf::from(required("OUT_DIR")?);
        let out_dir = cargo_out_dir.join("gridstride");
        let rustc = required("RUSTC")?;
        let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
        let abis = run("rustc --print", Command::new(&rustc).arg("--print=calling-conventions"))?;
        let profile_dir = profile_dir(&cargo_out_dir);
        let profile = profile_dir.and_then(|dir| dir.file_name()?.to_str());
        let mut host = Self {
            package_dir: required("CARGO_MANIFEST_DIR")?.into(),
            shared_dir: profile_dir.and_then(Path::parent).unwrap_or(&out_dir).join("gridstride"),
            out_dir,
            target: required("TARGET")?.to_string_lossy().into(),
            cargo: required("CARGO")?,
            rustc_version: run("rustc -vV", Command::new(&rustc).arg("-vV"))?,
            has_intrinsic_abi: abis.lines().any(|abi| abi == "llvm-intrinsic"),
            rustc,
            features: features.split_terminator(',').map(String::from).collect(),
            cfgs,
            global_cfgs: Vec::new(),
            debug_assertions: env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some(),
            overflow_checks,
            profile: profile.map(|folder| if folder == "debug" { "dev" } else { folder }.into()),
        };
        // Before 1.93, Cargo's variable does not follow the profile, but this crate is compiled with it.
        if matches!(host.rust_minor(), Some(89..=92)) {
            host.debug_assertions = cfg!(debug_assertions);
        }
        host.apply_flags(&env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default());
        Ok(host)
    }

    /// Takes from `RUSTFLAGS` the flags that change what code means: cfgs and overflow checks.
    fn apply_flags(&mut self, encoded: &str) {
        let flags = encoded.replace("--cfg\x1f", "--cfg=").replace("-C\x1f", "-C");
        for flag in flags.split('\x1f') {
            if let Some(cfg) = flag.strip_prefix("--cfg=") {
                self.cfgs.push(cfg.into());
                self.global_cfgs.push(cfg.into());
            } else if let Some(value) = flag.replace('_', "-").strip_prefix("-Coverflow-checks") {
                self.overflow_checks = !matches!(value, "=off" | "=no" | "=n" | "=false");
                self.profile = None;
            }
        }
    }

    pub fn toolchain_dir(&self) -> Result<PathBuf> {
        let dir =
            run("rustc --print sysroot", Command::new(&self.rustc).args(["--print", "sysroot"]))?;
        Ok(dir.trim_end().into())
    }

    /// The major version of the compiler's LLVM.
    pub fn llvm(&self) -> Option<u32> {
        let (_, version) = self.rustc_version.split_once("LLVM version: ")?;
        version.split('.').next()?.parse().ok()
    }

    /// The 95 of Rust 1.95.0.
    pub fn rust_minor(&self) -> Option<u32> {
        self.rustc_name().split('.').nth(1)?.parse().ok()
    }

    pub fn rustc_name(&self) -> &str {
        self.rustc_version.split(" (").next().unwrap_or("rustc")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profiles_folder_is_found_in_both_of_cargos_layouts() {
        for (out_dir, expected) in [
            ("/a/target/debug/build/app-12ab/out", Some("/a/target/debug")),
            ("/a/target/debug/build/app/12ab/out", Some("/a/target/debug")),
            ("/build/another/build-system/app/out", None),
        ] {
            assert_eq!(profile_dir(Path::new(out_dir)), expected.map(Path::new), "{out_dir}");
        }
    }
}
