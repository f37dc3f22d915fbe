//! One row's data, and the ways to launch its kernel on it.

use anyhow::{Result, ensure};
use gridstride::{
    Buffer, Device, Element, GpuPlan, Launch, LaunchRange, Slice, SliceMut, Variant, explain,
    launch_auto,
};
use gridstride_kernels::{Point, inputs};
use rayon::prelude::*;

use crate::peers::Placement;

/// A pinned launch shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub variant: Variant,
    pub block: u32,
    pub grid: u32,
}

impl Shape {
    pub fn of(plan: &GpuPlan) -> Self {
        Self { variant: plan.variant, block: plan.block, grid: plan.grid }
    }
}

/// What to do with each launch of a row.
pub enum Action {
    Launch(Option<Shape>),
    /// Collects a plan for each launch.
    Explain(Option<Shape>, Vec<GpuPlan>),
}

impl Action {
    pub fn on(&mut self, launch: Launch<'_>, range: impl LaunchRange) -> gridstride::Result<()> {
        let launch = match *self {
            Self::Launch(Some(shape)) | Self::Explain(Some(shape), _) => {
                launch.variant(shape.variant).block(shape.block).grid(shape.grid)
            }
            _ => launch,
        };
        match self {
            Self::Launch(_) => launch_auto(launch, range),
            Self::Explain(_, plans) => {
                explain(launch, range).map(|explanation| plans.extend(explanation.gpu))
            }
        }
    }
}

/// An element that can be made at random and compared.
pub trait Sample: Element {
    fn randomise(data: &mut Buffer<Self>, seed: u64) -> gridstride::Result<()>;
    fn is_near(self, expected: Self) -> bool;
}

/// Entries in the gather's table.
pub const TABLE: usize = 1 << 24;

macro_rules! samples {
    ($($element:ty: |$seed:ident, $data:ident| $make:expr, |$a:ident, $b:ident| $near:expr;)*) => {$(
        impl Sample for $element {
            fn randomise($data: &mut Buffer<Self>, $seed: u64) -> gridstride::Result<()> {
                let len = $data.len();
                launch_auto($make, len)
            }

            fn is_near(self, $b: Self) -> bool {
                let $a = self;
                $near
            }
        }
    )*};
}

// The C++ peers fuse multiply-adds, and sum in another order.
samples! {
    f32: |seed, data| inputs::uniform(seed, data), |a, b| (a - b).abs() <= 1e-5 * b.abs();
    f64: |seed, data| inputs::uniform(seed, data), |a, b| (a - b).abs() <= 1e-14 * b.abs();
    u8: |seed, data| inputs::bytes(seed, data), |a, b| a == b;
    u32: |seed, data| inputs::indices(seed, TABLE, data), |a, b| a == b;
    Point: |seed, data| inputs::points(seed, data), |a, b| a.x.is_near(b.x) && a.y.is_near(b.y) && a.z.is_near(b.z);
}

/// One set of a row's data.
pub struct Set<'a, X, Y> {
    pub n: usize,
    pub x: Slice<'a, X>,
    pub y: SliceMut<'a, Y>,
    pub table: &'a Buffer<f32>,
}

pub type Script<X, Y> = fn(&mut Action, Set<'_, X, Y>) -> gridstride::Result<()>;

/// A row's sizes and kernel, on any device.
#[derive(Clone, Copy)]
pub struct Recipe<X, Y> {
    pub n: usize,
    pub x_len: usize,
    pub y_len: usize,
    pub table_len: usize,
    /// `y` starts as zeros, since a peer overwrites what we add to.
    pub zeroed: bool,
    /// The share of elements that may differ, for a kernel in which rounding changes the path taken.
    pub may_differ: f64,
    pub script: Script<X, Y>,
}

pub trait Case {
    fn placement(&self) -> Placement;
    /// Gives `y` its first values again.
    fn reset(&mut self) -> Result<()>;
    fn act(&mut self, action: &mut Action, set: usize) -> Result<()>;
    /// Checks the first set, after one launch on fresh data, against the CPU back end's result.
    fn check(&mut self, who: &str) -> Result<()>;
}

pub struct Loaded<X, Y> {
    recipe: Recipe<X, Y>,
    sets: usize,
    x: Buffer<X>,
    y: Buffer<Y>,
    fresh_y: Buffer<Y>,
    table: Buffer<f32>,
    expected: Vec<Y>,
    found: Vec<Y>,
}

fn random<T: Sample>(device: &Device, len: usize, seed: u64) -> Result<Buffer<T>> {
    let mut data = device.zeros(len)?;
    T::randomise(&mut data, seed)?;
    Ok(data)
}

impl<X: Sample, Y: Sample> Recipe<X, Y> {
    /// Makes enough sets to take `least_bytes`, and two at least unless that is 0.
    pub fn load(self, device: &Device, least_bytes: usize) -> Result<Loaded<X, Y>> {
        let set_bytes = self.x_len * size_of::<X>() + self.y_len * size_of::<Y>();
        let sets = if least_bytes == 0 { 1 } else { least_bytes.div_ceil(set_bytes).max(2) };
        let mut loaded = self.generate(device, sets)?;
        let mut on_cpu = self.generate(&Device::cpu(), 1)?;
        on_cpu.reset()?;
        on_cpu.act(&mut Action::Launch(None), 0)?;
        loaded.expected = vec![Y::zeroed(); self.y_len];
        on_cpu.y.copy_to(&mut loaded.expected)?;
        Ok(loaded)
    }

    fn generate(self, device: &Device, sets: usize) -> Result<Loaded<X, Y>> {
        Ok(Loaded {
            recipe: self,
            sets,
            x: random(device, sets * self.x_len, 1)?,
            y: device.zeros(sets * self.y_len)?,
            fresh_y: if self.zeroed {
                device.zeros(sets * self.y_len)?
            } else {
                random(device, sets * self.y_len, 2)?
            },
            table: random(device, self.table_len, 3)?,
            expected: Vec::new(),
            found: bytemuck::zeroed_vec(self.y_len),
        })
    }
}

impl<X: Sample, Y: Sample> Case for Loaded<X, Y> {
    fn placement(&self) -> Placement {
        Placement {
            x: self.x.address(),
            y: self.y.address(),
            table: self.table.address(),
            x_bytes: self.recipe.x_len * size_of::<X>(),
            y_bytes: self.recipe.y_len * size_of::<Y>(),
            sets: self.sets,
        }
    }

    fn reset(&mut self) -> Result<()> {
        self.y.copy_from(&self.fresh_y)?;
        Ok(self.y.device().synchronize()?)
    }

    fn act(&mut self, action: &mut Action, set: usize) -> Result<()> {
        let Recipe { n, x_len, y_len, script, .. } = self.recipe;
        let part = |len: usize| set % self.sets * len..(set % self.sets + 1) * len;
        Ok(script(
            action,
            Set {
                n,
                x: self.x.slice(part(x_len)),
                y: self.y.slice_mut(part(y_len)),
                table: &self.table,
            },
        )?)
    }

    fn check(&mut self, who: &str) -> Result<()> {
        self.y.slice(..self.found.len()).copy_to(&mut self.found)?;
        let wrong = self
            .found
            .par_iter()
            .zip(&self.expected)
            .filter(|(found, expected)| !found.is_near(**expected))
            .count();
        ensure!(
            wrong as f64 <= self.recipe.may_differ * self.found.len() as f64,
            "{who}: {wrong} of {} results are wrong",
            self.found.len()
        );
        Ok(())
    }
}
