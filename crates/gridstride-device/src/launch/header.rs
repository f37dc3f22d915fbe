//! The part of a range that one launch covers.

use bytemuck::{Pod, Zeroable};

use crate::abi::{AXES, Axes, LAST};

/// Threads in a warp.
pub const WARP: u32 = 32;

/// The most items in one launch of a map or a team kernel. The host splits larger ranges, so that
/// the loops count in 32 bits.
pub const MOST_ITEMS: u64 = 1 << 30;

/// CUDA's `threadIdx.x`, `blockIdx.x`, `blockDim.x` and `gridDim.x`.
#[derive(Clone, Copy, Debug)]
pub struct Thread {
    pub index: u32,
    pub block: u32,
    pub block_size: u32,
    pub blocks: u32,
}

impl Thread {
    #[inline(always)]
    pub fn lane(self) -> u32 {
        self.index % WARP
    }

    /// Its warp's number in the block.
    #[inline(always)]
    pub fn warp(self) -> u32 {
        self.index / WARP
    }

    /// The block's whole warps.
    #[inline(always)]
    pub fn warps(self) -> u32 {
        self.block_size / WARP
    }
}

/// Divides numbers below 2^31 by multiplying with a reciprocal.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Divisor {
    divisor: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    /// `divisor` is between 1 and 2^31.
    #[inline]
    pub fn new(divisor: u32) -> Self {
        let shift = divisor.next_power_of_two().trailing_zeros();
        let excess = (1u64 << shift) - u64::from(divisor);
        let multiplier = if excess == 0 { 0 } else { ((excess << 32) / u64::from(divisor)) as u32 };
        Self { divisor, multiplier: multiplier + 1, shift }
    }

    /// The quotient and the remainder.
    #[inline(always)]
    pub fn divide(self, number: u32) -> (u32, u32) {
        let high = ((u64::from(number) * u64::from(self.multiplier)) >> 32) as u32;
        let quotient = (high + number) >> self.shift;
        (quotient, number - quotient * self.divisor)
    }
}

/// A box of indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Region {
    pub origin: Axes,
    /// Items along each axis.
    pub extent: Axes,
    /// How much the index grows from one item to the next.
    pub step: Axes,
}

impl Region {
    /// Every index of a box.
    #[inline(always)]
    pub const fn new(origin: Axes, extent: Axes) -> Self {
        Self { origin, extent, step: [1; AXES] }
    }

    /// How many indices it holds. The host has checked that this does not overflow.
    #[inline(always)]
    pub fn items(&self) -> u64 {
        (self.rows() * self.extent[LAST]) as u64
    }

    /// The rows of all its planes.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.extent[0] * self.extent[1] * self.extent[2]
    }

    #[inline(always)]
    pub fn has_steps(&self) -> bool {
        self.step != [1; AXES]
    }

    /// The position, in items from the origin, of the item that is `flat` in row-major order.
    #[inline(always)]
    pub fn position(&self, flat: usize) -> Axes {
        self.position_among::<AXES>(flat)
    }

    /// The same in a region of at most `D` axes.
    #[inline(always)]
    pub(crate) fn position_among<const D: usize>(&self, flat: usize) -> Axes {
        let [_, planes, rows, cols] = self.extent.map(|extent| extent.max(1));
        if flat < cols {
            return [0, 0, 0, flat];
        }
        let (line, col) = (flat / cols, flat % cols);
        let (plane, row) =
            if D <= 2 || line < rows { (0, line) } else { (line / rows, line % rows) };
        if D <= 3 || plane < planes {
            return [0, plane, row, col];
        }
        [plane / planes, plane % planes, row, col]
    }

    /// The largest box of at most `most` items that starts at item `flat` and is a run of items in
    /// row-major order.
    #[inline]
    pub fn run_from(&self, flat: u64, most: u64) -> Self {
        if flat == 0 && most >= self.items() {
            return *self;
        }
        let start = self.position(flat as usize);
        let mut extent = [1; AXES];
        let mut room = most as usize;
        for axis in (0..AXES).rev() {
            extent[axis] = room.min(self.extent[axis] - start[axis]);
            if extent[axis] < self.extent[axis] {
                break;
            }
            room /= extent[axis];
        }
        let origin = core::array::from_fn(|axis| self.origin[axis] + start[axis] * self.step[axis]);
        Self { origin, extent, step: self.step }
    }
}

/// How a GPU map cuts a region's rows into packs of neighbouring items.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Packs {
    /// Packs in a row.
    pub per_row: Divisor,
    /// Rows in a plane.
    pub rows: Divisor,
    /// Planes in a volume.
    pub planes: Divisor,
    /// Packs in the region.
    pub count: u32,
    /// Items of padding before each row, so that packs fall on aligned addresses. They are never
    /// run.
    pub lead: u32,
    /// The first pack of a row that has no padding, and how many such packs the row has.
    pub first_full: u32,
    pub full: u32,
    /// For a launch that runs backwards, the first pack of the last batch; otherwise 0. A reduction,
    /// also one by rows or segments, runs backwards if this is not 0.
    pub backward_from: u32,
    /// For blocks with a shape, the base-2 logarithms of their columns and rows of threads.
    shape: [u32; 2],
}

impl Packs {
    /// `region` has between 1 and [`MOST_ITEMS`] items, and `lanes` is a power of two.
    #[inline]
    pub fn new(region: &Region, lanes: u32, lead: u32) -> Self {
        let [volumes, planes, rows, cols] = region.extent.map(|extent| extent as u32);
        let whole_packs = |items: u32| items >> lanes.trailing_zeros();
        let mut per_row = whole_packs(lead + cols + lanes - 1);
        if region.rows() > 1 && per_row >= 8 * WARP {
            // Long rows each start a new warp, which keeps warps on cache lines.
            per_row = per_row.next_multiple_of(WARP);
        }
        let first_full = whole_packs(lead + lanes - 1);
        Self {
            per_row: Divisor::new(per_row),
            rows: Divisor::new(rows),
            planes: Divisor::new(planes),
            count: volumes * planes * rows * per_row,
            lead,
            first_full,
            full: whole_packs(lead + cols).saturating_sub(first_full),
            backward_from: 0,
            shape: [0; 2],
        }
    }

    /// The same for a loop in which each thread takes a pack from each of a `patch` of planes and rows.
    /// Here a row stands for a patch's rows, and a pack for a thread's packs.
    ///
    /// Each 256 of them in turn cover a rectangle `width` wide, which is a power of two. It is smaller
    /// where more than an eighth of the threads would lie outside the region.
    #[inline]
    pub fn in_patches(
        region: &Region,
        lanes: u32,
        lead: u32,
        patch: [usize; 2],
        width: u32,
    ) -> Self {
        const RECTANGLE: u32 = 256;
        let fitting = |most: u32, len: u32| {
            let sides = core::iter::successors(Some(most), |side| Some(side / 2));
            sides
                .take_while(|&side| side > 1)
                .find(|&side| len.next_multiple_of(side) - len <= len / 8)
                .unwrap_or(1)
        };
        let [planes, rows] =
            [0, 1].map(|axis| region.extent[1 + axis].div_ceil(patch[axis]) as u32);
        let lines = region.extent[0] as u32 * planes * rows;
        let per_row = (lead + region.extent[LAST] as u32).div_ceil(lanes);
        let width = fitting(width.min(RECTANGLE), per_row);
        let height = fitting(RECTANGLE / width, lines);
        let per_row = per_row.next_multiple_of(width);
        Self {
            per_row: Divisor::new(per_row),
            rows: Divisor::new(rows),
            planes: Divisor::new(planes),
            count: lines.next_multiple_of(height) * per_row,
            shape: [width, height].map(u32::trailing_zeros),
            ..Self::new(region, lanes, lead)
        }
    }

    /// Makes a map run backwards. `batch` is the packs that one block takes in a step.
    pub fn turn(&mut self, batch: u32) {
        self.backward_from = (self.count - 1) / batch * batch;
    }

    /// A pack's volume, plane and row, and its number within the row.
    #[inline(always)]
    pub(crate) fn locate<const D: usize>(&self, pack: u32) -> Axes<u32> {
        if D == 1 {
            return [0, 0, 0, pack];
        }
        let (line, within) = self.per_row.divide(pack);
        self.in_line::<D>(line, within)
    }

    #[inline(always)]
    fn in_line<const D: usize>(&self, line: u32, within: u32) -> Axes<u32> {
        let (plane, row) = if D == 2 { (0, line) } else { self.rows.divide(line) };
        let (volume, plane) = if D <= 3 { (0, plane) } else { self.planes.divide(plane) };
        [volume, plane, row, within]
    }

    /// The same for packs that are [in patches](Self::in_patches). Some lie past the region's end.
    #[inline(always)]
    pub(crate) fn locate_patch<const D: usize>(&self, pack: u32) -> Axes<u32> {
        // From the lowest bits up, the number holds a column and a row within a rectangle, and which that is.
        let [width, height] = self.shape;
        let low_bits = |number: u32, count: u32| number & !(u32::MAX << count);
        let in_top_rows = pack >> width >> height << width | low_bits(pack, width);
        let (band, within) = self.per_row.divide(in_top_rows);
        let line = band << height | low_bits(pack >> width, height);
        self.in_line::<D>(line, within)
    }
}

/// What a loop needs to know besides the kernel's own arguments.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub region: Region,
    pub packs: Packs,
    /// The part of the region to run: strips for a reduction, items for any other CPU loop.
    pub first: u64,
    pub end: u64,
    /// The address of a reduction's partial results, one for each strip.
    pub partials: u64,
    /// The index that a reduction sees for the first item, and how much it grows with each.
    pub first_index: u64,
    pub index_step: u64,
    /// Packs that each lane folds in one strip of a reduction.
    pub steps: u32,
    /// Bytes of tiles for one team.
    pub team_bytes: u32,
}

impl Header {
    pub const WORDS: usize = size_of::<Self>() / 8;

    /// The index that a reduction sees for the item with this number.
    #[inline(always)]
    pub(crate) fn index_of(&self, item: usize) -> usize {
        self.first_index as usize + item * self.index_step as usize
    }
}
