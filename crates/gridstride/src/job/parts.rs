//! The hidden arguments of a kernel that is built on a scan, and how its range is cut into parts.

use gridstride_device::__private::abi::{
    Division, KernelKind, LAST, OFFSETS_IN_A_STEP, Plan, band_rows,
};

use super::memory::count;
use super::{Bound, Job, Kind, Memory, Passed};
use crate::error::{Error, Result};

/// The hidden parameters that are memory, by how far each is from the end of the list.
#[derive(Clone, Copy, Debug)]
enum Hidden {
    Output = 4,
    RunKeys = 3,
    Numbers = 2,
}

/// How many of a scan's parameters are hidden, the plan included.
pub(super) const HIDDEN: usize = Hidden::Output as usize;

/// What the methods of a scan, a selection or a reduction by part have asked for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Parts {
    pub(crate) division: Division,
    pub(crate) is_exclusive: bool,
    pub(crate) has_no_result: bool,
    /// Of an offset or a key.
    number_bytes: u8,
}

/// The same elements as bytes, unless they have gaps, which is refused later.
fn as_bytes(memory: Memory) -> Passed {
    let bytes = || Memory::flat(memory.storage, memory.address, 1, memory.bytes());
    Passed::Memory(if memory.is_dense() { bytes() } else { memory })
}

// The kernel must be built on a scan, and each of its parameters must have been bound.
impl<'a> Bound<'a> {
    fn set(&mut self, hidden: Hidden, passed: Passed<'a>) {
        let at = self.passed.len() - hidden as usize;
        self.passed[at] = passed;
    }

    fn get(&self, hidden: Hidden) -> Option<&Memory<'a>> {
        self.passed[self.passed.len() - hidden as usize].memory()
    }

    pub(crate) fn set_output(&mut self, output: Memory<'a>) {
        self.set(Hidden::Output, Passed::Memory(output));
    }

    /// `numbers` are the offsets or the keys, of at most eight bytes each.
    pub(crate) fn divide(&mut self, division: Division, numbers: Option<Memory<'a>>) {
        self.parts.division = division;
        self.parts.has_no_result = !matches!(division, Division::Whole | Division::Runs);
        self.parts.number_bytes = numbers.map_or(0, |numbers| numbers.element_bytes as u8);
        self.set(Hidden::Numbers, numbers.map_or(Passed::Nothing, as_bytes));
    }

    /// Its elements are the keys'.
    pub(crate) fn set_run_keys(&mut self, run_keys: Memory<'a>) {
        self.set(Hidden::RunKeys, as_bytes(run_keys));
    }
}

impl Job {
    /// Checks the lengths of the hidden arguments, which the loops trust.
    pub(super) fn check_parts(&self, bound: &Bound) -> Result<()> {
        let (kernel, Parts { division, number_bytes, .. }) = (self.kernel, self.parts);
        let invalid = |parameter: &str, problem| Error::InvalidArgument {
            kernel: kernel.source.name.into(),
            parameter: parameter.into(),
            problem,
        };
        let (is_scan, numbers) = (
            kernel.kind.in_abi() == KernelKind::Scan,
            if division == Division::Runs { "keys" } else { "offsets" },
        );
        let len = |hidden, name: &str, bytes_each: u8| match bound.get(hidden) {
            Some(memory) if memory.is_dense() => Ok(Some(memory.len() / usize::from(bytes_each))),
            Some(_) => Err(invalid(name, "has gaps between its rows; pass data without".into())),
            None => Ok(None),
        };
        let output = if is_scan { None } else { len(Hidden::Output, "output", 1)? };
        let (given, run_keys) = (
            len(Hidden::Numbers, numbers, number_bytes)?.unwrap_or(0),
            len(Hidden::RunKeys, "run_keys", number_bytes)?,
        );
        let (bounds, extent) = (&self.bounds, self.bounds.region.extent);
        let one_for_each = |what: &str, needed: Option<usize>| match output {
            Some(len) if Some(len) != needed => Err(invalid(
                "output",
                format!(
                    "has {len} elements, but needs {}, one for each {what} of the range {bounds}; pass that many, or \
                     launch over other `[rows, columns]`",
                    needed.unwrap_or(usize::MAX)
                ),
            )),
            _ => Ok(()),
        };
        match (division, output) {
            (Division::Rows, None) if bounds.rank == 1 && bound.shapes().any(|(rank, ..)| rank > 1) => Err(kernel.invalid(format!(
                "it scans by rows, and the range {bounds} is one row, but an argument has several axes; launch over `..`"
            ))),
            (Division::Rows, _) => one_for_each("row", count(&extent[..LAST])),
            (Division::Columns, _) => one_for_each("column", Some(extent[LAST])),
            (Division::Segments, Some(len)) if given.checked_sub(1) != Some(len) => Err(invalid(
                numbers,
                format!(
                    "has {given} elements, but the output has {len}; pass each segment's start, and then the last one's end"
                ),
            )),
            (Division::Segments, None) if given == 0 => Err(invalid(
                numbers,
                "is empty; pass each segment's start, and then the last one's end".into(),
            )),
            (Division::Runs, _) if given as u64 != self.items() => Err(invalid(
                numbers,
                format!(
                    "has {given} elements, but the range has {} items; pass a key for each",
                    self.items()
                ),
            )),
            (Division::Runs, Some(len)) if run_keys.is_some_and(|keys| keys != len) => {
                Err(invalid(
                    "run_keys",
                    format!("must have as many elements as the output, which has {len}"),
                ))
            }
            _ => Ok(()),
        }
    }

    /// The hidden words of a kernel that is built on a scan, without their addresses.
    pub(crate) fn plan(&self) -> Plan {
        let Parts { mut division, is_exclusive, number_bytes, .. } = self.parts;
        let (extent, number_bytes) = (self.bounds.region.extent, u64::from(number_bytes));
        let (mut row, mut parts) =
            (extent[LAST] as u64, count(&extent[..LAST]).unwrap_or(0) as u64);
        match division {
            Division::Segments => {
                let at = self.kernel.shape.params - Hidden::Numbers as usize;
                let offsets = self.operands.iter().find(|operand| operand.parameter == at);
                let span = &offsets.expect("segments have offsets").span;
                parts = (span.end - span.start) / number_bytes - 1;
            }
            // Columns without rows are as many empty parts.
            Division::Columns if self.items() == 0 => {
                (division, parts, row) = (Division::Rows, row, 0)
            }
            _ => {}
        }
        Plan {
            division,
            is_exclusive: is_exclusive.into(),
            number_bytes,
            row,
            parts,
            span: self.closed_span().unwrap_or(1),
            ..Plan::default()
        }
    }

    /// The place of the output among the parameters.
    pub(crate) fn output_parameter(&self) -> usize {
        self.kernel.shape.params - Hidden::Output as usize
    }

    /// The steps of the pass that comes before its strips; `None` if it needs none.
    pub(crate) fn opening_steps(&self) -> Option<u64> {
        let checks = || (self.plan().parts + 1).div_ceil(OFFSETS_IN_A_STEP as u64);
        match self.parts.division {
            Division::Segments => Some(self.unit_count() + 1 + checks()),
            _ => self.has_empty_parts().then(checks),
        }
    }

    /// Whether it has no items, but has results to write or offsets to check.
    #[inline]
    pub(crate) fn has_empty_parts(&self) -> bool {
        match (self.parts.division, self.kernel.kind) {
            (Division::Whole | Division::Runs, _) => false,
            (Division::Rows, Kind::Scan(KernelKind::Scan)) => false,
            _ => self.items() == 0,
        }
    }

    /// Whether its strips need the total of those before them. A reduction by rows or segments does not.
    pub(crate) fn looks_back(&self) -> bool {
        self.kernel.kind.in_abi() != KernelKind::ReduceBy || self.parts.division == Division::Runs
    }

    /// In a reduction by rows, the fewest strips that hold whole rows, if one warp can take that many.
    /// Results depend on this, so it must never change.
    fn closed_span(&self) -> Option<u64> {
        // A warp takes its strips in turn, which is slower than the fix-up unless there are many warps.
        const MANY_STRIPS: u64 = 4096;
        let strip = self.kernel.shape.strip.filter(|_| !self.looks_back())?.items() as u64;
        let row = Some(self.bounds.region.extent[LAST] as u64).filter(|&row| row > 0)?;
        let span = row >> (row | strip).trailing_zeros();
        let most = if self.items() / strip >= MANY_STRIPS { 4 } else { 1 };
        (self.parts.division == Division::Rows && span <= most).then_some(span)
    }

    /// The scratch memory for the edges of a reduction's strips, if its rows or segments may cross them.
    pub(crate) fn edges_bytes(&self) -> Option<u64> {
        let (strip, count) = (self.kernel.shape.strip?, self.unit_count());
        let may_cross = !self.looks_back() && self.closed_span().is_none() && count > 1;
        may_cross.then(|| count.saturating_mul(strip.edges_bytes() as u64))
    }

    /// The items of a span of strips, or of a band of rows.
    pub(super) fn scan_unit(&self) -> u64 {
        match (self.parts.division, self.kernel.shape.strip) {
            (Division::Columns, _) if self.items() > 0 => (band_rows(self.items()) as u64)
                .saturating_mul(self.bounds.region.extent[LAST] as u64),
            (_, strip) => {
                strip.map_or(1, |strip| strip.items() as u64 * self.closed_span().unwrap_or(1))
            }
        }
    }
}

/// Puts a plan among a job's words, of which it is the last.
pub(crate) fn write_plan(words: &mut [u64], plan: &Plan) {
    let (bytes, plan) = (bytemuck::cast_slice_mut::<u64, u8>(words), bytemuck::bytes_of(plan));
    let first = bytes.len() - plan.len();
    bytes[first..].copy_from_slice(plan);
}
