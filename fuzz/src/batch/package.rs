//! The Cargo package that a program's kernels are written into and built in.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::Options;
use crate::generate::Kernel;

const SUPPORT: &str = include_str!("../../templates/support.rs");

/// One package serves every program in turn, so that the target folder does not grow with a batch.
#[derive(Debug)]
pub struct Package<'a> {
    options: &'a Options,
    dir: PathBuf,
    target_dir: PathBuf,
    _lock: File,
}

/// What a build made.
#[derive(Debug)]
pub struct Built {
    pub program: PathBuf,
    pub source: PathBuf,
    pub ptx_dir: PathBuf,
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package is in a workspace")
}

impl<'a> Package<'a> {
    /// Takes the first target folder that no other batch is using. The first of all is the
    /// workspace's own, which already has `core` built for the GPU.
    pub fn claim(options: &'a Options) -> Result<Self> {
        let own = env::var_os("CARGO_TARGET_DIR").map_or(workspace().join("target"), PathBuf::from);
        let own = std::path::absolute(own)?;
        let others = (2..).map(|number| own.join(format!("fuzz-{number}")));
        for target_dir in iter::once(own.clone()).chain(others) {
            let dir = target_dir.join("fuzz-package");
            fs::create_dir_all(dir.join("src")).with_context(|| dir.display().to_string())?;
            let lock = File::create(dir.join("lock"))?;
            match lock.try_lock() {
                Ok(()) => return Self { options, dir, target_dir, _lock: lock }.with_manifest(),
                Err(fs::TryLockError::WouldBlock) => {}
                Err(fs::TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        unreachable!("the folders are endless")
    }

    fn with_manifest(self) -> Result<Self> {
        let checks = self.options.overflow_checks;
        let manifest = include_str!("../../templates/manifest.toml")
            .replace("WORKSPACE", &workspace().display().to_string())
            .replace("\"CHECKS\"", &checks.to_string());
        fs::write(self.dir.join("Cargo.toml"), manifest)?;
        fs::copy(workspace().join("Cargo.lock"), self.dir.join("Cargo.lock"))?;
        let unrepaired = if self.options.unrepaired { ".__unrepaired()" } else { "" };
        let build =
            format!("gridstride_build::Kernels::new(\"src/kernels.rs\"){unrepaired}.build()");
        fs::write(self.dir.join("build.rs"), format!("fn main() {{\n    {build};\n}}\n"))?;
        Ok(self)
    }

    /// Fails with the compiler's messages.
    pub fn build(&self, kernels: &[Kernel]) -> Result<Built> {
        let source = self.write(kernels)?;
        let output = self.cargo()?.output().context("cannot start Cargo")?;
        let messages = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            bail!("{messages}");
        }
        let events = String::from_utf8_lossy(&output.stdout);
        let events: Vec<Value> = events.lines().flat_map(serde_json::from_str).collect();
        let program = events.iter().find_map(|event| event["executable"].as_str());
        let variables = events.iter().filter_map(|event| event["env"].as_array()).flatten();
        let variable = |name| variables.clone().find(|pair| pair[0] == name)?[1].as_str();
        if let Some(why) = variable("GRIDSTRIDE_NO_PTX") {
            bail!("the program has no GPU code: {why}");
        }
        Ok(Built {
            program: program.context("Cargo named no program")?.into(),
            source,
            ptx_dir: variable("GRIDSTRIDE_PTX_DIR").context("the build named no PTX")?.into(),
        })
    }

    /// Returns the path of the kernel file.
    fn write(&self, kernels: &[Kernel]) -> Result<PathBuf> {
        let src = self.dir.join("src");
        let functions: String =
            kernels.iter().map(|kernel| format!("\n{}", kernel.source())).collect();
        fs::write(src.join("kernels.rs"), format!("{SUPPORT}{functions}"))?;

        let options = self.options.as_arguments();
        let descriptions: Vec<_> = kernels.iter().map(|kernel| kernel.describe(&options)).collect();
        fs::write(src.join("kernels.json"), serde_json::to_string(&descriptions)?)?;

        let binders: String = kernels.iter().map(|kernel| kernel.binder() + ",\n").collect();
        let main = include_str!("../../templates/main.rs").replace("BINDERS", &binders);
        fs::write(src.join("main.rs"), main)?;
        Ok(src.join("kernels.rs"))
    }

    fn cargo(&self) -> Result<Command> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        if let Some(bin) = &self.options.toolchain {
            let bin = std::path::absolute(bin)?;
            cargo = Command::new(bin.join("cargo"));
            cargo.env("RUSTC", bin.join("rustc")).env_remove("CARGO");
        }
        // The workspace's `.cargo/config.toml` may say where Rust's library source is.
        cargo.current_dir(workspace()).env("CARGO_INCREMENTAL", "0");
        cargo.args(["build", "--quiet", "--message-format=json-render-diagnostics"]);
        cargo.arg("--manifest-path").arg(self.dir.join("Cargo.toml"));
        cargo.arg("--target-dir").arg(&self.target_dir);
        Ok(cargo)
    }
}
