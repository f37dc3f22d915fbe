//! Estimates, from a kernel's scalar entry, where an item's time goes.

use std::collections::HashSet;

use gridstride_ptx::{Cost, Function, Instruction, Item, ItemKind};

use super::control_flow::{Loops, depths, loops};
use super::finish;

/// The entry's outermost loop is the grid-stride loop, so any inside that is the body's.
pub fn of_item(scalar: &Item, used: &[&Item]) -> Cost {
    let statements =
        |item: &Item| item.text.lines().filter(|line| finish::code(line).ends_with(';')).count();
    let mut helpers = used
        .iter()
        .filter(|item| item.kind == ItemKind::Function && !item.text.contains(".noreturn"));
    let called: usize = helpers.clone().map(|helper| statements(helper)).sum();
    let loops_of = |item: &Item| loops(&Function::parse(item.text));
    match loops_of(scalar) {
        Loops::Nested => Cost::Loops,
        Loops::Flat if helpers.all(|helper| loops_of(helper) == Loops::None) => {
            (statements(scalar) + called).try_into().map_or(Cost::Unknown, Cost::Instructions)
        }
        Loops::Flat | Loops::None => Cost::Unknown,
    }
}

pub fn is_load(instruction: &Instruction) -> bool {
    instruction.operation() == "ld" && !instruction.has("param") && !instruction.has("local")
}

/// Whether a loop of the body's own reads the GPU's memory.
pub fn loads_in_inner_loop(entry: &Item) -> bool {
    let function = Function::parse(entry.text);
    function.instructions.iter().zip(depths(&function)).any(|(it, depth)| depth > 1 && is_load(it))
}

/// Roughly the percentage of an entry's time on the multiprocessor that `fast_math` would save.
pub fn fast_math_saving(entry: &Item, has_fast_forms: bool) -> u32 {
    /// The iterations that a loop is taken to have.
    const ITERATIONS: f64 = 16.0;
    let function = Function::parse(entry.text);
    let products: HashSet<_> = (function.instructions.iter())
        .filter(|it| it.operation() == "mul" && it.is_float_arithmetic())
        .flat_map(Instruction::outputs)
        .collect();
    let (mut total, mut saved) = (0.0, 0.0);
    for (it, depth) in function.instructions.iter().zip(depths(&function)) {
        let is_single = it.kind() == "f32";
        // In the time of a simple instruction.
        let (cost, saving) = match it.operation() {
            "add" | "sub" if it.inputs().any(|input| products.contains(input)) => (1.0, 1.0),
            "div" | "sqrt" | "rcp" if it.has("rn") && is_single => (10.0, 7.0),
            "div" | "sqrt" | "rcp" if it.has("rn") => (20.0, 0.0),
            // A term of a maths function's polynomial, which would go with as much again around it.
            "fma" if is_single && has_fast_forms => (1.0, 2.0),
            _ if is_load(it) => (4.0, 0.0),
            _ => (1.0, 0.0),
        };
        let runs = ITERATIONS.powi(depth as i32);
        (total, saved) = (total + cost * runs, saved + saving * runs);
    }
    (100.0 * saved / total).min(100.0) as u32
}

#[cfg(test)]
mod tests {
    use gridstride_ptx::Module;

    use super::*;

    fn of_body<R>(body: &str, estimate: fn(&Item) -> R) -> R {
        let text = format!(".version 7.0\n.entry k() {{ A: {body} @%p bra A; ret; }}");
        estimate(&Module::parse(&text).unwrap().items[0])
    }

    #[test]
    fn fast_math_saves_on_fusable_sums_and_on_divisions_of_f32() {
        let saving = |body| of_body(body, |entry| fast_math_saving(entry, false));
        assert_eq!(saving("mul.rn.f32 %a, %x, %x; add.rn.f32 %x, %a, %y;"), 32);
        assert_eq!(saving("mul.rn.f32 %a, %x, %x; add.rn.f32 %x, %y, %y;"), 0);
        assert_eq!(saving("mul.lo.s32 %a, %x, %x; add.s32 %x, %a, %y;"), 0);
        assert!(saving("div.rn.f32 %a, %x, %y;") > 50);
        assert_eq!(saving("div.rn.f64 %a, %x, %y;"), 0);
        let term = "fma.rn.f32 %a, %x, %y, %y;";
        assert_eq!(saving(term), 0, "it is the user's `mul_add`");
        assert!(of_body(term, |entry| fast_math_saving(entry, true)) > 50);
    }

    #[test]
    fn only_loads_in_the_body_s_own_loops_count() {
        assert!(of_body("add x; B: ld.global.b32 %x, [%a]; @%p bra B;", loads_in_inner_loop));
        assert!(!of_body("ld.global.b32 %x, [%a]; B: add x; @%p bra B;", loads_in_inner_loop));
        assert!(!of_body("add x; B: ld.local.b32 %x, [%a]; @%p bra B;", loads_in_inner_loop));
    }
}
