//! How a map or a team covers its items: the regions, their packs, and the grid of each.

use gridstride_device::__private::abi::{
    Geometry, LAST, access_bytes, is_aligned, is_held, whole_alignment,
};
use gridstride_device::__private::header::{Header, MOST_ITEMS, Packs, WARP};
use gridstride_plan::{Choice, Variant};
use smallvec::SmallVec;

use super::{Dispatch, Emit, Part, Pass, Placement, blocks, entry_of};
use crate::error::Result;
use crate::job::{Kind, Operand};

/// Bytes in a cache line.
const LINE: u64 = 128;

/// A row of this many items is worth padding, so that its warps start on cache lines.
const LONG_ROW: usize = 1024;

impl Part<'_> {
    /// The per-element operands that wide loops align, each with its address and element size.
    pub(super) fn held<'s>(
        &'s self,
        addresses: &'s [u64],
    ) -> impl Iterator<Item = (&'s Operand, u64, u64)> {
        self.job.operands.iter().filter_map(move |operand| {
            let layout = self.job.layout_of(operand);
            is_aligned(layout).then_some((
                operand,
                addresses[operand.parameter],
                layout.size as u64,
            ))
        })
    }

    /// Whether every row of an operand starts a multiple of `bytes`, a power of two, after the first.
    fn rows_keep(&self, operand: &Operand, bytes: u64) -> bool {
        (0..LAST).all(|axis| {
            self.job.region.extent[axis] == 1 || operand.strides[axis] & (bytes - 1) == 0
        })
    }

    /// Whether wide accesses are aligned when packs start `lead` items before `addresses`.
    pub(super) fn is_aligned(&self, addresses: &[u64], lead: u64) -> bool {
        self.job.operands.iter().all(|operand| self.aligns(operand, addresses, lead))
    }

    #[inline]
    fn aligns(&self, operand: &Operand, addresses: &[u64], lead: u64) -> bool {
        let (address, layout) = (addresses[operand.parameter], self.job.layout_of(operand));
        if !is_aligned(layout) {
            return address & (whole_alignment(layout) as u64 - 1) == 0;
        }
        let access = access_bytes(layout.size * self.job.kernel.shape.lanes) as u64;
        address.wrapping_sub(lead * layout.size as u64) & (access - 1) == 0
            && self.rows_keep(operand, access)
    }

    /// Whether the packs of a wide loop could be aligned, whatever the memory that the body reads itself.
    pub(super) fn can_align_packs(&self) -> bool {
        let job = self.job;
        let leads = if job.kernel.result.is_some() { 1 } else { job.kernel.shape.lanes };
        let held = || job.operands.iter().filter(|operand| is_held(job.layout_of(operand)));
        (0..leads as u64).any(|lead| held().all(|it| self.aligns(it, self.addresses, lead)))
    }

    /// Padding, in items, to put before each row of `cols` items at `addresses`. For a wide loop this
    /// aligns every access, if anything does. For long rows it also starts warps on cache lines.
    #[inline]
    pub(super) fn lead(&self, addresses: &[u64], cols: usize, is_wide: bool) -> Option<u32> {
        // Nothing says where such items go, but most likely to their own index in some cells or view.
        let region = &self.job.region;
        if cols >= LONG_ROW
            && !is_wide
            && !region.has_steps()
            && self.held(addresses).next().is_none()
        {
            return Some(region.origin[LAST] as u32 % WARP);
        }
        // The usual case: whole buffers.
        let is_on_lines = |operand: &Operand| {
            addresses[operand.parameter].is_multiple_of(LINE) && self.rows_keep(operand, LINE)
        };
        if self.job.operands.iter().all(is_on_lines) {
            Some(0)
        } else {
            self.search_for_lead(addresses, cols, is_wide)
        }
    }

    fn search_for_lead(&self, addresses: &[u64], cols: usize, is_wide: bool) -> Option<u32> {
        let lanes = self.job.kernel.shape.lanes as u64;
        let to_line = self
            .held(addresses)
            .max_by_key(|(operand, ..)| operand.is_written)
            .filter(|&(operand, _, size)| {
                cols >= LONG_ROW && size.is_power_of_two() && self.rows_keep(operand, LINE)
            })
            .map(|(_, address, size)| address % LINE / size);
        to_line
            .into_iter()
            .chain(0..lanes)
            .find(|&lead| !is_wide || self.is_aligned(addresses, lead))
            .map(|lead| lead as u32)
    }

    #[inline]
    pub(super) fn geometry(&self, variant: Variant) -> Geometry {
        let kernel = self.job.kernel;
        let geometry = entry_of(variant).geometry(kernel.kind.in_abi(), &kernel.shape);
        geometry.expect("the loader has checked each entry")
    }

    /// One dispatch for each box of indices. The loops count in 32 bits, and a chunk may end mid-row.
    #[inline]
    pub(super) fn regions(
        &self,
        choice: Choice,
        at: Placement,
        emit: &mut impl Emit,
    ) -> Result<()> {
        let (job, geometry) = (self.job, self.geometry(choice.variant));
        let (mut header, mut next) = (job.header(self.items.clone(), 0), self.items.start);
        while next < self.items.end {
            header.region = job.region.run_from(next, MOST_ITEMS.min(self.items.end - next));
            let mut moved = SmallVec::<[u64; 8]>::new();
            if next > 0 {
                moved.extend_from_slice(self.addresses);
                for operand in &job.operands {
                    let offset = operand.offset(job.region.position(next as usize));
                    moved[operand.parameter] = moved[operand.parameter].wrapping_add(offset);
                }
            }
            let addresses = if next > 0 { &moved } else { self.addresses };
            let full = if let Kind::Team = job.kernel.kind {
                header.packs = Packs::new(&header.region, 1, 0);
                self.as_loop(choice.variant).full_grid(header.packs.count.into(), choice.block)
            } else {
                let lead = self.lead(addresses, header.region.extent[LAST], geometry.is_wide);
                let lead = lead.expect("moving all arguments alike keeps them aligned");
                let (region, lanes, width) =
                    (&header.region, geometry.lanes as u32, choice.width.unwrap_or(WARP));
                let per_block;
                (header.packs, per_block) = match geometry.patch {
                    Some(patch) => {
                        (Packs::in_patches(region, lanes, lead, patch, width), choice.block)
                    }
                    None => {
                        (Packs::new(region, lanes, lead), choice.block * geometry.in_flight as u32)
                    }
                };
                if at.is_backward {
                    header.packs.turn(per_block);
                }
                header.packs.count.div_ceil(per_block).into()
            };
            self.dispatch(choice, full, at, addresses, &header, |_| (), emit)?;
            next += header.region.items();
        }
        Ok(())
    }

    /// `full` is the grid with which each block takes one step. `finish` is given the parameters' words.
    #[inline]
    #[allow(clippy::too_many_arguments, reason = "each lowering gives its own")]
    pub(super) fn dispatch(
        &self,
        choice: Choice,
        full: u64,
        at: Placement,
        addresses: &[u64],
        header: &Header,
        finish: impl FnOnce(&mut [u64]),
        emit: &mut impl Emit,
    ) -> Result<()> {
        let (function, block) = (self.function(choice.variant), choice.block);
        let shared_bytes = self.shared_bytes(choice.variant, block) as u32;
        let mut grid = blocks(self.limits, self.job.pins.grid, choice, full);
        let has_bins = self.job.kernel.shape.has_bins;
        if has_bins {
            grid = grid.min(self.most_blocks_with_bins(function, block, shared_bytes));
        }
        let finish = |words: &mut [u64]| {
            if has_bins {
                self.name_private_bins(self.own_shared_bytes(choice.variant, block), words);
            }
            finish(words);
        };
        self.job.arguments.with_packed(at.record, addresses, header, finish, |words| {
            emit(Pass::Dispatch(Dispatch::own(function, grid, block, shared_bytes, words)))
        })
    }
}
