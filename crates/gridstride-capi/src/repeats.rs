//! Remembers each thread's launches whose tuning has ended.
//!
//! A small loop takes less time on the GPU than the host takes to launch it. A repeated launch therefore
//! goes from its description straight to the driver, with no lock and no planning.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use fnv::{FnvHashMap, FnvHasher};
use gridstride::__private::dynamic::Repeat;

use crate::loops::{Loop, LoopDetails};

/// A thread forgets them all when it has this many, since a loop's size may never repeat.
///
/// cbindgen:ignore
const MOST: usize = 1024;

thread_local! {
    /// cbindgen:ignore
    static KNOWN: RefCell<FnvHashMap<Key, Repeat>> = RefCell::default();
}

/// All that a launch's function, block and grid depend on, apart from its context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    name_hash: u64,
    addresses: [usize; 4],
    sizes: [i64; 4],
    items_per_thread: [u32; 2],
    flags: [bool; 4],
}

impl Key {
    pub(crate) fn new(name: &str, launch: &Loop, details: &LoopDetails) -> Self {
        let mut hasher = FnvHasher::default();
        hasher.write(name.as_bytes());
        let Loop { symbol, scalar, unrolled, items, shared_bytes, shared_bytes_per_thread, .. } =
            *launch;
        Self {
            name_hash: hasher.finish(),
            addresses: [symbol.addr(), scalar.addr(), unrolled.addr(), details.shaped.addr()],
            sizes: [items, launch.block.into(), shared_bytes, shared_bytes_per_thread],
            items_per_thread: [details.scalar_items, launch.unrolled_items],
            flags: [
                launch.is_thread_per_item,
                details.is_dependent,
                details.is_untuned,
                details.shaped_width.is_null(),
            ],
        }
    }
}

impl Hash for Key {
    // The hasher takes a byte at a time, so it gets one word of what usually differs.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let (function, items) = (self.addresses[1] as u64, self.sizes[0] as u64);
        hasher.write_u64(self.name_hash ^ function ^ items.rotate_left(32));
    }
}

// The destructor of a C++ static may launch after this thread's locals have been destroyed.
pub(crate) fn find(key: &Key) -> Option<Repeat> {
    KNOWN.try_with(|known| known.borrow().get(key).copied()).ok()?
}

pub(crate) fn keep(key: Key, repeat: Repeat) {
    let _ = KNOWN.try_with(|known| {
        let mut known = known.borrow_mut();
        if known.len() >= MOST {
            known.clear();
        }
        known.insert(key, repeat);
    });
}
