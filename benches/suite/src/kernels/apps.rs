//! Loops of RAJAPerf's Apps group.

use gridstride::prelude::*;

#[kernel]
pub fn fir(at: Index<1>, taps: [f64; 16], input: &[f64], out: &mut f64) {
    *out = taps.iter().zip(&input[at[0]..]).map(|(tap, x)| tap * x).sum();
}

#[kernel]
pub fn pressure_bulk(cls: f64, compression: &f64, bulk: &mut f64) {
    *bulk = cls * (compression + 1.0);
}

#[kernel]
pub fn pressure(cut: f64, least: f64, most_volume: f64, bulk: &f64, e: &f64, v: &f64, p: &mut f64) {
    *p = bulk * e;
    if p.abs() < cut || *v >= most_volume {
        *p = 0.0;
    }
    if *p < least {
        *p = least;
    }
}

#[kernel]
pub fn energy_half_step(e_old: &f64, dv: &f64, p_old: &f64, q_old: &f64, work: &f64, e: &mut f64) {
    *e = e_old - 0.5 * dv * (p_old + q_old) + 0.5 * work;
}

#[kernel]
pub fn energy_viscosity(
    density: f64,
    dv: &f64,
    compression: &f64,
    e: &f64,
    bulk: &f64,
    p_half: &f64,
    linear: &f64,
    quadratic: &f64,
    q: &mut f64,
) {
    if *dv > 0.0 {
        *q = 0.0;
    } else {
        let volume = 1.0 / (1.0 + compression);
        let squared = (bulk * e + volume * volume * bulk * p_half) / density;
        let sound = if squared <= 1e-37 { 3e-19 } else { math::sqrt(squared) };
        *q = sound * linear + quadratic;
    }
}

#[kernel]
pub fn energy_full_step(
    least: f64,
    dv: &f64,
    p_old: &f64,
    q_old: &f64,
    p_half: &f64,
    q: &f64,
    work: &f64,
    e: &mut f64,
) {
    *e += 0.5 * dv * (3.0 * (p_old + q_old) - 4.0 * (p_half + q)) + 0.5 * work;
    *e = e.max(least);
}

/// The divergence of a velocity in each zone of a mesh, in cylindrical coordinates.
#[kernel]
pub fn del_dot_vec_2d(
    at: Index<2>,
    x: View<f64, 2>,
    y: View<f64, 2>,
    vx: View<f64, 2>,
    vy: View<f64, 2>,
    divergence: &mut f64,
) {
    let [j, i] = *at;
    let slopes_and_sum = |f: View<f64, 2>| {
        let (a, b, c, d) = (f[[j, i]], f[[j, i + 1]], f[[j + 1, i]], f[[j + 1, i + 1]]);
        (0.5 * (b + d - a - c), 0.5 * (c + d - a - b), a + b + c + d)
    };
    let (xi, xj, _) = slopes_and_sum(x);
    let (yi, yj, y_sum) = slopes_and_sum(y);
    let (vxi, vxj, _) = slopes_and_sum(vx);
    let (vyi, vyj, vy_sum) = slopes_and_sum(vy);
    let per_area = 1.0 / (xi * yj - xj * yi + 1e-20);
    *divergence =
        per_area * (vxi * yj - vxj * yi) + per_area * (vyj * xi - vyi * xj) + vy_sum / y_sum;
}

#[kernel]
pub fn ltimes(at: Index<3>, ell: View<f64, 2>, psi: View<f64, 3>, phi: &mut f64) {
    let [zone, group, moment] = *at;
    for direction in 0..ell.shape()[1] {
        *phi += ell[[moment, direction]] * psi[[zone, group, direction]];
    }
}

/// The volume of each hexahedron of a mesh, as three triple products of its diagonals.
#[kernel]
pub fn vol3d(at: Index<3>, x: View<f64, 3>, y: View<f64, 3>, z: View<f64, 3>, volume: &mut f64) {
    let [k, j, i] = *at;
    let corner = |c: usize| {
        let node = [k + c / 4, j + c / 2 % 2, i + c % 2];
        [x[node], y[node], z[node]]
    };
    let edge = |to: usize, from: usize| {
        let (to, from) = (corner(to), corner(from));
        [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
    };
    let triple = |a: [f64; 3], a2: [f64; 3], b: [f64; 3], c: [f64; 3]| {
        (a[0] + a2[0]) * (b[1] * c[2] - b[2] * c[1])
            + (a[1] + a2[1]) * (b[2] * c[0] - b[0] * c[2])
            + (a[2] + a2[2]) * (b[0] * c[1] - b[1] * c[0])
    };
    *volume = (triple(edge(7, 1), edge(6, 0), edge(7, 2), edge(3, 0))
        + triple(edge(7, 2), edge(5, 0), edge(7, 4), edge(6, 0))
        + triple(edge(7, 4), edge(3, 0), edge(7, 1), edge(5, 0)))
        / 12.0;
}

/// Unknowns along an edge of a finite element.
pub const DOFS: usize = 4;
/// Quadrature points along an edge.
pub const POINTS: usize = 5;

/// Applies an element's mass matrix: to the quadrature points an axis at a time, and back.
#[kernel]
pub fn mass3dpa(
    mut team: Team,
    at: Index<1>,
    basis: View<f64, 2>,
    weights: View<f64, 2>,
    x: View<f64, 2>,
    #[shape(DOFS, DOFS, POINTS)] mut ddq: Tile<f64, 3>,
    #[shape(DOFS, POINTS, POINTS)] mut dqq: Tile<f64, 3>,
    #[shape(POINTS, POINTS, POINTS)] mut qqq: Tile<f64, 3>,
    mut y: OutputView<f64>,
) {
    let (x, weights) = (x.row(at[0]), weights.row(at[0]));
    let t = team.fill(&mut ddq, |[k, j, i]| {
        (0..DOFS).map(|d| basis[[i, d]] * x[(k * DOFS + j) * DOFS + d]).sum()
    });
    let t = team.fill(&mut dqq, |[k, j, i]| (0..DOFS).map(|d| basis[[j, d]] * t[[k, d, i]]).sum());
    let t = team.fill(&mut qqq, |[k, j, i]| {
        let value: f64 = (0..DOFS).map(|d| basis[[k, d]] * t[[d, j, i]]).sum();
        value * weights[(k * POINTS + j) * POINTS + i]
    });
    let t =
        team.fill(&mut dqq, |[k, j, i]| (0..POINTS).map(|q| basis[[q, k]] * t[[q, j, i]]).sum());
    let t =
        team.fill(&mut ddq, |[k, j, i]| (0..POINTS).map(|q| basis[[q, j]] * t[[k, q, i]]).sum());
    team.write_each(&mut y, |[dof], y| {
        let (k, j, i) = (dof / (DOFS * DOFS), dof / DOFS % DOFS, dof % DOFS);
        *y += (0..POINTS).map(|q| basis[[q, i]] * t[[k, j, q]]).sum::<f64>();
    });
}
