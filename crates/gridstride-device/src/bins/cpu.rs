//! How the CPU adds to a bin.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::Number;

#[inline(always)]
pub(super) fn lane() -> u32 {
    0
}

#[inline(always)]
pub(super) fn counters(_private: usize) -> u32 {
    1
}

#[inline(always)]
pub(super) fn in_copy<T>(private: usize, _lane: u32) -> *mut T {
    core::ptr::with_exposed_provenance_mut(private)
}

#[inline(always)]
pub(super) fn bins_on<T>(counter: *mut T, _private: usize, bins: usize) -> *mut T {
    counter.wrapping_add(bins)
}

/// # Safety
/// The bin is live and aligned, and is only accessed atomically.
#[inline(always)]
pub(super) unsafe fn to_shared<T: Number>(bin: *mut T, value: T) {
    macro_rules! add {
        ($atomic:ty) => {{
            // SAFETY: the atomic has the bin's size, and the bin is only accessed atomically.
            let bin = unsafe { <$atomic>::from_ptr(bin.cast()) };
            if T::IS_FLOAT {
                let sum = |seen| Some(T::from_word(u64::from(seen)).plus(value).to_word() as _);
                let _ = bin.fetch_update(Relaxed, Relaxed, sum);
            } else {
                bin.fetch_add(value.to_word() as _, Relaxed);
            }
        }};
    }
    match size_of::<T>() {
        1 => add!(AtomicU8),
        2 => add!(AtomicU16),
        4 => add!(AtomicU32),
        _ => add!(AtomicU64),
    }
}

/// # Safety
/// The bin is live, and is this thread's.
#[inline(always)]
pub(super) unsafe fn to_private<T: Number>(bin: *mut T, value: T) {
    // SAFETY: only this thread uses the bin.
    unsafe { *bin = (*bin).plus(value) };
}

/// # Safety
/// The bin is live, and nothing is adding to it.
#[inline(always)]
pub(super) unsafe fn read_private<T: Number>(bin: *mut T) -> T {
    // SAFETY: nothing writes the bin now.
    unsafe { *bin }
}
