//! What a schedule knows of a kernel's code.

use gridstride_device::__private::abi::Entry;
use gridstride_plan::{KernelResources, Variant};
use gridstride_ptx::Cost;

use super::Slot;

/// An entry point, which is valid while its module is loaded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Function {
    /// The driver's name for it.
    pub(crate) handle: usize,
    pub(crate) resources: KernelResources,
    /// Bytes of local memory for each thread.
    pub(crate) local_bytes: u32,
    /// The most blocks in its grid.
    pub(crate) max_grid: u32,
    /// Whether it waits for the previous kernel itself, and so may be started before that ends.
    pub(crate) is_dependent: bool,
}

/// A Rust kernel's entries on one GPU.
#[derive(Debug)]
pub(crate) struct Code {
    pub(crate) hash: u64,
    pub(crate) compiler: &'static str,
    pub(crate) cost: Cost,
    /// Roughly the percentage of an item's arithmetic that `fast_math` would save.
    pub(crate) fast_math_saving: u32,
    /// Whether the body reads down the columns of its range.
    pub(crate) reads_columns: bool,
    /// Whether the build found nothing that lets a reduction's result differ by device.
    pub(crate) folds_as_the_cpu: bool,
    pub(crate) entries: Vec<(Entry, &'static Slot)>,
}

impl Code {
    #[inline]
    pub(crate) fn slot(&self, entry: Entry) -> Option<&'static Slot> {
        self.entries.iter().find(|(own, _)| *own == entry).map(|&(_, slot)| slot)
    }

    /// An entry, if the driver has compiled it.
    #[inline]
    pub(crate) fn function(&self, entry: Entry) -> Option<&'static Function> {
        self.slot(entry)?.function()
    }
}

/// The entry that holds a loop variant.
#[inline]
pub(crate) fn entry_of(variant: Variant) -> Entry {
    match variant {
        Variant::Scalar => Entry::Scalar,
        Variant::Unrolled => Entry::Unrolled,
        Variant::Wide => Entry::Wide,
        Variant::WideUnrolled => Entry::WideUnrolled,
        Variant::Pitched => Entry::Pitched,
        Variant::SharedAtomics => Entry::SharedAtomics,
        Variant::Warp => Entry::Warp,
        Variant::Block => Entry::Block,
        Variant::Shaped => Entry::Shaped,
        Variant::Patch => Entry::Patch,
        Variant::WidePatch => Entry::WidePatch,
        Variant::DeepPatch => Entry::DeepPatch,
        Variant::Pipelined => Entry::Pipelined,
        Variant::Quad => Entry::Quad,
        Variant::Octet => Entry::Octet,
        Variant::Columns => Entry::Columns,
        other => unreachable!("the variant `{other}` has no entry"),
    }
}
