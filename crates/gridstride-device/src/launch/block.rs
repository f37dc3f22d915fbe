//! What a loop whose threads work together needs of a GPU. Tests give it a simulated one.

use bytemuck::Pod;

use super::header::{Thread, WARP};

/// One thread of a block of whole warps.
///
/// Every live thread of the block, or of the warp, makes the calls that wait for it together.
///
/// # Safety
/// The methods do what CUDA's do, and `shared` is the block's own memory, aligned to 64 bytes.
pub unsafe trait Block: Copy {
    fn thread(self) -> Thread;

    /// The same thread, for a new turn of a long loop. What follows from its position is then worked out
    /// where it is used. Otherwise all of that is kept in registers, and too few are left for loads in flight.
    #[inline(always)]
    fn anew(self) -> Self {
        self
    }

    /// The launch's dynamic shared memory.
    fn shared(self) -> *mut u8;

    /// Waits for the block, and ends this thread if another has ended.
    fn sync_block(self);

    /// Waits for the warp, and ends this thread if another of its lanes has ended.
    fn sync_warp(self);

    /// The word that another lane gives; any word if that lane has ended.
    fn shuffle_word(self, word: u32, from_lane: u32) -> u32;

    /// The lanes that vote for it.
    fn ballot(self, vote: bool) -> u32;

    /// Lets other warps run for a moment.
    fn pause(self);

    /// A relaxed atomic load.
    ///
    /// # Safety
    /// The word is live, in global memory, and only accessed atomically.
    unsafe fn load(self, word: *const u64) -> u64;

    /// A relaxed atomic store.
    ///
    /// # Safety
    /// The word is live, in global memory, and only accessed atomically.
    unsafe fn store(self, word: *mut u64, value: u64);

    /// Adds 1 atomically, and gives the earlier count.
    ///
    /// # Safety
    /// The word is live, in global memory, and only accessed atomically.
    unsafe fn take_ticket(self, counter: *mut u64) -> u32;

    /// An atomic "or".
    ///
    /// # Safety
    /// The word is in shared memory, and is only accessed so until the warp next waits.
    unsafe fn set_bits(self, word: *mut u32, bits: u32);

    /// Adds atomically, and gives the earlier count.
    ///
    /// # Safety
    /// The word is in shared memory, and is only accessed so until the block next waits.
    unsafe fn add_in_shared(self, word: *mut u32, count: u32) -> u32;

    /// The lanes whose word has the same lowest byte as this one's.
    #[inline(always)]
    fn match_byte(self, word: u32) -> u32 {
        (0..8).fold(u32::MAX, |lanes, bit| {
            let is_set = word >> bit & 1 == 1;
            lanes & (self.ballot(is_set) ^ if is_set { 0 } else { u32::MAX })
        })
    }

    #[inline(always)]
    fn lane(self) -> u32 {
        self.thread().lane()
    }

    #[inline(always)]
    fn warp(self) -> u32 {
        self.thread().warp()
    }

    #[inline(always)]
    fn warps(self) -> u32 {
        self.thread().warps()
    }

    /// The lanes before this one, as a mask.
    #[inline(always)]
    fn lanes_below(self) -> u32 {
        !(u32::MAX << self.lane())
    }

    /// The value of the lane that is `distance` before this one; any value in the lanes that have none.
    #[inline(always)]
    fn shuffle_up<T: Pod>(self, value: T, distance: u32) -> T {
        let from_lane = self.lane().wrapping_sub(distance) % WARP;
        map_words(
            value,
            #[inline(always)]
            |_, word| self.shuffle_word(word, from_lane),
        )
    }
}

/// Passes a value through `change`, 32 bits at a time, with the number of each word.
#[inline(always)]
pub(crate) fn map_words<T: Pod>(mut value: T, mut change: impl FnMut(usize, u32) -> u32) -> T {
    let bytes = (&raw mut value).cast::<u8>();
    for word in 0..size_of::<T>().div_ceil(4) {
        let len = (size_of::<T>() - word * 4).min(4);
        let mut bits = 0u32;
        // SAFETY: these `len` bytes are inside both values, and any bits are a valid `T`.
        unsafe {
            bytes.add(word * 4).copy_to_nonoverlapping((&raw mut bits).cast(), len);
            bits = change(word, bits);
            bytes.add(word * 4).copy_from_nonoverlapping((&raw const bits).cast(), len);
        }
    }
    value
}
