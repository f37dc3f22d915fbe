//! One pass of a radix sort that reads and writes each key once, after Adinets and Merrill's Onesweep.
//!
//! A block publishes how many of a tile's keys have each digit, and sorts them by it in shared memory. Each
//! thread then adds up its digit's counts in earlier tiles, back to one that has published its running total.
//! Blocks take tiles from a counter, so a tile waits only for ones whose blocks are running.

#![cfg_attr(
    not(any(target_arch = "nvptx64", test)),
    allow(dead_code, reason = "the host only sizes it")
)]

use bytemuck::{Pod, Zeroable};
use gridstride::__private::block::Block;
use gridstride::prelude::*;

use super::order::{Bits, Order};

/// A digit is a byte, and a block has a thread for each.
pub const DIGITS: usize = 256;
const WARPS: usize = DIGITS / 32;

/// The state's words: where each place's digits start, each pass's counter, and then each tile's counts.
const COUNTERS: usize = 8 * DIGITS;
const TILES: usize = COUNTERS + 16;

/// A published word has a tag above these bits. Each pass has two higher tags than the last, for a tile's
/// own count and for a running total, so the words are cleared only once.
const COUNT_BITS: u32 = 56;

/// Shared memory: each digit's offset, each warp's counts, the warps' totals, the ticket, the digit's
/// place, and the tile.
const WARP_COUNTS: usize = 8 * DIGITS;
const WARP_TOTALS: usize = WARP_COUNTS + 4 * WARPS * DIGITS;
const TICKET: usize = WARP_TOTALS + 4 * WARPS;
const PLACE: usize = TICKET + 4;
const EXCHANGE: usize = TICKET + 96;

/// Up to this many keys, long tiles would leave most of a large GPU idle.
const SHORT_SORT: usize = 1 << 19;

/// A thread's keys in a short tile, and in any.
const FEW_KEYS: usize = 8;
const MOST_KEYS: usize = 32;

/// Between passes, memory holds the keys' ranks, whose digits are just their bytes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Pass {
    /// Makes ranks of what is read.
    pub on_read: Order,
    /// Makes what is written of ranks.
    pub on_write: Order,
    /// Which byte of the ranks, from the lowest.
    pub place: u32,
    _pad: u32,
}

impl Pass {
    pub fn new<K: Bits>(order: Order, place: usize) -> Self {
        Self {
            on_read: if place == 0 { order } else { Order::UNSIGNED },
            on_write: if place + 1 == size_of::<K>() {
                order.inverse::<K>()
            } else {
                Order::UNSIGNED
            },
            place: place as u32,
            _pad: 0,
        }
    }
}

/// Where a pass reads and writes.
#[derive(Clone, Copy, Debug)]
pub struct Memory<K, V> {
    pub len: usize,
    pub keys: (*const K, *mut K),
    pub values: (*const V, *mut V),
    pub state: *mut u64,
}

const fn widest<K, V>() -> usize {
    if size_of::<K>() > size_of::<V>() { size_of::<K>() } else { size_of::<V>() }
}

/// The longer a tile, the fewer of its writes fill only part of a sector of memory. A long one is limited
/// by 128 registers a thread, for two resident blocks, and by Turing's 64 KiB of shared memory.
const fn keys_for_each_thread<K, V>(is_short: bool) -> usize {
    match widest::<K, V>() {
        _ if is_short => FEW_KEYS,
        0..=4 => MOST_KEYS,
        _ => 24,
    }
}

/// The length of the tiles in a sort of `len` keys.
pub const fn tile_len<K, V>(len: usize) -> usize {
    DIGITS * keys_for_each_thread::<K, V>(len <= SHORT_SORT)
}

pub const fn shared_bytes<K, V>(tile_len: usize) -> usize {
    EXCHANGE + tile_len * widest::<K, V>()
}

pub const fn state_words(tiles: usize) -> usize {
    TILES + tiles * DIGITS
}

/// Repeats a block for each of a thread's keys. In a loop, their arrays could end up in local memory.
macro_rules! for_each_key {
    ($at:ident => $body:block) => {
        for_each_key!(
            $at, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        )
    };
    ($at:ident, $body:block, $($value:literal)*) => {$(
        if const { $value < keys_for_each_thread::<K, V>(IS_SHORT) } {
            let $at: usize = $value;
            $body
        }
    )*};
}

/// Sorts one tile's keys into their places.
///
/// # Safety
/// The inputs and the outputs are apart, and each has `len` elements. `tile_len` is one that [`tile_len`]
/// gives. The state has [`state_words`], and was zero before the sort but for the starts of these keys' digits.
/// Every thread of a block of [`DIGITS`] calls this, with [`shared_bytes`], once for each tile, after all
/// earlier passes.
#[inline(always)]
pub unsafe fn run<K: Bits, V: Element>(
    gpu: impl Block,
    pass: Pass,
    memory: Memory<K, V>,
    tile_len: usize,
) {
    // SAFETY: the memory and the grid are made for tiles of this length.
    unsafe {
        if tile_len == DIGITS * FEW_KEYS {
            sort_tile::<K, V, true>(gpu, pass, memory);
        } else {
            sort_tile::<K, V, false>(gpu, pass, memory);
        }
    }
}

/// # Safety
/// The conditions of [`run`] hold, for short tiles or for long ones.
#[inline(always)]
unsafe fn sort_tile<K: Bits, V: Element, const IS_SHORT: bool>(
    gpu: impl Block,
    pass: Pass,
    memory: Memory<K, V>,
) {
    let (own, lane, warp) = (gpu.thread().index as usize, gpu.lane() as usize, gpu.warp() as usize);
    let tile_len = DIGITS * const { keys_for_each_thread::<K, V>(IS_SHORT) };
    let shared = |offset: usize| gpu.shared().wrapping_add(offset);
    let (offsets, counts) = (shared(0).cast::<u64>(), shared(WARP_COUNTS).cast::<u32>());
    let own_counts = counts.wrapping_add(warp * DIGITS);
    // SAFETY: every index is within its part of shared memory, and a barrier lies between each write there
    // and another thread's use. Global reads are checked against the length. The counts are of these very keys,
    // so they give each its own place within it.
    unsafe {
        if own == 0 {
            let ticket = gpu.take_ticket(memory.state.add(COUNTERS + pass.place as usize));
            shared(TICKET).cast::<u32>().write(ticket);
            shared(PLACE).cast::<u32>().write(pass.place);
        }
        (0..WARPS).for_each(|warp| counts.add(warp * DIGITS + own).write(0));
        gpu.sync_block();
        let tile = shared(TICKET).cast::<u32>().read() as usize;
        let (first, left) = (tile * tile_len, (memory.len - tile * tile_len).min(tile_len) as u32);
        let is_full = left == tile_len as u32;

        // A warp's keys follow each other, so ranking them in turn is stable.
        let in_tile = warp * (tile_len / WARPS) + lane;
        let in_bounds = |at: usize| (in_tile as u32 + 32 * at as u32).min(left - 1);
        let (keys_in, mut keys) = (memory.keys.0.add(first), [K::narrow(0); MOST_KEYS]);
        if is_full && pass.on_read.is_unsigned() {
            for_each_key!(at => { keys[at] = keys_in.add(in_tile).add(32 * at).read(); });
        } else {
            for_each_key!(at => {
                let rank = pass.on_read.rank(keys_in.add(in_bounds(at) as usize).read());
                // Keys past the end rank last, and so get places past the end.
                let past_end = (left as i32 - 1 - in_tile as i32 - 32 * at as i32) >> 31;
                keys[at] = K::narrow(rank.widen() | past_end as u64);
            });
        }
        for_each_key!(at => { gpu.add_in_shared(own_counts.add(keys[at].byte(pass.place) as usize), 1); });
        gpu.sync_block();

        // The counts are published before the keys are ranked, so that later tiles seldom wait for them.
        let of_warps: [u32; WARPS] =
            core::array::from_fn(|warp| counts.add(warp * DIGITS + own).read());
        let count = of_warps.iter().sum::<u32>();
        let (word, tag) =
            (memory.state.add(TILES + tile * DIGITS + own), 2 * u64::from(pass.place) + 1);
        gpu.store(word, tag << COUNT_BITS | u64::from(count));
        let start = sum_before(gpu, count, shared(WARP_TOTALS).cast());
        let mut next = start;
        for (warp, count) in of_warps.into_iter().enumerate() {
            counts.add(warp * DIGITS + own).write(next);
            next += count;
        }
        gpu.sync_block();

        // If the compiler knew that this is the same place, it would keep each key's digit in a register.
        let place = shared(PLACE).cast::<u32>().read();
        let (exchange, mut slots) = (shared(EXCHANGE).cast::<K>(), [0; MOST_KEYS]);
        for_each_key!(at => {
            slots[at] = take_slot(gpu, keys[at].byte(place), own_counts);
            exchange.add(slots[at] as usize).write(keys[at]);
        });
        let mut values = [V::zeroed(); MOST_KEYS];
        if const { size_of::<V>() > 0 } {
            let values_in = memory.values.0.add(first);
            if is_full {
                for_each_key!(at => { values[at] = values_in.add(in_tile).add(32 * at).read(); });
            } else {
                for_each_key!(at => { values[at] = values_in.add(in_bounds(at) as usize).read(); });
            }
        }
        let first_place = memory.state.add(pass.place as usize * DIGITS + own);
        let before = if IS_SHORT {
            look_back::<4>(gpu, word, tile, tag, first_place)
        } else {
            look_back::<1>(gpu, word, tile, tag, first_place)
        };
        gpu.store(word, (tag + 1) << COUNT_BITS | (before + u64::from(count)));
        offsets.add(own).write(before.wrapping_sub(start.into()));
        gpu.sync_block();

        let target = |digit: u32| offsets.add(digit as usize).read() as usize;
        let (keys_out, values_out) =
            (memory.keys.1.wrapping_add(own), memory.values.1.wrapping_add(own));
        let is_kept = |at: usize| ((DIGITS * at) as i32) < left as i32 - own as i32;
        // Four to a word.
        let mut digits = [0u32; MOST_KEYS / 4];
        macro_rules! write_keys {
            ($at:ident => $is_kept:expr, $rank:ident => $key:expr) => {
                for_each_key!($at => {
                    let $rank = exchange.add(own + DIGITS * $at).read();
                    digits[$at / 4] |= $rank.byte(place) << ($at % 4 * 8);
                    let to = keys_out.wrapping_add(target($rank.byte(place))).wrapping_add(DIGITS * $at);
                    if $is_kept {
                        to.write($key);
                    }
                });
            };
        }
        // Behind a test, each key's reads of shared memory would wait for the last key's.
        if is_full && pass.on_write.is_unsigned() {
            write_keys!(at => true, rank => rank);
        } else if is_full {
            write_keys!(at => true, rank => pass.on_write.rank(rank));
        } else {
            write_keys!(at => is_kept(at), rank => pass.on_write.rank(rank));
        }
        if const { size_of::<V>() > 0 } {
            let exchange = exchange.cast::<V>();
            gpu.sync_block();
            for_each_key!(at => { exchange.add(slots[at] as usize).write(values[at]); });
            gpu.sync_block();
            macro_rules! write_values {
                ($at:ident => $is_kept:expr) => {
                    for_each_key!($at => {
                        let digit = digits[$at / 4].byte($at as u32 % 4);
                        let to = values_out.wrapping_add(target(digit)).wrapping_add(DIGITS * $at);
                        if $is_kept {
                            to.write(exchange.add(own + DIGITS * $at).read());
                        }
                    });
                };
            }
            if is_full {
                write_values!(at => true);
            } else {
                write_values!(at => is_kept(at));
            }
        }
    }
}

/// Where a key goes in the sorted tile. The warp's keys with one digit take the next slots in the lanes' order.
///
/// # Safety
/// The whole warp calls this together, with its own next slot for each digit.
#[inline(always)]
unsafe fn take_slot(gpu: impl Block, digit: u32, next: *mut u32) -> u32 {
    let peers = gpu.match_byte(digit);
    // The last of them leads, since it already counts all the others.
    let (leader, below) = (31 - peers.leading_zeros(), (peers & gpu.lanes_below()).count_ones());
    let mut earlier = below + 1;
    if gpu.lane() == leader {
        // SAFETY: there is a word for each digit.
        earlier = unsafe { gpu.add_in_shared(next.add(digit as usize), earlier) };
    }
    gpu.shuffle_word(earlier, leader) + below
}

/// The sum of the counts of the block's earlier threads.
///
/// # Safety
/// The whole block calls this together, and `totals` has a free word for each warp.
#[inline(always)]
unsafe fn sum_before(gpu: impl Block, count: u32, totals: *mut u32) -> u32 {
    let mut sum = count;
    for step in 0..5 {
        let earlier = gpu.shuffle_up(sum, 1 << step);
        sum += if gpu.lane() >= 1 << step { earlier } else { 0 };
    }
    // SAFETY: one lane writes each word, before the barrier.
    unsafe {
        if gpu.lane() == 31 {
            totals.add(gpu.warp() as usize).write(sum);
        }
        gpu.sync_block();
        let earlier =
            |warp: usize| if warp < gpu.warp() as usize { totals.add(warp).read() } else { 0 };
        (0..WARPS).map(earlier).sum::<u32>() + sum - count
    }
}

/// Where a tile's first key with a digit goes. `word` is the tile's for that digit, and `start` the place
/// of the first of all such keys.
///
/// It reads `WINDOW` tiles' words at once. That pays when all tiles start together, and few have totals yet.
/// In a long sort it only takes bandwidth.
///
/// # Safety
/// Both are in the state.
#[inline(always)]
unsafe fn look_back<const WINDOW: usize>(
    gpu: impl Block,
    mut word: *mut u64,
    mut tile: usize,
    tag: u64,
    start: *const u64,
) -> u64 {
    let mut sum = 0;
    // SAFETY: each earlier tile has a word for the digit, and nothing writes the starts.
    unsafe {
        while tile > 0 {
            let mut window = [0; WINDOW];
            for (back, seen) in window.iter_mut().enumerate() {
                *seen = gpu.load(word.sub(DIGITS * tile.min(back + 1)));
            }
            for &seen in &window {
                if tile == 0 || seen >> COUNT_BITS < tag {
                    break;
                }
                sum += seen & !(u64::MAX << COUNT_BITS);
                if seen >> COUNT_BITS > tag {
                    return sum;
                }
                (word, tile) = (word.sub(DIGITS), tile - 1);
            }
        }
        sum + start.read()
    }
}
