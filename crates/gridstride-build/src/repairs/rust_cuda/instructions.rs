//! The instructions of LLVM that Rust-CUDA gets wrong.

/// What an operation is called, and the starts of the names of the intrinsics behind it.
const INTRINSICS: [(&str, &[&str]); 4] = [
    // The result is stored in too small a place, and becomes undefined.
    ("counts the bits of a 64-bit integer", &["ctlz.i64", "cttz.i64", "ctpop.i64"]),
    // The overflow is sought in 16 bits.
    (
        "has checked or saturating arithmetic on 8 bits",
        &[
            "sadd.with.overflow.i8",
            "ssub.with.overflow.i8",
            "smul.with.overflow.i8",
            "umul.with.overflow.i8",
            "sadd.sat.i8",
            "ssub.sat.i8",
        ],
    ),
    // A count above 64 gives 0.
    ("rotates a 64-bit integer", &["fshl.i64", "fshr.i64"]),
    // It does not saturate, so a `u8` can hold 300 and index past a table.
    (CASTS, &["fptosi.sat", "fptoui.sat"]),
];

pub const CASTS: &str = "casts a float to an integer";
pub const WIDE: &str = "computes with 128-bit integers";

/// What an instruction does, if it is one of them.
pub fn fault_in(instruction: &str) -> Option<&'static str> {
    if instruction.contains("= frem ") {
        // It is inexact for large quotients. rustc's is too, so such a kernel is then refused.
        return Some("uses `%` on floats");
    }
    let call = instruction.split_once("@llvm.").and_then(|(_, call)| call.split_once('('));
    let intrinsic = call.map_or("", |(name, _)| name);
    let found =
        INTRINSICS.iter().find(|(_, names)| names.iter().any(|name| intrinsic.starts_with(name)));
    // Shifts, rotations, checked products and bit counts of 128 bits are each wrong for some values.
    let is_wide = intrinsic.contains(".i128")
        || ["shl i128", "lshr i128", "ashr i128"].iter().any(|shift| instruction.contains(shift));
    found.map(|(fault, _)| *fault).or(is_wide.then_some(WIDE))
}
