//! Runs a schedule's passes on the CPU, with the GPU's own loops for every thread of each grid.

use std::collections::BTreeMap;
use std::ptr::{with_exposed_provenance as at, with_exposed_provenance_mut as at_mut};

use gridstride_device::__private::abi::{AXES, Entry, Geometry, KernelKind};
use gridstride_device::__private::header::{Header, Thread, WARP};
use gridstride_device::__private::params::{Arguments as Decoded, Body, Params};
use gridstride_device::__private::{map, patch, reduction};
use gridstride_device::Reduce;
use gridstride_plan::KernelResources;
use gridstride_ptx::Cost;

use crate::job::Kernel;
use crate::schedule::{Arguments, Code, Declared, Dispatch, Function, Pass, Slot, Waiter};

/// Every entry that the kernel can have. A function's handle is its entry's place in [`Entry::ALL`].
pub(crate) fn code_of(kernel: &Kernel) -> Code {
    let resources = KernelResources::new(32, 0, 1024);
    let function = |handle| Function {
        handle,
        resources,
        local_bytes: 0,
        max_grid: u32::MAX,
        is_dependent: false,
    };
    let compiled = |function: Function| {
        let slot = Slot::new(Declared::default(), || (), move |_| Ok(function));
        slot.compile(Waiter::Launch).unwrap();
        slot
    };
    let entries =
        Entry::ALL.iter().enumerate().map(|(handle, &entry)| (entry, compiled(function(handle))));
    let entries =
        entries.filter(|(entry, _)| entry.exists(kernel.kind.in_abi(), &kernel.shape)).collect();
    Code {
        hash: 0,
        compiler: "",
        cost: Cost::Unknown,
        fast_math_saving: 0,
        reads_columns: false,
        folds_as_the_cpu: true,
        entries,
    }
}

/// Runs a copy or a fill, or else gives the dispatch back.
///
/// # Safety
/// The pass's addresses are of host memory that it may use.
pub(crate) unsafe fn unless_dispatch(pass: Pass) -> Option<Dispatch> {
    // SAFETY: the addresses are of memory that the pass may use.
    unsafe {
        match pass {
            Pass::Dispatch(dispatch) => return Some(dispatch),
            Pass::Copy { from, to, bytes } => {
                at_mut::<u8>(to as usize).copy_from_nonoverlapping(at(from as usize), bytes);
            }
            Pass::FillBytes { to, value, count } => {
                at_mut::<u8>(to as usize).write_bytes(value, count)
            }
            Pass::FillWords { to, value, count } => {
                std::slice::from_raw_parts_mut(at_mut(to as usize), count).fill(value);
            }
        }
    }
    None
}

/// `D` and `W` are the axes and the lanes of `B`'s shape.
///
/// # Safety
/// The pass is for a kernel of this kind with the body `B`, and its addresses are of host memory that it may use.
pub(super) unsafe fn run<B: Body, R: Reduce<B::Value>, const D: usize, const W: usize>(
    kind: KernelKind,
    pass: Pass,
) {
    // SAFETY: the addresses are of memory that the pass may use, and a dispatch's words are `B`'s.
    unsafe {
        let Some(dispatch) = unless_dispatch(pass) else { return };
        let (entry, shape) = (Entry::ALL[dispatch.function.handle], B::Params::SHAPE);
        let Arguments::Packed(words) = dispatch.arguments else { panic!("our entries take words") };
        assert!(
            dispatch.grid[0] > 0 && dispatch.block[0] > 0,
            "the driver refuses an empty launch"
        );
        if entry == Entry::Fold {
            return fold::<B::Value, R>(&dispatch, words);
        }
        assert_eq!(words.len(), 1 + shape.params + Header::WORDS + shape.words);
        let (addresses, rest) = words[1..].split_at(shape.params);
        let header: &Header = &bytemuck::cast_slice(&rest[..Header::WORDS])[0];
        let arguments = &B::Params::decode(addresses.as_ptr(), rest[Header::WORDS..].as_ptr());
        let Geometry { axes, in_flight, is_wide, patch, takes_steps, .. } =
            entry.geometry(kind, &shape).unwrap();
        assert!(header.region.extent[..AXES - axes].iter().all(|&extent| extent == 1));
        assert!(takes_steps || !header.region.has_steps() && header.index_step == 1);

        let map = match (kind, axes == D, in_flight, is_wide) {
            (KernelKind::Reduce, true, _, false) => {
                return strips::<B, R, D, W, false>(&dispatch, header, arguments);
            }
            (KernelKind::Reduce, true, _, true) => {
                return strips::<B, R, D, W, true>(&dispatch, header, arguments);
            }
            (KernelKind::Reduce, false, ..) => {
                return strips::<B, R, AXES, W, false>(&dispatch, header, arguments);
            }
            (KernelKind::Map, true, 1, false) if patch.is_some() => {
                patch::run::<B, D, 1, 1, 1, false>
            }
            (KernelKind::Map, true, 4, false) if patch.is_some() => {
                patch::run::<B, D, 1, 4, 4, false>
            }
            (KernelKind::Map, true, 4, true) => patch::run::<B, D, W, 4, 4, true>,
            (KernelKind::Map, true, 8, false) => patch::run::<B, D, 1, 8, 4, false>,
            (KernelKind::Map, true, 1, false) => map::run::<B, D, 1, 1, false>,
            (KernelKind::Map, true, 4, false) => map::run::<B, D, 1, 4, false>,
            (KernelKind::Map, true, 1, true) => map::run::<B, D, W, 1, true>,
            (KernelKind::Map, true, 2, true) => map::run::<B, D, W, 2, true>,
            (KernelKind::Map, false, 2, false) => map::run::<B, AXES, 1, 2, false>,
            other => panic!("no loop is simulated for {other:?}"),
        };
        threads(&dispatch).for_each(|thread| map(thread, header, arguments));
    }
}

fn threads(
    &Dispatch { grid: [blocks, ..], block: [block_size, ..], .. }: &Dispatch,
) -> impl Iterator<Item = Thread> + use<> {
    (0..blocks).flat_map(move |block| {
        (0..block_size).map(move |index| Thread { index, block, block_size, blocks })
    })
}

/// # Safety
/// The arguments cover the header's strips, and its partial results have room for them.
unsafe fn strips<B: Body, R: Reduce<B::Value>, const D: usize, const W: usize, const WIDE: bool>(
    dispatch: &Dispatch,
    header: &Header,
    arguments: &Decoded<B>,
) {
    let mut warps = BTreeMap::new();
    // SAFETY: each thread of the grid runs once, and each strip's result has its own place.
    unsafe {
        for thread in threads(dispatch) {
            reduction::run::<B, R, D, W, WIDE>(thread, header, arguments, |strip, folded| {
                warps.entry(strip).or_insert([R::identity(); 32])[thread.lane() as usize] = folded;
            });
        }
        for (strip, mut lanes) in warps {
            at_mut::<R::Output>(header.partials as usize)
                .add(strip)
                .write(reduction::fold_lanes::<_, R>(&mut lanes));
        }
    }
}

/// # Safety
/// The words name `count` results, and room for one from each block.
unsafe fn fold<T, R: Reduce<T>>(dispatch: &Dispatch, words: &[u64]) {
    let [_, from, to, count] = <[u64; 4]>::try_from(words).unwrap().map(|word| word as usize);
    assert_eq!(dispatch.block, [WARP, 1, 1]);
    for group in 0..dispatch.grid[0] as usize {
        // SAFETY: `from` holds `count` results, and `to` has room for this block's.
        unsafe {
            let lane = |lane| {
                reduction::fold_partials::<T, R>(
                    at(from),
                    count,
                    group * reduction::FOLD_WIDTH + lane,
                )
            };
            at_mut::<R::Output>(to)
                .add(group)
                .write(reduction::fold_lanes::<T, R>(&mut std::array::from_fn(lane)));
        }
    }
}
