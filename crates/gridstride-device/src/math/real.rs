//! What an algorithm needs to know of a float's format, so that one source serves both widths.

use core::num::Wrapping;
use core::ops::{Add, BitAnd, Shl, Sub};

use super::Float;
use super::constants::Constants;
use super::hardware::{self, Exact, Special};

pub(super) trait Real: Float + Exact + Constants {
    type Bits: Copy
        + Add<Output = Self::Bits>
        + Sub<Output = Self::Bits>
        + BitAnd<Output = Self::Bits>
        + Shl<usize, Output = Self::Bits>;

    const FRACTION_BITS: usize;
    const EXPONENT_BIAS: i32;
    /// Adding this to a small number rounds it to an integer, left in the sum's lowest bits. On a
    /// GPU that is several times cheaper than a conversion.
    const ROUNDER: f64 = (3u64 << (Self::FRACTION_BITS - 1)) as f64;
    /// Up to here, three parts of π/2 reduce an angle accurately.
    const LARGE_ANGLE: f64;
    /// Beyond ± this, `exp` and `exp2` are infinite or zero.
    const EXP_LIMIT: f64;
    /// The bits of the fraction that are in the [`high_word`](Self::high_word).
    const HIGH_FRACTION_BITS: usize = Self::FRACTION_BITS % 32;
    const IS_SINGLE: bool = size_of::<Self>() == size_of::<f32>();
    const HALF: Self;
    const TWO: Self;

    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;
    fn low_word(self) -> u32;
    /// The 32 bits that start with the sign and the exponent. A GPU's integers are of this width.
    fn high_word(self) -> u32;
    /// The float with this high word, and zeros in any further bits.
    fn from_high_word(word: u32) -> Self;
    fn from_integer(n: i32) -> Self;
    /// 1 / `self`, where both are normal or NaN. Elsewhere the CPU and the GPU may differ.
    fn reciprocal(self) -> Self;
    /// The square root. The CPU and the GPU may differ for +∞, and for sizes between 0 and 2⁻¹⁰⁰.
    fn root(self) -> Self;
    /// The hardware's approximation, if there is one and the kernel asked for `fast_math`.
    fn approximate(self, function: Special) -> Option<Self>;
    /// `log` if this is positive and finite, and else its logarithm. It must not be subnormal.
    fn log_edge_cases(self, log: Self) -> Self;

    /// Whether [`approximate`](Self::approximate) gives anything.
    #[inline(always)]
    fn is_fast() -> bool {
        Self::IS_SINGLE && hardware::fast_math()
    }

    /// The constant for this width.
    #[inline(always)]
    fn by_width(single: f64, double: f64) -> Self {
        Self::from_f64(if Self::IS_SINGLE { single } else { double })
    }

    /// 2ⁿ, which must be normal.
    #[inline(always)]
    fn power_of_two(n: i32) -> Self {
        let field = n.wrapping_add(Self::EXPONENT_BIAS) as u32;
        Self::from_high_word(field << Self::HIGH_FRACTION_BITS)
    }

    #[inline(always)]
    fn has_sign_bit(self) -> bool {
        (self.high_word() as i32) < 0
    }

    /// Unlike `min`, this keeps a NaN. ptxas makes one instruction of the select.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        if self > limit { limit } else { self }
    }

    /// Unlike `max`, this keeps a NaN.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        if self < limit { limit } else { self }
    }

    /// The polynomial with these coefficients, highest power first.
    #[inline(always)]
    fn polynomial(self, coefficients: &[Self]) -> Self {
        let [first, rest @ ..] = coefficients else { return Self::ZERO };
        let mut sum = *first;
        // LLVM moves all that a loop does not use to after it. With a loop here, a thread would finish
        // none of its items until the last, and need registers for all of them.
        debug_assert!(rest.len() <= 32);
        unroll!(pair < 16 => {
            unroll!(nth < 2 => {
                if 2 * pair + nth < rest.len() {
                    sum = sum.fma(self, rest[2 * pair + nth]);
                }
            });
        });
        sum
    }
}

impl Real for f32 {
    type Bits = Wrapping<u32>;

    const FRACTION_BITS: usize = 23;
    const EXPONENT_BIAS: i32 = 127;
    const LARGE_ANGLE: f64 = 131_072.0;
    const EXP_LIMIT: f64 = 160.0;
    const HALF: Self = 0.5;
    const TWO: Self = 2.0;

    #[inline(always)]
    fn bits(self) -> Self::Bits {
        Wrapping(self.to_bits())
    }

    #[inline(always)]
    fn with_bits(bits: Self::Bits) -> Self {
        Self::from_bits(bits.0)
    }

    #[inline(always)]
    fn low_word(self) -> u32 {
        self.to_bits()
    }

    #[inline(always)]
    fn high_word(self) -> u32 {
        self.to_bits()
    }

    #[inline(always)]
    fn from_high_word(word: u32) -> Self {
        Self::from_bits(word)
    }

    #[inline(always)]
    fn from_integer(n: i32) -> Self {
        n as f32
    }

    forward! {
        reciprocal(self) =
            self.approximate(Special::Reciprocal).unwrap_or(hardware::reciprocal(self));
        root(self) = self.approximate(Special::Sqrt).unwrap_or(hardware::root(self));
    }

    #[inline(always)]
    fn approximate(self, function: Special) -> Option<Self> {
        hardware::approximate(function, self)
    }

    #[inline(always)]
    fn log_edge_cases(self, log: Self) -> Self {
        hardware::log_edge_cases(self, log)
    }
}

impl Real for f64 {
    type Bits = Wrapping<u64>;

    const FRACTION_BITS: usize = 52;
    const EXPONENT_BIAS: i32 = 1023;
    const LARGE_ANGLE: f64 = 4_294_967_296.0;
    const EXP_LIMIT: f64 = 1100.0;
    const HALF: Self = 0.5;
    const TWO: Self = 2.0;

    #[inline(always)]
    fn bits(self) -> Self::Bits {
        Wrapping(self.to_bits())
    }

    #[inline(always)]
    fn with_bits(bits: Self::Bits) -> Self {
        Self::from_bits(bits.0)
    }

    #[inline(always)]
    fn low_word(self) -> u32 {
        self.to_bits() as u32
    }

    #[inline(always)]
    fn high_word(self) -> u32 {
        (self.to_bits() >> 32) as u32
    }

    #[inline(always)]
    fn from_high_word(word: u32) -> Self {
        Self::from_bits(u64::from(word) << 32)
    }

    #[inline(always)]
    fn from_integer(n: i32) -> Self {
        n.into()
    }

    forward! {
        reciprocal(self) = 1.0 / self;
        root(self) = self.square_root();
    }

    #[inline(always)]
    fn approximate(self, _: Special) -> Option<Self> {
        None
    }

    #[inline(always)]
    fn log_edge_cases(self, log: Self) -> Self {
        hardware::log_edge_cases_by_selects(self, log)
    }
}
