//! Sizes past 32 bits, and near the GPU's whole memory.

use gridstride::{Buffer, BufferViewMut, Device, Error, Result, explain, launch_auto};
use gridstride_algorithms::{exclusive_sum, lower_bound, merge, sort, unique};
use gridstride_kernels as stock;
use gridstride_tests::maps::increment;
use gridstride_tests::reductions::{count_others, sum_indices};
use gridstride_tests::scans::{multiples, part_indices};

use crate::choices;
use crate::data::{assert_bits, assert_error};

/// Alone, so that only one holds gigabytes at a time.
macro_rules! on_both_if_optimised {
    ($($name:ident),+) => {$(
        tests!($name, true, #[cfg_attr(debug_assertions, ignore = "needs --release")] cpu, #[ignore = "needs a GPU"] gpu);
    )+};
}

on_both_if_optimised!(
    bytes_past_32_bits_are_each_visited_once,
    rows_and_indices_pass_32_bits,
    a_selection_passes_32_bits,
    parts_pass_32_bits,
    the_algorithms_pass_32_bits
);
on_gpu!(
    alone: a_kernel_runs_in_place_on_most_of_the_memory,
    host_data_larger_than_the_free_memory_streams,
);

fn bytes_past_32_bits_are_each_visited_once(device: &Device) -> Result<()> {
    let mut x = device.zeros::<u8>((1 << 32) + 4)?;
    for n in [(1 << 31) + 5, (1 << 32) + 3] {
        let mut x = x.slice_mut(..=n);
        x.fill(0)?;
        let choices = choices::under(explain(increment(&mut x), 0..n)?, &[(256, 4000)]);
        for (launches, pins) in (1..).zip(choices) {
            launch_auto(pins.on(increment(&mut x.slice_mut(..n))), n)?;
            assert_eq!(launch_auto(count_others(launches, &x), 0..n)?, 0, "{n} {pins:?}");
            assert_eq!(x.slice(n - 2..).to_vec()?, [launches, launches, 0], "{n} {pins:?}");
        }
        assert_eq!(launch_auto(count_others(0, &x), n + 1)?, n as u64, "the count itself sees all");
    }
    Ok(())
}

fn rows_and_indices_pass_32_bits(device: &Device) -> Result<()> {
    let (shape @ [rows, _], pitch) = ([65_539, 65_537], 65_538);
    let mut x = device.zeros::<u8>(rows * pitch)?;
    let mut view = BufferViewMut::pitched(&mut x, shape, pitch)?;
    launch_auto(increment(&mut view), shape)?;
    assert_eq!(launch_auto(count_others(1, &view), shape)?, 0);
    assert_eq!(launch_auto(count_others(1, &x), rows * pitch)?, rows as u64, "the gaps");

    let (start, end) = (7u64, (1 << 32) + 1001);
    let sum = device.launch_auto(sum_indices(), start as usize..end as usize)?;
    assert_eq!(sum, (end - start) / 2 * (start + end - 1));
    Ok(())
}

fn a_selection_passes_32_bits(device: &Device) -> Result<()> {
    let (n, of) = ((1 << 32) + (1 << 21) + 1, 1 << 20);
    let (mut list, mut by_digit) = (device.zeros(5000)?, device.zeros(10)?);
    let count = launch_auto(multiples(of, &mut by_digit).collect(&mut list), n)?;
    assert_bits(&list.to_vec()?[..count], &Vec::from_iter((0..n).step_by(of)), "a selection");
    assert_eq!(by_digit.to_vec()?.iter().sum::<u64>(), count as u64);
    Ok(())
}

fn parts_pass_32_bits(device: &Device) -> Result<()> {
    let shape @ [rows, cols] = [65_539, 65_537];
    let n = rows * cols;
    let series = |first: usize, len: usize, step: usize| {
        let (first, len, step) = (first as u128, len as u128, step as u128);
        (first * len + step * len * len.saturating_sub(1) / 2) as u64
    };
    let (mut of_rows, mut of_columns) = (device.zeros(rows)?, device.zeros(cols)?);
    launch_auto(part_indices(cols).by_rows(&mut of_rows), shape)?;
    let expected = Vec::from_iter((0..rows).map(|row| series(row * cols, cols, 1)));
    assert_bits(&of_rows.to_vec()?, &expected, "rows");
    launch_auto(part_indices(cols).by_columns(&mut of_columns), shape)?;
    let expected = Vec::from_iter((0..cols).map(|col| series(col, rows, cols)));
    assert_bits(&of_columns.to_vec()?, &expected, "columns");

    let mut keys = device.zeros::<u8>(n)?;
    for offsets in [[0, (1 << 31) + 7, (1 << 32) - 1, 1 << 32, n], [0, 1, 5, (1 << 32) + 9, n]] {
        let parts = offsets.windows(2).map(|ends| ends[0]..ends[1]);
        let expected = Vec::from_iter(parts.clone().map(|part| series(part.start, part.len(), 1)));
        let (mut run_keys, mut segments, mut runs) = ([9; 4], [0; 4], [0; 4]);
        device.launch_auto(part_indices(cols).by_segments(&offsets, &mut segments), shape)?;
        assert_bits(&segments, &expected, "segments");
        parts.zip(0..).try_for_each(|(part, key)| keys.slice_mut(part).fill(key))?;
        assert_eq!(
            launch_auto(part_indices(cols).by_runs(&keys, &mut run_keys, &mut runs), shape)?,
            4
        );
        assert_eq!(run_keys, [0, 1, 2, 3]);
        assert_bits(&runs, &expected, "runs");
    }
    Ok(())
}

/// Checks that each value of a byte fills a run, from `start(value)`.
fn assert_runs(bytes: &Buffer<u8>, start: impl Fn(usize) -> usize) -> Result<()> {
    assert_eq!([start(0), start(256)], [0, bytes.len()]);
    for value in 0..256 {
        let run = bytes.slice(start(value)..start(value + 1));
        assert_eq!(launch_auto(count_others(value as u8, &run), ..)?, 0, "{value}");
    }
    Ok(())
}

fn the_algorithms_pass_32_bits(device: &Device) -> Result<()> {
    let n = (1 << 32) + (1 << 25) + 1;
    let mut bytes = device.zeros::<u8>(n)?;
    bytes.fill(3)?;
    exclusive_sum(&mut bytes)?;
    for first in [0, (1 << 30) - 100, (1 << 32) - 100, n - 300] {
        let expected = Vec::from_iter((first..first + 300).map(|at| (3 * at) as u8));
        assert_bits(&bytes.slice(first..first + 300).to_vec()?, &expected, first);
    }

    // Each value comes equally often, and 0 once more.
    let start = |value: usize| value * (n / 256) + value.min(1);
    sort(&mut bytes)?;
    assert_runs(&bytes, start)?;

    let (values, mut distinct, mut starts) = (Vec::from_iter(0..=u8::MAX), [0; 256], [0; 256]);
    assert_eq!(unique(&bytes, &mut distinct)?, 256);
    assert_bits(&distinct, &values, "unique");
    lower_bound(&bytes, &values, &mut starts)?;
    assert_bits(&starts, &Vec::from_iter((0..256).map(start)), "lower_bound");

    let mut merged = device.zeros(n + 256)?;
    merge(&bytes, &values, &mut merged)?;
    assert_runs(&merged, |value| start(value) + value)
}

fn a_kernel_runs_in_place_on_most_of_the_memory(device: &Device) -> Result<()> {
    let n = device.free_memory()? as usize / 10 * 6;
    let mut x = device.zeros::<u8>(n)?;
    // A copy would not fit.
    assert!(matches!(device.zeros::<u8>(n), Err(Error::OutOfMemory { .. })));
    for launches in 1..=3 {
        launch_auto(increment(&mut x), n)?;
        assert_eq!(launch_auto(count_others(launches, &x), n)?, 0);
    }
    Ok(())
}

fn host_data_larger_than_the_free_memory_streams(device: &Device) -> Result<()> {
    let (left, n) = (384 << 20, 512 << 20);
    let _the_rest = device.zeros::<u8>(device.free_memory()? as usize - left)?;
    assert!(device.free_memory()? < n as u64);

    let mut host = vec![0u32; n / 4];
    device.launch_auto(increment(bytemuck::cast_slice_mut::<u32, u8>(&mut host)), n)?;
    assert!(host.iter().all(|&word| word == 0x0101_0101));

    let (table, mut out) = (bytemuck::cast_slice::<u32, f32>(&host), [7.0]);
    let outcome = device.launch_auto(stock::gather(table, &[0], &mut out), 1);
    assert_error(
        outcome,
        &[&format!("{n} bytes"), "`table` of kernel `gather`", "which has", "free"],
    );
    assert_bits(&out, &[7.0], "nothing ran");
    Ok(())
}
