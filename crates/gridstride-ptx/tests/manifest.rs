//! What the build writes for the loader.

use gridstride_device::__private::abi::{Entry, MANIFEST_VERSION};
use gridstride_ptx::{Allowed, Cause, Cost, Kind, Manifest, ManifestError, Type, Types};

fn types() -> Vec<Type> {
    let float = Type { bytes: 4, kind: Kind::Float };
    vec![Type { bytes: 8, kind: Kind::Struct(vec![("größe".into(), 4, float)]) }]
}

fn manifest(cost: Cost) -> Manifest<'static> {
    Manifest {
        compiler: "a custom compiler",
        expansion: 3,
        layouts: vec![1 << 40, 7],
        entries: Entry::ALL.iter().map(|&entry| (entry, "symbol")).collect(),
        cost,
        fast_math_saving: 30,
        reads_columns: true,
        local_bytes: 70_000,
        allowed: Allowed { either_zero: true, nan_bits: true },
        varying: vec![
            (0, Cause::Atomics),
            (1, Cause::FastMath),
            (2, Cause::StdMaths),
            (3, Cause::Compiler),
        ],
        types: Types::new(&types()),
    }
}

#[test]
fn it_reads_back_as_written_and_only_from_the_top() {
    let full = [Cost::Unknown, Cost::Loops, Cost::Instructions(42)].map(manifest);
    for written in full.into_iter().chain([Manifest::default()]) {
        let ptx = format!("{written}.version 7.0\n// gridstride:local 90000\n");
        assert!(ptx.is_ascii(), "{ptx}");
        assert_eq!(Manifest::read(&ptx), Ok(written));
    }
    assert_eq!(manifest(Cost::Loops).types.parse(), Ok(types()));
    assert_eq!(Types::default().parse(), Ok(Vec::new()));
}

#[test]
fn another_version_is_refused_whatever_else_it_says() {
    let newer = MANIFEST_VERSION + 1;
    let ptx = format!("// gridstride:unheard_of\n// gridstride:version {newer}\n");
    assert_eq!(Manifest::read(&ptx), Err(ManifestError::Version(newer)));
    assert_eq!(Manifest::read(".version 7.0\n"), Err(ManifestError::Version(0)));
}

#[test]
fn damage_is_named_and_the_types_are_read_only_on_request() {
    let ptx = manifest(Cost::Loops).to_string();
    let error = Manifest::read(&ptx.replace("70000", "many")).unwrap_err();
    assert_eq!(error, ManifestError::Damaged("// gridstride:local many".into()));

    let ptx = ptx.replace("\"float\"", "");
    let read = Manifest::read(&ptx).unwrap();
    assert!(read.local_bytes == 70_000 && read.types.parse().is_err());
}
