//! Refuses PTX that would fail, or overflow the GPU's stack, only once it is launched.

use std::collections::HashSet;

use gridstride_device::__private::abi::Entry;
use gridstride_ptx::{Item, ItemKind, Module, words};

use super::{Kernel, describe, finish, source_name};
use crate::error::{Error, Result};

/// The most that an entry may take, from Volta on and with PTX 8.1.
const MOST_PARAMETER_BYTES: usize = 32_764;

fn unsupported(symbol: &str, problem: String, remedy: &'static str) -> Error {
    Error::Unsupported { place: describe(symbol), problem, remedy }
}

const KEEP_ENTRIES: &str = "the compiler must keep every `extern \"ptx-kernel\"` function of the crate, with its parameters";

pub fn missing_entry(symbol: &str, entry: &str) -> Error {
    unsupported(symbol, format!("its `{entry}` entry is missing from the PTX"), KEEP_ENTRIES)
}

/// Checks that every entry is there, and takes the words that the launcher will send.
pub fn entries(kernel: &Kernel) -> Result<()> {
    let Kernel { symbol, description, entries } = kernel;
    // The optimiser drops those that would gain nothing.
    let is_missing = |entry: &&Entry| kernel.item(**entry).is_none() && !entry.repeats_body();
    if let Some(missing) = description.loops.iter().find(is_missing) {
        return Err(missing_entry(symbol, missing.name()));
    }
    for (entry, item) in entries {
        let expected = match entry {
            Entry::Clear => vec![8; 3],
            Entry::Fold => vec![8; 4],
            Entry::FoldColumns => vec![8; 5],
            _ => [vec![8; 1 + description.parameters], vec![description.word_bytes]].concat(),
        };
        let found = parameter_sizes(item);
        if found != expected {
            let problem = format!(
                "its `{}` entry takes parameters of {found:?} bytes, not {expected:?}",
                entry.name()
            );
            return Err(unsupported(symbol, problem, KEEP_ENTRIES));
        }
        let bytes: usize = found.iter().sum();
        if bytes > MOST_PARAMETER_BYTES {
            let problem = format!(
                "its arguments take {bytes} bytes with the launch's own, and a GPU allows {MOST_PARAMETER_BYTES}"
            );
            return Err(unsupported(
                symbol,
                problem,
                "take a large value as `&[T]`, and pass a buffer",
            ));
        }
    }
    Ok(())
}

pub fn parameter_sizes(entry: &Item) -> Vec<usize> {
    let parameters = entry.signature.iter().flat_map(|signature| &signature.parameters);
    parameters.map(|parameter| parameter.size).collect()
}

/// Checks that every call has a known target, and none leads back to its caller.
pub fn calls(symbol: &str, module: &Module, used: &[&Item]) -> Result<()> {
    let mut cleared = HashSet::new();
    for entry in used.iter().filter(|item| item.kind == ItemKind::Entry) {
        visit(symbol, module, entry, &mut Vec::new(), &mut cleared)?;
    }
    let is_missing = |item: &&&Item| match item.kind {
        _ if finish::is_supplied(item.name) => false,
        ItemKind::Declaration => true,
        ItemKind::Variable => words(item.text).take(2).eq([".extern", ".global"]),
        ItemKind::Entry | ItemKind::Function => false,
    };
    used.iter().find(is_missing).map_or(Ok(()), |missing| {
        Err(unsupported(
            symbol,
            format!("it needs `{}`, which does not exist on the GPU", source_name(missing.name)),
            "kernels cannot use C's functions or variables; for maths, use gridstride's `math` module",
        ))
    })
}

/// Searches the calls from `item`, depth first. `cleared` has the functions that have passed.
fn visit<'a>(
    symbol: &str,
    module: &Module<'a>,
    item: &Item<'a>,
    callers: &mut Vec<&'a str>,
    cleared: &mut HashSet<&'a str>,
) -> Result<()> {
    if callers.contains(&item.name) {
        let problem = format!(
            "{} is recursive, which would overflow the GPU's small stack",
            describe(item.name)
        );
        return Err(unsupported(
            symbol,
            problem,
            "write it as a loop, with a fixed-size array for a stack",
        ));
    }
    if cleared.contains(item.name) {
        return Ok(());
    }
    callers.push(item.name);
    for callee in item.callees() {
        let Some(callee) = module.get(callee) else {
            let caller =
                if item.kind == ItemKind::Entry { "it".into() } else { describe(item.name) };
            let problem =
                format!("{caller} calls through a pointer, so its use of the stack is unknown");
            return Err(unsupported(
                symbol,
                problem,
                "replace `dyn` and `fn` pointers with a `match` or a generic, and formatting with `debug_print!`",
            ));
        };
        visit(symbol, module, callee, callers, cleared)?;
    }
    callers.pop();
    cleared.insert(item.name);
    Ok(())
}
