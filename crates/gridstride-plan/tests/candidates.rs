//! The model's first choice and its challengers.

use gridstride_plan::{
    Accesses, Choice, Grid, KernelResources, Loop, Step, Unfit, Variant, Work, find_card,
};
use proptest::prelude::*;

fn of(variant: Variant, registers: u32, step: Step) -> Loop {
    Loop { variant, resources: KernelResources::new(registers, 0, 1024), step }
}

fn map(registers: u32) -> Vec<Loop> {
    [(Variant::Scalar, 1), (Variant::Unrolled, 4), (Variant::Wide, 4), (Variant::WideUnrolled, 8)]
        .map(|(variant, items)| of(variant, registers, Step::Thread(items)))
        .into()
}

fn on_h100(
    loops: &[Loop],
    items: u64,
    adjust: impl FnOnce(&mut Work),
) -> Result<Vec<Choice>, Unfit> {
    with_work(loops, items, |work| {
        adjust(work);
        work.candidates()
    })
}

fn variants(choices: &[Choice]) -> Vec<Variant> {
    let mut variants = Vec::new();
    for choice in choices {
        if !variants.contains(&choice.variant) {
            variants.push(choice.variant);
        }
    }
    variants
}

fn with_work<R>(loops: &[Loop], items: u64, then: impl FnOnce(&mut Work) -> R) -> R {
    let limits = find_card("H100").unwrap();
    let mut work = Work {
        limits: &limits,
        loops,
        items,
        uneven: false,
        opaque: false,
        block: None,
        fixed_grid: false,
        shared: &|_, _| 0,
    };
    then(&mut work)
}

#[test]
fn large_streaming_work_starts_wide_on_a_full_grid_and_never_tries_scalar() {
    let choices = on_h100(&map(20), 1 << 28, |_| ()).unwrap();
    assert_eq!(choices[0], Choice::new(Variant::Wide, 256, Grid::Full));
    assert!(choices.iter().all(|choice| choice.variant != Variant::Scalar), "{choices:?}");
}

#[test]
fn small_or_uneven_work_starts_with_one_item_a_thread() {
    assert_eq!(
        on_h100(&map(20), 1 << 14, |_| ()).unwrap()[0],
        Choice::new(Variant::Scalar, 128, Grid::Full)
    );
    let uneven = on_h100(&map(20), 1 << 24, |work| work.uneven = true).unwrap();
    assert_eq!(uneven[0], Choice::new(Variant::Scalar, 256, Grid::Full));
}

#[test]
fn a_scalar_loop_strides_in_one_wave_and_then_in_sixteen() {
    let first = |items| on_h100(&map(20)[..1], items, |_| ()).unwrap()[0].grid;
    assert_eq!((first(1 << 22), first(1 << 28)), (Grid::BlocksPerSm(8), Grid::BlocksPerSm(128)));
}

#[test]
fn counting_in_shared_memory_is_not_raced_against_global_atomics() {
    let loops = [map(20), vec![of(Variant::SharedAtomics, 32, Step::Thread(16))]].concat();
    let choices = on_h100(&loops, 1 << 26, |work| work.shared = &|_, _| 1024).unwrap();
    assert!(choices.iter().all(|choice| choice.variant == Variant::SharedAtomics), "{choices:?}");
}

#[test]
fn a_team_is_a_warp_only_when_that_fills_the_gpu() {
    let loops = [of(Variant::Warp, 32, Step::Warp(1)), of(Variant::Block, 32, Step::Block)];
    assert_eq!(on_h100(&loops, 1 << 20, |_| ()).unwrap()[0].variant, Variant::Warp);
    assert_eq!(on_h100(&loops, 500, |_| ()).unwrap()[0].variant, Variant::Block);
    let large_tiles = on_h100(&loops, 1 << 20, |work| {
        work.shared = &|variant, block| {
            40_000 * u64::from(if variant == Variant::Warp { block / 32 } else { 1 })
        };
    });
    assert_eq!(large_tiles.unwrap()[0].variant, Variant::Block);
}

#[test]
fn a_team_is_as_large_as_its_item() {
    let teams = [(Variant::Quad, 8), (Variant::Octet, 4), (Variant::Warp, 1)];
    let mut loops = teams.map(|(variant, items)| of(variant, 32, Step::Warp(items))).to_vec();
    loops.extend([of(Variant::Block, 32, Step::Block), of(Variant::Pipelined, 64, Step::Block)]);
    let moving = |bytes| Accesses { item_bytes: Some(bytes), ..Accesses::default() };
    let first = |items, bytes| {
        let first = with_work(&loops, items, |work| work.candidates_for(moving(bytes)).unwrap()[0]);
        (first.variant, first.block)
    };
    assert_eq!(first(1 << 22, 64), (Variant::Quad, 256));
    assert_eq!(first(1 << 20, 512), (Variant::Octet, 256));
    assert_eq!(first(1 << 18, 4096), (Variant::Warp, 256));
    assert_eq!(first(1 << 15, 16 << 10), (Variant::Block, 64));
    assert_eq!(first(1 << 15, 64 << 10), (Variant::Block, 128));
    let all = |items, bytes| {
        with_work(&loops, items, |work| {
            Work { opaque: true, ..*work }.candidates_for(moving(bytes)).unwrap()
        })
    };
    let (few, many) = (all(16, 16 << 20), all(1 << 15, 16 << 10));
    assert_eq!(variants(&few), [Variant::Pipelined, Variant::Block]);
    assert!(few.iter().all(|choice| choice.block >= 512), "{few:?}");
    assert_eq!(variants(&many), [Variant::Block, Variant::Warp]);
    assert!(many.iter().all(|it| it.variant == Variant::Warp || it.block <= 256), "{many:?}");
}

#[test]
fn a_stencil_starts_with_its_largest_patch_and_tries_one_narrow_block() {
    let patches = [(Variant::Shaped, 1), (Variant::Patch, 4), (Variant::WidePatch, 16)];
    let mut loops =
        [map(32), patches.map(|(it, items)| of(it, 32, Step::Thread(items))).into()].concat();
    let choices = on_h100(&loops, 1 << 26, |_| ()).unwrap();
    assert_eq!(variants(&choices)[..2], [Variant::WidePatch, Variant::Patch]);
    assert_eq!(choices.iter().filter(|choice| choice.width.is_some()).count(), 1);
    assert_eq!(on_h100(&loops, 1 << 14, |_| ()).unwrap()[0].variant, Variant::Shaped);
    let down_columns = Accesses { reads_columns: true, ..Accesses::default() };
    let choices = with_work(&loops, 1 << 26, |work| work.candidates_for(down_columns).unwrap());
    let shaped = choices.iter().filter(|choice| choice.variant.has_shape());
    assert_eq!(shaped.filter(|choice| choice.width.is_none()).count(), 1);
    assert_eq!(choices[0].width, Some(8));
    loops.push(of(Variant::DeepPatch, 32, Step::Thread(8)));
    assert_eq!(on_h100(&loops, 1 << 26, |_| ()).unwrap()[0].variant, Variant::DeepPatch);
}

#[test]
fn few_items_that_load_in_loops_get_more_registers_and_every_multiprocessor() {
    let loops = [map(32), vec![of(Variant::Pipelined, 64, Step::Thread(1))]].concat();
    let choices = |items| on_h100(&loops, items, |work| work.uneven = true).unwrap();
    assert_eq!(choices(4096)[0], Choice::new(Variant::Pipelined, 32, Grid::Full));
    assert!(choices(4096).iter().all(|choice| choice.block <= 64), "{:?}", choices(4096));
    assert_eq!(variants(&choices(1 << 20)), [Variant::Pipelined, Variant::Scalar]);
}

#[test]
fn very_many_items_with_loops_start_with_a_capped_grid_and_try_the_full_one() {
    let loops = [map(32), vec![of(Variant::Pipelined, 64, Step::Thread(1))]].concat();
    let choices = on_h100(&loops, 1 << 25, |work| work.uneven = true).unwrap();
    assert_eq!(choices[0], Choice::new(Variant::Pipelined, 128, Grid::BlocksPerSm(256)));
    assert!(choices.contains(&Choice::new(Variant::Pipelined, 128, Grid::Full)));
}

#[test]
fn elements_of_three_words_start_with_narrow_accesses() {
    let triples = Accesses { has_triples: true, ..Accesses::default() };
    let choices = with_work(&map(32), 1 << 24, |work| work.candidates_for(triples).unwrap());
    assert_eq!(variants(&choices)[..2], [Variant::Unrolled, Variant::Wide]);
}

#[test]
fn a_pinned_block_with_too_many_registers_names_the_largest_that_fits() {
    let error =
        on_h100(&map(160), 1 << 20, |work| work.block = Some(1024)).unwrap_err().to_string();
    assert!(error.contains("160") && error.contains("384"), "{error}");
}

proptest! {
    #[test]
    fn every_candidate_can_run_and_keeps_the_pins(
        card in prop::sample::select(vec!["T4", "A100", "RTX 4090", "H100", "RTX 5090"]),
        registers in 8..=255u32,
        log_items in 0..40u32,
        block in prop::option::of(1..=256u32),
        uneven: bool,
        fixed_grid: bool,
    ) {
        let (limits, loops) = (find_card(card).unwrap(), map(registers));
        let work = Work { limits: &limits, loops: &loops, items: 1 << log_items, uneven, opaque: !uneven, block, fixed_grid, shared: &|_, _| 0 };
        let choices = work.candidates().unwrap();
        prop_assert!(!choices.is_empty());
        for choice in choices {
            prop_assert!(work.occupancy(&loops[0], choice.block).is_ok());
            prop_assert!(block.is_none_or(|block| block == choice.block));
            prop_assert!(!fixed_grid || choice.grid == Grid::Full);
        }
    }
}
