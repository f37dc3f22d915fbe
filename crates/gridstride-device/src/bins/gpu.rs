//! How the GPU adds to a bin. A private bin's pointer is an address within shared memory, which only
//! the instructions here may use.

use core::arch::asm;

use crate::Number;
use crate::atomic::Operations;

#[inline(always)]
pub(super) fn lane() -> u32 {
    let lane;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov.u32 {}, %laneid;", out(reg32) lane, options(pure, nomem, nostack)) };
    lane
}

/// How many counters each bin has in a copy. A warp's lanes spread over them, so that fewer of its
/// additions collide.
#[inline(always)]
pub(super) fn counters(private: usize) -> u32 {
    (private >> 32) as u32
}

/// A lane's counter of a copy's first bin.
#[inline(always)]
pub(super) fn in_copy<T>(private: usize, lane: u32) -> *mut T {
    let first: u32;
    // SAFETY: the build declares the variable.
    unsafe {
        asm!("mov.u32 {}, gridstride_tiles;", out(reg32) first, options(pure, nomem, nostack))
    };
    let own = (lane & counters(private).wrapping_sub(1)) * size_of::<T>() as u32;
    core::ptr::without_provenance_mut((first + private as u32 + own).wrapping_sub(1) as usize)
}

/// The same lane's counter, so many bins further on.
#[inline(always)]
pub(super) fn bins_on<T>(counter: *mut T, private: usize, bins: usize) -> *mut T {
    let stride = counters(private) * size_of::<T>() as u32;
    core::ptr::without_provenance_mut((counter.addr() as u32 + bins as u32 * stride) as usize)
}

/// Adds to a number of 8 or 16 bits, for which the GPU has no atomics, by swapping the word around it.
/// `swap` is given that word, what it is expected to hold, and the new contents.
#[inline(always)]
fn add_within_word<T: Number>(bin: *mut T, value: T, swap: impl Fn(*mut u32, u32, u32) -> u32) {
    let (word, shift) = (bin.map_addr(|at| at & !3).cast(), bin.addr() as u32 % 4 * 8);
    let mask = (u32::MAX >> 32usize.saturating_sub(8 * size_of::<T>())) << shift;
    let mut expected = 0u32;
    loop {
        let sum = expected.wrapping_add((value.to_word() as u32) << shift);
        let found = swap(word, expected, expected & !mask | sum & mask);
        if found == expected {
            return;
        }
        expected = found;
    }
}

/// # Safety
/// The bin is live, aligned, in global memory, and only accessed atomically.
#[inline(always)]
pub(super) unsafe fn to_shared<T: Number>(bin: *mut T, value: T) {
    let word = value.to_word();
    // SAFETY: each type has the bin's size. Allocations are whole words, and a swap leaves the bin's
    // neighbours as it found them.
    unsafe {
        match (size_of::<T>(), T::IS_FLOAT) {
            (4, true) => _ = <f32 as Operations>::add(bin.cast(), f32::from_bits(word as u32)),
            (8, true) => _ = <f64 as Operations>::add(bin.cast(), f64::from_bits(word)),
            (4, false) => _ = <u32 as Operations>::add(bin.cast(), word as u32),
            (8, false) => _ = <u64 as Operations>::add(bin.cast(), word),
            _ => add_within_word(bin, value, |at, old, new| u32::compare_swap(at, old, new)),
        }
    }
}

/// # Safety
/// The bin is in the block's copy, which until the next barrier is only accessed so.
#[inline(always)]
pub(super) unsafe fn to_private<T: Number>(bin: *mut T, value: T) {
    macro_rules! add {
        ($kind:literal, $register:ident, $value:expr) => {
            asm!(concat!("atom.shared.add.", $kind, " {}, [{}], {};"), out($register) _, in(reg64) bin, in($register) $value, options(nostack))
        };
    }
    let word = value.to_word();
    // SAFETY: each type has the bin's size, and the copy is whole words.
    unsafe {
        match (size_of::<T>(), T::IS_FLOAT) {
            (4, true) => add!("f32", reg32, word as u32),
            (8, true) => add!("f64", reg64, word),
            (4, false) => add!("u32", reg32, word as u32),
            // Shared memory has no 64-bit addition but a loop of swaps. Nothing reads a bin half-way.
            (8, false) => {
                let low = word as u32;
                let earlier: u32;
                asm!("atom.shared.add.u32 {}, [{}], {};", out(reg32) earlier, in(reg64) bin, in(reg32) low, options(nostack));
                let high =
                    ((word >> 32) as u32).wrapping_add(earlier.overflowing_add(low).1.into());
                if high != 0 {
                    asm!("atom.shared.add.u32 {}, [{}+4], {};", out(reg32) _, in(reg64) bin, in(reg32) high, options(nostack));
                }
            }
            _ => add_within_word(bin, value, |at, old, new| {
                let found;
                asm!(
                    "atom.shared.cas.b32 {}, [{}], {}, {};",
                    out(reg32) found, in(reg64) at, in(reg32) old, in(reg32) new, options(nostack),
                );
                found
            }),
        }
    }
}

/// # Safety
/// The bin is in the block's copy, and nothing is adding to it.
#[inline(always)]
pub(super) unsafe fn read_private<T: Number>(bin: *mut T) -> T {
    let word;
    macro_rules! read {
        ($bits:literal) => {
            asm!(concat!("ld.shared.u", $bits, " {}, [{}];"), out(reg64) word, in(reg64) bin, options(nostack))
        };
    }
    // SAFETY: the load has the bin's size.
    unsafe {
        match size_of::<T>() {
            1 => read!("8"),
            2 => read!("16"),
            4 => read!("32"),
            _ => read!("64"),
        }
    }
    T::from_word(word)
}

/// # Safety
/// The word is in the block's copy, and nothing else is using it.
#[inline(always)]
pub(super) unsafe fn clear_private(word: *mut u32) {
    // SAFETY: the word is this thread's for now.
    unsafe { asm!("st.shared.u32 [{}], 0;", in(reg64) word, options(nostack)) };
}
