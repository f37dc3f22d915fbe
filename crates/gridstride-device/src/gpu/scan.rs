//! What the entries of scans, selections and reductions by part run.

use super::block::Gpu;
use super::entry::{EntryArguments, begin, end, wait};
use crate::abi::COLUMN_FOLD;
use crate::launch::header::{Header, Thread};
use crate::launch::param::Param;
use crate::launch::params::{Body, ItemParams};
use crate::launch::scan::hidden::Hidden;
use crate::launch::scan::{Selected, Share, columns, edges, gpu};
use crate::{Element, Reduce};

/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`, whose last four are these.
#[inline(always)]
unsafe fn hidden<B: Body, Output: Param<Of: Element>>(raw: EntryArguments) -> Hidden<Output> {
    // SAFETY: the parameters' words follow the header.
    unsafe { Hidden::decode::<B>(raw.addresses, raw.words.add(Header::WORDS)) }
}

#[inline(always)]
fn share_of_grid(Thread { index, block, block_size, blocks }: Thread) -> Share {
    let first = block as usize * block_size as usize + index as usize;
    Share { first, step: blocks as usize * block_size as usize }
}

/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`, whose last four are the hidden
/// ones. They, the plan and the grid are as the loop of this name needs.
#[inline(always)]
pub unsafe fn scan<
    B: Body<Params: ItemParams>,
    R: Reduce<B::Value>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    raw: EntryArguments,
) {
    // SAFETY: the arguments are `B`'s, blocks are whole warps, and the host has made the plan for this loop.
    unsafe {
        let (thread, header, arguments) = begin::<B>(raw);
        gpu::scan::<B, R, D, W, U, WIDE>(Gpu::new(), &header, &arguments, &hidden::<B, _>(raw));
        end::<B>(thread, &arguments);
    }
}

/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`, whose last four are the hidden
/// ones. They, the plan and the grid are as the loop of this name needs.
#[inline(always)]
pub unsafe fn reduce_by<
    B: Body<Params: ItemParams>,
    R: Reduce<B::Value>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    raw: EntryArguments,
) {
    // SAFETY: the arguments are `B`'s, blocks are whole warps, and the host has made the plan for this loop.
    unsafe {
        let (thread, header, arguments) = begin::<B>(raw);
        gpu::reduce_by::<B, R, D, W, U, WIDE>(
            Gpu::new(),
            &header,
            &arguments,
            &hidden::<B, _>(raw),
        );
        end::<B>(thread, &arguments);
    }
}

/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`, whose last four are the hidden
/// ones. They, the plan and the grid are as the loop of this name needs.
#[inline(always)]
pub unsafe fn select<
    B: Body<Params: ItemParams, Value: Selected>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    raw: EntryArguments,
) {
    // SAFETY: the arguments are `B`'s, blocks are whole warps, and the host has made the plan for this loop.
    unsafe {
        let (thread, header, arguments) = begin::<B>(raw);
        gpu::select::<B, D, W, U, WIDE>(Gpu::new(), &header, &arguments, &hidden::<B, _>(raw));
        end::<B>(thread, &arguments);
    }
}

/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`, whose last four are the hidden
/// ones. They, the plan and the grid are as the loop of this name needs.
#[inline(always)]
pub unsafe fn columns<B: Body<Params: ItemParams>, R: Reduce<B::Value>, const U: usize>(
    raw: EntryArguments,
) {
    // SAFETY: the arguments are `B`'s and cover the bands, whose cells the grid shares out.
    unsafe {
        let (thread, header, arguments) = begin::<B>(raw);
        columns::run::<B, R, U>(share_of_grid(thread), &header, &arguments, &hidden::<B, _>(raw));
        end::<B>(thread, &arguments);
    }
}

/// The header's `end` is the number of steps.
///
/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`, whose last four are the hidden
/// ones. They, the plan and the grid are as the loop of this name needs.
#[inline(always)]
pub unsafe fn open<B: Body, R: Reduce<B::Value>, Output: Param<Of = R::Output>>(
    raw: EntryArguments,
) {
    let share = share_of_grid(wait());
    // SAFETY: the words start with a header, and the grid shares out the steps.
    unsafe {
        let header = raw.words.cast::<Header>().read();
        crate::launch::scan::open::<_, R, Output>(
            &header,
            &hidden::<B, _>(raw),
            0..header.end as usize,
            share,
        );
    }
}

/// The header's `first` is the stride between the edges to join, and its `end` the number of strips.
///
/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`, whose last four are the hidden
/// ones. They, the plan and the grid are as the loop of this name needs.
#[inline(always)]
pub unsafe fn fix_up<B: Body, R: Reduce<B::Value>>(raw: EntryArguments) {
    wait();
    // SAFETY: the words start with a header, blocks are whole warps, and the earlier dispatches have run.
    unsafe {
        let header = raw.words.cast::<Header>().read();
        edges::fix_up::<_, R>(Gpu::new(), &header, &hidden::<B, _>(raw));
    }
}

/// # Safety
/// `from` holds these rows and columns, and `to`, apart from it, has room for the next level.
#[inline(always)]
pub unsafe fn fold_columns<T, R: Reduce<T>>(from: *mut u8, to: *mut u8, rows: usize, cols: usize) {
    let (share, cells) = (share_of_grid(wait()), 0..rows.div_ceil(COLUMN_FOLD) * cols);
    // SAFETY: the levels have these sizes, and the grid shares out the cells.
    unsafe { columns::fold::<T, R>(cells, share, (from.cast(), to.cast()), [rows, cols]) }
}

/// # Safety
/// These words are the launch's own, and nothing else uses them.
#[inline(always)]
pub unsafe fn clear(words: *mut u64, count: usize) {
    // SAFETY: the grid shares out the words.
    unsafe { crate::launch::scan::clear(words, count, share_of_grid(wait())) }
}
