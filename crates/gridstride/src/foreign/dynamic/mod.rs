//! Buffers and launches whose types are known only at run time, for the C interface.

#![allow(missing_docs, reason = "hidden from users")]

mod bytes;
mod call;
mod loops;
mod machine;
mod workspace;

pub use self::bytes::Bytes;
pub use self::call::Call;
pub use self::loops::{LoopOptions, Repeat, context_id, launch_loop};
pub use self::machine::{
    borrow_from_gpu, context_gpu, default_gpu, gpu_count, is_exclusive_managed, is_gpu_only,
    is_on_gpu, is_serial, queue_and_wait, requested_threads, share, wait_for_all, wait_for_own,
};
pub use self::workspace::Workspace;
pub use crate::host::profiler;
pub use crate::job::Memory;
pub use crate::job::dynamic::{Argument, Cutting};
