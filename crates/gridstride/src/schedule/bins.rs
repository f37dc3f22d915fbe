//! Which of a kernel's bins get a private copy in each block's shared memory.

use gridstride_device::__private::header::WARP;
use gridstride_plan::occupancy;

use super::{Function, Part};

/// With fewer items for each bin, few additions collide, and a copy would merge few.
const ITEMS_FOR_EACH_BIN: u64 = 16;

/// Bins get several counters each only while all copies fit in this, so that as many blocks stay resident.
const SPREAD_BYTES: u64 = 16 << 10;

/// About this many blocks each clear and add up their copies. No block should have fewer items than words.
const USUAL_BLOCKS: u64 = 1024;

impl Part<'_> {
    /// The word that names each copy, and the copy's bytes.
    fn private_bins(&self) -> impl Iterator<Item = (usize, u64)> {
        // The barriers around the copies count threads, which needs whole warps.
        let can_wait = self.job.pins.block.is_none_or(|block| block % WARP == 0);
        let most = 1 << (self.limits.shared_per_block / 2).max(1).ilog2();
        let (items, mut room) =
            (self.items.end - self.items.start, if can_wait { most } else { 0 });
        self.job.bins().filter_map(move |(operand, len, word)| {
            let bytes = (operand.span.end - operand.span.start).next_multiple_of(16);
            let pays = len > 0 && bytes <= room && items / len >= ITEMS_FOR_EACH_BIN;
            room -= if pays { bytes } else { 0 };
            pays.then_some((word, bytes))
        })
    }

    /// Each bin's counters in a copy, and the bytes of all copies with one each.
    fn spread(&self) -> (u64, u64) {
        let bytes = self.private_bins().map(|(_, bytes)| bytes).sum::<u64>();
        let room = SPREAD_BYTES.min((self.items.end - self.items.start) / USUAL_BLOCKS * 4);
        let room = room.min(u64::from(self.limits.shared_per_block) / 2);
        // Bins so many that only two counters would fit seldom collide anyway.
        let fitting = (room / bytes.max(1)).min(WARP.into());
        (if fitting < 4 { 1 } else { 1 << fitting.ilog2() }, bytes)
    }

    /// The room for the copies. It is 0 or a power of two, so that launches of one class need the same.
    #[inline]
    pub(super) fn bins_bytes(&self) -> u64 {
        if !self.job.kernel.shape.has_bins {
            return 0;
        }
        match self.spread() {
            (_, 0) => 0,
            (counters, bytes) => bytes.next_power_of_two() * counters,
        }
    }

    /// The copies follow the shared memory that the loop itself uses.
    pub(super) fn name_private_bins(&self, loop_bytes: u64, words: &mut [u64]) {
        let (mut offset, (counters, _)) = (loop_bytes.next_multiple_of(16), self.spread());
        for (word, bytes) in self.private_bins() {
            words[word] = counters << 32 | (offset + 1);
            offset += bytes * counters;
        }
    }

    /// Each block clears and adds up its own copies, so no more are started than run at once.
    pub(super) fn most_blocks_with_bins(
        &self,
        function: &Function,
        block: u32,
        shared_bytes: u32,
    ) -> u32 {
        let fit = occupancy(self.limits, &function.resources, block, shared_bytes.into()).ok();
        let is_capped = self.job.pins.grid.is_none() && self.bins_bytes() > 0;
        fit.filter(|_| is_capped).map_or(u32::MAX, |fit| fit.resident_blocks.max(1))
    }
}
