//! Counters that items only add to.

#[cfg_attr(target_arch = "nvptx64", path = "gpu.rs")]
#[cfg_attr(not(target_arch = "nvptx64"), path = "cpu.rs")]
mod add;

use core::marker::PhantomData;

use crate::Number;
#[cfg(target_arch = "nvptx64")]
use crate::launch::header::Thread;

/// A whole output of any [`Number`] that every item may add to, and none may read.
///
/// Each block, or each CPU thread, adds to a private copy where that pays. Integers wrap. Floats are
/// added in no fixed order, so their last bits can differ from run to run.
///
/// ```
/// # use gridstride_device::Bins;
/// let mut counts = [0, 10];
/// Bins::new(&mut counts).add(1, 5u32);
/// assert_eq!(counts, [0, 15]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Bins<'a, T> {
    shared: *mut T,
    len: usize,
    /// As in the parameter's words.
    private: usize,
    /// This thread's counter of the first bin, if there is a copy.
    own: *mut T,
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T: Number> Bins<'a, T> {
    /// # Safety
    /// The `len` numbers are initialised, and during `'a` only bins reach them. On the GPU they are in
    /// global memory. `private` is 0, or names as many that are this block's or this CPU thread's.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(shared: *mut T, [len, private]: [usize; 2]) -> Self {
        let own = add::in_copy(private, add::lane());
        Self { shared, len, private, own, borrow: PhantomData }
    }

    /// Bins over a slice, to call a kernel's `body` from a test.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn new(data: &'a mut [T]) -> Self {
        // SAFETY: the slice is borrowed exclusively.
        unsafe { Self::from_raw(data.as_mut_ptr(), [data.len(), 0]) }
    }

    /// How many bins there are.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds to a bin.
    ///
    /// # Panics
    /// If there is no such bin.
    #[track_caller]
    #[inline(always)]
    pub fn add(&self, bin: usize, value: T) {
        assert!(bin < self.len, "a bin's index is out of bounds");
        // SAFETY: the bin exists in both places. Only bins reach either, and these cannot leave their thread.
        unsafe {
            if self.private == 0 {
                add::to_shared(self.shared.add(bin), value);
            } else {
                add::to_private(add::bins_on(self.own, self.private, bin), value);
            }
        }
    }

    /// The counter of the private copy that a lane uses for a bin.
    #[inline(always)]
    fn in_copy(&self, bin: usize, lane: u32) -> *mut T {
        add::bins_on(add::in_copy(self.private, lane), self.private, bin)
    }

    /// Adds every `step`th bin of the private copy, from `first`, to the real one.
    ///
    /// # Safety
    /// Nothing adds to the copy any more.
    #[inline(always)]
    unsafe fn flush(&self, mut bin: usize, step: usize) {
        while self.private != 0 && bin < self.len {
            // SAFETY: the bin exists in both places.
            unsafe {
                // Neighbours start at different counters, and so on different banks.
                let read =
                    |nth: u32| add::read_private(self.in_copy(bin, nth.wrapping_add(bin as u32)));
                let count =
                    (1..add::counters(self.private)).fold(read(0), |sum, nth| sum.plus(read(nth)));
                if count.to_word() != 0 {
                    add::to_shared(self.shared.add(bin), count);
                }
            }
            bin += step;
        }
    }
}

/// Does something to each of a kernel's bins.
pub trait Visit {
    /// # Safety
    /// What each implementation says.
    unsafe fn visit<T: Number>(&mut self, bins: Bins<'_, T>);
}

/// Finds whether any has a private copy. It is always safe.
#[cfg(target_arch = "nvptx64")]
pub(crate) struct AnyPrivate(pub(crate) bool);

#[cfg(target_arch = "nvptx64")]
impl Visit for AnyPrivate {
    #[inline(always)]
    unsafe fn visit<T: Number>(&mut self, bins: Bins<'_, T>) {
        self.0 |= bins.private != 0;
    }
}

/// Zeroes this thread's share of the block's copies, which nothing may be using.
#[cfg(target_arch = "nvptx64")]
pub(crate) struct Clear(pub(crate) Thread);

#[cfg(target_arch = "nvptx64")]
impl Visit for Clear {
    #[inline(always)]
    unsafe fn visit<T: Number>(&mut self, bins: Bins<'_, T>) {
        let (first, mut word) = (bins.in_copy(0, 0).cast::<u32>(), self.0.index as usize);
        while bins.private != 0
            && word * 4 < bins.len * add::counters(bins.private) as usize * size_of::<T>()
        {
            // SAFETY: the host rounds each copy up to whole words.
            unsafe { add::clear_private(first.wrapping_add(word)) };
            word += self.0.block_size as usize;
        }
    }
}

/// Adds this thread's share of the private copies, to which nothing may be adding, to the real bins.
pub(crate) struct Flush(#[cfg(target_arch = "nvptx64")] pub(crate) Thread);

impl Visit for Flush {
    #[inline(always)]
    unsafe fn visit<T: Number>(&mut self, bins: Bins<'_, T>) {
        #[cfg(target_arch = "nvptx64")]
        let (first, step) = (self.0.index as usize, self.0.block_size as usize);
        #[cfg(not(target_arch = "nvptx64"))]
        let (first, step) = (0, 1);
        // SAFETY: nothing adds to the copy.
        unsafe { bins.flush(first, step) };
    }
}
