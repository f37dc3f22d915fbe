//! Reductions by rows, columns, segments and runs, against plain loops.

use gridstride::{Device, Error, Result, explain, launch_auto};
use gridstride_tests::scans::*;
use proptest::prelude::*;

use crate::choices;
use crate::data::{assert_bits, assert_error, floats, for_any, random, sized};
use crate::scans::{by_hand, lengths};

on_both!(
    rows_and_columns_of_any_shape,
    segments_of_any_lengths,
    runs_of_equal_keys,
    floats_have_the_cpus_bits_under_every_choice,
    wrong_lengths_are_refused,
);
on_both!(alone: bad_offsets_are_named);

fn rows_and_columns_of_any_shape(device: &Device) -> Result<()> {
    let long = 0..sized(device, 3000, 300_000);
    let shapes =
        prop_oneof![[0..70usize, 0..70usize], [0..6usize, long.clone()], [long, 0..6usize]];
    for_any((shapes, any::<u64>()), |([rows, cols], seed)| {
        let maps = random::<[u32; 2]>(seed, rows * cols);
        let of_rows = Vec::from_iter((0..rows).map(|row| by_hand(&maps[row * cols..][..cols]).1));
        let column = |col| Vec::from_iter((0..rows).map(|row| maps[row * cols + col]));
        let of_columns = Vec::from_iter((0..cols).map(|col| by_hand(&column(col)).1));
        let (on_device, mut visits) = (device.upload(&maps)?, device.zeros(rows * cols)?);
        let (view, mut out) = (on_device.view([rows, cols])?, device.zeros(rows)?);
        let choices =
            choices::of_warps(explain(part_maps(&view, &mut visits).by_rows(&mut out), ..)?);
        for pins in &choices {
            out.fill([0; 2])?;
            launch_auto(pins.on(part_maps(&view, &mut visits).by_rows(&mut out)), ..)?;
            assert_bits(&out.to_vec()?, &of_rows, pins);
        }
        let (mut out, mut on_host) = (device.zeros(cols)?, vec![[0; 2]; cols]);
        launch_auto(part_maps(&view, &mut visits).by_columns(&mut out), ..)?;
        launch_auto(part_maps(&maps, &mut visits).by_columns(&mut on_host), [rows, cols])?;
        assert_bits(&out.to_vec()?, &of_columns, "columns");
        assert_bits(&on_host, &of_columns, "columns in host memory");
        assert_bits(&visits.to_vec()?, &vec![2 + choices.len() as u8; rows * cols], "visits");
        Ok(())
    })
}

/// Offsets within `n` items: evenly at random, crowded into a few places, or with lengths of a power law.
fn offsets(seed: u64, n: usize, count: usize) -> Vec<u32> {
    let place = |bits: u32| match seed % 3 {
        0 => bits as usize % (n + 1),
        1 => bits as usize % 5 * n / 4,
        _ => ((f64::from(bits) / f64::from(u32::MAX)).powi(12) * n as f64) as usize,
    };
    let mut offsets =
        Vec::from_iter(random(seed, count + 1).into_iter().map(|bits| place(bits) as u32));
    offsets.sort_unstable();
    offsets
}

fn segments_of_any_lengths(device: &Device) -> Result<()> {
    for_any((lengths(device), lengths(device), any::<u64>()), |(n, count, seed)| {
        let (maps, offsets) = (random::<[u32; 2]>(seed, n), offsets(seed, n, count));
        let expected = Vec::from_iter(
            offsets.windows(2).map(|at| by_hand(&maps[at[0] as usize..at[1] as usize]).1),
        );
        let (wide, mut on_host) =
            (Vec::from_iter(offsets.iter().map(|&at| u64::from(at))), vec![[0; 2]; count]);
        let (mut out, mut visits) = (device.zeros(count)?, device.zeros(n)?);
        launch_auto(part_maps(&maps, &mut visits).by_segments(&wide, &mut on_host), n)?;
        assert_bits(&on_host, &expected, "host memory");

        let (maps, offsets) = (device.upload(&maps)?, device.upload(&offsets)?);
        let choices = choices::of_warps(explain(
            part_maps(&maps, &mut visits).by_segments(&offsets, &mut out),
            n,
        )?);
        for pins in &choices {
            out.fill([0; 2])?;
            launch_auto(
                pins.on(part_maps(&maps, &mut visits).by_segments(&offsets, &mut out)),
                ..,
            )?;
            assert_bits(&out.to_vec()?, &expected, pins);
        }
        assert_bits(&visits.to_vec()?, &vec![1 + choices.len() as u8; n], "visits");
        Ok(())
    })
}

fn runs_of_equal_keys(device: &Device) -> Result<()> {
    for_any((lengths(device), 0..16u32, any::<u64>()), |(n, rarity, seed)| {
        let changes = random::<u32>(seed, n)
            .into_iter()
            .map(|bits| i16::from(bits.trailing_zeros() >= rarity));
        let keys = Vec::from_iter(
            changes.scan(0i16, |key, change| Some(std::mem::replace(key, (*key - change) % 3))),
        );
        let (maps, mut expected, mut first) =
            (random::<[u32; 2]>(!seed, n), (Vec::new(), Vec::new()), 0);
        for run in keys.chunk_by(|a, b| a == b) {
            expected.extend([(run[0], by_hand(&maps[first..][..run.len()]).1)]);
            first += run.len();
        }
        let (mut run_keys, mut out, mut visits) =
            (device.zeros(n)?, device.zeros(n)?, device.zeros(n)?);
        let count =
            launch_auto(part_maps(&maps, &mut visits).by_runs(&keys, &mut run_keys, &mut out), n)?;
        assert_bits(&run_keys.to_vec()?[..count], &expected.0, "keys");
        assert_bits(&out.to_vec()?[..count], &expected.1, "results");
        Ok(())
    })
}

fn floats_have_the_cpus_bits_under_every_choice(device: &Device) -> Result<()> {
    // Rows cross strips, fill one, fill a span of several, and need two levels of the fix-up.
    let items = sized(device, 300_000, 9_000_000);
    [1001, 256, 768, 4096, items / 3]
        .into_iter()
        .try_for_each(|cols| floats_of_shape(device, [items / cols, cols]))
}

fn floats_of_shape(device: &Device, [rows, cols]: [usize; 2]) -> Result<()> {
    let (x, offsets, cpu) =
        (floats(1, rows * cols), offsets(2, rows * cols, rows), Device::cpu_serial());
    let (on_device, mut out) = (device.upload(&x)?, device.zeros(cols.max(rows))?);
    macro_rules! check {
        ($len:expr, $method:ident($($offsets:expr)?)) => {
            let (mut expected, mut out) = (vec![0.0; $len], out.slice_mut(..$len));
            cpu.launch_auto(part_sums(&x).$method($($offsets,)? &mut expected), [rows, cols])?;
            for pins in choices::of_warps(explain(part_sums(&on_device).$method($($offsets,)? &mut out), [rows, cols])?) {
                out.fill(f32::NAN)?;
                launch_auto(pins.on(part_sums(&on_device).$method($($offsets,)? &mut out)), [rows, cols])?;
                assert_bits(&out.to_vec()?, &expected, (stringify!($method), pins));
            }
        };
    }
    check!(rows, by_rows());
    check!(cols, by_columns());
    check!(rows, by_segments(&offsets));
    Ok(())
}

fn wrong_lengths_are_refused(device: &Device) -> Result<()> {
    let (x, mut out) = (device.zeros::<f32>(12)?, device.upload(&[5.0; 3])?);
    assert_error(
        launch_auto(part_sums(&x).by_rows(&mut out), 12),
        &["each row", "[rows, columns]"],
    );
    assert_error(
        launch_auto(part_sums(&x).by_columns(&mut out), [3, 4]),
        &["`output` has 3", "each column"],
    );
    assert_error(
        launch_auto(part_sums(&x).by_segments(&[0u32, 4, 12], &mut out), ..),
        &["`offsets` has 3", "last one's end"],
    );
    assert_error(
        launch_auto(part_sums(&x).by_runs(&[0u8; 11], &mut [0; 3], &mut out), ..),
        &["`keys` has 11"],
    );
    assert_error(
        launch_auto(part_sums(&x).by_runs(&[0u8; 12], &mut [0; 2], &mut out), ..),
        &["`run_keys`"],
    );
    assert_eq!(out.to_vec()?, [5.0; 3]);
    Ok(())
}

fn bad_offsets_are_named(device: &Device) -> Result<()> {
    let n = 5000;
    let (maps, mut visits, mut out) = (device.zeros(n)?, device.zeros(n)?, device.zeros(3)?);
    for (offsets, first) in [([0u64, 70, 69, 1], 2), ([0, 1, 2, 5001], 3), ([u64::MAX; 4], 0)] {
        launch_auto(
            part_maps(&maps, &mut visits).by_segments(&device.upload(&offsets)?, &mut out),
            n,
        )?;
        assert!(
            matches!(out.to_vec(), Err(Error::InvalidOffsets { position, items: 5000, .. }) if position == first)
        );
        assert_error(visits.to_vec(), &[&format!("position {first} ")]);
    }
    launch_auto(part_maps(&maps, &mut visits).by_segments(&[0u32, 1, 1, 5000], &mut out), n)?;
    assert_eq!((out.to_vec()?, visits.to_vec()?), (vec![[1, 0]; 3], vec![1; n]));
    assert_error(
        device.launch_auto(part_sums(&[]).by_segments(&[0u32, 1], &mut [0.0]), 0),
        &["position 1 "],
    );
    Ok(())
}
