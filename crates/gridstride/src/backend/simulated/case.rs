//! One launch of a kernel that is built on a scan: as plain Rust, on the CPU, and on a simulated GPU.

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::Zeroable;
use gridstride_device::__private::abi::{AXES, Division, Entry, KernelKind, LAST};
use gridstride_device::__private::fault::{Fault, Record};
use gridstride_device::__private::header::Region;
use gridstride_plan::{Choice, Grid, Variant};

use super::kernels::{self, Operator, kept, value_of};
use crate::backend::cpu;
use crate::error::Error;
use crate::faults::error_in;
use crate::host::HostMemory;
use crate::job::{Bound, Bounds, Job, Kernel, Memory, Passed};
use crate::schedule::tests::{grid, limits};
use crate::schedule::{Arguments, Part, Pass, Placement, Schedule};

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub(super) kind: KernelKind,
    pub(super) division: Division,
    pub(super) is_exclusive: bool,
    /// It starts at the origin or after a margin, in data that has the same margin after it.
    pub(super) region: Region,
    /// The offsets of segments, or the keys of runs.
    pub(super) numbers: Vec<u64>,
    /// Elements in the list of a selection or of runs.
    pub(super) room: usize,
    /// The item whose body panics.
    pub(super) poisoned: Option<usize>,
    /// Whether its record still holds an earlier replay's short output.
    pub(super) is_replay: bool,
    pub(super) block: u32,
    pub(super) grid: Grid,
    pub(super) chunks: u64,
    pub(super) seed: u64,
}

/// All that a launch leaves.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct State<V> {
    pub(super) input: Vec<u32>,
    pub(super) output: Vec<V>,
    run_keys: Vec<u64>,
    /// The bytes of its result, or its error.
    pub(super) outcome: Result<Vec<u8>, String>,
}

impl Case {
    fn shape(&self) -> [usize; AXES] {
        let Region { origin, extent, step } = self.region;
        std::array::from_fn(|axis| 2 * origin[axis] + extent[axis] * step[axis])
    }

    /// Each item's index, and its place in the data.
    fn items(&self) -> impl Iterator<Item = ([usize; AXES], usize)> {
        (0..self.region.items() as usize).map(|item| {
            let (at, shape) = (self.region.position(item), self.shape());
            let index = std::array::from_fn(|axis| {
                self.region.origin[axis] + at[axis] * self.region.step[axis]
            });
            (index, (0..AXES).fold(0, |place, axis| place * shape[axis] + index[axis]))
        })
    }

    fn before<R: Operator>(&self) -> State<R::Output> {
        let (mut random, len) =
            (fastrand::Rng::with_seed(self.seed), self.shape().iter().product());
        let outputs = match (self.kind, self.division) {
            (KernelKind::Scan, _) => len,
            (_, Division::Rows) => self.region.rows(),
            (_, Division::Columns) => self.region.extent[LAST],
            (_, Division::Segments) => self.numbers.len() - 1,
            _ => self.room,
        };
        let mut input = Vec::from_iter((0..len).map(|_| random.u32(..1 << 31)));
        self.poisoned.into_iter().for_each(|item| input[item] = kernels::POISON);
        // One more shows a write past the end.
        let output = vec![R::lift(0xA5A5, 0); outputs + 1];
        State { input, output, run_keys: vec![7; self.room + 1], outcome: Ok(Vec::new()) }
    }

    /// The items of each part.
    fn parts(&self) -> Vec<Range<usize>> {
        let (items, cols) = (self.region.items() as usize, self.region.extent[LAST]);
        let ends: Vec<usize> = match self.division {
            Division::Rows => (0..=self.region.rows()).map(|row| row * cols).collect(),
            Division::Segments => self.numbers.iter().map(|&offset| offset as usize).collect(),
            Division::Runs => {
                let changes = |&at: &usize| {
                    at == 0 || at == items || self.numbers[at - 1] != self.numbers[at]
                };
                (0..=items).filter(changes).collect()
            }
            _ => vec![0, items],
        };
        ends.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    pub(super) fn by_hand<R: Operator, const D: usize>(&self) -> State<R::Output> {
        let (mut state, items) = (self.before::<R>(), Vec::from_iter(self.items()));
        let values = Vec::from_iter(
            items.iter().map(|(index, place)| value_of(state.input[*place], &index[AXES - D..])),
        );
        items.iter().for_each(|(_, place)| state.input[*place] += 1);
        let lifted =
            |item: usize| R::lift(values[item], if D == 1 { items[item].0[LAST] } else { item });
        let (parts, cols) = (self.parts(), self.region.extent[LAST]);
        let list: Vec<_> = match (self.kind, self.division) {
            (KernelKind::Scan, _) => {
                let restarts = std::collections::BTreeSet::from_iter(
                    parts.iter().flat_map(|part| [part.start, part.end]),
                );
                let restarts = |item| restarts.contains(&item) || self.numbers == [item as u64];
                let mut total = R::identity();
                for (item, (_, place)) in items.iter().enumerate() {
                    let earlier = if restarts(item) { R::identity() } else { total };
                    total = R::combine(earlier, lifted(item));
                    state.output[*place] = if self.is_exclusive { earlier } else { total };
                }
                if self.division == Division::Whole {
                    state.outcome = Ok(bytemuck::bytes_of(&total).into());
                }
                return state;
            }
            (KernelKind::Select, _) => {
                values.iter().filter_map(|&value| kept::<R>(value)).collect()
            }
            (_, Division::Columns) => {
                let column = |col| {
                    (col..items.len()).step_by(cols).map(lifted).fold(R::identity(), R::combine)
                };
                (0..cols).map(column).collect()
            }
            _ => parts
                .iter()
                .map(|part| part.clone().map(lifted).fold(R::identity(), R::combine))
                .collect(),
        };
        let (needed, len) = (list.len(), state.output.len() - 1);
        state.output[..needed.min(len)].copy_from_slice(&list[..needed.min(len)]);
        if self.division == Division::Runs {
            state
                .run_keys
                .iter_mut()
                .zip(&parts)
                .take(len)
                .for_each(|(key, part)| *key = self.numbers[part.start]);
        }
        if needed > len {
            let (needed, len) = (needed as u64, len as u64);
            state.outcome =
                Err(Error::OutputTooShort { kernel: "visit".into(), needed, len }.to_string());
        } else if matches!(self.division, Division::Whole | Division::Runs) {
            state.outcome = Ok(needed.to_ne_bytes().into());
        }
        state
    }

    /// Calls `run` with the job, on fresh data.
    fn with_job<R: Operator, const D: usize>(
        &self,
        run: impl FnOnce(&Job) -> Result<Vec<u8>, String>,
    ) -> State<R::Output> {
        // A job needs a static kernel. This list keeps LeakSanitizer from reporting them.
        static KEPT: Mutex<Vec<&Kernel>> = Mutex::new(Vec::new());
        let kernel = Box::leak(Box::new(kernels::kernel::<R, D>(self.kind)));
        KEPT.lock().unwrap().push(kernel);

        let (mut state, mut bound, shape) = (self.before::<R>(), Bound::new(kernel), self.shape());
        let shaped = |memory: Memory<'static>| memory.with_shape(&shape[AXES - D..], None).unwrap();
        bound.passed.extend([Passed::Nothing; 6]);
        bound.passed[1] =
            Passed::Memory(shaped(Memory::host(state.input.as_mut_ptr(), state.input.len())));
        let output = Memory::host(state.output.as_mut_ptr(), state.output.len() - 1);
        bound.set_output(if self.kind == KernelKind::Scan { shaped(output) } else { output });
        let narrow = Vec::from_iter(self.numbers.iter().map(|&offset| offset as u32));
        let numbers = match self.division {
            Division::Segments if self.seed.is_multiple_of(2) => {
                Some(Memory::host(narrow.as_ptr(), narrow.len()))
            }
            Division::Segments | Division::Runs => {
                Some(Memory::host(self.numbers.as_ptr(), self.numbers.len()))
            }
            _ => None,
        };
        bound.divide(self.division, numbers);
        bound.parts.is_exclusive = self.is_exclusive;
        if self.division == Division::Runs {
            bound.set_run_keys(Memory::host(state.run_keys.as_mut_ptr(), self.room));
        }
        let is_exact = shape == self.region.extent;
        let bounds = Bounds { region: self.region, is_exact, ..Bounds::exact(D, shape) };
        state.outcome = run(&Job::check(&bound, bounds).unwrap());
        state
    }

    pub(super) fn on_cpu<R: Operator, const D: usize>(&self) -> State<R::Output> {
        self.with_job::<R, D>(|job| {
            // SAFETY: the job's memory is the state's, which nothing else uses.
            unsafe { cpu::run_silently(job) }.map_err(|error| error.to_string())
        })
    }

    /// With each loop that the arguments allow.
    pub(super) fn simulated<R: Operator, const D: usize>(
        &self,
    ) -> Vec<(Variant, State<R::Output>)> {
        let (limits, mut all, mut count) = (limits(), Vec::new(), 1);
        while all.len() < count {
            let mut variant = Variant::Scalar;
            let state = self.with_job::<R, D>(|job| {
                let code = grid::code_of(job.kernel);
                let whole = Part::whole(&limits, job, &code);
                if job.items() > 0 {
                    (variant, count) = whole
                        .with_work(|work| Ok((work.loops[all.len()].variant, work.loops.len())))
                        .unwrap();
                }
                self.run_passes::<R, D>(whole, variant)
            });
            all.push((variant, state));
        }
        all
    }

    fn run_passes<R: Operator, const D: usize>(
        &self,
        mut whole: Part,
        variant: Variant,
    ) -> Result<Vec<u8>, String> {
        const NOISE: u8 = 0xE9;
        let (job, bytes) = (whole.job, whole.scratch_layout().map_or(0, |layout| layout.size()));
        let layout = |bytes| std::alloc::Layout::from_size_align(bytes, 256).unwrap();
        let [scratch, result] = [bytes + 64, job.result().map_or(0, |it| it.size())]
            .map(|bytes| HostMemory::zeroed(layout(bytes), "").unwrap());
        (whole.scratch, whole.result) =
            (scratch.address(), job.result().map_or(0, |_| result.address()));
        let mut record = Record {
            claimed: if self.is_replay { Fault::ShortOutput as u32 } else { 0 },
            ..Record::zeroed()
        };
        let record = &raw mut record;
        let is_backward = self.seed.is_multiple_of(2);
        let at = Placement { record: record.expose_provenance() as u64, is_backward };
        // SAFETY: each pass is this kernel's, and all of its memory is alive and its own.
        let mut run = |pass: Pass| unsafe {
            let Some(dispatch) = grid::unless_dispatch(pass) else { return Ok(()) };
            let Arguments::Packed(words) = dispatch.arguments else {
                panic!("our entries take words")
            };
            let (blocks, block_size, shared_bytes) =
                (dispatch.grid[0], dispatch.block[0], dispatch.shared_bytes as usize);
            let resident = 1 + self.seed as usize % 5;
            gridstride_simulator::Grid {
                blocks,
                block_size,
                shared_bytes,
                resident,
                seed: self.seed,
            }
            .run(
                &|gpu| {
                    kernels::run::<R, D>(
                        job.kernel,
                        Entry::ALL[dispatch.function.handle],
                        words,
                        gpu,
                    )
                },
                &|| ((*record).claimed, (*record).has_stopped) = (Fault::Panic as u32, 1),
            );
            Ok(())
        };
        run(Pass::FillBytes { to: whole.scratch, value: NOISE, count: bytes + 64 }).unwrap();
        let (total, choice) = (job.items(), Choice::new(variant, self.block, self.grid));
        let len = total.div_ceil(self.chunks).next_multiple_of(job.unit()).max(1);
        for first in (0..total).step_by(len as usize) {
            Part { items: first..total.min(first + len), ..whole }
                .tuned_passes(choice, at, &mut run)
                .unwrap();
        }
        whole.closing_passes(at, &mut run).unwrap();
        // SAFETY: the passes have ended.
        unsafe {
            assert!(scratch.as_bytes()[bytes..] == [NOISE; 64], "a write past the scratch memory");
            match error_in("visit", &*record) {
                Some(error) => Err(error.to_string()),
                None if (*record).claimed != 0 => Err("panicked".into()),
                None => Ok(result.as_bytes().into()),
            }
        }
    }
}
