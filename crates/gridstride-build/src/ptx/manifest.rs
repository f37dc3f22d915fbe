//! Works out what a kernel's manifest tells the loader.

use gridstride_device::__private::abi::Entry;
use gridstride_ptx::{Cause, Cost, Function, Item, ItemKind, Manifest, Module, Types};

use super::variation::{self, Taint};
use super::{Kernel, columns, cost};
use crate::inspection::Facts;

/// What is known of a kernel besides its PTX.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub compiler: &'a str,
    /// Another compiler may fuse operations, and bring its own maths.
    pub is_rustc: bool,
    /// `None` if the kernel could not be inspected.
    pub facts: Option<&'a Facts>,
}

/// `used` is all that the kernel's entries call or name.
pub fn write(module: &Module, kernel: &Kernel, used: &[&Item], source: Source) -> String {
    let mut symbols: Vec<_> =
        kernel.entries.iter().map(|&(entry, _)| (entry, kernel.symbol_of(entry))).collect();
    let is_map_or_team =
        kernel.description.loops.iter().any(|it| matches!(it, Entry::Unrolled | Entry::Block));
    let one_each = [Entry::Block, Entry::Shaped, Entry::Scalar]
        .into_iter()
        .find_map(|it| Some((it, kernel.item(it)?)));
    if let Some((entry, _)) =
        one_each.filter(|(_, item)| is_map_or_team && cost::loads_in_inner_loop(item))
    {
        symbols.push((Entry::Pipelined, kernel.symbol_of(entry)));
    }
    let plainest = kernel.item(Entry::Scalar).or(kernel.item(Entry::Warp));
    let mut manifest = Manifest {
        compiler: source.compiler,
        expansion: kernel.description.expansion,
        layouts: kernel.description.layouts.clone(),
        entries: symbols.iter().map(|(entry, symbol)| (*entry, symbol.as_str())).collect(),
        cost: kernel
            .item(Entry::Scalar)
            .map_or(Cost::Unknown, |scalar| cost::of_item(scalar, used)),
        fast_math_saving: plainest
            .filter(|_| !kernel.description.is_fast_math)
            .map_or(0, |entry| {
                cost::fast_math_saving(entry, source.facts.is_some_and(|it| it.has_fast_forms))
            }),
        reads_columns: kernel.item(Entry::Shaped).is_some_and(columns::are_read),
        local_bytes: local_bytes(module, kernel),
        ..Manifest::default()
    };
    if let Some(facts) = source.facts {
        add_comparison(&mut manifest, module, kernel, facts, source.is_rustc);
    }
    manifest.to_string()
}

/// The most bytes of local arrays that one of the entries needs.
fn local_bytes(module: &Module, kernel: &Kernel) -> u64 {
    kernel.entries.iter().map(|(_, item)| module.local_bytes(item)).max().unwrap_or(0)
}

/// Adds what `GRIDSTRIDE_CHECK` needs: the parameters' types, the outputs that may differ by device
/// and why, and what else to allow for.
fn add_comparison(
    manifest: &mut Manifest,
    module: &Module,
    kernel: &Kernel,
    facts: &Facts,
    is_rustc: bool,
) {
    manifest.types = Types::new(&facts.types);
    manifest.allowed.either_zero = facts.uses_core_min_max;

    let Some(entry) = kernel.item(Entry::Scalar).or(kernel.item(Entry::Warp)) else { return };
    let mut functions = module.reachable(&[entry]).used;
    functions.retain(|item| item.kind != ItemKind::Variable);
    let uses = |part: &str| functions.iter().any(|item| item.text.contains(part));
    manifest.allowed.nan_bits = uses(".f32") || uses(".f64");
    let causes = [
        (kernel.description.is_fast_math, Cause::FastMath),
        (facts.uses_std_maths, Cause::StdMaths),
        (!is_rustc, Cause::Compiler),
    ];
    let inexact = causes.into_iter().find_map(|(applies, cause)| applies.then_some(cause));
    if inexact.is_none() && !uses("atom.") && !uses("red.") && !uses("st.relaxed.gpu") {
        return;
    }

    // The entry's first parameter is the fault record.
    let parameters = kernel.description.parameters;
    let parsed: Vec<_> =
        functions.iter().map(|item| (item.name, Function::parse(item.text))).collect();
    let variation = variation::analyse(&parsed, 1 + parameters, inexact.is_some());
    let taints = (1..=parameters).map(|number| variation.of_parameter(number));
    for (number, taint) in taints.chain([variation.shuffled]).enumerate().take(facts.types.len()) {
        let cause = match taint {
            Taint::None => None,
            Taint::InexactMaths => inexact,
            Taint::AtomicOrder => Some(Cause::Atomics),
        };
        manifest.varying.extend(cause.map(|cause| (number, cause)));
    }
}
