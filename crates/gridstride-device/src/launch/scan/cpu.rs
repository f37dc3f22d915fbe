//! The CPU's loops over strips. The host calls one for each [`Step`], and shares all but `Chain` and `FixUp`
//! among threads.

use core::ops::Range;

use super::hidden::{Hidden, ListArg, ScannedArg};
use super::order::{By, Counting, Operator, Total};
use super::strip::{Values, finish_list};
use super::{Selected, Share, columns, open};
use crate::abi::{Division, Strip, band_rows};
use crate::launch::cpu::{decode, for_each_row, vectorised};
use crate::launch::header::{Header, WARP};
use crate::launch::param::Param;
use crate::launch::params::{Body, run_one};
use crate::{Element, Reduce};

const LANES: usize = WARP as usize;

/// What a loop does with the units that it is given.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// The units are the steps of the opening pass.
    Open,
    /// Runs the body on strips, and scans each in its slot. For a reduction by rows or segments the units
    /// are spans, and it also writes their results and edges.
    Stage,
    /// Gives strips their prefixes, in order, from the plan's carries.
    Chain,
    /// Writes strips' results.
    Write,
    /// Joins the edges of all strips, which are the units.
    FixUp,
    /// Runs the body for cells of columns, which go to the header's partial results.
    Columns,
    /// Works out cells of a later level from the one at this address, which has these rows.
    FoldColumns { from: u64, rows: usize },
}

/// The header's `partials` has a slot for each unit from its `first`.
///
/// # Safety
/// `addresses` and `words` were encoded for the kernel's parameters, and their memory is borrowed as their
/// roles need. The plan's addresses are this launch's. Nothing else has these units, and each earlier
/// step has been taken for them.
pub type Loop = unsafe fn(Step, units: Range<usize>, &Header, addresses: &[u64], words: &[u64]);

/// The bytes of a slot: a strip, its total and its prefix.
pub const fn slot_bytes(strip: Strip) -> usize {
    strip.bytes() + 2 * strip.total_bytes()
}

/// A strip in its slot, with the places of its total and of its prefix.
#[inline(always)]
fn slot<V: Element, T>(header: &Header, number: usize) -> (Values<V>, [*mut Total<T>; 2]) {
    strip_in(header, number, number)
}

/// The same in the slot of another unit.
#[inline(always)]
fn strip_in<V: Element, T>(
    header: &Header,
    unit: usize,
    number: usize,
) -> (Values<V>, [*mut Total<T>; 2]) {
    let layout = Values::<V>::LAYOUT;
    let offset = (unit - header.first as usize) * slot_bytes(layout);
    let memory = (header.partials as *mut u8).wrapping_add(offset);
    let total = |at: usize| memory.wrapping_add(layout.bytes() + at * layout.total_bytes()).cast();
    (Values::new(memory, header, number, true), [total(0), total(1)])
}

/// # Safety
/// What [`Loop`] says.
pub unsafe fn scan<B: Body, R: Reduce<B::Value>>(
    step: Step,
    units: Range<usize>,
    header: &Header,
    addresses: &[u64],
    words: &[u64],
) {
    // SAFETY: the arguments are `B`'s, and the units are this call's.
    unsafe {
        let hidden = &Hidden::<ScannedArg<_>>::decode::<B>(addresses.as_ptr(), words.as_ptr());
        let (is_whole, carries) = (hidden.plan.division == Division::Whole, hidden.plan.carries);
        match step {
            Step::Open => open::<_, R, _>(header, hidden, units, Share::ALL),
            Step::Stage => units.for_each(|number| {
                let (strip, [own, _]) = slot(header, number);
                stage::<B, R>(&strip, header, addresses, words);
                own.write(match is_whole {
                    true => scan_strip::<By<_, R, false>, _>(&strip, hidden),
                    false => scan_strip::<By<_, R, true>, _>(&strip, hidden),
                });
            }),
            Step::Chain if is_whole => chain::<By<_, R, false>, R::Output>(units, header, carries),
            Step::Chain => chain::<By<_, R, true>, R::Output>(units, header, carries),
            _ if is_whole => write_scan::<By<_, R, false>>(units, header, hidden),
            _ => write_scan::<By<_, R, true>>(units, header, hidden),
        }
    }
}

/// # Safety
/// What [`Loop`] says.
pub unsafe fn reduce_by<B: Body, R: Reduce<B::Value>>(
    step: Step,
    units: Range<usize>,
    header: &Header,
    addresses: &[u64],
    words: &[u64],
) {
    // SAFETY: the arguments are `B`'s, and the units are this call's.
    unsafe {
        let hidden = &Hidden::<ListArg<_>>::decode::<B>(addresses.as_ptr(), words.as_ptr());
        let (plan, cols) = (&hidden.plan, hidden.plan.row as usize);
        match step {
            Step::Open => open::<_, R, _>(header, hidden, units, Share::ALL),
            Step::Stage => {
                let (span, items) = (plan.span as usize, header.region.items() as usize);
                let end = (units.end * span).min(items.div_ceil(Values::<R::Output>::ITEMS));
                let (is_runs, mut earlier) = (plan.division == Division::Runs, R::identity());
                for number in units.start * span..end {
                    // Only runs are read again, so the others share a slot, which stays in the cache.
                    let (strip, [own, _]) =
                        strip_in(header, if is_runs { number } else { units.start }, number);
                    stage::<B, R>(&strip, header, addresses, words);
                    own.write(scan_strip::<By<_, R, true>, _>(&strip, hidden));
                    if !is_runs {
                        let (offsets, totals) =
                            (hidden.offsets_of(&strip), (&mut earlier, own.read()));
                        hidden.write_segments::<By<_, R, true>>(
                            &strip,
                            offsets,
                            totals,
                            Share::ALL,
                        );
                    }
                }
            }
            Step::Chain => chain::<By<_, R, true>, R::Output>(units, header, plan.carries),
            Step::Write => units.for_each(|number| {
                let (strip, [own, prefix]) = slot(header, number);
                hidden.write_runs::<By<_, R, true>>(
                    &strip,
                    [prefix.read(), own.read()],
                    Share::ALL,
                );
            }),
            Step::FixUp => hidden.fix_up::<_, R>(units.end),
            Step::Columns => cells::<B, R>(units, cols, header, addresses, words),
            Step::FoldColumns { from, rows } => {
                let levels = (from as *const R::Output, header.partials as *mut R::Output);
                columns::fold::<_, R>(units, Share::ALL, levels, [rows, cols]);
            }
        }
    }
}

/// # Safety
/// What [`Loop`] says.
pub unsafe fn select<B: Body<Value: Selected<Kept = V>>, V: Element>(
    step: Step,
    units: Range<usize>,
    header: &Header,
    addresses: &[u64],
    words: &[u64],
) {
    // SAFETY: the arguments are `B`'s, and the units are this call's. A slot has room for each of its
    // items' values, and the prefixes give each kept one its own place in the list.
    unsafe {
        let hidden = &Hidden::<ListArg<V>>::decode::<B>(addresses.as_ptr(), words.as_ptr());
        match step {
            Step::Stage => vectorised(
                &decode::<B>(addresses, words),
                #[inline(always)]
                |arguments| {
                    for number in units {
                        let ((strip, [own, _]), mut count) = (slot::<V, ()>(header, number), 0);
                        for_each_row(
                            header,
                            strip.first..strip.first + strip.len,
                            #[inline(always)]
                            |start, _, len| {
                                for along in 0..len {
                                    // Writing either way leaves no branch to mispredict.
                                    let kept = run_one::<B>(arguments, &start.along(along)).kept();
                                    strip.kept(count).write(kept.unwrap_or(V::zeroed()));
                                    count += usize::from(kept.is_some());
                                }
                            },
                        );
                        own.write(Total { value: (), ends: count as u64 });
                    }
                },
            ),
            Step::Chain => chain::<Counting, V>(units, header, hidden.plan.carries),
            _ => units.for_each(|number| {
                let (strip, totals) = slot::<V, ()>(header, number);
                let [count, first] = totals.map(|total| total.read().ends as usize);
                let (list, room) = (hidden.output.address.cast::<V>(), hidden.output.words);
                let fitting = count.min(room.saturating_sub(first));
                list.wrapping_add(first).copy_from_nonoverlapping(strip.kept(0), fitting);
                if strip.is_last {
                    finish_list(&hidden.plan, (first + count) as u64, room);
                }
            }),
        }
    }
}

/// Runs the body on a strip, and keeps each item's value in its place.
///
/// # Safety
/// The arguments are `B`'s and cover the strip, which is this call's, as its slot is.
#[inline(always)]
unsafe fn stage<B: Body, R: Reduce<B::Value>>(
    strip: &Values<R::Output>,
    header: &Header,
    addresses: &[u64],
    words: &[u64],
) {
    let run = Values::<R::Output>::RUN;
    vectorised(
        // SAFETY: the addresses and the words were encoded for `B`'s parameters.
        &unsafe { decode::<B>(addresses, words) },
        #[inline(always)]
        // SAFETY: each item is in the strip, and each place in its slot.
        |arguments| unsafe {
            for_each_row(
                header,
                strip.first..strip.first + strip.len,
                #[inline(always)]
                |start, item, len| {
                    for_each_piece(
                        item - strip.first,
                        len,
                        run,
                        #[inline(always)]
                        |at, done, len| {
                            let first = strip.value(at);
                            for k in 0..len {
                                let value = run_one::<B>(arguments, &start.along(done + k));
                                first
                                    .add(k)
                                    .write(R::lift(value, header.index_of(item + done + k)));
                            }
                        },
                    );
                },
            );
            (strip.len..LANES * run).for_each(|at| strip.value(at).write(R::identity()));
        },
    );
}

/// Cuts `len` places from `first` at the ends of runs. Calls `piece` with each piece's place, how many come
/// before it, and its length.
#[inline(always)]
fn for_each_piece(
    first: usize,
    len: usize,
    run: usize,
    mut piece: impl FnMut(usize, usize, usize),
) {
    let mut done = 0;
    while done < len {
        let own = (len - done).min(run - (first + done) % run);
        piece(first + done, done, own);
        done += own;
    }
}

/// Marks the ends in a staged strip, scans or reduces it, and gives its total.
///
/// # Safety
/// The strip has been staged, and only this thread uses its slot.
#[inline(always)]
unsafe fn scan_strip<O: Operator, Output: Param<Of = O::Value>>(
    strip: &Values<O::Value>,
    hidden: &Hidden<Output>,
) -> Total<O::Value> {
    let is_scan = Output::LAYOUT.is_element();
    // SAFETY: only this thread uses the slot, and the strip is marked before it is folded.
    unsafe {
        if O::COUNTS {
            strip.mask(0).write_bytes(0, LANES);
            let offsets = hidden.offsets_of(strip);
            hidden.mark_ends(strip, offsets, Share::ALL, |mask, bit| *mask |= bit);
        }
        let mut totals: [_; LANES] = core::array::from_fn(|lane| match is_scan {
            true => strip.fold_run::<O>(lane),
            false => strip.reduce_run::<O>(lane),
        });
        for distance in [1, 2, 4, 8, 16] {
            for lane in (distance..LANES).rev() {
                totals[lane] = O::join(totals[lane - distance], totals[lane]);
            }
        }
        for lane in 0..LANES {
            let before = lane.checked_sub(1).map_or_else(O::nothing, |lane| totals[lane]);
            match is_scan {
                true => strip.scan_run::<O>(lane, before, hidden.plan.is_exclusive != 0),
                false => strip.finish_run::<O>(lane, before),
            }
        }
        totals[LANES - 1]
    }
}

/// # Safety
/// The strips' slots hold their totals, and the carries those of all earlier strips.
#[inline(always)]
unsafe fn chain<O: Operator, V: Element>(strips: Range<usize>, header: &Header, carries: u64) {
    let bytes = Values::<V>::LAYOUT.total_bytes();
    let carry = |bit: u32| (carries as usize + bit as usize * bytes) as *mut Total<O::Value>;
    for number in strips {
        let ((strip, [own, prefix]), number) = (slot::<V, _>(header, number), number as u64);
        // SAFETY: the carries of a number's set bits were written by the strips before it.
        unsafe {
            prefix.write(O::prefix(number, |bit| carry(bit).read()));
            if !strip.is_last {
                let subtree = O::close(number, own.read(), |bit| carry(bit).read());
                carry(number.trailing_ones()).write(subtree);
            }
        }
    }
}

/// # Safety
/// The strips are this call's, and have been scanned and chained. The output is borrowed and covers them.
#[inline(always)]
unsafe fn write_scan<O: Operator>(
    strips: Range<usize>,
    header: &Header,
    hidden: &Hidden<ScannedArg<O::Value>>,
) {
    for number in strips {
        let (strip, [_, prefix]) = slot::<O::Value, O::Value>(header, number);
        // SAFETY: each item is in the strip, and has its own element of the output.
        unsafe {
            let prefix = prefix.read().value;
            let first_end = if O::COUNTS { strip.first_end().read() } else { 0 };
            for_each_row(header, strip.first..strip.first + strip.len, |start, item, len| {
                let row = ScannedArg::held_at(&hidden.output, &start).cast::<O::Value>();
                for_each_piece(
                    item - strip.first,
                    len,
                    Values::<O::Value>::RUN,
                    |at, done, len| {
                        let from = strip.value(at);
                        for k in 0..len {
                            let value = from.add(k).read();
                            row.add(done + k).write(Values::with_prefix::<O>(
                                prefix,
                                first_end,
                                at + k,
                                value,
                            ));
                        }
                    },
                );
            });
            if !O::COUNTS && strip.is_last && hidden.plan.result != 0 {
                let total = O::combine(prefix, strip.last().read());
                (hidden.plan.result as *mut O::Value).write(total);
            }
        }
    }
}

/// Works out some cells as [`columns::run`] does, but a row at a time.
///
/// # Safety
/// The arguments are `B`'s and cover the cells' items. The header's partial results have room for the
/// cells, which are this call's.
#[inline(always)]
unsafe fn cells<B: Body, R: Reduce<B::Value>>(
    cells: Range<usize>,
    cols: usize,
    header: &Header,
    addresses: &[u64],
    words: &[u64],
) {
    let (items, partials) = (header.region.items(), header.partials as *mut R::Output);
    let (band, rows) = (band_rows(items), items as usize / cols);
    vectorised(
        // SAFETY: the addresses and the words were encoded for `B`'s parameters.
        &unsafe { decode::<B>(addresses, words) },
        #[inline(always)]
        // SAFETY: each item belongs to one of this call's cells.
        |arguments| unsafe {
            for_each_piece(
                cells.start,
                cells.len(),
                cols,
                #[inline(always)]
                |cell, _, width| {
                    (cell..cell + width).for_each(|cell| partials.add(cell).write(R::identity()));
                    for row in cell / cols * band..rows.min((cell / cols + 1) * band) {
                        let first = row * cols + cell % cols;
                        for_each_row(
                            header,
                            first..first + width,
                            #[inline(always)]
                            |start, item, len| {
                                let folded = partials.add(cell + (item - first));
                                for k in 0..len {
                                    let value = run_one::<B>(arguments, &start.along(k));
                                    let index = header.index_of(item + k);
                                    folded.add(k).write(R::__fold(
                                        folded.add(k).read(),
                                        value,
                                        index,
                                    ));
                                }
                            },
                        );
                    }
                },
            );
        },
    );
}
