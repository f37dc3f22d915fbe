//! What the host and the loops agree on for the kernels that are built on a scan: scans, selections and
//! reductions by part.

use bytemuck::NoUninit;

const LANES: usize = 32;

/// One dispatch covers at most two to this power of strips, so that it counts them in 32 bits and its
/// scratch memory stays small.
pub const DISPATCH_BITS: usize = 20;

/// How a range is cut into parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit)]
#[repr(u32)]
pub enum Division {
    /// It is not.
    #[default]
    Whole,
    Rows,
    /// At the offsets in a list.
    Segments,
    /// Where neighbouring keys differ.
    Runs,
    Columns,
}

/// The words of a kernel's last parameter, which the caller never sees. Addresses are the device's.
#[derive(Clone, Copy, Debug, Default, NoUninit)]
#[repr(C)]
pub struct Plan {
    pub division: Division,
    /// 1 if a scan leaves each item's own value out.
    pub is_exclusive: u32,
    /// The bytes of an offset or a key.
    pub number_bytes: u64,
    /// Items in a row of the range.
    pub row: u64,
    /// How many rows or segments there are.
    pub parts: u64,
    /// The launch's fault record.
    pub record: u64,
    /// Where the total or the count goes; 0 for nowhere.
    pub result: u64,
    /// Scratch memory: the totals that earlier dispatches have left, one for each bit of a strip's number.
    pub carries: u64,
    /// For segments, the number of the first offset past the start of each strip, and of one more strip.
    pub firsts: u64,
    /// A counter that hands out tiles, and then the words in which they publish their totals; all zero.
    pub tiles: u64,
    /// In a reduction by rows or segments, how many strips a warp takes in turn.
    pub span: u64,
    /// Where each strip leaves its pieces of the parts that cross its edges; 0 if no part crosses a span's.
    pub edges: u64,
}

/// The items that one warp scans, and how their values lie in its shared memory.
///
/// Each lane has a run of neighbouring items. After the runs come the notes that scanning them leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strip {
    /// The size of a value.
    size: usize,
    align: usize,
}

impl Strip {
    pub const fn of(size: usize, align: usize) -> Self {
        assert!(align <= 64, "a kernel's values may be aligned to at most 64 bytes");
        Self { size, align: if align < 16 { 16 } else { align } }
    }

    /// Items in a lane's run. Results depend on this, so it must never change.
    pub const fn run(&self) -> usize {
        match self.size {
            0..=4 => 32,
            // Rust-CUDA counts the bits of a 64-bit integer wrongly.
            5..=128 => 1 << (128 / self.size as u32).ilog2(),
            _ => 1,
        }
    }

    pub const fn items(&self) -> usize {
        LANES * self.run()
    }

    /// Bytes from one run to the next. An odd multiple of 16 puts neighbouring lanes on different banks.
    pub const fn pitch(&self) -> usize {
        ((self.run() * self.size).div_ceil(self.align) | 1) * self.align
    }

    /// Where each lane's mask of the items that end a part is, and then how many ends precede its run.
    pub const fn masks(&self) -> usize {
        LANES * self.pitch()
    }

    /// Where the place of the strip's first end is.
    pub const fn first_end(&self) -> usize {
        self.masks() + 2 * LANES * 4
    }

    /// Where the fold of all of its items is.
    pub const fn last(&self) -> usize {
        self.first_end() + self.align
    }

    pub const fn bytes(&self) -> usize {
        (self.last() + self.size).next_multiple_of(self.align)
    }

    /// Room for a value with a count of ends.
    pub const fn total_bytes(&self) -> usize {
        (self.size + 8).next_multiple_of(self.align)
    }

    /// Room for a strip's edges: two values and a part's number.
    pub const fn edges_bytes(&self) -> usize {
        (2 * self.size + 8).next_multiple_of(self.align)
    }

    /// The shared memory of a block: its warps' strips, their totals, the totals of earlier tiles, and
    /// its tile's number.
    pub const fn block_bytes(&self, warps: usize) -> usize {
        warps * (self.bytes() + self.total_bytes()) + DISPATCH_BITS * self.total_bytes() + 4
    }

    /// The 64-bit words in which a tile publishes its total, with or without a count.
    pub const fn published_words(&self, has_count: bool) -> usize {
        self.size.div_ceil(4) + has_count as usize
    }
}

/// The rows of a band, whose items one thread folds for each column. Results depend on this and on
/// [`COLUMN_FOLD`], so they must never change.
#[inline]
pub fn band_rows(items: u64) -> usize {
    (items >> 18).clamp(8, 256) as usize
}

/// The offsets that one step of the opening pass checks.
pub const OFFSETS_IN_A_STEP: usize = 4;

/// The edges that one block joins in a dispatch of the fix-up.
pub const FIX_UP_WIDTH: usize = 1024;

/// Bands' results that fold into one at each later level.
pub const COLUMN_FOLD: usize = 32;
