//! The contract between a kernel's GPU code, the build that finishes its PTX, and the host that
//! launches it: which entries it has, what their parameters are, and what its notes say.

/// Defines an enum whose variants have names in PTX, and a macro that gives a variant's name as a
/// literal, which is what `asm!` and `export_name` need.
macro_rules! named {
    (
        $(#[$attribute:meta])*
        enum $enum:ident, macro $macro:ident {
            $($(#[$doc:meta])* $variant:ident = $name:literal,)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $enum {
            $($(#[$doc])* $variant,)*
        }

        impl $enum {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How PTX spells it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The variant that has this [`name`](Self::name).
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|own| own.name() == name)
            }
        }

        #[doc(hidden)]
        #[macro_export]
        macro_rules! $macro {
            $(($variant) => { $name };)*
        }
    };
}

mod axes;
mod entry;
#[macro_use]
mod notes;
mod parameter;
mod scan;
mod shape;
mod tree;

pub use axes::{AXES, Axes, LAST, last_axes, padded};
pub use entry::{Entry, Geometry, KernelKind, REDUCTION_IN_FLIGHT};
pub use notes::{MANIFEST_VERSION, Marker, PLACE_PREFIX, Topic};
pub use parameter::{Access, Extents, Layout, PieceGrid, Role};
pub use scan::{
    COLUMN_FOLD, DISPATCH_BITS, Division, FIX_UP_WIDTH, OFFSETS_IN_A_STEP, Plan, Strip, band_rows,
};
pub use shape::{Shape, Slot, access_bytes, is_aligned, is_held, whole_alignment};
pub use tree::Tree;
