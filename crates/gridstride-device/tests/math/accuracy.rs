//! The error bounds, which are read from the table in `docs/math.md`.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use gridstride_device::math::{self, Float};

use crate::arguments;

struct Function {
    name: &'static str,
    single: fn(f32, f32) -> f32,
    double: fn(f64, f64) -> f64,
    /// An independent `f64` version: exact enough for `f32`, and within 2 ulp for `f64`.
    peer: fn(f64, f64) -> f64,
}

// Stable std lacks these, or loses accuracy in them, so they come from the C library.
// SAFETY: these are C99's signatures, and the functions accept every argument.
unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
    safe fn lgamma_r(x: f64, sign: &mut i32) -> f64;
}

fn lgamma(x: f64) -> f64 {
    lgamma_r(x, &mut 0)
}

fn sin_pi(x: f64) -> f64 {
    let within_turn = x.abs() % 2.0;
    let within_half = within_turn % 1.0;
    let size = (within_half.min(1.0 - within_half) * PI).sin();
    (if within_turn < 1.0 { size } else { 0.0 - size }) * x.signum()
}

fn cos_pi(x: f64) -> f64 {
    let within_turn = x.abs() % 2.0;
    sin_pi(0.5 - within_turn.min(2.0 - within_turn))
}

/// By Newton's method, which approaches the root from one side since both functions bend one way.
fn erfinv(x: f64) -> f64 {
    let a = x.abs();
    if a >= 1.0 || a.is_nan() {
        return if a == 1.0 { x * f64::INFINITY } else { f64::NAN };
    }
    let mut y = 0.0f64;
    loop {
        let shortfall = if a < 0.5 { a - erf(y) } else { erfc(y) - (1.0 - a) };
        let step = shortfall * (y * y).exp() / FRAC_2_SQRT_PI;
        y += step;
        if step <= y * 1e-9 + f64::MIN_POSITIVE {
            return y.copysign(x);
        }
    }
}

fn functions() -> Vec<Function> {
    macro_rules! list {
        ($($name:ident $peer:expr),*; $($binary:ident $binary_peer:expr),*) => {vec![
            $(Function {
                name: stringify!($name),
                single: |x, _| math::$name(x),
                double: |x, _| math::$name(x),
                peer: |x, _| $peer(x),
            },)*
            $(Function {
                name: stringify!($binary),
                single: math::$binary,
                double: math::$binary,
                peer: $binary_peer,
            },)*
        ]};
    }
    fn rsqrt(x: f64) -> f64 {
        1.0 / x.sqrt()
    }
    list!(
        cbrt f64::cbrt, exp f64::exp, exp2 f64::exp2, exp_m1 f64::exp_m1,
        ln f64::ln, log2 f64::log2, log10 f64::log10, ln_1p f64::ln_1p,
        sin f64::sin, cos f64::cos, tan f64::tan, asin f64::asin, acos f64::acos, atan f64::atan,
        sinh f64::sinh, cosh f64::cosh, tanh f64::tanh, asinh asinh, acosh acosh, atanh atanh,
        erf erf, erfc erfc, rsqrt rsqrt, erfinv erfinv, sin_pi sin_pi, cos_pi cos_pi,
        lgamma lgamma, tgamma tgamma;
        hypot f64::hypot, pow f64::powf, atan2 f64::atan2
    )
}

/// The documented bounds for `f32` and `f64`.
fn bounds(name: &str) -> (f64, f64) {
    let row = include_str!("../../../../docs/math.md")
        .lines()
        .find_map(|line| line.strip_prefix(&format!("| `{name}` |")))
        .unwrap_or_else(|| panic!("docs/math.md has no row for {name}"));
    let cells: Vec<f64> = row.split('|').filter_map(|cell| cell.trim().parse().ok()).collect();
    (cells[1], cells[3])
}

/// The spacing of `T` at `x`.
fn ulp<T: Float>(x: f64) -> f64 {
    let binade = f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
    binade.max(T::MIN_POSITIVE.to_f64()) * T::EPSILON.to_f64()
}

/// The size of the result in whose ulp an error is counted, as `docs/math.md` defines it.
fn scale(name: &str, x: f64, exact: f64) -> f64 {
    if name == "lgamma" && x < 0.0 { exact.abs().max(16.0) } else { exact }
}

/// In ulp of `scale`. Infinite where a NaN, an infinity or a sign is wrong.
fn error<T: Float>(found: T, exact: f64, scale: f64) -> f64 {
    let (found, nearest) = (found.to_f64(), T::from_f64(exact).to_f64());
    let has_right_sign = found.signum() == exact.signum() || scale != exact;
    if found.is_finite() && nearest.is_finite() && has_right_sign {
        (found - exact).abs() / ulp::<T>(scale)
    } else if found.to_bits() == nearest.to_bits() || found.is_nan() && exact.is_nan() {
        0.0
    } else {
        f64::INFINITY
    }
}

/// Prints the largest of each function's `errors`, and fails if one is above its bound.
fn check<I: Iterator<Item = (f64, (f64, f64))>>(errors: impl Fn(Function) -> (f64, I)) {
    let mut failures = Vec::new();
    for function in functions() {
        let name = function.name;
        let (bound, errors) = errors(function);
        let (largest, at) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).expect("no cases");
        let line = format!("{name}: {largest:.2} ulp at {at:?}, bound {bound}");
        println!("{line}");
        if largest > bound {
            failures.push(line);
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

fn check_single<I: Iterator<Item = (f32, f32)>>(arguments: impl Fn() -> I) {
    check(|Function { name, single, peer, .. }| {
        let errors = arguments().map(move |(x, y)| {
            let at = (x.into(), y.into());
            let exact = peer(at.0, at.1);
            (error(single(x, y), exact, scale(name, at.0, exact)), at)
        });
        (bounds(name).0, errors)
    });
}

#[test]
fn f32_is_within_its_bounds() {
    check_single(|| arguments(30_000).map(|(x, y)| (x as f32, y as f32)));
}

#[test]
#[ignore = "the measurement for docs/math.md; needs --release"]
fn f32_sweep() {
    // Adding zero quiets signalling NaNs, which C libraries disagree about.
    let float = |bits| f32::from_bits(bits) + std::hint::black_box(0.0);
    check_single(|| {
        let mut seconds = arguments(usize::MAX).map(|(_, y)| y as f32);
        (0..=u32::MAX).step_by(251).map(move |bits| (float(bits), seconds.next().unwrap()))
    });
}

#[test]
fn f64_is_within_its_bounds() {
    let table = match std::env::var_os("MATH_REFERENCE") {
        Some(path) => std::fs::read_to_string(path).unwrap(),
        None => include_str!("reference.txt").to_owned(),
    };
    check(|Function { name, double, .. }| {
        let rows = table.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix(' '));
        let errors = rows.map(move |row| {
            let cells: Vec<&str> = row.split(' ').collect();
            let [x, y, nearest] =
                [0, 1, 2].map(|i| f64::from_bits(u64::from_str_radix(cells[i], 16).unwrap()));
            let left_over: f64 = cells[3].parse().unwrap();
            let error = ((double(x, y) - nearest) / ulp::<f64>(nearest) - left_over).abs();
            let error = error * (ulp::<f64>(nearest) / ulp::<f64>(scale(name, x, nearest)));
            (if error.is_nan() { f64::INFINITY } else { error }, (x, y))
        });
        (bounds(name).1, errors)
    });
}

#[test]
fn f64_is_close_to_the_platform_library() {
    check(|Function { name, double, peer, .. }| {
        let errors = arguments(30_000).map(move |(x, y)| {
            let exact = peer(x, y);
            (error(double(x, y), exact, scale(name, x, exact)), (x, y))
        });
        (bounds(name).1 + 2.0, errors)
    });
}

#[test]
fn f32_angles_near_quarter_turns_stay_accurate() {
    // Of all large floats, these are the nearest to a multiple of π/2.
    let nearest = [0x50a3_e87f, 0x5123_e87f, 0x6f79_be45, 0x6ff9_be45].map(f32::from_bits);
    let turns = (1..200_000).map(|turns| (f64::from(turns) * std::f64::consts::FRAC_PI_2) as f32);
    for x in turns.chain(nearest).flat_map(|x| [x, -x]) {
        let (sin, cos) = (f64::from(x).sin(), f64::from(x).cos());
        assert!(error(math::tan(x), sin / cos, sin / cos) <= 3.0, "tan at {x}");
        for (found, exact) in [(math::sin(x), sin), (math::sin_cos(x).0, sin), (math::cos(x), cos)]
        {
            assert!(error(found, exact, exact) <= 2.0 && found.abs() <= 1.0, "{found} at {x}");
        }
    }
}

#[test]
fn the_sine_of_sin_cos_keeps_the_bounds_of_sin() {
    let (single, double) = bounds("sin");
    for (x, _) in arguments(30_000) {
        let exact = f64::from(x as f32).sin();
        assert!(error(math::sin_cos(x as f32).0, exact, exact) <= single, "at {x}");
        assert!(error(math::sin_cos(x).0, x.sin(), x.sin()) <= double + 2.0, "at {x}");
    }
}

#[test]
fn f32_sine_peaks_at_exactly_one() {
    let peak = std::f32::consts::FRAC_PI_2;
    assert_eq!(math::sin(peak), 1.0);
    for bits in peak.to_bits() - 50_000..peak.to_bits() + 50_000 {
        assert!(math::sin(f32::from_bits(bits)) <= 1.0);
    }
}
