//! Status codes and messages, and the checks of what a C caller passes.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use gridstride::Error;

/// How a call ended. After a failure, `gridstride_last_error` gives the cause and the remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[non_exhaustive]
pub enum Status {
    /// It succeeded.
    Ok = 0,
    /// An argument or a setting was refused, and nothing ran.
    InvalidArgument = 1,
    /// There is not enough memory.
    OutOfMemory = 2,
    /// A Rust kernel panicked. The device is still usable.
    KernelPanicked = 3,
    /// A callback stopped the work.
    Cancelled = 4,
    /// A GPU cannot be used, or cannot load the kernel.
    NoGpu = 5,
    /// A call of the CUDA driver failed.
    Driver = 6,
    /// A bug in gridstride.
    Internal = 7,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    #[error("{0}")]
    Refused(String),
    #[error("the loop's body stopped it; some items have not run")]
    Stopped,
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

pub(crate) fn refuse<T>(problem: impl Into<String>) -> Result<T> {
    Err(Failure::Refused(problem.into()))
}

impl Failure {
    fn status(&self) -> Status {
        match self {
            Self::Library(Error::OutOfMemory { .. }) => Status::OutOfMemory,
            Self::Library(Error::KernelPanicked { .. }) => Status::KernelPanicked,
            Self::Library(Error::Cancelled { .. }) | Self::Stopped => Status::Cancelled,
            Self::Library(Error::NoGpu { .. } | Error::CannotLoad { .. }) => Status::NoGpu,
            Self::Library(Error::DevicesDiffer { .. } | Error::PanickedOnCpuOnly { .. }) => {
                Status::Internal
            }
            Self::Library(Error::Driver { .. }) => Status::Driver,
            Self::Library(_) | Self::Refused(_) => Status::InvalidArgument,
        }
    }
}

/// cbindgen:ignore
const ILLEGAL_ADDRESS: u32 = 700;

/// cbindgen:ignore
const ILLEGAL_ADDRESS_CAUSES: &CStr =
    c"A C++ loop faults if it passes the end of an array, if it uses a field through `this` (start the \
      lambda with GRIDSTRIDE_MEMBER_LOOP, or copy the field to a local), or if it uses the memory of a \
      std::vector, `new` or `malloc` (use gridstride::vector or gridstride::malloc_managed)";

/// Why a C++ loop gets CUDA's error 700, an illegal address, with the remedies. The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn gridstride_illegal_address_causes() -> *const c_char {
    ILLEGAL_ADDRESS_CAUSES.as_ptr()
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of a C function. No panic leaves it.
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> Status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return Status::Ok,
        Ok(Err(failure @ Failure::Library(Error::Driver { code: ILLEGAL_ADDRESS, .. }))) => {
            (failure.status(), format!("{failure}. {}", ILLEGAL_ADDRESS_CAUSES.to_string_lossy()))
        }
        Ok(Err(failure)) => (failure.status(), failure.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            (
                Status::Internal,
                format!("gridstride panicked, which is a bug; please report it: {text}"),
            )
        }
    };
    // The destructor of a C++ static may call us after this thread's locals have been destroyed.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message)));
    status
}

/// The message of this thread's last failure, valid until its next one. Never null.
#[unsafe(no_mangle)]
pub extern "C" fn gridstride_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"the thread is exiting".as_ptr())
}

/// Frees text that gridstride returned. Null is ignored.
///
/// # Safety
/// The text came from gridstride, unchanged, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridstride_text_free(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: `text` came from `CString::into_raw` in `owned_text`, and the C caller has not
        // changed its length and does not use it again.
        drop(unsafe { CString::from_raw(text) });
    }
}

/// A C string that the caller owns, and frees with [`gridstride_text_free`].
pub(crate) fn owned_text(text: &str) -> *mut c_char {
    c_string(text).into_raw()
}

pub(crate) fn non_null<T>(what: impl Display, pointer: Option<T>) -> Result<T> {
    pointer.map_or_else(|| refuse(format!("{what} is a null pointer")), Ok)
}

pub(crate) fn size(what: impl Display, number: i64) -> Result<usize> {
    usize::try_from(number)
        .or_else(|_| refuse(format!("{what} is {number}, but cannot be negative")))
}

/// # Safety
/// The pointer is null, or is to `len` values that outlive `'a`.
pub(crate) unsafe fn slice<'a, T>(what: &str, first: *const T, len: usize) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    non_null(what, (!first.is_null()).then_some(()))?;
    // SAFETY: `first` is not null, so this function requires it to point to `len` values that
    // outlive `'a`.
    Ok(unsafe { std::slice::from_raw_parts(first, len) })
}

/// # Safety
/// The pointer is null, or is to a C string that outlives `'a`.
pub(crate) unsafe fn text<'a>(
    what: &str,
    text: *const c_char,
) -> Result<std::borrow::Cow<'a, str>> {
    non_null(what, (!text.is_null()).then_some(()))?;
    // SAFETY: `text` is not null, so this function requires it to be NUL-terminated and to outlive
    // `'a`.
    Ok(unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_its_message() {
        assert_eq!(guard(|| panic!("nul\0 and {}", 7)), Status::Internal);
        // SAFETY: the message stays valid until this thread's next failure, and none follows.
        let message = unsafe { CStr::from_ptr(gridstride_last_error()) };
        assert!(message.to_str().unwrap().ends_with("nul\\0 and 7"));
    }
}
