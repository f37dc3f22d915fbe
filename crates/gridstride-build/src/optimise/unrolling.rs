//! Asks LLVM to unroll loops further than it would. A function that returns a `bool` says whether it
//! asked. The module must be as LLVM's `loop-simplify` leaves it.

use gridstride_device::__private::abi::Entry;

use super::find_entry;
use super::flow::{Flow, Loop, is_pure};
use crate::llvm::{Block, Module, Opcode, Value};

/// A phi that goes from one constant to another, and so decides when its loop ends.
struct Counter<'m> {
    phi: Value<'m>,
    /// How far it goes, which is at least how often the loop repeats.
    distance: u64,
}

fn counter<'m>(of: &Loop<'m>) -> Option<Counter<'m>> {
    let (_, tested, end) = of.latch.condition()?.comparison()?;
    let is_tested = |phi: &Value<'m>| *phi == tested || phi.incoming_from(of.latch) == Some(tested);
    let phi = of.header.phis().into_iter().find(is_tested)?;
    Some(Counter {
        phi,
        distance: phi.incoming_from(of.preheader)?.number()?.abs_diff(end.number()?),
    })
}

fn unroll(module: &Module, is_worth_it: impl Fn(&Loop, &Counter) -> bool) -> bool {
    let loops = module.definitions().into_iter().flat_map(|function| Flow::of(function).loops());
    let chosen = loops.filter(|of| counter(of).is_some_and(|counter| is_worth_it(of, &counter)));
    chosen.map(|of| of.latch.ask_to_unroll_fully()).count() > 0
}

fn unrolled_length(of: &Loop, counter: &Counter) -> u64 {
    counter.distance.saturating_mul(of.instructions().len() as u64)
}

/// An array stays in registers only if every loop that indexes it is unrolled.
pub fn loops_over_arrays(module: &Module) -> bool {
    /// Leaves a thread half of the registers that it can have.
    const MOST_BYTES: u64 = 512;
    unroll(module, |of, counter| {
        let indexing =
            counter.phi.users().into_iter().filter(|user| user.is(Opcode::GetElementPtr));
        let mut arrays = indexing.filter_map(|address| address.operands()[0].allocated_type());
        of.is_innermost && arrays.any(|array| module.size_of(array) <= MOST_BYTES)
    })
}

/// The bodies of a patch share loads only if no loop is left around those.
pub fn loops_over_neighbours(module: &Module) -> bool {
    const MOST_INSTRUCTIONS: u64 = 1500;
    unroll(module, |of, counter| {
        let loads = || of.instructions().iter().any(|it| it.is(Opcode::Load));
        of.is_innermost && unrolled_length(of, counter) <= MOST_INSTRUCTIONS && loads()
    })
}

/// In a nest such as `for i in 0..N { for j in 0..i { array[j] .. } }`, LLVM writes out the inner loop
/// up to the array's end, with a test of `i` at each step. Unrolling the outer loop decides those.
pub fn triangles(module: &Module) -> bool {
    const FEWEST_TESTS: u64 = 4;
    /// Before the tests are decided, which leaves less than half.
    const MOST_INSTRUCTIONS: u64 = 1 << 16;
    unroll(module, |of, counter| {
        let is_test =
            |user: &Value| user.comparison().is_some_and(|(.., limit)| limit.is_constant());
        let tests = counter.phi.users().into_iter().filter(is_test).count() as u64;
        tests >= FEWEST_TESTS
            && counter.distance <= 2 * tests
            && unrolled_length(of, counter) <= MOST_INSTRUCTIONS
    })
}

/// Whether a loop is short, has no check, and only computes, apart from what `allows` accepts.
fn is_short_and_plain<'m>(flow: &Flow<'m>, of: &Loop<'m>, allows: fn(Value) -> bool) -> bool {
    const MOST_INSTRUCTIONS: usize = 32;
    let is_plain = |block: &Block<'m>| {
        let mut work = block.instructions().into_iter().filter(|&it| it != block.terminator());
        flow.check(*block).is_none()
            && work.all(|it| is_pure(it) || it.is(Opcode::Phi) || allows(it))
    };
    of.is_innermost
        && of.instructions().len() <= MOST_INSTRUCTIONS
        && of.blocks.iter().all(is_plain)
}

/// A loop of arithmetic that may end early, as an escape-time fractal's does. The assembler unrolls no
/// loop with several exits, and with LLVM's four iterations a round, the counter is a tenth of the work.
pub fn early_exits(module: &Module) {
    for flow in module.definitions().into_iter().map(Flow::of) {
        for of in flow.loops().iter().filter(|of| counter(of).is_some()) {
            let exits = |block: &Block| block.successors().iter().any(|&to| !of.contains(to));
            let ends_early = of.blocks.iter().any(|block| *block != of.latch && exits(block));
            if ends_early && is_short_and_plain(&flow, of, |_| false) {
                of.latch.ask_to_unroll(8, None);
            }
        }
    }
}

/// A loop that loads through an index that it has loaded, as a sparse product does. It waits for two
/// loads in a row, so many iterations should overlap. With its checks it is too long for the assembler
/// to unroll.
pub fn gathers<'m>(module: &'m Module) -> bool {
    let is_load = |it: Value| it.is(Opcode::Load) && it.is_plain_access();
    let mut has_asked = false;
    // In the other entries, a thread has several items.
    let entries = [Entry::Scalar, Entry::Shaped].map(|entry| find_entry(module, entry));
    for flow in entries.into_iter().flatten().map(Flow::of) {
        for of in flow.loops().iter().filter(|of| of.blocks.len() == 1 && !of.is_outermost) {
            let is_gather = |&it: &Value<'m>| is_load(it) && of.loads(it.operands()[0]);
            if of.instructions().iter().any(is_gather) && is_short_and_plain(&flow, of, is_load) {
                of.latch.ask_to_unroll(16, Some(4));
                has_asked = true;
            }
        }
    }
    has_asked
}
