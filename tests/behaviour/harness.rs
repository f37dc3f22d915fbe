//! Runs a `fn(&Device) -> Result<()>` on each back end, and keeps tests out of each other's way.

use std::cell::Cell;
use std::process::{Command, Stdio};
use std::sync::{PoisonError, RwLock};

use gridstride::{Device, Result};

/// Makes `name::cpu` and `name::gpu`. Tests listed after `alone:` have the device to themselves, as
/// those need that make a kernel panic: any thread's `synchronize` would report it.
macro_rules! on_both {
    (alone: $($name:ident),+ $(,)?) => { $(tests!($name, true, cpu, #[ignore = "needs a GPU"] gpu);)+ };
    ($($name:ident),+ $(,)?) => { $(tests!($name, false, cpu, #[ignore = "needs a GPU"] gpu);)+ };
}

/// Makes `name::gpu` only.
macro_rules! on_gpu {
    (alone: $($name:ident),+ $(,)?) => { $(tests!($name, true, #[ignore = "needs a GPU"] gpu);)+ };
    ($($name:ident),+ $(,)?) => { $(tests!($name, false, #[ignore = "needs a GPU"] gpu);)+ };
}

/// Makes `fake::name`, which runs `name::gpu` on the fake driver once for each seed; 0 is its laziest
/// order. The test may launch only the kernels that the fake emulates.
macro_rules! on_fake {
    (seeds $seeds:expr; $($name:ident),+ $(,)?) => {
        #[cfg(target_os = "linux")]
        mod fake {
            $(
                #[test]
                fn $name() {
                    crate::harness::run_on_fake(module_path!(), stringify!($name), &$seeds);
                }
            )+
        }
    };
}

/// Both back ends, and the fake driver.
macro_rules! on_all {
    (seeds $seeds:expr; alone: $($name:ident),+ $(,)?) => {
        on_both!(alone: $($name),+);
        on_fake!(seeds $seeds; $($name),+);
    };
    (seeds $seeds:expr; $($name:ident),+ $(,)?) => {
        on_both!($($name),+);
        on_fake!(seeds $seeds; $($name),+);
    };
}

macro_rules! tests {
    ($name:ident, $is_alone:literal, $($(#[$attribute:meta])* $back_end:ident),+) => {
        mod $name {
            $(
                #[test]
                $(#[$attribute])*
                fn $back_end() -> gridstride::Result<()> {
                    let path = concat!(module_path!(), "::", stringify!($back_end));
                    crate::harness::run(path, $is_alone, super::$name)
                }
            )+
        }
    };
}

const CHILD_VARIABLE: &str = "BEHAVIOUR_CHILD";

thread_local!(static TEST_NAME: Cell<&'static str> = const { Cell::new("") });

pub fn run(path: &'static str, is_alone: bool, test: fn(&Device) -> Result<()>) -> Result<()> {
    static TURNS: [RwLock<()>; 2] = [const { RwLock::new(()) }; 2];
    TEST_NAME.set(path.split_once("::").expect("the path starts with the crate").1);
    let device = if path.ends_with("::gpu") { Device::cuda(0)? } else { Device::cpu() };
    let turn = &TURNS[usize::from(device.is_gpu())];
    if is_alone {
        let _alone = turn.write().unwrap_or_else(PoisonError::into_inner);
        let _tidy = Tidy(&device);
        test(&device)
    } else {
        let _shared = turn.read().unwrap_or_else(PoisonError::into_inner);
        test(&device)
    }
}

/// Takes any panic that a failed test has left, and empties the pool: after a test that filled the GPU,
/// later tests' child processes could not open it.
struct Tidy<'a>(&'a Device);

impl Drop for Tidy<'_> {
    fn drop(&mut self) {
        let _ = self.0.synchronize();
        let _ = self.0.release_memory();
    }
}

/// In a process started by [`child`], the part that it is to play.
pub fn role() -> Option<String> {
    std::env::var(CHILD_VARIABLE).ok()
}

/// The current test again, in a new process whose [`Device::auto`] is `device`.
pub fn child(device: &Device, role: &str, cache: &std::path::Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args([TEST_NAME.get(), "--exact", "--include-ignored", "--nocapture"])
        .env(CHILD_VARIABLE, role)
        .env("GRIDSTRIDE_DEVICE", if device.is_gpu() { "cuda" } else { "cpu" })
        .env("GRIDSTRIDE_CACHE_DIR", cache)
        .env_remove("GRIDSTRIDE_TUNE")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// Runs children side by side, checks that each passed, and returns each one's standard error.
#[track_caller]
pub fn pass<'a>(children: impl IntoIterator<Item = &'a mut Command>) -> Vec<String> {
    let running: Vec<_> = children.into_iter().map(|child| child.spawn().unwrap()).collect();
    let outputs: Vec<_> = running.into_iter().map(|c| c.wait_with_output().unwrap()).collect();
    let mut errors = Vec::new();
    for output in outputs {
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(
            output.status.success() && out.contains(" 1 passed"),
            "a child failed:\n{out}\n{err}"
        );
        errors.push(err.into_owned());
    }
    errors
}

/// Runs `test` in a process of its own with an empty cache, where nothing else launches or allocates.
pub fn in_new_process(device: &Device, test: impl FnOnce() -> Result<()>) -> Result<()> {
    if role().is_some() {
        return test();
    }
    pass([&mut child(device, "only", tempfile::tempdir().unwrap().path())]);
    Ok(())
}

#[cfg(target_os = "linux")]
pub fn run_on_fake(module: &str, name: &str, seeds: &[u32]) {
    let parent = module.split_once("::").and_then(|(_, path)| path.strip_suffix("::fake")).unwrap();
    for seed in seeds.iter().map(u32::to_string) {
        // A small GPU is quick to fill.
        let variables = [
            ("FAKE_CUDA_SEED", &*seed),
            ("FAKE_CUDA_REUSE", "1"),
            ("FAKE_CUDA_MEMORY", "134217728"),
        ];
        pass_on_fake(&format!("{parent}::{name}::gpu"), &variables);
    }
}

/// Runs a GPU test in a new process that has the fake driver and these variables.
#[cfg(target_os = "linux")]
#[track_caller]
pub fn pass_on_fake(test: &str, variables: &[(&str, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    crate::fake::install(folder.path(), crate::fake::usual());
    let mut command = Command::new(std::env::current_exe().unwrap());
    crate::fake::isolate(&mut command, folder.path())
        .args([test, "--exact", "--include-ignored", "--nocapture"])
        .envs(variables.iter().copied())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    println!("on the fake, with {variables:?}");
    pass([&mut command]);
}

/// Whether the device is the fake driver's, and runs work only when something blocks on it.
pub fn is_lazy(device: &Device) -> bool {
    device.name().starts_with("Fake")
        && std::env::var("FAKE_CUDA_SEED").is_ok_and(|seed| seed == "0")
}
