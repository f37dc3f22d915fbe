//! How a block on the GPU learns the total of all strips before its own, in one pass.
//!
//! A tile is a block's strips: one for each warp, up to a power of two. Blocks take tiles from a counter,
//! so a tile waits only for ones whose blocks are running. Each tile publishes its total. The last of each
//! 32 also publishes theirs, one level up, and so on. A tile then needs at most 31 entries of each level,
//! none of which waits for another of its own level.

use core::marker::PhantomData;

use super::order::{Operator, Total};
use super::strip::Values;
use super::{Share, has_stopped};
use crate::Element;
use crate::abi::{DISPATCH_BITS, Plan};
use crate::launch::block::{Block, map_words};
use crate::launch::header::{Header, WARP};
use crate::opaque::unknown_count;

/// Set in each word that has been published, so that no word needs a fence or waits for another.
const READY: u64 = 1 << 63;

/// Polls between two looks at the fault record.
const POLLS: u32 = 64;

/// Zeroes the counter and the entries, before a dispatch.
///
/// # Safety
/// The words are writable, and no other thread uses this share of them.
#[inline(always)]
pub unsafe fn clear(words: *mut u64, count: usize, share: Share) {
    // SAFETY: the word is one of them, and this thread's.
    share.of(0..count, |at| unsafe { words.add(at).write(0) });
}

/// A dispatch's tiles, as one thread sees them.
pub(super) struct Tiles<'a, V> {
    header: &'a Header,
    plan: &'a Plan,
    /// A tile has two to this power of strips.
    warp_bits: u32,
    strips: u32,
    count: u32,
    /// The tile that the block has taken, if any.
    tile: Option<u32>,
    value: PhantomData<V>,
}

impl<'a, V: Element> Tiles<'a, V> {
    #[inline(always)]
    pub(super) fn new(gpu: impl Block, header: &'a Header, plan: &'a Plan) -> Self {
        let warp_bits = gpu.warps().max(1).ilog2();
        let strips = (header.end - header.first) as u32;
        let count = ((strips - 1) >> warp_bits) + 1;
        Self { header, plan, warp_bits, strips, count, tile: None, value: PhantomData }
    }

    /// Shared memory after the strips: a total for each warp, then one for each bit, then the ticket.
    #[inline(always)]
    fn slot<T>(gpu: impl Block, number: u32) -> *mut T {
        let layout = const { Values::<V>::LAYOUT };
        let offset = gpu.warps() * layout.bytes() as u32 + number * layout.total_bytes() as u32;
        gpu.shared().wrapping_add(offset as usize).cast()
    }

    /// Takes a tile, unless none is left or the launch has failed, and gives this warp's strip of it.
    ///
    /// # Safety
    /// Every live thread of the block calls this together. The block has the strip's `block_bytes` of
    /// shared memory, and the plan's addresses are this dispatch's.
    #[inline(always)]
    pub(super) unsafe fn next(&mut self, gpu: impl Block) -> Option<Values<V>> {
        let ticket = Self::slot::<u32>(gpu, gpu.warps() + DISPATCH_BITS as u32);
        if self.tile.is_some() && gpu.thread().blocks >= self.count {
            return None;
        }
        // SAFETY: one thread writes the ticket before the barrier, and `prefix` has others before the next.
        let tile = unsafe {
            if gpu.thread().index == 0 {
                let taken = gpu.take_ticket(self.plan.tiles as *mut u64);
                ticket.write(if has_stopped(gpu, self.plan) { self.count } else { taken });
            }
            gpu.sync_block();
            ticket.read()
        };
        if tile >= self.count {
            return None;
        }
        self.tile = Some(tile);
        let (warp, bytes) = (gpu.warp(), const { Values::<V>::LAYOUT.bytes() } as u32);
        let strip = (tile << self.warp_bits) + warp;
        let is_present = warp >> self.warp_bits == 0 && strip < self.strips;
        let memory = gpu.shared().wrapping_add((warp * bytes) as usize);
        Some(Values::new(
            memory,
            self.header,
            self.header.first as usize + strip as usize,
            is_present,
        ))
    }

    /// The total of all strips before this warp's, given its own.
    ///
    /// # Safety
    /// Every live thread of the block calls this together, once for each strip that [`Self::next`] gave.
    /// `O`'s values are no larger than `V`, and the plan has room for what it publishes.
    #[inline(always)]
    pub(super) unsafe fn prefix<O: Operator>(
        &self,
        gpu: impl Block,
        strip: &Values<V>,
        own: Total<O::Value>,
    ) -> Total<O::Value> {
        let tile = self.tile.unwrap_or(0);
        let (lane, warp, first) = (gpu.lane(), gpu.warp(), self.header.first);
        let carry = |bit: u32| {
            let bytes = const { Values::<V>::LAYOUT.total_bytes() };
            (self.plan.carries as usize + bit as usize * bytes) as *mut Total<O::Value>
        };
        // SAFETY: a barrier lies between each write of shared memory and another thread's use of it. An
        // earlier dispatch wrote the carries for the set bits of `first`, and this one writes another.
        unsafe {
            if lane == 0 {
                Self::slot::<Total<O::Value>>(gpu, warp).write(own);
            }
            gpu.sync_block();
            if warp == 0 {
                let (strips, slot) =
                    (1 << self.warp_bits, Self::slot::<Total<O::Value>>(gpu, lane));
                let total = if lane < strips { slot.read() } else { O::nothing() };
                let subtree = Self::subtrees::<O>(gpu, total, strips);
                if lane < strips {
                    slot.write(subtree);
                }
                if lane == strips - 1 {
                    self.publish::<O>(gpu, tile, subtree);
                }
            }
            self.read_levels::<O>(gpu, tile);
            gpu.sync_block();

            let in_dispatch = |bit: u32| {
                let is_own = bit < self.warp_bits;
                let slot = if is_own { (warp >> bit << bit) - 1 } else { gpu.warps() + bit };
                Self::slot::<Total<_>>(gpu, slot).read()
            };
            if strip.len == 0 {
                return O::nothing();
            }
            let number = strip.number as u64;
            if number + 1 == self.header.end && !strip.is_last && lane == 0 {
                let subtree = |bit: u32| match first >> bit & 1 {
                    1 => carry(bit).read(),
                    _ => in_dispatch(bit),
                };
                // Rust-CUDA counts the bits of a 64-bit integer wrongly.
                let low = (number as u32).trailing_ones();
                let high = if low == 32 { ((number >> 32) as u32).trailing_ones() } else { 0 };
                carry(low + high).write(O::close(number, own, subtree));
            }
            let earlier = O::prefix(first, |bit| carry(bit).read());
            O::extend(earlier, (number - first) as u32, in_dispatch)
        }
    }

    /// Gives each of the first `count` lanes the total of the largest subtree that ends with its own.
    #[inline(always)]
    fn subtrees<O: Operator>(
        gpu: impl Block,
        mut total: Total<O::Value>,
        count: u32,
    ) -> Total<O::Value> {
        let (lane, mut distance) = (gpu.lane(), 1);
        while distance < count {
            let earlier = shuffle_up::<O>(gpu, total, distance);
            if (lane + 1) & (2 * distance - 1) == 0 && lane < count {
                total = O::join(earlier, total);
            }
            distance *= 2;
        }
        total
    }

    /// Puts the subtrees before a tile in their bits' slots. The warps share out the levels.
    ///
    /// # Safety
    /// Every live thread of the block calls this, between two barriers.
    #[inline(always)]
    unsafe fn read_levels<O: Operator>(&self, gpu: impl Block, tile: u32) {
        let (lane, mut turn) = (gpu.lane(), gpu.warp());
        let (mut shift, mut first_entry) = (0, 0);
        while tile >> shift != 0 {
            let (own, next_level) = (tile >> shift, first_entry + ((self.count - 1) >> shift) + 1);
            if turn == 0 {
                let (earlier, closes) = (own % WARP, tile.trailing_ones() >= shift + 5);
                let count = earlier + u32::from(closes);
                // SAFETY: the entries are in this level and the next, and each bit has its own slot.
                unsafe {
                    let total =
                        self.wait_for::<O>(gpu, first_entry + own - earlier + lane, lane < count);
                    if closes {
                        let subtree = Self::subtrees::<O>(gpu, total, WARP);
                        if lane == WARP - 1 {
                            self.publish::<O>(gpu, next_level + own / WARP, subtree);
                        }
                        self.keep::<O>(gpu, shift, earlier, subtree);
                    } else {
                        self.keep::<O>(gpu, shift, earlier, Self::subtrees::<O>(gpu, total, count));
                    }
                }
                turn = gpu.warps();
            }
            (shift, first_entry, turn) = (shift + 5, next_level, turn - 1);
        }
    }

    /// Keeps this lane's subtree, if it is one of those that the first `earlier` entries of a level make.
    ///
    /// # Safety
    /// No other warp has this level.
    #[inline(always)]
    unsafe fn keep<O: Operator>(
        &self,
        gpu: impl Block,
        shift: u32,
        earlier: u32,
        subtree: Total<O::Value>,
    ) {
        let end = gpu.lane() + 1;
        let bit = end.trailing_zeros();
        if earlier >> bit == end >> bit {
            let slot =
                Self::slot::<Total<O::Value>>(gpu, gpu.warps() + self.warp_bits + shift + bit);
            // SAFETY: the bit is set in the number of a strip of the dispatch, so it has a slot.
            unsafe { slot.write(subtree) };
        }
    }

    #[inline(always)]
    fn entry<O: Operator>(&self, number: u32) -> *mut u64 {
        let words = const { Values::<O::Value>::LAYOUT.published_words(O::COUNTS) };
        (self.plan.tiles as *mut u64).wrapping_add(1 + number as usize * words)
    }

    /// # Safety
    /// The entry exists, and no other thread publishes it.
    #[inline(always)]
    unsafe fn publish<O: Operator>(&self, gpu: impl Block, entry: u32, total: Total<O::Value>) {
        let words = self.entry::<O>(entry);
        // SAFETY: the entry has these words, which are only accessed atomically.
        let store = |at: usize, word: u64| unsafe { gpu.store(words.add(at), READY | word) };
        if O::COUNTS {
            store(0, total.ends);
        }
        map_words(
            total.value,
            #[inline(always)]
            |at, word| {
                store(usize::from(O::COUNTS) + at, word.into());
                word
            },
        );
    }

    /// Waits until each lane that `wants` its entry has it. A tile whose thread has panicked never
    /// publishes, so this gives up once the launch has failed.
    ///
    /// # Safety
    /// Every live lane calls this together, and the entries that are wanted exist.
    #[inline(always)]
    unsafe fn wait_for<O: Operator>(
        &self,
        gpu: impl Block,
        entry: u32,
        mut wants: bool,
    ) -> Total<O::Value> {
        let (words, mut total, mut polls) = (self.entry::<O>(entry), O::nothing(), 0u32);
        loop {
            if wants {
                let mut all = READY;
                let mut load = |at: usize| {
                    // SAFETY: the entry has these words, which are only accessed atomically.
                    let word = unsafe { gpu.load(words.add(at)) };
                    all &= word;
                    word & !READY
                };
                let ends = if O::COUNTS { load(0) } else { 0 };
                let value = map_words(
                    total.value,
                    #[inline(always)]
                    |at, _| load(usize::from(O::COUNTS) + at) as u32,
                );
                if all != 0 {
                    (total, wants) = (Total { value, ends }, false);
                }
            }
            polls = unknown_count(polls + 1);
            // SAFETY: the record is this launch's.
            wants &= polls % POLLS != 0 || !unsafe { has_stopped(gpu, self.plan) };
            if gpu.ballot(wants) == 0 {
                return total;
            }
            gpu.pause();
        }
    }
}

#[inline(always)]
pub(super) fn shuffle_up<O: Operator>(
    gpu: impl Block,
    total: Total<O::Value>,
    distance: u32,
) -> Total<O::Value> {
    let ends = if O::COUNTS { gpu.shuffle_up(total.ends, distance) } else { 0 };
    Total { value: gpu.shuffle_up(total.value, distance), ends }
}
