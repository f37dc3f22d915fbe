//! Sine, cosine and tangent.

use core::f32::consts::FRAC_1_PI;
use core::f64::consts::{FRAC_2_PI, FRAC_PI_2, PI};

use super::constants::{Constants, TWO_OVER_PI, WIDE_SIN};
use super::hardware::{Exact, Special};
use super::pair::Pair;
use super::real::Real;

#[inline(always)]
pub(super) fn sin<T: Real>(x: T) -> T {
    match x.approximate(Special::Sin) {
        Some(sin) => sin,
        None if T::IS_SINGLE => T::from_f64(sin_by_half_turns(x.to_f64() as f32).into()),
        None => Angle::new(x).sin(),
    }
}

/// One polynomial where [`Angle`] needs two: a quarter fewer instructions, for half an ulp.
#[inline(always)]
fn sin_by_half_turns(x: f32) -> f32 {
    #[cold]
    #[inline(never)]
    fn large(x: f32) -> f32 {
        Angle::large(x).sin()
    }

    if x.abs() > f32::LARGE_ANGLE as f32 {
        return large(x);
    }
    let rounded = x.fma(FRAC_1_PI, f32::ROUNDER as f32);
    let turns = rounded - f32::ROUNDER as f32;
    let [high, middle, low] = f32::HALF_PI_PARTS;
    let rest = turns.fma(-2.0 * low, turns.fma(-2.0 * middle, turns.fma(-2.0 * high, x)));
    let sin = odd_polynomial(rest, &WIDE_SIN);
    // An odd number of half turns flips the sign.
    f32::from_bits(sin.to_bits().wrapping_add(rounded.to_bits() << 31))
}

/// x + x³ P(x²).
#[inline(always)]
fn odd_polynomial<T: Real>(x: T, coefficients: &[T]) -> T {
    let square = x * x;
    // Adding +0 makes the correction to a zero -0, which keeps that zero's sign.
    let cube = square.fma(x, T::ZERO);
    cube.fma(square.polynomial(coefficients), x)
}

#[inline(always)]
pub(super) fn cos<T: Real>(x: T) -> T {
    match x.approximate(Special::Cos) {
        Some(cos) => cos,
        None => Angle::new(x).cos(),
    }
}

#[inline(always)]
pub(super) fn sin_cos<T: Real>(x: T) -> (T, T) {
    if let (Some(sin), Some(cos)) = (x.approximate(Special::Sin), x.approximate(Special::Cos)) {
        return (sin, cos);
    }
    let angle = Angle::new(x);
    (angle.sin(), angle.cos())
}

#[inline(always)]
pub(super) fn tan<T: Real>(x: T) -> T {
    if let (Some(sin), Some(cos)) = (x.approximate(Special::Sin), x.approximate(Special::Cos)) {
        return sin * cos.reciprocal();
    }
    let (Angle { quarter_turns, rest }, low) = Angle::with_low_part(x);
    let square = rest * rest;
    let tan = rest + (square * rest).fma(square.polynomial(T::TAN), low.fma(square, low));
    let tan = if quarter_turns & 1 == 0 { tan } else { -tan.reciprocal() };
    if x == T::ZERO { x } else { tan }
}

#[inline(always)]
pub(super) fn sin_pi<T: Real>(x: T) -> T {
    let sin = sin_of_half_turns(x.abs(), 0);
    if x.has_sign_bit() { -sin } else { sin }
}

#[inline(always)]
pub(super) fn cos_pi<T: Real>(x: T) -> T {
    sin_of_half_turns(x, 1)
}

/// sin(π`x` + `quarter_turns` × π/2), with every zero positive.
#[inline(always)]
fn sin_of_half_turns<T: Real>(x: T, quarter_turns: u32) -> T {
    // Both reductions are exact. The first brings any `x` within the rounder's reach.
    let x = (x * T::HALF).round_to_even().fma(-T::TWO, x);
    let rounder = T::from_f64(T::ROUNDER);
    let rounded = x.fma(T::TWO, rounder);
    let rest = (rounded - rounder).fma(-T::HALF, x);
    let quarter_turns = rounded.low_word().wrapping_add(quarter_turns);

    let square = rest * rest;
    let sin = rest.fma(T::HALF_PI_PARTS[0] * T::TWO, rest * square.polynomial(T::SIN_PI));
    let cos = square.fma(square.polynomial(T::COS_PI), T::ONE);
    // The hardware's sine has an absolute error, which would swamp a result near zero.
    let cos = (rest * T::from_f64(PI)).approximate(Special::Cos).unwrap_or(cos);
    let value = if quarter_turns & 1 == 0 { sin } else { cos };
    if quarter_turns & 2 == 0 { value } else { T::ZERO - value }
}

/// The integer nearest to `x` / (π/2): its lowest bits, and as a float.
#[inline(always)]
fn nearest_quarter_turns<T: Real>(x: T) -> (u32, T) {
    let rounder = T::from_f64(T::ROUNDER);
    let rounded = x.fma(T::from_f64(FRAC_2_PI), rounder);
    (rounded.low_word(), rounded - rounder)
}

/// The `nth` 64 bits of the table of 2/π, counted from one of its bits.
#[inline(always)]
fn bits_of_two_over_pi(first_bit: usize, nth: usize) -> u64 {
    let word = |i: usize| TWO_OVER_PI.get(first_bit / 64 + i).copied().unwrap_or(0);
    word(nth) << (first_bit % 64) | word(nth + 1) >> 1 >> (63 - first_bit % 64)
}

/// `quarter_turns` × π/2 + `rest`, where |`rest`| ≤ π/4.
#[derive(Clone, Copy)]
struct Angle<T> {
    quarter_turns: u32,
    rest: T,
}

impl Angle<f32> {
    /// [`Self::large`] for a finite `x`, in words of half the width. A kernel needs the registers of each
    /// function that it may call, beside its own, so this decides how many of its threads fit.
    #[inline(always)]
    fn large_single(x: f32) -> Self {
        let mantissa = u64::from(x.to_bits() & ((1 << 23) - 1) | 1 << 23);
        // x = mantissa × 2^(exponent - 150).
        let first_bit = (x.to_bits() >> 23 & 0xff).wrapping_sub(150 - 62) as usize;
        // |x| × 2/π modulo 4, with 62 bits after the point. No `f32` makes more than 30 of those zero.
        let product = (mantissa.wrapping_mul(bits_of_two_over_pi(first_bit, 0)))
            .wrapping_add((mantissa * (bits_of_two_over_pi(first_bit, 1) >> 32)) >> 32);
        let turns = (product.wrapping_add(1 << 61) >> 62) as u32;
        let rest = ((product << 2) as i64 as f64 * (FRAC_PI_2 / (1u128 << 64) as f64)) as f32;
        match x < 0.0 {
            true => Self { quarter_turns: turns.wrapping_neg(), rest: -rest },
            false => Self { quarter_turns: turns, rest },
        }
    }
}

impl<T: Real> Angle<T> {
    #[inline(always)]
    fn new(x: T) -> Self {
        let (quarter_turns, turns) = nearest_quarter_turns(x);
        let [high, middle, low] = T::HALF_PI_PARTS;
        let rest = turns.fma(-low, turns.fma(-middle, turns.fma(-high, x)));
        if x.abs() > T::from_f64(T::LARGE_ANGLE) {
            return Self::large(x);
        }
        Self { quarter_turns, rest }
    }

    /// Also gives a small addition to `rest`, for a function that would magnify its rounding error.
    #[inline(always)]
    fn with_low_part(x: T) -> (Self, T) {
        let (quarter_turns, turns) = nearest_quarter_turns(x);
        let [high, middle, low] = T::HALF_PI_PARTS;
        let product = Pair::product(turns, -middle);
        // Where the first term is the smaller, it has no bits below the product's, so this is exact.
        let rest = Pair::sum(turns.fma(-high, x), product.high);
        if x.abs() > T::from_f64(T::LARGE_ANGLE) {
            return (Self::large(x), T::ZERO);
        }
        (Self { quarter_turns, rest: rest.high }, turns.fma(-low, product.low) + rest.low)
    }

    /// Payne and Hanek's reduction: multiplies by just those bits of 2/π that matter modulo 4.
    #[cold]
    #[inline(never)]
    fn large(x: T) -> Self {
        /// π/2 × 2⁶³.
        const HALF_PI: u64 = 0xc90f_daa2_2168_c235;
        let wide = |a: u64, b: u64| u128::from(a) * u128::from(b);

        if !x.is_finite() {
            return Self { quarter_turns: 0, rest: T::NAN };
        }
        if T::IS_SINGLE {
            let Angle { quarter_turns, rest } = Angle::large_single(x.to_f64() as f32);
            return Self { quarter_turns, rest: T::from_f64(rest.into()) };
        }
        let bits = x.to_f64().to_bits();
        let mantissa = bits & ((1 << 52) - 1) | 1 << 52;
        // x = mantissa × 2^(exponent - 1075). Earlier bits of the table add only whole turns.
        let first_bit = (bits >> 52 & 0x7ff).wrapping_sub(1075 - 62) as usize;
        let window = |offset: usize| bits_of_two_over_pi(first_bit, offset);
        // |x| × 2/π modulo 4, with 126 bits after the point.
        let product = (u128::from(mantissa.wrapping_mul(window(0))) << 64)
            .wrapping_add(wide(mantissa, window(1)))
            .wrapping_add(wide(mantissa, window(2)) >> 64);
        let turns = (product.wrapping_add(1 << 125) >> 126) as u32;
        let fraction = (product << 2) as i128;

        // No float is within 2⁻⁶³ quarter turns of a multiple of π/2, so `high` is not zero.
        let (high, low) = ((fraction.unsigned_abs() >> 64) as u64, fraction.unsigned_abs() as u64);
        // Counted by halves, since Rust-CUDA miscompiles a count of 64 bits.
        let (upper, lower) = ((high >> 32) as u32, high as u32);
        let zeros =
            if upper == 0 { 32 + lower.leading_zeros() % 32 } else { upper.leading_zeros() };
        let leading = high << zeros | low >> 1 >> (63 - zeros);
        let scale = f64::from_bits(u64::from(1023 - 63 - zeros) << 52);
        let rest = T::from_f64((wide(leading, HALF_PI) >> 64) as u64 as f64 * scale);

        let negative = x < T::ZERO;
        Self {
            quarter_turns: if negative { turns.wrapping_neg() } else { turns },
            rest: if negative == (fraction < 0) { rest } else { -rest },
        }
    }

    #[inline(always)]
    fn sin(self) -> T {
        let Self { quarter_turns, rest } = self;
        let square = rest * rest;
        let sin = odd_polynomial(rest, T::SIN);
        let cos = square.fma(square.polynomial(T::COS), T::ONE);
        let value = if quarter_turns & 1 == 0 { sin } else { cos };
        if quarter_turns & 2 == 0 { value } else { -value }
    }

    #[inline(always)]
    fn cos(self) -> T {
        Self { quarter_turns: self.quarter_turns.wrapping_add(1), ..self }.sin()
    }
}
