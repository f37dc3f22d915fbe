//! Runs the real schedules of scans, selections and reductions by part on a simulated GPU. Each must leave
//! the CPU's bytes, and with an associative operator those of a plain loop.

mod case;
mod kernels;

use gridstride_device::__private::abi::{AXES, Division, KernelKind};
use gridstride_device::__private::header::Region;
use gridstride_plan::{Grid, Variant};
use proptest::prelude::*;

use self::case::Case;
use self::kernels::{Affine, Digest, Operator};

const FORMS: [(KernelKind, Division); 8] = [
    (KernelKind::Scan, Division::Whole),
    (KernelKind::Scan, Division::Rows),
    (KernelKind::Scan, Division::Segments),
    (KernelKind::Select, Division::Whole),
    (KernelKind::ReduceBy, Division::Rows),
    (KernelKind::ReduceBy, Division::Segments),
    (KernelKind::ReduceBy, Division::Runs),
    (KernelKind::ReduceBy, Division::Columns),
];

/// A case with the parts and the choice that a seed gives.
fn case((kind, division): (KernelKind, Division), region: Region, seed: u64) -> Case {
    let (mut random, items) = (fastrand::Rng::with_seed(seed), region.items());
    let longest = 1 + random.u64(..=items) / [1, 30, 1000][random.usize(..3)];
    let (mut numbers, mut next) = (Vec::new(), random.u64(..=items / 8) * random.u64(..2));
    while next <= items && division == Division::Segments {
        // Sometimes a crowd of empty segments.
        let repeats =
            if numbers.len() < 9000 && random.u8(..40) == 0 { 9000 } else { random.usize(1..3) };
        numbers.extend(std::iter::repeat_n(next, repeats));
        next = if next < items && random.bool() {
            items.min(next + longest)
        } else {
            next + random.u64(1..=longest)
        };
    }
    while (numbers.len() as u64) < items && division == Division::Runs {
        let len = random.u64(1..=longest).min(items - numbers.len() as u64);
        numbers.extend(std::iter::repeat_n(random.u64(..4) << 40, len as usize));
    }
    Case {
        kind,
        division,
        is_exclusive: random.bool() && kind == KernelKind::Scan,
        region,
        numbers,
        room: if random.u8(..4) == 0 {
            random.usize(..=items as usize / 16)
        } else {
            items as usize
        },
        poisoned: None,
        is_replay: false,
        block: [32, 32, 64, 96, 128, 256][random.usize(..6)],
        grid: if random.bool() { Grid::Full } else { Grid::BlocksPerSm(random.u32(1..4)) },
        chunks: if random.bool() { 1 } else { random.u64(2..6) },
        seed,
    }
}

fn line(items: usize) -> Region {
    Region::new([0; AXES], [1, 1, 1, items])
}

prop_compose! {
    /// Of at most about `most` items.
    fn regions(rank: usize, most: usize)(
        outer in [1..3usize, 1..4, 1..50], share in 0.0..1.0f64, is_packed in any::<bool>(),
        margin in prop_oneof![Just(0), 0..2usize], step in prop_oneof![4 => Just(1), 1 => Just(2)],
    ) -> Region {
        let mut region = Region { origin: [0, 0, margin, margin], extent: [outer[0], outer[1], outer[2], 0], step: [1, 1, step, step] };
        region.origin[..AXES - rank].fill(0);
        region.extent[..AXES - rank].fill(1);
        region.step[..AXES - rank].fill(1);
        let cols = 1 + (share * share * (most / region.rows()) as f64) as usize;
        region.extent[AXES - 1] = cols.next_multiple_of(if is_packed { 4 } else { 1 });
        region
    }
}

/// Gives the loops that ran.
#[track_caller]
fn check<R: Operator, const D: usize>(case: &Case) -> Vec<Variant> {
    let (on_cpu, brief) = (case.on_cpu::<R, D>(), Case { numbers: Vec::new(), ..case.clone() });
    assert!(!R::IS_ASSOCIATIVE || on_cpu == case.by_hand::<R, D>(), "the CPU differs in {brief:?}");
    let check = |(variant, state)| {
        assert!(state == on_cpu, "the {variant} loop differs in {brief:?}");
        variant
    };
    case.simulated::<R, D>().into_iter().map(check).collect()
}

macro_rules! for_each_form {
    ($($name:ident: $operator:ty, $rank:literal, $most:literal;)*) => {
        proptest! {
            #![proptest_config(ProptestConfig { max_shrink_iters: 0, failure_persistence: None, ..ProptestConfig::with_cases(3) })]
            $(
                #[test]
                fn $name(region in regions($rank, $most), seed in any::<u64>()) {
                    for form in FORMS {
                        check::<$operator, $rank>(&case(form, region, seed));
                    }
                }
            )*
        }
    };
}

for_each_form! {
    the_order_is_the_cpus_on_a_line: Digest, 1, 40_000;
    the_order_is_the_cpus_on_a_plane: Digest, 2, 20_000;
    small_values_of_an_odd_size: Affine<3>, 2, 9000;
    large_values_in_four_axes: Affine<36>, 4, 1500;
}

#[test]
fn sizes_at_the_edges_of_runs_and_strips() {
    for (items, form) in [0, 1, 31, 32, 33, 1023, 1024, 1025, 2048]
        .into_iter()
        .flat_map(|items| FORMS.map(|form| (items, form)))
    {
        check::<Affine<3>, 1>(&Case { block: 64, ..case(form, line(items), items as u64) });
    }
}

#[test]
fn rows_without_columns_and_columns_without_rows_get_the_identity() {
    for (extent, division) in
        [([1, 1, 300, 0], Division::Rows), ([1, 1, 0, 300], Division::Columns)]
    {
        check::<Affine<3>, 2>(&case(
            (KernelKind::ReduceBy, division),
            Region::new([0; AXES], extent),
            1,
        ));
    }
}

#[test]
fn tiles_on_three_levels() {
    let many = Case { block: 32, chunks: 1, ..case(FORMS[0], line(1024 * 1060 + 5), 4) };
    assert_eq!(check::<Digest, 1>(&many), [Variant::Scalar, Variant::Wide]);
    for form in [FORMS[3], FORMS[5]] {
        check::<Digest, 1>(&Case { block: 64, chunks: 1, ..case(form, line(1024 * 140), 3) });
    }
}

#[test]
fn edges_on_two_levels() {
    // A strip of these values has 64 items.
    for (form, rows) in [(FORMS[4], 3), (FORMS[4], 1000), (FORMS[5], 1)] {
        let region = Region::new([0; AXES], [1, 1, rows, 67_001 / rows]);
        check::<Affine<36>, 2>(&Case { block: 128, ..case(form, region, 6) });
    }
}

#[test]
fn rows_that_fill_a_span_of_strips() {
    let rows = |extent, seed| case(FORMS[4], Region::new([0; AXES], extent), seed);
    for cols in [1, 4, 1024] {
        check::<Digest, 2>(&rows([1, 1, 5000 / cols, cols], cols as u64));
        check::<Affine<3>, 2>(&rows([1, 1, 5000 / cols, cols], cols as u64));
    }
    // Three strips of these values hold two rows, and the last span is short.
    check::<Affine<36>, 2>(&rows([1, 1, 2731, 96], 2));
}

#[test]
fn columns_on_three_levels() {
    check::<Affine<3>, 2>(&case(FORMS[7], Region::new([0; AXES], [1, 1, 9000, 3]), 2));
}

#[test]
fn a_panic_leaves_no_block_waiting() {
    for (seed, form) in FORMS.into_iter().enumerate() {
        let case = Case {
            poisoned: Some(1500 * seed),
            block: 64,
            ..case(form, line(40_000), 4 + 5 * seed as u64)
        };
        let case = Case { room: 40_000, ..case };
        assert!(case.on_cpu::<Digest, 1>().outcome.unwrap_err().contains("panicked"));
        for (_, state) in case.simulated::<Digest, 1>() {
            assert_eq!(state.outcome.unwrap_err(), "panicked");
        }
    }
}

#[test]
fn a_short_output_does_not_stop_the_next_replay() {
    check::<Affine<3>, 1>(&Case { room: 5, is_replay: true, ..case(FORMS[3], line(9000), 1) });
}

#[test]
fn the_first_bad_offset_is_named_and_no_item_runs() {
    let bad = [(vec![0, 900, 899, 5000, 1], 2), (vec![0, 3000, 3001], 2), (vec![3001], 0)];
    for ((numbers, position), form) in
        bad.into_iter().flat_map(|bad| [(bad.clone(), FORMS[2]), (bad, FORMS[5])])
    {
        let case = Case { numbers, chunks: 1, ..case(form, line(3000), 9) };
        let on_cpu = case.on_cpu::<Digest, 1>();
        assert!(on_cpu.outcome.as_ref().unwrap_err().contains(&format!("position {position} ")));
        assert!(case.simulated::<Digest, 1>().iter().all(|(_, state)| *state == on_cpu));
    }
}
