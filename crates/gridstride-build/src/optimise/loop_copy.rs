//! Copies a loop, so that a pass can change the copy and choose between the two.

use fnv::FnvHashMap;

use super::flow::Loop;
use crate::llvm::{Block, Builder, Value};

/// A loop's copy, by the loop's own blocks and values.
pub struct LoopCopy<'m> {
    blocks: FnvHashMap<Block<'m>, Block<'m>>,
    values: FnvHashMap<Value<'m>, Value<'m>>,
}

impl<'m> LoopCopy<'m> {
    /// It has the same preheader and the same exits, which do not know of it yet.
    /// `constants` pairs some of the loop's values with what the copy has in their place.
    pub fn of(
        function: Value<'m>,
        of: &Loop<'m>,
        constants: impl Iterator<Item = (Value<'m>, Value<'m>)>,
    ) -> Self {
        let blocks: FnvHashMap<_, _> =
            of.blocks.iter().map(|&block| (block, function.add_block())).collect();
        let mut pairs = Vec::new();
        for block in &of.blocks {
            let build = Builder::at_end(function, blocks[block]);
            pairs.extend(block.instructions().into_iter().map(|it| (it, build.copy(it))));
        }
        let copy = Self { blocks, values: pairs.iter().copied().chain(constants).collect() };
        for (original, own) in pairs {
            for (at, operand) in own
                .operands()
                .into_iter()
                .enumerate()
                .filter(|(_, it)| copy.values.contains_key(it))
            {
                own.set_operand(at, copy.value(operand));
            }
            for (from, value) in original.incoming() {
                own.add_incoming(copy.block(from), copy.value(value));
            }
        }
        for &block in &of.blocks {
            for (at, to) in block.successors().into_iter().enumerate() {
                copy.block(block).set_successor(at, copy.block(to));
            }
        }
        copy
    }

    pub fn enter_if(&self, condition: Value<'m>, of: &Loop<'m>) {
        let jump = of.preheader.terminator();
        Builder::before(jump).branch(condition, self.block(of.header), of.header);
        // SAFETY: this is the only handle to the jump.
        unsafe { jump.erase() };
    }

    pub fn block(&self, block: Block<'m>) -> Block<'m> {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    pub fn value(&self, value: Value<'m>) -> Value<'m> {
        self.values.get(&value).copied().unwrap_or(value)
    }
}
