//! Compiles gridstride kernels to PTX from a build script.
//!
//! ```no_run
//! // in build.rs's `main`
//! gridstride_build::kernels("src/kernels.rs");
//! ```
//!
//! The default compiler is rustc's own NVPTX back end. It needs Rust's library source (the `rust-src`
//! component, or `RUST_SRC_PATH`) and no CUDA toolkit. Without the source the build warns, and the
//! kernels run on the CPU alone.

mod cargo;
mod cfg;
mod compiler;
mod dependencies;
mod device_crate;
mod diagnostics;
mod enums;
mod error;
mod hazards;
mod host;
mod inspection;
mod ir;
mod kernel_by_kernel;
mod library_names;
mod llvm;
mod lock_file;
mod optimise;
mod package;
mod pipeline;
mod places;
mod profile;
mod ptx;
mod repairs;
mod sources;
mod sysroot;

use std::path::{Path, PathBuf};
use std::sync::Once;

use error::{Error, Result, write};
use host::Host;
use pipeline::Pipeline;

/// Compiles every `#[kernel]` in a file and its submodules. The path is relative to the package.
///
/// The file is either a module that the crate declares with `mod`, or a library's `lib.rs`. If a
/// kernel does not compile, this prints why and ends the build.
pub fn kernels(source: impl AsRef<Path>) {
    Kernels::new(source).build();
}

type Compiler<'a> = Box<dyn FnOnce(&Path) -> Result<PathBuf, Box<dyn std::error::Error>> + 'a>;

/// [`kernels`] with options.
#[must_use = "nothing is compiled until `build` is called"]
pub struct Kernels<'a> {
    source: PathBuf,
    cfgs: Vec<String>,
    overflow_checks: bool,
    compiler: Option<Compiler<'a>>,
    repairs: bool,
}

impl std::fmt::Debug for Kernels<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Kernels").field("source", &self.source).finish_non_exhaustive()
    }
}

impl<'a> Kernels<'a> {
    /// Starts from the file that holds the kernels.
    pub fn new<P: AsRef<Path>>(source: P) -> Self {
        let overflow_checks = host::caller_checks_overflow::<P>();
        Self {
            source: source.as_ref().into(),
            cfgs: Vec::new(),
            overflow_checks,
            compiler: None,
            repairs: true,
        }
    }

    /// Sets a cfg, such as `precise` or `mode="fast"`, for the host's build and the GPU's alike.
    /// Use it in place of printing `cargo::rustc-cfg`, which the GPU's build would not see.
    pub fn cfg(mut self, cfg: impl Into<String>) -> Self {
        self.cfgs.push(cfg.into());
        self
    }

    /// Uses another compiler, such as Rust-CUDA's `cuda_builder`. It gets the folder of a crate that
    /// holds the kernels, and returns the path of the PTX that it made from it.
    pub fn compiler(
        mut self,
        compile: impl FnOnce(&Path) -> Result<PathBuf, Box<dyn std::error::Error>> + 'a,
    ) -> Self {
        self.compiler = Some(Box::new(compile));
        self
    }

    /// Turns off the repairs of known miscompiles, to show that the fuzzer can find them.
    /// Safe kernels then give wrong results, and write outside their arguments.
    #[doc(hidden)]
    pub fn __unrepaired(self) -> Self {
        Self { repairs: false, ..self }
    }

    /// Compiles the kernels. If one does not compile, this prints why and ends the build.
    pub fn build(self) {
        if let Err(error) = self.try_build() {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }

    fn try_build(mut self) -> Result<()> {
        for cfg in &self.cfgs {
            let name = cfg.split('=').next().unwrap_or_default().trim();
            println!("cargo::rustc-check-cfg=cfg({name}, values(any()))");
            println!("cargo::rustc-cfg={cfg}");
        }
        let host = Host::read(std::mem::take(&mut self.cfgs), self.overflow_checks)?;
        self.compile(&host)
            .map_err(|error| error.with_compiler(host.rustc_name(), host.rust_minor()))
    }

    fn compile(self, host: &Host) -> Result<()> {
        let source = host.package_dir.join(&self.source);
        if !source.is_file() {
            return Err(Error::NoSource(source));
        }
        println!("cargo::rerun-if-changed={}", source.display());

        let ptx_dir = host.out_dir.join("ptx");
        // Only once, since a build script may compile several kernel files into this folder.
        static REMOVE_OLD_PTX: Once = Once::new();
        REMOVE_OLD_PTX.call_once(|| drop(std::fs::remove_dir_all(&ptx_dir)));
        println!("cargo::rustc-env=GRIDSTRIDE_PTX_DIR={}", ptx_dir.display());
        if host::variable("DOCS_RS").is_some() {
            return Ok(());
        }

        let other_compiler = self.compiler.or_else(compiler::from_environment);
        let library = sysroot::find_library(host)?;
        let no_library = "Rust's library source was not found. Run `rustup component add rust-src` \
                          (or set RUST_SRC_PATH to its `library` folder) and build again";
        let kernels = match (other_compiler, library) {
            (None, Some(library)) => {
                Pipeline::new(host, &source, self.repairs, false)?.with_rustc(&library)?
            }
            (None, None) => {
                println!("cargo::warning=the kernels will run on the CPU only: {no_library}");
                println!("cargo::rustc-env=GRIDSTRIDE_NO_PTX={no_library}");
                return Ok(());
            }
            (Some(compile), library) => {
                if library.is_none() {
                    println!(
                        "cargo::warning=the kernels are not checked for what a GPU gets wrong: {no_library}"
                    );
                }
                Pipeline::new(host, &source, self.repairs, true)?
                    .with_other(compile, library.as_deref())?
            }
        };
        for kernel in kernels {
            kernel.warn_of_local_arrays();
            write(&ptx_dir.join(format!("{}.ptx", kernel.symbol)), &kernel.ptx)?;
        }
        Ok(())
    }
}
