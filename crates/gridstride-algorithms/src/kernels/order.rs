//! How keys' bits are ordered.

use bytemuck::{Pod, Zeroable};
use gridstride::prelude::*;

/// An unsigned integer that holds a key.
pub trait Bits: Number + Ord {
    fn widen(self) -> u64;

    /// The low bits of a word.
    fn narrow(word: u64) -> Self;

    #[inline(always)]
    fn has_top_bit(self) -> bool {
        self.widen() >> (8 * size_of::<Self>() - 1) != 0
    }

    /// One of its bytes, counted from the lowest.
    #[inline(always)]
    fn byte(self, place: u32) -> u32 {
        // A narrow key is shifted in one register.
        (if size_of::<Self>() <= 4 {
            self.widen() as u32 >> (8 * place)
        } else {
            (self.widen() >> (8 * place)) as u32
        }) & 255
    }
}

macro_rules! bits {
    ($($bits:ty),*) => {$(
        impl Bits for $bits {
            #[inline(always)]
            fn widen(self) -> u64 {
                self.into()
            }

            #[inline(always)]
            fn narrow(word: u64) -> Self {
                word as Self
            }
        }
    )*};
}

bits!(u8, u16, u32, u64);

/// The bits to flip, in a key whose top bit is clear and in one whose is set, so that keys compare as
/// unsigned integers.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Order(pub [u64; 2]);

impl Order {
    /// Each key is its own rank.
    pub const UNSIGNED: Self = Self([0, 0]);

    #[inline(always)]
    pub fn is_unsigned(self) -> bool {
        self.0[0] | self.0[1] == 0
    }

    #[inline(always)]
    pub fn rank<K: Bits>(self, key: K) -> K {
        K::narrow(key.widen() ^ if key.has_top_bit() { self.0[1] } else { self.0[0] })
    }

    /// The order whose ranks are the keys that have these ranks. Both flips treat the top bit alike.
    pub fn inverse<K: Bits>(self) -> Self {
        let [clear, set] = self.0;
        if K::narrow(clear).has_top_bit() { Self([set, clear]) } else { self }
    }
}
