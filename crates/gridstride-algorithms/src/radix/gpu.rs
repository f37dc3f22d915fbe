//! The sort on a GPU: one launch counts every digit, and then a pass sorts by each byte from the lowest.

use gridstride::__private::algorithms::{Flat, Runner};
use gridstride::{Buffer, CompiledFor, Element, Result, Variant};

use super::Pairs;
use crate::kernels::moving::{clear, copy};
use crate::kernels::onesweep::{self, DIGITS, Pass};
use crate::kernels::order::{Bits, Order};
use crate::kernels::sorting::{count_digits, digit_starts, sweep};

/// Digits are counted in `u32`, which a GPU adds in one instruction, for so many keys at a time.
const BATCH_LEN: usize = 1 << 31;

/// The passes' own words, and then each batch's counts of digits.
pub(super) struct State(Buffer<u64>);

impl State {
    pub(super) fn new<K, V>(runner: &Runner, len: usize) -> Result<Self> {
        let counts = len.div_ceil(BATCH_LEN) * size_of::<K>() * DIGITS;
        let tiles = len.div_ceil(onesweep::tile_len::<K, V>(len));
        runner.scratch(onesweep::state_words(tiles) + counts / 2).map(Self)
    }

    /// Both `pairs` and `spare` are as many as it was made for, and are in buffers.
    pub(super) fn sort<'a, K: Bits, V: Element>(
        &mut self,
        runner: &mut Runner,
        order: Order,
        pairs: &mut Pairs<'a, K, V>,
        spare: &mut Pairs<'a, K, V>,
    ) -> Result<()>
    where
        count_digits: CompiledFor<K>,
        copy: CompiledFor<K>,
        sweep: CompiledFor<(K, V)>,
    {
        let (len, places) = (pairs.keys.len(), size_of::<K>());
        let tile_len = onesweep::tile_len::<K, V>(len);
        let tiles = len.div_ceil(tile_len);
        runner.launch(clear(&mut self.0), ..)?;
        let (mut state, mut counts) = self.0.split_at_mut(onesweep::state_words(tiles));
        let mut counts = Flat::of_mut(&mut counts, "counts")?.cast::<u32>()?;
        for (batch, first) in (0..len).step_by(BATCH_LEN).enumerate() {
            let keys = pairs.keys.part(first..len.min(first + BATCH_LEN));
            let mut counts = counts.part(batch * places * DIGITS..(batch + 1) * places * DIGITS);
            runner.launch(count_digits(order, &keys, &mut counts), ..)?;
        }
        let mut starts = state.slice_mut(..places * DIGITS);
        runner.launch(
            digit_starts(places, &counts).by_rows().exclusive(&mut starts),
            [places, DIGITS],
        )?;

        let (mut from, mut to) = (pairs, spare);
        let blocks = u32::try_from(tiles).expect("no GPU holds 2^32 tiles");
        for place in 0..places {
            let launch = sweep::<K, V>(
                Pass::new::<K>(order, place),
                &from.keys,
                &from.values,
                &mut to.keys,
                &mut to.values,
                &mut state,
                [onesweep::shared_bytes::<K, V>(tile_len)],
            );
            runner
                .launch(launch.variant(Variant::Block).block(DIGITS as u32).grid(blocks), tiles)?;
            (from, to) = (to, from);
        }
        // An odd number of passes ends in the spare memory.
        if places % 2 == 1 {
            runner.launch(copy(&from.keys, &mut to.keys), ..)?;
            // Values of no size have no elements here.
            if size_of::<V>() > 0 {
                let len = from.values.len();
                let (from, mut to) =
                    (from.values.part(0..len).cast()?, to.values.part(0..len).cast()?);
                runner.launch(copy::<u32>(&from, &mut to), ..)?;
            }
        }
        Ok(())
    }
}
