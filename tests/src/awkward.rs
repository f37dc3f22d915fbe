//! Ordinary Rust that a GPU's compilers or its driver find awkward.

use core::hint::black_box;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use bytemuck::NoUninit;
use gridstride::prelude::*;

/// The median of a 5 × 5 window.
#[kernel]
pub fn median(window: &[u8; 25], out: &mut u8) {
    let mut sorted = *window;
    sorted.sort_unstable();
    *out = sorted[12];
}

#[allow(unexpected_cfgs, reason = "only Rust-CUDA has this target feature")]
const IS_RUST_CUDA: bool = cfg!(target_feature = "compute_50");

/// Looks each value up in a table of 8 KiB.
#[kernel]
pub fn look_up(table: [u32; 2048], x: &mut u32) {
    if IS_RUST_CUDA {
        // libnvvm takes minutes over the table. Any local array hands the kernel to rustc.
        *x = crate::local_arrays::look_up::<64>(*x);
        return;
    }
    *x = table[*x as usize];
}

/// Rust-CUDA refuses atomics of fewer than 32 bits.
#[allow(unexpected_cfgs, reason = "only Rust-CUDA has this target feature")]
mod narrowest {
    #[cfg(not(target_feature = "compute_50"))]
    pub type Atomic = core::sync::atomic::AtomicU8;
    #[cfg(target_feature = "compute_50")]
    pub type Atomic = core::sync::atomic::AtomicU32;
}

/// Updates atomics that are known to be local, and ones that are reached through any pointer.
#[kernel]
pub fn local_atomics(x: &u32, out: &mut [u32; 4]) {
    let cells = [AtomicU32::new(*x), AtomicU32::new(3)];
    let swapped = cells[*x as usize & 1].compare_exchange(2, 7, Relaxed, Relaxed).is_ok();
    let (word, byte) = (AtomicU32::new(*x), narrowest::Atomic::new(*x as _));
    black_box(&word).fetch_add(5, Relaxed);
    black_box(&byte).fetch_max(2, Relaxed);
    *out = [swapped.into(), cells[0].load(Relaxed), word.into_inner(), byte.into_inner().into()];
}

#[repr(C, packed)]
struct Named(u8, &'static str);

static NAMES: [Named; 2] = [Named(1, "one"), Named(2, "two")];

/// Reads through a reference at an odd address in a static.
#[kernel]
pub fn initial(x: &mut u8) {
    let Named(number, name) = NAMES[usize::from(*x)];
    *x = name.as_bytes()[0] + number;
}

/// The least value.
#[kernel(reduce = Min)]
pub fn least(x: &f32) -> f32 {
    *x
}

/// The greatest value.
#[kernel(reduce = Max)]
pub fn greatest(x: &f32) -> f32 {
    *x
}

/// The least value, the greatest and the sum, by atomics.
#[kernel]
pub fn summarise(x: &f32, cells: &[Atomic<f32>]) {
    cells[0].fetch_min(*x);
    cells[1].fetch_max(*x);
    cells[2].fetch_add(*x);
}

/// A name that `#[kernel]` could have used itself.
pub type __Reduction = u8;
/// Another.
pub type __Body = u16;
/// Another.
pub const LANES: usize = 3;

/// Adds a step to each value, and sums the results.
#[kernel(reduce = [Sum; LANES])]
pub fn with_clashing_names(step: __Body, x: &mut __Reduction) -> [u32; LANES] {
    *x += step as u8;
    [u32::from(*x); LANES]
}

const SECOND: u8 = if cfg!(target_arch = "nvptx64") { 1 } else { 2 };

/// An enum that the two builds number differently, in a way that its definition does not show.
#[derive(Clone, Copy, Debug, NoUninit)]
#[repr(u8)]
pub enum Disputed {
    /// The same in both.
    First,
    /// Not the same.
    Second = SECOND,
}

/// A value with an enum inside.
#[derive(Clone, Copy, Debug, NoUninit)]
#[repr(C)]
pub struct Choices(pub u8, pub Disputed);

/// Writes 10 or 20 by the enum.
#[kernel]
pub fn choose(x: &mut u8, choices: Choices) {
    *x = match choices.1 {
        Disputed::First => 10,
        Disputed::Second => 20,
    };
}
