//! Logarithms.

use core::f64::consts::{FRAC_1_SQRT_2, LOG10_2};
use core::hint::select_unpredictable;

use super::hardware::Special;
use super::pair::Pair;
use super::real::Real;

#[inline(always)]
pub(super) fn ln<T: Real>(x: T) -> T {
    let [ln_2, _] = T::LN_2_PARTS;
    if let Some(log) = x.approximate(Special::Log2) {
        return log * ln_2;
    }
    let (x, split) = Split::new(x);
    x.log_edge_cases(split.exponent.fma(ln_2 * step(), near_one(split.f)))
}

/// [`ln`] of a positive normal number.
#[inline(always)]
pub(super) fn ln_of_normal<T: Real>(x: T) -> T {
    let [ln_2, _] = T::LN_2_PARTS;
    if let Some(log) = x.approximate(Special::Log2) {
        return log * ln_2;
    }
    let Split { exponent, f } = Split::of_normal(x);
    exponent.fma(ln_2 * step(), near_one(f))
}

/// ln(1 + `f`) for √½ ≤ 1 + `f` ≤ √2.
#[inline(always)]
fn near_one<T: Real>(f: T) -> T {
    (f.polynomial(T::LN) * f).fma(f, f)
}

#[inline(always)]
pub(super) fn log2<T: Real>(x: T) -> T {
    if let Some(log) = x.approximate(Special::Log2) {
        return log;
    }
    let [high, low] = T::LOG2_E_PARTS;
    let (x, Split { exponent, f }) = Split::new(x);
    let fraction = f.fma(high, f * (f.polynomial(T::LN) * f).fma(high, low));
    x.log_edge_cases(exponent.fma(step(), fraction))
}

#[inline(always)]
pub(super) fn log10<T: Real>(x: T) -> T {
    if let Some(log) = x.approximate(Special::Log2) {
        return log * T::from_f64(LOG10_2);
    }
    let [high, low] = T::LOG10_E_PARTS;
    let (x, split) = Split::new(x);
    let ln = split.ln(-T::ZERO);
    x.log_edge_cases(ln.high.fma(high, ln.low.fma(high, ln.high * low)))
}

#[inline(always)]
pub(super) fn ln_1p<T: Real>(x: T) -> T {
    let log = ln_1p_plus_doublings(x, None, 0);
    if T::is_fast() { log } else { x.unfused_sub(-T::ONE).log_edge_cases(log).copysign(x) }
}

/// ln(1 + `x` + `low`) + `doublings` × ln 2, for a finite `x` above -1 and a `low` of about an ulp
/// of it. `doublings` must be 0 unless `x` is large.
#[inline(always)]
pub(super) fn ln_1p_plus_doublings<T: Real>(x: T, low: Option<T>, doublings: u32) -> T {
    let sum = x.unfused_sub(-T::ONE);
    if let Some(log) = sum.approximate(Special::Log2) {
        let far = (log + T::from_integer(doublings as i32)) * T::LN_2_PARTS[0];
        return if x.abs() < T::from_f64(0.29) { near_one(x) } else { far };
    }
    // With 1 + f from ¾ to 1½, f = x / 2ᵏ + (1 / 2ᵏ - 1) has no rounding error that matters.
    let field = exponent_field(sum, 0.75);
    let scaled = |value: T| T::with_bits(value.bits() - T::from_high_word(field).bits());
    // 1 / 2ᵏ itself may be subnormal.
    let (quarter, four_units) = (T::from_f64(0.25), scaled(T::from_f64(4.0)));
    let f = scaled(x) + four_units.fma(quarter, -T::ONE);
    let field = field.wrapping_add(doublings << T::HIGH_FRACTION_BITS);
    let split = Split { exponent: T::from_integer(field as i32), f };
    split.ln(low.map_or(-T::ZERO, |low| low * (four_units * quarter))).rounded()
}

/// The logarithm of a positive, finite number, with about five more bits than a float has.
#[inline(always)]
pub(super) fn extended_ln<T: Real>(x: T) -> Pair<T> {
    match x.approximate(Special::Log2) {
        Some(log) => (log * T::LN_2_PARTS[0]).into(),
        None => Split::new(x).1.ln(-T::ZERO),
    }
}

/// The logarithm of a positive, finite number, with enough bits to be the exponent of any float.
#[inline(always)]
pub(super) fn precise_ln<T: Real>(x: T) -> Pair<T> {
    let (_, split) = Split::new(x);
    let Pair { high: s, low: s_low } = split.ratio(-T::ZERO);
    let square = Pair::product(s, s);
    let cube = square.times(s);
    let [twelfth, twelfth_low] = T::TWELFTH_PARTS;
    let series = Pair::product_plus(square.high, square.high.polynomial(T::LN_RATIO_TAIL), twelfth);
    let Pair { high, low } = Pair::product_plus(cube.high, series.high, s);
    let low = cube.low.fma(series.high, cube.high.fma(series.low + twelfth_low, low));
    // The series' derivative is 1 / (1 - s²/4).
    let slope = square.high.polynomial(&[T::from_f64(0.0644), T::from_f64(0.25), T::ONE]);
    split.plus_exponent(Pair { high, low: s_low.fma(slope, low) })
}

/// A number as 2^(`exponent` × [`step`]) × (1 + `f`), where 1 + `f` is within a factor of 1½ of 1.
#[derive(Clone, Copy)]
struct Split<T> {
    exponent: T,
    f: T,
}

impl<T: Real> Split<T> {
    /// Also gives `x`, scaled up if it is subnormal.
    #[inline(always)]
    fn new(x: T) -> (T, Self) {
        let is_subnormal = x < T::MIN_POSITIVE;
        // With two `if`s, the optimiser would copy all that lies between them into both arms.
        let x = select_unpredictable(is_subnormal, x / T::EPSILON, x);
        let Self { exponent, f } = Self::of_normal(x);
        let correction = T::from_f64(T::FRACTION_BITS as f64) / step();
        (
            x,
            Self {
                exponent: select_unpredictable(is_subnormal, exponent - correction, exponent),
                f,
            },
        )
    }

    /// √½ ≤ 1 + `f` < √2.
    #[inline(always)]
    fn of_normal(x: T) -> Self {
        let field = exponent_field(x, FRAC_1_SQRT_2);
        let f = T::with_bits(x.bits() - T::from_high_word(field).bits()) - T::ONE;
        Self { exponent: T::from_integer(field as i32), f }
    }

    /// s = 2f / (2 + f), so that 1 + f = (2 + s) / (2 - s). `f_low` is a small addition to `f`.
    #[inline(always)]
    fn ratio(self, f_low: T) -> Pair<T> {
        let half = self.f * T::HALF;
        let reciprocal = (half + T::ONE).reciprocal();
        let high = self.f.unfused_mul(reciprocal);
        Pair { high, low: (high.fma(-half, self.f - high) + f_low) * reciprocal }
    }

    /// The series in s leaves a fiftieth of the result to rounding errors; that in f, a fifth.
    #[inline(always)]
    fn ln(self, f_low: T) -> Pair<T> {
        let Pair { high, low } = self.ratio(f_low);
        let square = high * high;
        self.plus_exponent(Pair {
            high,
            low: (square * high).fma(square.polynomial(T::LN_RATIO), low),
        })
    }

    #[inline(always)]
    fn plus_exponent(self, ln: Pair<T>) -> Pair<T> {
        let [high, low] = T::LN_2_PARTS;
        ln.plus_multiple(self.exponent, [high * step(), low * step()])
    }
}

/// The k for which `x` / 2ᵏ is from `least` to twice that, in the place of a high word's exponent.
#[inline(always)]
fn exponent_field<T: Real>(x: T, least: f64) -> u32 {
    x.high_word().wrapping_sub(T::from_f64(least).high_word()) & T::NEG_INFINITY.high_word()
}

/// An exponent is converted where it lies in the high word, which saves a shift. This undoes that.
#[inline(always)]
fn step<T: Real>() -> T {
    T::power_of_two(-(T::HIGH_FRACTION_BITS as i32))
}
