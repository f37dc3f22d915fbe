//! Compiles rustc's unoptimised bitcode one kernel at a time, on all cores, and keeps each result
//! until that kernel's code changes.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

use crate::error::{Error, Result, at, read, write};
use crate::host::Host;
use crate::inspection::Facts;
use crate::llvm::{self, Module, Target, Value};
use crate::optimise::optimise;
use crate::places::Places;
use crate::ptx::{self, KernelPtx};
use crate::{hazards, repairs};

/// LLVM's passes recurse as deep as the code nests, and rustc gives them as much.
const STACK_BYTES: usize = 16 << 20;

/// Opening bitcode takes time for every function in it, so each kernel is taken from a batch of this many.
const BATCH: usize = 16;

pub struct KernelByKernel<'a> {
    pub host: &'a Host,
    pub bitcode: &'a [u8],
    /// Holds each kernel's finished module, named after a hash of all that went into it.
    pub cache_dir: PathBuf,
}

fn in_llvm(why: impl ToString) -> Error {
    Error::Optimiser(why.to_string())
}

impl KernelByKernel<'_> {
    /// Compiles each kernel for whose symbol there are facts.
    pub fn compile<'f>(
        &self,
        facts: impl Fn(&str) -> Option<&'f Facts> + Sync,
    ) -> Result<Vec<KernelPtx>> {
        let mut entries: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for name in Module::exports(self.bitcode).map_err(in_llvm)? {
            if let Some((symbol, _)) = ptx::entry_name(&name) {
                entries.entry(symbol.into()).or_default().push(name);
            }
        }
        let kernels =
            entries.iter().filter_map(|(symbol, entries)| Some((symbol, entries, facts(symbol)?)));
        let kernels: Vec<_> = kernels.collect();
        let batches = kernels.chunks(BATCH).map(|batch| {
            let wanted: Vec<_> =
                batch.iter().flat_map(|(_, entries, _)| *entries).cloned().collect();
            Ok(Module::extract(self.bitcode, &wanted).map_err(in_llvm)?.bitcode())
        });
        let batches: Vec<_> = batches.collect::<Result<_>>()?;
        let waiting = Mutex::new(kernels.into_iter().enumerate());
        let finished = Mutex::new(BTreeMap::new());
        let work = || {
            let next = || waiting.lock().expect("no worker panics").next();
            while let Some((at, (symbol, entries, facts))) = next() {
                let batch = &batches[at / BATCH];
                let outcome =
                    catch_unwind(AssertUnwindSafe(|| self.kernel(batch, symbol, entries, facts)))
                        .unwrap_or_else(|_| {
                            Err(in_llvm(format!("a pass panicked on {}", ptx::describe(symbol))))
                        });
                finished.lock().expect("no worker panics").insert(symbol, outcome);
            }
        };
        let jobs = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(1);
        thread::scope(|scope| {
            let start = |_| {
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map(drop)
            };
            (0..entries.len().min(jobs)).try_for_each(start).map_err(in_llvm)
        })?;

        let finished = finished.into_inner().expect("no worker panics").into_values();
        let (kernels, in_use): (Vec<_>, HashSet<_>) = finished.collect::<Result<_>>()?;
        let files =
            fs::read_dir(&self.cache_dir).into_iter().flatten().flatten().map(|file| file.path());
        files.filter(|file| !in_use.contains(file)).for_each(|file| drop(fs::remove_file(file)));
        Ok(kernels)
    }

    /// A kernel's module, and the file of the cache that holds it.
    fn kernel(
        &self,
        bitcode: &[u8],
        symbol: &str,
        entries: &[String],
        facts: &Facts,
    ) -> Result<(KernelPtx, PathBuf)> {
        llvm::COMPILING.set(ptx::describe(symbol));
        let mut module = Module::extract(bitcode, entries).map_err(in_llvm)?;
        // The symbol's hash and the places both change when the kernel only moves in its file.
        let unplaced =
            format!("{}_{:016x}", symbol.rsplit_once('_').map_or(symbol, |(name, _)| name), 0);
        for entry in module.functions().filter(|it| it.is_exported()) {
            entry.set_name(&entry.name().replacen(symbol, &unplaced, 1));
        }
        let places = Places::take(&module);
        module.run(Target::Generic, "globaldce").map_err(in_llvm)?;

        let file = self.cache_dir.join(format!("{:016x}.ptx", self.key(&module, facts)?));
        let finished = match read(&file) {
            Ok(finished) => finished,
            Err(_) => {
                let finished = self.finish(module, facts)?;
                write_whole(&file, &finished)?;
                finished
            }
        };
        Ok((KernelPtx { symbol: symbol.into(), ptx: places.restore(&finished) }, file))
    }

    /// A hash of all that decides a kernel's finished module.
    fn key(&self, module: &Module, facts: &Facts) -> Result<u64> {
        // rustc numbers a file's anonymous items in order, and notes the byte at which each `asm!` stood.
        let own = module
            .functions()
            .chain(module.variables())
            .filter(|it| !it.is_declaration() && !it.is_exported());
        let names: Vec<_> = own.map(|it| (it, it.name())).collect();
        for call in module.definitions().into_iter().flat_map(Value::instructions) {
            call.remove_metadata("srcloc");
        }
        names.iter().for_each(|(item, _)| item.set_name(""));
        let code = module.bitcode();
        names.iter().for_each(|(item, name)| item.set_name(name));

        let script = env::current_exe().map_err(in_llvm)?;
        let built = fs::metadata(&script).and_then(|it| it.modified()).map_err(at(&script))?;
        let mut hasher = DefaultHasher::new();
        (code, format!("{facts:?}"), built, &self.host.rustc_version).hash(&mut hasher);
        Ok(hasher.finish())
    }

    fn finish(&self, mut module: Module, facts: &Facts) -> Result<String> {
        optimise(&mut module).map_err(in_llvm)?;
        let optimised = module.text();
        hazards::check_optimised(&optimised)?;
        let compiled =
            crate::compiler::Compiled { ptx: module.into_ptx().map_err(in_llvm)?, optimised };
        let text = repairs::ptxas::repair(&repairs::llvm::repair(self.host, compiled)?)?;
        let mut kernels =
            ptx::split(&text, Some(self.host.rustc_name()), |_| Some(facts), |_| true)?;
        kernels.pop().map(|kernel| kernel.ptx).ok_or_else(|| in_llvm("no entry is left"))
    }
}

/// Renames the file into place, so that a build that is stopped leaves no half of one.
fn write_whole(file: &Path, text: &str) -> Result<()> {
    // Two instances of a generic kernel may have the same code, and so the same file.
    let unfinished = file.with_extension(format!("{:?}", thread::current().id()));
    write(&unfinished, text)?;
    fs::rename(&unfinished, file).map_err(at(file))
}
