//! Runs the body on a strip's items, with neighbouring lanes on neighbouring packs, and keeps the values.

use core::marker::PhantomData;

use bytemuck::Zeroable;

use super::Selected;
use super::strip::{Turns, Values};
use super::walk::Walk;
use crate::launch::block::Block;
use crate::launch::header::{Header, WARP};
use crate::launch::params::{Arguments, Body, run_one, run_packs};
use crate::opaque::unknown_count;
use crate::{Element, Reduce};

const LANES: usize = WARP as usize;

/// Where a strip's values go.
pub(super) trait Sink<T> {
    type Lifted: Copy;
    /// Whether it must be given something for each place past the range's end.
    const PADS: bool;

    fn lift(value: T, index: usize) -> Self::Lifted;

    fn absent() -> Self::Lifted;

    /// Every live lane calls this together, between running several packs and putting the first.
    #[inline(always)]
    fn finish_loads(&self) {}

    /// # Safety
    /// Every live lane calls this together, with the strip's next `N` places in turn. `N` divides a run.
    unsafe fn put<const N: usize>(&mut self, values: &[Self::Lifted; N]);
}

/// Keeps each item's value in its own place.
pub(super) struct InPlace<R, V>(pub(super) Turns<V>, pub(super) PhantomData<R>);

impl<T, R: Reduce<T>> Sink<T> for InPlace<R, R::Output> {
    type Lifted = R::Output;
    const PADS: bool = true;

    #[inline(always)]
    fn lift(value: T, index: usize) -> R::Output {
        R::lift(value, index)
    }

    #[inline(always)]
    fn absent() -> R::Output {
        R::identity()
    }

    #[inline(always)]
    unsafe fn put<const N: usize>(&mut self, values: &[R::Output; N]) {
        // SAFETY: the places are this lane's next, within the strip.
        unsafe { self.0.store(*values) }
    }
}

/// Keeps the selected values one after another.
pub(super) struct Packed<G, V> {
    pub(super) gpu: G,
    pub(super) strip: Values<V>,
    pub(super) count: u32,
}

impl<G: Block, T: Selected<Kept = V>, V: Element> Sink<T> for Packed<G, V> {
    type Lifted = (bool, V);
    const PADS: bool = false;

    #[inline(always)]
    fn lift(value: T, _: usize) -> (bool, V) {
        value.kept().map_or((false, Zeroable::zeroed()), |kept| (true, kept))
    }

    #[inline(always)]
    fn absent() -> (bool, V) {
        (false, Zeroable::zeroed())
    }

    /// Without the barrier, both compilers put each load off until the votes on the pack before it.
    #[inline(always)]
    fn finish_loads(&self) {
        self.gpu.sync_warp();
    }

    #[inline(always)]
    unsafe fn put<const N: usize>(&mut self, values: &[(bool, V); N]) {
        let (mut own, mut next) = (0, self.count);
        unroll!(at < N => { own += u32::from(values[at].0); });
        // A vote on each bit of the lanes' counts adds them up.
        unroll!(bit < N.ilog2() + 1 => {
            let lanes = self.gpu.ballot(own >> bit & 1 == 1);
            next += (lanes & self.gpu.lanes_below()).count_ones() << bit;
            self.count += lanes.count_ones() << bit;
        });
        let mut keep = |(is_kept, value): (bool, V)| {
            if is_kept {
                // SAFETY: no more values are kept than items have run, and the votes give each its own place.
                unsafe { self.strip.kept(next as usize).write(value) };
            }
            next += u32::from(is_kept);
        };
        unroll!(at < N => { keep(values[at]); });
    }
}

/// Runs this lane's share of a strip of a region of `D` axes, in packs of `W` items, `U` packs at a time.
///
/// # Safety
/// The arguments' memory is borrowed as their roles need and covers the strip, which only this warp
/// runs. `W * U` divides a run, and `W` any row but the last. If `WIDE`, every pack is aligned.
#[inline(always)]
pub(super) unsafe fn stage<
    B: Body,
    V: Element,
    S: Sink<B::Value>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    lane: usize,
    header: &Header,
    arguments: &Arguments<B>,
    strip: &Values<V>,
    sink: &mut S,
) {
    // Counting through `unknown_count` keeps these loops, which hold copies of the body, from being unrolled.
    let (mut done, len) = (0, strip.len as u32);
    let mut walk = Walk::<D>::new(&header.region, strip.first + lane * W, LANES * W);
    // SAFETY: the loops run each item before `len` once, and every lane takes the same turns.
    unsafe {
        while done + (LANES * W * U) as u32 <= len {
            let at = done as usize + lane * W;
            packs::<B, S, D, W, U, WIDE>(header, arguments, &mut walk, [strip.first, at], sink);
            done = unknown_count(done + (LANES * W * U) as u32);
        }
        while const { W > 1 && U > 1 } && done + (LANES * W) as u32 <= len {
            let at = done as usize + lane * W;
            packs::<B, S, D, W, 1, WIDE>(header, arguments, &mut walk, [strip.first, at], sink);
            done = unknown_count(done + (LANES * W) as u32);
        }
        if const { W > 1 } && done < len {
            walk = Walk::new(&header.region, strip.first + done as usize + lane, LANES);
        }
        while done < if S::PADS { Values::<V>::ITEMS as u32 } else { len } {
            let (at, mut value) = (done as usize + lane, S::absent());
            if at < strip.len {
                let index = header.index_of(strip.first + at);
                value = S::lift(run_one::<B>(arguments, &walk.advance()), index);
            }
            sink.put(&[value]);
            done = unknown_count(done + WARP);
        }
    }
}

/// Runs this lane's next `U` packs. The first is `at` places after the item `first`.
///
/// # Safety
/// The arguments cover the packs, which are this lane's, and aligned if `WIDE`. Every live lane calls this
/// together.
#[inline(always)]
unsafe fn packs<
    B: Body,
    S: Sink<B::Value>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    header: &Header,
    arguments: &Arguments<B>,
    walk: &mut Walk<D>,
    [first, at]: [usize; 2],
    sink: &mut S,
) {
    let mut values = [[S::absent(); W]; U];
    // SAFETY: the packs are covered and this lane's, and the lanes give the sink their places in turn.
    unsafe {
        run_packs::<B, W, U, WIDE>(
            arguments,
            &walk.take(),
            #[inline(always)]
            |u, within, value| {
                let index = header.index_of(first + at + u * LANES * W + within);
                values[u][within] = S::lift(value, index);
            },
        );
        sink.finish_loads();
        unroll!(u < U => { sink.put(&values[u]); });
    }
}
