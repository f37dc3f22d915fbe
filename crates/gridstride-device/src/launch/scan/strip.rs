//! One strip's values, in a warp's shared memory or a CPU's scratch memory, and the scan of each run.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::order::{Operator, Total};
use crate::Element;
use crate::abi::{Strip, access_bytes};
use crate::launch::fault::{self, Fault};
use crate::launch::header::Header;
use crate::launch::params::{Lanes, copy};

/// Its unsafe methods need the memory to be this warp's or this CPU thread's, and places within a strip.
/// A warp must wait between one lane's write and another's use of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Values<V> {
    memory: *mut u8,
    /// Among all of the range's strips.
    pub(super) number: usize,
    /// Its first item's number.
    pub(super) first: usize,
    /// How many of its items are in the range.
    pub(super) len: usize,
    /// Whether it has the range's last item.
    pub(super) is_last: bool,
    value: PhantomData<V>,
}

impl<V: Element> Values<V> {
    pub(super) const LAYOUT: Strip = Strip::of(size_of::<V>(), align_of::<V>());
    pub(super) const RUN: usize = Self::LAYOUT.run();
    pub(super) const ITEMS: usize = Self::LAYOUT.items();

    /// `memory` has the layout's bytes, aligned to 16 and for `V`. A strip that is not `present` is empty.
    #[inline(always)]
    pub(super) fn new(memory: *mut u8, header: &Header, number: usize, is_present: bool) -> Self {
        let first = number * Self::ITEMS;
        let left = if is_present { header.region.items() as usize - first } else { 0 };
        let (len, is_last) = (left.min(Self::ITEMS), is_present && left <= Self::ITEMS);
        Self { memory, number, first, len, is_last, value: PhantomData }
    }

    #[inline(always)]
    fn at<T>(&self, offset: usize) -> *mut T {
        self.memory.wrapping_add(offset).cast()
    }

    /// The value of the item at this place in the strip.
    #[inline(always)]
    pub(super) fn value(&self, at: usize) -> *mut V {
        let padding = const { Self::LAYOUT.pitch() - Self::RUN * size_of::<V>() } as u32;
        let at = at as u32;
        self.at((at * size_of::<V>() as u32 + at / Self::RUN as u32 * padding) as usize)
    }

    #[inline(always)]
    fn run(&self, lane: usize) -> *mut V {
        self.at(lane * const { Self::LAYOUT.pitch() })
    }

    /// A selection keeps its values one after another.
    #[inline(always)]
    pub(super) fn kept(&self, at: usize) -> *mut V {
        self.run(0).wrapping_add(at)
    }

    /// A bit for each item of a run that ends a part.
    #[inline(always)]
    pub(super) fn mask(&self, lane: usize) -> *mut u32 {
        self.at(const { Self::LAYOUT.masks() } + 4 * lane)
    }

    /// How many ends the strip has before a run.
    #[inline(always)]
    pub(super) fn ends_before(&self, lane: usize) -> *mut u32 {
        self.mask(32 + lane)
    }

    /// The place of the strip's first end, or else of its last item. Items up to there need its prefix.
    #[inline(always)]
    pub(super) fn first_end(&self) -> *mut u32 {
        self.at(const { Self::LAYOUT.first_end() })
    }

    /// In the range's last strip, the fold of its items.
    #[inline(always)]
    pub(super) fn last(&self) -> *mut V {
        self.at(const { Self::LAYOUT.last() })
    }

    /// Calls `visit` with each value of a run in turn, and its place there. With `CHANGE`, keeps what that
    /// makes of them.
    ///
    /// # Safety
    /// The run's values are initialised, and only this thread uses them.
    #[inline(always)]
    unsafe fn for_each_in_run<const CHANGE: bool>(
        &self,
        lane: usize,
        visit: impl FnMut(usize, V) -> V,
    ) {
        let (run, group) = (self.run(lane), const { 16 / access_bytes(size_of::<V>()) });
        // SAFETY: the group divides the run, which is aligned to 16 bytes.
        unsafe {
            match if group < Self::RUN { group } else { Self::RUN } {
                1 => Self::in_groups::<1, CHANGE>(run, visit),
                2 => Self::in_groups::<2, CHANGE>(run, visit),
                _ => Self::in_groups::<4, CHANGE>(run, visit),
            }
        }
    }

    /// # Safety
    /// The run's values are initialised, only this thread uses them, and `N` divides their number.
    #[inline(always)]
    unsafe fn in_groups<const N: usize, const CHANGE: bool>(
        run: *mut V,
        mut visit: impl FnMut(usize, V) -> V,
    ) {
        for group in 0..Self::RUN / N {
            // SAFETY: the group is in the run, and is aligned for its widest access.
            unsafe {
                let mut values = load::<V, N>(run.add(group * N));
                unroll!(at < N => { values[at] = visit(group * N + at, values[at]); });
                if CHANGE {
                    store::<V, N, true>(run.add(group * N), values);
                }
            }
        }
    }

    /// # Safety
    /// The run's values, and if `O` counts its mask, are initialised, and only this thread uses them.
    #[inline(always)]
    pub(super) unsafe fn fold_run<O: Operator<Value = V>>(&self, lane: usize) -> Total<V> {
        let mut value = O::identity();
        // SAFETY: the values and the mask are initialised, and are this thread's.
        unsafe {
            let mask = if O::COUNTS { self.mask(lane).read() } else { 0 };
            self.for_each_in_run::<false>(
                lane,
                #[inline(always)]
                |at, own| {
                    // An earlier part's values are left out, so no sum is made that the results lack.
                    if mask >> at == 0 {
                        value = O::combine(value, own);
                    }
                    own
                },
            );
            Total { value, ends: mask.count_ones().into() }
        }
    }

    /// Replaces a run's values with their prefixes within the strip, given the total of the runs before it.
    ///
    /// # Safety
    /// The run's values, and if `O` counts its mask, are initialised. Only this thread uses them, and no
    /// other reads the strip's notes.
    #[inline(always)]
    pub(super) unsafe fn scan_run<O: Operator<Value = V>>(
        &self,
        lane: usize,
        before: Total<V>,
        is_exclusive: bool,
    ) {
        // SAFETY: the values and the mask are initialised and this thread's, and one lane writes each note.
        unsafe {
            let mask = if O::COUNTS { self.mask(lane).read() } else { 0 };
            let value = self.scan_from::<O>(lane, mask, before.value, is_exclusive);
            if O::COUNTS {
                self.note_ends(lane, mask, before.ends);
            } else if self.is_last && lane == (self.len - 1) / Self::RUN {
                self.last().write(value);
            }
        }
    }

    /// Gives a run's total, and leaves at each of its ends the fold of that part's items in the run.
    ///
    /// # Safety
    /// The run's values and its mask are initialised, and only this thread uses them.
    #[inline(always)]
    pub(super) unsafe fn reduce_run<O: Operator<Value = V>>(&self, lane: usize) -> Total<V> {
        // SAFETY: the values and the mask are initialised, and are this thread's.
        unsafe {
            let mask = self.mask(lane).read();
            let value = self.scan_from::<O>(lane, mask, O::identity(), false);
            Total { value, ends: mask.count_ones().into() }
        }
    }

    /// Completes the first end of a reduced run, given the total of the runs before it.
    ///
    /// # Safety
    /// Only this thread uses the run, which has been reduced, and no other reads the strip's notes.
    #[inline(always)]
    pub(super) unsafe fn finish_run<O: Operator<Value = V>>(&self, lane: usize, before: Total<V>) {
        // SAFETY: the mask's bits are places in the run, and one lane writes each note.
        unsafe {
            let mask = self.mask(lane).read();
            if mask != 0 {
                let first = self.run(lane).add(mask.trailing_zeros() as usize);
                first.write(O::combine(before.value, first.read()));
            }
            self.note_ends(lane, mask, before.ends);
        }
    }

    /// Scans a run from `value`, starting anew after each end. Gives the fold of the items after the last.
    ///
    /// # Safety
    /// The run's values are initialised, and only this thread uses them.
    #[inline(always)]
    unsafe fn scan_from<O: Operator<Value = V>>(
        &self,
        lane: usize,
        mask: u32,
        mut value: V,
        is_exclusive: bool,
    ) -> V {
        // SAFETY: the values are initialised, and are this thread's.
        unsafe {
            self.for_each_in_run::<true>(
                lane,
                #[inline(always)]
                |at, own| {
                    let (earlier, with_own) = (value, O::combine(value, own));
                    value = if mask >> at & 1 == 0 { with_own } else { O::identity() };
                    if is_exclusive { earlier } else { with_own }
                },
            );
        }
        value
    }

    /// # Safety
    /// No other thread has this lane, or reads the strip's notes.
    #[inline(always)]
    unsafe fn note_ends(&self, lane: usize, mask: u32, ends_before: u64) {
        // SAFETY: one lane writes each note.
        unsafe {
            self.ends_before(lane).write(ends_before as u32);
            if ends_before == 0 && (mask != 0 || lane == 31) {
                let within = mask.trailing_zeros().min(Self::RUN as u32 - 1);
                self.first_end().write((lane * Self::RUN) as u32 + within);
            }
        }
    }

    /// The result of an item from its value in the scanned strip. `first_end` is what the note holds.
    #[inline(always)]
    pub(super) fn with_prefix<O: Operator<Value = V>>(
        prefix: V,
        first_end: u32,
        at: usize,
        value: V,
    ) -> V {
        if O::COUNTS && at as u32 > first_end { value } else { O::combine(prefix, value) }
    }
}

/// One lane's way through a strip, where the warp takes neighbouring packs in each turn.
pub(super) struct Turns<V> {
    /// The strip, less the runs of earlier turns.
    rest: Values<V>,
    lane: usize,
}

impl<V: Element> Turns<V> {
    #[inline(always)]
    pub(super) fn new(strip: &Values<V>, lane: usize) -> Self {
        Self { rest: *strip, lane }
    }

    /// This lane's next pack of `N`, which divides a run.
    #[inline(always)]
    fn next<const N: usize>(&mut self) -> *mut V {
        let pack = self.rest.value(self.lane * N);
        self.rest.memory = self.rest.run(32 * N / Values::<V>::RUN).cast();
        pack
    }

    /// # Safety
    /// The memory is this warp's, `N` divides a run, and the pack is in the strip and initialised.
    #[inline(always)]
    pub(super) unsafe fn load<const N: usize>(&mut self) -> [V; N] {
        // SAFETY: runs are aligned to 16 bytes, so these values are aligned for their widest access.
        unsafe { load::<V, N>(self.next::<N>()) }
    }

    /// # Safety
    /// The memory is this warp's, `N` divides a run, and the pack is in the strip.
    #[inline(always)]
    pub(super) unsafe fn store<const N: usize>(&mut self, values: [V; N]) {
        // SAFETY: runs are aligned to 16 bytes, so these values are aligned for their widest access.
        unsafe { store::<V, N, true>(self.next::<N>(), values) }
    }
}

/// Gives the host the length that a list needs, and a fault if it has less `room`.
///
/// # Safety
/// The plan's addresses are this launch's, and one thread calls this.
#[inline(always)]
pub(super) unsafe fn finish_list(plan: &crate::abi::Plan, len: u64, room: usize) {
    // SAFETY: the result is a `usize` that only this thread writes, and the record is the launch's.
    unsafe {
        if plan.result != 0 {
            (plan.result as *mut u64).write(len);
        }
        if len > room as u64 {
            fault::report(plan.record, Fault::ShortOutput, [len, room as u64]);
        }
    }
}

/// # Safety
/// `from` holds `N` values, aligned to [`access_bytes`] of them all.
#[inline(always)]
unsafe fn load<V: Element, const N: usize>(from: *mut V) -> [V; N] {
    let mut lanes = Lanes([MaybeUninit::<V>::uninit(); N]);
    // SAFETY: both sides hold the values and are aligned, and the copy initialises all of them.
    unsafe {
        copy::<V, N, true>(from, lanes.0.as_mut_ptr().cast());
        lanes.0.as_ptr().cast::<[V; N]>().read()
    }
}

/// # Safety
/// `to` has room for `N` values, aligned to [`access_bytes`] of them all if `WIDE`.
#[inline(always)]
pub(super) unsafe fn store<V: Element, const N: usize, const WIDE: bool>(
    to: *mut V,
    values: [V; N],
) {
    let mut lanes = Lanes([MaybeUninit::<V>::uninit(); N]);
    // SAFETY: both sides hold the values, `Lanes` is aligned, and so is `to` if `WIDE`.
    unsafe {
        lanes.0.as_mut_ptr().cast::<[V; N]>().write(values);
        copy::<V, N, WIDE>(lanes.0.as_mut_ptr().cast(), to);
    }
}
