//! A kernel's entry points, and how the loop of each walks a range.

use super::{AXES, Shape};

/// What a kernel does with its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelKind {
    /// One thread runs each item.
    Map,
    /// One thread runs each item, and the values that they return are combined.
    Reduce,
    /// Part of a warp, a warp or a block runs each item.
    Team,
    /// Each item's value is combined with those before it.
    Scan,
    /// The values that items give are listed in order.
    Select,
    /// The values of each part of the range are combined.
    ReduceBy,
}

named! {
    /// An entry point of a kernel's module.
    ///
    /// Each but the last three takes the address of a fault record, an address for each of the kernel's
    /// parameters, and one array of words: a `Header`, then each parameter's own.
    enum Entry, macro __entry_name {
        /// Accesses of one element, which need no more than the element's alignment.
        Scalar = "scalar",
        /// The same, with several items' loads in flight.
        Unrolled = "unrolled",
        /// Accesses of up to 16 bytes.
        Wide = "wide",
        /// The same, with several packs' loads in flight.
        WideUnrolled = "wide_unrolled",
        /// For a range with steps, and for gaps between rows in a kernel without an `Index`.
        Pitched = "pitched",
        /// A wide map in which each block adds to its own copy of the atomics, in shared memory.
        SharedAtomics = "shared_atomics",
        /// As `Scalar`, with blocks that cover a rectangle of the range.
        Shaped = "shaped",
        /// The same, with an item from each of four rows for each thread.
        Patch = "patch",
        /// The same, with a wide pack from each of those rows.
        WidePatch = "wide_patch",
        /// As `Patch`, in each of two planes.
        DeepPatch = "deep_patch",
        /// The code of `Block`, `Shaped` or else `Scalar`, which the driver compiles with more registers.
        Pipelined = "pipelined",
        /// Each team is four threads of a warp.
        Quad = "quad",
        /// Each team is eight threads of a warp.
        Octet = "octet",
        /// Each team is a warp.
        Warp = "warp",
        /// Each team is a block.
        Block = "block",
        /// Each thread folds a band of rows of one column.
        Columns = "columns",
        /// Runs no body. It checks the offsets of segments, finds those of each strip, and gives empty
        /// segments their results.
        Offsets = "offsets",
        /// Runs no body. It gives their results to the rows or segments that cross the edges of strips.
        FixUp = "fix_up",
        /// Zeroes the words of a look-back. Unlike the driver's fill, it overlaps the launch of the kernels
        /// before and after it. It takes the addresses of a fault record and of the words, and their number.
        Clear = "clear",
        /// A reduction's later levels. It takes the addresses of a fault record, of the partial
        /// results and of their folds, and then how many partial results there are.
        Fold = "fold",
        /// The later levels of `Columns`. It takes the same addresses, and then the rows and the columns
        /// of partial results.
        FoldColumns = "fold_columns",
    }
}

/// How an entry's loop walks a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// How many of the region's axes it walks, from the last. The others must have extent 1.
    pub axes: usize,
    /// Neighbouring items in a pack.
    pub lanes: usize,
    /// Packs that a thread loads before it runs the body on any.
    pub in_flight: usize,
    /// Whether a pack moves in accesses of [`access_bytes`](super::access_bytes), to which the host
    /// must then align every [such](super::is_aligned) argument.
    pub is_wide: bool,
    /// If its blocks have a shape, the planes and rows from which a thread takes its packs.
    pub patch: Option<[usize; 2]>,
    /// Whether it follows the region's steps. Otherwise they must be 1.
    pub takes_steps: bool,
}

impl Geometry {
    /// One item at a time, along one axis.
    pub const SINGLE: Self = Self::narrow(1, 1, 1);

    const fn narrow(axes: usize, lanes: usize, in_flight: usize) -> Self {
        Self { axes, lanes, in_flight, is_wide: false, patch: None, takes_steps: false }
    }

    const fn wide(axes: usize, lanes: usize, in_flight: usize) -> Self {
        Self { is_wide: true, ..Self::narrow(axes, lanes, in_flight) }
    }

    const fn with_steps(self) -> Self {
        Self { takes_steps: true, ..self }
    }

    const fn in_patches(self, planes: usize, rows: usize) -> Self {
        Self { in_flight: planes * rows, patch: Some([planes, rows]), ..self }
    }

    /// The same, with no more items in flight than a lane's run has.
    const fn within(self, shape: &Shape) -> Self {
        let run = if let Some(strip) = shape.strip { strip.run() } else { 1 };
        let lanes = if self.lanes < run { self.lanes } else { run };
        let in_flight = if self.in_flight < run / lanes { self.in_flight } else { run / lanes };
        Self { lanes, in_flight, ..self }
    }

    /// The rows of a patch; 1 if there is none.
    pub const fn patch_rows(&self) -> usize {
        if let Some([_, rows]) = self.patch { rows } else { 1 }
    }
}

/// Packs in flight in a reduction over one axis.
pub const REDUCTION_IN_FLIGHT: usize = 4;

impl Entry {
    /// Its geometry in a kernel of this kind and shape, or `None` if the kernel has no such entry.
    ///
    /// The build may still leave out an entry that is not worth compiling. The manifest lists those
    /// that it kept.
    #[inline]
    pub const fn geometry(self, kind: KernelKind, shape: &Shape) -> Option<Geometry> {
        use KernelKind::{Map, Reduce, ReduceBy, Scan, Select, Team};
        let (axes, lanes) = (shape.axes(), shape.lanes);
        // A block's shape matters only if its items can read each other's neighbours.
        let has_neighbours = axes > 1 && (shape.reads_whole || shape.has_cells);
        // Loads of cells are never shared between items, since one may write them.
        let shares_loads = axes > 1 && shape.reads_whole;
        Some(match (kind, self) {
            (Map, Self::Scalar) => Geometry::narrow(axes, 1, 1),
            (Map, Self::Unrolled) => Geometry::narrow(axes, 1, 4),
            (Map, Self::Wide) if shape.wide => Geometry::wide(axes, lanes, 1),
            (Map, Self::WideUnrolled) if shape.wide && lanes <= 8 => Geometry::wide(axes, lanes, 2),
            (Map, Self::Pitched) if shape.rank > 0 => Geometry::narrow(axes, 1, 1).with_steps(),
            (Map, Self::Pitched) if shape.per_index => Geometry::narrow(AXES, 1, 2).with_steps(),
            (Map, Self::SharedAtomics) if shape.lone_atomics.is_some() => {
                Geometry::wide(axes, lanes, 1)
            }
            (Map, Self::Shaped | Self::Pipelined) if has_neighbours => {
                Geometry::narrow(axes, 1, 1).in_patches(1, 1)
            }
            (Map, Self::Pipelined) => Geometry::narrow(axes, 1, 1),
            (Map, Self::Patch) if shares_loads => Geometry::narrow(axes, 1, 1).in_patches(1, 4),
            (Map, Self::WidePatch) if shares_loads && matches!(lanes, 2 | 4) => {
                Geometry::wide(axes, lanes, 1).in_patches(1, 4)
            }
            (Map, Self::DeepPatch) if shares_loads && axes >= 3 => {
                Geometry::narrow(axes, 1, 1).in_patches(2, 4)
            }

            // The lanes fix the order of folding, so all of a reduction's loops have the same.
            (Reduce, Self::Scalar) if axes == 1 => Geometry::narrow(1, lanes, REDUCTION_IN_FLIGHT),
            (Reduce, Self::Scalar) => Geometry::narrow(axes, lanes, 1),
            (Reduce, Self::Wide) if shape.wide && axes == 1 => {
                Geometry::wide(1, lanes, REDUCTION_IN_FLIGHT)
            }
            (Reduce, Self::Pitched) => Geometry::narrow(AXES, lanes, 1).with_steps(),
            (Reduce, Self::Fold) => Geometry::SINGLE,

            (Team, Self::Quad | Self::Octet | Self::Warp | Self::Block | Self::Pipelined) => {
                Geometry::narrow(if shape.rank == 0 { AXES } else { axes }, 1, 1).with_steps()
            }

            (Scan | Select | ReduceBy, Self::Scalar) => Geometry::narrow(axes, 1, 8).within(shape),
            (Scan | Select | ReduceBy, Self::Wide) if shape.wide => {
                Geometry::wide(axes, lanes, 4).within(shape)
            }
            (Scan | Select | ReduceBy, Self::Pitched) => {
                Geometry::narrow(AXES, 1, 2).with_steps().within(shape)
            }
            (ReduceBy, Self::Columns) => Geometry::narrow(AXES, 1, 8).with_steps().within(shape),
            (Scan | Select | ReduceBy, Self::Clear)
            | (Scan | ReduceBy, Self::Offsets)
            | (ReduceBy, Self::FixUp | Self::FoldColumns) => Geometry::SINGLE,
            _ => return None,
        })
    }

    /// Whether it runs no body. Every choice of a kernel that has it uses it.
    pub const fn is_helper(self) -> bool {
        matches!(self, Self::Offsets | Self::FixUp | Self::Clear | Self::Fold | Self::FoldColumns)
    }

    /// Whether it gives a thread several rows, so that their bodies can share loads.
    pub const fn shares_loads(self) -> bool {
        matches!(self, Self::Patch | Self::WidePatch | Self::DeepPatch)
    }

    /// Whether it has several copies of the body only to be faster than another entry.
    pub const fn repeats_body(self) -> bool {
        matches!(self, Self::Unrolled | Self::Wide | Self::WideUnrolled) || self.shares_loads()
    }

    /// The threads in each of its teams, if those are a warp or a part of one.
    #[inline]
    pub const fn team_threads(self) -> Option<u32> {
        match self {
            Self::Quad => Some(4),
            Self::Octet => Some(8),
            Self::Warp => Some(32),
            _ => None,
        }
    }

    /// Whether a kernel of this kind and shape has it.
    #[inline]
    pub const fn exists(self, kind: KernelKind, shape: &Shape) -> bool {
        self.geometry(kind, shape).is_some()
    }
}
