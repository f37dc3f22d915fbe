//! Cells, atomics with a shape, and the check for conflicts.

use std::fmt::Debug;

use gridstride::{
    BufferViewMut, CompiledFor, Device, Element, Error, Result, explain, launch_auto,
};
use gridstride_tests::cells::*;

use crate::choices;
use crate::data::{assert_bits, assert_error, random, warns_of};
use crate::harness::{child, pass, role};

on_both!(
    any_element_is_scattered,
    a_window_is_relaxed_in_place_by_colours,
    atomics_have_a_shape,
    a_team_uses_cells_in_its_phases,
    a_programs_own_cells_are_a_value,
    the_check_names_a_conflict,
);
on_both!(alone: a_cell_out_of_bounds_is_a_panic);

fn scatter_of<T: Element + Debug>(device: &Device) -> Result<()>
where
    scatter: CompiledFor<T>,
{
    let n = 1000;
    let mut to = Vec::from_iter(0..n as u32);
    fastrand::Rng::with_seed(1).shuffle(&mut to);
    let (from, mut expected) = (random::<T>(2, n), vec![T::zeroed(); n]);
    to.iter().zip(&from).for_each(|(&to, &from)| expected[to as usize] = from);

    let mut on_host = vec![T::zeroed(); n];
    device.launch_auto(scatter(&to, &from, &mut on_host[..]), n)?;
    assert_bits(&on_host, &expected, "host memory");
    // The offset keeps the GPU from widening its accesses.
    for offset in [0, align_of::<T>()] {
        let mut bytes = device.zeros::<u8>(offset + n * size_of::<T>())?;
        let mut bytes = bytes.slice_mut(offset..);
        let mut out = bytes.cast_mut::<T>()?;
        for pins in choices::of_map(explain(scatter(&to, &from, &mut out), n)?) {
            out.fill(T::zeroed())?;
            launch_auto(pins.on(scatter(&to, &from, &mut out)), n)?;
            assert_bits(&out.to_vec()?, &expected, (offset, pins));
        }
    }
    Ok(())
}

fn any_element_is_scattered(device: &Device) -> Result<()> {
    scatter_of::<u8>(device)?;
    scatter_of::<[u16; 3]>(device)?;
    scatter_of::<f64>(device)?;
    scatter_of::<Record>(device)?;
    scatter_of::<[u64; 9]>(device)
}

fn a_window_is_relaxed_in_place_by_colours(device: &Device) -> Result<()> {
    let (shape @ [rows, cols], inside) = ([23, 71], || [1..20, 1..66]);
    let before = Vec::from_iter(random::<u8>(1, rows * cols).into_iter().map(f64::from));
    let mut expected = before.clone();
    for colour in [0, 1] {
        for (r, c) in (1..20).flat_map(|r| (1..66).map(move |c| (r, c))) {
            let at = (r + 1) * cols + c + 2;
            if (r + c) % 2 == colour {
                let u = &mut expected;
                u[at] = 0.25 * (u[at - cols] + u[at + cols] + u[at - 1] + u[at + 1]);
            }
        }
    }
    let mut u = device.upload(&before)?;
    for pins in choices::of_map(explain(relax(0, &mut u.view_mut(shape)?), inside())?) {
        u.copy_from(&before)?;
        let mut window = u.view_mut(shape)?.window([1..22, 2..69])?;
        for colour in [0, 1] {
            launch_auto(pins.on(relax(colour, &mut window)), inside())?;
        }
        assert_bits(&u.to_vec()?, &expected, pins);
    }
    assert_error(launch_auto(relax(0, &mut u), inside()), &["`u`", "[1633]", "2 axes"]);
    Ok(())
}

fn atomics_have_a_shape(device: &Device) -> Result<()> {
    let points = Vec::from_iter(random::<[u16; 2]>(1, 5000).iter().map(|[r, c]| [r % 3, c % 4]));
    let mut expected = [0; 30];
    points.iter().for_each(|[r, c]| expected[usize::from((r + 1) * 6 + c + 1)] += 1);
    let mut grid = device.zeros(30)?;
    for pins in choices::of_map(explain(count_points(&points, &mut grid.view_mut([5, 6])?), ..)?) {
        grid.fill(0)?;
        let mut window = grid.view_mut([5, 6])?.window([1..4, 1..5])?;
        launch_auto(pins.on(count_points(&points, &mut window)), ..)?;
        assert_bits(&grid.to_vec()?, &expected, pins);
    }
    Ok(())
}

fn a_team_uses_cells_in_its_phases(device: &Device) -> Result<()> {
    const N: usize = 40;
    let before = Vec::from_iter(random::<u16>(1, N * N).into_iter().map(u32::from));
    let (mut turned, mut counts, mut traces) = (before.clone(), [0; 64], [0; N / 8]);
    for (r, c) in (0..N * N).map(|at| (at / N, at % N)).filter(|(r, c)| r / 8 == c / 8) {
        turned[r * N + c] = before[c * N + r];
        counts[r % 8 * 8 + c % 8] += before[c * N + r] % 2;
        traces[r / 8] += if r == c { before[r * N + c] } else { 0 };
    }
    let (mut matrix, mut odd, mut trace) =
        (device.zeros(N * N)?, device.zeros(64)?, device.zeros(N / 8)?);
    let plan = explain(
        transpose_diagonal(&mut matrix.view_mut([N, N])?, &mut odd.view_mut([8, 8])?, &mut trace),
        ..,
    )?;
    for pins in choices::of_warps(plan) {
        matrix.copy_from(&before).and(odd.fill(0)).and(trace.fill(77))?;
        let (mut cells, mut atomics) = (matrix.view_mut([N, N])?, odd.view_mut([8, 8])?);
        launch_auto(pins.on(transpose_diagonal(&mut cells, &mut atomics, &mut trace)), ..)?;
        assert_bits(&matrix.to_vec()?, &turned, pins);
        assert_bits(&odd.to_vec()?, &counts, pins);
        assert_bits(&trace.to_vec()?, &traces, pins);
    }
    Ok(())
}

fn a_programs_own_cells_are_a_value(device: &Device) -> Result<()> {
    use namesake::{Cells, add_up};
    let mut out = [0.0; 3];
    device.launch_auto(
        add_up(Cells([1.0, 2.0]), [Cells([0.0, 4.0]), Cells([8.0, 0.0])], &mut out),
        3,
    )?;
    assert_eq!(out, [15.0; 3]);
    Ok(())
}

fn a_cell_out_of_bounds_is_a_panic(device: &Device) -> Result<()> {
    let mut marks = [0; 5];
    let outcome = device.launch_auto(mark(&[4], &[1], &mut marks[..4]), 1);
    assert_error(outcome, &["`mark`", "src/cells.rs", "out of bounds"]);
    assert_eq!(marks, [0; 5]);
    Ok(())
}

fn the_check_names_a_conflict(device: &Device) -> Result<()> {
    if role().is_none() {
        let cache = tempfile::tempdir().unwrap();
        let errors = pass([child(device, "checked", cache.path()).env("GRIDSTRIDE_CHECK", "1")]);
        assert!(!warns_of(&errors[0], "not compared"), "{}", errors[0]);
        return Ok(());
    }
    let mut u = vec![1.0; 30];
    let mut u = BufferViewMut::new(&mut u, [5, 6])?;
    launch_auto(relax(1, &mut u), [1..4, 1..5])?;
    launch_auto(relax(2, &mut u), [(1..4).step_by(2), (1..5).step_by(2)])?;
    let parts = ["`relax`", "`u[2, 2]` is written by item [2, 2] and read by item [2, 3]"];
    assert_error(launch_auto(relax(2, &mut u), [2..4, 2..5]), &parts);

    let mut marks = device.zeros(4)?;
    launch_auto(mark(&[3, 1, 3, 3], &[7, 8, 7, 7], &mut marks), ..)?;
    assert_eq!(marks.to_vec()?, [0, 8, 0, 7]);
    // The value that was there before is one like any other.
    for values in [[7, 0, 0, 9], [9, 0, 0, 7]] {
        marks.fill(7)?;
        let Err(Error::CellConflict { cell, items, is_read, .. }) =
            launch_auto(mark(&[2, 0, 1, 2], &values, &mut marks), [2, 2])
        else {
            panic!("no conflict among {values:?}");
        };
        assert_eq!(
            (&*cell, &*items[0], &*items[1], is_read),
            (&[2][..], &[0, 0][..], &[1, 1][..], false)
        );
    }
    Ok(())
}
