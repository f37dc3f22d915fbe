//! Typed launches of nvcc's kernels.

use gridstride::__private::ptx;
use gridstride::foreign::{Code, Count, Threads};
use gridstride::{Device, Result, launch_auto};

use crate::nvcc::{AddBlockSize, IMAGES, OneEach, Strided, Total, ptx_text};
use crate::refused;

#[test]
#[ignore = "needs a GPU"]
fn each_kind_runs_from_each_image() -> Result<()> {
    let device = Device::cuda(0)?;
    for image in &*IMAGES {
        let code = Code::new(image)?;
        let with_slots = Threads::grid_stride().shared_bytes(|block| 256 * u64::from(block));
        // SAFETY: each declaration that is accepted has the parameters, the indexing and the shared memory
        // of its kernel, which touches only its items' elements and, atomically, the one total.
        let (strided, one_each, total) = unsafe {
            refused(
                code.kernel::<Total>(&device, "strided", Threads::grid_stride()),
                &["parameter 2"],
            );
            refused(code.kernel::<()>(&device, "absent", Threads::grid_stride()), &["no entry"]);
            (
                code.kernel::<Strided>(&device, "strided", Threads::grid_stride())?,
                code.kernel::<OneEach>(&device, "one_each", Threads::one_per_item())?,
                code.kernel::<Total>(&device, "total", with_slots)?,
            )
        };
        drop(code);

        // The largest size is long enough to be tuned, so its launches take many shapes.
        for (n, launches) in [(0, 1), (1, 1), (1025, 2), ((1 << 24) + 3, 40u32)] {
            let (mut x, mut y) = (device.zeros::<f32>(n)?, device.zeros::<f32>(n)?);
            let (mut counts, mut sum) = (device.zeros::<u32>(n)?, device.zeros::<u32>(1)?);
            x.fill(3.0)?;
            for _ in 0..launches {
                strided.launch_auto((&x, 2.0, &mut y), n)?;
                one_each.launch_auto((n, [1, 1, 0], &mut counts), n)?;
                total.launch_auto((&counts, &mut sum), n)?;
                device.synchronize()?;
            }
            launch_auto(gridstride_kernels::square(&mut y), n)?;
            let expected = (6.0 * launches as f32).powi(2);
            assert!(y.to_vec()?.iter().all(|&value| value == expected));
            assert!(counts.to_vec()?.iter().all(|&count| count == launches));
            assert_eq!(sum.to_vec()?, [(n as u32).wrapping_mul((1..=launches).sum())]);
            if let Some(plan) = one_each.explain((n, [1, 1, 0], &mut counts), n)?.gpu {
                assert_eq!(plan.grid as usize, n.div_ceil(plan.block as usize));
                assert!(launches < 40 || plan.measured_launches > 0);
            }
        }

        let mut on_host = [1.0, 2.0];
        strided.launch_auto((&[10.0, 20.0], 0.5, &mut on_host), 2)?;
        assert_eq!(on_host, [6.0, 12.0]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_required_block_is_used() -> Result<()> {
    let (device, text) = (Device::cuda(0)?, ptx_text());
    let (before, after) = text.split_once(".entry add_block_size").unwrap();
    let code = Code::new(format!(
        "{before}.entry add_block_size{}",
        after.replacen(')', ") .reqntid 96", 1)
    ))?;
    // SAFETY: the kernel strides over its `n` elements, at any block and grid, and touches no others.
    let kernel =
        unsafe { code.kernel::<AddBlockSize>(&device, "add_block_size", Threads::grid_stride())? };
    let mut sizes = device.zeros::<u32>(1000)?;
    kernel.launch_auto((&mut sizes, 1000), 1000)?;
    drop((code, kernel));
    assert_eq!(sizes.to_vec()?, [96; 1000]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn bad_launches_are_refused_before_they_run() -> Result<()> {
    let (device, code) = (Device::cuda(0)?, Code::new(ptx_text())?);
    let too_much = Threads::grid_stride().shared_bytes(|_| 1 << 20);
    // SAFETY: each declaration that is accepted has its kernel's parameters and indexing, and `total` is
    // given more shared memory than it uses.
    let (one_each, total, nothing) = unsafe {
        refused(
            code.kernel::<(Count<i32>,)>(&device, "nothing", Threads::grid_stride()),
            &["parameter 1"],
        );
        (
            code.kernel::<OneEach>(&device, "one_each", Threads::one_per_item())?,
            code.kernel::<Total>(&device, "total", too_much)?,
            code.kernel::<()>(&device, "nothing", Threads::one_per_item())?,
        )
    };
    let (mut x, mut on_cpu, step) =
        (device.zeros::<u32>(8)?, Device::cpu().zeros::<u32>(8)?, [1; 3]);
    refused(one_each.launch_auto((9, step, &mut x), 9), &["parameter 3", "8 elements", "has 9"]);
    refused(one_each.launch_auto((9, step, &mut x), 8), &["parameter 1", "is 9"]);
    refused(one_each.launch_auto((1 << 31, step, &mut x), 1 << 31), &["parameter 1", "2147483647"]);
    refused(one_each.launch_auto((8, step, &mut on_cpu), 8), &["parameter 3", "on cpu"]);
    refused(total.launch_auto((&[1], &mut x.slice_mut(..0)), 1), &["parameter 2", "need 1"]);
    refused(total.launch_auto((&[1], &mut x), 1), &["shared memory"]);
    refused(nothing.launch_auto((), 1 << 42), &["cannot cover", "1024 threads"]);
    assert_eq!(
        nothing.explain((), 1 << 40)?.gpu.map(|plan| (plan.block, plan.grid)),
        Some((1024, 1 << 30))
    );
    assert_eq!(x.to_vec()?, [0; 8]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn each_entry_has_its_resources() -> Result<()> {
    let entries = ptx::resources(&Device::cuda(0)?, ptx_text())?;
    assert_eq!(entries.len(), 8);
    for (entry, resources) in entries {
        assert!(resources.registers > 0);
        assert_eq!(resources.max_block, entry.max_block.unwrap_or(1024));
    }
    Ok(())
}
