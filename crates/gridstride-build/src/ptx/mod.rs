//! Cuts a compiler's PTX into one finished module for each kernel, so that the driver compiles only
//! what is launched, and a kernel's cached tuning outlives edits to its neighbours.

mod check;
mod columns;
pub mod control_flow;
mod cost;
pub mod dataflow;
mod description;
mod finish;
mod manifest;
mod variation;

use std::collections::BTreeMap;

use description::Description;
use gridstride_device::__private::abi::{Entry, Marker};
use gridstride_ptx::{Item, ItemKind, Manifest, Module, words};

use crate::error::{Error, Result};
use crate::inspection::Facts;

/// The local memory that any GPU allows one thread.
const MOST_LOCAL_BYTES: u64 = 512 << 10;

/// The longest that an entry with several copies of the body may be.
pub const MOST_INSTRUCTIONS: usize = 12_000;

pub struct KernelPtx {
    pub symbol: String,
    pub ptx: String,
}

impl KernelPtx {
    pub fn warn_of_local_arrays(&self) {
        let bytes = Manifest::read(&self.ptx).map_or(0, |manifest| manifest.local_bytes);
        if bytes > MOST_LOCAL_BYTES {
            println!(
                "cargo::warning={} cannot run on a GPU: its local arrays take {bytes} bytes, and a thread may \
                 have {MOST_LOCAL_BYTES}; give each item a piece of a buffer instead",
                describe(&self.symbol)
            );
        }
    }
}

/// One kernel's part of the compiler's module.
struct Kernel<'m, 'a> {
    symbol: &'a str,
    description: Description,
    entries: Vec<(Entry, &'m Item<'a>)>,
}

impl<'m, 'a> Kernel<'m, 'a> {
    /// `items` has each of its entries, by what follows the kernel's symbol in the entry's name.
    fn new(symbol: &'a str, items: &BTreeMap<&str, &'m Item<'a>>) -> Result<Self> {
        let description = items.get("layout").and_then(|layout| Description::read(layout));
        let description = description.ok_or_else(|| check::missing_entry(symbol, "layout"))?;
        // An entry that does not suit the kernel's types is empty, and so lacks the marker.
        let entries = items.iter().filter(|(_, item)| item.text.contains(Marker::Wait.name()));
        let entries = entries.filter_map(|(name, &item)| Some((Entry::from_name(name)?, item)));
        Ok(Self { symbol, description, entries: entries.collect() })
    }

    fn items(&self) -> Vec<&'m Item<'a>> {
        self.entries.iter().map(|(_, item)| *item).collect()
    }

    fn item(&self, entry: Entry) -> Option<&'m Item<'a>> {
        self.entries.iter().find(|(own, _)| *own == entry).map(|(_, item)| *item)
    }

    /// An entry's symbol in the finished module. It has no hash, since profilers show it.
    fn symbol_of(&self, entry: Entry) -> String {
        let name = self.symbol.rsplit_once('_').map_or(self.symbol, |(name, _)| &name[1..]);
        format!("gridstride_{name}__{}", entry.name())
    }
}

/// Reads a compiler's output.
pub fn parse(text: &str) -> Result<Module<'_>> {
    Module::parse(text).map_err(|error| Error::Malformed {
        what: "the kernel compiler's PTX".into(),
        why: error.to_string(),
    })
}

/// Splits `k<name>_<hash>__<entry>` into the kernel's symbol and the entry's name.
pub fn entry_name(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once("__").filter(|(symbol, _)| symbol.starts_with('k') && symbol.len() > 17)
}

/// An unrolled or wide loop has several copies of the body. If that is very long, they gain nothing
/// and take the driver seconds to compile. Nor can one run if its local arrays do not fit.
fn is_worth_compiling(module: &Module, entry: Entry, item: &Item) -> bool {
    !entry.repeats_body()
        || item.text.matches(';').count() <= MOST_INSTRUCTIONS
            && module.local_bytes(item) <= MOST_LOCAL_BYTES
}

/// Whether an entry's atomics are all integer additions, in the entry itself, whose results nothing
/// reads. Only then is it the same to add up each block's share first.
fn only_counts(module: &Module, entry: &Item) -> bool {
    let is_count = |line: &str| match words(line).collect::<Vec<_>>()[..] {
        ["atom.global.add.u32" | "atom.global.add.u64", result, ..] => {
            words(entry.text).filter(|word| *word == result).count() == 1
        }
        _ => false,
    };
    entry.text.lines().filter(|line| line.contains(Marker::Atomic.name())).all(is_count)
        && module.reachable(&[entry]).used[1..]
            .iter()
            .all(|callee| !callee.text.contains(Marker::Atomic.name()))
}

/// An item's path as the user would write it, without the generated crate's name or LLVM's suffix.
pub fn source_name(symbol: &str) -> String {
    let generated = regex_lite::Regex::new(r"kernels_[0-9a-f]{16}::(__source::)?|(\.\d+)+$");
    let path = format!("{:#}", rustc_demangle::demangle(symbol));
    generated.expect("the pattern is valid").replace_all(&path, "").into()
}

/// A symbol, as an error names it.
pub fn describe(symbol: &str) -> String {
    match entry_name(symbol)
        .map_or(symbol, |(symbol, _)| symbol)
        .strip_prefix('k')
        .and_then(|rest| rest.rsplit_once('_'))
    {
        Some((name, _)) => format!("the kernel `{name}`"),
        None => format!("the function `{}`", source_name(symbol)),
    }
}

pub fn is_from_nvvm(text: &str) -> bool {
    text.contains("NVIDIA NVVM Compiler")
}

/// Makes the module of each kernel whose symbol `is_wanted`. `rustc` is its name and version if it
/// made the text, and `None` if another compiler did.
pub fn split<'f>(
    text: &str,
    rustc: Option<&str>,
    facts: impl Fn(&str) -> Option<&'f Facts>,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<KernelPtx>> {
    let other = if is_from_nvvm(text) { "Rust-CUDA (NVVM)" } else { "a custom compiler" };
    let compiler = rustc.unwrap_or(other);
    let module = parse(text)?;
    let mut kernels: BTreeMap<&str, BTreeMap<&str, &Item>> = BTreeMap::new();
    for item in module.items.iter().filter(|item| item.kind == ItemKind::Entry) {
        if let Some((symbol, entry)) = entry_name(item.name) {
            kernels.entry(symbol).or_default().insert(entry, item);
        }
    }
    kernels
        .into_iter()
        .filter(|(symbol, _)| is_wanted(symbol))
        .map(|(symbol, items)| {
            let mut kernel = Kernel::new(symbol, &items)?;
            check::entries(&kernel)?;
            kernel.entries.retain(|&(entry, item)| {
                entry != Entry::SharedAtomics || only_counts(&module, item)
            });
            check::calls(symbol, &module, &module.reachable(&kernel.items()).used)?;
            kernel.entries.retain(|&(entry, item)| is_worth_compiling(&module, entry, item));

            let reachable = module.reachable(&kernel.items());
            let source =
                manifest::Source { compiler, is_rustc: rustc.is_some(), facts: facts(symbol) };
            let ptx = manifest::write(&module, &kernel, &reachable.used, source)
                + &finish::module(&module, &kernel, &reachable);
            Ok(KernelPtx { symbol: symbol.into(), ptx })
        })
        .collect()
}
