//! The C interface of gridstride, on which its C++ headers are built.
//!
//! Rust code needs only [`export!`], which makes a crate's kernels callable from C and C++. CMake builds
//! the libraries: see `docs/cpp.md`. They are for Linux.

#![cfg(target_os = "linux")]

mod addresses;
#[cfg(feature = "algorithms")]
mod algorithms;
mod binary;
mod buffer;
mod device;
mod export;
mod frozen;
mod header;
mod launch;
mod loops;
mod managed;
mod migration;
mod parts;
mod profiler;
mod repeats;
mod runtime;
mod scratch;
mod status;
mod threads;

/// What [`export!`] uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use std::sync::LazyLock;

    pub use gridstride::CompiledFor;

    pub use crate::export::{Exports, Field, Struct};
}
