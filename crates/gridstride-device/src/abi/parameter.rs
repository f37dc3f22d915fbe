//! What each kind of parameter is sent as, and what a kernel may do with it.

use super::{AXES, Axes, LAST, Plan};

/// What a parameter is for. Each variant says which words the host sends for it, besides an
/// address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Role {
    /// A value. Its words are its bytes.
    Value,
    /// The item's index. It has no words.
    Index,
    /// An input's element for each index. Its words are the strides of all axes but the last.
    Element,
    /// An output's element for each index, with the same words.
    ElementMut,
    /// A whole input, as a slice. Its word is the length.
    Whole,
    /// A whole input with a shape. Its words are a [`Extents`].
    View,
    /// A whole buffer of atomics. Its word is the length.
    Atomics,
    /// An output's piece for each index. Its words are a [`PieceGrid`].
    Piece,
    /// The threads that share the item. It has no words.
    Team,
    /// A team's scratch space. Its words are its offset in bytes among the team's tiles, then its
    /// extents.
    Tile,
    /// As `ElementMut`, but the body finds it zeroed.
    WriteOnly,
    /// An input's piece for each index. Its words are a [`PieceGrid`].
    InputPiece,
    /// Atomics with a shape. Its words are a [`Extents`].
    AtomicView,
    /// Elements that every item may read and write. Its words are a [`Extents`], and then for the CPU's
    /// loop 0 or the address of a `&dyn Watch`.
    Cells,
    /// A tile of constant shape, whose layout's size is that of all its elements. Its word is its offset.
    FixedTile,
    /// Counters that items only add to. Its words are the length, and where a private copy is; 0 for none.
    /// On the CPU that is an address. On the GPU its low half is one more than an offset in shared memory,
    /// and its high half how many counters each bin has there, a power of two.
    Bins,
    /// A scan's result for each index, which the loop writes. Its words are as for `Element`.
    Scanned,
    /// A whole output that the loop writes. Its word is the length.
    List,
    /// Its words are a [`Plan`], and its layout is that of the values that are scanned.
    Plan,
}

/// What a kernel may do to the memory that its caller passes for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The parameter has no such memory.
    None,
    Read,
    ReadWrite,
}

impl Role {
    #[inline]
    pub const fn access(self) -> Access {
        match self {
            // A tile is the team's own scratch space.
            Self::Value | Self::Index | Self::Team | Self::Tile | Self::FixedTile => Access::None,
            Self::Plan => Access::None,
            Self::Element | Self::Whole | Self::View | Self::InputPiece => Access::Read,
            Self::ElementMut | Self::WriteOnly | Self::Piece => Access::ReadWrite,
            Self::Atomics | Self::AtomicView | Self::Cells | Self::Bins => Access::ReadWrite,
            Self::Scanned | Self::List => Access::ReadWrite,
        }
    }

    #[inline]
    pub const fn is_written(self) -> bool {
        matches!(self.access(), Access::ReadWrite)
    }

    /// Whether its memory has an element or a piece for each index, which only that item uses.
    #[inline]
    pub const fn is_per_index(self) -> bool {
        match self {
            Self::Element | Self::ElementMut | Self::WriteOnly | Self::Scanned => true,
            Self::Piece | Self::InputPiece => true,
            Self::Whole | Self::View | Self::Atomics | Self::AtomicView | Self::Cells => false,
            Self::Bins | Self::List | Self::Plan => false,
            Self::Value | Self::Index | Self::Team | Self::Tile | Self::FixedTile => false,
        }
    }

    /// Whether the caller gives an argument for it. The loop supplies the others.
    #[inline]
    pub const fn is_passed(self) -> bool {
        !matches!(self, Self::Index | Self::Team | Self::FixedTile | Self::Plan)
    }

    /// Whether the body indexes its memory with a position of its own rank.
    #[inline]
    pub const fn is_shaped(self) -> bool {
        matches!(self, Self::View | Self::AtomicView | Self::Cells)
    }
}

/// A parameter as one build sees it. The host's and the GPU's must agree.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub role: Role,
    pub rank: usize,
    pub size: usize,
    pub align: usize,
    /// Rust's name for the value or the element, from which the C++ header is made.
    #[cfg(not(target_arch = "nvptx64"))]
    pub type_name: fn() -> &'static str,
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }
}

impl Eq for Layout {}

impl Layout {
    pub const fn of<T>(role: Role, rank: usize) -> Self {
        Self {
            role,
            rank,
            size: size_of::<T>(),
            align: align_of::<T>(),
            #[cfg(not(target_arch = "nvptx64"))]
            type_name: core::any::type_name::<T>,
        }
    }

    /// Describes a reduction's result as if it were a parameter, so that the builds compare it too.
    pub const fn of_result<T>() -> Self {
        Self::of::<T>(Role::Value, 0)
    }

    /// How many words the host sends for it.
    pub const fn words(&self) -> usize {
        match self.role {
            Role::Value => self.size.div_ceil(8),
            Role::Index | Role::Team => 0,
            Role::Whole | Role::Atomics | Role::FixedTile | Role::List => 1,
            Role::Bins => 2,
            Role::Plan => size_of::<Plan>() / 8,
            Role::Element | Role::ElementMut | Role::WriteOnly | Role::Scanned => LAST,
            Role::Tile => 1 + AXES,
            Role::View | Role::AtomicView => size_of::<Extents>() / 8,
            Role::Cells => size_of::<Extents>() / 8 + 1,
            Role::Piece | Role::InputPiece => size_of::<PieceGrid>() / 8,
        }
    }

    pub const fn is_element(&self) -> bool {
        matches!(self.role, Role::Element | Role::ElementMut | Role::WriteOnly | Role::Scanned)
    }

    /// One number, for the PTX to carry: from the top, size, alignment, rank and role.
    pub const fn fingerprint(&self) -> u64 {
        (self.size as u64) << 24
            | (self.align.trailing_zeros() as u64) << 16
            | (self.rank as u64) << 8
            | self.role as u64
    }

    /// The size and the alignment in a [`fingerprint`](Self::fingerprint).
    pub const fn size_and_align_in(fingerprint: u64) -> (u64, u64) {
        (fingerprint >> 24, 1 << (fingerprint >> 16 & 63))
    }
}

/// Where the elements of data with a shape lie.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Extents {
    pub shape: Axes,
    /// Elements from one to the next, along each axis but the last.
    pub strides: [usize; LAST],
}

/// How data is cut into disjoint pieces, one for each index: chunks, rows, columns or blocks.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PieceGrid {
    /// Elements from one piece to the next, along each axis of the range.
    pub strides: Axes,
    /// The rows and columns of a full piece.
    pub piece: [usize; 2],
    /// The rows and columns of the whole. A piece that would reach past them is cut short.
    pub edge: [usize; 2],
    /// Elements from one row of a piece to the next.
    pub pitch: usize,
}
