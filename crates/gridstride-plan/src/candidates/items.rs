//! The model of loops in which each thread runs its own items.

use super::{Model, NARROW, SMALL_WAVES, USUAL_BLOCKS, is_large_enough};
use crate::{Accesses, Loop, Step, Variant, WARP, Work};

/// A GPU takes about 80 µs to start this many blocks.
const MANY_BLOCKS: u64 = 1 << 16;

pub(super) struct Items<'a> {
    pub(super) work: Work<'a>,
    pub(super) accesses: Accesses,
}

/// The items that a thread runs in one step.
fn per_thread(of: &Loop) -> u64 {
    if let Step::Thread(items) = of.step { items } else { 1 }
}

impl Model for Items<'_> {
    fn work(&self) -> &Work<'_> {
        &self.work
    }

    fn rank(&self, of: &Loop) -> u32 {
        let work = &self.work;
        // Giving a thread several items only pays once every thread has one, and they are short.
        let one_each = work.uneven || work.items <= work.resident();
        match of.variant {
            // Each block clears its shared copy of the atomics and adds it to the global ones, which
            // pays only with many items for each counter.
            Variant::SharedAtomics if work.items >= 64 * (work.shared)(of.variant, WARP) => 0,
            Variant::Pipelined => 1,
            Variant::Shaped if one_each => 2,
            Variant::Scalar if one_each => 3,
            Variant::DeepPatch if !one_each => 4,
            Variant::WidePatch if !one_each => 5,
            Variant::Patch if !one_each => 6,
            // Unlike a wide loop, this gives neighbouring lanes neighbouring items. Those take the
            // most similar times, so warps diverge least.
            Variant::Unrolled if work.uneven => 7,
            // Wide accesses of such elements lie 48 bytes apart, so each uses only half of its sectors.
            Variant::Unrolled if self.accesses.has_triples => 7,
            Variant::Wide => 8,
            Variant::WideUnrolled => 9,
            Variant::Unrolled => 10,
            Variant::SharedAtomics => 12,
            _ => 11,
        }
    }

    fn may_beat(&self, of: &Loop, first: &Loop) -> bool {
        let (work, own, best) = (&self.work, per_thread(of), per_thread(first));
        let threads_per_sm =
            |of: &Loop| work.occupancy(of, self.best_block(of)).map_or(0, |fit| fit.threads_per_sm);
        if first.variant == Variant::SharedAtomics {
            // Counting in global memory can be hundreds of times slower.
            false
        } else if own > 1 && work.uneven && work.threads(of) < work.resident() / 2 {
            // A thread runs long items one after another, so that only leaves fewer threads at work.
            false
        } else if own > 1 && work.loops.iter().any(|of| of.variant == Variant::Pipelined) {
            // Only the arguments' own loads are wide or early, and they are few beside an inner loop's.
            of.variant == Variant::Unrolled && work.items >= 8 * work.resident()
        } else if first.variant.has_shape() {
            // A patch already does what these do, and shares loads too.
            best == 1 || !matches!(of.variant, Variant::Scalar | Variant::WideUnrolled)
        } else {
            // A loop with a quarter of the loads in flight for each thread hides latency as well only
            // if far more of its threads are resident.
            own * 4 > best || threads_per_sm(of) >= 2 * threads_per_sm(first)
        }
    }

    fn free_block(&self, of: &Loop) -> u32 {
        let work = &self.work;
        if work.uneven && !work.spreads(of, 128) {
            // Few long items are quickest with a multiprocessor's cache and ports to themselves.
            if work.spreads(of, 64) && work.fits(of, 64) { 64 } else { WARP }
        } else if of.resources.registers >= 64 {
            // Few of its warps are resident, and a block holds its registers until its last warp ends.
            work.first_occupying(of, [128, 256, 512, 1024, 64, 32])
        } else {
            work.first_occupying(of, USUAL_BLOCKS)
        }
    }

    fn is_worth_a_block(&self, of: &Loop, block: u32) -> bool {
        let (work, best) = (&self.work, self.best_block(of));
        if work.uneven {
            (block <= best || work.spreads(of, block)) && is_large_enough(block, best)
        } else if self.waves(of, block).is_none() {
            // A GPU starts only about one block a nanosecond, so in a full grid of short items, each
            // block must cover many.
            block >= 128 && per_thread(of) * u64::from(block) >= 512
        } else {
            is_large_enough(block, best)
        }
    }

    fn widths(&self) -> [Option<u32>; 2] {
        if self.accesses.reads_columns { [Some(NARROW), None] } else { [None, Some(NARROW)] }
    }

    fn waves(&self, of: &Loop, block: u32) -> Option<u32> {
        let work = &self.work;
        if of.variant == Variant::SharedAtomics {
            return Some(1);
        }
        if work.uneven {
            // A body with loops may be short after all. This many waves still balance well.
            return (of.full_grid(work.items, block) > MANY_BLOCKS).then_some(32);
        }
        // A loop of one short item a step gets a capped grid: with a full one, its blocks would
        // end faster than the GPU can start them. A small launch is fastest as one wave that strides.
        (per_thread(of) == 1).then(|| {
            let resident = work.occupancy(of, block).map_or(0, |fit| fit.resident_blocks);
            let is_small = of.full_grid(work.items, block) <= SMALL_WAVES * u64::from(resident);
            if is_small { 1 } else { 16 }
        })
    }
}
