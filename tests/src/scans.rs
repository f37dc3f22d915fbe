//! Scans, selections and reductions by part.

use gridstride::prelude::*;

/// Composes maps `x -> a * x + b`, which is associative but not commutative.
#[derive(Debug)]
pub struct Compose;

impl Reduce<[u32; 2]> for Compose {
    type Output = [u32; 2];

    fn identity() -> [u32; 2] {
        [1, 0]
    }

    fn lift([a, b]: [u32; 2], _: usize) -> [u32; 2] {
        [a | 1, b]
    }

    fn combine([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
        [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
    }
}

/// The running sum.
#[kernel(scan = Sum, types(u32, f32))]
pub fn running<T: Number>(x: &T) -> T {
    *x
}

/// Composes the maps so far, and counts its visits.
#[kernel(scan = Compose)]
pub fn composed(map: &[u32; 2], visits: &mut u8) -> [u32; 2] {
    *visits += 1;
    *map
}

/// Adds up each item's index, and panics at one row.
#[kernel(scan = Sum)]
pub fn running_indices(at: Index<2>, fatal_row: usize) -> u64 {
    assert!(at[0] != fatal_row, "the fatal row");
    (1000 * at[0] + at[1]) as u64
}

/// The indices of the items below a limit. It counts its visits.
#[kernel(select)]
pub fn below(at: Index<1>, limit: u32, x: &u32, visits: &mut u8) -> Option<u32> {
    *visits += 1;
    (*x < limit).then_some(at[0] as u32)
}

/// Every index that is a multiple of a number, with a count of them all by their last digit.
#[kernel(select)]
pub fn multiples(at: Index<1>, of: usize, by_digit: Bins<u64>) -> Option<usize> {
    let is_kept = at[0] & (of - 1) == 0;
    if is_kept {
        by_digit.add(at[0] % 10, 1);
    }
    is_kept.then_some(at[0])
}

/// The sum of each part.
#[kernel(reduce_by = Sum)]
pub fn part_sums(x: &f32) -> f32 {
    *x
}

/// The sum of each part's item numbers.
#[kernel(reduce_by = Sum)]
pub fn part_indices(at: Index<2>, cols: usize) -> u64 {
    (at[0] * cols + at[1]) as u64
}

/// The composition of each part's maps. It counts its visits.
#[kernel(reduce_by = Compose)]
pub fn part_maps(map: &[u32; 2], visits: &mut u8) -> [u32; 2] {
    *visits += 1;
    *map
}

/// Scans integers, and counts them in floats, whose order of adding is no matter to the scan.
#[kernel(scan = Sum)]
pub fn count_and_scan(x: &u32, counts: Bins<f32>) -> u32 {
    counts.add(*x as usize % counts.len(), 1.0);
    *x
}

/// Adds each value to a bin.
#[kernel(types(u8, i16, u32, i64, f32, f64))]
pub fn deposit<T: Number>(bin: &u32, value: &T, bins: Bins<T>) {
    bins.add(*bin as usize, *value);
}

/// Bins that suit a private copy beside some that do not, in a reduction.
#[kernel(reduce = Sum)]
pub fn tally(x: &u32, few: Bins<u32>, many: Bins<f64>) -> u64 {
    few.add(*x as usize % few.len(), 1);
    many.add(*x as usize % many.len(), 0.5);
    (*x).into()
}

/// Each row's running composition.
#[kernel]
pub fn team_composed(
    mut team: Team,
    #[piece] maps: &[[u32; 2]],
    mut tile: Tile<[u32; 2]>,
    mut out: OutputView<[u32; 2]>,
) {
    let scanned = team.scan(Compose, &mut tile, |[at]| maps[at]);
    team.write_each(&mut out, |at, out| *out = scanned[at]);
}

/// A program may have its own type of this name.
pub mod namesake {
    use bytemuck::NoUninit;
    use gridstride::prelude::*;

    /// Not gridstride's.
    #[derive(Clone, Copy, Debug)]
    #[repr(transparent)]
    #[derive(NoUninit)]
    pub struct Bins<T>(pub T);

    /// Takes it by value.
    #[kernel]
    pub fn own_bins(bins: Bins<u32>, out: &mut u32) {
        *out = bins.0;
    }
}
