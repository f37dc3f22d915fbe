//! The host's side of scans and sorts. The fake runs none of their code.

use gridstride::{Device, Error, Variant, explain, launch_auto};
use gridstride_algorithms::sort_pairs;
use gridstride_tests::scans::{below, deposit, part_sums, running};

use crate::machine::{Machine, count};
use crate::refused;

#[test]
fn each_kind_takes_its_own_dispatches() {
    Machine::running(|| {
        let device = Device::auto().unwrap();
        let (x, mut out) = (device.zeros::<f32>(1 << 20).unwrap(), device.zeros(1 << 20).unwrap());
        let launches = |launch: &mut dyn FnMut() -> gridstride::Result<()>| {
            let before = count("launches");
            launch().and_then(|()| device.synchronize()).unwrap();
            count("launches") - before
        };
        assert_eq!(launches(&mut || launch_auto(running(&x).exclusive(&mut out), ..).map(drop)), 2);
        let (offsets, mut two) = (device.zeros::<u32>(3).unwrap(), [0.0; 2]);
        assert_eq!(
            launches(&mut || launch_auto(part_sums(&x).by_segments(&offsets, &mut two), ..)),
            3
        );
        assert_eq!(
            launches(&mut || launch_auto(
                part_sums(&x.slice(..0)).by_segments(&offsets, &mut two),
                0
            )),
            1
        );
        // 2^16 bands fold 32 at a time.
        assert_eq!(
            launches(&mut || launch_auto(part_sums(&x).by_columns(&mut two), [1 << 19, 2])),
            5
        );
        let (on_host, mut rows) = (vec![0.0; 1 << 22], vec![0.0; 1 << 12]);
        let chunks = launches(&mut || {
            device.launch_auto(part_sums(&on_host).by_rows(&mut rows), [1 << 12, 1 << 10])
        });
        assert_eq!(chunks, 8);

        let plan = explain(part_sums(&x).by_segments(&offsets, &mut two), ..).unwrap().gpu.unwrap();
        assert!(
            plan.variant == Variant::Wide && plan.dynamic_shared > 4 * 32 * u64::from(plan.block)
        );
        let (to, mut bins) = (x.cast::<u32>().unwrap(), device.zeros::<f32>(1000).unwrap());
        let plan = explain(deposit(&to, &x, &mut bins), ..).unwrap().gpu.unwrap();
        assert!(plan.dynamic_shared == 4096 && plan.waves <= 1.0, "{plan}");
    })
    .run(&[]);
}

#[test]
fn a_sort_whose_scratch_memory_does_not_fit_launches_nothing() {
    Machine::running(|| {
        let device = Device::auto().unwrap();
        let (mut keys, mut values) =
            (device.zeros::<u32>(1 << 20).unwrap(), device.zeros::<[u32; 5]>(1 << 20).unwrap());
        let error = refused(sort_pairs(&mut keys, &mut values), &["cannot allocate"]);
        assert!(matches!(error, Error::OutOfMemory { .. }) && count("launches") == 0);
        sort_pairs(&mut keys.slice_mut(..9000), &mut values.slice_mut(..9000)).unwrap();
        device.synchronize().unwrap();
        // The indices, four to find the digits' starts, a pass for each byte, and two to move the values.
        assert_eq!(count("launches"), 1 + 4 + 4 + 2);
    })
    .run(&[("FAKE_CUDA_MEMORY", "54525952")]);
}

#[test]
fn the_check_compares_a_list() {
    Machine::running(|| {
        let device = Device::auto().unwrap();
        let outcome = device.launch_auto(below(5, &[9, 1], &mut [0; 2]).collect(&mut [7; 2]), ..);
        refused(outcome, &["`visits[0]` is 0 on the GPU, but 1 on the CPU"]);
        let outcome = device.launch_auto(part_sums(&[1.0, 2.0]).by_rows(&mut [0.0]), ..);
        refused(outcome, &["`output[0]` is 0", "but 3"]);
    })
    .run(&[("GRIDSTRIDE_CHECK", "1")]);
}
