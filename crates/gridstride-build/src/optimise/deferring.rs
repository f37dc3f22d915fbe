//! Lets a loop that only reads go on past a failed check of an index that it has loaded, as in
//! `x[columns[k]]`. Without that branch, LLVM unrolls it, and several iterations' loads overlap.
//!
//! After a failure, the rest of the iteration loads zeros from a harmless place. When the loop ends,
//! its result is thrown away and it starts again with its checks, so the panic keeps its place.

use fnv::FnvHashMap;

use super::flow::{Check, Flow, Loop, is_hint, is_pure};
use super::induction::{Preheader, Repeats};
use super::loop_copy::LoopCopy;
use crate::llvm::{Builder, Module, Opcode, Predicate, Value};

const ZEROS: &str = "gridstride.zeros";
const ZEROS_BYTES: u64 = 64;

/// The definition of the harmless place.
pub fn zeros() -> String {
    format!("@{ZEROS} = global [{ZEROS_BYTES} x i8] zeroinitializer, align {ZEROS_BYTES}")
}

pub fn find_zeros(module: &Module) -> Value<'_> {
    module.variables().find(|it| it.name() == ZEROS).expect("it has been linked")
}

/// Reads a test as `index < len`, where the loop has loaded the index and does not change the length.
fn index_and_len<'m>(of: &Loop<'m>, (test, expected): (Value<'m>, bool)) -> Option<[Value<'m>; 2]> {
    let (predicate, left, right) = test.comparison()?;
    let [index, len] = match if expected { predicate } else { predicate.inverse() } {
        Predicate::Ult => [left, right],
        Predicate::Ugt => [right, left],
        _ => return None,
    };
    (of.loads(index) && of.is_invariant(len)).then_some([index, len])
}

/// The checks that can wait for the loop's end: all that are not `proven`, or else none.
pub fn deferrable<'m>(
    flow: &Flow<'m>,
    before: &Preheader<'_, 'm>,
    proven: &[Value<'m>],
) -> Vec<Check<'m>> {
    let of = before.of;
    let mut checks = Vec::new();
    for &block in &of.blocks {
        let check = flow.check(block);
        let goes_straight = block == of.latch || check.is_some() || block.successors().len() == 1;
        if !goes_straight
            || block != of.header && !block.phis().is_empty()
            || block == of.latch && check.is_some()
        {
            return Vec::new();
        }
        let is_open = |check: &Check<'m>| of.tests(check).iter().any(|it| !proven.contains(&it.0));
        checks.extend(check.filter(is_open));
    }

    // What a failed check has spoiled may reach only the loop's result, through the other phis.
    let mut steady = Steady { before, known: FnvHashMap::default() };
    // LLVM may rely on a check of any other index in the next iteration.
    let is_index_test = |test| index_and_len(of, test).is_some();
    let checks_are_of_indices = checks.iter().all(|check| {
        let mut tests = of.tests(check).into_iter();
        steady.is(check.condition)
            && tests.all(|test| proven.contains(&test.0) || is_index_test(test))
    });
    let only_reads = of.blocks.iter().all(|block| {
        let instructions = block.instructions();
        instructions[..instructions.len() - 1].iter().all(|&it| match it.opcode() {
            Some(Opcode::Load) => {
                let fits = before.module.size_of(it.type_of()) <= ZEROS_BYTES
                    && it.alignment() <= ZEROS_BYTES;
                let address = it.operands()[0];
                it.is_plain_access()
                    && fits
                    && address.type_of() == before.module.pointer_type()
                    && steady.is(address)
            }
            Some(Opcode::Phi) => true,
            _ => is_pure(it) || is_hint(it),
        })
    });
    if checks_are_of_indices && only_reads { checks } else { Vec::new() }
}

/// A condition under which the loop soon ends by itself. A failed check may be all that would end it.
pub fn ends_soon<'m>(before: &Preheader<'_, 'm>) -> Option<Value<'m>> {
    const FURTHEST: i64 = 1 << 24;
    let Repeats { distance, condition, .. } = before.repeats()?;
    let (build, of) = (&before.build, distance.type_of().integer(64));
    let distance = build.cast(Opcode::ZExt, distance, of);
    Some(build.and(condition, build.compare(Predicate::Ult, distance, of.constant(FURTHEST))))
}

/// Finds the values that depend on earlier iterations only through counters.
struct Steady<'a, 'm> {
    before: &'a Preheader<'a, 'm>,
    known: FnvHashMap<Value<'m>, bool>,
}

impl<'m> Steady<'_, 'm> {
    fn is(&mut self, value: Value<'m>) -> bool {
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let is_steady = match value.opcode() {
            _ if self.before.of.is_invariant(value) => true,
            Some(Opcode::Phi) => self.before.counter(value).is_some(),
            _ => value.operands().into_iter().all(|operand| self.is(operand)),
        };
        self.known.insert(value, is_steady);
        is_steady
    }
}

/// The copy's test of an index that was widened to 64 bits, made in 32. That saves the GPU registers, so
/// more threads fit. It is stricter only for `u32::MAX` or `i32::MAX`, and then the loop runs again.
fn narrow_test<'m>(
    build: &Builder<'m>,
    before: &Preheader<'_, 'm>,
    copy: &LoopCopy<'m>,
    test: (Value<'m>, bool),
) -> Option<Value<'m>> {
    let is_proven = copy.value(test.0).is_constant();
    let [wide, len] = index_and_len(before.of, test).filter(|_| !is_proven)?;
    let (widening, most) = match wide.opcode()? {
        Opcode::ZExt => (Opcode::ZExt, u32::MAX.into()),
        Opcode::SExt => (Opcode::SExt, i32::MAX.into()),
        _ => return None,
    };
    let (index, word) = (copy.value(wide.operands()[0]), wide.type_of().integer(32));
    if wide.type_of().bits()? != 64 || index.type_of().bits()? > 32 {
        return None;
    }
    let (len, most) = (before.invariant(len)?, len.type_of().constant(most));
    let len = before.build.select(before.build.compare(Predicate::Ult, len, most), len, most);
    let len = before.build.cast(Opcode::Trunc, len, word);
    Some(build.compare(Predicate::Ult, build.cast(widening, index, word), len))
}

/// Takes the checks' branches out of a copy of the loop. Returns whether all have passed so far, as its
/// latch sees that.
pub fn defer<'m>(
    module: &'m Module,
    of: &Loop<'m>,
    checks: &[Check<'m>],
    copy: &LoopCopy<'m>,
) -> Value<'m> {
    let (zeros, before) = (find_zeros(module), Preheader::new(module, of));
    let truth = |truth| before.truth(truth);
    // Whether this iteration's checks have passed, once there has been one.
    let mut passed = None;
    let mut original = of.header;
    loop {
        let block = copy.block(original);
        for (instruction, passed) in
            block.instructions().into_iter().filter_map(|it| Some((it, passed?)))
        {
            if instruction.is(Opcode::Load) {
                instruction.set_operand(
                    0,
                    Builder::before(instruction).select(passed, instruction.operands()[0], zeros),
                );
                ["noundef", "nonnull", "range", "align"]
                    .iter()
                    .for_each(|promise| instruction.remove_metadata(promise));
            } else if instruction.calls("llvm.assume") {
                // SAFETY: the list has each instruction once, and nothing else holds this one.
                unsafe { instruction.erase() };
            } else {
                instruction.allow_poison();
            }
        }
        if let Some(check) = checks.iter().find(|check| check.block == original) {
            let build = Builder::before(block.terminator());
            for test in of.tests(check) {
                let own = narrow_test(&build, &before, copy, test)
                    .unwrap_or_else(|| build.xor(copy.value(test.0), truth(!test.1)));
                // After a failure `own` may be poison, which `select` ignores, and `and` would not.
                passed =
                    Some(passed.map_or(own, |earlier| build.select(earlier, own, truth(false))));
            }
            block.set_condition(truth(check.expected));
        }
        if original == of.latch {
            break;
        }
        original = *original
            .successors()
            .iter()
            .find(|&&next| of.contains(next))
            .expect("it leads to the latch");
    }
    let (header, latch) = (copy.block(of.header), copy.block(of.latch));
    let earlier = Builder::before(header.instructions()[0]).phi(truth(true).type_of());
    let all = Builder::before(latch.terminator()).and(earlier, passed.expect("there is a check"));
    earlier.add_incoming(of.preheader, truth(true));
    earlier.add_incoming(latch, all);
    all
}
