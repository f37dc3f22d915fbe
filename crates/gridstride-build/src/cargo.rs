//! Runs of Cargo for the GPU.

use std::path::Path;
use std::process::{Command, Output};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use cargo_metadata::{Artifact, Message, PackageId};

use crate::diagnostics;
use crate::error::{Error, Result, output, run};
use crate::host::Host;

/// What `cargo tree` prints for the package in `dir`. That is nothing if a package is not
/// downloaded, and the compiler's error then stands as it is.
pub fn tree(host: &Host, dir: &Path, platform: &str, arguments: &[&str]) -> String {
    let mut cargo = Command::new(&host.cargo);
    cargo.current_dir(&host.package_dir).args(["tree", "--offline", "--color=never"]);
    cargo.args(["--edges=normal", "--target", platform]).args(arguments);
    run("cargo tree", cargo.arg("--manifest-path").arg(dir.join("Cargo.toml"))).unwrap_or_default()
}

/// What a run of Cargo reported.
pub struct Build {
    output: Output,
    artifacts: Vec<Artifact>,
    pub errors: Vec<Diagnostic>,
    /// The package and the crate that the first error is in.
    failed: Option<(PackageId, String)>,
}

impl Build {
    pub fn run(cargo: &mut Command) -> Result<Self> {
        let output = output(cargo)?;
        let (mut artifacts, mut errors) = (Vec::new(), Vec::new());
        let mut failed = None;
        for message in Message::parse_stream(output.stdout.as_slice()).flatten() {
            match message {
                Message::CompilerArtifact(artifact) => artifacts.push(artifact),
                Message::CompilerMessage(it) if it.message.level == DiagnosticLevel::Error => {
                    failed.get_or_insert((it.package_id, it.target.name));
                    errors.push(it.message);
                }
                _ => {}
            }
        }
        Ok(Self { output, artifacts, errors, failed })
    }

    pub fn has_succeeded(&self) -> bool {
        self.output.status.success()
    }

    pub fn has_failed_in(&self, crate_name: &str) -> bool {
        self.failed.as_ref().is_some_and(|(_, name)| name == crate_name)
    }

    /// The package that failed, unless it is that of `crate_name`.
    pub fn failed_dependency(&self, crate_name: &str) -> Option<PackageId> {
        self.failed.clone().filter(|(_, name)| name != crate_name).map(|(package, _)| package)
    }

    /// Whether Cargo stopped for a package that it would have to download.
    pub fn lacks_a_download(&self) -> bool {
        self.failed.is_none() && String::from_utf8_lossy(&self.output.stderr).contains("--offline")
    }

    /// Every crate that was built, or why the build failed.
    pub fn into_artifacts(self) -> Result<Vec<Artifact>> {
        if self.has_succeeded() {
            return Ok(self.artifacts);
        }
        if self.has_failed_in("gridstride_device") {
            return Err(Error::UnsupportedRust(self.errors[0].message.clone()));
        }
        Err(diagnostics::render(&self.errors).map_or_else(
            || Error::Tool {
                what: "compiling the kernels for the GPU (if a crate is not downloaded yet, run `cargo fetch`)".into(),
                output: String::from_utf8_lossy(&self.output.stderr).into(),
            },
            Error::Diagnostics,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure_of(package: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let manifest = format!(
            "[package]\nname = '{package}'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]"
        );
        std::fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
        std::fs::write(folder.path().join("lib.rs"), "pub use core::gone;").unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["check", "--offline", "--message-format=json", "--target-dir=target"]);
        let build = Build::run(cargo.current_dir(&folder)).unwrap();
        build.into_artifacts().unwrap_err().to_string()
    }

    #[test]
    fn an_error_in_our_own_crate_names_the_compilers_that_work() {
        let (ours, theirs) = (failure_of("gridstride-device"), failure_of("helpers"));
        assert!(ours.contains("core::gone") && ours.contains("Rust 1.89 to"), "{ours}");
        assert!(theirs.contains("core::gone") && !theirs.contains("Rust 1.89"), "{theirs}");
    }
}
