//! Finds the kernels that Rust-CUDA would compile wrongly, which rustc's own back end then compiles.
//!
//! Most of these faults leave no trace in the PTX, so they are sought in rustc's unoptimised code.
//! All were seen in `rustc_codegen_nvvm` at 946c91f. Only the casts have a report:
//! <https://github.com/Rust-GPU/rust-cuda/pull/287>

mod instructions;

use gridstride_ptx::{Function, Instruction, ItemKind};

use self::instructions::{CASTS, WIDE, fault_in};
use crate::error::Result;
use crate::ir::Symbol;
use crate::ptx::{parse, source_name};

/// What the code of a kernel does that Rust-CUDA gets wrong, and in which function.
pub fn fault(reachable: &[&Symbol]) -> Option<String> {
    reachable.iter().find_map(|symbol| {
        // Our maths and libm's keep their casts in range, and their 128-bit arithmetic to what works.
        let is_maths = symbol.is_ours() || symbol.is_from("libm::");
        let lines = symbol.texts.iter().flat_map(|text| text.lines().skip(1));
        let fault = lines
            .filter_map(fault_in)
            .find(|fault| !(is_maths && [CASTS, WIDE].contains(fault)))?;
        Some(format!("{fault} in `{}`", source_name(symbol.name)))
    })
}

/// What a kernel's finished PTX shows that Rust-CUDA gets wrong.
///
/// libnvvm (CUDA 13.0) can give one stack slot to two locals that are both alive, and the PTX then
/// looks as if there were one. Only a load whose value is dropped, as libm's are when it raises a
/// floating-point flag, is out of danger.
pub fn fault_in_ptx(ptx: &str) -> Result<Option<String>> {
    let items = parse(ptx)?.items;
    let mut functions = items.iter().filter(|item| item.kind != ItemKind::Variable);
    let is_wrong = functions.any(|item| reads_local_memory(&Function::parse(item.text)));
    Ok(is_wrong.then(|| "keeps values in local memory".into()))
}

fn reads_local_memory(Function { instructions, .. }: &Function) -> bool {
    let is_read =
        |register| instructions.iter().flat_map(Instruction::inputs).any(|name| name == register);
    instructions.iter().any(|of| {
        let is_used = || of.opcode.contains(".v") || of.outputs().any(is_read);
        of.opcode.starts_with("cvta.local.") || (of.opcode.starts_with("ld.local.") && is_used())
    })
}

#[cfg(test)]
mod tests {
    use super::fault_in_ptx;

    #[test]
    fn local_memory_is_safe_only_while_no_value_comes_from_it() {
        let load = ".version 7.1\n.func f()\n{\n\tld.local.f32 \t%f2, [%rd2];\n";
        let is_wrong = |next: &str| fault_in_ptx(&format!("{load}\t{next}\n}}")).unwrap().is_some();
        assert!(!is_wrong("neg.f32 %f3, %f21;"));
        assert!(!is_wrong("}\n.func g()\n{\nneg.f32 %f3, %f2;"));
        assert!(is_wrong("neg.f32 %f3, %f2;"));
        assert!(is_wrong("ld.local.v2.f32 {%f4, %f5}, [%rd2];"));
        assert!(is_wrong("cvta.local.u64 %SP, %SPL;"));
    }
}
