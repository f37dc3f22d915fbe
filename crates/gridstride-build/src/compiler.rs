//! Runs a GPU compiler on the device crate.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Artifact;

use crate::cargo::Build;
use crate::device_crate::DeviceCrate;
use crate::error::{Error, Result, at, read, run};
use crate::host::{Host, variable};
use crate::{Compiler, hazards, optimise, repairs};

pub const TARGET: &str = "nvptx64-nvidia-cuda";

/// Volta is the oldest GPU whose barriers and shuffles allow for threads that have ended.
pub const CPU: &str = "sm_70";
/// PTX 7.1 is the oldest in which a packed static can hold a reference.
pub const FEATURES: &str = "+ptx71";

pub fn target_flags() -> Vec<String> {
    let fixed = ["-Copt-level=3", "-Cpanic=abort", "-Cembed-bitcode=yes"];
    let target = [format!("-Ctarget-cpu={CPU}"), format!("-Ctarget-feature={FEATURES}")];
    target.into_iter().chain(fixed.map(String::from)).collect()
}

const THRESHOLDS: [&str; 2] = [
    // An array stays in registers only if every loop over it is unrolled.
    "-unroll-threshold=1200",
    // In a closure that is not inlined, the captures stay in local memory, and LLVM no longer knows
    // which pointers are to shared memory.
    "-inlinehint-threshold=2000",
];

/// The options of the LLVM that the build itself loads.
pub fn llvm_options(host: &Host) -> Vec<&'static str> {
    [&THRESHOLDS, repairs::llvm::options(host), optimise::OPTIONS].concat()
}

/// `GRIDSTRIDE_COMPILER`, run as `COMMAND CRATE_DIR OUT.ptx`.
pub fn from_environment<'a>() -> Option<Compiler<'a>> {
    let line = variable("GRIDSTRIDE_COMPILER")?;
    Some(Box::new(move |crate_dir| {
        let words =
            if Path::new(&line).is_file() { Some(vec![line.clone()]) } else { shlex::split(&line) };
        let (program, arguments) = words
            .as_deref()
            .and_then(<[_]>::split_first)
            .ok_or("GRIDSTRIDE_COMPILER is not a command")?;
        let ptx = crate_dir.join("other.ptx");
        // If the command writes nothing, the last build's PTX must not be taken for its output.
        drop(std::fs::remove_file(&ptx));
        let mut command = Command::new(program);
        run(
            &format!("GRIDSTRIDE_COMPILER ({line})"),
            command.args(arguments).arg(crate_dir).arg(&ptx),
        )?;
        Ok(ptx)
    }))
}

/// rustc's own NVPTX back end, set up for one device crate.
pub struct Rustc<'a> {
    pub host: &'a Host,
    pub device_crate: &'a DeviceCrate,
    pub sysroot: PathBuf,
    /// The folder with `alloc`, which `cuda_std` needs. Set only if another compiler is in use.
    pub alloc: Option<PathBuf>,
}

/// What rustc makes of the kernels.
pub struct Compiled {
    pub ptx: String,
    /// The optimised LLVM IR from which the PTX was made.
    pub optimised: String,
}

impl Rustc<'_> {
    fn target_dir(&self) -> PathBuf {
        self.host.shared_dir.join("target")
    }

    /// The flags of every crate.
    fn flags(&self) -> Vec<String> {
        let mut flags = target_flags();
        flags.extend([
            format!("--sysroot={}", self.sysroot.display()),
            // Jump threading, in rustc and in LLVM, copies barriers into both arms of a branch.
            "-Zmir-enable-passes=-JumpThreading".into(),
            "-Cllvm-args=-simplifycfg-max-small-block-size=0".into(),
            "-Zub-checks=no".into(),
            // Panics then name the files as the host's build does.
            format!("--remap-path-prefix={}=", self.device_crate.workspace_root.display()),
        ]);
        flags.extend(THRESHOLDS.map(|option| format!("-Cllvm-args={option}")));
        flags.extend(self.host.global_cfgs.iter().map(|cfg| format!("--cfg={cfg}")));
        if self.host.has_intrinsic_abi {
            flags.push("--cfg=gridstride_llvm_intrinsic_abi".into());
        }
        if let Some(alloc) = &self.alloc {
            // What `cuda_builder` gives every crate.
            let attributes = ["no_std", "feature(register_tool)", "register_tool(nvvm_internal)"];
            flags.extend(attributes.map(|attribute| format!("-Zcrate-attr={attribute}")));
            flags.push(format!("-L{}", alloc.display()));
        }
        flags
    }

    /// A build of the device crate. Further arguments go to rustc, for that crate alone.
    fn cargo(&self, crate_type: &str, emit: &[(&str, &str)]) -> Command {
        let (host, dir, target_dir) = (self.host, &self.device_crate.dir, self.target_dir());
        // The user's dependencies also emit LLVM IR, for `inspection`.
        let own = ["gridstride-device", &self.device_crate.name];
        let with_ir = r#""--emit=llvm-ir", "-Ccodegen-units=1""#;
        let mut settings = vec![format!("rustflags=[{with_ir}]")];
        settings.extend(own.map(|package| format!("package.{package}.rustflags=[]")));
        // `optimise::half` replaces this crate's conversions, so its operators must still call them.
        let uninlined = r#""-Zinline-mir=no", "-Cno-prepopulate-passes""#;
        settings.push(format!("package.half.rustflags=[{with_ir}, {uninlined}]"));
        settings.push("build-override.rustflags=[]".into());
        // Not in the manifest: there `*` would also reach the `core` that another compiler builds.
        let checks = self.device_crate.overflow_checks.iter();
        let checks = checks.filter(|(package, _)| !own.contains(&package.as_str()));
        settings.extend(
            checks.map(|(package, on)| format!("package.{package:?}.overflow-checks={on}")),
        );

        let mut cargo = Command::new(&host.cargo);
        cargo.current_dir(&host.package_dir).env("RUSTC_BOOTSTRAP", "1");
        cargo.env("CARGO_ENCODED_RUSTFLAGS", self.flags().join("\x1f"));
        cargo
            .env("RUSTC_WRAPPER", "")
            .env("RUSTC_WORKSPACE_WRAPPER", "")
            .env("CARGO_INCREMENTAL", "0");
        cargo.env("CARGO_BUILD_BUILD_DIR", &target_dir).env("CARGO_TARGET_DIR", &target_dir);
        cargo.env("CARGO_PROFILE_RELEASE_LTO", "false").env("CARGO_PROFILE_RELEASE_STRIP", "false");
        cargo.env("CARGO_PROFILE_RELEASE_DEBUG", "false");
        cargo.env("CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS", host.overflow_checks.to_string());
        cargo.arg("-Zprofile-rustflags");
        cargo.args(settings.iter().map(|setting| format!("--config=profile.release.{setting}")));
        cargo.args(["rustc", "--lib", "--release", "--offline", "--message-format=json"]);
        cargo.args(["--target", TARGET, "--crate-type", crate_type]);
        cargo.arg("--manifest-path").arg(dir.join("Cargo.toml"));
        cargo.args(["--", "-Zcrate-attr=no_std", "--cap-lints=allow", "-Ccodegen-units=1"]);
        // Older compilers want the crate itself to enable inline PTX, even where it comes from a macro
        // that has `allow_internal_unstable`.
        cargo.arg("-Zcrate-attr=feature(asm_experimental_arch)");
        cargo.args(
            emit.iter().map(|(kind, file)| format!("--emit={kind}={}", dir.join(file).display())),
        );
        cargo
    }

    /// The unoptimised LLVM IR of each dependency, and last of the kernels. This is the first build of
    /// the device crate, so it also completes the crate's dependencies and watches its inputs.
    pub fn unoptimised(&self) -> Result<Vec<String>> {
        let mut cargo = self.cargo("rlib", &[("llvm-ir", "unoptimised.ll")]);
        cargo.args(["--cfg=gridstride_inspect", "-Cno-prepopulate-passes", "-Zinline-mir=no"]);
        cargo.args(["-Cdebuginfo=2", "-Zdebug-info-type-line-numbers"]);
        let mut build = Build::run(&mut cargo)?;
        while self.device_crate.amend(self.host, &build)? {
            build = Build::run(&mut cargo)?;
        }
        let failed = build.failed_dependency(&self.device_crate.name);
        let explain = |error| self.device_crate.explain(self.host, failed, error);
        let artifacts = build.into_artifacts().map_err(explain)?;
        self.watch_inputs(&artifacts)?;
        let libraries = artifacts.iter().flat_map(|artifact| &artifact.filenames);
        let dependencies = libraries.filter_map(|library| llvm_ir_beside(library.as_std_path()));
        let files = dependencies.chain([self.device_crate.dir.join("unoptimised.ll")]);
        files.map(|file| read(&file)).collect()
    }

    /// Makes Cargo run the build script again when a file changes that rustc read, in any crate.
    fn watch_inputs(&self, artifacts: &[Artifact]) -> Result<()> {
        let own = artifacts.iter().filter(|it| it.target.name == self.device_crate.name);
        let libraries = own.flat_map(|artifact| &artifact.filenames);
        for library in libraries.filter(|file| file.extension() == Some("rlib")) {
            for file in dep_info_inputs(&read(library.with_extension("d").as_std_path())?) {
                let is_generated = |dir| Path::new(&file).starts_with(dir);
                if !is_generated(&self.host.out_dir) && !is_generated(&self.host.shared_dir) {
                    println!("cargo::rerun-if-changed={file}");
                }
            }
        }
        Ok(())
    }

    /// The bitcode of the kernels, linked with all that they call, but not optimised.
    pub fn bitcode(&self) -> Result<Vec<u8>> {
        let mut cargo = self.cargo("staticlib", &[("llvm-bc", "kernels.bc")]);
        // With rustc's own inlining, LLVM would have to simplify a body anew in each of its loops.
        cargo.args([
            "-Clto=fat",
            "-Cno-prepopulate-passes",
            "-Zinline-mir=no",
            "-Zfewer-names=yes",
        ]);
        Build::run(&mut cargo)?.into_artifacts()?;
        let file = self.device_crate.dir.join("kernels.bc");
        std::fs::read(&file).map_err(at(&file))
    }

    pub fn compile(&self, llvm_options: &[&str]) -> Result<Compiled> {
        let device_crate = self.device_crate;
        let options = || llvm_options.iter().map(|option| format!("-Cllvm-args={option}"));
        let link = |emit| {
            Build::run(self.cargo("staticlib", emit).arg("-Clto=fat").args(options()))?
                .into_artifacts()
        };
        let optimised = || read(&device_crate.dir.join("kernels.ll"));
        let compiled = link(&[("asm", "kernels.ptx"), ("llvm-ir", "kernels.ll")]);
        // LLVM aborts on code that it cannot lower to PTX. Emit only the IR, and look there for the cause.
        if matches!(compiled, Err(Error::Tool { .. })) && link(&[("llvm-ir", "kernels.ll")]).is_ok()
        {
            hazards::explain_abort(&optimised()?)?;
        }
        compiled?;
        let optimised = optimised()?;
        hazards::check_optimised(&optimised)?;
        Ok(Compiled { ptx: read(&device_crate.dir.join("kernels.ptx"))?, optimised })
    }
}

/// `name.ll`, if it lies beside `libname.rlib`.
fn llvm_ir_beside(library: &Path) -> Option<PathBuf> {
    let name = library.file_name()?.to_str()?.strip_prefix("lib")?.strip_suffix(".rlib")?;
    Some(library.with_file_name(format!("{name}.ll"))).filter(|code| code.is_file())
}

/// The inputs in one of Cargo's dep-info files, which holds a Makefile rule.
fn dep_info_inputs(rule: &str) -> impl Iterator<Item = String> {
    let inputs = rule.split_once(": ").map_or("", |(_, inputs)| inputs).replace("\\ ", "\0");
    inputs.split_whitespace().map(|file| file.replace('\0', " ")).collect::<Vec<_>>().into_iter()
}
