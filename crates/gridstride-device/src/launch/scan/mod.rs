//! The loops of scans, selections and reductions by part, and the one order in which they combine values.
//!
//! Items are cut into [strips](crate::abi::Strip). A warp, or a CPU thread, runs the body on a strip and
//! keeps the values, scans them, learns the total of all earlier strips, and writes its results.
//!
//! Within a strip, each of 32 runs is folded in turn, and the runs' totals are scanned in five doubling
//! steps. Strips' totals form a binary tree, and a strip's prefix is the fold of the whole subtrees before
//! it, from the largest. Values are never swapped, and nothing depends on the launch's shape.
//!
//! A reduction by rows or segments needs no prefixes. Its strips write the parts that lie within them, and
//! leave the rest to a [fix-up](edges).

pub mod columns;
#[cfg(not(target_arch = "nvptx64"))]
pub mod cpu;
pub mod edges;
pub mod gpu;
pub mod hidden;
mod look_back;
mod open;
mod order;
mod parts;
mod spans;
mod stage;
mod strip;
mod walk;

pub use self::look_back::clear;
pub use self::open::open;
use crate::abi::Plan;
use crate::launch::block::Block;
use crate::launch::fault::Record;

/// Whether a thread has panicked, or an offset was refused.
///
/// # Safety
/// The plan's record is this launch's.
#[inline(always)]
unsafe fn has_stopped(gpu: impl Block, plan: &Plan) -> bool {
    let word = plan.record as usize + core::mem::offset_of!(Record, has_stopped);
    // SAFETY: the record is live, and the word is only accessed whole.
    unsafe { gpu.load(word as *const u64) != 0 }
}

/// Which of some work one thread does: every `step`th, from `first`.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub first: usize,
    pub step: usize,
}

impl Share {
    pub const ALL: Self = Self { first: 0, step: 1 };

    #[inline(always)]
    fn of(self, range: core::ops::Range<usize>, mut work: impl FnMut(usize)) {
        let mut at = range.start + self.first;
        while at < range.end {
            work(at);
            at += self.step;
        }
    }
}

/// What a selection's body returns.
#[diagnostic::on_unimplemented(
    message = "a `select` kernel returns an `Option`, not `{Self}`",
    note = "return `keep.then_some(value)`"
)]
pub trait Selected {
    type Kept: crate::Element;

    fn kept(self) -> Option<Self::Kept>;
}

impl<T: crate::Element> Selected for Option<T> {
    type Kept = T;

    #[inline(always)]
    fn kept(self) -> Self {
        self
    }
}
