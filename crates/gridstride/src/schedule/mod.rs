//! Lowers work to passes: dispatches, copies and fills. Launches, recordings, captures and `explain`
//! all read the same [`Schedule`], for our kernels and for other compilers'.
//!
//! Nothing here calls the driver, so all of it is tested without a GPU.

mod bins;
pub(crate) mod chunks;
mod class;
mod code;
mod external;
mod external_axes;
pub(crate) mod fill;
mod geometry;
mod hint;
mod last_uses;
pub(crate) mod local;
mod part;
mod pass;
pub(crate) mod reduction;
mod scan;
mod slot;
#[cfg(test)]
pub(crate) mod tests;
mod traversal;

use gridstride_plan::{Accesses, Choice, DeviceLimits, Grid, Variant, Work};

pub(crate) use self::class::Class;
pub(crate) use self::code::{Code, Function, entry_of};
pub(crate) use self::external::{ExternalLaunch, ExternalLoops};
pub use self::hint::Hint;
pub(crate) use self::last_uses::{LastUses, Use};
pub(crate) use self::part::Part;
pub(crate) use self::pass::{Arguments, Dispatch, Emit, Pass, Placement};
pub(crate) use self::slot::{Declared, Slot, Waiter};
pub(crate) use self::traversal::Traversal;
use crate::error::Result;

/// What the driver aligns every allocation to.
pub(crate) const ALIGNMENT: usize = 256;

/// A launch on a GPU, before its choice is made.
pub(crate) trait Schedule {
    /// The kernel's name.
    fn kernel(&self) -> &str;

    /// What compiled the kernel.
    fn compiler(&self) -> &str;

    fn items(&self) -> u64;

    /// The least that it moves through memory; 0 if that is not known.
    fn bytes_moved(&self) -> f64;

    /// What the model may know of an item's accesses.
    fn accesses(&self) -> Accesses {
        Accesses::default()
    }

    fn class(&self) -> Class;

    /// Describes the launch to the model, or says why no choice can run it. It has an item at least.
    fn with_work<R>(&self, then: impl FnOnce(&Work) -> Result<R>) -> Result<R>;

    /// Whether it is sure to end too soon for events to rank its candidates.
    fn is_too_short(&self) -> bool {
        false
    }

    /// A variant's code, if it is compiled on demand. Other compilers' kernels are loaded whole.
    fn slot(&self, _: Variant) -> Option<&'static Slot> {
        None
    }

    /// What would make the kernel faster, given a compiled variant and its time if that is known.
    fn hints(&self, _: Variant, _micros: Option<f32>) -> Vec<Hint> {
        Vec::new()
    }

    /// The passes whose shape is tuned, in order. `choice` is compiled, and [`Self::with_work`] allows it.
    fn tuned_passes(&self, choice: Choice, at: Placement, emit: &mut impl Emit) -> Result<()>;

    /// The passes that follow once the tuned ones have covered the whole range.
    fn closing_passes(&self, _: Placement, _: &mut impl Emit) -> Result<()> {
        Ok(())
    }
}

/// The most blocks that a pin or a choice asks for.
#[inline]
fn wanted_blocks(limits: &DeviceLimits, pinned: Option<u32>, choice: Choice) -> u64 {
    match (pinned, choice.grid) {
        (Some(blocks), _) => blocks.into(),
        (None, Grid::BlocksPerSm(blocks)) => u64::from(blocks) * u64::from(limits.sm_count),
        (None, _) => u64::MAX,
    }
}

/// The blocks to start, of the `full` that would each take one step.
#[inline]
fn blocks(limits: &DeviceLimits, pinned: Option<u32>, choice: Choice, full: u64) -> u32 {
    full.min(wanted_blocks(limits, pinned, choice)).min(limits.max_grid.into()) as u32
}
