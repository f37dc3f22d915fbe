//! A scan, a selection or a reduction by part on the CPU.
//!
//! It goes in rounds whose values fit in the cache. Threads scan a round's strips, one thread works out
//! their prefixes, and threads write the results. So no thread waits for another. A reduction by rows or
//! segments needs only the first step, and one fix-up at the end.

use std::alloc::Layout;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use bytemuck::Zeroable;
use gridstride_device::__private::abi::{COLUMN_FOLD, Division, Plan};
use gridstride_device::__private::fault::Record;
use gridstride_device::__private::header::Header;
use gridstride_device::__private::scan::cpu::{Loop, Step, slot_bytes};

use super::bins::PrivateBins;
use super::run::Run;
use crate::error::Result;
use crate::faults::error_in;
use crate::host::{self, HostMemory};
use crate::job::{OnProgress, write_plan};

const ROUND_BYTES: u64 = 8 << 20;

fn scratch(bytes: u64) -> Result<HostMemory> {
    // No machine has this much, so the allocation fails as it should.
    let layout = Layout::from_size_align(bytes.min(1 << 62) as usize, 64).expect("it is in range");
    HostMemory::zeroed(layout, "a launch's scratch memory")
}

/// A kernel's loop with its arguments.
struct Steps<'a> {
    run: &'a Run<'a>,
    step: Loop,
    words: Vec<u64>,
    bins: &'a PrivateBins<'a>,
}

impl Steps<'_> {
    /// # Safety
    /// The job's memory is borrowed, the plan and the header name its scratch memory, and each earlier
    /// step has been taken for these units.
    unsafe fn take(
        &self,
        step: Step,
        units: Range<u64>,
        header: &Header,
        picos: &AtomicU64,
    ) -> Result<()> {
        let addresses = self.run.job.arguments.addresses();
        let call = |units: Range<u64>, words: &[u64]| {
            let units = units.start as usize..units.end as usize;
            // SAFETY: the memory is borrowed, the earlier steps are done, and each unit is given out once.
            unsafe { (self.step)(step, units, header, addresses, words) }
        };
        match step {
            Step::Chain | Step::FixUp => self.run.catch(|| call(units, &self.words)),
            Step::Stage | Step::Columns => self.run.share(picos, units, |units| {
                self.bins.lend(&self.words, |words| call(units, words))
            }),
            _ => self.run.share(picos, units, |units| call(units, &self.words)),
        }
    }
}

impl Run<'_> {
    /// # Safety
    /// `step` is the kernel's loop, its memory is borrowed, and `result` is 0 or has room for its result.
    pub(super) unsafe fn strips(
        &self,
        step: Loop,
        bins: &PrivateBins,
        result: u64,
        on_progress: Option<&mut OnProgress>,
    ) -> Result<()> {
        let (job, plan) = (self.job, self.job.plan());
        let steps = |plan: &Plan| {
            let mut words = job.arguments.words().to_vec();
            write_plan(&mut words, plan);
            Steps { run: self, step, words, bins }
        };
        if plan.division == Division::Columns {
            // SAFETY: the memory is borrowed, and the job has items.
            return unsafe { self.columns(&steps(&plan), plan.row, on_progress) };
        }
        if job.items() == 0 && result != 0 {
            let identity = job.kernel.identity()?;
            // SAFETY: both hold one result.
            unsafe {
                host::copy(identity.as_ptr().expose_provenance() as u64, result, identity.len())
            };
        }

        let strip = job.kernel.shape.strip.expect("the kernel is built on a scan");
        let round =
            (ROUND_BYTES / slot_bytes(strip) as u64).max(host::launch_threads(false) as u64);
        let slots = scratch(round.min(job.unit_count()) * slot_bytes(strip) as u64)?;
        let carries = scratch(u64::from(u64::BITS) * strip.total_bytes() as u64)?;
        let firsts = scratch(if plan.division == Division::Segments {
            8 * (job.unit_count() + 1)
        } else {
            0
        })?;
        let edges = job.edges_bytes().map(scratch).transpose()?;
        let mut record = Record::zeroed();
        let record = &raw mut record;
        let (carries, firsts) = (carries.address(), firsts.address());
        let steps = steps(&Plan {
            record: record.expose_provenance() as u64,
            result,
            carries,
            firsts,
            edges: edges.as_ref().map_or(0, HostMemory::address),
            ..plan
        });
        // SAFETY: it is read only between steps, when no thread is writing it.
        let check =
            || error_in(job.kernel.source.name, &unsafe { record.read() }).map_or(Ok(()), Err);

        if let Some(count) = job.opening_steps() {
            // SAFETY: the memory is borrowed, and this is the first step.
            unsafe { steps.take(Step::Open, 0..count, &job.header(0..0, 0), &AtomicU64::new(0))? };
            check()?;
        }
        let writing_picos = AtomicU64::new(0);
        self.chunks(on_progress, |strips| {
            for first in strips.clone().step_by(round as usize) {
                let strips = first..strips.end.min(first + round);
                let header = &job.header(strips.clone(), slots.address());
                // SAFETY: the memory is borrowed, each strip has a slot, and rounds and steps go in order.
                unsafe {
                    steps.take(Step::Stage, strips.clone(), header, &job.kernel.unit_picos)?;
                    if job.looks_back() {
                        steps.take(Step::Chain, strips.clone(), header, &writing_picos)?;
                        steps.take(Step::Write, strips, header, &writing_picos)?;
                    }
                }
            }
            Ok(())
        })?;
        if edges.is_some() {
            let (strips, header) = (0..job.unit_count(), job.header(0..0, 0));
            // SAFETY: the memory is borrowed, and every strip has left its edges.
            unsafe { steps.take(Step::FixUp, strips, &header, &writing_picos)? };
        }
        check()
    }

    /// # Safety
    /// The job's memory is borrowed, and it has items.
    unsafe fn columns(
        &self,
        steps: &Steps,
        cols: u64,
        on_progress: Option<&mut OnProgress>,
    ) -> Result<()> {
        let (job, at) = (self.job, self.job.output_parameter());
        let (output, size) =
            (job.arguments.addresses()[at], job.kernel.source.parameters[at].1.size as u64);
        // Each level's rows, and its memory unless that is the output.
        let next = |&rows: &u64| (rows > 1).then(|| rows.div_ceil(COLUMN_FOLD as u64));
        let levels = std::iter::successors(Some(job.unit_count()), next)
            .map(|rows| Ok((rows, (rows > 1).then(|| scratch(rows * cols * size)).transpose()?)))
            .collect::<Result<Vec<_>>>()?;
        let address = |level: usize| levels[level].1.as_ref().map_or(output, HostMemory::address);

        self.chunks(on_progress, |bands| {
            let (cells, header) =
                (bands.start * cols..bands.end * cols, job.header(bands, address(0)));
            // SAFETY: the memory is borrowed, and the first level has a cell for each band of each column.
            unsafe { steps.take(Step::Columns, cells, &header, &AtomicU64::new(0)) }
        })?;
        (1..levels.len()).try_for_each(|level| {
            let step =
                Step::FoldColumns { from: address(level - 1), rows: levels[level - 1].0 as usize };
            let (cells, header) = (0..levels[level].0 * cols, job.header(0..0, address(level)));
            // SAFETY: the level before is complete, and this one has room for its cells.
            unsafe { steps.take(step, cells, &header, &AtomicU64::new(0)) }
        })
    }
}
