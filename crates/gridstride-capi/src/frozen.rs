//! The layouts of the C structs that callers fill in, as released.
//!
//! A program compiled with an older header may load a newer library, and none of these structs
//! carries a size or a version. So no field may be added, moved or given another type: a new setting
//! needs a new struct and a new function.

#![cfg(target_pointer_width = "64")]

use std::ffi::{c_char, c_void};

use crate::buffer::{Buffer, Span};
use crate::export::Kernel;
use crate::launch::{Argument, Call, Range};
use crate::loops::{Loop, LoopDetails};

/// Asserts a struct's size in bytes, and each field's offset and type.
macro_rules! frozen {
    ($name:ident, $size:literal, { $($offset:literal => $field:ident: $type:ty,)* }) => {
        const _: () = {
            assert!(size_of::<$name>() == $size && align_of::<$name>() == 8);
            $(assert!(std::mem::offset_of!($name, $field) == $offset);)*
            // Building the struct also catches a new field that would fit into its padding.
            let _ = |$($field: $type),*| $name { $($field),* };
        };
    };
}

frozen!(Span, 40, {
    0 => buffer: *const Buffer,
    8 => first: i64,
    16 => host: *const c_void,
    24 => len: i64,
    32 => element_bytes: usize,
});

frozen!(Argument, 96, {
    0 => kind: u32,
    4 => rank: u32,
    8 => span: Span,
    48 => shape: [i64; 3],
    72 => pitch: i64,
    80 => piece: [i64; 2],
});

frozen!(Range, 56, {
    0 => rank: u32,
    4 => is_bounds: bool,
    8 => start: [i64; 3],
    32 => end: [i64; 3],
});

frozen!(Call, 112, {
    0 => kernel: *const Kernel,
    8 => arguments: *const Argument,
    16 => argument_count: usize,
    24 => range: Range,
    80 => block: i32,
    84 => grid: i32,
    88 => store_in: *const Span,
    96 => has_stream: bool,
    104 => stream: *mut c_void,
});

frozen!(Loop, 80, {
    0 => name: *const c_char,
    8 => symbol: *const c_void,
    16 => scalar: *mut c_void,
    24 => unrolled: *mut c_void,
    32 => unrolled_items: u32,
    36 => is_thread_per_item: bool,
    40 => block: i32,
    48 => shared_bytes: i64,
    56 => shared_bytes_per_thread: i64,
    64 => items: i64,
    72 => stream: *mut c_void,
});

frozen!(LoopDetails, 24, {
    0 => scalar_items: u32,
    4 => has_managed_memory: bool,
    5 => is_dependent: bool,
    6 => is_untuned: bool,
    8 => shaped: *mut c_void,
    16 => shaped_width: *mut u32,
});
