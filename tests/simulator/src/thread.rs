//! One simulated thread's side of [`Block`].

use std::cell::Cell;
use std::panic::resume_unwind;

use corosensei::Yielder;
use gridstride_device::__private::block::Block;
use gridstride_device::__private::header::{Thread, WARP};

/// Why a thread has stopped for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It waits for nothing.
    Ready,
    /// It waits for its warp, whose lanes must all give the same name.
    Warp(&'static str),
    Block,
    Ended,
}

/// What the lanes of a warp exchange.
#[derive(Default)]
pub(crate) struct Exchange {
    pub(crate) given: [Cell<u32>; WARP as usize],
    /// What they had given when they last met. A lane that has ended has none.
    pub(crate) met: Cell<[Option<u32>; WARP as usize]>,
}

/// What a block's threads share.
pub(crate) struct Shared {
    pub(crate) memory: *mut u8,
    pub(crate) warps: Vec<Exchange>,
    pub(crate) has_lost_a_thread: Cell<bool>,
    /// Whether a thread has done more than wait for another block.
    pub(crate) has_progressed: Cell<bool>,
}

/// Unwinds a thread that ends at a barrier.
pub(crate) struct Exit;

/// The running thread.
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations, reason = "a coroutine is not `Debug`")]
pub struct Simulated<'a> {
    pub(crate) thread: Thread,
    pub(crate) shared: &'a Shared,
    pub(crate) yielder: &'a Yielder<(), Stop>,
}

impl Simulated<'_> {
    fn meet(self, name: &'static str, word: u32) -> [Option<u32>; WARP as usize] {
        let exchange = &self.shared.warps[self.warp() as usize];
        exchange.given[self.lane() as usize].set(word);
        self.yielder.suspend(Stop::Warp(name));
        exchange.met.get()
    }
}

// SAFETY: threads take turns on one real thread, and the scheduler holds each until those that it waits for
// have arrived or ended.
unsafe impl Block for Simulated<'_> {
    fn thread(self) -> Thread {
        self.thread
    }

    fn shared(self) -> *mut u8 {
        self.shared.memory
    }

    fn sync_block(self) {
        self.yielder.suspend(Stop::Block);
        if self.shared.has_lost_a_thread.get() {
            resume_unwind(Box::new(Exit));
        }
    }

    fn sync_warp(self) {
        // No loop that waits for another block has a barrier.
        self.shared.has_progressed.set(true);
        if self.meet("sync", 0).contains(&None) {
            resume_unwind(Box::new(Exit));
        }
    }

    fn shuffle_word(self, word: u32, from_lane: u32) -> u32 {
        self.meet("shuffle", word)[from_lane as usize].unwrap_or(0xDEAD_BEEF)
    }

    fn ballot(self, vote: bool) -> u32 {
        let votes = self.meet("ballot", vote.into());
        votes.iter().rev().fold(0, |all, vote| all << 1 | vote.unwrap_or(0))
    }

    fn pause(self) {
        self.yielder.suspend(Stop::Ready);
    }

    unsafe fn load(self, word: *const u64) -> u64 {
        self.pause();
        // SAFETY: the word is live, and no other thread is running.
        unsafe { word.read() }
    }

    unsafe fn store(self, word: *mut u64, value: u64) {
        self.pause();
        self.shared.has_progressed.set(true);
        // SAFETY: the word is live, and no other thread is running.
        unsafe { word.write(value) }
    }

    unsafe fn take_ticket(self, counter: *mut u64) -> u32 {
        self.pause();
        // SAFETY: the word is live, and no other thread is running.
        unsafe { counter.replace(counter.read() + 1) as u32 }
    }

    unsafe fn set_bits(self, word: *mut u32, bits: u32) {
        // SAFETY: the word is live, and no other thread is running.
        unsafe { *word |= bits }
    }

    unsafe fn add_in_shared(self, word: *mut u32, count: u32) -> u32 {
        // SAFETY: the word is live, and no other thread is running.
        unsafe { word.replace(word.read() + count) }
    }
}
