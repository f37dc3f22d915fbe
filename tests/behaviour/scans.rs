//! Scans and selections, against plain loops.

use std::ops::ControlFlow;

use gridstride::{Device, Error, Pieces, Reduce, Result, explain, launch_auto};
use gridstride_tests::scans::*;
use proptest::prelude::*;

use crate::choices;
use crate::data::{assert_bits, assert_error, floats, for_any, random, sized};

on_both!(
    a_scan_keeps_the_order_and_runs_each_item_once,
    float_scans_have_the_cpus_bits_under_every_choice,
    a_scan_restarts_at_rows_and_offsets,
    a_scan_pairs_with_bounds_and_steps,
    rows_are_those_of_any_view,
    a_selection_is_in_index_order,
    host_memory_and_progress_change_no_result,
    results_can_stay_on_the_device,
    a_team_scans,
);
on_both!(alone: a_short_list_gives_the_count_needed, a_panic_is_an_error);

/// The inclusive and the exclusive scan, and the total.
pub fn by_hand(maps: &[[u32; 2]]) -> ([Vec<[u32; 2]>; 2], [u32; 2]) {
    let (mut scans, mut total) = ([Vec::new(), Vec::new()], Compose::identity());
    for &map in maps {
        scans[1].push(total);
        total = Compose::combine(total, Compose::lift(map, 0));
        scans[0].push(total);
    }
    (scans, total)
}

pub fn lengths(device: &Device) -> impl Strategy<Value = usize> + use<> {
    prop_oneof![0..3usize, 0..2000usize, 0..sized(device, 20_000, 3_000_000)]
}

fn a_scan_keeps_the_order_and_runs_each_item_once(device: &Device) -> Result<()> {
    for_any((lengths(device), 0..3usize, any::<u64>()), |(n, offset, seed)| {
        let maps = random::<[u32; 2]>(seed, offset + n);
        let ([inclusive, exclusive], total) = by_hand(&maps[offset..]);
        let (maps, mut out, mut visits) =
            (device.upload(&maps)?, device.zeros(n)?, device.zeros(n)?);
        let maps = maps.slice(offset..);
        let choices =
            choices::of_warps(explain(composed(&maps, &mut visits).inclusive(&mut out), n)?);
        for pins in &choices {
            assert_eq!(
                launch_auto(pins.on(composed(&maps, &mut visits).inclusive(&mut out)), n)?,
                total
            );
            assert_bits(&out.to_vec()?, &inclusive, pins);
            assert_eq!(
                launch_auto(pins.on(composed(&maps, &mut visits).exclusive(&mut out)), ..)?,
                total
            );
            assert_bits(&out.to_vec()?, &exclusive, pins);
        }
        assert_bits(&visits.to_vec()?, &vec![2 * choices.len() as u8; n], "visits");
        Ok(())
    })
}

fn float_scans_have_the_cpus_bits_under_every_choice(device: &Device) -> Result<()> {
    let n = sized(device, 300_001, 40_000_001);
    let (x, mut expected) = (floats(1, n), vec![0.0; n]);
    let total = Device::cpu_serial().launch_auto(running(&x).inclusive(&mut expected), n)?;
    assert_eq!(total, expected[n - 1]);
    let exact: f64 = x.iter().map(|&x| f64::from(x)).sum();
    assert!((f64::from(total) - exact).abs() < 0.01, "{total} is not {exact}");

    let (x, mut out) = (device.upload(&x)?, device.zeros(n)?);
    let shapes = [(32, u32::MAX), (96, 7), (256, u32::MAX), (512, 1000), (1024, u32::MAX)];
    for pins in choices::under(explain(running(&x).inclusive(&mut out), n)?, &shapes) {
        out.fill(0.0)?;
        assert_eq!(launch_auto(pins.on(running(&x).inclusive(&mut out)), n)?, total);
        assert_bits(&out.to_vec()?, &expected, pins);
    }
    Ok(())
}

fn a_scan_restarts_at_rows_and_offsets(device: &Device) -> Result<()> {
    for_any((0..40usize, 0..700usize, any::<u64>()), |(rows, cols, seed)| {
        let (n, maps) = (rows * cols, random::<[u32; 2]>(seed, rows * cols));
        let (mut out, mut visits) = (device.zeros(n)?, device.zeros(n)?);
        launch_auto(composed(&maps, &mut visits).by_rows().exclusive(&mut out), [rows, cols])?;
        let expected =
            Vec::from_iter(maps.chunks(cols.max(1)).flat_map(|row| by_hand(row).0[1].clone()));
        assert_bits(&out.to_vec()?, &expected, "rows");

        let mut offsets =
            Vec::from_iter(random::<usize>(seed, rows + 1).iter().map(|at| at % (n + 1)));
        offsets.sort_unstable();
        launch_auto(composed(&maps, &mut visits).by_segments(&offsets).inclusive(&mut out), n)?;
        let ends = [&[0], &offsets[..], &[n]].concat();
        let expected = Vec::from_iter(
            ends.windows(2).flat_map(|at| by_hand(&maps[at[0]..at[1]]).0[0].clone()),
        );
        assert_bits(&out.to_vec()?, &expected, "segments");
        Ok(())
    })
}

fn rows_are_those_of_any_view(device: &Device) -> Result<()> {
    let (x, mut out, mut counts) = ([1, 2, 3, 4, 5, 6], device.zeros(6)?, [0.0; 2]);
    let scan = count_and_scan(&x, &mut counts).by_rows().without_total();
    launch_auto(scan.inclusive(&mut out.view_mut([2, 3])?), ..)?;
    assert_eq!((out.to_vec()?, counts), (vec![1, 3, 6, 4, 9, 15], [3.0; 2]));
    let mut rows = out.view_mut([2, 3])?;
    let scan = count_and_scan(&x, &mut counts).by_rows().inclusive(&mut rows);
    assert_error(launch_auto(scan, 6), &["by rows", "[6] is one row"]);
    Ok(())
}

fn a_scan_pairs_with_bounds_and_steps(device: &Device) -> Result<()> {
    let ([rows, cols], mut total) = ([70, 90], 0);
    let (mut out, mut expected) = (device.zeros::<u64>(rows * cols)?, vec![0; rows * cols]);
    for (row, col) in (1..rows).step_by(3).flat_map(|row| (2..cols - 1).map(move |col| (row, col)))
    {
        total += (1000 * row + col) as u64;
        expected[row * cols + col] = total;
    }
    let range = ((1..rows).step_by(3), 2..cols - 1);
    assert_eq!(
        launch_auto(running_indices(rows).inclusive(&mut out.view_mut([rows, cols])?), range)?,
        total
    );
    assert_bits(&out.to_vec()?, &expected, "a window");
    assert_error(
        launch_auto(running(&[1u32; 3]).inclusive(&mut out.cast_mut::<u32>()?), ..),
        &["`output` has"],
    );
    Ok(())
}

fn indices_below(x: &[u32], limit: u32) -> Vec<u32> {
    (0..x.len() as u32).filter(|&at| x[at as usize] < limit).collect()
}

fn a_selection_is_in_index_order(device: &Device) -> Result<()> {
    let limits = prop_oneof![Just(0), Just(u32::MAX / 100), any::<u32>(), Just(u32::MAX)];
    for_any((lengths(device), limits, any::<u64>()), |(n, limit, seed)| {
        let x = random::<u32>(seed, n);
        let mut expected = indices_below(&x, limit);
        let count = expected.len();
        expected.resize(n, 7);
        let (x, mut list, mut visits) = (device.upload(&x)?, device.zeros(n)?, device.zeros(n)?);
        let choices =
            choices::of_warps(explain(below(limit, &x, &mut visits).collect(&mut list), n)?);
        for pins in &choices {
            list.fill(7)?;
            assert_eq!(
                launch_auto(pins.on(below(limit, &x, &mut visits).collect(&mut list)), ..)?,
                count
            );
            assert_bits(&list.to_vec()?, &expected, pins);
        }
        assert_bits(&visits.to_vec()?, &vec![choices.len() as u8; n], "visits");
        Ok(())
    })
}

fn a_short_list_gives_the_count_needed(device: &Device) -> Result<()> {
    let (n, limit, x) = (9000, 1 << 31, random::<u32>(1, 9000));
    let (kept, mut visits, mut list) =
        (indices_below(&x, limit), device.zeros(n)?, device.upload(&vec![7; n])?);
    let x = device.upload(&x)?;
    let outcome = launch_auto(below(limit, &x, &mut visits).collect(&mut list.slice_mut(..100)), n);
    assert!(
        matches!(outcome, Err(Error::OutputTooShort { needed, len: 100, .. }) if needed == kept.len() as u64)
    );
    assert_bits(&list.to_vec()?, &[&kept[..100], &vec![7; n - 100]].concat(), "a buffer");

    let mut on_host = [0; 5];
    assert_error(launch_auto(below(limit, &x, &mut visits).collect(&mut on_host), n), &["holds 5"]);
    assert_eq!(on_host, kept[..5]);

    let mut count = device.zeros(1)?;
    launch_auto(
        below(limit, &x, &mut visits).collect(&mut list.slice_mut(..0)).store_in(&mut count),
        n,
    )?;
    assert_error(device.synchronize(), &[&format!("at least {} elements", kept.len())]);
    assert_eq!((count.to_vec()?, visits.to_vec()?), (vec![kept.len()], vec![3; n]));
    Ok(())
}

fn host_memory_and_progress_change_no_result(device: &Device) -> Result<()> {
    let n = sized(device, 200_003, 30_000_003);
    let (x, mut on_host, mut reports) = (floats(2, n), vec![0.0; n], 0);
    let mut out = device.zeros(n)?;
    let total = launch_auto(running(&device.upload(&x)?).exclusive(&mut out), n)?;
    let launch = running(&x).exclusive(&mut on_host).on_progress(|_| {
        reports += 1;
        ControlFlow::Continue(())
    });
    assert_eq!(device.launch_auto(launch, n)?, total);
    assert_bits(&on_host, &out.to_vec()?, "a scan");
    assert!(reports > 1);

    let (x, mut list) = (random::<u32>(3, n), vec![0; n]);
    let count = device.launch_auto(below(1 << 30, &x, &mut vec![0; n]).collect(&mut list), n)?;
    assert_bits(&list[..count], &indices_below(&x, 1 << 30), "a selection");
    Ok(())
}

fn results_can_stay_on_the_device(device: &Device) -> Result<()> {
    let queue = device.queue()?;
    for n in [0, 5000] {
        let buffers = (
            queue.upload(&vec![1u32; n])?,
            queue.zeros(n)?,
            queue.upload(&[9])?,
            queue.upload(&[9])?,
        );
        let (mut visits, mut list) = (queue.zeros(n)?, queue.zeros(n)?);
        let mut recording = queue.record(buffers, |recorder, (x, sums, total, count)| {
            recorder.launch(running::<u32>(x).inclusive(sums).store_in(total), n)?;
            recorder.launch(below(100, sums, &mut visits).collect(&mut list).store_in(count), n)
        })?;
        for each in [1, 2] {
            recording.buffers_mut().0.fill(each)?;
            recording.replay()?;
            let (x, _, total, count) = recording.buffers();
            assert_eq!(
                (total.to_vec()?, count.to_vec()?),
                (vec![each * n as u32], vec![n.min(99 / each as usize)])
            );
            assert_eq!(
                queue.submit(running(x).exclusive(&mut queue.zeros(n)?), n)?.wait()?,
                each * n as u32
            );
        }
    }
    Ok(())
}

fn a_panic_is_an_error(device: &Device) -> Result<()> {
    let shape = [sized(device, 100, 10_000), 1000];
    let mut out = device.zeros(shape[0] * shape[1])?;
    for pins in choices::of_warps(explain(running_indices(0).inclusive(&mut out), shape)?) {
        for row in [0, 37, shape[0] - 1] {
            assert_error(
                launch_auto(pins.on(running_indices(row).inclusive(&mut out)), shape),
                &["the fatal row"],
            );
        }
    }
    let mut on_host = vec![0; out.len()];
    assert_error(
        device.launch_auto(running_indices(37).inclusive(&mut on_host), shape),
        &["the fatal row"],
    );
    launch_auto(running_indices(usize::MAX).inclusive(&mut out), shape).map(drop)
}

fn a_team_scans(device: &Device) -> Result<()> {
    for (rows, cols) in [(3, 1), (70, 8), (70, 9), (9, 64), (5, 601)] {
        let maps = random::<[u32; 2]>(4, rows * cols);
        let expected = Vec::from_iter(maps.chunks(cols).flat_map(|row| by_hand(row).0[0].clone()));
        let (maps, mut out) = (device.upload(&maps)?, device.zeros(rows * cols)?);
        let maps = maps.chunks(cols)?;
        let explanation =
            explain(team_composed(&maps, [cols], &mut Pieces::chunks(&mut out, cols)?), ..)?;
        for pins in choices::under(explanation, &[(32, 5), (96, u32::MAX)]) {
            out.fill([0; 2])?;
            launch_auto(pins.on(team_composed(&maps, [cols], &mut out.chunks_mut(cols)?)), ..)?;
            assert_bits(&out.to_vec()?, &expected, (cols, pins));
        }
    }
    Ok(())
}
