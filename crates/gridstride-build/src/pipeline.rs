//! From a kernel file to a finished module for each kernel: inspect, compile, repair and split.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::compiler::{Rustc, llvm_options};
use crate::device_crate::DeviceCrate;
use crate::error::{Error, Result, read};
use crate::host::Host;
use crate::inspection::{self, Facts};
use crate::kernel_by_kernel::KernelByKernel;
use crate::ptx::{self, KernelPtx, describe};
use crate::{Compiler, llvm, repairs, sysroot};

/// The oldest LLVM, that of Rust 1.95, with which the build optimises kernels itself.
const OLDEST_LLVM: u32 = 22;

pub struct Pipeline<'a> {
    host: &'a Host,
    device_crate: DeviceCrate,
    repairs: bool,
}

type FactsByKernel = HashMap<String, Facts>;

impl<'a> Pipeline<'a> {
    pub fn new(host: &'a Host, source: &Path, repairs: bool, is_other: bool) -> Result<Self> {
        let device_crate = DeviceCrate::generate(host, source, is_other)?;
        device_crate.watch_sources();
        Ok(Self { host, device_crate, repairs })
    }

    /// Compiles every kernel with rustc. `library` is Rust's library source.
    pub fn with_rustc(&self, library: &Path) -> Result<Vec<KernelPtx>> {
        let (rustc, facts) = self.inspect(library, false)?;
        self.compile(&rustc, &facts, |_| true)
    }

    /// Compiles the kernels with another compiler. They are inspected only if there is `library`,
    /// which is Rust's library source.
    pub fn with_other(&self, compile: Compiler, library: Option<&Path>) -> Result<Vec<KernelPtx>> {
        let (rustc, facts) =
            library.map(|library| self.inspect(library, true)).transpose()?.unzip();
        let facts = facts.unwrap_or_default();
        let path = compile(&self.device_crate.dir)
            .map_err(|error| Error::OtherCompiler(error.to_string()))?;
        let text = self.repair(read(&path)?)?;

        let kernels = match rustc {
            Some(rustc) if self.repairs && ptx::is_from_nvvm(&text) => {
                self.split_or_fall_back(&text, &rustc, &facts)?
            }
            _ => ptx::split(&text, None, |kernel| facts.get(kernel), |_| true)?,
        };
        self.device_crate.backdate()?;
        if kernels.is_empty() { Err(Error::NoEntries) } else { Ok(kernels) }
    }

    /// Splits Rust-CUDA's PTX, but compiles with rustc the kernels that it gets wrong, and says why.
    fn split_or_fall_back(
        &self,
        text: &str,
        rustc: &Rustc,
        facts: &FactsByKernel,
    ) -> Result<Vec<KernelPtx>> {
        let mut faults: BTreeMap<String, String> = facts
            .iter()
            .filter_map(|(kernel, facts)| Some((kernel.clone(), facts.rust_cuda_fault.clone()?)))
            .collect();
        let is_sound = |kernel: &str| !faults.contains_key(kernel);
        let mut kernels = ptx::split(text, None, |kernel| facts.get(kernel), is_sound)?;
        for kernel in &kernels {
            if let Some(fault) = repairs::rust_cuda::fault_in_ptx(&kernel.ptx)? {
                faults.insert(kernel.symbol.clone(), fault);
            }
        }
        kernels.retain(|kernel| !faults.contains_key(&kernel.symbol));
        if faults.is_empty() {
            return Ok(kernels);
        }
        let notes = faults.iter().map(|(kernel, fault)| {
            let kernel = describe(kernel);
            format!(
                "{kernel} {fault}, which Rust-CUDA gets wrong, so rustc's own back end compiles it"
            )
        });
        let notes: Vec<_> = notes.collect();
        let recompiled = self
            .compile(rustc, facts, |kernel| faults.contains_key(kernel))
            .map_err(|error| Error::Fallback(error.into(), notes.join("\n  = note: ")))?;
        notes.iter().for_each(|note| println!("cargo::warning={note}"));
        kernels.extend(recompiled);
        Ok(kernels)
    }

    fn inspect(&self, library: &Path, is_beside_other: bool) -> Result<(Rustc<'_>, FactsByKernel)> {
        let (host, device_crate) = (self.host, &self.device_crate);
        let sysroot = sysroot::build(host, library)?;
        let alloc =
            is_beside_other.then(|| sysroot::build_alloc(host, library, &sysroot)).transpose()?;
        let rustc = Rustc { host, device_crate, sysroot, alloc };
        let code = rustc.unoptimised()?;
        let facts =
            inspection::inspect(&code, host, &device_crate.workspace_root, is_beside_other)?;
        Ok((rustc, facts))
    }

    fn compile(
        &self,
        rustc: &Rustc,
        facts: &FactsByKernel,
        is_wanted: impl Fn(&str) -> bool + Sync,
    ) -> Result<Vec<KernelPtx>> {
        if self.repairs && self.host.llvm() >= Some(OLDEST_LLVM) {
            match self.compile_each(rustc, |kernel| facts.get(kernel).filter(|_| is_wanted(kernel)))
            {
                Err(Error::Optimiser(why)) => println!(
                    "cargo::warning=the kernels may be slower, since only rustc optimised them: {}",
                    why.replace('\n', " ")
                ),
                outcome => return outcome,
            }
        }
        let text = if self.repairs {
            repairs::llvm::repair(self.host, rustc.compile(repairs::llvm::options(self.host))?)?
        } else {
            rustc.compile(&[])?.ptx
        };
        ptx::split(
            &self.repair(text)?,
            Some(self.host.rustc_name()),
            |kernel| facts.get(kernel),
            is_wanted,
        )
    }

    fn compile_each<'f>(
        &self,
        rustc: &Rustc,
        facts: impl Fn(&str) -> Option<&'f Facts> + Sync,
    ) -> Result<Vec<KernelPtx>> {
        let host = self.host;
        llvm::load(host, &llvm_options(host)).map_err(|why| Error::Optimiser(why.to_string()))?;
        let (bitcode, cache_dir) = (&rustc.bitcode()?, self.device_crate.dir.join("finished"));
        KernelByKernel { host, bitcode, cache_dir }.compile(facts)
    }

    fn repair(&self, text: String) -> Result<String> {
        if self.repairs { repairs::ptxas::repair(&text) } else { Ok(text) }
    }
}
