//! Some of RAJAPerf's Apps group.

use gridstride::View;
use rayon::prelude::*;

use super::by_hand::{all_cells, items};
use super::{Row, harmonic};
use crate::arrays::{random, uniform};
use crate::kernels::apps::*;

const GROUPS: usize = 32;
const MOMENTS: usize = 25;
const DIRECTIONS: usize = 64;
const D: usize = DOFS;
const Q: usize = POINTS;

fn tile<const K: usize, const J: usize, const I: usize>(
    terms: usize,
    term: impl Fn(usize, usize, usize, usize) -> f64,
) -> [[[f64; I]; J]; K] {
    use std::array::from_fn;
    from_fn(|k| from_fn(|j| from_fn(|i| (0..terms).map(|t| term(k, j, i, t)).sum())))
}

fn mass_by_hand(basis: &[f64], weights: &[f64], x: &[f64], y: &mut [f64]) {
    let t = tile::<D, D, Q>(D, |k, j, i, d| basis[i * D + d] * x[(k * D + j) * D + d]);
    let t = tile::<D, Q, Q>(D, |k, j, i, d| basis[j * D + d] * t[k][d][i]);
    let mut t = tile::<Q, Q, Q>(D, |k, j, i, d| basis[k * D + d] * t[d][j][i]);
    t.as_flattened_mut().as_flattened_mut().iter_mut().zip(weights).for_each(|(t, w)| *t *= w);
    let t = tile::<D, Q, Q>(Q, |k, j, i, q| basis[q * D + k] * t[q][j][i]);
    let t = tile::<D, D, Q>(Q, |k, j, i, q| basis[q * D + j] * t[k][q][i]);
    let t = tile::<D, D, D>(Q, |k, j, i, q| basis[q * D + i] * t[k][j][q]);
    y.iter_mut().zip(t.as_flattened().as_flattened()).for_each(|(y, t)| *y += t);
}

pub fn rows() -> Vec<Row> {
    vec![
        row! {
            "fir", n = [1 << 25, 1 << 20, 301];
            reads { input: f64 = random(n + 15); }
            writes { out: f64 = random(n); }
            ours(go) { go.on(fir(harmonic(), input, out), n) }
            by_hand {
                let taps = harmonic();
                items(out, 0..n, |at, out| fir::body(at, taps, input, out));
            }
        },
        row! {
            "pressure", n = [1 << 24, 1 << 20, 301];
            reads { compression, e, v: f64 = random(n); }
            writes { bulk, p: f64 = random(n); }
            ours(go) {
                go.on(pressure_bulk(0.5, compression, bulk), n)?;
                go.on(pressure(0.1, 0.05, 0.9, bulk, e, v, p), n)
            }
            by_hand {
                (compression, &mut *bulk).into_par_iter().for_each(|(c, bulk)| pressure_bulk::body(0.5, c, bulk));
                (&*bulk, e, v, p).into_par_iter().for_each(|(b, e, v, p)| pressure::body(0.1, 0.05, 0.9, b, e, v, p));
            }
        },
        row! {
            "energy", n = [1 << 23, 1 << 19, 301];
            reads {
                e_old: f64 = random(n);
                dv: f64 = uniform(n, -0.5..0.5);
                p_old, q_old, work, compression, bulk, p_half, linear, quadratic: f64 = random(n);
            }
            writes { e, q: f64 = random(n); }
            ours(go) {
                go.on(energy_half_step(e_old, dv, p_old, q_old, work, e), n)?;
                go.on(energy_viscosity(1.5, dv, compression, e, bulk, p_half, linear, quadratic, q), n)?;
                go.on(energy_full_step(0.1, dv, p_old, q_old, p_half, q, work, e), n)
            }
            by_hand {
                (e_old, dv, p_old, q_old, work, &mut *e)
                    .into_par_iter()
                    .for_each(|(old, dv, p, q, work, e)| energy_half_step::body(old, dv, p, q, work, e));
                (dv, compression, &*e, bulk, p_half, linear, quadratic, &mut *q)
                    .into_par_iter()
                    .for_each(|(dv, c, e, b, p, l, s, q)| energy_viscosity::body(1.5, dv, c, e, b, p, l, s, q));
                (dv, p_old, q_old, p_half, &*q, work, e)
                    .into_par_iter()
                    .for_each(|(dv, p0, q0, p, q, work, e)| energy_full_step::body(0.1, dv, p0, q0, p, q, work, e));
            }
        },
        row! {
            "del_dot_vec_2d", n = [4000, 1000, 37];
            reads { x, y, vx, vy: f64 = random((n + 1) * (n + 1)); }
            // Some zones of a random mesh have almost no area, which magnifies rounding.
            writes { out: f64 = random(n * n).within(1e-6, 1e-6); }
            ours(go) {
                let nodes = [n + 1; 2];
                go.on(del_dot_vec_2d(x.view(nodes)?, y.view(nodes)?, vx.view(nodes)?, vy.view(nodes)?, out), [n, n])
            }
            by_hand {
                let [x, y, vx, vy] = [x, y, vx, vy].map(|field| View::new(field, [n + 1; 2]));
                all_cells(out, [n, n], |at, out| del_dot_vec_2d::body(at, x, y, vx, vy, out));
            }
        },
        row! {
            "ltimes", n = [2000, 200, 3];
            reads { ell: f64 = random(MOMENTS * DIRECTIONS); psi: f64 = random(n * GROUPS * DIRECTIONS); }
            writes { phi: f64 = random(n * GROUPS * MOMENTS); }
            ours(go) {
                let (ell, psi) = (ell.view([MOMENTS, DIRECTIONS])?, psi.view([n, GROUPS, DIRECTIONS])?);
                go.on(ltimes(ell, psi, phi), [n, GROUPS, MOMENTS])
            }
            by_hand {
                let (ell, psi) = (View::new(ell, [MOMENTS, DIRECTIONS]), View::new(psi, [n, GROUPS, DIRECTIONS]));
                all_cells(phi, [n, GROUPS, MOMENTS], |at, phi| ltimes::body(at, ell, psi, phi));
            }
        },
        row! {
            "vol3d", n = [256, 80, 7];
            reads { x, y, z: f64 = random((n + 1).pow(3)); }
            writes { out: f64 = random(n * n * n); }
            ours(go) { go.on(vol3d(x.view([n + 1; 3])?, y.view([n + 1; 3])?, z.view([n + 1; 3])?, out), [n; 3]) }
            by_hand {
                let [x, y, z] = [x, y, z].map(|field| View::new(field, [n + 1; 3]));
                all_cells(out, [n; 3], |at, out| vol3d::body(at, x, y, z, out));
            }
        },
        row! {
            "mass3dpa", n = [1 << 17, 1 << 12, 5];
            reads { basis: f64 = random(Q * D); weights: f64 = random(n * Q.pow(3)); x: f64 = random(n * D.pow(3)); }
            writes { y: f64 = random(n * D.pow(3)); }
            ours(go) {
                let (basis, weights, x) = (basis.view([Q, D])?, weights.view([n, Q.pow(3)])?, x.view([n, D.pow(3)])?);
                go.on(mass3dpa(basis, weights, x, &mut y.chunks_mut(D.pow(3))?), n)
            }
            by_hand {
                (weights.par_chunks(Q.pow(3)), x.par_chunks(D.pow(3)), y.par_chunks_mut(D.pow(3)))
                    .into_par_iter()
                    .for_each(|(weights, x, y)| mass_by_hand(basis, weights, x, y));
            }
        },
    ]
}
