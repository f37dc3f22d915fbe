//! `gridstride-algorithms`, against the standard library.

use std::cmp::Ordering;
use std::fmt::Debug;

use gridstride::{BufferViewMut, Device, Element, Error, Result};
use gridstride_algorithms::{
    Key, argsort, exclusive_sum, inclusive_sum, lower_bound, merge, on, sort, sort_pairs, unique,
};
use proptest::prelude::*;

use crate::data::{assert_bits, assert_error, for_any, random, sized};
use crate::scans::lengths;

on_both!(
    every_kind_of_key_sorts_both_ways,
    values_of_any_size_keep_their_order,
    sorted_keys_are_searched_merged_and_thinned,
    sums_in_place,
    flagged_values_of_any_size_are_selected,
    a_sort_is_recorded,
    bad_arguments_change_nothing,
);

/// Keys of random bits, of which some are equal.
fn keys<K: Key>(seed: u64, n: usize) -> Vec<K> {
    let pool = random::<K>(seed, 1 + n / 2);
    random::<usize>(!seed, n).into_iter().map(|at| pool[at % pool.len()]).collect()
}

fn sort_of<K: Key>(device: &Device, compare: fn(&K, &K) -> Ordering) -> Result<()> {
    for n in [0, 1, 2, 777, sized(device, 70_000, 2_000_001)] {
        let keys = keys::<K>(n as u64, n);
        for is_descending in [false, true] {
            let mut order = Vec::from_iter(0..n as u32);
            order.sort_by(|&a, &b| {
                let [a, b] = if is_descending { [b, a] } else { [a, b] };
                compare(&keys[a as usize], &keys[b as usize])
            });
            let (mut on_device, mut on_host, mut indices) =
                (device.upload(&keys)?, keys.clone(), device.zeros::<u32>(n)?);
            if is_descending {
                on(device).argsort_descending(&keys, &mut indices)?;
                on(device).sort_descending(&mut on_host)?;
            } else {
                argsort(&on_device, &mut indices)?;
                sort(&mut on_device)?;
                on_host = on_device.to_vec()?;
            }
            assert_bits(&indices.to_vec()?, &order, (n, is_descending));
            assert_bits(
                &on_host,
                &Vec::from_iter(order.iter().map(|&at| keys[at as usize])),
                (n, is_descending),
            );
        }
    }
    Ok(())
}

fn every_kind_of_key_sorts_both_ways(device: &Device) -> Result<()> {
    sort_of(device, i8::cmp)?;
    sort_of(device, u16::cmp)?;
    sort_of(device, u32::cmp)?;
    sort_of(device, f32::total_cmp)?;
    sort_of(device, i64::cmp)?;
    sort_of(device, f64::total_cmp)?;
    let mut special = [f32::NAN, 0.0, f32::NEG_INFINITY, -0.0, -f32::NAN, f32::MIN_POSITIVE / 2.0];
    let mut expected = special;
    expected.sort_by(f32::total_cmp);
    on(device).sort(&mut special)?;
    assert_bits(&special, &expected, "special values");
    Ok(())
}

fn pairs_of<K: Key + Ord, V: Element + Debug>(device: &Device) -> Result<()> {
    let n = sized(device, 3000, 600_000);
    let (keys, values) = (keys::<K>(1, n), random::<V>(2, n));
    let mut expected = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
    expected.sort_by_key(|(key, _)| *key);
    let expected: (Vec<_>, Vec<_>) = expected.into_iter().unzip();
    // The offset leaves the values no more aligned than they must be.
    let mut bytes = device.zeros::<u8>(align_of::<V>() + size_of_val(&*values))?;
    let mut bytes = bytes.slice_mut(align_of::<V>()..);
    let (mut on_device, mut in_bytes) = (device.upload(&keys)?, bytes.cast_mut::<V>()?);
    in_bytes.copy_from(&values)?;
    sort_pairs(&mut on_device, &mut in_bytes)?;
    assert_bits(&on_device.to_vec()?, &expected.0, "keys");
    assert_bits(&in_bytes.to_vec()?, &expected.1, std::any::type_name::<V>());

    let mut on_host = (keys, values);
    on(device).sort_pairs(&mut on_host.0, &mut on_host.1)?;
    assert_bits(&on_host.1, &expected.1, "host memory");
    Ok(())
}

fn values_of_any_size_keep_their_order(device: &Device) -> Result<()> {
    pairs_of::<u8, u64>(device)?;
    pairs_of::<u8, f32>(device)?;
    pairs_of::<i16, u8>(device)?;
    pairs_of::<i32, [u8; 4]>(device)?;
    pairs_of::<u32, [f32; 2]>(device)?;
    pairs_of::<usize, u64>(device)?;
    pairs_of::<u64, [f64; 9]>(device)
}

fn sorted_keys_are_searched_merged_and_thinned(device: &Device) -> Result<()> {
    for_any((lengths(device), 0..3000usize, any::<u64>()), |(n, m, seed)| {
        let mut all = keys::<f32>(seed, n + m);
        let (left, right) = all.split_at_mut(n);
        left.sort_by(f32::total_cmp);
        let (sorted, mut positions) = (device.upload(left)?, vec![0usize; m]);
        lower_bound(&sorted, right, &mut positions)?;
        let below = |value: &f32| left.partition_point(|key| key.total_cmp(value).is_lt());
        assert_bits(&positions, &Vec::from_iter(right.iter().map(below)), "lower_bound");

        right.sort_by(f32::total_cmp);
        let (mut merged, mut distinct) = (device.zeros(n + m)?, device.zeros(n + m)?);
        merge(&sorted, right, &mut merged)?;
        all.sort_by(f32::total_cmp);
        assert_bits(&merged.to_vec()?, &all, "merge");

        let count = unique(&merged, &mut distinct)?;
        all.dedup_by_key(|key| key.to_bits());
        assert_bits(&distinct.to_vec()?[..count], &all, "unique");
        Ok(())
    })
}

fn select_of<V: Element + Debug>(device: &Device) -> Result<()> {
    let (flags, values) = (
        Vec::from_iter(random::<u8>(1, 5000).iter().map(|bits| bits & 0x82)),
        random::<V>(2, 5000),
    );
    let kept = Vec::from_iter(
        values.iter().zip(&flags).filter(|(_, flag)| **flag != 0).map(|(value, _)| *value),
    );
    let (mut output, mut short) = (device.zeros(5000)?, [V::zeroed(); 9]);
    let count = on(device).select(&flags, &device.upload(&values)?, &mut output)?;
    assert_bits(&output.to_vec()?[..count], &kept, std::any::type_name::<V>());
    assert_error(
        on(device).select(&flags, &values, &mut short),
        &[&format!("has {count} results")],
    );
    assert_bits(&short, &kept[..9], "a short output");
    Ok(())
}

fn flagged_values_of_any_size_are_selected(device: &Device) -> Result<()> {
    select_of::<u32>(device)?;
    select_of::<u64>(device)?;
    select_of::<[u8; 3]>(device)?;
    select_of::<[i32; 5]>(device)
}

fn sums_in_place(device: &Device) -> Result<()> {
    for_any((lengths(device), any::<u64>()), |(n, seed)| {
        let mut numbers = random::<i16>(seed, n);
        let mut on_device =
            device.upload(&Vec::from_iter(numbers.iter().map(|&x| f64::from(x))))?;
        let before = |sum: &mut i64, &x: &i16| Some(std::mem::replace(sum, *sum + i64::from(x)));
        let sums = Vec::from_iter(numbers.iter().scan(0, before));
        exclusive_sum(&mut on_device)?;
        assert_bits(
            &on_device.to_vec()?,
            &Vec::from_iter(sums.iter().map(|&sum| sum as f64)),
            "exclusive",
        );
        let expected =
            Vec::from_iter(sums.iter().zip(&numbers).map(|(&sum, &x)| x.wrapping_add(sum as i16)));
        on(device).inclusive_sum(&mut numbers)?;
        assert_bits(&numbers, &expected, "inclusive");
        Ok(())
    })?;
    inclusive_sum(&mut device.zeros::<u64>(0)?)
}

fn a_sort_is_recorded(device: &Device) -> Result<()> {
    let (n, queue) = (9000, device.queue()?);
    let buffers = (queue.zeros::<i32>(n)?, queue.zeros::<i32>(n)?, queue.zeros::<usize>(1)?);
    let mut recording = queue.record(buffers, |recorder, (keys, distinct, count)| {
        assert_error(on(&mut *recorder).sort(&mut [2, 1]), &["only buffers"]);
        assert_error(on(&mut *recorder).unique(keys, distinct), &["leave it in a buffer"]);
        on(&mut *recorder).sort(keys)?;
        on(recorder).unique_store_in(keys, distinct, count)
    })?;
    for seed in 0..2 {
        let mut expected = keys::<i32>(seed, n);
        recording.buffers_mut().0.copy_from(&expected)?;
        recording.replay()?;
        expected.sort_unstable();
        expected.dedup();
        let (_, distinct, count) = recording.buffers();
        assert_bits(&distinct.to_vec()?[..count.to_vec()?[0]], &expected, seed);
    }
    Ok(())
}

fn bad_arguments_change_nothing(device: &Device) -> Result<()> {
    let (mut keys, other) = (device.upload(&[3, 1, 2, 0])?, Device::cpu_serial());
    assert_error(sort_pairs(&mut keys, &mut [0u8; 3]), &["`values` has 3", "each key"]);
    assert_error(merge(&[1], &[2], &mut keys), &["`output` has 4"]);
    assert_error(
        sort(&mut BufferViewMut::new(&mut keys, [2, 2])?.window([0..2, 0..1])?),
        &["`keys` has gaps"],
    );
    assert!(matches!(
        sort_pairs(&mut keys, &mut other.zeros::<u8>(4)?),
        Err(Error::MixedDevices { .. })
    ));
    assert_eq!(keys.to_vec()?, [3, 1, 2, 0]);
    Ok(())
}
