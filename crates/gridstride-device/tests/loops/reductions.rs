//! The GPU's reduction loops fold in the CPU's order, whatever the grid.

use bytemuck::Zeroable;
use gridstride_device::__private::header::{Header, Region, WARP};
use gridstride_device::__private::{cpu, reduction};
use gridstride_device::{Reduce, Sum};
use proptest::prelude::*;

use crate::canvas::{Canvas, Mix};
use crate::{regions, threads};

/// Neither commutative nor associative, so that any change of order or of an index changes the bits.
struct Trace;

impl Reduce<u64> for Trace {
    type Output = u64;

    fn identity() -> u64 {
        1
    }

    fn lift(value: u64, index: usize) -> u64 {
        Self::combine(value, index as u64)
    }

    fn combine(a: u64, b: u64) -> u64 {
        (a.rotate_left(23) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

#[derive(Clone, Debug)]
struct Launch {
    region: Region,
    warps: u32,
    blocks: u32,
    steps: u32,
    backward: bool,
    /// Launches that the strips are shared between.
    parts: usize,
    seed: u64,
}

prop_compose! {
    fn launches(axes: usize)(
        region in regions(axes),
        warps in 1..9u32,
        blocks in 1..9u32,
        steps in (0..5u32).prop_map(|power| 1 << power),
        backward: bool,
        parts in 1..4usize,
        seed: u64,
    ) -> Launch {
        Launch { region, warps, blocks, steps, backward, parts, seed }
    }
}

fn check<const IN: usize, const OUT: usize, const D: usize, const W: usize, const WIDE: bool>(
    launch: &Launch,
) {
    let mut region = launch.region;
    if WIDE {
        region.origin[3] -= region.origin[3] % W;
    }
    let before = Canvas::<IN, OUT>::around(&region, 1, launch.seed);
    let strips = (region.items() as usize).div_ceil((launch.steps * WARP) as usize * W);
    let mut on_cpu = vec![0u64; strips];
    let mut header = Header {
        region,
        end: strips as u64,
        partials: on_cpu.as_mut_ptr().expose_provenance() as u64,
        first_index: region.origin[3] as u64,
        index_step: 1,
        steps: launch.steps,
        ..Header::zeroed()
    };

    let mut canvas = before.clone();
    let (addresses, words) = canvas.sent(&region);
    // SAFETY: the canvas covers the region, and there is a partial result for each strip.
    unsafe { cpu::reduce::<Mix<IN, OUT>, Trace, W>(&header, &addresses, &words) };
    canvas.assert_ran_once(region, before.clone());

    let mut canvas = before.clone();
    let arguments = canvas.arguments(&region);
    let mut lanes = vec![[None; WARP as usize]; strips];
    header.packs.backward_from = launch.backward.into();
    let part = strips.div_ceil(launch.parts);
    for first in (0..strips).step_by(part) {
        (header.first, header.end) = (first as u64, strips.min(first + part) as u64);
        for thread in threads(launch.blocks, launch.warps * WARP) {
            let emit = |strip: usize, folded| {
                let earlier = lanes[strip][thread.lane() as usize].replace(folded);
                assert_eq!(earlier, None, "a lane of strip {strip} ran twice");
            };
            // SAFETY: the canvas covers the region, which starts at a multiple of `W` if `WIDE`.
            unsafe {
                reduction::run::<Mix<IN, OUT>, Trace, D, W, WIDE>(
                    thread, &header, &arguments, emit,
                );
            }
        }
    }
    canvas.assert_ran_once(region, before);
    let fold = |lanes: [Option<u64>; 32]| {
        reduction::fold_lanes::<u64, Trace>(&mut lanes.map(|lane| lane.expect("every lane emits")))
    };
    assert_eq!(lanes.into_iter().map(fold).collect::<Vec<_>>(), on_cpu);
}

macro_rules! for_each_variant {
    ($($name:ident: $input:literal, $output:literal;)*) => {
        proptest! {
            #![proptest_config(ProptestConfig::with_cases(16))]
            $(
                #[test]
                fn $name(line in launches(1), plane in launches(2), volume in launches(3)) {
                    const W: usize = Mix::<$input, $output>::SHAPE.lanes;
                    check::<$input, $output, 1, W, false>(&line);
                    check::<$input, $output, 1, W, true>(&line);
                    check::<$input, $output, 2, W, false>(&plane);
                    check::<$input, $output, 3, W, false>(&volume);
                }
            )*
        }
    };
}

for_each_variant! {
    sixteen_lanes: 1, 1;
    eight_lanes: 2, 1;
    four_lanes: 4, 12;
    two_lanes: 8, 8;
    one_lane: 16, 72;
}

proptest! {
    #[test]
    fn later_levels_take_each_partial_result_once(count in 0..3 * reduction::FOLD_WIDTH, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut partials: Vec<u64> = (0..=count).map(|_| random.u64(..)).collect();
        let expected = partials[..count].iter().fold(0u64, |sum, &next| sum.wrapping_add(next));
        // SAFETY: there are more than `count` results.
        unsafe { cpu::fold::<u64, Sum>(partials.as_mut_ptr().cast(), count) };
        prop_assert_eq!(partials[0], expected);
    }
}
