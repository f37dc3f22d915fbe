//! `GRIDSTRIDE_CHECK=1`.

use gridstride::{Device, Error, Result, launch_auto};
use gridstride_tests::cross_check::*;
use gridstride_tests::{faults, queues};

use crate::data::{assert_error, warns_of};
use crate::harness::{child, pass, role};

on_gpu!(
    a_difference_is_named_and_the_data_is_the_gpus,
    reductions_counts_and_replays_are_compared,
    allowed_differences_are_no_faults_and_hide_no_others,
    a_panic_on_one_device_is_a_difference,
    a_launch_too_large_to_copy_is_skipped,
    launches_on_queues_are_compared,
    other_queues_work_is_no_difference,
);
on_fake!(seeds [0, 1]; other_queues_work_is_no_difference);
tests!(a_mistyped_switch_is_an_error, false, cpu);

/// Runs `test` in a process that has the switch set, and then `then` on its standard error.
fn with_switch(
    device: &Device,
    value: &str,
    test: impl FnOnce() -> Result<()>,
    then: impl FnOnce(&str),
) -> Result<()> {
    if role().is_some() {
        return test();
    }
    let cache = tempfile::tempdir().unwrap();
    then(&pass([child(device, "checked", cache.path()).env("GRIDSTRIDE_CHECK", value)])[0]);
    Ok(())
}

fn a_difference_is_named_and_the_data_is_the_gpus(device: &Device) -> Result<()> {
    let test = || {
        let mut host: Vec<_> = (0..100).map(|id| Particle { id, speed: [0.0, 1.0] }).collect();
        let mut buffer = device.upload(&host)?;
        let parts =
            ["`accelerate`", "`particle[70].speed[1]` is 2.5 on the GPU, but 1.5 on the CPU"];
        launch_auto(accelerate(&mut buffer), 0..60)?;
        assert_error(launch_auto(accelerate(&mut buffer), 60..100), &parts);
        assert_error(launch_auto(accelerate(&mut host), ..), &parts);
        assert_eq!([69, 70].map(|at| host[at].speed[1]), [1.5, 2.5]);
        assert_eq!(buffer.to_vec()?, host);

        let outcome = launch_auto(accelerate(&mut buffer.view_mut([10, 10])?), [7..8, 0..1]);
        assert!(matches!(outcome, Err(Error::DevicesDiffer { index: 70, .. })), "{outcome:?}");
        Ok(())
    };
    with_switch(device, "1", test, |printed| {
        assert_eq!(printed.matches("accelerating 5\n").count(), 2)
    })
}

fn reductions_counts_and_replays_are_compared(device: &Device) -> Result<()> {
    let test = || {
        let (x, mut sum) = (device.upload(&(0..100).collect::<Vec<_>>())?, device.zeros(1)?);
        assert_eq!(launch_auto(total(&x), 0..70)?, 2415);
        assert_error(launch_auto(total(&x), ..), &["`result[0]` is 4951 on the GPU, but 4950"]);
        assert_error(
            launch_auto(count_digits(&x, &mut [0; 10]), ..),
            &["`counts[0]` is 11", "but 10"],
        );

        let mut counts = device.zeros(10)?;
        let mut recording = device.record((), |recorder, ()| {
            recorder.launch(total(&x).store_in(&mut sum), ..)?;
            recorder.launch(count_digits(&x, &mut counts), 0..10)
        })?;
        assert_error(recording.replay(), &["`total`", "4951"]);
        drop(recording);
        assert_eq!((sum.to_vec()?, counts.to_vec()?), (vec![4951], vec![1; 10]));
        Ok(())
    };
    with_switch(device, "1", test, |printed| assert!(!printed.contains("warning"), "{printed}"))
}

fn allowed_differences_are_no_faults_and_hide_no_others(device: &Device) -> Result<()> {
    let test = || {
        let n = 100_000;
        let x = device.upload(&(0..n as u32).collect::<Vec<_>>())?;
        let [mut a, mut b, mut copy] = [(); 3].map(|()| vec![0; n]);
        launch_auto(list_even(&x, &mut [0], &mut a, &mut [0.0], &mut copy), 71..n)?;
        launch_auto(with_std_maths(&x, &mut a, &mut b, &mut copy), 71..n)?;
        launch_auto(fast_sines(&x), ..)?;
        let (mut floats, mut bytes, mut doubles) =
            (device.zeros(n)?, device.zeros(n)?, device.zeros(n)?);
        launch_auto(nans_and_zeros(&x, &mut floats, &mut bytes, &mut doubles), ..)?;

        let parts = ["`copy[70]` is 71 on the GPU, but 70"];
        assert_error(
            launch_auto(list_even(&x, &mut [0], &mut a, &mut [0.0], &mut copy), ..),
            &parts,
        );
        assert_error(launch_auto(with_std_maths(&x, &mut a, &mut b, &mut copy), ..), &parts);
        Ok(())
    };
    with_switch(device, "on", test, |printed| {
        for output in ["list", "roots", "magnified", "chosen", "result"] {
            assert_eq!(
                printed.matches(&format!("`{output}` is not compared")).count(),
                1,
                "{printed}"
            );
        }
        assert!(!warns_of(printed, "nans_and_zeros"), "{printed}");
    })
}

fn a_panic_on_one_device_is_a_difference(device: &Device) -> Result<()> {
    let test = || {
        let mut x = device.upload(&[1, 70])?;
        assert_error(
            launch_auto(panic_on(false, &mut x), ..),
            &["on the CPU it panicked", "seventy"],
        );
        assert_eq!(x.to_vec()?, [2, 71]);

        // The GPU's panic still comes from the next wait.
        x.fill(70)?;
        launch_auto(panic_on(true, &mut x), ..)?;
        assert_error(device.synchronize(), &["`panic_on` panicked", "seventy"]);
        Ok(())
    };
    with_switch(device, "1", test, |printed| {
        assert!(printed.contains("but not on the CPU"), "{printed}")
    })
}

fn a_launch_too_large_to_copy_is_skipped(device: &Device) -> Result<()> {
    let test = || {
        // Its two copies would take a third of the host's free memory.
        let n = (Device::cpu().free_memory()? / 6 / 4) as usize;
        let mut x = device.zeros(n)?;
        launch_auto(panic_on(false, &mut x), ..)?;
        assert_eq!(x.slice(n - 1..).to_vec()?, [1]);
        Ok(())
    };
    with_switch(device, "1", test, |printed| {
        assert!(printed.contains("too large to copy"), "{printed}")
    })
}

fn a_mistyped_switch_is_an_error(device: &Device) -> Result<()> {
    let test = || {
        assert_error(Device::auto(), &["GRIDSTRIDE_CHECK", "\"yes\"", "1, on, 0 or off"]);
        Ok(())
    };
    with_switch(device, "yes", test, |_| ())
}

fn launches_on_queues_are_compared(device: &Device) -> Result<()> {
    let test = || {
        let queue = device.queue()?;
        let (x, mut counts) = (queue.upload(&(0..100).collect::<Vec<_>>())?, queue.zeros(10)?);
        assert_eq!(queue.submit(total(&x), 0..70)?.wait()?, 2415);
        let parts = ["`result[0]` is 4951 on the GPU, but 4950"];
        assert_error(queue.launch_auto(total(&x), ..), &parts);
        assert_error(queue.submit(total(&x), ..).and_then(|total| total.wait()), &parts);
        assert_error(queue.launch_auto(count_digits(&x, &mut counts), ..), &["`counts[0]` is 11"]);
        queue.synchronize()
    };
    with_switch(device, "1", test, |printed| assert!(!printed.contains("warning"), "{printed}"))
}

fn other_queues_work_is_no_difference(device: &Device) -> Result<()> {
    let test = || {
        let (first, second) = (device.queue()?, device.queue()?);
        let (mut x, mut y) = (first.zeros(2000)?, second.zeros(2000)?);
        // Fills are not checked, so they are still queued when the check copies its inputs.
        first.fill(&mut x, 2)?;
        y.fill(1)?;
        let blended = second.submit(queues::blend(&x, &mut y), ..)?;
        second.fill(&mut x, 7)?;
        first.launch_auto(queues::blend(&x, &mut y), ..)?;
        assert_eq!(device.submit(queues::total(&y), ..)?.wait()?, 22 * 2000);
        blended.wait()?;

        let refused = first.submit(faults::refuse(7, &mut x), ..)?;
        first.synchronize()?;
        assert!(matches!(refused.wait(), Err(Error::KernelPanicked { .. })));
        device.synchronize()
    };
    with_switch(device, "1", test, |printed| assert!(!printed.contains("warning"), "{printed}"))
}
