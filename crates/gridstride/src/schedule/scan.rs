//! The passes of a scan, a selection or a reduction by part.

use std::alloc::Layout;
use std::ops::Range;

use gridstride_device::__private::abi::{
    COLUMN_FOLD, DISPATCH_BITS, Division, Entry, FIX_UP_WIDTH, KernelKind, Plan, Strip,
};
use gridstride_device::__private::header::WARP;
use gridstride_plan::Choice;

use super::{ALIGNMENT, Dispatch, Emit, Part, Pass, Placement, fill};
use crate::error::Result;
use crate::job::write_plan;

const MOST_STRIPS: u64 = 1 << DISPATCH_BITS;

/// For the passes that run no body.
const HELPER_BLOCK: u32 = 256;
const HELPER_BLOCKS_PER_SM: u32 = 128;

/// Where each part of the scratch memory starts, after the carries.
struct Scratch {
    firsts: u64,
    /// The tiles' words, or else the strips' edges.
    tiles: u64,
}

impl Part<'_> {
    fn strip(&self) -> Strip {
        self.job.kernel.shape.strip.expect("the kernel is built on a scan")
    }

    /// The bytes of one of the output's elements.
    fn value_bytes(&self) -> u64 {
        self.job.kernel.source.parameters.last().map_or(0, |(_, plan)| plan.size as u64)
    }

    fn offsets_in_scratch(&self) -> Scratch {
        let carries = if self.job.looks_back() { u64::BITS.into() } else { 0 };
        let firsts = carries * self.strip().total_bytes() as u64;
        let has_firsts = self.job.parts.division == Division::Segments;
        let end = firsts + if has_firsts { 8 * (self.job.unit_count() + 1) } else { 0 };
        Scratch { firsts, tiles: end.next_multiple_of(ALIGNMENT as u64) }
    }

    /// The counter and the entries of every level, for this many tiles.
    fn tiles_words(&self, tiles: u64) -> u64 {
        let levels = std::iter::successors(Some(tiles), |&count| {
            (count > 1).then(|| count.div_ceil(WARP.into()))
        });
        let words = match self.job.kernel.kind.in_abi() {
            KernelKind::Select => 1,
            _ => self.strip().published_words(self.job.parts.division != Division::Whole),
        };
        1 + levels.sum::<u64>() * words as u64
    }

    /// The rows of each level of a reduction by columns, but the last, which is the output.
    fn column_levels(&self) -> impl Iterator<Item = u64> + use<> {
        let next = |rows: &u64| Some(rows.div_ceil(COLUMN_FOLD as u64));
        std::iter::successors(Some(self.job.unit_count()), next).take_while(|&rows| rows > 1)
    }

    pub(super) fn scan_scratch(&self) -> Option<Layout> {
        let bytes = match self.job.parts.division {
            Division::Columns => {
                self.column_levels().sum::<u64>() * self.job.plan().row * self.value_bytes()
            }
            _ if self.job.looks_back() => {
                self.offsets_in_scratch().tiles
                    + 8 * self.tiles_words(self.job.unit_count().min(MOST_STRIPS))
            }
            _ => {
                self.offsets_in_scratch().tiles.saturating_add(self.job.edges_bytes().unwrap_or(0))
            }
        };
        // No device has this much, so the allocation fails as it should.
        let bytes = bytes.min(1 << 62) as usize;
        (bytes > 0).then(|| Layout::from_size_align(bytes, ALIGNMENT).expect("it is in range"))
    }

    fn plan(&self, at: Placement) -> Plan {
        let (Scratch { firsts, tiles }, scratch) = (self.offsets_in_scratch(), self.scratch);
        let (record, result) = (at.record, self.result);
        Plan {
            record,
            result,
            carries: scratch,
            firsts: scratch + firsts,
            tiles: scratch + tiles,
            edges: self.job.edges_bytes().map_or(0, |_| scratch + tiles),
            ..self.job.plan()
        }
    }

    fn helper<'s>(&'s self, entry: Entry, threads: u64, words: &'s [u64]) -> Pass<'s> {
        let function = self.code.function(entry).expect("the loader has checked");
        let block = HELPER_BLOCK.min(function.resources.max_block);
        let full = threads.div_ceil(block.into());
        let grid = full.min((HELPER_BLOCKS_PER_SM * self.limits.sm_count).into()) as u32;
        Pass::Dispatch(Dispatch::own(function, grid, block, 0, words))
    }

    /// Lends the words of a helper that takes the kernel's own arguments, for some of its steps.
    fn with_words(
        &self,
        steps: Range<u64>,
        at: Placement,
        run: impl FnOnce(&[u64]) -> Result<()>,
    ) -> Result<()> {
        let (header, plan) = (self.job.header(steps, 0), self.plan(at));
        let finish = |words: &mut [u64]| write_plan(words, &plan);
        self.job.arguments.with_packed(at.record, self.addresses, &header, finish, run)
    }

    /// Each dispatch joins the edges of strips in groups, until one block has them all.
    fn fix_up(&self, at: Placement, emit: &mut impl Emit) -> Result<()> {
        let function = self.code.function(Entry::FixUp).expect("the loader has checked");
        let (strips, mut stride) = (self.job.unit_count(), 1);
        while stride < strips {
            let threads = strips.div_ceil(stride).min(FIX_UP_WIDTH as u64) as u32;
            let block = threads.next_multiple_of(WARP).min(function.resources.max_block);
            let grid = strips.div_ceil(stride * FIX_UP_WIDTH as u64) as u32;
            self.with_words(stride..strips, at, |words| {
                emit(Pass::Dispatch(Dispatch::own(function, grid, block, 0, words)))
            })?;
            stride *= FIX_UP_WIDTH as u64;
        }
        Ok(())
    }

    fn open(&self, at: Placement, emit: &mut impl Emit) -> Result<()> {
        let Some(steps) = self.job.opening_steps() else { return Ok(()) };
        self.with_words(0..steps, at, |words| emit(self.helper(Entry::Offsets, steps, words)))
    }

    pub(super) fn scan_passes(
        &self,
        choice: Choice,
        at: Placement,
        emit: &mut impl Emit,
    ) -> Result<()> {
        if self.job.parts.division == Division::Columns {
            return self.columns(choice, at, emit);
        }
        if self.items.start == 0 {
            self.open(at, emit)?;
        }
        let (strips, plan) = (self.job.units(&self.items), self.plan(at));
        let mut next = strips.start;
        while next < strips.end {
            // A dispatch leaves its total for the later ones, so it must be a whole subtree, or the last.
            let (most, left) = (1 << (next | MOST_STRIPS).trailing_zeros(), strips.end - next);
            let len = if strips.end == self.job.unit_count() {
                left.min(most)
            } else {
                1 << left.min(most).ilog2()
            };
            let mut tiles = len.div_ceil((choice.block / WARP).into());
            if self.job.looks_back() {
                tiles = len.div_ceil(1 << (choice.block / WARP).ilog2());
                let count = self.tiles_words(tiles);
                emit(self.helper(Entry::Clear, count, &[at.record, plan.tiles, count]))?;
            }
            let mut header = self.job.header(next..next + len, 0);
            header.packs.backward_from = at.is_backward.into();
            self.dispatch(
                choice,
                tiles,
                at,
                self.addresses,
                &header,
                |words| write_plan(words, &plan),
                emit,
            )?;
            next += len;
        }
        // This is no closing pass, since an output in host memory has gone home by then.
        if plan.edges != 0 && self.items.end == self.job.items() {
            self.fix_up(at, emit)?;
        }
        Ok(())
    }

    fn columns(&self, choice: Choice, at: Placement, emit: &mut impl Emit) -> Result<()> {
        let (plan, bands) = (self.plan(at), self.job.units(&self.items));
        let output = self.addresses[self.job.output_parameter()];
        let mut from = if self.job.unit_count() == 1 { output } else { self.scratch };
        let full = ((bands.end - bands.start) * plan.row).div_ceil(choice.block.into());
        let header = self.job.header(bands, from);
        self.dispatch(
            choice,
            full,
            at,
            self.addresses,
            &header,
            |words| write_plan(words, &plan),
            emit,
        )?;
        // These are no closing passes, since an output in host memory has gone home by then.
        for rows in self.column_levels().filter(|_| self.items.end == self.job.items()) {
            let next_rows = rows.div_ceil(COLUMN_FOLD as u64);
            let to =
                if next_rows == 1 { output } else { from + rows * plan.row * self.value_bytes() };
            emit(self.helper(
                Entry::FoldColumns,
                next_rows * plan.row,
                &[at.record, from, to, rows, plan.row],
            ))?;
            from = to;
        }
        Ok(())
    }

    /// All that a range of no items needs.
    pub(super) fn empty_scan_passes(&self, at: Placement, emit: &mut impl Emit) -> Result<()> {
        self.open(at, emit)?;
        if self.result == 0 {
            Ok(())
        } else {
            fill::constant(self.result, &self.job.kernel.identity()?, emit)
        }
    }
}
