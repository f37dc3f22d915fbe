//! The real GPU's side of [`Block`].

use core::arch::asm;

use super::{special, warp};
use crate::launch::block::Block;
use crate::launch::header::Thread;

/// The running thread.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    index: u32,
    shared: *mut u8,
}

impl Gpu {
    /// # Safety
    /// The block is whole warps, whose live threads make each call that waits together.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self { index: this_thread().index, shared: shared_memory() }
    }

    /// Ends this thread.
    #[inline(always)]
    pub fn exit(self) -> ! {
        super::exit()
    }
}

#[inline(always)]
pub(super) fn this_thread() -> Thread {
    Thread {
        index: special!("%tid.x"),
        block: special!("%ctaid.x"),
        block_size: special!("%ntid.x"),
        blocks: special!("%nctaid.x"),
    }
}

/// The launch's dynamic shared memory.
#[inline(always)]
pub(super) fn shared_memory() -> *mut u8 {
    let address: *mut u8;
    // SAFETY: the build declares the variable.
    unsafe {
        asm!("cvta.shared.u64 {}, gridstride_tiles;", out(reg64) address, options(pure, nomem, nostack));
    }
    #[cfg(not(target_feature = "compute_50"))]
    {
        super::llvm_intrinsics! {
            #[link_name = "llvm.nvvm.isspacep.shared"]
            fn is_shared(address: *const u8) -> bool;
        }
        // The hint lets LLVM turn generic accesses into shared ones. The `asm!` uses the test's
        // result, or LLVM would drop the hint before then.
        // SAFETY: `cvta.shared` has just made the address, so it is in shared memory.
        unsafe {
            let known = is_shared(address);
            asm!("// {}", in(reg32) u32::from(known), options(nostack));
            core::hint::assert_unchecked(known);
        }
    }
    address
}

// SAFETY: each method is CUDA's own instruction, and the build aligns the shared memory.
unsafe impl Block for Gpu {
    #[inline(always)]
    fn thread(self) -> Thread {
        Thread { index: self.index, ..this_thread() }
    }

    #[inline(always)]
    fn anew(self) -> Self {
        let index;
        // SAFETY: it only reads a register. It lacks `pure`, so that it stays in its loop.
        unsafe { asm!("mov.u32 {}, %tid.x;", out(reg32) index, options(nomem, nostack)) };
        Self { index, ..self }
    }

    #[inline(always)]
    fn shared(self) -> *mut u8 {
        self.shared
    }

    #[inline(always)]
    fn sync_block(self) {
        warp::block_barrier(this_thread().block_size);
    }

    #[inline(always)]
    fn sync_warp(self) {
        warp::warp_barrier(u32::MAX);
    }

    #[inline(always)]
    fn shuffle_word(self, word: u32, from_lane: u32) -> u32 {
        let other;
        // SAFETY: every live thread of the warp gets here.
        unsafe {
            asm!(
                "shfl.sync.idx.b32 {}, {}, {}, 31, -1;",
                out(reg32) other, in(reg32) word, in(reg32) from_lane, options(nomem, nostack),
            );
        }
        other
    }

    #[inline(always)]
    fn ballot(self, vote: bool) -> u32 {
        let lanes;
        // SAFETY: every live thread of the warp gets here.
        unsafe {
            asm!(
                "{{ .reg .pred vote; setp.ne.u32 vote, {1}, 0; vote.sync.ballot.b32 {0}, vote, -1; }}",
                out(reg32) lanes, in(reg32) u32::from(vote), options(nomem, nostack),
            );
        }
        lanes
    }

    #[inline(always)]
    fn pause(self) {
        // SAFETY: it only waits.
        unsafe { asm!("nanosleep.u32 100;", options(nomem, nostack)) };
    }

    #[inline(always)]
    unsafe fn load(self, word: *const u64) -> u64 {
        let value;
        // SAFETY: the word is live and in global memory.
        unsafe {
            asm!("ld.relaxed.gpu.global.b64 {}, [{}];", out(reg64) value, in(reg64) word, options(nostack));
        }
        value
    }

    #[inline(always)]
    unsafe fn store(self, word: *mut u64, value: u64) {
        // SAFETY: the word is live, in global memory, and only accessed atomically.
        unsafe {
            asm!("st.relaxed.gpu.global.b64 [{}], {};", in(reg64) word, in(reg64) value, options(nostack));
        }
    }

    #[inline(always)]
    unsafe fn take_ticket(self, counter: *mut u64) -> u32 {
        let ticket;
        // SAFETY: the word is live, in global memory, and only accessed atomically.
        unsafe {
            asm!("atom.global.add.u32 {}, [{}], 1;", out(reg32) ticket, in(reg64) counter, options(nostack));
        }
        ticket
    }

    #[inline(always)]
    unsafe fn set_bits(self, word: *mut u32, bits: u32) {
        // SAFETY: the word is in shared memory, and is only accessed atomically for now.
        unsafe {
            asm!(
                "{{ .reg .b64 word; cvta.to.shared.u64 word, {}; red.shared.or.b32 [word], {}; }}",
                in(reg64) word, in(reg32) bits, options(nostack),
            );
        }
    }

    #[inline(always)]
    unsafe fn add_in_shared(self, word: *mut u32, count: u32) -> u32 {
        let earlier;
        // SAFETY: the word is in shared memory, and is only accessed atomically for now.
        unsafe {
            asm!(
                "{{ .reg .b64 word; cvta.to.shared.u64 word, {1}; atom.shared.add.u32 {0}, [word], {2}; }}",
                out(reg32) earlier, in(reg64) word, in(reg32) count, options(nostack),
            );
        }
        earlier
    }

    /// LLVM would keep each bit in a register. From this, the assembler tests four in one instruction.
    /// Given all eight together, ptxas 13.0 takes every predicate for them, and then fails for want of one.
    #[inline(always)]
    fn match_byte(self, word: u32) -> u32 {
        let match_low_half = |bits: u32| {
            let lanes: u32;
            macro_rules! match_bits {
                ($($bit:literal)*) => {
                    asm!(
                        "{{ .reg .pred is_set; .reg .b32 alike; mov.u32 {0}, -1;",
                        $(concat!(
                            "and.b32 alike, {1}, ", $bit, "; setp.ne.u32 is_set, alike, 0; \
                             vote.sync.ballot.b32 alike, is_set, -1; @!is_set not.b32 alike, alike; and.b32 {0}, {0}, alike;"
                        ),)*
                        "}}",
                        out(reg32) lanes, in(reg32) bits, options(nomem, nostack),
                    )
                };
            }
            // SAFETY: every live thread of the warp gets here.
            unsafe { match_bits!(1 2 4 8) };
            lanes
        };
        match_low_half(word) & match_low_half(word >> 4)
    }
}
