//! Finds out whether a body reads down the columns of its range, as a transpose does.

use std::mem::offset_of;

use gridstride_device::__private::abi::LAST;
use gridstride_device::__private::header::{Header, Region};
use gridstride_ptx::{Function, Instruction, Item};

use super::cost::is_load;
use super::dataflow::Dataflow;

/// Whether some load's address moves by about an element from one row to the next, but by more from one
/// column to the next. `shaped` is the entry of that name.
pub fn are_read(shaped: &Item) -> bool {
    let function = Function::parse(shaped.text);
    let dataflow = Dataflow::of(&function);
    // An item's index is the region's origin plus its own position, so the origin stands for the index.
    let has_index = |sources: &[&Instruction], axis: usize| {
        let offset = offset_of!(Header, region) + offset_of!(Region, origin) + 8 * axis;
        let origin = format!("+{offset}]");
        sources
            .iter()
            .any(|it| it.has("param") && it.address().is_some_and(|at| at.ends_with(&origin)))
    };
    function.instructions.iter().filter(|it| is_load(it)).any(|load| {
        let terms = dataflow.sources(load, small_terms);
        has_index(&terms, LAST - 1)
            && !has_index(&terms, LAST)
            && has_index(&dataflow.before(load, |it| !is_load(it)), LAST)
    })
}

/// The inputs of which a change by one moves the result by at most a sector of 32 bytes.
fn small_terms<'a>(of: &Instruction<'a>) -> Vec<&'a str> {
    let is_within = |most: u64| of.operands[2].parse().is_ok_and(|constant: u64| constant <= most);
    match of.operation() {
        "add" | "sub" | "or" | "mov" | "cvt" | "min" | "max" | "selp" => of.inputs().collect(),
        "shl" if is_within(5) => of.inputs().collect(),
        "mul" | "mad" if is_within(32) => of.inputs().collect(),
        "mad" => vec![of.operands[3]],
        _ => Vec::new(),
    }
}
