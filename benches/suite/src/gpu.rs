//! Checks and times one row on a GPU, beside its peer.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gridstride::{Device, GpuPlan};
use gridstride_harness::{CHOICES, micros_of, race};

use crate::Options;
use crate::arrays::Array;
use crate::case::{Case, variants};
use crate::launcher::Pins;
use crate::outcome::{Outcome, Peer, Swept};
use crate::peers::{Build, Peers};
use crate::rows::{Group, Row, Tag};

/// Long enough that the wait at its end is about half a percent of it.
const BATCH_MICROS: f64 = 2000.0;
const LONGEST_TUNING: Duration = Duration::from_secs(1);
const SWEPT_BLOCKS: [u32; 5] = [64, 128, 256, 512, 1024];
/// How much looser the checks are where either side approximates: the hardware's `tanh` has 11 good bits.
const FAST_SLACK: f64 = 50.0;

#[derive(Clone, Copy)]
enum Contender<'a> {
    Ours(&'a [Pins]),
    Peer(Build, i32),
}

struct Bench<'a> {
    peers: &'a Peers,
    case: Case,
    /// The outputs after one launch of the peer with nvcc's defaults, each with its place in the case.
    expected: Vec<(usize, Array)>,
    outcome: &'a mut Outcome,
}

fn describe(plans: &[GpuPlan]) -> String {
    let one = |plan: &GpuPlan| {
        let across = plan.width.map(|width| format!("/{width}")).unwrap_or_default();
        format!("{} {}×{}{across}", plan.variant, plan.grid, plan.block)
    };
    plans.iter().map(one).collect::<Vec<_>>().join(", ")
}

fn most(plans: &[GpuPlan], of: fn(&GpuPlan) -> u32) -> u32 {
    plans.iter().map(of).max().unwrap_or(0)
}

fn is_settled(plans: &[GpuPlan]) -> bool {
    plans.iter().all(|plan| plan.is_settled)
}

impl Bench<'_> {
    fn fill(&mut self, is_wanted: fn(&Array) -> bool) -> Result<()> {
        let mut arrays = self.case.arrays.iter_mut().zip(1..).filter(|(array, _)| is_wanted(array));
        arrays.try_for_each(|(array, seed)| self.peers.fill(array, seed))
    }

    /// Fills the arrays and launches the peer once. Its outputs are kept, and `spare`'s take their place.
    fn prepare(&mut self, spare: Case) -> Result<()> {
        self.fill(|_| true)?;
        let mut choices = 0..CHOICES;
        loop {
            let choice = choices.next().context("the peer cannot run")?;
            if self.peers.run(&mut self.case, Build::Default, choice, 1)?.is_some() {
                break;
            }
        }
        for (at, array) in spare.arrays.into_iter().enumerate().filter(|(_, array)| array.is_output)
        {
            self.expected.push((at, std::mem::replace(&mut self.case.arrays[at], array)));
        }
        self.fill(|array| array.is_output)
    }

    fn run(&mut self, contender: Contender, launches: usize) -> Result<()> {
        match contender {
            Contender::Ours(pins) => self.case.launch(pins, launches),
            Contender::Peer(build, choice) => {
                let label = self.peers.run(&mut self.case, build, choice, launches)?;
                label.map(drop).context("the peer lacks a choice that it had")
            }
        }
    }

    fn time(&mut self, contender: Contender, launches: usize) -> Result<f64> {
        Ok(micros_of(|| self.run(contender, launches))? / launches as f64)
    }

    /// Launches once on fresh data. A wrong result is noted, and the row is still timed.
    fn check(&mut self, who: &str, contender: Contender) -> Result<()> {
        self.fill(|array| array.is_output)?;
        match contender {
            Contender::Ours(pins) => self.case.launch_for_check(pins),
            Contender::Peer(..) => self.run(contender, 1),
        }
        .with_context(|| who.to_owned())?;
        let slack = if self.case.row.group == Group::Fast { FAST_SLACK } else { 1.0 };
        for (at, expected) in &self.expected {
            if let Err(error) = self.peers.compare(&self.case.arrays[*at], expected, slack) {
                self.outcome.problems.push(format!("{who}: {error:#}"));
            }
        }
        Ok(())
    }

    /// Times the first launches as a program would make them, and gives the tuned plans.
    fn tune(&mut self) -> Result<Vec<GpuPlan>> {
        let first = self.time(Contender::Ours(&[]), 1)?;
        let others = self.time(Contender::Ours(&[]), 99)?;
        self.outcome.first_launch = Some(first);
        self.outcome.first_hundred = Some((first + 99.0 * others) / 100.0);
        let plans = self.settle(&[])?;
        self.outcome.is_settled = is_settled(&plans);
        Ok(plans)
    }

    /// Launches until tuning ends. Even a pinned choice may have a block's width left to tune.
    fn settle(&mut self, pins: &[Pins]) -> Result<Vec<GpuPlan>> {
        let started = Instant::now();
        loop {
            let plans = self.case.plans(pins)?;
            if is_settled(&plans) || started.elapsed() > LONGEST_TUNING {
                return Ok(plans);
            }
            self.case.launch(pins, 8)?;
        }
    }

    /// A build's two best choices by rough times, which are too noisy to pick one.
    fn finalists(&mut self, build: Build) -> Result<Vec<(Build, i32, String)>> {
        let (mut times, mut best) = (Vec::new(), f64::INFINITY);
        for choice in 0..CHOICES {
            // The first launch may load the code.
            let label = self.peers.run(&mut self.case, build, choice, 1).unwrap_or_else(|error| {
                self.outcome
                    .problems
                    .push(format!("the {build:?} peer's choice {choice}: {error:#}"));
                None
            });
            let Some(label) = label else { continue };
            let micros = self.time(Contender::Peer(build, choice), 2)?;
            best = best.min(micros);
            times.push((micros, (build, choice, label)));
        }
        if times.is_empty() {
            bail!("the {build:?} build of the peer cannot run");
        }
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let close = times.into_iter().take(2).filter(|(micros, _)| *micros < 1.2 * best);
        Ok(close.map(|(_, finalist)| finalist).collect())
    }

    /// Checks each variant once, and times it with each block and the grid that the model gives that.
    fn sweep(&mut self, tuned: &[GpuPlan]) -> Result<()> {
        for (variant, free) in variants(tuned) {
            let mut swept = Swept { variant: variant.to_string(), ..Swept::default() };
            for block in SWEPT_BLOCKS {
                let with_block = |(pins, plan): (&Pins, &GpuPlan)| match pins.variant {
                    Some(_) => Pins { block: Some(block), ..*pins },
                    None => Pins::of(plan),
                };
                let pins: Vec<_> = free.iter().zip(tuned).map(with_block).collect();
                // Such a block may need more registers or shared memory than there are.
                let Ok(plans) = self.case.plans(&pins) else { continue };
                let pins: Vec<_> = plans.iter().map(Pins::of).collect();
                if swept.micros.is_empty() {
                    self.check(&format!("the variant {variant}"), Contender::Ours(&pins))?;
                    swept.registers = most(&plans, |plan| plan.resources.registers);
                    swept.local_bytes = most(&plans, |plan| plan.local_bytes);
                }
                let mut micros = self.time(Contender::Ours(&pins), 1)?;
                if micros < 1.5 * self.outcome.ours.unwrap_or(0.0) + 20.0 {
                    self.settle(&pins)?;
                    micros =
                        self.time(Contender::Ours(&pins), if micros < 400.0 { 4 } else { 2 })?;
                }
                swept.micros.push((block, micros));
            }
            self.outcome.sweep.push(swept);
        }
        Ok(())
    }

    fn measure(&mut self, options: &Options) -> Result<()> {
        let first = self.case.plans(&[])?;
        let tuned = self.tune()?;
        self.outcome.first_choice = describe(&first);
        self.outcome.tuned_choice = describe(&tuned);
        self.outcome.registers = most(&tuned, |plan| plan.resources.registers);
        self.outcome.local_bytes = most(&tuned, |plan| plan.local_bytes);

        let mut contenders = vec![Contender::Ours(&[])];
        self.check("the tuned choice", contenders[0])?;
        let first_pins: Vec<_> = first.iter().map(Pins::of).collect();
        if self.outcome.first_choice != self.outcome.tuned_choice {
            contenders.push(Contender::Ours(&first_pins));
            self.check("the first choice", contenders[1])?;
            self.settle(&first_pins)?;
        }
        let ours = contenders.len();

        let row = self.case.row;
        let build = if row.group == Group::Fast { Build::Fast } else { Build::Default };
        let mut finalists = self.finalists(build)?;
        if row.group == Group::Loops && row.tags.contains(&Tag::MultiplyAdds) {
            finalists.extend(self.finalists(Build::Unfused)?);
        }
        for &(build, choice, ref label) in &finalists {
            contenders.push(Contender::Peer(build, choice));
            self.check(&format!("the {build:?} peer at {label}"), Contender::Peer(build, choice))?;
        }

        let run = |turn: usize, launches| self.run(contenders[turn], launches);
        let times = race(contenders.len(), options.rounds.get(), BATCH_MICROS, run)?;
        let best_of = |wanted: Build| {
            let timed = finalists.iter().zip(&times[ours..]);
            timed
                .filter(|((build, ..), _)| *build == wanted)
                .map(|((.., label), &micros)| Peer { micros, choice: label.clone() })
                .min_by(|a, b| a.micros.total_cmp(&b.micros))
        };
        (self.outcome.ours, self.outcome.first) = (Some(times[0]), Some(times[ours - 1]));
        (self.outcome.peer, self.outcome.unfused) = (best_of(build), best_of(Build::Unfused));
        if options.sweep { self.sweep(&tuned) } else { Ok(()) }
    }
}

/// The row's kernels must not have been launched at this size, in this process or with its cache.
pub fn measure(device: &Device, peers: &Peers, row: Row, options: &Options) -> Outcome {
    Outcome::of(row, |outcome| {
        let case = Case::new(device, row, options.gpu_size())?;
        outcome.sizes.clone_from(&case.sizes);
        let mut bench = Bench { peers, case, expected: Vec::new(), outcome };
        bench.prepare(Case::new(device, row, options.gpu_size())?)?;
        bench.measure(options)
    })
}
