//! Kernels with large local arrays.

use gridstride::prelude::*;

/// Its indices depend on `x`, so that the array stays in memory.
pub(crate) fn look_up<const LEN: usize>(x: u32) -> u32 {
    let mut table = [0u32; LEN];
    let mut at = x as usize;
    for step in 0..1 + x % 64 {
        at = (at * 31 + 7) % LEN;
        table[at] += step + x;
    }
    table[(x as usize * 31 + 7) % LEN] + table[at]
}

/// Uses an array of 64 KiB.
#[kernel]
pub fn with_64_kib(x: &mut u32) {
    *x = look_up::<{ 16 << 10 }>(*x);
}

/// Uses an array of 1 MiB, which is more than a GPU's thread can have.
#[kernel]
pub fn with_1_mib(x: &mut u32) {
    *x = look_up::<{ 256 << 10 }>(*x);
}

/// Uses an array of 16 MiB, which is more than any usual stack on the CPU.
#[kernel]
pub fn with_16_mib(x: &mut u32) {
    *x = look_up::<{ 4 << 20 }>(*x);
}
