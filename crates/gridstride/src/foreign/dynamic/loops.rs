//! Launches of the functions that the C++ header has made.

use std::cell::Cell;
use std::ffi::c_void;

use crate::backend::cuda::ExternalStream;
use crate::error::Result;
use crate::job::RawKernel;
use crate::schedule::{Arguments, Dispatch, Function};

/// What is known of such functions, beyond their description.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoopOptions {
    /// Whether each, if compiled for `compute_90` or later, waits for the previous kernel itself.
    pub is_dependent: bool,
    /// Whether there is nothing to tune, so that the launch is not timed and gets no cache entry.
    pub is_untuned: bool,
}

/// The id of this thread's current context, which no other context has had; `None` without a live one.
pub fn context_id() -> Result<Option<u64>> {
    ExternalStream::current_context_id()
}

/// Queues one of the kernel's functions on `stream`, in that stream's context. If the choice is final,
/// it returns the means to launch the same again.
///
/// # Safety
/// `stream` is a live `CUstream`, or a default stream of the current context, and the functions are
/// live in its context. `arguments` is as `cuLaunchKernel` takes it, and the launch is sound with each
/// function, at every block and grid that the kernel's description allows. `options` is true of them.
pub unsafe fn launch_loop(
    kernel: &RawKernel,
    options: LoopOptions,
    stream: *mut c_void,
    arguments: *mut *mut c_void,
    items: u64,
) -> Result<Option<Repeat>> {
    kernel.check()?;
    if items == 0 {
        return Ok(None);
    }
    // SAFETY: the stream is live.
    let (mut stream, mut repeat) = (unsafe { ExternalStream::enter(stream) }?, None);
    stream.may_overlap = options.is_dependent;
    let keep = |&Dispatch { function, grid, block, shared_bytes, .. }: &Dispatch| {
        repeat = Some(Repeat {
            context_id: stream.context_id(),
            is_dependent: options.is_dependent,
            function: *function,
            grid,
            block,
            shared_bytes,
            width: kernel.width.map_or(0, Cell::get),
        });
    };
    // SAFETY: the functions are live and of the stream's context, the launch is sound at every shape,
    // and it may overlap only if they wait for the previous kernel.
    unsafe { stream.launch(kernel, arguments, items, options.is_untuned, keep) }?;
    Ok(repeat)
}

/// A launch with nothing left to choose.
#[derive(Clone, Copy, Debug)]
pub struct Repeat {
    context_id: u64,
    is_dependent: bool,
    function: Function,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    width: u32,
}

impl Repeat {
    /// Returns false, and launches nothing, if the stream is in another context than the first launch's.
    ///
    /// # Safety
    /// [`launch_loop`] would be sound with this stream and these arguments, and with the kernel, the
    /// options and the items that made `self`. `width` stands for that kernel's.
    #[inline]
    pub unsafe fn launch(
        &self,
        name: &str,
        width: Option<&Cell<u32>>,
        stream: *mut c_void,
        arguments: *mut *mut c_void,
    ) -> Result<bool> {
        // SAFETY: the stream is live.
        let mut stream = unsafe { ExternalStream::enter(stream) }?;
        if stream.context_id() != self.context_id {
            return Ok(false);
        }
        stream.may_overlap = self.is_dependent;
        if let Some(width) = width {
            width.set(self.width);
        }
        let Self { ref function, grid, block, shared_bytes, .. } = *self;
        let arguments = Arguments::Pointers(arguments);
        let dispatch = Dispatch { function, grid, block, shared_bytes, arguments };
        // SAFETY: the function is live and of this context, and its description allowed this shape for
        // these items. It may overlap only if it waits for the previous kernel.
        unsafe { stream.dispatch(name, dispatch) }.map(|()| true)
    }
}
