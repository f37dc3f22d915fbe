//! Warns when managed memory keeps moving between the host and the GPU, as in a half-ported program.
//!
//! NVIDIA's driver counts each move back to the host as a major page fault of the process. A program
//! that starts up or writes its results has a burst of those; one that shares each step has no pause.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

/// The count is read at most this often, since that is a system call.
///
/// cbindgen:ignore
const WINDOW: Duration = Duration::from_millis(20);
/// cbindgen:ignore
const LEAST_FAULTS: u64 = 8;
/// cbindgen:ignore
const LEAST_WINDOWS: u32 = 10;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);

/// The windows in a row, each ended by a launch, in which the host has had many faults.
struct Streak {
    read_at: Instant,
    faults: u64,
    windows: u32,
}

impl Streak {
    /// Returns whether the streak is now long enough for a warning.
    fn note(&mut self, now: Instant, faults: impl FnOnce() -> u64) -> bool {
        if now.duration_since(self.read_at) >= WINDOW {
            let faults = faults();
            let is_busy = faults.saturating_sub(self.faults) >= LEAST_FAULTS;
            *self =
                Self { read_at: now, faults, windows: if is_busy { self.windows + 1 } else { 0 } };
        }
        self.windows >= LEAST_WINDOWS
    }
}

fn major_faults() -> u64 {
    // SAFETY: the struct holds only integers, and the call writes nothing else.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage.ru_majflt as u64
    }
}

/// Call once the program is known to have managed memory.
pub(crate) fn start_watching() {
    static START: Once = Once::new();
    START.call_once(|| IS_WATCHING.store(true, Ordering::Relaxed));
}

/// Whether the system's coarse clock has ticked since the last call. It does so every few milliseconds,
/// and is much cheaper to read than the exact one.
fn has_ticked() -> bool {
    static LAST: AtomicU64 = AtomicU64::new(0);
    // SAFETY: the struct holds only integers, and the call writes nothing else.
    let now = unsafe {
        let mut now: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &raw mut now);
        (now.tv_sec as u64) << 32 | now.tv_nsec as u64
    };
    LAST.load(Ordering::Relaxed) != now && LAST.swap(now, Ordering::Relaxed) != now
}

pub(crate) fn before_launch(name: &str) {
    static STREAK: Mutex<Option<Streak>> = Mutex::new(None);
    if !IS_WATCHING.load(Ordering::Relaxed) || !has_ticked() {
        return;
    }
    let (Ok(mut streak), now) = (STREAK.try_lock(), Instant::now()) else { return };
    let streak =
        streak.get_or_insert_with(|| Streak { read_at: now, faults: major_faults(), windows: 0 });
    if streak.note(now, major_faults) && IS_WATCHING.swap(false, Ordering::Relaxed) {
        // A closed stderr is no reason to fail the launch.
        let _ = writeln!(
            std::io::stderr(),
            "warning: gridstride: the host keeps taking page faults between GPU loops, now before `{name}`. \
             Managed memory moves back whenever host code touches it, which can be slower than using no \
             GPU. Wrap the loops that still run on the host, move their data with prefetch_to_host and \
             prefetch_to_device, or set GRIDSTRIDE_DEVICE=cpu until the port is whole"
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether launches a millisecond apart get the warning within two seconds.
    fn warns(faults_by: impl Fn(u64) -> u64) -> bool {
        let start = Instant::now();
        let mut streak = Streak { read_at: start, faults: 0, windows: 0 };
        (0..2000)
            .any(|millis| streak.note(start + Duration::from_millis(millis), || faults_by(millis)))
    }

    #[test]
    fn only_faults_without_a_pause_get_a_warning() {
        assert!(warns(|millis| millis * 5));
        assert!(!warns(|_| 0));
        assert!(!warns(|millis| millis.min(100) * 1000), "a burst at the start");
        assert!(!warns(|millis| millis / 100 * 1000), "output in every hundredth step");
    }
}
