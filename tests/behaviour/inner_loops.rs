//! The build moves and merges bounds checks, and gives threads patches of cells. Neither changes a
//! result, or the place of a panic.

use std::ops::Range;

use gridstride::{BufferView, BufferViewMut, Device, Error, Result, Variant, explain, launch_auto};
use gridstride_tests::inner_loops::*;

use crate::choices;
use crate::data::{assert_bits, random, sized};

on_both!(
    alone: a_loop_gives_the_cpus_result_or_panics_on_its_line,
    a_patch_past_the_edge_is_a_panic,
    a_gather_of_any_length_is_exact_or_panics,
    a_gather_through_a_negative_place_panics
);
on_both!(
    patches_run_every_cell_once,
    a_table_by_value_is_indexed_in_a_transpose,
    long_copies_and_fills_are_exact,
    rows_are_read_whatever_their_alignment,
    a_triangle_of_loops_is_exact,
    a_loop_that_ends_early_counts_its_steps
);

/// The result, or the line of the panic.
fn outcome<T>(result: Result<T>) -> Result<Result<T, u32>> {
    match result {
        Err(Error::KernelPanicked { line, .. }) => Ok(Err(line)),
        other => other.map(Ok),
    }
}

fn a_loop_gives_the_cpus_result_or_panics_on_its_line(device: &Device) -> Result<()> {
    let mut draw = fastrand::Rng::with_seed(1);
    for form in 0..FORMS {
        let (mut results, mut panics) = (0, 0);
        for _ in 0..sized(device, 100, 200) {
            let lens = [(); 2].map(|()| if draw.bool() { 120 } else { draw.usize(..60) });
            let most = if draw.bool() { 30 } else { 125 };
            let [a, b] = lens.map(|len| Vec::from_iter((0..len).map(|_| draw.u32(..most))));
            let first = [0, 2, draw.usize(..40), usize::MAX - 3][draw.usize(..4)];
            let last = first.saturating_add(draw.usize(..45)).saturating_sub(3);
            let step = [0, 1, 2, 5, 250, 1 << 31, 1 << 32, 1 << 63, usize::MAX][draw.usize(..9)];

            let variant = [Variant::Scalar, Variant::Pipelined][draw.usize(..2)];

            let run = |device: &Device| {
                let mut out = [0];
                // The warp's other 31 threads have no item, and must outlive this one's panic.
                let kernel = walk_range(form, first, last, step, &a, &b, &mut out).variant(variant);
                let launched = device.launch_auto(kernel, 1);
                outcome(launched.map(|()| out[0]))
            };
            let expected = run(&Device::cpu_serial())?;
            assert_eq!(
                run(device)?,
                expected,
                "form {form}, {first}..{last} by {step} in {lens:?}"
            );
            *if expected.is_ok() { &mut results } else { &mut panics } += 1;
        }
        assert!(
            results > 0 && panics > 0,
            "form {form} gave {results} results and {panics} panics"
        );
    }
    Ok(())
}

fn inside(shape: [usize; 3]) -> [Range<usize>; 3] {
    shape.map(|len| 1..len - 1)
}

fn patches_run_every_cell_once(device: &Device) -> Result<()> {
    for shape in [[3, 3, 3], [4, 6, 12], [7, 13, 37], [6, 43, 132], [5, 11, 1060]] {
        let (cells, before) =
            (random::<u32>(1, shape.iter().product()), random(2, shape.iter().product()));
        let mut expected = before.clone();
        let mut out = BufferViewMut::new(&mut expected, shape)?;
        Device::cpu_serial().launch_auto(
            mix_neighbours(BufferView::new(&cells, shape)?, &mut out),
            inside(shape),
        )?;

        let (cells, mut out) = (device.upload(&cells)?, device.upload(&before)?);
        let explanation =
            explain(mix_neighbours(cells.view(shape)?, &mut out.view_mut(shape)?), inside(shape))?;
        // The largest shape has room for every patch.
        if let Some(plan) = explanation.gpu.as_ref().filter(|_| shape[2] > 1000) {
            assert!(plan.variants.contains(&Variant::DeepPatch), "{:?}", plan.variants);
        }
        for pins in choices::of_map(explanation) {
            let mut out = device.upload(&before)?;
            launch_auto(
                pins.on(mix_neighbours(cells.view(shape)?, &mut out.view_mut(shape)?)),
                inside(shape),
            )?;
            assert_bits(&out.to_vec()?, &expected, (shape, pins));
        }
    }
    Ok(())
}

fn a_patch_past_the_edge_is_a_panic(device: &Device) -> Result<()> {
    let shape = [6, 10, 36];
    let (cells, mut out) = (device.zeros::<u32>(6 * 10 * 36)?, device.zeros(6 * 10 * 36)?);
    let explanation =
        explain(mix_neighbours(cells.view(shape)?, &mut out.view_mut(shape)?), inside(shape))?;
    for pins in choices::of_map(explanation) {
        for axis in 0..3 {
            let mut range = inside(shape);
            range[axis] = 2..shape[axis];
            launch_auto(
                pins.on(mix_neighbours(cells.view(shape)?, &mut out.view_mut(shape)?)),
                range,
            )?;
            assert!(outcome(device.synchronize())?.is_err(), "axis {axis}, {pins:?}");
        }
    }
    Ok(())
}

fn a_table_by_value_is_indexed_in_a_transpose(device: &Device) -> Result<()> {
    let table: [u16; 100] = random(1, 100).try_into().unwrap();
    for shape @ [rows, cols] in [[4, 1], [5, 300], [301, 7], [64, 128]] {
        let input = Vec::from_iter(random::<u8>(2, rows * cols).into_iter().map(|byte| byte % 100));
        let transposed = (0..rows * cols).map(|at| input[at % cols * rows + at / cols]);
        let expected = Vec::from_iter(transposed.map(|byte| u32::from(table[usize::from(byte)])));

        let (input, mut out) = (device.upload(&input)?, device.zeros(rows * cols)?);
        let input = input.view([cols, rows])?;
        let explanation = explain(add_transpose(table, input, &mut out.view_mut(shape)?), shape)?;
        if let Some(plan) =
            explanation.gpu.as_ref().filter(|plan| plan.compiler.starts_with("rustc"))
        {
            assert_eq!(plan.width, Some(8), "a transpose starts with a narrow block");
        }
        for pins in choices::of_map(explanation) {
            out.fill(0)?;
            launch_auto(pins.on(add_transpose(table, input, &mut out.view_mut(shape)?)), shape)?;
            assert_bits(&out.to_vec()?, &expected, (shape, pins));
        }
    }
    Ok(())
}

fn long_copies_and_fills_are_exact(device: &Device) -> Result<()> {
    let records = random::<[u32; 70]>(1, 300);
    let (input, mut out) = (device.upload(&records)?, device.zeros(300)?);
    for len in [0, 1, 15, 16, 17, 50, 70] {
        let mut expected = vec![[0; 70]; 300];
        records
            .iter()
            .zip(&mut expected)
            .for_each(|(record, out)| shuffle_records::body(len, record, out));
        for pins in choices::of_map(explain(shuffle_records(len, &input, &mut out), 300)?) {
            out.fill([0; 70])?;
            launch_auto(pins.on(shuffle_records(len, &input, &mut out)), 300)?;
            assert_bits(&out.to_vec()?, &expected, (len, pins));
        }
    }
    Ok(())
}

fn rows_are_read_whatever_their_alignment(device: &Device) -> Result<()> {
    const ROWS: usize = 70;
    let (numbers, records) = (random::<u32>(1, ROWS * 80), random::<[u16; 4]>(2, 80));
    let on_device = (device.upload(&numbers)?, device.upload(&records)?);
    for (pitch, first, first_record) in
        [(72, 0, 0), (72, 4, 2), (72, 1, 0), (72, 0, 1), (74, 0, 0), (0, 0, 0)]
    {
        for len in [0, 1, 3, 4, 5, 16, 19, 71] {
            let mut expected = vec![0; ROWS];
            let (rows, own) = (&numbers[first..], &records[first_record..]);
            Device::cpu_serial().launch_auto(mix_row(pitch, len, rows, own, &mut expected), ..)?;

            let (rows, own) = (on_device.0.slice(first..), on_device.1.slice(first_record..));
            let mut out = device.zeros(ROWS)?;
            for pins in choices::of_map(explain(mix_row(pitch, len, &rows, &own, &mut out), ..)?) {
                out.fill(0)?;
                launch_auto(pins.on(mix_row(pitch, len, &rows, &own, &mut out)), ..)?;
                assert_bits(&out.to_vec()?, &expected, (pitch, first, first_record, len, pins));
            }
        }
    }
    Ok(())
}

fn a_triangle_of_loops_is_exact(device: &Device) -> Result<()> {
    let (numbers, mut expected, mut out) =
        (random::<[u32; 24]>(1, 300), vec![0; 300], vec![0; 300]);
    numbers.iter().zip(&mut expected).for_each(|(numbers, out)| mix_triangle::body(numbers, out));
    device.launch_auto(mix_triangle(&numbers, &mut out), ..)?;
    assert_eq!(out, expected);
    Ok(())
}

fn a_gather_of_any_length_is_exact_or_panics(device: &Device) -> Result<()> {
    // This takes two long rounds, each number of short ones, and each number of single iterations.
    const MOST: usize = 47;
    let (table, lens) = (random::<u32>(1, 100), Vec::from_iter(0..=MOST as u32));
    let places = Vec::from_iter(random::<u32>(2, MOST).into_iter().map(|place| place % 100));
    let (mut expected, mut out) = (vec![0; MOST + 1], vec![0; MOST + 1]);
    lens.iter()
        .zip(&mut expected)
        .for_each(|(len, out)| mix_gathered::body(&places, &table, len, out));
    for pins in choices::of_map(device.explain(mix_gathered(&places, &table, &lens, &mut out), ..)?)
    {
        out.fill(0);
        device.launch_auto(pins.on(mix_gathered(&places, &table, &lens, &mut out)), ..)?;
        assert_bits(&out, &expected, pins);
    }
    for bad in 0..MOST {
        let mut places = places.clone();
        places[bad] = [100, u32::MAX][bad % 2];
        let launched =
            device.launch_auto(mix_gathered(&places, &table, &lens, &mut out), MOST..MOST + 1);
        assert!(outcome(launched)?.is_err(), "place {bad}");
    }
    Ok(())
}

fn a_gather_through_a_negative_place_panics(device: &Device) -> Result<()> {
    let (table, mut places) = (random::<u32>(1, 100), Vec::from_iter((0..100).rev()));
    let (mut expected, mut out) = (0, [0]);
    mix_signed_places::body(&places, &table, &mut expected);
    device.launch_auto(mix_signed_places(&places, &table, &mut out), 1)?;
    assert_eq!(out, [expected]);
    for bad in [-1, i32::MIN, i32::MAX, 100] {
        places[20] = bad;
        let launched = device.launch_auto(mix_signed_places(&places, &table, &mut out), 1);
        assert!(outcome(launched)?.is_err(), "{bad}");
    }
    Ok(())
}

fn a_loop_that_ends_early_counts_its_steps(device: &Device) -> Result<()> {
    let (mut steps, mut expected) = (Vec::from_iter(0..20_000), Vec::from_iter(0..20_000));
    expected.iter_mut().for_each(count_steps::body);
    assert!((0..=150).all(|count| expected.contains(&count)));
    device.launch_auto(count_steps(&mut steps), ..)?;
    assert_eq!(steps, expected);
    Ok(())
}
