//! A Rust kernel's PTX, checked against the host's build, with its entries on one GPU.

use std::any::Any;
use std::hash::Hasher;
use std::panic::RefUnwindSafe;

use gridstride_device::__private::abi::{Entry, KernelKind, Layout, PLACE_PREFIX, Role};
use gridstride_device::__private::header::WARP;
use gridstride_plan::DeviceLimits;
use gridstride_ptx::{ItemKind, Manifest, Module, Type};
use once_cell::sync::OnceCell;

use super::entry::{self, LEAN, Limit, Source};
use crate::backend::cuda::owners::Context;
use crate::backend::cuda::raw;
use crate::error::{Error, Result};
use crate::job::{Job, Kernel};
use crate::schedule::{Code, Declared, Function, Slot, Waiter};

/// A kernel's program on each GPU, loaded at its first launch there.
type Programs = Vec<OnceCell<Program>>;

#[derive(Debug)]
pub(crate) struct Program {
    code: Code,
    /// The same for a pinned block, by its number of warps.
    pinned: Box<[OnceCell<Code>]>,
    /// The values that hold enums: each one's name, its first word among a job's, and its type here.
    enums: Vec<(&'static str, usize, Type)>,
}

/// Loads Rust kernels on one GPU.
#[derive(Clone, Copy)]
pub(crate) struct Loader {
    pub(crate) context: Context,
    pub(crate) ordinal: usize,
    pub(crate) limits: &'static DeviceLimits,
}

/// Makes the attempts to compile an entry that a launch needs.
pub(crate) trait Retry:
    Fn(&mut dyn FnMut() -> Result<Function>) -> Result<Function>
    + Copy
    + Send
    + Sync
    + RefUnwindSafe
    + 'static
{
}
impl<F> Retry for F where
    F: Fn(&mut dyn FnMut() -> Result<Function>) -> Result<Function>
        + Copy
        + Send
        + Sync
        + RefUnwindSafe
        + 'static
{
}

impl Loader {
    /// The code that runs a job, whose loops may not be compiled yet.
    #[inline]
    pub(crate) fn code_for(&self, job: &Job, retry: impl Retry) -> Result<&'static Code> {
        let kernel = job.kernel;
        let empty =
            || (0..raw::count().unwrap_or(0)).map(|_| OnceCell::new()).collect::<Programs>();
        let programs: &dyn Any = &**kernel.loaded.get_or_init(|| Box::new(empty()));
        let programs: &Programs = programs.downcast_ref().expect("only this fills it");
        let program = programs[self.ordinal].get_or_try_init(|| self.load(kernel, retry))?;
        if !program.enums.is_empty() {
            program.check_enums(job)?;
        }
        // Up to this, a thread may have all 255 registers.
        const ALWAYS_FITS: u32 = 256;
        let warps = job.pins.block.filter(|&block| block > ALWAYS_FITS).map(|it| it.div_ceil(WARP));
        Ok(match warps.and_then(|warps| Some((warps, program.pinned.get(warps as usize)?))) {
            Some((warps, code)) => {
                code.get_or_init(|| self.fitted(kernel, &program.code, warps * WARP, retry))
            }
            None => &program.code,
        })
    }

    fn compile(&self, source: Source, waiter: Waiter, retry: impl Retry) -> Result<Function> {
        match waiter {
            Waiter::Launch => retry(&mut || source.compile(self.context, self.limits)),
            Waiter::Tuner => source.compile(self.context, self.limits),
        }
    }

    /// The same code, in which a loop with too many registers for a block is compiled again with fewer.
    ///
    /// How far loops are unrolled changes between releases, and a pin that once ran must keep running.
    /// But if even the plainest loop would lose over half of its registers, an error serves better.
    fn fitted(self, kernel: &'static Kernel, code: &Code, block: u32, retry: impl Retry) -> Code {
        let (ptx, manifest) = kernel.source.ptx.ok().zip(kernel.manifest()).expect("it is loaded");
        let plainest = code.slot(Entry::Scalar).or(code.slot(Entry::Warp));
        let fit = |(&(entry, slot), &(_, symbol)): (&(Entry, &'static Slot), _)| {
            let source = Source {
                kernel: kernel.source.name,
                ptx,
                entry,
                symbol,
                limit: Some(Limit::Block(block)),
            };
            let compile = move |waiter| {
                let function = *slot.compile(waiter)?;
                if function.resources.max_block >= block
                    || plainest.unwrap_or(slot).compile(waiter)?.resources.max_block < block / 2
                {
                    return Ok(function);
                }
                self.compile(source, waiter, retry)
            };
            (entry, if entry.is_helper() { slot } else { new_slot(slot.declared, compile) })
        };
        Code { entries: code.entries.iter().zip(&manifest.entries).map(fit).collect(), ..*code }
    }

    fn load(self, kernel: &Kernel, retry: impl Retry) -> Result<Program> {
        let source = &kernel.source;
        let cannot_load = |reason| Error::CannotLoad { kernel: source.name.into(), reason };
        let without_code = |why: Option<&str>| {
            let unlisted = format!(
                "name the file that holds it, {}, in build.rs: `gridstride_build::kernels(..)`",
                source.file
            );
            cannot_load(format!(
                "it was built without GPU code: {}. Or set GRIDSTRIDE_DEVICE=cpu",
                why.unwrap_or(&unlisted)
            ))
        };
        let ptx = source.ptx.map_err(without_code)?;
        let manifest = Manifest::read(ptx).map_err(|error| cannot_load(error.to_string()))?;
        // Kernels that one macro writes have one place, so this may be a namesake's code.
        if manifest.expansion != source.expansion {
            return Err(without_code(None));
        }
        check_layouts(kernel, &manifest).map_err(cannot_load)?;
        check_entries(kernel, &manifest).map_err(cannot_load)?;

        let with_locals =
            (manifest.local_bytes > 0).then(|| entry::parse(source.name, ptx)).transpose()?;
        let slot = |&(entry, symbol): &(Entry, &'static str)| {
            let declared = with_locals.as_ref().and_then(|module| declared(module, symbol));
            let (source, declared) = (
                Source { kernel: source.name, ptx, entry, symbol, limit: None },
                declared.unwrap_or_default(),
            );
            let limits = limits_to_try(kernel.kind.in_abi(), entry);
            let compile = move |waiter| {
                for &limit in limits {
                    let function =
                        self.compile(Source { limit: Some(limit), ..source }, waiter, retry)?;
                    if !declared.is_exceeded_by(&function) {
                        return Ok(function);
                    }
                }
                self.compile(source, waiter, retry)
            };
            (entry, new_slot(declared, compile))
        };
        let entries = manifest.entries.iter().map(slot).collect();
        let Manifest { compiler, cost, fast_math_saving, reads_columns, .. } = manifest;
        // The result's type follows the parameters'. Without types, the build could not inspect the kernel.
        let (types, result) = (manifest.types.parse().unwrap_or_default(), source.parameters.len());
        let folds_as_the_cpu = types.len() > result
            // There a panic on the CPU would end the process, where the GPU's is an error.
            && !cfg!(panic = "abort")
            && !manifest.allowed.either_zero
            && manifest.varying.iter().all(|(output, _)| *output != result);
        let code = Code {
            hash: hash(ptx),
            compiler,
            cost,
            fast_math_saving,
            reads_columns,
            folds_as_the_cpu,
            entries,
        };
        for (_, slot) in code.entries.iter().filter(|(entry, _)| entry.is_helper()) {
            slot.compile(Waiter::Launch)?;
        }
        let pinned = (0..=self.limits.max_threads_per_block / WARP).map(|_| OnceCell::new());
        Ok(Program { code, pinned: pinned.collect(), enums: values_with_enums(kernel, types) })
    }
}

/// An entry is compiled with the first of these under which it does not spill.
///
/// A scan's blocks spend much of their time waiting for others, so many should fit. Left to itself, the
/// assembler takes up to twice the registers that it needs. With 48, as many warps fit as shared memory has
/// strips for.
fn limits_to_try(kind: KernelKind, entry: Entry) -> &'static [Limit] {
    match kind {
        _ if entry.is_helper() => &[],
        KernelKind::Scan | KernelKind::Select => &[Limit::Registers(48), LEAN],
        KernelKind::ReduceBy => &[LEAN],
        KernelKind::Map | KernelKind::Reduce | KernelKind::Team => &[],
    }
}

fn new_slot(
    declared: Declared,
    compile: impl Fn(Waiter) -> Result<Function> + Send + Sync + RefUnwindSafe + 'static,
) -> &'static Slot {
    // Another thread may still be compiling when the process exits.
    Slot::new(declared, raw::preload_compiler, compile)
}

/// An edit above a kernel moves the places of its panics, which should not cost it its tuning.
fn hash(ptx: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    let is_place = |line: &str| line.starts_with(".global") && line.contains(PLACE_PREFIX);
    ptx.lines().filter(|line| !is_place(line)).for_each(|line| hasher.write(line.as_bytes()));
    hasher.finish()
}

fn declared(module: &Module, symbol: &str) -> Option<Declared> {
    let entry = module.get(symbol)?;
    let used = module.reachable(&[entry]).used;
    let mut in_body =
        used.iter().filter(|it| it.kind != ItemKind::Variable && !it.text.contains(".noreturn"));
    Some(Declared {
        bytes: module.local_bytes(entry).try_into().unwrap_or(u32::MAX),
        has_arrays: in_body.any(|it| it.text.contains("ld.local")),
    })
}

impl Program {
    /// The build refuses the enums that it can see differ by `cfg`. This keeps any other from giving the
    /// GPU's code a value that it has no variant for.
    fn check_enums(&self, job: &Job) -> Result<()> {
        for (parameter, first_word, of) in &self.enums {
            if let Some(name) =
                of.invalid_enum(bytemuck::cast_slice(&job.arguments.words()[*first_word..]))
            {
                return Err(Error::InvalidArgument {
                    kernel: job.kernel.source.name.into(),
                    parameter: (*parameter).into(),
                    problem: format!(
                        "holds a `{name}` that the GPU's build has no variant for; give that enum the same variants and numbers in both builds"
                    ),
                });
            }
        }
        Ok(())
    }
}

fn values_with_enums(kernel: &Kernel, types: Vec<Type>) -> Vec<(&'static str, usize, Type)> {
    let (mut values, mut word) = (Vec::new(), 0);
    for (&(name, layout), of) in kernel.source.parameters.iter().zip(types) {
        if layout.role == Role::Value && of.has_enum() {
            values.push((name, word, of));
        }
        word += layout.words();
    }
    values
}

/// The two builds must agree on each parameter's role, size and alignment, and on the result's.
fn check_layouts(kernel: &Kernel, manifest: &Manifest) -> Result<(), String> {
    let mut on_gpu = manifest.layouts.iter().copied();
    let result = kernel.result.map(|result| ("its result", result.layout.fingerprint()));
    let parameters =
        kernel.source.parameters.iter().map(|(name, layout)| (*name, layout.fingerprint()));
    let describe = |fingerprint: u64| {
        let (size, align) = Layout::size_and_align_in(fingerprint);
        format!("{size} bytes aligned to {align}")
    };
    for (name, on_host) in parameters.chain(result) {
        let found = on_gpu.next().unwrap_or(0);
        if found != on_host {
            return Err(format!(
                "`{name}` has different types in the host's build ({}) and the GPU's ({}); use types that do not depend on \
                 the target, and set cfgs with `Kernels::cfg`",
                describe(on_host),
                describe(found)
            ));
        }
    }
    on_gpu.next().map_or(Ok(()), |_| {
        Err("it has more parameters in the GPU's build than in the host's".into())
    })
}

/// The two builds must agree on what kind of kernel it is, since a schedule goes by the host's.
fn check_entries(kernel: &Kernel, manifest: &Manifest) -> Result<(), String> {
    let exists = |entry: Entry| entry.exists(kernel.kind.in_abi(), &kernel.shape);
    let is_built = |entry: Entry| manifest.entries.iter().any(|(built, _)| *built == entry);
    let is_right =
        |&entry: &Entry| is_built(entry) == exists(entry) || exists(entry) && !entry.is_helper();
    if Entry::ALL.iter().all(is_right) {
        return Ok(());
    }
    Err("it is a reduction, a scan or a selection in only one of the host's build and the GPU's; remove the `cfg` that differs".into())
}
