//! Counters that items only add to.

use gridstride::{Bins, CompiledFor, Device, Number, Reduce, Result, Sum, explain, launch_auto};
use gridstride_tests::scans::*;

use crate::choices;
use crate::data::{assert_bits, assert_error, random, sized};

on_both!(
    bins_of_every_kind_of_number,
    several_bins_in_a_reduction,
    a_programs_own_bins_are_a_value
);
on_both!(alone: a_bin_out_of_bounds_is_a_panic);

/// The values' sums must not depend on their order.
fn deposit_of<T: Number>(device: &Device, value: fn(u64) -> T) -> Result<()>
where
    deposit: CompiledFor<T>,
{
    // Narrow bins that collide take many attempts.
    let n = if size_of::<T>() < 4 {
        sized(device, 5000, 40_000)
    } else {
        sized(device, 20_000, 300_000)
    };
    for len in [1, 61, 5001, 200_000] {
        let to = Vec::from_iter(random::<u32>(1, n).into_iter().map(|bits| bits % len as u32));
        let values = Vec::from_iter(random(2, n).into_iter().map(value));
        // The bins lie between two that are not passed.
        let before = Vec::from_iter(random(3, len + 2).into_iter().map(value));
        let mut expected = before.clone();
        for (&to, &value) in to.iter().zip(&values) {
            expected[1 + to as usize] =
                <Sum as Reduce<T>>::combine(expected[1 + to as usize], value);
        }
        let mut on_host = before.clone();
        device.launch_auto(deposit(&to, &values, &mut on_host[1..=len]), n)?;
        assert_bits(&on_host, &expected, "host memory");

        let (to, values, mut bins) =
            (device.upload(&to)?, device.upload(&values)?, device.upload(&before)?);
        for pins in choices::of_map(explain(deposit(&to, &values, &mut bins), n)?) {
            bins.copy_from(&before)?;
            launch_auto(pins.on(deposit(&to, &values, &mut bins.slice_mut(1..=len))), n)?;
            assert_bits(&bins.to_vec()?, &expected, (len, pins));
        }
    }
    Ok(())
}

fn bins_of_every_kind_of_number(device: &Device) -> Result<()> {
    deposit_of(device, |bits| bits as u8)?;
    deposit_of(device, |bits| bits as i16)?;
    deposit_of(device, |bits| bits as u32)?;
    deposit_of(device, |bits| bits as i64)?;
    deposit_of(device, |bits| f32::from(bits as i8 % 8) / 4.0)?;
    deposit_of(device, |bits| f64::from(bits as i32))
}

fn several_bins_in_a_reduction(device: &Device) -> Result<()> {
    let x = random::<u32>(4, sized(device, 50_000, 2_000_000));
    let (mut few, mut many) = (vec![0; 7], vec![0.0; 300_000]);
    let total: u64 =
        x.iter().map(|x| tally::body(x, Bins::new(&mut few), Bins::new(&mut many))).sum();
    let (x, mut on_device) =
        (device.upload(&x)?, (device.zeros(few.len())?, device.zeros(many.len())?));
    for pins in choices::of_warps(explain(tally(&x, &mut on_device.0, &mut on_device.1), ..)?) {
        on_device.0.fill(0)?;
        on_device.1.fill(0.0)?;
        assert_eq!(launch_auto(pins.on(tally(&x, &mut on_device.0, &mut on_device.1)), ..)?, total);
        assert_bits(&on_device.0.to_vec()?, &few, pins);
        assert_bits(&on_device.1.to_vec()?, &many, pins);
    }
    assert_eq!(few.iter().sum::<u32>() as usize, x.len());
    Ok(())
}

fn a_programs_own_bins_are_a_value(device: &Device) -> Result<()> {
    let mut out = [0; 2];
    device.launch_auto(namesake::own_bins(namesake::Bins(4), &mut out), ..)?;
    assert_eq!(out, [4; 2]);
    Ok(())
}

fn a_bin_out_of_bounds_is_a_panic(device: &Device) -> Result<()> {
    let mut to = vec![3; 100_000];
    to[77_777] = 4;
    assert_error(
        device.launch_auto(deposit(&to, &to, &mut [0; 4]), ..),
        &["scans.rs", "out of bounds"],
    );
    Ok(())
}
