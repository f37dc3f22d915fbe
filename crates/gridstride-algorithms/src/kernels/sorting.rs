//! The kernels of the GPU's radix sort.

use gridstride::prelude::*;

use super::onesweep::{DIGITS, Pass};
use super::order::{Bits, Order};

/// Counts the keys that have each digit in each place.
#[kernel(types(u8, u16, u32, u64))]
pub fn count_digits<K: Bits>(order: Order, key: &K, counts: Bins<u32>) {
    // This lets the compiler drop the check of each index.
    assert!(counts.len() >= size_of::<K>() * DIGITS);
    let rank = order.rank(*key);
    for place in 0..size_of::<K>() {
        counts.add(place * DIGITS + rank.byte(place as u32) as usize, 1);
    }
}

/// Each item is a place and a digit. `counts` has those of each batch of keys in turn.
#[kernel(scan = Sum)]
pub fn digit_starts(at: Index<2>, places: usize, counts: &[u32]) -> u64 {
    let (mut sum, mut next) = (0, at[0] * DIGITS + at[1]);
    while let Some(&count) = counts.get(next) {
        sum += u64::from(count);
        next += places * DIGITS;
    }
    sum
}

/// One stable pass of the sort. Each item is a tile of `tile_len` keys, and needs a block of its own.
///
/// It trusts its arguments to be as `onesweep::run` needs, so it must stay private to this crate. `V` is
/// `()` for no values.
#[kernel(types(K = [u8, u16, u32, u64], V = [(), u32, u64]))]
#[allow(clippy::too_many_arguments, unused_variables, unused_mut, reason = "each device uses some")]
pub fn sweep<K: Bits, V: Element>(
    mut team: Team,
    at: Index<1>,
    pass: Pass,
    keys: &[K],
    values: &[V],
    keys_out: TeamCells<K>,
    values_out: TeamCells<V>,
    state: TeamCells<u64>,
    shared: Tile<u8>,
) {
    #[cfg(target_arch = "nvptx64")]
    if team.__is_block() {
        use gridstride::__private::Gpu;

        use super::onesweep;

        let memory = onesweep::Memory {
            len: keys.len(),
            keys: (keys.as_ptr(), keys_out.__first()),
            values: (values.as_ptr(), values_out.__first()),
            state: state.__first(),
        };
        // SAFETY: the launch has a block of the right size for each tile, and the tile is its shared memory.
        unsafe {
            onesweep::run(Gpu::new(), pass, memory, onesweep::tile_len::<K, V>(keys.len()));
            // Without the loop to a next tile, the assembler knows that each warp is converged at its votes.
            Gpu::new().exit();
        }
    } else {
        use gridstride::__private::Gpu;
        use gridstride::__private::block::Block;

        // Never launched. The build reads this entry to learn that the state differs from the CPU's.
        // SAFETY: the state has a word, which is only accessed atomically.
        unsafe { Gpu::new().store(state.__first(), 0) };
    }
    // The CPU sorts in another way, and runs this only to check the GPU.
    #[cfg(not(target_arch = "nvptx64"))]
    team.for_each([usize::from(at[0] == 0)], |_, phase| {
        let mut next: [u64; DIGITS] = core::array::from_fn(|digit| {
            state.open(phase).get([pass.place as usize * DIGITS + digit])
        });
        for (from, &key) in keys.iter().enumerate() {
            let rank = pass.on_read.rank(key);
            let to = &mut next[rank.byte(pass.place) as usize];
            keys_out.open(phase).set([*to as usize], pass.on_write.rank(rank));
            values
                .get(from)
                .into_iter()
                .for_each(|&value| values_out.open(phase).set([*to as usize], value));
            *to += 1;
        }
    });
}
