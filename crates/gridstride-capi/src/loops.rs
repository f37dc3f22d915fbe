//! Tuned launches of the program's own GPU functions.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::hash::Hasher;
use std::ptr::null_mut;

use gridstride::__private::dynamic::{LoopOptions, launch_loop};
use gridstride::__private::raw::{self, Indexing, RawFunction, RawKernel};
use gridstride::Variant;
use gridstride::foreign::Stream;

use crate::launch::unless_automatic;
use crate::status::{Result, Status, guard, non_null, owned_text, size, text};
use crate::{migration, repeats};

/// A launch of the program's own GPU code, whose blocks and grids have one axis.
///
/// Its layout is frozen, since programs built with a released header pass it.
#[derive(Debug)]
#[repr(C)]
pub struct Loop {
    /// Its name in reports and in the cache. Of a path, the last part is used.
    pub name: *const c_char,
    /// The address of the kernel on the host, which identifies its code.
    pub symbol: *const c_void,
    /// A `CUfunction` whose threads take one item a step.
    pub scalar: *mut c_void,
    /// One with the same parameters whose threads take `unrolled_items` a step; or null.
    pub unrolled: *mut c_void,
    /// See `unrolled`.
    pub unrolled_items: u32,
    /// Whether a thread takes a single step, so that the grid must cover the items.
    pub is_thread_per_item: bool,
    /// Threads in a block; 0 to have it chosen.
    pub block: i32,
    /// Bytes of dynamic shared memory for each block.
    pub shared_bytes: i64,
    /// More such bytes for each thread of the block.
    pub shared_bytes_per_thread: i64,
    /// How many items there are.
    pub items: i64,
    /// A `cudaStream_t`. Null is the current context's default stream.
    pub stream: *mut c_void,
}

/// What a `gridstride_loop` has no room for. With it, the loop's name is a label: it is used whole, and
/// each label of one function is tuned apart.
///
/// Its layout is frozen, since programs built with a released header pass it.
#[derive(Debug)]
#[repr(C)]
pub struct LoopDetails {
    /// Items that a thread of `scalar` takes in one step; at least 1.
    pub scalar_items: u32,
    /// Whether the program has managed memory, whose moves between loops are then worth a warning.
    pub has_managed_memory: bool,
    /// Whether each function that was compiled for `compute_90` or later runs `griddepcontrol.wait` in
    /// every thread before it touches memory. It may then start before the previous kernel ends.
    pub is_dependent: bool,
    /// Whether there is nothing to tune, so that the launch is not timed and gets no cache entry.
    pub is_untuned: bool,
    /// A `CUfunction` whose threads take `unrolled_items` a step from a rectangle; or null. It needs
    /// `unrolled`, and may have more parameters after that one's.
    pub shaped: *mut c_void,
    /// An argument of `shaped` that is set, before each launch, to the threads across a warp; or null.
    pub shaped_width: *mut u32,
}

impl LoopDetails {
    /// # Safety
    /// `shaped_width` is null, or is this thread's to write while the result is used.
    unsafe fn width(&self) -> Option<&Cell<u32>> {
        // SAFETY: the pointer is null or writable, and a `Cell` has the layout of its content.
        unsafe { self.shaped_width.cast::<Cell<u32>>().as_ref() }
    }
}

impl Loop {
    /// Checks the loop, and gives `then` its kernel and its number of items.
    ///
    /// # Safety
    /// `name` is null, or a NUL-terminated string that outlives `self`. `shaped_width` is null, or
    /// is this thread's to write until `then` returns.
    unsafe fn read(
        &self,
        details: Option<&LoopDetails>,
        then: impl FnOnce(&RawKernel, u64) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: this function requires `name` to be null or a NUL-terminated string that outlives
        // `self`.
        let path = unsafe { text("`name`", self.name) }?;
        let mut code_hash = crate::binary::code_hash(self.symbol);
        let name = if details.is_some() {
            let mut hasher = fnv::FnvHasher::with_key(code_hash);
            hasher.write(path.as_bytes());
            code_hash = hasher.finish();
            &*path
        } else {
            path.rsplit('/').next().unwrap_or_default()
        };
        let items_per_thread = details.map_or(1, |details| details.scalar_items);
        let shaped = details.map_or(null_mut(), |details| details.shaped);
        let functions = [
            (Variant::Scalar, self.scalar, items_per_thread),
            (Variant::Unrolled, self.unrolled, self.unrolled_items),
            (Variant::Shaped, shaped, self.unrolled_items),
        ]
        .map(|(variant, handle, items_per_thread)| RawFunction {
            variant,
            handle,
            items_per_thread,
        });
        let optional = functions[1..].iter().take_while(|function| !function.handle.is_null());
        let functions = &functions[..=optional.count()];
        let fixed = size("the shared memory of a block", self.shared_bytes)? as u64;
        let each = size("the shared memory of a thread", self.shared_bytes_per_thread)? as u64;
        let shared = |block: u32| fixed.saturating_add(each.saturating_mul(block.into()));
        let indexing =
            if self.is_thread_per_item { Indexing::ThreadPerItem } else { Indexing::GridStride };

        let mut kernel = RawKernel::new(name, code_hash, functions, indexing);
        (kernel.block, kernel.shared, kernel.compiler) =
            (unless_automatic("the block", self.block)?, &shared, "nvcc");
        // SAFETY: this function requires `shaped_width` to be null or writable.
        kernel.width = details.and_then(|details| unsafe { details.width() });
        then(&kernel, size("the number of items", self.items)? as u64)
    }
}

/// Queues a loop on its stream, with a tuned function, block and grid.
///
/// # Safety
/// `name` is NUL-terminated, the stream is live, and the functions belong to its context. They are
/// sound at any block and grid that `launch` allows. `arguments` holds a pointer to each parameter's
/// value, as `cuLaunchKernel` takes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_loop_launch(
    launch: Option<&Loop>,
    arguments: *mut *mut c_void,
) -> Status {
    // SAFETY: the C caller passes a valid name, stream, functions and arguments, and there are no details.
    unsafe { gridstride_loop_launch_with(launch, None, arguments) }
}

/// `gridstride_loop_launch` with details, which may be null.
///
/// # Safety
/// `name` is NUL-terminated, the stream is live, and the functions belong to its context. They are
/// sound at any block and grid that `launch` allows. `arguments` holds a pointer to each parameter's
/// value, as `cuLaunchKernel` takes them. `shaped_width` is null or writable, and `is_dependent` is
/// set only if it is true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_loop_launch_with(
    launch: Option<&Loop>,
    details: Option<&LoopDetails>,
    arguments: *mut *mut c_void,
) -> Status {
    guard(|| {
        let launch = non_null("`launch`", launch)?;
        if details.is_some_and(|details| details.has_managed_memory) {
            migration::start_watching();
        }
        // SAFETY: the C caller passes null, or a NUL-terminated name that lasts for this call.
        let name = unsafe { text("`name`", launch.name) }?;
        migration::before_launch(&name);
        let key = details.map(|details| repeats::Key::new(&name, launch, details));
        if let Some(details) = details
            && let Some(repeat) = key.as_ref().and_then(repeats::find)
            // SAFETY: the C caller passes what a first launch needs, and an equal key means the same
            // functions, description and items.
            && unsafe { repeat.launch(&name, details.width(), launch.stream, arguments) }?
        {
            return Ok(());
        }
        let options = details.map_or_else(LoopOptions::default, |details| LoopOptions {
            is_dependent: details.is_dependent,
            is_untuned: details.is_untuned,
        });
        // SAFETY: the C caller passes a NUL-terminated name, a live stream, functions of that
        // stream's context that are sound at any block and grid that `launch` allows, and one
        // pointer in `arguments` for each of their parameters. Any `shaped_width` is writable,
        // and functions that are called dependent wait for the previous kernel.
        unsafe {
            launch.read(details, |kernel, items| {
                let repeat = launch_loop(kernel, options, launch.stream, arguments, items)?;
                if let Some((key, repeat)) = key.zip(repeat) {
                    repeats::keep(key, repeat);
                }
                Ok(())
            })
        }
    })
}

/// Says how a loop would run, and launches nothing. Free the text with `gridstride_text_free`.
///
/// # Safety
/// `name` is NUL-terminated, the stream is live, and the functions belong to its context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_loop_explain(
    launch: Option<&Loop>,
    text: Option<&mut *mut c_char>,
) -> Status {
    // SAFETY: the C caller passes a valid name, stream and functions, and there are no details.
    unsafe { gridstride_loop_explain_with(launch, None, text) }
}

/// `gridstride_loop_explain` with details, which may be null.
///
/// # Safety
/// `name` is NUL-terminated, the stream is live, and the functions belong to its context.
/// `shaped_width` is null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_loop_explain_with(
    launch: Option<&Loop>,
    details: Option<&LoopDetails>,
    text: Option<&mut *mut c_char>,
) -> Status {
    guard(|| {
        let (launch, text) = (non_null("`launch`", launch)?, non_null("`text`", text)?);
        // SAFETY: the C caller passes a NUL-terminated name, a live stream, and functions of that
        // stream's context. Any `shaped_width` is writable.
        unsafe {
            launch.read(details, |kernel, items| {
                *text = owned_text(&raw::explain_raw(kernel, launch.stream, items)?.to_string());
                Ok(())
            })
        }
    })
}

/// Waits for a `cudaStream_t`, and saves the tuning results of the loops that ran on it.
///
/// # Safety
/// The stream is live, or is null and the thread has a current context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_stream_synchronize(stream: *mut c_void) -> Status {
    // SAFETY: the C caller passes a live stream, or null with a current context, and it is used
    // only during this call.
    guard(|| Ok(unsafe { Stream::from_raw(stream) }.synchronize()?))
}
