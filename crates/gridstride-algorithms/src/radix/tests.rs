//! Runs the GPU's passes on a simulated grid, and the CPU's sort on keys of many shapes.

use std::fmt::Debug;

use gridstride::{Device, Element, Result};
use gridstride_simulator::Grid;

use super::cpu::TILE_LEN;
use super::serial::{self, Slices};
use crate::kernels::onesweep::{self, DIGITS, Memory, Pass};
use crate::kernels::order::{Bits, Order};
use crate::key::{Key, KeyType};
use crate::on;

/// Sorts `tiles` and a part of one more, whose keys have only the bits of `mask`, in short tiles and in long.
fn check<S: Key, K: Bits, V: Element + Debug + PartialEq>(
    tiles: usize,
    mask: u64,
    is_descending: bool,
    value: fn(usize) -> V,
) {
    for (tiles, sort_len) in [(tiles + 4, 0), (tiles, usize::MAX)] {
        let tile_len = onesweep::tile_len::<K, V>(sort_len);
        check_tiles::<S, K, V>(tiles, tile_len, mask, is_descending, value);
    }
}

fn check_tiles<S: Key, K: Bits, V: Element + Debug + PartialEq>(
    tiles: usize,
    tile_len: usize,
    mask: u64,
    is_descending: bool,
    value: fn(usize) -> V,
) {
    let (mut random, order) =
        (fastrand::Rng::with_seed(mask), KeyType::of::<S>().order(is_descending));
    let len = tiles * tile_len + random.usize(1..500);
    let mut keys =
        [0, 1].map(|_| Vec::from_iter((0..len).map(|_| K::narrow(random.u64(..) & mask))));
    let mut values = [0, 1].map(|_| Vec::from_iter((0..len).map(value)));
    let mut expected = Vec::from_iter(keys[0].iter().copied().zip(values[0].iter().copied()));
    expected.sort_by_key(|(key, _)| order.rank(*key));

    let mut state = vec![0; onesweep::state_words(tiles + 1)];
    for place in 0..size_of::<K>() {
        let (pass, starts) = (Pass::new::<K>(order, place), &mut state[place * DIGITS..][..DIGITS]);
        keys[0]
            .iter()
            .for_each(|&key| starts[pass.on_read.rank(key).byte(pass.place) as usize] += 1);
        starts.iter_mut().fold(0, |sum, start| sum + std::mem::replace(start, sum));
        let memory = Memory {
            len,
            keys: (keys[0].as_ptr(), keys[1].as_mut_ptr()),
            values: (values[0].as_ptr(), values[1].as_mut_ptr()),
            state: state.as_mut_ptr(),
        };
        let (blocks, shared_bytes) = (tiles as u32 + 1, onesweep::shared_bytes::<K, V>(tile_len));
        let grid = Grid {
            blocks,
            block_size: DIGITS as u32,
            shared_bytes,
            resident: [6, 1, 2, 3][place % 4],
            seed: random.u64(..),
        };
        // SAFETY: the memory and the grid are made as the pass needs.
        grid.run(&|gpu| unsafe { onesweep::run(gpu, pass, memory, tile_len) }, &|| {
            panic!("a thread panicked")
        });
        keys.swap(0, 1);
        values.swap(0, 1);
    }
    assert!(keys[0].iter().copied().zip(values[0].iter().copied()).eq(expected));
}

#[test]
fn floats_alone() {
    check::<f32, u32, ()>(2, !0, false, |_| ());
}

#[test]
fn few_distinct_keys_keep_their_values_in_order() {
    check::<i16, u16, u32>(4, 0x8301, true, |at| at as u32);
}

#[test]
fn wide_keys_and_values() {
    check::<f64, u64, u64>(1, 0xFF00_0300_0000_00FF, true, |at| !(at as u64));
}

#[test]
fn bytes_with_wider_values() {
    check::<u8, u8, u64>(3, !0, false, |at| at as u64);
}

/// Makes a key from its index and random bits.
type Shape = fn(u64, u64) -> u64;

const SHAPES: [(&str, Shape); 11] = [
    ("random", |_, bits| bits),
    ("equal", |_, _| 7),
    ("rising", |at, _| at),
    ("falling in twos", |at, _| !(at / 2)),
    ("rising within tiles", |at, _| at % TILE_LEN as u64),
    ("a small range", |_, bits| (1 << 40) + bits % 1000),
    ("every magnitude", |_, bits| bits >> (bits % 64)),
    ("mostly the extremes", |_, bits| [0, 1, u64::MAX - 1, u64::MAX, bits][bits as usize % 5]),
    ("clusters", |_, bits| bits & 0xC000_0300_0000_0FFF),
    ("one outlier", |at, bits| if at == 5 { u64::MAX } else { bits % 50_000 }),
    ("nearly sorted", |at, bits| if bits % 100 == 0 { bits >> 48 } else { at }),
];

fn keys_of(shape: Shape, len: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len as u64).map(|at| shape(at, random.u64(..))).collect()
}

#[test]
fn the_cpu_is_stable_on_keys_of_every_shape() -> Result<()> {
    let device = &Device::cpu();
    for (name, shape) in SHAPES {
        for len in [25, 1000, TILE_LEN + 1, 2 * TILE_LEN + 11] {
            let keys = keys_of(shape, len);
            let mut rising = Vec::from_iter(0..len as u32);
            let (mut falling, mut indices) = (rising.clone(), rising.clone());
            rising.sort_by_key(|&at| keys[at as usize]);
            on(device).argsort(&keys, &mut indices)?;
            assert!(indices == rising, "{len} keys, {name}");

            falling.sort_by_key(|&at| !keys[at as usize]);
            on(device).argsort_descending(&keys, &mut indices)?;
            assert!(indices == falling, "{len} keys, {name}, descending");

            let mut narrow = Vec::from_iter(keys.iter().map(|&key| key as i16));
            let mut expected = narrow.clone();
            expected.sort_unstable();
            on(device).sort(&mut narrow)?;
            assert!(narrow == expected, "{len} narrow keys, {name}");
        }
    }
    Ok(())
}

#[test]
fn one_thread_sorts_more_than_its_cache_holds() {
    let len = 100_000;
    for (name, shape) in SHAPES {
        let (mut keys, mut values) = (keys_of(shape, len), Vec::from_iter(0..len));
        let mut expected = Vec::from_iter(keys.iter().copied().zip(0..len));
        expected.sort_unstable();
        let spare = Slices { keys: &mut vec![0; len], values: &mut vec![0; len] };
        serial::sort(Order::UNSIGNED, Slices { keys: &mut keys, values: &mut values }, spare);
        assert!(keys.into_iter().zip(values).eq(expected), "{name}");
    }
}

#[test]
fn a_recording_serves_keys_of_any_shape() -> Result<()> {
    let (len, queue) = (TILE_LEN + 9, Device::cpu().queue()?);
    let mut recording =
        queue.record(queue.zeros::<u64>(len)?, |recorder, keys| on(recorder).sort(keys))?;
    for (name, shape) in SHAPES {
        let mut keys = keys_of(shape, len);
        recording.buffers_mut().copy_from(&keys)?;
        recording.replay()?;
        keys.sort_unstable();
        assert!(recording.buffers().to_vec()? == keys, "{name}");
    }
    Ok(())
}
