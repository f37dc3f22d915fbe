//! Takes checks out of inner loops.
//!
//! Before the loop, one test proves that a check passes in every iteration. If it does, a copy of the
//! loop runs without the check. If not, the loop runs as it was written, so a panic keeps its place.

use super::deferring;
use super::flow::{Check, Flow, Loop, conjuncts};
use super::induction::Preheader;
use super::loop_copy::LoopCopy;
use super::ranges::{Ranges, limit_of};
use crate::llvm::{Block, Builder, Module, Opcode, Predicate, Value};

/// While `condition` holds before the loop, `value` equals `constant` throughout it.
struct Fact<'m> {
    value: Value<'m>,
    constant: Value<'m>,
    condition: Value<'m>,
}

/// How a loop's fast copy differs from it.
#[derive(Default)]
struct Version<'m> {
    facts: Vec<Fact<'m>>,
    deferred: Vec<Check<'m>>,
    /// What the deferred checks need to hold before the loop.
    guard: Option<Value<'m>>,
    /// Whether the loop itself may still be the one that usually runs.
    is_guess: bool,
}

type Planner = for<'m> fn(&Flow<'m>, &Preheader<'_, 'm>) -> Version<'m>;

/// The module must be as LLVM's `loop-simplify` and `lcssa` leave it, and have [`deferring::zeros`].
pub fn remove_checks(module: &Module) {
    version_loops(module, without_checks);
}

/// Gives a loop over `chunks(n)` a version for when all are whole, in which their length is a
/// constant. The module must be as LLVM's `loop-simplify` and `lcssa` leave it.
pub fn fix_chunk_lengths(module: &Module) -> bool {
    version_loops(module, with_whole_chunks)
}

/// The same for an array that is zipped with a slice, for when the slice is long enough.
pub fn fix_zipped_lengths(module: &Module) -> bool {
    version_loops(module, with_whole_array)
}

/// Says whether any loop was changed.
fn version_loops(module: &Module, plan: Planner) -> bool {
    let mut has_changed = false;
    for function in module.definitions() {
        let flow = Flow::of(function);
        let mut copied: Vec<Loop> = Vec::new();
        for of in flow.loops() {
            // An entry's outermost loop is the grid-stride loop, which seldom repeats.
            let is_grid_stride = of.is_outermost && function.is_exported();
            let overlaps = |other: &Loop| other.contains(of.header) || of.contains(other.header);
            // Threads that disagreed on the version would wait at different barriers.
            let has_barrier = || of.instructions().iter().any(|it| it.is_call_with("convergent"));
            if is_grid_stride || copied.iter().any(overlaps) || has_barrier() {
                continue;
            }
            let before = Preheader::new(module, &of);
            let version = plan(&flow, &before);
            let condition =
                before.all(version.facts.iter().map(|fact| fact.condition).chain(version.guard));
            drop(before);
            if !version.facts.is_empty() || !version.deferred.is_empty() {
                version.add(module, function, &of, condition);
                copied.push(of);
            }
        }
        has_changed |= !copied.is_empty();
    }
    has_changed
}

fn without_checks<'m>(flow: &Flow<'m>, before: &Preheader<'_, 'm>) -> Version<'m> {
    let of = before.of;
    // A check that some iterations skip is often one that they would fail, as in
    // `if k > 0 { x[k - 1] }`. Asking for it would keep every thread from the copy.
    let always_run =
        of.blocks.iter().filter(|&&block| of.is_innermost && flow.dominates(block, of.latch));
    let checks = always_run.filter_map(|&block| flow.check(block));
    let tests: Vec<_> = checks.flat_map(|check| of.tests(&check)).collect();
    if tests.is_empty() {
        return Version::default();
    }
    let mut ranges = Ranges::new(before);
    let prove = |(value, expected)| {
        Some(Fact {
            value,
            constant: before.truth(expected),
            condition: ranges.prove(value, expected)?,
        })
    };
    let facts: Vec<_> = tests.into_iter().filter_map(prove).collect();
    let proven: Vec<_> = facts.iter().map(|fact| fact.value).collect();
    let deferred = deferring::deferrable(flow, before, &proven);
    match deferred.first().and_then(|_| deferring::ends_soon(before)) {
        Some(guard) => Version { facts, deferred, guard: Some(guard), is_guess: false },
        None => Version { facts, ..Version::default() },
    }
}

/// Finds `let len = min(rest, n); rest -= len;` in a loop that goes on while `rest` is not 0.
fn with_whole_chunks<'m>(_: &Flow<'m>, before: &Preheader<'_, 'm>) -> Version<'m> {
    let (of, build) = (before.of, &before.build);
    let find = |rest: Value<'m>| {
        let next = rest.incoming_from(of.latch).filter(|next| next.is(Opcode::Sub))?;
        let [from, len] = next.operands()[..] else { return None };
        let (size, zero) =
            (*len.operands().get(1)?, len.type_of().integer(len.type_of().bits()?).constant(0));
        let goes_on = of.latch.successors()[0] == of.header;
        let is_last_test = |&(test, expected): &(Value<'m>, bool)| {
            test.comparison()
                == Some((if expected { Predicate::Ne } else { Predicate::Eq }, next, zero))
        };
        let is_chunk = from == rest
            && limit_of(len) == Some(Predicate::Ult)
            && len.operands()[0] == rest
            && size.number()? > 1
            && conjuncts(of.latch.condition()?, goes_on).iter().any(is_last_test);
        let total = before.invariant(rest.incoming_from(of.preheader).filter(|_| is_chunk)?)?;
        let divides = build.compare(Predicate::Eq, build.urem(total, size), zero);
        let condition = build.and(divides, build.compare(Predicate::Ne, total, zero));
        Some(Fact { value: len, constant: size, condition })
    };
    Version { facts: of.header.phis().into_iter().filter_map(find).collect(), ..Version::default() }
}

/// Finds a loop that counts up to `min(len, N)`, for an `N` that is small enough to write out.
fn with_whole_array<'m>(_: &Flow<'m>, before: &Preheader<'_, 'm>) -> Version<'m> {
    const MOST_ITERATIONS: i64 = 64;
    let find = || {
        let (.., end) =
            before.of.latch.condition()?.comparison().filter(|_| before.of.is_innermost)?;
        limit_of(end).filter(|&limit| limit == Predicate::Ult)?;
        let constant = end.operands()[1];
        constant.number().filter(|most| (2..=MOST_ITERATIONS).contains(most))?;
        let condition = before.build.compare(Predicate::Eq, before.invariant(end)?, constant);
        Some(Fact { value: end, constant, condition })
    };
    Version { facts: Vec::from_iter(find()), is_guess: true, ..Version::default() }
}

/// Adds a copy of a loop, which runs in its place if `condition` holds.
pub fn add_copy<'m>(
    module: &'m Module,
    function: Value<'m>,
    of: &Loop<'m>,
    condition: Value<'m>,
) -> LoopCopy<'m> {
    Version { is_guess: true, ..Version::default() }.add(module, function, of, condition)
}

impl<'m> Version<'m> {
    /// Adds the copy, which runs in the loop's place if `condition` holds.
    fn add(
        &self,
        module: &'m Module,
        function: Value<'m>,
        of: &Loop<'m>,
        condition: Value<'m>,
    ) -> LoopCopy<'m> {
        let constants = self.facts.iter().map(|fact| (fact.value, fact.constant));
        let copy = LoopCopy::of(function, of, constants);
        copy.enter_if(condition, of);
        if !self.is_guess {
            of.preheader.expect_true();
            of.latch.forbid_unrolling();
        }

        for &block in &of.blocks {
            for (at, exit) in
                block.successors().into_iter().enumerate().filter(|(_, to)| !of.contains(*to))
            {
                let mut from = copy.block(block);
                if block == of.latch && !self.deferred.is_empty() {
                    let all_passed = deferring::defer(module, of, &self.deferred, &copy);
                    from = function.add_block();
                    copy.block(block).set_successor(at, from);
                    Builder::at_end(function, from).branch(all_passed, exit, of.header);
                    from.expect_true();
                    add_way_in(of.header, from, of.preheader, |value| value);
                }
                // In LCSSA form, only the phis of its exits use a loop's values.
                add_way_in(exit, from, block, |value| copy.value(value));
            }
        }
        copy
    }
}

/// Gives the phis of `to` a value for `from`, made from the one that they have for `like`.
fn add_way_in<'m>(
    to: Block<'m>,
    from: Block<'m>,
    like: Block<'m>,
    value: impl Fn(Value<'m>) -> Value<'m>,
) {
    for phi in to.phis() {
        phi.add_incoming(
            from,
            value(phi.incoming_from(like).expect("a phi has a value for each way in")),
        );
    }
}
