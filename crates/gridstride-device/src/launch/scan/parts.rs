//! Where the rows, segments or runs of a range end, and their results.
//!
//! An offset other than 0 ends the item before it, so the items before the first offset, and those after
//! the last, are parts too; they have no result.

use core::ops::Range;

use super::Share;
use super::hidden::{Hidden, ListArg};
use super::order::{Operator, Total};
use super::strip::{Values, finish_list};
use crate::Element;
use crate::abi::Division;
use crate::launch::param::Param;
use crate::opaque::unknown_count;

/// A strip with this many times more offsets than items searches them for each item.
const CROWDED: usize = 8;

/// The first of some offsets that is past an item; at most their end, even if they are out of order.
/// Each round reads `PROBES` of them at once.
#[inline(always)]
pub(super) fn first_past<const PROBES: usize>(
    item: usize,
    Range { mut start, mut end }: Range<usize>,
    offset: impl Fn(usize) -> u64,
) -> usize {
    while start < end {
        let (first, len) = (start, end - start);
        let probe = |nth: usize| first + (nth + 1) * len / (PROBES + 1);
        let mut is_past = [false; PROBES];
        unroll!(nth < PROBES => { is_past[nth] = offset(probe(nth)) > item as u64; });
        unroll!(nth < PROBES => {
            let from_last = PROBES - 1 - nth;
            start = if is_past[nth] { start } else { probe(nth) + 1 };
            end = if is_past[from_last] { probe(from_last) } else { end };
        });
    }
    start
}

/// # Safety
/// The number exists.
#[inline(always)]
pub(super) unsafe fn read<N>(numbers: *const u8, at: usize) -> N {
    let number = numbers.cast::<N>().wrapping_add(at);
    // SAFETY: the number exists. Only a copy that the host makes to check a launch is unaligned.
    unsafe { if cfg!(target_arch = "nvptx64") { number.read() } else { number.read_unaligned() } }
}

// Each of these needs the offsets or the keys to be borrowed, and to be what the plan says.
impl<Output: Param<Of: Element>> Hidden<Output> {
    /// # Safety
    /// There is such an offset or key.
    #[inline(always)]
    unsafe fn number(&self, at: usize) -> u64 {
        // SAFETY: the number exists, and has this size.
        unsafe {
            match self.plan.number_bytes {
                4 => read::<u32>(self.numbers, at).into(),
                8 => read::<u64>(self.numbers, at),
                2 => read::<u16>(self.numbers, at).into(),
                _ => read::<u8>(self.numbers, at).into(),
            }
        }
    }

    /// The offsets that may end one of a strip's items. Those of rows are the multiples of their length.
    /// They are cheap to step through, so all that are past the strip's first item are given.
    ///
    /// # Safety
    /// For segments, the opening pass has run.
    #[inline(always)]
    pub(super) unsafe fn offsets_of(&self, strip: &Values<Output::Of>) -> Range<usize> {
        let (firsts, row) = (self.plan.firsts as *const usize, self.plan.row as usize);
        match self.plan.division {
            _ if strip.len == 0 => 0..0,
            // SAFETY: there is an entry for each strip, and one more.
            Division::Segments => unsafe {
                *firsts.add(strip.number)..*firsts.add(strip.number + 1)
            },
            Division::Rows => strip.first / row + 1..self.plan.parts as usize + 1,
            _ => 0..0,
        }
    }

    /// Calls `visit` with the place of each item of a strip that ends a segment, and that segment's number.
    ///
    /// # Safety
    /// `offsets` are the strip's, and the opening pass has found no fault in any.
    #[inline(always)]
    unsafe fn for_each_segment(
        &self,
        strip: &Values<Output::Of>,
        offsets: Range<usize>,
        share: Share,
        mut visit: impl FnMut(usize, usize),
    ) {
        let items = Values::<Output::Of>::ITEMS;
        if self.plan.division == Division::Rows {
            // Capping distances at a strip's length changes nothing within it, and keeps them in 32 bits.
            let row = self.plan.row as usize;
            let first_end = (offsets.start * row).wrapping_sub(strip.first + 1).min(items) as u32;
            let (row, mut nth) = (row.min(items) as u32, share.first as u32);
            while first_end + nth * row < strip.len as u32 {
                visit((first_end + nth * row) as usize, offsets.start - 1 + nth as usize);
                nth = unknown_count(nth + share.step as u32);
            }
        } else if offsets.len() > CROWDED * items {
            // SAFETY: every offset that is read is the strip's.
            let offset = |at| unsafe { self.number(at) };
            share.of(0..strip.len, |at| {
                let found =
                    first_past::<1>(strip.first + at, offsets.start..offsets.end - 1, offset);
                if offset(found) == (strip.first + at + 1) as u64 {
                    visit(at, found.wrapping_sub(1));
                }
            });
        } else if const { size_of::<Output::Of>() <= 16 }
            && share.step > 1
            && offsets.len() > share.step
        {
            // SAFETY: the offsets are the strip's.
            unsafe { self.for_each_offset::<4>(strip, offsets, share, visit) }
        } else {
            // SAFETY: the offsets are the strip's.
            unsafe { self.for_each_offset::<1>(strip, offsets, share, visit) }
        }
    }

    /// The same for segments that are not crowded, with the loads of `N` in flight.
    ///
    /// # Safety
    /// `offsets` are the strip's.
    #[inline(always)]
    unsafe fn for_each_offset<const N: usize>(
        &self,
        strip: &Values<Output::Of>,
        offsets: Range<usize>,
        share: Share,
        mut visit: impl FnMut(usize, usize),
    ) {
        let (bytes, count) = (self.plan.number_bytes as u32, offsets.len() as u32);
        let own = self.numbers.wrapping_add(offsets.start * bytes as usize);
        // These offsets all lie in the strip, so their low words tell them apart.
        // SAFETY: it is one of the strip's offsets, each of at least four bytes.
        let low_word = |nth: u32| unsafe { read::<u32>(own.add((nth * bytes) as usize), 0) };
        let (mut next, step) = (share.first as u32, share.step as u32);
        while next < count {
            let mut bounds = [[0; 2]; N];
            unroll!(u < N => {
                let nth = (next + u as u32 * step).min(count - 1);
                bounds[u] = [low_word(nth.saturating_sub(1)), low_word(nth)];
            });
            unroll!(u < N => {
                let ([start, end], nth) = (bounds[u], next + u as u32 * step);
                let at = end.wrapping_sub(strip.first as u32).wrapping_sub(1);
                if (nth < count) & (at < strip.len as u32) & ((nth == 0) | (start != end)) {
                    visit(at as usize, (offsets.start + nth as usize).wrapping_sub(1));
                }
            });
            next = unknown_count(next + N as u32 * step);
        }
    }

    /// Calls `mark` with the mask and the bit of each item of a strip that ends a part.
    ///
    /// # Safety
    /// `offsets` are the strip's.
    #[inline(always)]
    pub(super) unsafe fn mark_ends(
        &self,
        strip: &Values<Output::Of>,
        offsets: Range<usize>,
        share: Share,
        mark: impl Fn(*mut u32, u32),
    ) {
        let run = Values::<Output::Of>::RUN;
        let mark = |at: usize| mark(strip.mask(at / run), 1 << (at % run));
        // SAFETY: the offsets are the strip's, or else there is a key for each item.
        unsafe {
            if self.plan.division != Division::Runs {
                return self.for_each_segment(strip, offsets, share, |at, _| mark(at));
            }
            share.of(0..strip.len, |at| {
                let (item, is_last) = (strip.first + at, strip.is_last && at + 1 == strip.len);
                if is_last || self.number(item) != self.number(item + 1) {
                    mark(at);
                }
            });
        }
    }
}

impl<V: Element> Hidden<ListArg<V>> {
    /// Writes the result of each row or segment that ends in a strip. If the plan has edges, the first is
    /// left there instead, with what follows the last. Otherwise `earlier` is the total of the span so far,
    /// and this adds the strip's to it.
    ///
    /// # Safety
    /// The strip has been marked and reduced to `own`, `offsets` are its own, and the output is borrowed.
    #[inline(always)]
    pub(super) unsafe fn write_segments<O: Operator<Value = V>>(
        &self,
        strip: &Values<V>,
        offsets: Range<usize>,
        (earlier, own): (&mut V, Total<V>),
        share: Share,
    ) {
        let has_edges = self.plan.edges != 0;
        // SAFETY: the strip is reduced, and one item of the whole range ends each part.
        unsafe {
            if own.ends > 0 {
                let first_end = strip.first_end().read() as usize;
                self.for_each_segment(
                    strip,
                    offsets,
                    share,
                    #[inline(always)]
                    |at, part| match strip.value(at).read() {
                        value if at != first_end => self.output.put(part, value),
                        value if has_edges => self.leave_head(strip.number, part, value),
                        value => self.output.put(part, O::combine(*earlier, value)),
                    },
                );
            }
            if !has_edges {
                *earlier = O::join(Total { value: *earlier, ends: 0 }, own).value;
            } else if share.first == 0 {
                self.leave_tail(strip.number, own.value, own.ends > 0);
            }
        }
    }

    /// Writes the key and the result of each run of equal keys that ends in a strip.
    ///
    /// # Safety
    /// The strip has been marked and reduced to `own`, and the outputs are borrowed.
    #[inline(always)]
    pub(super) unsafe fn write_runs<O: Operator<Value = V>>(
        &self,
        strip: &Values<V>,
        [prefix, own]: [Total<V>; 2],
        share: Share,
    ) {
        if own.ends == 0 {
            return;
        }
        // SAFETY: the strip is reduced, and one item of the whole range ends each part.
        unsafe {
            let first_end = strip.first_end().read();
            let key_bytes = self.plan.number_bytes as usize;
            share.of(0..strip.len, |at| {
                let (lane, bit) = (at / Values::<V>::RUN, at % Values::<V>::RUN);
                let mask = strip.mask(lane).read();
                if mask >> bit & 1 == 1 {
                    let in_strip =
                        strip.ends_before(lane).read() + (mask << (31 - bit)).count_ones();
                    let part = (prefix.ends as usize).wrapping_add(in_strip as usize - 1);
                    let value = strip.value(at).read();
                    self.output
                        .put(part, Values::with_prefix::<O>(prefix.value, first_end, at, value));
                    self.put_key(part, key_bytes, self.number(strip.first + at));
                }
            });
            if strip.is_last && share.first == 0 {
                finish_list(&self.plan, prefix.ends.wrapping_add(own.ends), self.output.words);
            }
        }
    }

    /// # Safety
    /// The keys of runs are borrowed and have this size, and no other thread writes this one.
    #[inline(always)]
    unsafe fn put_key(&self, part: usize, bytes: usize, key: u64) {
        // The host gives room for as many keys as results, or for none.
        if self.run_keys.words == 0 || part >= self.output.words {
            return;
        }
        let to = self.run_keys.address.wrapping_add(part * bytes);
        // SAFETY: the key is in its list.
        unsafe {
            match bytes {
                _ if cfg!(not(target_arch = "nvptx64")) => {
                    to.copy_from_nonoverlapping(key.to_le_bytes().as_ptr(), bytes);
                }
                4 => to.cast::<u32>().write(key as u32),
                8 => to.cast::<u64>().write(key),
                2 => to.cast::<u16>().write(key as u16),
                _ => to.write(key as u8),
            }
        }
    }
}
