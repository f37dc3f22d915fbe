//! Tuned launches of raw function handles, for the C++ header and the `cust` feature.

use std::alloc::Layout;
use std::ffi::c_void;

use super::dynamic::{LoopOptions, launch_loop};
use crate::backend::cuda::{DeviceMemory, ExternalStream};
use crate::error::Result;
use crate::handles::Explanation;
use crate::job::RawKernel;

/// Queues one of the kernel's functions on `stream`, in that stream's context, with a tuned choice.
///
/// A stream that is being captured gets the best choice so far, and no events. The thread's current
/// context is left as it was. With no items, nothing is launched. Tuning is saved now and then during
/// launches, by [`Stream::synchronize`](super::Stream::synchronize), and when the process exits.
///
/// # Errors
/// If no block fits, the grid cannot cover the items, or the driver refuses the launch.
///
/// # Safety
/// `stream` is a live `CUstream`, or a default stream of the current context, and the functions are
/// live in its context. `arguments` is as `cuLaunchKernel` takes it, and the launch is sound with each
/// function, at every block and grid that the kernel's description allows.
pub unsafe fn launch_raw(
    kernel: &RawKernel,
    stream: *mut c_void,
    arguments: *mut *mut c_void,
    items: u64,
) -> Result<()> {
    // SAFETY: the handles are live and of one context, the launch is sound at every shape, and the
    // default options claim nothing.
    unsafe { launch_loop(kernel, LoopOptions::default(), stream, arguments, items) }.map(drop)
}

/// Says what [`launch_raw`] would do, and launches nothing.
///
/// # Errors
/// If the launch would be refused.
///
/// # Safety
/// `stream` is a live `CUstream`, or a default stream of the current context, and the functions are
/// live in its context.
pub unsafe fn explain_raw(
    kernel: &RawKernel,
    stream: *mut c_void,
    items: u64,
) -> Result<Explanation> {
    kernel.check()?;
    // SAFETY: the stream is live.
    let stream = unsafe { ExternalStream::enter(stream)? };
    // SAFETY: the functions are live and of its context, and there are items.
    let gpu = (items > 0).then(|| unsafe { stream.explain(kernel, items) }).transpose()?;
    Ok(Explanation {
        kernel: kernel.name.into(),
        device: stream.device_name(),
        items,
        gpu,
        cpu_threads: None,
    })
}

/// Device memory for one stream's work. Dropping it frees it after what the stream holds by then.
#[derive(Debug)]
pub struct Scratch(DeviceMemory);

impl Scratch {
    /// # Errors
    /// If the GPU is full, or has no memory pools and the stream is being captured.
    ///
    /// # Safety
    /// `stream` is a live `CUstream`, or a default stream of the current context, and it outlives the
    /// result. The layout is not empty.
    pub unsafe fn new(stream: *mut c_void, layout: Layout) -> Result<Self> {
        // SAFETY: the stream is live.
        unsafe { ExternalStream::enter(stream) }?.allocate(layout).map(Self)
    }

    /// Its first byte, on the GPU.
    pub fn address(&self) -> u64 {
        self.0.address
    }
}

/// How a GPU's kernels stand to an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It is managed memory, which moves to the side that uses it.
    Managed,
    /// They can use whatever else is there.
    Direct,
    /// They would fault.
    None,
}

/// Whether kernels on `stream` can use an address.
///
/// # Errors
/// If the driver fails.
///
/// # Safety
/// `stream` is a live `CUstream`, or a default stream of the current context.
pub unsafe fn reach_of(stream: *mut c_void, address: u64) -> Result<Reach> {
    // SAFETY: the stream is live.
    let stream = unsafe { ExternalStream::enter(stream)? };
    if stream.is_managed(address)? {
        return Ok(Reach::Managed);
    }
    Ok(if stream.reaches(address)? { Reach::Direct } else { Reach::None })
}
