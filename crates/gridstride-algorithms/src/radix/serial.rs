//! A stable sort on one CPU thread.
//!
//! Counting passes order the keys by the top bits of their span, enough of them to tell most keys apart.
//! Keys that share those bits are then sorted in the same way.

use std::ops::Range;

use gridstride::Element;

use crate::kernels::order::{Bits, Order};

/// Up to this many keys are sorted by insertion.
const FEW: usize = 24;

/// The most bits that a pass orders by. A cache line for each digit then fits in the first-level cache.
const DIGIT_BITS: u32 = 10;

/// Pairs of up to this size stay in a core's cache between passes.
const CACHED_BYTES: usize = 1 << 20;

/// A pass over more than that writes to few enough places for the prefetcher to follow.
const UNCACHED_BITS: u32 = 5;

/// Where the next key with each digit goes, in each of two passes.
type Places = [[usize; 1 << DIGIT_BITS]; 2];

/// Keys, and as many values.
pub(super) struct Slices<'a, K, V> {
    pub(super) keys: &'a mut [K],
    pub(super) values: &'a mut [V],
}

impl<K: Bits, V: Element> Slices<'_, K, V> {
    fn part(&mut self, range: Range<usize>) -> Slices<'_, K, V> {
        Slices { keys: &mut self.keys[range.clone()], values: &mut self.values[range] }
    }

    pub(super) fn copy_from(&mut self, keys: &[K], values: &[V]) {
        self.keys.copy_from_slice(keys);
        self.values.copy_from_slice(values);
    }

    /// Puts each pair after the earlier ones with its digit. `places` comes in as the digits' counts.
    #[inline(always)]
    pub(super) fn scatter_from(
        &mut self,
        (keys, values): (&[K], &[V]),
        digits: impl Iterator<Item = usize>,
        places: &mut [usize],
    ) {
        places.iter_mut().fold(0, |sum, place| sum + std::mem::replace(place, sum));
        let (keys_out, values_out) = (&mut *self.keys, &mut *self.values);
        for ((&key, &value), digit) in keys.iter().zip(values).zip(digits) {
            let to = places[digit];
            places[digit] = to + 1;
            (keys_out[to], values_out[to]) = (key, value);
        }
    }
}

pub(super) fn is_sorted<K: Bits>(order: Order, keys: &[K]) -> bool {
    keys.is_sorted_by_key(|&key| order.rank(key))
}

/// `spare` is as long as `pairs`.
pub(super) fn sort<K: Bits, V: Element>(order: Order, pairs: Slices<K, V>, spare: Slices<K, V>) {
    sort_with(order, pairs, spare, &mut [[0; 1 << DIGIT_BITS]; 2]);
}

fn sort_with<K: Bits, V: Element>(
    order: Order,
    mut pairs: Slices<K, V>,
    mut spare: Slices<K, V>,
    places: &mut Places,
) {
    let (len, rank) = (pairs.keys.len(), move |key: K| order.rank(key).widen());
    if len <= FEW {
        return insert_each(order, pairs);
    }
    if is_sorted(order, pairs.keys) {
        return;
    }
    let (least, most) = (pairs.keys.iter())
        .fold((u64::MAX, 0), |(least, most), &key| (rank(key).min(least), rank(key).max(most)));
    let span_bits = (most - least).ilog2() + 1;
    let bits =
        span_bits.min(if size_of_val(pairs.keys) + size_of_val(pairs.values) > CACHED_BYTES {
            UNCACHED_BITS
        } else {
            // With 16 prefixes for each key, few share one.
            (len.ilog2() + 4).min(2 * DIGIT_BITS)
        });
    let prefix = move |key: K| ((rank(key) - least) >> (span_bits - bits)) as usize;
    sort_by_prefix(&mut pairs, &mut spare, prefix, bits, places);
    if bits == span_bits {
        return;
    }

    let mut done = 0;
    while let Some(at) = pairs.keys[done..].windows(2).position(|two| rank(two[0]) > rank(two[1])) {
        let (before, after) = pairs.keys.split_at(done + at);
        let is_alike = |key: &&K| prefix(**key) == prefix(after[0]);
        let first = before.len() - before.iter().rev().take_while(is_alike).count();
        done = before.len() + after.iter().take_while(is_alike).count();
        sort_with(order, pairs.part(first..done), spare.part(first..done), places);
    }
}

/// Sorts by a number of so many `bits`, in one pass or two.
fn sort_by_prefix<K: Bits, V: Element>(
    pairs: &mut Slices<K, V>,
    spare: &mut Slices<K, V>,
    prefix: impl Fn(K) -> usize + Copy,
    bits: u32,
    [low, high]: &mut Places,
) {
    let low_bits = if bits <= DIGIT_BITS { 0 } else { bits / 2 };
    let (low, high) = (&mut low[..1 << low_bits], &mut high[..1 << (bits - low_bits)]);
    let low_digit = move |&key: &K| prefix(key) & !(usize::MAX << low_bits);
    let high_digit = move |&key: &K| prefix(key) >> low_bits;
    // Before two passes this only brings the spare memory into the cache, which scattered writes do slowly.
    spare.copy_from(pairs.keys, pairs.values);
    high.fill(0);
    if low_bits == 0 {
        pairs.keys.iter().for_each(|key| high[high_digit(key)] += 1);
    } else {
        low.fill(0);
        for key in &*pairs.keys {
            low[low_digit(key)] += 1;
            high[high_digit(key)] += 1;
        }
        spare.scatter_from((pairs.keys, pairs.values), pairs.keys.iter().map(low_digit), low);
    }
    pairs.scatter_from((spare.keys, spare.values), spare.keys.iter().map(high_digit), high);
}

fn insert_each<K: Bits, V: Element>(order: Order, Slices { keys, values }: Slices<K, V>) {
    for from in 1..keys.len() {
        let (key, value, mut to) = (keys[from], values[from], from);
        while to > 0 && order.rank(keys[to - 1]) > order.rank(key) {
            (keys[to], values[to]) = (keys[to - 1], values[to - 1]);
            to -= 1;
        }
        (keys[to], values[to]) = (key, value);
    }
}
