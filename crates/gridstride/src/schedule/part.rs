//! The schedule of a Rust kernel: which loops its arguments allow, and how each is lowered.

use std::alloc::Layout;
use std::ops::Range;

use gridstride_device::__private::SCRATCH_BYTES;
use gridstride_device::__private::abi::{Division, LAST, band_rows};
use gridstride_device::__private::header::WARP;
use gridstride_plan::{Accesses, Choice, DeviceLimits, Loop, Step, Variant, Work};
use gridstride_ptx::Cost;
use smallvec::SmallVec;

use super::{
    Class, Code, Emit, Function, Hint, Placement, Schedule, Slot, entry_of, local, reduction,
};
use crate::error::Result;
use crate::job::{Job, Kind};

/// Instructions beyond which a body gains nothing from wider accesses.
const LONG_BODY: u32 = 1000;

type Loops = SmallVec<[Loop; 10]>;

/// A run of a job's items, with all of its arguments in device memory.
#[derive(Clone)]
pub(crate) struct Part<'a> {
    pub(crate) limits: &'a DeviceLimits,
    pub(crate) job: &'a Job,
    pub(crate) code: &'a Code,
    /// The job's own, or where its host memory has been staged.
    pub(crate) addresses: &'a [u64],
    pub(crate) items: Range<u64>,
    /// The address of the job's [scratch memory](Self::scratch_layout).
    pub(crate) scratch: u64,
    /// Where a reduction's result goes, or the partial ones that are [left to the host](super::reduction::left_to_host).
    pub(crate) result: u64,
    pub(crate) result_count: usize,
}

impl<'a> Part<'a> {
    /// The whole of a job. Scratch memory, and a place for a returned result, are still to be given.
    #[inline]
    pub(crate) fn whole(limits: &'a DeviceLimits, job: &'a Job, code: &'a Code) -> Self {
        let result = job.destination.as_ref().map_or(0, |span| span.start);
        let (addresses, items) = (job.arguments.addresses(), 0..job.items());
        Self { limits, job, code, addresses, items, scratch: 0, result, result_count: 1 }
    }

    /// The device memory that the job needs between its passes, if any.
    #[inline]
    pub(crate) fn scratch_layout(&self) -> Option<Layout> {
        match self.job.kernel.kind {
            Kind::Map | Kind::Team => None,
            Kind::Reduce(_) => reduction::scratch(self.job, self.result_count),
            Kind::Scan(_) => self.scan_scratch(),
        }
    }

    #[inline]
    pub(super) fn function(&self, variant: Variant) -> &'a Function {
        self.code.function(entry_of(variant)).expect("a choice is compiled before it is lowered")
    }

    pub(super) fn slot_of(&self, variant: Variant) -> &'static Slot {
        self.slot(variant).expect("only loops that were built are listed")
    }

    fn item_bytes(&self) -> u64 {
        (self.bytes_moved() / self.items() as f64) as u64
    }

    /// The least time for its memory traffic.
    pub(super) fn seconds_moving(&self) -> Option<f64> {
        Some(self.bytes_moved() / self.limits.bytes_per_second? as f64)
    }

    /// The time for its instructions, if the build could count them.
    pub(super) fn seconds_computing(&self) -> Option<f64> {
        /// A multiprocessor's 128 lanes at 1.5 GHz.
        const INSTRUCTIONS_PER_SECOND: f64 = 128.0 * 1.5e9;
        let Cost::Instructions(instructions) = self.code.cost else { return None };
        let each = self.items() as f64 * f64::from(instructions) / f64::from(self.limits.sm_count);
        Some(each / INSTRUCTIONS_PER_SECOND)
    }

    /// Whether a variant suits the range, the tiles and the body. One that does not can still be pinned.
    fn suits(&self, variant: Variant) -> bool {
        // In a range with fewer planes or rows than a patch has, every thread would be at an edge.
        let [planes, rows] = self.geometry(variant).patch.unwrap_or([1; 2]);
        let extent = self.job.region.extent;
        // A block has many such teams, and each has its own tiles.
        let is_crowded = matches!(variant, Variant::Quad | Variant::Octet)
            && self.shared_bytes(variant, self.limits.max_threads_per_block)
                > self.limits.shared_per_block.into();
        // It has at most 64 registers, which the other loops may exceed.
        let is_cramped = variant == Variant::Pipelined && self.slot_of(variant).spills();
        // One item's stores to cells hold up the next one's loads, so only elements could be loaded early.
        let is_serial = variant == Variant::Unrolled
            && self.job.kernel.shape.has_cells
            && self.held(self.addresses).next().is_none();
        extent[1] >= planes && extent[2] >= rows && !is_crowded && !is_cramped && !is_serial
    }

    /// Leaves out the loops that need much more local memory than another: by their PTX, and then by
    /// what the driver says of those that it has compiled.
    fn drop_large_stacks(&self, loops: &mut Loops) -> Result<()> {
        let sizes: [fn(&Slot) -> Option<u32>; 2] =
            [|slot| Some(slot.declared.bytes), |slot| Some(slot.function()?.local_bytes)];
        for size in sizes {
            let bytes = |of: &Loop| size(self.slot_of(of.variant));
            let least = loops.iter().filter_map(bytes).min().unwrap_or(0);
            local::check(self.kernel(), least.into())?;
            // A team's loops are not unrolled, and its tiles may fit only one of them.
            if !matches!(self.job.kernel.kind, Kind::Team) {
                loops.retain(|of| {
                    bytes(of).is_none_or(|bytes| local::is_worth_trying(bytes, least))
                });
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn shared_bytes(&self, variant: Variant, block: u32) -> u64 {
        match (self.own_shared_bytes(variant, block), self.bins_bytes()) {
            (own, 0) => own,
            (own, bins) => own.next_multiple_of(16) + bins,
        }
    }

    /// The same without the private copies of bins.
    #[inline]
    pub(super) fn own_shared_bytes(&self, variant: Variant, block: u32) -> u64 {
        if let Some(threads) = entry_of(variant).team_threads() {
            return self.job.team_bytes * u64::from(block / threads);
        }
        match variant {
            _ if matches!(self.job.kernel.kind, Kind::Team) => {
                self.job.team_bytes.next_multiple_of(64) + SCRATCH_BYTES as u64
            }
            Variant::SharedAtomics => self.atomics_bytes().unwrap_or(0),
            Variant::Columns => 0,
            _ => self
                .job
                .kernel
                .shape
                .strip
                .map_or(0, |it| it.block_bytes((block / WARP) as usize) as u64),
        }
    }

    /// The room, as a power of two, for a block's copy of a map's one buffer of atomics, if it is small.
    fn atomics_bytes(&self) -> Option<u64> {
        const MOST_BYTES: u64 = 32 << 10;
        let kernel = self.job.kernel;
        let atomics = kernel.shape.lone_atomics.filter(|_| matches!(kernel.kind, Kind::Map))?;
        let bytes = self.job.arguments.words()[atomics.word] * atomics.size as u64;
        Some(bytes.next_power_of_two()).filter(|&bytes| bytes <= MOST_BYTES)
    }

    fn can_share_atomics(&self) -> bool {
        // The barriers of `SharedAtomics` count threads, which needs whole warps.
        self.atomics_bytes().is_some() && self.job.pins.block.is_none_or(|block| block % WARP == 0)
    }

    /// The name of the arguments' layout, and the variants that it allows.
    fn variants(&self) -> (&'static str, &'static [Variant]) {
        use Variant::{
            Block, DeepPatch, Octet, Patch, Pitched, Quad, Scalar, Shaped, SharedAtomics,
        };
        use Variant::{Pipelined, Unrolled, Warp, Wide, WidePatch, WideUnrolled};
        let (region, cols) = (&self.job.region, self.job.region.extent[LAST]);
        match self.job.kernel.kind {
            Kind::Team => ("team", &[Warp, Block, Quad, Octet, Pipelined]),
            _ if self.job.parts.division == Division::Columns => ("columns", &[Variant::Columns]),
            _ if region.has_steps() => ("stepped", &[Pitched]),
            _ if self.job.kernel.shape.rank == 0 && region.rows() > 1 => ("pitched", &[Pitched]),
            Kind::Map if self.lead(self.addresses, cols, true).is_some() => {
                let all = &[
                    Scalar,
                    Unrolled,
                    Wide,
                    WideUnrolled,
                    Shaped,
                    Patch,
                    WidePatch,
                    DeepPatch,
                    Pipelined,
                    SharedAtomics,
                ];
                ("aligned", &all[..all.len() - usize::from(!self.can_share_atomics())])
            }
            // A reduction's packs are fixed by their indices, so they cannot be shifted.
            Kind::Reduce(_) if self.is_aligned(self.addresses, 0) => ("aligned", &[Scalar, Wide]),
            // Nor can a scan's, and none may reach over the end of a row.
            Kind::Scan(_)
                if self.is_aligned(self.addresses, 0)
                    && (region.rows() == 1 || cols % self.job.kernel.shape.lanes == 0) =>
            {
                ("aligned", &[Scalar, Wide])
            }
            Kind::Map | Kind::Reduce(_) | Kind::Scan(_) => {
                ("unaligned", &[Scalar, Unrolled, Shaped, Patch, DeepPatch, Pipelined])
            }
        }
    }

    pub(super) fn as_loop(&self, variant: Variant) -> Loop {
        let step = match (self.job.kernel.kind, entry_of(variant).team_threads()) {
            (Kind::Team, Some(threads)) => Step::Warp((WARP / threads).into()),
            (Kind::Team, None) => Step::Block,
            _ if variant == Variant::Columns => Step::Thread(band_rows(self.job.items()) as u64),
            (Kind::Reduce(_) | Kind::Scan(_), _) => Step::Warp(self.job.unit()),
            (Kind::Map, _) => {
                let geometry = self.geometry(variant);
                Step::Thread((geometry.lanes * geometry.in_flight) as u64)
            }
        };
        Loop { variant, resources: self.slot_of(variant).resources(), step }
    }
}

impl Schedule for Part<'_> {
    fn kernel(&self) -> &str {
        self.job.kernel.source.name
    }

    fn compiler(&self) -> &str {
        self.code.compiler
    }

    #[inline]
    fn items(&self) -> u64 {
        self.items.end - self.items.start
    }

    fn bytes_moved(&self) -> f64 {
        self.job.bytes_moved() as f64 * self.items() as f64 / self.job.items() as f64
    }

    fn accesses(&self) -> Accesses {
        let mut elements = self.held(self.addresses).map(|(it, ..)| self.job.layout_of(it));
        Accesses {
            item_bytes: Some(self.item_bytes()),
            reads_columns: self.code.reads_columns,
            has_triples: elements
                .any(|element| element.align >= 4 && element.size == 3 * element.align),
        }
    }

    #[inline]
    fn class(&self) -> Class {
        let (job, pins) = (self.job, &self.job.pins);
        Class {
            code_hash: self.code.hash,
            instance: std::ptr::from_ref(self.code).addr(),
            size: self.items().max(1).ilog2(),
            layout: self.variants().0,
            row_size: (job.region.rows() > 1).then(|| job.region.extent[LAST].ilog2()),
            item_size: match (job.kernel.kind, job.parts.division) {
                (Kind::Team, _) => Some(self.item_bytes().max(1).ilog2()),
                (_, Division::Whole | Division::Runs) => None,
                _ => Some((job.items() / job.plan().parts.max(1)).max(1).ilog2()),
            },
            shared_bytes: self.atomics_bytes().unwrap_or(job.team_bytes) + self.bins_bytes(),
            variant: pins.variant,
            block: pins.block,
            grid_size: pins.grid.map(u32::ilog2),
        }
    }

    fn with_work<R>(&self, then: impl FnOnce(&Work) -> Result<R>) -> Result<R> {
        let (job, pins) = (self.job, self.job.pins);
        let (layout, allowed) = self.variants();
        let is_built = |variant: &Variant| self.slot(*variant).is_some();
        // Whether a loop is too long to build, and what else than its packs it assumes to be aligned,
        // depends on the compiler. No result depends on the loop, so such a pin is dropped.
        let was_left_out = |variant: &Variant| {
            let entry = entry_of(*variant);
            let exists = entry.exists(job.kernel.kind.in_abi(), &job.kernel.shape);
            if allowed.contains(variant) {
                return entry.repeats_body() && exists && !is_built(variant);
            }
            let is_shareable = *variant != Variant::SharedAtomics || self.can_share_atomics();
            layout == "unaligned"
                && exists
                && self.geometry(*variant).is_wide
                && is_shareable
                && self.can_align_packs()
        };
        let pinned = pins.variant.filter(|variant| !was_left_out(variant));
        let fits = |variant: &Variant| pinned.is_some() || self.suits(*variant);
        let usable = || allowed.iter().copied().filter(is_built).filter(fits);
        let chosen = usable().filter(|&variant| pinned.is_none_or(|pinned| pinned == variant));
        let mut loops: Loops = chosen.map(|variant| self.as_loop(variant)).collect();
        if loops.is_empty() {
            let usable: Vec<_> = usable().map(Variant::name).collect();
            return Err(job.kernel.invalid(format!("the pinned variant cannot run on these {layout} arguments; pin one of {usable:?}, or none")));
        }
        self.drop_large_stacks(&mut loops)?;
        if let Some(block) =
            pins.block.filter(|block| block % WARP != 0 && !matches!(job.kernel.kind, Kind::Map))
        {
            return Err(job.kernel.invalid(format!("a reduction, a scan or a team needs whole warps, but the block is pinned to {block}; use a multiple of 32")));
        }

        then(&Work {
            limits: self.limits,
            loops: &loops,
            items: self.items(),
            uneven: matches!(self.code.cost, Cost::Loops)
                || matches!(self.code.cost, Cost::Instructions(count) if count > LONG_BODY),
            opaque: matches!(self.code.cost, Cost::Unknown),
            block: pins.block,
            fixed_grid: pins.grid.is_some(),
            shared: &|variant, block| self.shared_bytes(variant, block),
        })
    }

    fn is_too_short(&self) -> bool {
        const SECONDS: f64 = 15e-6;
        let (Some(moving), Some(computing)) = (self.seconds_moving(), self.seconds_computing())
        else {
            return false;
        };
        let job = self.job;
        // Atomics that collide, and a grid that is pinned small, can take any time.
        job.kernel.shape.atomics == 0 && job.pins.grid.is_none() && moving.max(computing) < SECONDS
    }

    fn slot(&self, variant: Variant) -> Option<&'static Slot> {
        self.code.slot(entry_of(variant))
    }

    fn hints(&self, variant: Variant, micros: Option<f32>) -> Vec<Hint> {
        self.find_hints(variant, micros)
    }

    #[inline]
    fn tuned_passes(&self, choice: Choice, at: Placement, emit: &mut impl Emit) -> Result<()> {
        match self.job.kernel.kind {
            Kind::Map | Kind::Team => self.regions(choice, at, emit),
            Kind::Reduce(_) => self.strips(choice, at, emit),
            Kind::Scan(_) => self.scan_passes(choice, at, emit),
        }
    }

    #[inline]
    fn closing_passes(&self, at: Placement, emit: &mut impl Emit) -> Result<()> {
        match self.job.kernel.kind {
            Kind::Map | Kind::Team => Ok(()),
            Kind::Reduce(reduction) => self.folds(reduction.bytes as u64, at, emit),
            Kind::Scan(_) if self.job.items() == 0 => self.empty_scan_passes(at, emit),
            Kind::Scan(_) => Ok(()),
        }
    }
}
