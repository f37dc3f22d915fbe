//! Random inputs, and comparisons that say where results differ.

use std::fmt::Debug;

use gridstride::{Device, Element, Result};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, TestRunner};

/// Elements of random bits.
pub fn random<T: Element>(seed: u64, len: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    fastrand::Rng::with_seed(seed).fill(bytemuck::cast_slice_mut(&mut values));
    values
}

/// Floats in `-1.0..1.0`, whose sum depends on the order of adding.
pub fn floats(seed: u64, len: usize) -> Vec<f32> {
    random::<i32>(seed, len).into_iter().map(|bits| bits as f32 / 2_147_483_904.0).collect()
}

/// A size that reaches the same code on each back end without making the CPU's debug build slow.
pub fn sized(device: &Device, on_cpu: usize, on_gpu: usize) -> usize {
    if device.is_gpu() { on_gpu } else { on_cpu }
}

/// Checks a property on random cases, and shrinks one that fails.
#[track_caller]
pub fn for_any<S: Strategy>(cases: S, property: impl Fn(S::Value) -> Result<()>) -> Result<()> {
    let mut config =
        Config { max_shrink_iters: 64, failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 32;
    }
    if let Err(failure) = TestRunner::new(config).run(&cases, |case| Ok(property(case)?)) {
        panic!("{failure}");
    }
    Ok(())
}

#[track_caller]
pub fn assert_bits<T: Element + Debug>(actual: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(actual.len(), expected.len(), "{case:?}");
    if bytemuck::cast_slice::<T, u8>(actual) != bytemuck::cast_slice::<T, u8>(expected) {
        let differs =
            |&i: &usize| bytemuck::bytes_of(&actual[i]) != bytemuck::bytes_of(&expected[i]);
        let mut wrong = (0..actual.len()).filter(differs);
        let (first, more) = (wrong.next().unwrap(), wrong.count());
        let (len, actual, expected) = (actual.len(), actual[first], expected[first]);
        panic!(
            "{case:?}: element {first} of {len} is {actual:?}, not {expected:?}; {more} more differ"
        );
    }
}

/// Checks that a call failed with a message that has all of these parts.
#[track_caller]
pub fn assert_error<T: Debug>(outcome: Result<T>, parts: &[&str]) {
    let message = outcome.expect_err("the call should fail").to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

/// Whether a line that `GRIDSTRIDE_CHECK` printed has these words, apart from the lines that any kernel with
/// floats gets if the tests were built with another compiler.
pub fn warns_of(printed: &str, words: &str) -> bool {
    let has_other_compiler = option_env!("GRIDSTRIDE_COMPILER").is_some();
    let is_expected = |line: &str| has_other_compiler && line.contains("another compiler");
    printed.lines().any(|line| line.contains(words) && !is_expected(line))
}
