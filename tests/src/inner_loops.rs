//! Loops whose checks the build moves or merges. Each access has a line of its own, so that a panic
//! says which one failed.

use gridstride::prelude::*;

fn mix(digest: u32, value: u32) -> u32 {
    digest.wrapping_mul(31).wrapping_add(value)
}

/// The forms of loop that [`walk_range()`] has.
pub const FORMS: u32 = 14;

/// Reads `a` and `b` in one of many ways, from `first` to `last`.
#[kernel]
pub fn walk_range(
    form: u32,
    first: usize,
    last: usize,
    step: usize,
    a: &[u32],
    b: &[u32],
    out: &mut u32,
) {
    let mut digest = 0;
    let mut add = |value| digest = mix(digest, value);
    match form {
        0 => {
            for k in first..last {
                add(a[k]);
                add(b[k.wrapping_mul(step)]);
            }
        }
        1 => {
            for k in first..=last {
                add(a[k.wrapping_add(step)]);
                add(b[last - k]);
            }
        }
        2 => {
            for k in (first..=last).rev() {
                add(a[k]);
                add(b[k / 3]);
            }
        }
        3 => {
            for (n, k) in (first..last).step_by(step.max(1)).enumerate() {
                add(b[n]);
                add(a[k]);
            }
        }
        4 => {
            for k in first as u32..last as u32 {
                add(a[k.wrapping_mul(step as u32) as usize]);
                add(b[k.wrapping_sub(2) as usize]);
            }
        }
        5 => {
            for k in (first as i32).wrapping_sub(9)..=last as i32 {
                add(a[k.clamp(0, step as i32 & 63) as usize]);
                add(b[k.max(0) as usize >> 1]);
            }
        }
        6 => {
            for k in first..last {
                let column = a[k];
                add(b[column as usize]);
                add(a[k.wrapping_add(1)]);
            }
        }
        7 => {
            for k in first..last {
                let column = b[a[k] as usize];
                add(a[column as usize]);
            }
        }
        8 => {
            for chunk in a[first..].chunks(3) {
                add(chunk[1]);
                add(chunk[2]);
            }
        }
        9 => a[first..]
            .chunks(4)
            .for_each(|chunk| add(chunk.iter().fold(1, |digest, x| mix(digest, *x)))),
        10 => {
            let mut k = first;
            while k < last && a[k] != 7 {
                add(b[k]);
                k = k.wrapping_add(step | 1);
            }
        }
        11 => {
            for k in first..last {
                if k > 3 {
                    add(a[k - 4]);
                }
                add(b[k % step.max(1)]);
            }
        }
        12 => {
            for k in first as u8..last as u8 {
                add(a[usize::from(k.wrapping_add(step as u8))]);
                add(b[(k as i8 as isize).wrapping_add(20) as usize]);
            }
        }
        _ => {
            add(a[first.wrapping_add(1)]);
            add(b[last]);
            add(a[first.wrapping_sub(1)]);
            add(b[a[first] as usize]);
            add(b[last.wrapping_add(2)]);
            add(a[first.wrapping_add(step)]);
        }
    }
    *out = digest;
}

/// Mixes a cell's 27 neighbours, in order, into what the output holds.
#[kernel]
pub fn mix_neighbours(at: Index<3>, cells: View<u32, 3>, out: &mut u32) {
    let [plane, row, col] = *at;
    for near in 0..27 {
        *out = mix(*out, cells[[plane + near / 9 - 1, row + near / 3 % 3 - 1, col + near % 3 - 1]]);
    }
}

/// Adds the transpose, looked up in a table that is passed by value.
#[kernel]
pub fn add_transpose(at: Index<2>, table: [u16; 100], input: View<u8, 2>, out: &mut u32) {
    *out = out.wrapping_add(table[usize::from(input[[at[1], at[0]]])].into());
}

/// Copies and fills that are too long for LLVM to write out.
#[kernel]
pub fn shuffle_records(len: usize, record: &[u32; 70], out: &mut [u32; 70]) {
    *out = *record;
    out[..len].copy_from_slice(&record[70 - len..]);
    out[40..][..len / 3].fill(0x0505_0505);
}

/// Mixes a row of `len` numbers with as many records. Rows start `pitch` apart.
#[kernel]
pub fn mix_row(
    at: Index<1>,
    pitch: usize,
    len: usize,
    rows: &[u32],
    records: &[[u16; 4]],
    out: &mut u32,
) {
    for k in 0..len {
        let [a, b, _, c] = records[k].map(u32::from);
        *out = mix(*out, rows[at[0] * pitch + k]) ^ (a + b * 3 + c * 5);
    }
}

/// Mixes the entries of `table` that the first `len` of `places` name.
#[kernel]
pub fn mix_gathered(places: &[u32], table: &[u32], len: &u32, out: &mut u32) {
    let mut digest = 0;
    for &place in &places[..*len as usize] {
        digest = mix(digest, table[place as usize]);
    }
    *out = digest;
}

/// The same through signed places, as a port of C++ has.
#[kernel]
pub fn mix_signed_places(places: &[i32], table: &[u32], out: &mut u32) {
    *out = places.iter().fold(0, |digest, &place| mix(digest, table[place as usize]));
}

/// Counts the steps, up to 150, in which Collatz's sequence comes to 1.
#[kernel]
pub fn count_steps(x: &mut u32) {
    let mut steps = 0;
    while steps < 150 && *x > 1 {
        *x = if *x & 1 == 0 { *x / 2 } else { x.wrapping_mul(3).wrapping_add(1) };
        steps += 1;
    }
    *x = steps;
}

/// Mixes each of 24 numbers with its neighbour, in ever shorter passes.
#[kernel]
pub fn mix_triangle(numbers: &[u32; 24], out: &mut u32) {
    let mut numbers = *numbers;
    for len in (1..24).rev() {
        for at in 0..len {
            numbers[at] = mix(numbers[at], numbers[at + 1] >> 3);
        }
    }
    *out = numbers[0];
}

/// Too long for the build to keep a loop with eight copies of it.
#[kernel]
pub fn very_long(x: &mut u32) {
    let mut rounds = [*x; 120];
    for at in 1..120 {
        let stir = |x: u32, by: u32| mix(x ^ x >> by, at as u32);
        rounds[at] = stir(stir(stir(stir(rounds[at - 1], 3), 5), 7), 11) ^ rounds[at / 2];
    }
    *x = rounds[119];
}
