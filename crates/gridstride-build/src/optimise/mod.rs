//! Optimises one kernel's LLVM code: LLVM's own passes, in an order that suits Rust on a GPU, with
//! ours between them.

mod copies;
mod deferring;
mod flow;
mod half;
mod idioms;
mod induction;
mod loop_copy;
mod merging;
mod messages;
mod prepare;
mod ranges;
mod streams;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod unrolling;
mod values;
mod versioning;

use gridstride_device::__private::abi::Entry;

use self::flow::Flow;
use crate::ir;
use crate::llvm::{Linkage, Module, Outcome, Target, Value};

/// LLVM's options for these passes.
pub const OPTIONS: &[&str] = &[
    // Unrolls more of a short loop, so that more of its loads are in flight.
    "-unroll-partial-threshold=200",
    // The assembler unrolls the result four times again, and so leaves short loops a shorter remainder.
    "-unroll-max-count=4",
    // LLVM's own way to take checks out of a short loop hides that neighbours' checks are alike.
    "-indvars-predicate-loops=false",
];

/// Inlines from the leaves up, so that a body is simplified once before each loop copies it.
///
/// It also threads jumps, which LLVM never does for a GPU. Without that, the `Option` that an iterator
/// returns survives as a flag, and not even `for k in 0..n` is a counted loop.
///
/// A map's loops of up to four iterations, such as those over a view's axes, are written out too. LLVM moves
/// all that a loop does not use to after it, which would mingle the work of a thread's items.
fn inline(is_map: bool) -> String {
    let unroll =
        "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=4>,";
    let (unroll, branches) = (if is_map { unroll } else { "" }, "simplifycfg<no-speculate-blocks>");
    format!(
        "function(lower-expect,sroa,early-cse,{branches}),cgscc(inline,function-attrs,function(sroa,\
         early-cse,jump-threading,correlated-propagation,{branches},instcombine<no-verify-fixpoint>,\
         memcpyopt,sroa,loop(loop-rotate),{unroll}jump-threading,{branches})),globaldce"
    )
}

/// All of LLVM's simplification. It unrolls only the loops that it can unroll fully.
const SIMPLIFY: &str = "thinlto-pre-link<O3>";

const LOOP_FORM: &str = "function(loop-simplify,lcssa)";

const TIDY: &str = "function(instcombine<no-verify-fixpoint>,simplifycfg,early-cse,\
    loop-mssa(licm,loop-rotate),loop(indvars,loop-deletion,loop-unroll-full),sroa,\
    instcombine<no-verify-fixpoint>,simplifycfg)";

const UNROLL_FULLY: &str = "function(loop(loop-unroll-full),sccp,simplifycfg,sroa,early-cse,adce)";

const UNROLL: &str = "function(loop-unroll<O3>,sroa<preserve-cfg>,instcombine<no-verify-fixpoint>,\
    loop-mssa(licm),simplifycfg,early-cse<memssa>)";

const FINISH: &str = "function(simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,\
    infer-alignment,loop-mssa(licm),adce,div-rem-pairs,simplifycfg),globaldce,constmerge";

fn entry_named(symbol: &str) -> Option<Entry> {
    Entry::from_name(crate::ptx::entry_name(symbol)?.1)
}

/// The functions with these paths that never return.
fn find_panics<'m>(module: &'m Module, paths: &[&str]) -> Vec<Value<'m>> {
    let is_named = |it: &Value| it.has("noreturn") && paths.contains(&&*ir::path(&it.name()));
    module.functions().filter(is_named).collect()
}

fn find_entry(module: &Module, entry: Entry) -> Option<Value<'_>> {
    module.functions().find(|it| it.is_exported() && entry_named(&it.name()) == Some(entry))
}

/// Deletes entries with several copies of the body, where those would only be slow to compile.
fn drop_useless_entries(module: &mut Module) {
    // Four copies of a longer body would be dropped from the PTX, so optimising them is wasted.
    const MOST_INSTRUCTIONS: usize = crate::ptx::MOST_INSTRUCTIONS / 4;
    let find = |entry| find_entry(module, entry);
    let is_long = find(Entry::Scalar).is_some_and(|it| it.instructions().len() > MOST_INSTRUCTIONS)
        // The other kinds' scalar loops have several copies too.
        && find(Entry::Unrolled).is_some();
    // Bodies that still have loops share no loads.
    let has_loops = find(Entry::Shaped).is_some_and(|it| Flow::of(it).has_nested_loops());
    let is_useless =
        |entry: Entry| is_long && entry.repeats_body() || has_loops && entry.shares_loads();
    module.delete(|name| entry_named(name).is_some_and(is_useless));
}

pub fn optimise(module: &mut Module) -> Outcome<()> {
    half::replace_conversions(module)?;
    prepare::prepare(module);
    messages::keep_report(module);
    module.verify()?;
    let is_map = find_entry(module, Entry::Unrolled).is_some();
    module.run(Target::Generic, &inline(is_map))?;
    messages::report_literals(module);
    module.run(Target::Gpu, &format!("{SIMPLIFY},{LOOP_FORM}"))?;
    let has_patches = find_entry(module, Entry::Patch).is_some();
    if idioms::count_inclusive_ranges(module)
        | unrolling::loops_over_arrays(module)
        | (has_patches && unrolling::loops_over_neighbours(module))
    {
        module.verify()?;
        module.run(Target::Gpu, &format!("{SIMPLIFY},{LOOP_FORM}"))?;
    }
    drop_useless_entries(module);
    if unrolling::triangles(module) {
        module.run(Target::Gpu, UNROLL_FULLY)?;
    }
    values::forward_copies(module);
    module.run(Target::Gpu, "function(simplifycfg,instcombine<no-verify-fixpoint>)")?;
    idioms::branch_before_panicking_switches(module);
    module.run(Target::Gpu, LOOP_FORM)?;
    for fix_length in [versioning::fix_chunk_lengths, versioning::fix_zipped_lengths] {
        if fix_length(module) {
            module.verify()?;
            module.run(Target::Gpu, &format!("{TIDY},{LOOP_FORM}"))?;
        }
    }
    module.link(&deferring::zeros())?;
    versioning::remove_checks(module);
    deferring::find_zeros(module).set_linkage(Linkage::Internal);
    module.verify()?;
    module.run(Target::Gpu, TIDY)?;

    module.run(Target::Gpu, "function(alignment-from-assumptions,infer-alignment)")?;
    if copies::replace_long_copies(module)? {
        module.run(Target::Gpu, &format!("always-inline,{TIDY}"))?;
    }
    module.run(Target::Gpu, LOOP_FORM)?;
    streams::widen_loads(module);
    module.run(Target::Gpu, LOOP_FORM)?;
    unrolling::early_exits(module);
    if is_map && unrolling::gathers(module) {
        // This leaves the remainders to the later pass.
        module.verify()?;
        module.run(Target::Gpu, "function(loop-unroll<O3;no-partial;no-peeling;no-runtime>)")?;
    }
    module.verify()?;
    module.run(Target::Gpu, UNROLL)?;
    merging::merge_checks(module);
    module.verify()?;
    module.run(Target::Gpu, FINISH)?;
    Ok(())
}
