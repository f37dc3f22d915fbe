//! Which device a thread's work goes to.

use std::ffi::c_char;
use std::sync::atomic::{AtomicUsize, Ordering};

use gridstride::__private::dynamic;
use gridstride::Device;
use gridstride::foreign::Stream;

use crate::status::{Result, Status, guard, non_null, owned_text, refuse, size};

/// cbindgen:ignore
const NONE: usize = usize::MAX;
static SELECTED: AtomicUsize = AtomicUsize::new(NONE);

/// This thread's GPU, and whether the thread has a current CUDA context on it. A current context wins
/// over `gridstride_gpu_select`, since the program's own pointers belong to it.
fn current_gpu() -> Result<Option<(usize, bool)>> {
    let Some(default) = dynamic::default_gpu()? else { return Ok(None) };
    Ok(Some(match (dynamic::context_gpu()?, SELECTED.load(Ordering::Relaxed)) {
        (Some(ordinal), _) => (ordinal, true),
        (None, NONE) => (default, false),
        (None, selected) => (selected, false),
    }))
}

pub(crate) fn current() -> Result<Device> {
    Ok(current_gpu()?.map_or_else(Device::auto, |(ordinal, _)| Device::cuda(ordinal))?)
}

/// How many GPUs there are: none if `GRIDSTRIDE_DEVICE` names the CPU.
#[unsafe(no_mangle)]
pub extern "C" fn gridstride_gpu_count(count: Option<&mut i32>) -> Status {
    guard(|| {
        *non_null("`count`", count)? = dynamic::gpu_count()? as i32;
        Ok(())
    })
}

/// Chooses the GPU of every thread that has no current CUDA context.
#[unsafe(no_mangle)]
pub extern "C" fn gridstride_gpu_select(ordinal: i32) -> Status {
    guard(|| {
        let (ordinal, count) = (size("the GPU's number", ordinal.into())?, dynamic::gpu_count()?);
        if ordinal >= count {
            return refuse(format!(
                "there is no GPU {ordinal}: {count} can be used, numbered from 0"
            ));
        }
        if let Some(other) = dynamic::context_gpu()?.filter(|&other| other != ordinal) {
            return refuse(format!(
                "this thread's CUDA context is on GPU {other}; call cudaSetDevice({ordinal}) first"
            ));
        }
        SELECTED.store(ordinal, Ordering::Relaxed);
        Ok(())
    })
}

/// This thread's GPU, or -1 for the CPU; and whether the thread has a current CUDA context on it.
#[unsafe(no_mangle)]
pub extern "C" fn gridstride_gpu_current(
    ordinal: Option<&mut i32>,
    has_context: Option<&mut bool>,
) -> Status {
    guard(|| {
        let (ordinal, has_context) =
            (non_null("`ordinal`", ordinal)?, non_null("`has_context`", has_context)?);
        (*ordinal, *has_context) =
            current_gpu()?.map_or((-1, false), |(gpu, is_current)| (gpu as i32, is_current));
        Ok(())
    })
}

/// The id of this thread's current CUDA context, or `UINT64_MAX` if it has none. No other context has had
/// it, and a reset changes it, so a function's handle stays valid while it is the same.
#[unsafe(no_mangle)]
pub extern "C" fn gridstride_context_id(id: Option<&mut u64>) -> Status {
    guard(|| {
        let id = non_null("`id`", id)?;
        *id = dynamic::context_id()?.unwrap_or(u64::MAX);
        Ok(())
    })
}

/// The name of this thread's device. Free it with `gridstride_text_free`.
#[unsafe(no_mangle)]
pub extern "C" fn gridstride_device_name(name: Option<&mut *mut c_char>) -> Status {
    guard(|| {
        let name = non_null("`name`", name)?;
        *name = owned_text(&current()?.to_string());
        Ok(())
    })
}

/// The CPU's name as a device. Free it with `gridstride_text_free`.
#[unsafe(no_mangle)]
pub extern "C" fn gridstride_cpu_name(name: Option<&mut *mut c_char>) -> Status {
    guard(|| {
        let cpu = if dynamic::is_serial()? { Device::cpu_serial() } else { Device::cpu() };
        *non_null("`name`", name)? = owned_text(&cpu.to_string());
        Ok(())
    })
}

/// Waits for all work on this thread's device, reports kernels' panics, and saves what tuning has learned.
#[unsafe(no_mangle)]
pub extern "C" fn gridstride_synchronize() -> Status {
    guard(|| {
        let device = current()?;
        dynamic::wait_for_all(&device)?;
        if let Some((_, true)) = current_gpu()? {
            // SAFETY: the default stream lives as long as the current context.
            unsafe { Stream::from_raw(std::ptr::null_mut()) }.synchronize()?;
        }
        Ok(device.synchronize()?)
    })
}
