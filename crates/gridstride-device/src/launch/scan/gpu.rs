//! The GPU's loops over strips. Each runs a region of `D` axes in packs of `W` items, `U` packs at a time.

use core::marker::PhantomData;
use core::ops::Range;

use super::hidden::{Hidden, ListArg, ScannedArg};
use super::look_back::{Tiles, shuffle_up};
use super::order::{By, Counting, Operator, Total};
use super::spans::Spans;
use super::stage::{InPlace, Packed, stage};
use super::strip::{Turns, Values, finish_list, store};
use super::walk::Walk;
use super::{Selected, Share, has_stopped};
use crate::Reduce;
use crate::abi::Division;
use crate::launch::block::{Block, map_words};
use crate::launch::header::{Header, WARP};
use crate::launch::param::Param;
use crate::launch::params::{Arguments, Body};
use crate::opaque::unknown_count;

const LANES: usize = WARP as usize;

#[inline(always)]
fn share_of(gpu: impl Block) -> Share {
    Share { first: gpu.lane() as usize, step: LANES }
}

/// # Safety
/// The arguments and the hidden ones are borrowed as their roles need, and cover the header's strips.
/// Those are at most `1 << DISPATCH_BITS`, and are a whole subtree, or the start of one that the range
/// ends in. The plan's addresses are this dispatch's, which follows those of all earlier strips. `W * U`
/// divides a run, and `W` any row but the last. If `WIDE`, every pack is aligned. Blocks have the
/// strip's `block_bytes`, and each thread of the grid calls this once.
#[inline(always)]
pub unsafe fn scan<
    B: Body,
    R: Reduce<B::Value>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    gpu: impl Block,
    header: &Header,
    arguments: &Arguments<B>,
    hidden: &Hidden<ScannedArg<R::Output>>,
) {
    let mut tiles = Tiles::new(gpu, header, &hidden.plan);
    // SAFETY: each strip goes to one warp, whose shared memory holds it, and all threads take each step.
    unsafe {
        loop {
            let gpu = gpu.anew();
            let Some(strip) = tiles.next(gpu) else { return };
            let (offsets, lane) = (hidden.offsets_of(&strip), gpu.lane() as usize);
            let sink = &mut InPlace(Turns::new(&strip, lane), PhantomData::<R>);
            stage::<B, _, _, D, W, U, WIDE>(lane, header, arguments, &strip, sink);
            if hidden.plan.division == Division::Whole {
                let own = scan_strip::<By<_, R, false>, _>(gpu, hidden, &strip, offsets);
                let prefix = tiles.prefix::<By<_, R, false>>(gpu, &strip, own).value;
                write_scan::<By<_, R, false>, D, W, U, WIDE>(gpu, header, hidden, &strip, prefix);
                if strip.is_last && lane == 0 && hidden.plan.result != 0 {
                    let total = R::combine(prefix, strip.last().read());
                    (hidden.plan.result as *mut R::Output).write(total);
                }
            } else {
                let own = scan_strip::<By<_, R, true>, _>(gpu, hidden, &strip, offsets);
                let prefix = tiles.prefix::<By<_, R, true>>(gpu, &strip, own).value;
                write_scan::<By<_, R, true>, D, W, U, WIDE>(gpu, header, hidden, &strip, prefix);
            }
        }
    }
}

/// # Safety
/// The arguments and the hidden ones are borrowed as their roles need, and cover the header's strips.
/// Those are at most `1 << DISPATCH_BITS`, and are a whole subtree, or the start of one that the range
/// ends in. The plan's addresses are this dispatch's, which follows those of all earlier strips. `W * U`
/// divides a run, and `W` any row but the last. If `WIDE`, every pack is aligned. Blocks have the
/// strip's `block_bytes`, and each thread of the grid calls this once.
#[inline(always)]
pub unsafe fn reduce_by<
    B: Body,
    R: Reduce<B::Value>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    gpu: impl Block,
    header: &Header,
    arguments: &Arguments<B>,
    hidden: &Hidden<ListArg<R::Output>>,
) {
    let plan = &hidden.plan;
    let (mut tiles, mut spans) = (Tiles::new(gpu, header, plan), Spans::new(gpu, header, plan));
    // Only runs need the earlier strips, to learn their places in the list.
    let (looks_back, mut earlier) = (plan.division == Division::Runs, R::identity());
    // SAFETY: each strip goes to one warp, whose shared memory holds it. All of its lanes take each step,
    // and for runs so do all warps. No segment is read if an offset was refused.
    unsafe {
        if plan.division == Division::Segments && gpu.ballot(has_stopped(gpu, plan)) != 0 {
            return;
        }
        loop {
            let gpu = gpu.anew();
            let Some(strip) = (if looks_back { tiles.next(gpu) } else { spans.next(gpu) }) else {
                return;
            };
            let (offsets, share) = (hidden.offsets_of(&strip), share_of(gpu));
            let sink = &mut InPlace(Turns::new(&strip, share.first), PhantomData::<R>);
            stage::<B, _, _, D, W, U, WIDE>(share.first, header, arguments, &strip, sink);
            let own = scan_strip::<By<_, R, true>, _>(gpu, hidden, &strip, offsets.clone());
            if looks_back {
                let prefix = tiles.prefix::<By<_, R, true>>(gpu, &strip, own);
                hidden.write_runs::<By<_, R, true>>(&strip, [prefix, own], share);
            } else {
                gpu.sync_warp();
                hidden.write_segments::<By<_, R, true>>(
                    &strip,
                    offsets,
                    (&mut earlier, own),
                    share,
                );
                gpu.sync_warp();
            }
        }
    }
}

/// # Safety
/// The arguments and the hidden ones are borrowed as their roles need, and cover the header's strips.
/// Those are at most `1 << DISPATCH_BITS`, and are a whole subtree, or the start of one that the range
/// ends in. The plan's addresses are this dispatch's, which follows those of all earlier strips. `W * U`
/// divides a run, and `W` any row but the last. If `WIDE`, every pack is aligned. Blocks have the
/// strip's `block_bytes`, and each thread of the grid calls this once.
#[inline(always)]
pub unsafe fn select<
    B: Body<Value: Selected>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    gpu: impl Block,
    header: &Header,
    arguments: &Arguments<B>,
    hidden: &Hidden<ListArg<<B::Value as Selected>::Kept>>,
) {
    let mut tiles = Tiles::new(gpu, header, &hidden.plan);
    // SAFETY: each strip goes to one warp, whose shared memory holds it, and all threads take each step.
    // The prefix gives each kept value its own place in the list.
    unsafe {
        loop {
            let gpu = gpu.anew();
            let Some(strip) = tiles.next(gpu) else { return };
            let (sink, share) = (&mut Packed { gpu, strip, count: 0 }, share_of(gpu));
            stage::<B, _, _, D, W, U, WIDE>(share.first, header, arguments, &strip, sink);
            let own = Total { value: (), ends: sink.count.into() };
            let first = tiles.prefix::<Counting>(gpu, &strip, own).ends as usize;
            let fitting = hidden.output.words.saturating_sub(first).min(sink.count as usize) as u32;
            let list = hidden.output.address.cast::<<B::Value as Selected>::Kept>();
            let (list, mut at) = (list.wrapping_add(first), gpu.lane());
            while at < fitting {
                list.add(at as usize).write(strip.kept(at as usize).read());
                at += WARP;
            }
            if strip.is_last && share.first == 0 {
                finish_list(&hidden.plan, own.ends.wrapping_add(first as u64), hidden.output.words);
            }
        }
    }
}

/// Marks the ends in a staged strip, scans or reduces it, and gives every lane its total.
///
/// # Safety
/// Every live lane calls this together, `offsets` are the strip's, and a barrier comes before the
/// strip's memory is next used.
#[inline(always)]
unsafe fn scan_strip<O: Operator, Output: Param<Of = O::Value>>(
    gpu: impl Block,
    hidden: &Hidden<Output>,
    strip: &Values<O::Value>,
    offsets: Range<usize>,
) -> Total<O::Value> {
    let lane = gpu.lane();
    // SAFETY: the warp waits between the clearing, the marking and the scan, in which each lane has its run.
    unsafe {
        if O::COUNTS {
            strip.mask(lane as usize).write(0);
            gpu.sync_warp();
            hidden.mark_ends(strip, offsets, share_of(gpu), |mask, bit| gpu.set_bits(mask, bit));
        }
        gpu.sync_warp();
        let is_scan = const { Output::LAYOUT.is_element() };
        let mut total = match is_scan {
            true => strip.fold_run::<O>(lane as usize),
            false => strip.reduce_run::<O>(lane as usize),
        };
        unroll!(step < 5 => {
            let earlier = shuffle_up::<O>(gpu, total, 1 << step);
            if lane >= 1 << step {
                total = O::join(earlier, total);
            }
            // A strip has few ends, and saying so saves their upper words' shuffles.
            total.ends = (total.ends as u32).into();
        });
        let before = shuffle_up::<O>(gpu, total, 1);
        let before = if lane == 0 { O::nothing() } else { before };
        let from_last = |_, word| gpu.shuffle_word(word, WARP - 1);
        let ends = if O::COUNTS { from_last(0, total.ends as u32).into() } else { 0 };
        if is_scan {
            // Without this, the run's values would stay in registers, and fewer warps would fit.
            gpu.sync_warp();
            strip.scan_run::<O>(lane as usize, before, hidden.plan.is_exclusive != 0);
        } else {
            strip.finish_run::<O>(lane as usize, before);
        }
        Total { value: map_words(total.value, from_last), ends }
    }
}

/// # Safety
/// The strip has been scanned, and the output is borrowed and covers it. `W` divides a run and any row but
/// the last. If `WIDE`, the output's packs are aligned.
#[inline(always)]
unsafe fn write_scan<
    O: Operator,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    gpu: impl Block,
    header: &Header,
    hidden: &Hidden<ScannedArg<O::Value>>,
    strip: &Values<O::Value>,
    prefix: O::Value,
) {
    // Otherwise the places that staging worked out would hold registers all through the scan.
    let lane = gpu.anew().lane() as usize;
    let mut walk = Walk::<D>::new(&header.region, strip.first + lane * W, LANES * W);
    let mut next = || ScannedArg::held_at(&hidden.output, &walk.advance()).cast::<O::Value>();
    // SAFETY: the lanes share out the strip's packs, and stay before its length.
    unsafe {
        let first_end = if O::COUNTS { strip.first_end().read() } else { 0 };
        let result = |at, value| Values::with_prefix::<O>(prefix, first_end, at, value);
        let (mut at, len) = ((lane * W) as u32, strip.len as u32);
        let mut turns = Turns::new(strip, lane);
        let mut write_pack = |at: u32| {
            let mut values = turns.load::<W>();
            unroll!(k < W => { values[k] = result(at as usize + k, values[k]); });
            // A large value is aligned for wide accesses only if they divide it.
            if const { WIDE && crate::abi::is_aligned(ScannedArg::<O::Value>::LAYOUT) } {
                store::<_, W, true>(next(), values);
            } else {
                store::<_, W, false>(next(), values);
            }
        };
        while const { U > 1 } && at + (LANES * W * (U - 1) + W) as u32 <= len {
            unroll!(u < U => { write_pack(at + (u * LANES * W) as u32); });
            at = unknown_count(at + (LANES * W * U) as u32);
        }
        while at + W as u32 <= len {
            write_pack(at);
            at = unknown_count(at + (LANES * W) as u32);
        }
        if const { W > 1 } && at < len {
            let first = next();
            for (within, at) in (at as usize..strip.len).enumerate() {
                first.add(within).write(result(at, strip.value(at).read()));
            }
        }
    }
}
