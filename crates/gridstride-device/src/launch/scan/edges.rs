//! The fix-up of a reduction by rows or segments, for the parts that cross the edges of strips.
//!
//! Each strip leaves its pieces of those parts. Neighbours' are then joined in place, as a binary tree, and a
//! part is written by the join that completes it. So no strip waits for another.

use super::hidden::{Hidden, ListArg};
use super::strip::Values;
use crate::abi::FIX_UP_WIDTH;
use crate::launch::block::{Block, map_words};
use crate::launch::header::{Header, WARP};
use crate::{Element, Reduce};

/// `usize::MAX` is taken: it numbers the items before the first offset.
const NO_END: usize = usize::MAX - 1;

/// What some neighbouring strips hold of parts that they may share with others. If no part ends in them,
/// both values are the fold of all of their items.
#[derive(Clone, Copy)]
#[repr(C)]
struct Edges<V> {
    /// The fold of the items up to their first end.
    head: V,
    /// The fold of those after their last.
    tail: V,
    /// The part that ends first, or [`NO_END`].
    part: usize,
}

impl<V: Element> Edges<V> {
    /// Those that another lane has.
    #[inline(always)]
    fn shuffled(self, gpu: impl Block, from_lane: u32) -> Self {
        let shuffle = |_, word| gpu.shuffle_word(word, from_lane);
        let (head, tail) = (map_words(self.head, shuffle), map_words(self.tail, shuffle));
        Self { head, tail, part: map_words(self.part, shuffle) }
    }
}

// Each of these needs the plan's edges to be this launch's scratch memory.
impl<V: Element> Hidden<ListArg<V>> {
    #[inline(always)]
    fn edges(&self, strip: usize) -> *mut Edges<V> {
        (self.plan.edges as usize + strip * const { Values::<V>::LAYOUT.edges_bytes() }) as *mut _
    }

    /// # Safety
    /// The plan has edges, and one thread calls this for a strip, with the first part that ends in it.
    #[inline(always)]
    pub(super) unsafe fn leave_head(&self, strip: usize, part: usize, head: V) {
        // SAFETY: these fields are this thread's.
        unsafe { ((*self.edges(strip)).head, (*self.edges(strip)).part) = (head, part) };
    }

    /// # Safety
    /// The plan has edges, and one thread calls this for each strip.
    #[inline(always)]
    pub(super) unsafe fn leave_tail(&self, strip: usize, tail: V, has_end: bool) {
        // SAFETY: the tail is this thread's, and so is the head if no part ends in the strip.
        unsafe {
            (*self.edges(strip)).tail = tail;
            if !has_end {
                self.leave_head(strip, NO_END, tail);
            }
        }
    }

    /// The edges of two neighbours together. Writes the part that this completes, if any.
    ///
    /// # Safety
    /// The output is borrowed, and no other thread makes this join.
    #[inline(always)]
    unsafe fn join<T, R: Reduce<T, Output = V>>(
        &self,
        earlier: Edges<V>,
        later: Edges<V>,
    ) -> Edges<V> {
        let joined = R::combine(earlier.tail, later.head);
        let tail = if later.part == NO_END { joined } else { later.tail };
        if earlier.part == NO_END {
            return Edges { head: joined, tail, part: later.part };
        }
        // SAFETY: one join of the whole tree completes each part. No list has room for `NO_END`.
        unsafe { self.output.put(later.part, joined) };
        Edges { tail, ..earlier }
    }

    /// The whole fix-up, on one thread.
    ///
    /// # Safety
    /// The output is borrowed, and each of these strips has left its edges.
    #[cfg(not(target_arch = "nvptx64"))]
    pub(super) unsafe fn fix_up<T, R: Reduce<T, Output = V>>(&self, strips: usize) {
        // SAFETY: the edges are complete, and this thread makes each join.
        unsafe {
            for stride in (0..strips.next_power_of_two().ilog2()).map(|level| 1 << level) {
                for strip in (0..strips - stride).step_by(2 * stride) {
                    let (earlier, later) = (self.edges(strip), self.edges(strip + stride));
                    earlier.write(self.join::<T, R>(earlier.read(), later.read()));
                }
            }
            self.output.put((*self.edges(0)).part, (*self.edges(0)).head);
        }
    }
}

/// One dispatch on a GPU. The header's `first` is the stride, and its `end` the number of strips.
///
/// # Safety
/// The hidden arguments are borrowed as their roles need. Unless the launch has stopped, every strip has
/// left its edges, and earlier dispatches have joined them up to this stride. There is a block of whole
/// warps for each [`FIX_UP_WIDTH`] strides, and each of its threads calls this once.
#[inline(always)]
pub unsafe fn fix_up<T, R: Reduce<T>>(
    gpu: impl Block,
    header: &Header,
    hidden: &Hidden<ListArg<R::Output>>,
) {
    let (thread, lane, mut stride) = (gpu.thread(), gpu.lane(), header.first as usize);
    let first = thread.block as usize * FIX_UP_WIDTH * stride;
    let end = (first + FIX_UP_WIDTH * stride).min(header.end as usize);
    // SAFETY: these strips' edges are this block's, and complete. A barrier lies between one warp's write
    // and another's read. A thread that leaves ends the others at their next barrier.
    unsafe {
        if super::has_stopped(gpu, &hidden.plan) {
            return;
        }
        // In each round a warp joins 32 edges into the first of them.
        while stride < end - first {
            let mut group = first + (gpu.warp() * WARP) as usize * stride;
            while group < end {
                let strip = group + lane as usize * stride;
                let mut own = hidden.edges(if strip < end { strip } else { group }).read();
                let mut distance = 1;
                while distance < WARP {
                    gpu.sync_warp();
                    let later = own.shuffled(gpu, (lane + distance) % WARP);
                    if lane & (2 * distance - 1) == 0 && strip + distance as usize * stride < end {
                        own = hidden.join::<T, R>(own, later);
                    }
                    distance *= 2;
                }
                if lane == 0 {
                    hidden.edges(strip).write(own);
                }
                group += thread.block_size as usize * stride;
            }
            gpu.sync_block();
            stride *= WARP as usize;
        }
        if thread.blocks == 1 && thread.index == 0 {
            hidden.output.put((*hidden.edges(0)).part, (*hidden.edges(0)).head);
        }
    }
}
