//! The one order in which reductions fold, and the GPU's loop for it.
//!
//! Items are cut into strips of `32 × lanes × steps`. Within a strip, lane `l` of 32 folds packs
//! `l`, `l + 32`, ... in turn, and the 32 results fold as a tree. The strips' results then fold the
//! same way, [`FOLD_WIDTH`] at a time, until one is left. Nothing here depends on the launch's
//! shape.

use super::header::{Header, Thread, WARP};
use super::param::Position;
use super::params::{Arguments, Body, run_one, run_packs};
use crate::Reduce;
use crate::abi::{LAST, REDUCTION_IN_FLIGHT};

const LANES: usize = WARP as usize;

/// Partial results that fold into one at each later level.
pub const FOLD_WIDTH: usize = 32 * LANES;

/// Whether several such results fit in a thread's registers, so that unrolling their loop pays.
const fn is_small<T>() -> bool {
    size_of::<T>() <= 64
}

/// Packs that each lane folds in one strip. Results depend on this, so it must never change.
pub fn steps(items: u64, lanes: usize) -> u32 {
    let warp_loads = items.div_ceil((LANES * lanes) as u64);
    // Enough strips to fill any GPU, and few enough that their results stay small.
    let filling = (warp_loads >> 14).clamp(1, 32);
    1 << filling.max(warp_loads >> 19).min(1 << 31).ilog2()
}

/// Runs one thread's share of strips `header.first..header.end`, and gives `emit` its lane's result
/// for each.
///
/// # Safety
/// The arguments' memory is borrowed as their roles need and covers those strips of
/// `header.region`. If `WIDE`, every held argument is aligned for a pack. `W` is the kernel's
/// lanes. Blocks are whole warps, and each thread of the grid calls this once.
#[inline(always)]
pub unsafe fn run<
    B: Body,
    R: Reduce<B::Value>,
    const D: usize,
    const W: usize,
    const WIDE: bool,
>(
    thread: Thread,
    header: &Header,
    arguments: &Arguments<B>,
    mut emit: impl FnMut(usize, R::Output),
) {
    let warps = u64::from(thread.warps());
    let mut next = u64::from(thread.block) * warps + u64::from(thread.warp());
    while next < header.end - header.first {
        let backward = header.packs.backward_from != 0;
        let strip = if backward { header.end - 1 - next } else { header.first + next } as usize;
        let first = strip * header.steps as usize * LANES * W + thread.lane() as usize * W;
        // SAFETY: the arguments cover this strip. One warp of the grid reaches it, and each of that
        // warp's threads takes its own lane.
        let folded = unsafe {
            // Sixteen copies of a body that returns a long array would take minutes to compile.
            if const { D == 1 && (W <= 2 || is_small::<R::Output>()) } {
                fold_flat_lane::<B, R, W, WIDE>(header, arguments, first)
            } else {
                fold_shaped_lane::<B, R, D, W>(header, arguments, first)
            }
        };
        emit(strip, folded);
        next += u64::from(thread.blocks) * warps;
    }
}

/// Folds one lane of a strip, from its first item, in a region of one axis.
///
/// # Safety
/// The arguments' memory is borrowed as their roles need and covers the strip, and no other
/// thread runs this lane. If `WIDE`, every held argument is aligned for a pack of `W` items.
#[inline(always)]
unsafe fn fold_flat_lane<B: Body, R: Reduce<B::Value>, const W: usize, const WIDE: bool>(
    header: &Header,
    arguments: &Arguments<B>,
    mut first: usize,
) -> R::Output {
    const IN_FLIGHT: usize = REDUCTION_IN_FLIGHT;
    let stride = LANES * W;
    let end = header.region.extent[LAST].min(first + header.steps as usize * stride);
    let position = |item| Position::new(&header.region, [0, 0, 0, item]);
    let mut folded = R::identity();
    let mut fold = |item: usize, value| {
        folded = R::__fold(folded, value, header.index_of(item));
    };
    // SAFETY: each loop stays below `end`, inside the region, and steps over other lanes' packs.
    unsafe {
        while const { is_small::<R::Output>() } && first + (IN_FLIGHT - 1) * stride + W <= end {
            let positions = packs_in_flight(header, first, stride);
            run_packs::<B, W, IN_FLIGHT, WIDE>(arguments, &positions, |u, lane, value| {
                fold(first + u * stride + lane, value);
            });
            first += IN_FLIGHT * stride;
        }
        while first + W <= end {
            run_packs::<B, W, 1, WIDE>(arguments, &[position(first)], |_, lane, value| {
                fold(first + lane, value)
            });
            first += stride;
        }
        while const { W > 1 } && first < end {
            fold(first, run_one::<B>(arguments, &position(first)));
            first += 1;
        }
    }
    folded
}

#[inline(always)]
fn packs_in_flight(
    header: &Header,
    first: usize,
    stride: usize,
) -> [Position; REDUCTION_IN_FLIGHT] {
    core::array::from_fn(|u| Position::new(&header.region, [0, 0, 0, first + u * stride]))
}

/// Folds one lane of a strip, from its first item, in a region of `D` axes.
///
/// # Safety
/// The arguments' memory is borrowed as their roles need and covers the strip, and no other
/// thread runs this lane.
#[inline(always)]
unsafe fn fold_shaped_lane<B: Body, R: Reduce<B::Value>, const D: usize, const W: usize>(
    header: &Header,
    arguments: &Arguments<B>,
    mut item: usize,
) -> R::Output {
    let region = &header.region;
    let end = (region.items() as usize).min(item + header.steps as usize * LANES * W);
    let mut at = region.position_among::<D>(item);
    let mut folded = R::identity();
    // From the first of two packs to the end of the second.
    let reach = LANES * W + W;
    while item < end {
        let position = Position::new(region, at);
        let step = if const { W <= 4 && is_small::<R::Output>() }
            && item.is_multiple_of(W)
            && region.step[LAST] == 1
            && item + reach <= end
            && at[LAST] + reach <= region.extent[LAST]
        {
            let fold = |u, lane, value| {
                folded = R::__fold(folded, value, header.index_of(item + u * LANES * W + lane));
            };
            // SAFETY: both packs lie in this row, and are this lane's.
            unsafe {
                run_packs::<B, W, 2, false>(arguments, &[position, position.along(LANES * W)], fold)
            };
            2 * LANES * W
        } else {
            // SAFETY: `at` is the position of `item`, which is inside the region and this lane's.
            let value = unsafe { run_one::<B>(arguments, &position) };
            folded = R::__fold(folded, value, header.index_of(item));
            if item % W == W - 1 { (LANES - 1) * W + 1 } else { 1 }
        };
        item += step;
        at[LAST] += step;
        if at[LAST] >= region.extent[LAST] {
            at = region.position_among::<D>(item);
        }
    }
    folded
}

/// One lane's part of a later level: every 32nd of the partial results from `first`, to the end of
/// their group of [`FOLD_WIDTH`].
///
/// # Safety
/// `partials` holds `count` results.
#[inline(always)]
pub unsafe fn fold_partials<T, R: Reduce<T>>(
    partials: *const R::Output,
    count: usize,
    first: usize,
) -> R::Output {
    const IN_FLIGHT: usize = 8;
    let end = count.min(first + FOLD_WIDTH);
    let (mut folded, mut next) = (R::identity(), first);
    // SAFETY: every index is below `end`, so below `count`.
    unsafe {
        while const { is_small::<R::Output>() } && next + (IN_FLIGHT - 1) * LANES < end {
            unroll!(u < IN_FLIGHT => {
                folded = R::combine(folded, partials.add(next + u * LANES).read());
            });
            next += IN_FLIGHT * LANES;
        }
        while next < end {
            folded = R::combine(folded, partials.add(next).read());
            next += LANES;
        }
    }
    folded
}

/// Folds 32 lanes as a warp's shuffles do.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
pub fn fold_lanes<T, R: Reduce<T>>(lanes: &mut [R::Output; LANES]) -> R::Output {
    for distance in [16, 8, 4, 2, 1] {
        for lane in 0..distance {
            lanes[lane] = R::combine(lanes[lane], lanes[lane + distance]);
        }
    }
    lanes[0]
}
