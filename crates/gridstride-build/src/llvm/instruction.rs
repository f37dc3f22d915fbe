//! What an instruction does, and what it is marked with.

use std::ptr::null_mut;

use super::api::Handle;
use super::global::attribute_kind;
use super::value::{Kind, bytes};
use super::{Attribute, Block, Type, Value};

macro_rules! numbered {
    ($(#[$doc:meta])* enum $name:ident { $($variant:ident = $number:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant = $number,)*
        }

        impl $name {
            fn from_number(number: i32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

numbered! {
    /// Those of `LLVMOpcode` that the build knows.
    enum Opcode {
        Switch = 3, Unreachable = 7,
        Add = 8, FAdd = 9, Sub = 10, FSub = 11, Mul = 12, FMul = 13, UDiv = 14, SDiv = 15, FDiv = 16,
        URem = 17, SRem = 18, Shl = 20, LShr = 21, AShr = 22, And = 23, Or = 24, Xor = 25,
        Alloca = 26, Load = 27, Store = 28, GetElementPtr = 29,
        Trunc = 30, ZExt = 31, SExt = 32, UIToFP = 35, SIToFP = 36, FPTrunc = 37, FPExt = 38,
        PtrToInt = 39, IntToPtr = 40, BitCast = 41,
        ICmp = 42, FCmp = 43, Phi = 44, Call = 45, Select = 46,
        ExtractElement = 50, InsertElement = 51, ShuffleVector = 52, ExtractValue = 53,
        InsertValue = 54, FNeg = 66, Freeze = 68,
    }
}

numbered! {
    /// A comparison of integers.
    enum Predicate {
        Eq = 32, Ne = 33, Ugt = 34, Uge = 35, Ult = 36, Ule = 37, Sgt = 38, Sge = 39, Slt = 40, Sle = 41,
    }
}

impl Predicate {
    /// The one that holds where this does not.
    pub fn inverse(self) -> Self {
        use Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        self.partner([(Eq, Ne), (Ugt, Ule), (Uge, Ult), (Sgt, Sle), (Sge, Slt)])
    }

    /// The one that means the same with the operands exchanged.
    pub fn swapped(self) -> Self {
        use Predicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        self.partner([(Ugt, Ult), (Uge, Ule), (Sgt, Slt), (Sge, Sle)])
    }

    fn partner<const N: usize>(self, pairs: [(Self, Self); N]) -> Self {
        let mut both_ways = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        both_ways.find(|(own, _)| *own == self).map_or(self, |(_, other)| other)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Sgt | Self::Sge | Self::Slt | Self::Sle)
    }

    pub fn is_greater(self) -> bool {
        matches!(self, Self::Ugt | Self::Uge | Self::Sgt | Self::Sge)
    }

    pub fn is_strict(self) -> bool {
        matches!(self, Self::Ugt | Self::Ult | Self::Sgt | Self::Slt)
    }
}

/// The index of a function's or a call's own attributes.
pub(super) const OWN_ATTRIBUTES: u32 = u32::MAX;

impl<'m> Value<'m> {
    /// The block that it is in, if it is an instruction.
    pub fn block(self) -> Option<Block<'m>> {
        // SAFETY: it is an instruction, and the builder puts each one in a block.
        (self.kind() == Kind::Instruction)
            .then(|| unsafe { Block::new(llvm!(LLVMGetInstructionParent(self.handle))) })
    }

    pub fn opcode(self) -> Option<Opcode> {
        // SAFETY: the value is live. The call gives 0 if it is no instruction.
        Opcode::from_number(unsafe { llvm!(LLVMGetInstructionOpcode(self.handle)) })
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// The predicate and the two sides of a comparison of integers or pointers.
    pub fn comparison(self) -> Option<(Predicate, Self, Self)> {
        // SAFETY: it is such a comparison.
        let number =
            self.is(Opcode::ICmp).then(|| unsafe { llvm!(LLVMGetICmpPredicate(self.handle)) })?;
        let sides = self.operands();
        Some((Predicate::from_number(number)?, sides[0], sides[1]))
    }

    /// Whether it is an addition, or an `or` of operands that share no bit.
    pub fn is_sum(self) -> bool {
        // SAFETY: it is an `or`.
        self.is(Opcode::Add)
            || self.is(Opcode::Or) && unsafe { llvm!(LLVMGetIsDisjoint(self.handle)) != 0 }
    }

    /// Whether it is a load or a store that is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        // SAFETY: it is a load or a store.
        (self.is(Opcode::Load) || self.is(Opcode::Store))
            && unsafe {
                llvm!(LLVMGetVolatile(self.handle)) == 0 && llvm!(LLVMGetOrdering(self.handle)) == 0
            }
    }

    /// The alignment of a load, a store or a local variable.
    pub fn alignment(self) -> u64 {
        assert!(matches!(self.opcode(), Some(Opcode::Load | Opcode::Store | Opcode::Alloca)));
        // SAFETY: it is one of those.
        unsafe { llvm!(LLVMGetAlignment(self.handle)) }.into()
    }

    /// The values for which a `switch` goes elsewhere than its default.
    pub fn cases(self) -> Vec<Self> {
        assert!(self.is(Opcode::Switch));
        // SAFETY: it is a switch, whose successors after the first each have a value.
        unsafe {
            let ways = 1..llvm!(LLVMGetNumSuccessors(self.handle));
            ways.map(|at| Self::new(llvm!(LLVMGetSwitchCaseValue(self.handle, at)))).collect()
        }
    }

    /// What a local variable holds.
    pub fn allocated_type(self) -> Option<Type<'m>> {
        // SAFETY: it is an `alloca`.
        self.is(Opcode::Alloca)
            .then(|| unsafe { Type::new(llvm!(LLVMGetAllocatedType(self.handle))) })
    }

    /// The type that a `getelementptr` counts in.
    pub fn element_type(self) -> Option<Type<'m>> {
        // SAFETY: it is a `getelementptr`.
        self.is(Opcode::GetElementPtr)
            .then(|| unsafe { Type::new(llvm!(LLVMGetGEPSourceElementType(self.handle))) })
    }

    /// A phi's value for each block that leads to it. Other values have none.
    pub fn incoming(self) -> Vec<(Block<'m>, Self)> {
        let phi = self.handle;
        // SAFETY: only a phi is asked, and for as many as it has.
        unsafe {
            let count = if self.is(Opcode::Phi) { llvm!(LLVMCountIncoming(phi)) } else { 0 };
            let block = |at| Block::new(llvm!(LLVMGetIncomingBlock(phi, at)));
            (0..count)
                .map(|at| (block(at), Self::new(llvm!(LLVMGetIncomingValue(phi, at)))))
                .collect()
        }
    }

    /// A phi's value when control comes from a block.
    pub fn incoming_from(self, block: Block<'m>) -> Option<Self> {
        self.incoming().into_iter().find(|(from, _)| *from == block).map(|(_, value)| value)
    }

    pub fn add_incoming(self, from: Block<'m>, value: Self) {
        assert!(self.is(Opcode::Phi) && self.type_of() == value.type_of());
        // SAFETY: it is a phi of the value's type, and each list has one handle.
        unsafe {
            llvm!(LLVMAddIncoming(self.handle, &raw const value.handle, &raw const from.handle, 1))
        };
    }

    pub fn callee(self) -> Option<Self> {
        // SAFETY: it is a call.
        self.is(Opcode::Call).then(|| unsafe { Self::new(llvm!(LLVMGetCalledValue(self.handle))) })
    }

    /// The calls of this function.
    pub fn callers(self) -> Vec<Self> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }

    /// Makes a call go to a function of the same type, by that function's convention. LLVM would take
    /// a call with another convention as never reached, and delete the checks that lead to it.
    pub fn set_callee(self, function: Self) {
        assert!(self.is(Opcode::Call));
        self.set_operand(self.operands().len() - 1, function);
        // SAFETY: one is a call, and the other a function.
        unsafe {
            llvm!(LLVMSetInstructionCallConv(
                self.handle,
                llvm!(LLVMGetFunctionCallConv(function.handle))
            ));
        }
    }

    /// Whether it calls a function whose name starts so.
    pub fn calls(self, start: &str) -> bool {
        self.callee().is_some_and(|callee| callee.name().starts_with(start))
    }

    /// The text of the inline assembly that it calls, and whether that has side effects.
    pub fn assembly(self) -> Option<(String, bool)> {
        let code = self.callee().filter(|callee| callee.kind() == Kind::Assembly)?.handle;
        // SAFETY: it is inline assembly, and the call gives its text's length.
        unsafe {
            let text = bytes(|len| llvm!(LLVMGetInlineAsmAsmString(code, len)));
            Some((
                String::from_utf8_lossy(&text).into(),
                llvm!(LLVMGetInlineAsmHasSideEffects(code)) != 0,
            ))
        }
    }

    fn call_attribute(self, at: u32, name: &str) -> Option<u64> {
        self.callee()?;
        // SAFETY: it is a call, and only an attribute that it has is read.
        unsafe {
            let attribute =
                llvm!(LLVMGetCallSiteEnumAttribute(self.handle, at, attribute_kind(name)));
            (!attribute.is_null()).then(|| llvm!(LLVMGetEnumAttributeValue(attribute)))
        }
    }

    /// Whether it is a call that has an attribute, itself or through its callee.
    pub fn is_call_with(self, name: &str) -> bool {
        self.call_attribute(OWN_ATTRIBUTES, name).is_some()
            || self.callee().is_some_and(|it| it.has(name))
    }

    /// The alignment that a call states for one of its arguments.
    pub fn argument_alignment(self, argument: u32) -> u64 {
        self.call_attribute(argument + 1, "align").unwrap_or(1)
    }

    /// For a call, withdraws the promise that no argument or result is poison.
    pub fn allow_poison(self) {
        const NAME: &str = "noundef";
        for place in (0..self.operands().len() as u32).filter(|_| self.is(Opcode::Call)) {
            // SAFETY: it is a call, whose result is at 0 and whose arguments follow.
            unsafe {
                let kind = llvm!(LLVMGetEnumAttributeKindForName(NAME.as_ptr(), NAME.len()));
                llvm!(LLVMRemoveCallSiteEnumAttribute(self.handle, place, kind));
            }
        }
    }

    pub fn mark_call(self, attribute: Attribute) {
        assert!(self.is(Opcode::Call));
        // SAFETY: it is a call, and the attribute is of its context.
        unsafe {
            llvm!(LLVMAddCallSiteAttribute(self.handle, OWN_ATTRIBUTES, attribute.create(self)))
        };
    }

    /// # Safety
    /// `node` is null, or a metadata node of this context.
    unsafe fn set_metadata(self, kind: &str, node: Handle) {
        assert!(self.kind() == Kind::Instruction);
        let context = self.type_of().context();
        // SAFETY: it is an instruction of the node's context.
        unsafe {
            let kind = llvm!(LLVMGetMDKindIDInContext(context, kind.as_ptr(), kind.len() as u32));
            let node =
                if node.is_null() { node } else { llvm!(LLVMMetadataAsValue(context, node)) };
            llvm!(LLVMSetMetadata(self.handle, kind, node));
        }
    }

    pub fn remove_metadata(self, kind: &str) {
        // SAFETY: null stands for no node.
        unsafe { self.set_metadata(kind, null_mut()) };
    }

    /// Deletes an instruction that nothing uses.
    ///
    /// # Safety
    /// No copy of this handle is used again.
    pub unsafe fn erase(self) {
        assert!(self.kind() == Kind::Instruction && self.users().is_empty());
        // SAFETY: nothing refers to it any more.
        unsafe { llvm!(LLVMInstructionEraseFromParent(self.handle)) };
    }
}

impl<'m> Block<'m> {
    pub fn phis(self) -> Vec<Value<'m>> {
        self.instructions().into_iter().take_while(|it| it.is(Opcode::Phi)).collect()
    }

    /// The condition on which it branches two ways.
    pub fn condition(self) -> Option<Value<'m>> {
        let is_branch = self.successors().len() == 2 && !self.terminator().is(Opcode::Switch);
        // SAFETY: it ends in a conditional branch, as nothing unwinds on a GPU.
        is_branch.then(|| unsafe { Value::new(llvm!(LLVMGetCondition(self.terminator().handle))) })
    }

    pub fn set_condition(self, to: Value<'m>) {
        assert!(self.condition().is_some_and(|own| own.type_of() == to.type_of()));
        // SAFETY: it ends in a conditional branch, on a value of this type.
        unsafe { llvm!(LLVMSetCondition(self.terminator().handle, to.handle)) };
    }

    /// Tells LLVM that this block's condition is almost always true.
    pub fn expect_true(self) {
        let end = self.terminator();
        let (context, weights) = (end.type_of().context(), [1 << 20, 1]);
        // SAFETY: all of the parts are metadata of this context.
        unsafe {
            let weight = |number| {
                llvm!(LLVMValueAsMetadata(end.type_of().integer(32).constant(number).handle))
            };
            let parts = [string(context, "branch_weights"), weight(weights[0]), weight(weights[1])];
            end.set_metadata(
                "prof",
                llvm!(LLVMMDNodeInContext2(context, parts.as_ptr(), parts.len())),
            );
        }
    }

    /// Keeps LLVM and the assembler from unrolling the loop that this block repeats.
    pub fn forbid_unrolling(self) {
        self.set_loop_options(&[self.loop_option("llvm.loop.unroll.disable", None)]);
    }

    /// Has LLVM unroll all of the loop that this block repeats, unless that is very long.
    pub fn ask_to_unroll_fully(self) {
        self.set_loop_options(&[self.loop_option("llvm.loop.unroll.full", None)]);
    }

    /// Has LLVM put `count` iterations in each round of the loop that this block repeats, and `remainder`
    /// in each round of the loop that runs those left over.
    pub fn ask_to_unroll(self, count: u32, remainder: Option<u32>) {
        let by = |count: u32| {
            let count = self.terminator().type_of().integer(32).constant(count.into());
            // SAFETY: the constant is live.
            let count = unsafe { llvm!(LLVMValueAsMetadata(count.handle)) };
            self.loop_option("llvm.loop.unroll.count", Some(count))
        };
        let mut options = vec![by(count)];
        options.extend(
            remainder.map(|count| {
                self.loop_option("llvm.loop.unroll.followup_remainder", Some(by(count)))
            }),
        );
        self.set_loop_options(&options);
    }

    fn loop_option(self, name: &str, value: Option<Handle>) -> Handle {
        let context = self.terminator().type_of().context();
        // SAFETY: all of the parts are metadata of this context.
        unsafe {
            let parts = Vec::from_iter([string(context, name)].into_iter().chain(value));
            llvm!(LLVMMDNodeInContext2(context, parts.as_ptr(), parts.len()))
        }
    }

    fn set_loop_options(self, options: &[Handle]) {
        let end = self.terminator();
        let context = end.type_of().context();
        // SAFETY: all of the parts are metadata of this context. A loop's node starts with itself,
        // so a temporary one stands in, which the replacement frees.
        unsafe {
            let itself = llvm!(LLVMTemporaryMDNode(context, null_mut(), 0));
            let parts = [&[itself], options].concat();
            let node = llvm!(LLVMMDNodeInContext2(context, parts.as_ptr(), parts.len()));
            llvm!(LLVMMetadataReplaceAllUsesWith(itself, node));
            end.set_metadata("llvm.loop", node);
        }
    }
}

/// # Safety
/// The context is live.
unsafe fn string(context: Handle, text: &str) -> Handle {
    // SAFETY: the context is live, and copies the text.
    unsafe { llvm!(LLVMMDStringInContext2(context, text.as_ptr(), text.len())) }
}
