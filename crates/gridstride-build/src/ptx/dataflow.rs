//! Where a register's value may come from and go to, within one function.

use std::collections::{HashMap, HashSet};

use gridstride_ptx::{Function, Instruction};

type ByRegister<'f, 'a> = HashMap<&'a str, Vec<&'f Instruction<'a>>>;

pub struct Dataflow<'f, 'a> {
    writers: ByRegister<'f, 'a>,
    readers: ByRegister<'f, 'a>,
}

/// The instructions that `index` has for the `pending` registers, and then for the registers that
/// `next` gives for each of those, and so on.
fn follow<'f, 'a>(
    index: &ByRegister<'f, 'a>,
    mut pending: Vec<&'a str>,
    next: impl Fn(&Instruction<'a>) -> Vec<&'a str>,
) -> Vec<&'f Instruction<'a>> {
    let (mut seen, mut met) = (HashSet::new(), Vec::new());
    while let Some(register) = pending.pop() {
        if seen.insert(register) {
            for &instruction in index.get(register).into_iter().flatten() {
                pending.extend(next(instruction));
                met.push(instruction);
            }
        }
    }
    met
}

/// An instruction's inputs, without a selection's predicate.
fn values<'a>(of: &Instruction<'a>) -> impl Iterator<Item = &'a str> {
    of.inputs().take(if of.operation() == "selp" { 2 } else { usize::MAX })
}

impl<'f, 'a> Dataflow<'f, 'a> {
    pub fn of(function: &'f Function<'a>) -> Self {
        let mut dataflow = Self { writers: HashMap::new(), readers: HashMap::new() };
        for instruction in &function.instructions {
            for output in instruction.outputs() {
                dataflow.writers.entry(output).or_default().push(instruction);
            }
            for input in instruction.inputs().filter(|name| name.starts_with('%')) {
                dataflow.readers.entry(input).or_default().push(instruction);
            }
        }
        dataflow
    }

    /// What writes an instruction's inputs, and so on back through those that `passes_on` accepts.
    pub fn before(
        &self,
        instruction: &Instruction<'a>,
        passes_on: impl Fn(&Instruction) -> bool,
    ) -> Vec<&'f Instruction<'a>> {
        self.sources(
            instruction,
            |met| if passes_on(met) { values(met).collect() } else { Vec::new() },
        )
    }

    /// The same, going back through just those inputs of each that `next` gives.
    pub fn sources(
        &self,
        instruction: &Instruction<'a>,
        next: impl Fn(&Instruction<'a>) -> Vec<&'a str>,
    ) -> Vec<&'f Instruction<'a>> {
        follow(&self.writers, values(instruction).collect(), next)
    }

    /// What reads an instruction's outputs, and so on through those that `passes_on` accepts.
    pub fn after(
        &self,
        instruction: &Instruction<'a>,
        passes_on: impl Fn(&Instruction) -> bool,
    ) -> Vec<&'f Instruction<'a>> {
        let outputs = |of: &Instruction<'a>| of.outputs().collect();
        follow(&self.readers, outputs(instruction), |met| {
            if passes_on(met) { outputs(met) } else { Vec::new() }
        })
    }
}
