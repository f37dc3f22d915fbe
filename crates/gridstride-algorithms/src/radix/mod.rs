//! A stable radix sort of keys' bits.

mod cpu;
mod gpu;
mod serial;
#[cfg(test)]
mod tests;

use gridstride::__private::algorithms::{Flat, Runner};
use gridstride::{Buffer, CompiledFor, Element, Result};

use crate::kernels::moving::copy;
use crate::kernels::order::{Bits, Order};
use crate::kernels::sorting::{count_digits, sweep};

/// Keys with their values. `V` is `()` for none.
pub(crate) struct Pairs<'a, K, V> {
    pub(crate) keys: Flat<'a, K, true>,
    pub(crate) values: Flat<'a, V, true>,
}

enum State {
    Cpu(cpu::State),
    Gpu(gpu::State),
}

/// A sort with all of its scratch memory, so that running it cannot fail for want of any.
pub(crate) struct Sort<K, V> {
    keys: Buffer<K>,
    values: Buffer<V>,
    state: State,
}

impl<K: Bits, V: Element> Sort<K, V>
where
    count_digits: CompiledFor<K>,
    copy: CompiledFor<K>,
    sweep: CompiledFor<(K, V)>,
    cpu::choose_bounds: CompiledFor<K>,
    cpu::find_steps: CompiledFor<K>,
    cpu::reverse: CompiledFor<(K, V)>,
    cpu::split: CompiledFor<(K, V)>,
    cpu::join: CompiledFor<(K, V)>,
    cpu::finish: CompiledFor<(K, V)>,
{
    pub(crate) fn new(runner: &Runner, len: usize) -> Result<Self> {
        Ok(Self {
            keys: runner.scratch(len)?,
            values: runner.scratch(if size_of::<V>() == 0 { 0 } else { len })?,
            state: if runner.device().is_gpu() {
                State::Gpu(gpu::State::new::<K, V>(runner, len)?)
            } else {
                State::Cpu(cpu::State::new(runner, len)?)
            },
        })
    }

    /// The pairs are as many as it was made for, and on a GPU are in buffers.
    pub(crate) fn run(
        &mut self,
        runner: &mut Runner,
        order: Order,
        pairs: Pairs<K, V>,
    ) -> Result<()> {
        let (keys, values) =
            (Flat::of_mut(&mut self.keys, "keys")?, Flat::of_mut(&mut self.values, "values")?);
        let (mut pairs, mut spare) = (pairs, Pairs { keys, values });
        match &mut self.state {
            State::Cpu(state) => state.sort(runner, order, &mut pairs, &mut spare),
            State::Gpu(state) => state.sort(runner, order, &mut pairs, &mut spare),
        }
    }
}
