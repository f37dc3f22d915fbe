//! The build's errors, and file and process helpers that return them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io};

/// The minor version of the newest Rust that is known to work.
const NEWEST_RUST: u32 = 96;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("error: {0} is not set; call gridstride_build from a build script that Cargo runs")]
    NotInBuildScript(&'static str),
    #[error("error: there is no kernel file at {0}; give its path from the package's folder")]
    NoSource(PathBuf),
    #[error("error: cannot use {path}: {source}")]
    File { path: PathBuf, source: io::Error },
    #[error("error: cannot read {what}: {why}")]
    Malformed { what: String, why: String },
    #[error("error: {what} failed\n{output}")]
    Tool { what: String, output: String },
    #[error(
        "error: RUST_SRC_PATH is {0}, which has no core/src/lib.rs; point it at Rust's `library` folder"
    )]
    WrongLibrary(PathBuf),
    #[error("{0}")]
    Diagnostics(String),
    #[error(
        "error: this Rust cannot compile gridstride's own GPU code ({0}); update gridstride, or use Rust \
         1.89 to 1.{NEWEST_RUST}, which are known to work"
    )]
    UnsupportedRust(String),
    /// An error that a change in the compiler may have caused, and the compiler's name.
    #[error(
        "{0}\nnote: {1} is newer than this gridstride. If the fault is not in your code, update gridstride, \
         or use Rust 1.89 to 1.{NEWEST_RUST}, which are known to work"
    )]
    UntestedRust(Box<Error>, String),
    #[error("error: the kernel compiler failed: {0}")]
    OtherCompiler(String),
    #[error(
        "error: the kernel compiler's PTX has no gridstride entry; it must compile the crate that it is \
         given, for nvptx64-nvidia-cuda, and that crate must have a #[kernel]"
    )]
    NoEntries,
    /// A dependency failed to compile. This holds its error, and why the GPU's build has it.
    #[error("{0}\nnote: {1}")]
    Dependency(Box<Error>, String),
    /// A step failed that calls LLVM's library. rustc alone can still compile the kernels.
    #[error("{0}")]
    Optimiser(String),
    /// A kernel that Rust-CUDA would miscompile was given to rustc, which failed too. This holds
    /// rustc's error, and the reason for the fallback.
    #[error("{0}\n  = note: {1}")]
    Fallback(Box<Error>, String),
    #[error("error: {place} cannot run on a GPU: {problem}\n  = help: {remedy}")]
    Unsupported { place: String, problem: String, remedy: &'static str },
}

impl Error {
    /// Names the versions that work, if the compiler is newer. `rustc` is its name.
    pub fn with_compiler(self, rustc: &str, minor: Option<u32>) -> Self {
        match self {
            Self::Tool { .. } | Self::Diagnostics(_) | Self::Malformed { .. }
                if minor > Some(NEWEST_RUST) =>
            {
                Self::UntestedRust(self.into(), rustc.into())
            }
            _ => self,
        }
    }
}

pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::File { path: path.into(), source }
}

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(at(path))
}

/// Leaves an equal file alone, so that Cargo does not rebuild what reads it.
pub fn write(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, text))
        .map_err(at(path))
}

pub fn output(command: &mut Command) -> Result<Output> {
    command.output().map_err(|source| Error::File { path: command.get_program().into(), source })
}

/// Runs a command to success, and returns what it printed.
pub fn run(what: &str, command: &mut Command) -> Result<String> {
    let output = output(command)?;
    if !output.status.success() {
        return Err(Error::Tool {
            what: what.into(),
            output: String::from_utf8_lossy(&output.stderr).into(),
        });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Host;

    #[test]
    fn a_failure_of_a_newer_rust_names_those_that_work() {
        let failure = |minor: u32| {
            let error = Error::Tool { what: "compiling".into(), output: "unknown option".into() };
            let host =
                Host { rustc_version: format!("rustc 1.{minor}.0-nightly"), ..Host::default() };
            error.with_compiler(host.rustc_name(), host.rust_minor()).to_string()
        };
        let (known, newer) = (failure(NEWEST_RUST), failure(NEWEST_RUST + 10));
        assert!(newer.starts_with(&known) && newer.contains("Rust 1.89 to"), "{newer}");
        assert!(!known.contains("Rust 1.89"), "{known}");
    }
}
