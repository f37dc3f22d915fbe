//! The sort on the CPU. The keys are split into buckets, and one thread sorts each in its cache.
//!
//! The buckets' bounds come from a sample, so they are even however the keys are spread. Each tile is split
//! in the cache, and its pieces are then copied to their buckets. No thread waits for another, and these
//! kernels need no GPU code. They trust their arguments, so they must stay private to this crate.

use std::cmp::Reverse;
use std::ops::Range;
use std::{array, slice};

use gridstride::__private::algorithms::{Flat, Runner};
use gridstride::prelude::*;
use gridstride::random::Random;
use gridstride::{Buffer, CompiledFor, Result};

use super::Pairs;
use super::serial::{self, Slices};
use crate::kernels::order::{Bits, Order};
use crate::sums;

const BUCKETS: usize = 256;

/// With this many, a bucket is seldom twice the mean.
const SAMPLES_PER_BUCKET: usize = 16;

/// Long enough that each piece fills whole cache lines, and short enough to be split in a core's cache.
pub(super) const TILE_LEN: usize = 1 << 15;

/// What the launches of one sort tell each other.
pub(super) struct State {
    /// Whether some key is less than the one before it, and whether some key is not.
    steps: Buffer<u8>,
    /// Each bucket's least rank.
    bounds: Buffer<u64>,
    /// Each piece's length, by bucket and then by tile, and one more. A scan makes them the pieces' starts.
    pieces: Buffer<u64>,
    /// The starts and ends of the buckets that are left to sort.
    buckets: Buffer<[usize; 2]>,
}

impl State {
    pub(super) fn new(runner: &Runner, len: usize) -> Result<Self> {
        Ok(Self {
            steps: runner.scratch(2)?,
            bounds: runner.scratch(BUCKETS)?,
            pieces: runner.scratch(BUCKETS * len.div_ceil(TILE_LEN) + 1)?,
            buckets: runner.scratch(BUCKETS)?,
        })
    }

    /// Both `pairs` and `spare` are as many as it was made for.
    pub(super) fn sort<K: Bits, V: Element>(
        &mut self,
        runner: &mut Runner,
        order: Order,
        Pairs { keys, values }: &mut Pairs<K, V>,
        Pairs { keys: spare_keys, values: spare_values }: &mut Pairs<K, V>,
    ) -> Result<()>
    where
        choose_bounds: CompiledFor<K>,
        find_steps: CompiledFor<K>,
        reverse: CompiledFor<(K, V)>,
        split: CompiledFor<(K, V)>,
        join: CompiledFor<(K, V)>,
        finish: CompiledFor<(K, V)>,
    {
        let Self { steps, bounds, pieces, buckets } = self;
        let tiles = keys.len().div_ceil(TILE_LEN);
        if tiles == 1 {
            runner.launch(list_all(keys.len(), &mut *buckets), 1)?;
        } else {
            runner.launch(choose_bounds(order, &*keys, &mut *bounds, &mut *steps), 1)?;
            runner.launch(find_steps(order, &*keys, &mut *steps), tiles)?;
            runner.launch(reverse::<K, V>(&*steps, &mut *keys, &mut *values), tiles.div_ceil(2))?;
            let launch = split::<K, V>(
                order,
                &*steps,
                &*bounds,
                &*keys,
                &*values,
                &mut *spare_keys,
                &mut *spare_values,
                &mut *pieces,
            );
            runner.launch(launch, tiles)?;
            sums::run(runner, Flat::of_mut(pieces, "pieces")?, true)?;
            let launch = join::<K, V>(
                &*steps,
                &*pieces,
                &*spare_keys,
                &*spare_values,
                &mut *keys,
                &mut *values,
            );
            runner.launch(launch, tiles)?;
            runner.launch(list_buckets(&*steps, &*bounds, &*pieces, &mut *buckets), 1)?;
        }
        runner.launch(
            finish::<K, V>(order, &*buckets, keys, values, spare_keys, spare_values),
            if tiles == 1 { 1 } else { BUCKETS },
        )
    }
}

fn tile_range(tile: usize, len: usize) -> Range<usize> {
    tile * TILE_LEN..len.min((tile + 1) * TILE_LEN)
}

/// Values of no size have no elements in memory, so this makes as many as are asked for.
fn values_in<V: Element>(values: &[V], range: Range<usize>) -> &[V] {
    if size_of::<V>() > 0 {
        return &values[range];
    }
    // SAFETY: the pointer is aligned, and the elements have no bytes.
    unsafe { slice::from_raw_parts(values.as_ptr(), range.len()) }
}

/// # Safety
/// Nothing else uses these cells while the result lives.
unsafe fn slices<'a, K: Element, V: Element>(
    keys: &'a TeamCells<K>,
    values: &'a TeamCells<V>,
    range: Range<usize>,
) -> Slices<'a, K, V> {
    assert!(range.start <= range.end && range.end <= keys.shape()[0]);
    assert!(size_of::<V>() == 0 || range.end <= values.shape()[0]);
    // SAFETY: the range is inside both, or the values have no bytes, and nothing else uses it.
    unsafe {
        Slices {
            keys: slice::from_raw_parts_mut(keys.__first().add(range.start), range.len()),
            values: slice::from_raw_parts_mut(values.__first().add(range.start), range.len()),
        }
    }
}

/// Also clears the steps. A key that is frequent enough to be drawn as two bounds gets a bucket of its own.
#[kernel(types(u8, u16, u32, u64))]
pub fn choose_bounds<K: Bits>(order: Order, keys: &[K], bounds: Cells<u64>, steps: Cells<u8>) {
    let mut random = Random::new(0, 0);
    let mut sample = [K::narrow(0); BUCKETS * SAMPLES_PER_BUCKET];
    sample.fill_with(|| order.rank(keys[random.below(keys.len())]));
    sample.sort_unstable();
    let drawn = |bucket: usize| sample[bucket * SAMPLES_PER_BUCKET].widen();
    bounds.set([0], 0);
    for bucket in 1..BUCKETS {
        let is_repeat = bucket > 1 && drawn(bucket) == drawn(bucket - 1);
        bounds.set([bucket], drawn(bucket).saturating_add(is_repeat.into()));
    }
    (0..2).for_each(|step| steps.set([step], 0));
}

/// Each item is a tile, with the first key of the next.
#[kernel(types(u8, u16, u32, u64))]
pub fn find_steps<K: Bits>(at: Index<1>, order: Order, keys: &[K], steps: Cells<u8>) {
    let tile = tile_range(at[0], keys.len());
    let keys = &keys[tile.start..keys.len().min(tile.end + 1)];
    if !serial::is_sorted(order, keys) {
        steps.set([0], 1);
    }
    if !keys.is_sorted_by(|&a, &b| order.rank(a) > order.rank(b)) {
        steps.set([1], 1);
    }
}

/// Keys that never fall are sorted, and ones that always do are only reversed.
fn needs_buckets(steps: &[u8]) -> bool {
    steps == [1, 1]
}

/// Each item is a tile of the first half, which changes places with its mirror image if the keys always fall.
#[kernel(types(K = [u8, u16, u32, u64], V = [(), u32, u64]))]
pub fn reverse<K: Bits, V: Element>(at: Index<1>, steps: &[u8], keys: Cells<K>, values: Cells<V>) {
    fn swap<T: Element>(cells: &Cells<T>, at: usize) {
        let mirror = cells.shape()[0] - 1 - at;
        let (first, last) = (cells.get([at]), cells.get([mirror]));
        cells.set([at], last);
        cells.set([mirror], first);
    }
    if steps[1] == 0 {
        let tile = tile_range(at[0], keys.shape()[0] / 2);
        tile.clone().for_each(|at| swap(&keys, at));
        if size_of::<V>() > 0 {
            tile.for_each(|at| swap(&values, at));
        }
    }
}

/// Writes the bucket of each key.
fn classify<K: Bits>(order: Order, bounds: &[u64], keys: &[K], buckets: &mut [u8]) {
    /// So many searches advance together, to hide each other's loads.
    const GROUP: usize = 8;
    const LEVELS: u32 = BUCKETS.ilog2();
    // A search tree whose root is node 1, and in which the children of node `n` are `2n` and `2n + 1`.
    let tree: [u64; BUCKETS] = array::from_fn(|node| {
        node.checked_ilog2()
            .map_or(0, |level| bounds[((2 * node + 1) << (LEVELS - 1 - level)) % BUCKETS])
    });
    let search = |keys: &[K; GROUP]| {
        let (ranks, mut nodes) = (keys.map(|key| order.rank(key).widen()), [1; GROUP]);
        for _ in 0..LEVELS {
            for (node, rank) in nodes.iter_mut().zip(ranks) {
                *node = 2 * *node + usize::from(tree[*node % BUCKETS] <= rank);
            }
        }
        nodes.map(|leaf| (leaf - BUCKETS) as u8)
    };
    let ((groups, rest), (of_groups, of_rest)) = (keys.as_chunks(), buckets.as_chunks_mut());
    groups.iter().zip(of_groups).for_each(|(keys, buckets)| *buckets = search(keys));
    rest.iter().zip(of_rest).for_each(|(&key, bucket)| *bucket = search(&[key; GROUP])[0]);
}

/// Each item is a tile, which is written to the same range of the outputs in the order of its buckets.
#[kernel(types(K = [u8, u16, u32, u64], V = [(), u32, u64]))]
#[allow(clippy::too_many_arguments, reason = "keys and values are apart")]
pub fn split<K: Bits, V: Element>(
    mut team: Team,
    at: Index<1>,
    order: Order,
    steps: &[u8],
    bounds: &[u64],
    keys: &[K],
    values: &[V],
    keys_out: TeamCells<K>,
    values_out: TeamCells<V>,
    lengths: TeamCells<u64>,
) {
    if !needs_buckets(steps) {
        return;
    }
    let (tile, tiles) = (tile_range(at[0], keys.len()), keys.len().div_ceil(TILE_LEN));
    let (keys, values) = (&keys[tile.clone()], values_in(values, tile.clone()));
    let (buckets, mut counts) = (&mut [0; TILE_LEN][..keys.len()], [0; BUCKETS]);
    classify(order, bounds, keys, buckets);
    buckets.iter().for_each(|&bucket| counts[usize::from(bucket)] += 1);
    team.for_each([BUCKETS], |[bucket], phase| {
        lengths.open(phase).set([bucket * tiles + at[0]], counts[bucket] as u64);
    });
    // SAFETY: a team on the CPU is one thread, and no other has this tile.
    let mut output = unsafe { slices(&keys_out, &values_out, tile) };
    // This brings the output into the cache, which scattered writes do slowly.
    output.copy_from(keys, values);
    output.scatter_from((keys, values), buckets.iter().map(|&bucket| bucket.into()), &mut counts);
}

/// Each item is a tile that has been split, whose pieces are copied to their starts.
#[kernel(types(K = [u8, u16, u32, u64], V = [(), u32, u64]))]
#[allow(clippy::too_many_arguments, reason = "keys and values are apart")]
pub fn join<K: Bits, V: Element>(
    _team: Team,
    at: Index<1>,
    steps: &[u8],
    starts: &[u64],
    keys: &[K],
    values: &[V],
    keys_out: TeamCells<K>,
    values_out: TeamCells<V>,
) {
    if !needs_buckets(steps) {
        return;
    }
    let mut next = at[0] * TILE_LEN;
    for piece in starts[at[0]..].windows(2).step_by(keys.len().div_ceil(TILE_LEN)) {
        let to = piece[0] as usize..piece[1] as usize;
        let from = next..next + to.len();
        next = from.end;
        // SAFETY: the starts never fall, so the pieces are disjoint, and only this thread has this one.
        let mut output = unsafe { slices(&keys_out, &values_out, to) };
        output.copy_from(&keys[from.clone()], values_in(values, from));
    }
}

/// Makes one bucket of all the keys.
#[kernel]
pub fn list_all(len: usize, buckets: Cells<[usize; 2]>) {
    buckets.set([0], [0, len]);
}

/// The longest come first. A launch whose first items took no time would run many more on one thread.
#[kernel]
pub fn list_buckets(steps: &[u8], bounds: &[u64], starts: &[u64], buckets: Cells<[usize; 2]>) {
    let tiles = starts.len() / BUCKETS;
    let mut ranges: [_; BUCKETS] = array::from_fn(|bucket| {
        let width = bounds[(bucket + 1) % BUCKETS].wrapping_sub(bounds[bucket]);
        if !needs_buckets(steps) || width == 1 {
            return [0, 0];
        }
        [bucket, bucket + 1].map(|bucket| starts[bucket * tiles] as usize)
    });
    ranges.sort_unstable_by_key(|[start, end]| Reverse(end - start));
    ranges.into_iter().enumerate().for_each(|(at, range)| buckets.set([at], range));
}

/// Each item is a bucket, which is sorted in place.
#[kernel(types(K = [u8, u16, u32, u64], V = [(), u32, u64]))]
#[allow(clippy::too_many_arguments, reason = "keys and values are apart")]
pub fn finish<K: Bits, V: Element>(
    _team: Team,
    at: Index<1>,
    order: Order,
    buckets: &[[usize; 2]],
    keys: TeamCells<K>,
    values: TeamCells<V>,
    spare_keys: TeamCells<K>,
    spare_values: TeamCells<V>,
) {
    let [start, end] = buckets[at[0]];
    // SAFETY: the buckets are disjoint, and only this thread has this one.
    let (pairs, spare) = unsafe {
        (slices(&keys, &values, start..end), slices(&spare_keys, &spare_values, start..end))
    };
    serial::sort(order, pairs, spare);
}
