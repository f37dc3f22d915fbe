//! Times one row: ours as first chosen, as tuned and as swept, and each peer.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use gridstride::{Device, GpuPlan};
use serde::{Deserialize, Serialize};

use crate::Regime;
use crate::case::{Action, Case, Shape};
use crate::peers::{Method, Peers};
use crate::rows::Row;

const BATCHES: usize = 7;
/// Long enough that the wait at its end is under half a percent of it.
const BATCH_MICROS: f64 = 4000.0;
/// Ten times the H100's L2 cache.
const COLD_BYTES: usize = 512 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Measured {
    pub kernel: String,
    pub n: usize,
    pub regime: Regime,
    pub is_headline: bool,
    /// Microseconds a launch, by contender.
    pub micros: BTreeMap<String, f64>,
    pub shapes: BTreeMap<String, String>,
    pub timed_launches: u32,
    /// Every swept shape, with a rough time.
    pub sweep: Vec<(String, f64)>,
}

#[derive(Clone, Copy)]
enum Contender {
    Ours(Option<Shape>),
    Peer(Method),
}

struct Bench<'a> {
    device: &'a Device,
    peers: &'a Peers,
    row: &'a Row,
    case: Box<dyn Case>,
    next_set: usize,
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn describe(Shape { variant, block, grid }: Shape) -> String {
    format!("{variant} {grid}×{block}")
}

impl Bench<'_> {
    /// Microseconds a launch, back to back; `None` if there is no such peer.
    fn batch(&mut self, contender: Contender, launches: usize) -> Result<Option<f64>> {
        let sets = self.next_set..self.next_set + launches;
        self.next_set = sets.end;
        let started = Instant::now();
        let exists = match contender {
            Contender::Ours(shape) => {
                sets.into_iter()
                    .try_for_each(|set| self.case.act(&mut Action::Launch(shape), set))?;
                self.device.synchronize().map(|()| true)?
            }
            // SAFETY: the row's recipe matches its peer, and every batch ends with a wait.
            Contender::Peer(method) => unsafe {
                self.peers.run(
                    self.row.kernel,
                    method,
                    self.row.n,
                    self.case.placement(),
                    sets.start,
                    launches,
                )?
            },
        };
        Ok(exists.then(|| started.elapsed().as_secs_f64() * 1e6 / launches as f64))
    }

    /// Launches once on fresh data and checks the result. `false` if there is no such peer.
    fn check(&mut self, name: &str, contender: Contender) -> Result<bool> {
        self.case.reset()?;
        self.next_set = 0;
        let exists = self.batch(contender, 1)?.is_some();
        if exists && !matches!(contender, Contender::Peer(Method::Copy)) {
            self.case.check(&format!("{name} on {} of {}", self.row.kernel, self.row.n))?;
        }
        Ok(exists)
    }

    /// Launches until tuning ends. Even a pinned shape may have a block's width left to tune.
    fn settle(&mut self, shape: Option<Shape>) -> Result<Vec<GpuPlan>> {
        for _ in 0..64 {
            if self.plans(shape)?.iter().all(|plan| plan.is_settled) {
                break;
            }
            self.batch(Contender::Ours(shape), 8)?;
        }
        self.plans(shape)
    }

    /// How many launches fill a batch, once no trial is among them.
    fn launches_in(&mut self, micros: f64, contender: Contender) -> Result<usize> {
        if let Contender::Ours(shape) = contender {
            self.settle(shape)?;
        }
        let rough = self.batch(contender, 2)?.unwrap_or(micros);
        // A short batch is mostly its wait, so measure again.
        let rough = if rough < 50.0 { self.batch(contender, 20)?.unwrap_or(rough) } else { rough };
        Ok(((micros / rough) as usize).max(2).next_multiple_of(2))
    }

    fn plans(&mut self, shape: Option<Shape>) -> Result<Vec<GpuPlan>> {
        let mut action = Action::Explain(shape, Vec::new());
        self.case.act(&mut action, 0)?;
        let Action::Explain(_, plans) = action else { unreachable!("an action keeps its kind") };
        Ok(plans)
    }

    /// Every variant, block and grid, with its rough time, fastest first.
    fn sweep(&mut self, first: &GpuPlan) -> Result<Vec<(Shape, f64)>> {
        let mut times = Vec::new();
        for (&variant, block) in first
            .variants
            .iter()
            .flat_map(|variant| [64, 128, 256, 512, 1024].map(|block| (variant, block)))
        {
            // Such a block may need more registers than there are.
            let Ok(plans) = self.plans(Some(Shape { variant, block, grid: u32::MAX })) else {
                continue;
            };
            let (full, wave) = (plans[0].grid, plans[0].occupancy.resident_blocks);
            for grid in [wave / 2, wave, 4 * wave, 16 * wave]
                .into_iter()
                .filter(|&grid| grid < full)
                .chain([full])
            {
                let shape = Shape { variant, block, grid };
                let best = times.iter().map(|(_, micros)| *micros).fold(f64::INFINITY, f64::min);
                let mut micros = self.batch(Contender::Ours(Some(shape)), 1)?.unwrap_or_default();
                if micros < 1.5 * best + 20.0 {
                    let launches =
                        self.launches_in(BATCH_MICROS / 6.0, Contender::Ours(Some(shape)))?;
                    micros =
                        self.batch(Contender::Ours(Some(shape)), launches)?.unwrap_or_default();
                }
                times.push((shape, micros));
            }
        }
        times.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(times)
    }

    /// Each contender's median batch. They take turns, so that drift falls on all alike.
    fn race(&mut self, contenders: &[Contender]) -> Result<Vec<f64>> {
        let launches: Vec<_> = contenders
            .iter()
            .map(|&contender| self.launches_in(BATCH_MICROS, contender))
            .collect::<Result<_>>()?;
        let mut times = vec![Vec::new(); contenders.len()];
        for round in 0..BATCHES {
            for turn in (0..contenders.len()).map(|turn| (turn + round) % contenders.len()) {
                // What ran just before leaves the GPU's clocks and the host's caches in its own state.
                self.batch(contenders[turn], 2)?;
                self.case.reset()?;
                times[turn].extend(self.batch(contenders[turn], launches[turn])?);
            }
        }
        Ok(times.into_iter().map(median).collect())
    }
}

/// The row's kernels must not have been launched at this size, in this process or with its cache.
pub fn row(device: &Device, peers: &Peers, row: &Row, regime: Regime) -> Result<Measured> {
    let case = (row.load)(device, if regime == Regime::Cold { COLD_BYTES } else { 0 })?;
    let mut bench = Bench { device, peers, row, case, next_set: 0 };
    let modelled = bench.plans(None)?;
    let (mut contenders, mut shapes, mut sweep) =
        (vec![("tuned", Contender::Ours(None))], BTreeMap::new(), Vec::new());

    // One shape can be pinned only on a row of one launch.
    let single = if let [first] = &modelled[..] { Some(first) } else { None };
    if let Some(first) = single {
        bench.check("the first choice", Contender::Ours(Some(Shape::of(first))))?;
    }
    bench.case.reset()?;
    let first_hundred = bench.batch(Contender::Ours(None), 100)?.unwrap_or_default();
    let tuned = bench.settle(None)?;
    bench.check("the tuned choice", Contender::Ours(None))?;

    if let Some(first) = single {
        let swept = bench.sweep(first)?;
        let finalists: Vec<_> = swept.iter().take(4).map(|&(shape, _)| shape).collect();
        let times = bench.race(
            &finalists.iter().map(|&shape| Contender::Ours(Some(shape))).collect::<Vec<_>>(),
        )?;
        let (best, _) = finalists
            .into_iter()
            .zip(times)
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .expect("the first choice was swept");
        bench.check("the sweep's best", Contender::Ours(Some(best)))?;
        contenders.extend([
            ("first", Contender::Ours(Some(Shape::of(first)))),
            ("sweep", Contender::Ours(Some(best))),
        ]);
        shapes.extend(
            [("first", Shape::of(first)), ("tuned", Shape::of(&tuned[0])), ("sweep", best)]
                .map(|(name, shape)| (name.into(), describe(shape))),
        );
        sweep = swept.into_iter().map(|(shape, micros)| (describe(shape), micros)).collect();
    }
    for (name, method) in
        [("cub", Method::Cub), ("256", Method::OneThreadAnItem), ("occupancy", Method::Occupancy)]
    {
        if bench.check(name, Contender::Peer(method))? {
            contenders.push((name, Contender::Peer(method)));
        }
    }

    let (names, contenders): (Vec<_>, Vec<_>) = contenders.into_iter().unzip();
    let mut micros: BTreeMap<String, f64> =
        names.into_iter().map(String::from).zip(bench.race(&contenders)?).collect();
    micros.insert("first 100".into(), first_hundred);
    let placement = bench.case.placement();
    if placement.x_bytes == placement.y_bytes {
        micros.insert("copy".into(), bench.race(&[Contender::Peer(Method::Copy)])?[0]);
    }
    let timed_launches = tuned.iter().map(|plan| plan.measured_launches).max().unwrap_or(0);
    Ok(Measured {
        kernel: row.kernel.into(),
        n: row.n,
        regime,
        is_headline: row.is_headline,
        micros,
        shapes,
        timed_launches,
        sweep,
    })
}
