//! Device memory between the passes of the program's own algorithm, such as a reduction.

use std::ffi::c_void;

use gridstride::__private::{dynamic, raw};

use crate::buffer::layout;
use crate::status::{Status, guard, non_null, refuse};

/// Device memory for the work of one stream.
#[derive(Debug)]
pub struct Scratch(raw::Scratch);

/// Allocates uninitialised elements in a stream's order, without waiting. In a capture, the graph owns them.
///
/// # Safety
/// The stream is live until the memory is freed, or is null and the thread has a current context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_scratch_new(
    len: i64,
    element_bytes: usize,
    align: usize,
    stream: *mut c_void,
    scratch: Option<&mut *mut Scratch>,
    address: Option<&mut *mut c_void>,
) -> Status {
    guard(|| {
        let (scratch, address) = (non_null("`scratch`", scratch)?, non_null("`address`", address)?);
        if len == 0 {
            return refuse("scratch memory needs at least one element");
        }
        // SAFETY: the C caller keeps the stream live until it frees the memory, which is not empty.
        let new = Box::new(Scratch(unsafe {
            raw::Scratch::new(stream, layout(len, element_bytes, align)?)
        }?));
        *address = std::ptr::with_exposed_provenance_mut(new.0.address() as usize);
        *scratch = Box::into_raw(new);
        Ok(())
    })
}

/// Frees scratch memory after the work that its stream holds now. Null is ignored.
///
/// # Safety
/// `scratch` is null, or came from `gridstride_scratch_new` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_scratch_free(scratch: *mut Scratch) -> Status {
    guard(|| {
        // SAFETY: it came from `Box::into_raw` in `gridstride_scratch_new`, and the C caller gives it up.
        drop((!scratch.is_null()).then(|| unsafe { Box::from_raw(scratch) }));
        Ok(())
    })
}

/// Memory for passes whose result the host waits for.
#[derive(Debug)]
pub struct Workspace(dynamic::Workspace);

/// Lends `len` uninitialised elements on the GPU, and one in host memory that kernels can write. The
/// stream must not be capturing.
///
/// # Safety
/// The stream is live, or is null and the thread has a current context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_workspace_new(
    len: i64,
    element_bytes: usize,
    align: usize,
    stream: *mut c_void,
    workspace: Option<&mut *mut Workspace>,
    on_gpu: Option<&mut *mut c_void>,
    on_host: Option<&mut *mut c_void>,
) -> Status {
    guard(|| {
        let workspace = non_null("`workspace`", workspace)?;
        let (on_gpu, on_host) = (non_null("`on_gpu`", on_gpu)?, non_null("`on_host`", on_host)?);
        let (all, one) = (layout(len, element_bytes, align)?, layout(1, element_bytes, align)?);
        // SAFETY: the C caller passes a live stream, and frees the workspace only after its work has run.
        let new = Box::new(Workspace(unsafe { dynamic::Workspace::take(stream, all, one) }?));
        [*on_gpu, *on_host] =
            new.0.addresses().map(|at| std::ptr::with_exposed_provenance_mut(at as usize));
        *workspace = Box::into_raw(new);
        Ok(())
    })
}

/// Gives a workspace back, for the next caller to use at once. Null is ignored.
///
/// # Safety
/// `workspace` is null, or came from `gridstride_workspace_new` and is not used again. The work that
/// uses its memory has run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_workspace_free(workspace: *mut Workspace) -> Status {
    guard(|| {
        // SAFETY: it came from `Box::into_raw` in `gridstride_workspace_new`, and the C caller gives it up.
        drop((!workspace.is_null()).then(|| unsafe { Box::from_raw(workspace) }));
        Ok(())
    })
}
