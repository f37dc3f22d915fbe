//! A launch as the model sees it, and the choices that it allows.

use crate::{
    Choice, DeviceLimits, Grid, KernelResources, Occupancy, Unfit, Variant, WARP, occupancy,
};

/// How many items one step of a loop covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// This many for each thread.
    Thread(u64),
    /// This many for each warp. Blocks must be whole warps.
    Warp(u64),
    /// One for each block. Blocks must be whole warps.
    Block,
}

/// A loop variant that a launch's arguments allow.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// Which loop it is.
    pub variant: Variant,
    /// What its code needs.
    pub resources: KernelResources,
    /// What one step covers.
    pub step: Step,
}

impl Loop {
    /// The blocks with which every thread takes one step.
    pub fn full_grid(&self, items: u64, block: u32) -> u64 {
        let per_block = match self.step {
            Step::Thread(items) => items * u64::from(block),
            Step::Warp(items) => items * u64::from(block / WARP),
            Step::Block => 1,
        };
        items.div_ceil(per_block.max(1))
    }
}

/// What is known of an item's accesses to memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Accesses {
    /// About how many bytes they move, which says how large a team the item needs.
    pub item_bytes: Option<u64>,
    /// Whether they go down the columns of the range, as a transpose's do.
    pub reads_columns: bool,
    /// Whether an element is three words, as a point in space is.
    pub has_triples: bool,
}

/// A launch, as far as the model cares.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    /// The device that it runs on.
    pub limits: &'a DeviceLimits,
    /// The loops that it may use; at least one.
    pub loops: &'a [Loop],
    /// Its item count.
    pub items: u64,
    /// Whether the body has loops of its own, so that items are long and may differ in length.
    pub uneven: bool,
    /// Whether the body is unknown, so that it may be uneven after all.
    pub opaque: bool,
    /// The block size, if that is not ours to choose.
    pub block: Option<u32>,
    /// Whether the grid is not ours to choose. Every choice then says [`Grid::Full`].
    pub fixed_grid: bool,
    /// Dynamic shared memory, in bytes, for a variant and a block size.
    pub shared: &'a dyn Fn(Variant, u32) -> u64,
}

impl std::fmt::Debug for Work<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Work")
            .field("loops", &self.loops)
            .field("items", &self.items)
            .finish_non_exhaustive()
    }
}

impl Work<'_> {
    /// The occupancy of a loop at a block size.
    ///
    /// # Errors
    /// Why such a block cannot run.
    pub fn occupancy(&self, of: &Loop, block: u32) -> Result<Occupancy, Unfit> {
        occupancy(self.limits, &of.resources, block, (self.shared)(of.variant, block))
    }

    /// Whether this launch may use a choice, such as one read from a cache.
    pub fn allows(&self, choice: Choice) -> bool {
        let block_is_right =
            self.block.map_or(choice.block.is_multiple_of(WARP), |block| block == choice.block);
        let grid_is_right = match choice.grid {
            Grid::BlocksPerSm(blocks) => blocks > 0 && !self.fixed_grid,
            Grid::Full => true,
        };
        block_is_right
            && choice.width.is_none_or(u32::is_power_of_two)
            && grid_is_right
            && self
                .loops
                .iter()
                .any(|of| of.variant == choice.variant && self.occupancy(of, choice.block).is_ok())
    }
}
