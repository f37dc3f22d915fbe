//! Kernels that are built on a scan, and their entries on a simulated GPU.

use std::marker::PhantomData;
use std::ptr::{with_exposed_provenance as at, with_exposed_provenance_mut as at_mut};

use gridstride_device::__private::abi::{AXES, COLUMN_FOLD, Entry, KernelKind, Layout};
use gridstride_device::__private::block::Block;
use gridstride_device::__private::header::Header;
use gridstride_device::__private::param::{
    IndexArg, ItemParam, ListArg, MutArg, Param, PlanArg, ScannedArg, SliceArg,
};
use gridstride_device::__private::params::{Body, Params};
use gridstride_device::__private::scan::hidden::Hidden;
use gridstride_device::__private::scan::{Share, clear, columns, edges, gpu, open};
use gridstride_device::{Element, Reduce};
use gridstride_simulator::Simulated;

use crate::job::{Kernel, Source};

/// An input at which the body panics.
pub(super) const POISON: u32 = u32::MAX;

/// What the bodies make of an input and its index. Their inputs count their visits.
pub(super) fn value_of(input: u32, index: &[usize]) -> u32 {
    assert_ne!(input, POISON);
    index.iter().fold(input, |value, &at| value.wrapping_mul(31).wrapping_add(at as u32))
}

/// An operator with something to select too.
pub(super) trait Operator:
    Reduce<u32, Output: PartialEq + std::fmt::Debug> + 'static
{
    const IS_ASSOCIATIVE: bool;
}

pub(super) fn kept<R: Operator>(value: u32) -> Option<R::Output> {
    (!value.is_multiple_of(3)).then(|| R::lift(value, 0))
}

/// It is neither associative nor commutative, so any other order shows.
pub(super) struct Digest;

impl Reduce<u32> for Digest {
    type Output = u32;

    fn identity() -> u32 {
        0
    }

    fn lift(value: u32, index: usize) -> u32 {
        value ^ index as u32
    }

    fn combine(a: u32, b: u32) -> u32 {
        if a == 0 || b == 0 {
            a | b
        } else {
            a.rotate_left(5).wrapping_mul(0x0100_0193).wrapping_add(b)
        }
    }
}

impl Operator for Digest {
    const IS_ASSOCIATIVE: bool = false;
}

/// Composes maps `x -> a * x + b` of bytes, with a sum in each of the `N - 2` other places.
pub(super) struct Affine<const N: usize>;

impl<const N: usize> Reduce<u32> for Affine<N> {
    type Output = [u8; N];

    fn identity() -> [u8; N] {
        std::array::from_fn(|at| (at == 0).into())
    }

    fn lift(value: u32, index: usize) -> [u8; N] {
        std::array::from_fn(|at| (value >> (at % 25)) as u8 ^ index as u8 | u8::from(at == 0))
    }

    fn combine(a: [u8; N], b: [u8; N]) -> [u8; N] {
        std::array::from_fn(|at| match at {
            0 => a[0].wrapping_mul(b[0]),
            1 => a[1].wrapping_mul(b[0]).wrapping_add(b[1]),
            _ => a[at].wrapping_add(b[at]),
        })
    }
}

impl<const N: usize> Operator for Affine<N> {
    const IS_ASSOCIATIVE: bool = true;
}

/// A body that takes an index of `D` axes and an input, and returns `T` made by `R`.
pub(super) struct Visit<Output, R, T, const D: usize>(PhantomData<(Output, R, T)>);

type Hiddens<O> = (O, (ListArg<u8>, (SliceArg<u8>, (PlanArg<<O as Param>::Of>, ()))));

pub(super) trait Made<R> {
    fn from(value: u32) -> Self;
}

impl<R> Made<R> for u32 {
    fn from(value: u32) -> u32 {
        value
    }
}

impl<R: Operator<Output = V>, V> Made<R> for Option<V> {
    fn from(value: u32) -> Self {
        kept::<R>(value)
    }
}

impl<O: ItemParam<Of: Element>, R, T: Made<R>, const D: usize> Body for Visit<O, R, T, D> {
    type Params = (IndexArg<D>, (MutArg<u32>, Hiddens<O>));
    type Value = T;

    fn call<'a>((index, (input, _)): <Self::Params as Params>::Items<'a>) -> T {
        let value = value_of(*input, &*index);
        *input += 1;
        T::from(value)
    }
}

impl<O: ItemParam<Of: Element>, R, T, const D: usize> Visit<O, R, T, D> {
    const PARAMETERS: &'static [(&'static str, Layout)] = &[
        ("at", IndexArg::<D>::LAYOUT),
        ("input", MutArg::<u32>::LAYOUT),
        ("output", O::LAYOUT),
        ("run_keys", ListArg::<u8>::LAYOUT),
        ("offsets", SliceArg::<u8>::LAYOUT),
        ("plan", PlanArg::<O::Of>::LAYOUT),
    ];

    fn source() -> Source {
        Source {
            name: "visit",
            file: "",
            line: 0,
            expansion: 0,
            parameters: Self::PARAMETERS,
            ptx: Err(None),
        }
    }
}

type Scanning<R, const D: usize> = Visit<ScannedArg<<R as Reduce<u32>>::Output>, R, u32, D>;
type Reducing<R, const D: usize> = Visit<ListArg<<R as Reduce<u32>>::Output>, R, u32, D>;
type Selecting<R, const D: usize> =
    Visit<ListArg<<R as Reduce<u32>>::Output>, R, Option<<R as Reduce<u32>>::Output>, D>;

pub(super) fn kernel<R: Operator, const D: usize>(kind: KernelKind) -> Kernel {
    // SAFETY: each source lists its body's parameters, and has no PTX.
    unsafe {
        match kind {
            KernelKind::Scan => Kernel::scan::<Scanning<R, D>, R>(Scanning::<R, D>::source()),
            KernelKind::Select => Kernel::select::<Selecting<R, D>, _>(Selecting::<R, D>::source()),
            _ => Kernel::reduce_by::<Reducing<R, D>, R>(Reducing::<R, D>::source()),
        }
    }
}

/// One thread of a dispatch.
///
/// # Safety
/// The words are those of a dispatch of this entry of that [`kernel`], whose memory is the host's.
pub(super) unsafe fn run<R: Operator, const D: usize>(
    kernel: &Kernel,
    entry: Entry,
    words: &[u64],
    gpu: Simulated,
) {
    let (thread, kind) = (gpu.thread(), kernel.kind.in_abi());
    let first = (thread.block * thread.block_size + thread.index) as usize;
    let share = Share { first, step: (thread.blocks * thread.block_size) as usize };
    if let &[_, tiles, count] = words {
        // SAFETY: the words name the tiles' own.
        return unsafe { clear(at_mut(tiles as usize), count as usize, share) };
    }
    if let &[_, from, to, rows, cols] = words {
        let ([rows, cols], levels) =
            ([rows as usize, cols as usize], (at(from as usize), at_mut(to as usize)));
        // SAFETY: the words name the two levels.
        return unsafe {
            columns::fold::<_, R>(0..rows.div_ceil(COLUMN_FOLD) * cols, share, levels, [rows, cols])
        };
    }
    let (addresses, rest) = words[1..].split_at(kernel.shape.params);
    let header: &Header = &bytemuck::cast_slice(&rest[..Header::WORDS])[0];
    let (addresses, words) = (addresses.as_ptr(), rest[Header::WORDS..].as_ptr());
    let geometry = entry.geometry(kind, &kernel.shape).unwrap();
    macro_rules! each_geometry {
        ($body:ty, $run:ident$(, $operator:ty)?) => {{
            let arguments = &<$body as Body>::Params::decode(addresses, words);
            let hidden = &Hidden::decode::<$body>(addresses, words);
            match (entry, geometry.lanes, geometry.in_flight) {
                (Entry::Scalar, 1, 8) => gpu::$run::<$body, $($operator,)? D, 1, 8, false>(gpu, header, arguments, hidden),
                (Entry::Scalar, 1, 2) => gpu::$run::<$body, $($operator,)? D, 1, 2, false>(gpu, header, arguments, hidden),
                (Entry::Wide, 4, 4) => gpu::$run::<$body, $($operator,)? D, 4, 4, true>(gpu, header, arguments, hidden),
                (Entry::Wide, 2, 1) => gpu::$run::<$body, $($operator,)? D, 2, 1, true>(gpu, header, arguments, hidden),
                (Entry::Pitched, 1, 2) => gpu::$run::<$body, $($operator,)? AXES, 1, 2, false>(gpu, header, arguments, hidden),
                other => panic!("no loop is simulated for {other:?}"),
            }
        }};
    }
    let steps = 0..header.end as usize;
    // SAFETY: the words are the kernel's, and each arm has the entry's own geometry.
    unsafe {
        let list = || Hidden::<ListArg<_>>::decode::<Reducing<R, D>>(addresses, words);
        match (kind, entry) {
            (KernelKind::Scan, Entry::Offsets) => {
                let hidden = Hidden::<ScannedArg<_>>::decode::<Scanning<R, D>>(addresses, words);
                open::<_, R, _>(header, &hidden, steps, share);
            }
            (_, Entry::Offsets) => open::<_, R, _>(header, &list(), steps, share),
            (_, Entry::FixUp) => edges::fix_up::<_, R>(gpu, header, &list()),
            (_, Entry::Columns) => {
                let arguments = <Reducing<R, D> as Body>::Params::decode(addresses, words);
                columns::run::<Reducing<R, D>, R, 8>(share, header, &arguments, &list());
            }
            (KernelKind::Scan, _) => each_geometry!(Scanning<R, D>, scan, R),
            (KernelKind::Select, _) => each_geometry!(Selecting<R, D>, select),
            _ => each_geometry!(Reducing<R, D>, reduce_by, R),
        }
    }
}
