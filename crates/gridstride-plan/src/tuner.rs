//! Decides which choice each launch runs, from the times of earlier launches.
//!
//! The *holder* is the best choice so far. Each *challenger* runs next to it in time, in random
//! order, so that drift and periodic patterns in the caller's work cancel. This file hands out
//! those pairs and collects their times; `standings` says what the times mean, and `progress` is
//! the part that outlives the process.

mod progress;
mod standings;

use serde::{Deserialize, Serialize, Serializer};

use crate::Choice;
use progress::{HalfPair, InvalidProgress, Pair, Progress, Timing};
use standings::Standings;

/// Measuring stops after this many launches.
const LAUNCH_BUDGET: u32 = 64;
/// With more candidates, timing each once would use up the budget, and leave none to confirm a winner.
const MAX_CANDIDATES: usize = 20;

/// The search for one kernel's best [`Choice`] at one size class.
///
/// Serialising keeps every recorded result and forgets the launches whose times are not in.
/// Save it after any call of [`record`](Self::record), [`discard`](Self::discard) or
/// [`withdraw`](Self::withdraw), even one that leaves
/// [`measured_launches`](Self::measured_launches) as it was. Deserialising refuses an inconsistent
/// state.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Progress")]
pub struct Tuner {
    progress: Progress,
    standings: Standings,
    pending: Vec<PendingPair>,
    next_pair_id: u64,
    has_launched: bool,
}

/// Names a launch that is to be timed. Give it back once, to [`Tuner::record`],
/// [`Tuner::discard`] or [`Tuner::withdraw`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    /// The id of the launch's pair, and whether it is the `HOLDER` or the `CHALLENGER` in it. A
    /// warm-up has none.
    trial: Option<(u64, usize)>,
    /// Whether it is the first launch since the tuner was made or loaded.
    first_of_run: bool,
}

/// What is known of one candidate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measured {
    /// The candidate.
    pub choice: Choice,
    /// How many of its launches were compared.
    pub samples: u32,
    /// Its typical time in microseconds, scaled to the same work for all candidates.
    pub micros: Option<f32>,
}

/// A pair whose times are not both in yet.
#[derive(Clone, Debug)]
struct PendingPair {
    id: u64,
    /// The holder, then the challenger.
    candidates: [usize; 2],
    sides: [Side; 2],
    /// The sides, in the order in which they are launched.
    order: [usize; 2],
}

const HOLDER: usize = 0;
const CHALLENGER: usize = 1;

/// The state of one of a pair's two launches.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    NotLaunched,
    Running,
    Timed(Timing),
    Discarded,
}

impl Side {
    fn is_pending(self) -> bool {
        matches!(self, Self::NotLaunched | Self::Running)
    }
}

impl Tuner {
    /// Starts a search. The first candidate is the modelled choice and the rest follow in order of
    /// promise; repeats, and any after the twentieth, are dropped.
    ///
    /// # Panics
    /// If there is no candidate.
    pub fn new(candidates: Vec<Choice>, seed: u64) -> Self {
        assert!(!candidates.is_empty(), "a tuner needs at least the modelled choice");
        let mut distinct = Vec::new();
        for choice in candidates {
            if distinct.len() < MAX_CANDIDATES && !distinct.contains(&choice) {
                distinct.push(choice);
            }
        }
        Self::resume(Progress::new(distinct, seed))
    }

    fn resume(mut progress: Progress) -> Self {
        let pending = progress.half_pair.take().map(|half| {
            let mut sides = [Side::NotLaunched; 2];
            sides[if half.timed == half.candidates[HOLDER] { HOLDER } else { CHALLENGER }] =
                Side::Timed(half.time);
            PendingPair { id: 0, order: [HOLDER, CHALLENGER], candidates: half.candidates, sides }
        });
        let standings = Standings::new(&progress);
        let mut tuner = Self {
            progress,
            standings,
            pending: Vec::from_iter(pending),
            next_pair_id: 1,
            has_launched: false,
        };
        tuner.settle_if_done();
        tuner
    }

    /// What the next launch runs, with a ticket if it is to be timed. Does not allocate once
    /// settled.
    ///
    /// Results may arrive any number of launches late: when no trial is useful without them, this
    /// gives the best choice so far and no ticket.
    #[inline]
    pub fn next_launch(&mut self) -> (Choice, Option<Ticket>) {
        if self.progress.settled { (self.best(), None) } else { self.next_trial() }
    }

    fn next_trial(&mut self) -> (Choice, Option<Ticket>) {
        let first_of_run = !std::mem::replace(&mut self.has_launched, true);
        // A process's first launch is cold, so it is only a warm-up. But a program that launches the
        // kernel once each time it runs would then never be tuned, so there it is a trial.
        if first_of_run && !self.progress.single_launch_runs {
            return (self.best(), Some(Ticket { trial: None, first_of_run }));
        }
        if !self.pending.last().is_some_and(|pair| pair.sides.contains(&Side::NotLaunched))
            && let Some(challenger) = self.next_challenger()
        {
            let candidates = [self.progress.best, challenger];
            self.pending.push(PendingPair {
                id: self.next_pair_id,
                order: self.order_for(challenger),
                candidates,
                sides: [Side::NotLaunched; 2],
            });
            self.next_pair_id += 1;
        }
        if let Some(pair) = self.pending.last_mut()
            && let Some(side) =
                pair.order.into_iter().find(|&side| pair.sides[side] == Side::NotLaunched)
        {
            pair.sides[side] = Side::Running;
            let ticket = Ticket { trial: Some((pair.id, side)), first_of_run };
            return (self.progress.candidates[pair.candidates[side]], Some(ticket));
        }
        (self.best(), None)
    }

    /// Which side of a new pair runs first. It is random, but the challenger leads one of every two
    /// pairs, so that a workload whose cost alternates between launches favours neither side.
    fn order_for(&self, challenger: usize) -> [usize; 2] {
        let earlier = self.progress.timings(challenger).count() + self.pending_pairs(challenger);
        let draw = ((challenger as u64) << 32) ^ ((earlier as u64 / 2) << 48);
        let heads = fastrand::Rng::with_seed(self.progress.seed ^ draw).bool();
        if heads == earlier.is_multiple_of(2) { [HOLDER, CHALLENGER] } else { [CHALLENGER, HOLDER] }
    }

    fn pending_pairs(&self, challenger: usize) -> usize {
        self.pending.iter().filter(|pair| pair.candidates[CHALLENGER] == challenger).count()
    }

    fn next_challenger(&self) -> Option<usize> {
        let outstanding = self
            .pending
            .iter()
            .flat_map(|pair| pair.sides)
            .filter(|side| side.is_pending())
            .count();
        // The first warm-up counts, whether or not its time is in.
        if self.progress.launches.max(1) + outstanding as u32 + 2 > LAUNCH_BUDGET {
            return None;
        }
        self.standings.next_challenger(&self.progress, |candidate| self.pending_pairs(candidate))
    }

    /// Takes the time of a launch over `items` items. One that is not a positive number counts as
    /// discarded.
    pub fn record(&mut self, ticket: Ticket, micros: f32, items: u64) {
        let timing = Timing(micros, items);
        self.close(ticket, if timing.is_usable() { Side::Timed(timing) } else { Side::Discarded });
    }

    /// Takes back the ticket of a launch that failed or was not timed.
    ///
    /// A challenger to which this keeps happening, while it does not to the holder, is dropped.
    pub fn discard(&mut self, ticket: Ticket) {
        self.close(ticket, Side::Discarded);
    }

    /// Takes back the ticket of a launch whose time was disturbed by other work on the GPU.
    ///
    /// Unlike [`discard`](Self::discard), this counts against no candidate. The whole pair is
    /// dropped, costs none of the budget, and is tried again later: a time already recorded for
    /// its other launch is forgotten, and one that arrives later is ignored. A withdrawn warm-up
    /// is not repeated.
    pub fn withdraw(&mut self, ticket: Ticket) {
        let Some(at) = ticket.trial.and_then(|(id, side)| self.running(id, side)) else { return };
        if self.pending.remove(at).sides.iter().any(|side| matches!(side, Side::Timed(_))) {
            self.count_launches(self.progress.launches.saturating_sub(1));
        }
        self.settle_if_done();
    }

    /// A loaded state may not have counted its half pair, so this never goes below the launches of the
    /// finished pairs.
    fn count_launches(&mut self, launches: u32) {
        self.progress.launches = launches.max(2 * self.progress.pairs.len() as u32);
    }

    /// The index of pending pair `id`, if its `side` has been launched and awaits its time.
    fn running(&self, id: u64, side: usize) -> Option<usize> {
        self.pending.iter().position(|it| it.id == id && it.sides[side] == Side::Running)
    }

    fn close(&mut self, ticket: Ticket, outcome: Side) {
        if self.progress.settled {
            return;
        }
        let timed = outcome != Side::Discarded;
        if timed {
            self.progress.single_launch_runs = ticket.first_of_run;
        }
        let Some((id, side)) = ticket.trial else {
            self.progress.launches = self.progress.launches.max(u32::from(timed));
            return;
        };
        let Some(at) = self.running(id, side) else { return };
        let pair = &mut self.pending[at];
        pair.sides[side] = outcome;
        if timed {
            self.progress.launches += 1;
        } else if side == CHALLENGER {
            self.progress.note_failure(pair.candidates[CHALLENGER]);
        } else {
            // The holder is known to run. If even its launch was lost, timing itself is failing, and
            // the challengers' losses say nothing about them.
            self.progress.failures.clear();
        }
        if pair.sides.into_iter().any(Side::is_pending) {
            return;
        }
        if let PendingPair {
            candidates,
            sides: [Side::Timed(holder), Side::Timed(challenger)],
            ..
        } = self.pending.remove(at)
        {
            self.progress.pairs.push(Pair(candidates, [holder, challenger]));
            self.count_launches(self.progress.launches);
            self.standings = Standings::new(&self.progress);
            if self.progress.best == 0 && standings::too_short_to_rank(&self.progress) {
                return self.settle();
            }
            self.promote(self.standings.clear_winner());
        }
        self.settle_if_done();
    }

    fn promote(&mut self, winner: Option<usize>) {
        if let Some(winner) = winner {
            self.progress.best = winner;
            self.standings = Standings::new(&self.progress);
        }
    }

    fn settle_if_done(&mut self) {
        if !self.progress.settled && self.pending.is_empty() && self.next_challenger().is_none() {
            self.promote(self.standings.final_winner());
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.progress.settled = true;
        self.progress.single_launch_runs = false;
        self.pending.clear();
    }

    /// The best choice so far: the modelled one until a challenger wins.
    #[inline]
    pub fn best(&self) -> Choice {
        self.progress.candidates[self.progress.best]
    }

    /// Whether measuring has stopped for good.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.progress.settled
    }

    /// How much of the budget of 64 launches is spent, over all runs. The warm-ups of later runs
    /// are free.
    pub fn measured_launches(&self) -> u32 {
        self.progress.launches
    }

    /// Every candidate with its measured time, the modelled choice first.
    pub fn candidates(&self) -> Vec<Measured> {
        let holder_micros = standings::typical_micros(&self.progress, self.progress.best);
        let measured = |(candidate, &choice)| Measured {
            choice,
            samples: self.progress.timings(candidate).count() as u32,
            micros: holder_micros
                .zip(self.standings.ratio(candidate))
                .map(|(micros, ratio)| (micros * ratio) as f32),
        };
        self.progress.candidates.iter().enumerate().map(measured).collect()
    }

    /// Whether every choice that this tuner could still hand out `fits` the kernel. Ask before
    /// using a loaded one.
    pub fn is_valid(&self, fits: impl Fn(Choice) -> bool) -> bool {
        if self.is_settled() {
            fits(self.best())
        } else {
            self.progress.candidates.iter().copied().all(fits)
        }
    }
}

impl TryFrom<Progress> for Tuner {
    type Error = InvalidProgress;

    fn try_from(progress: Progress) -> Result<Self, InvalidProgress> {
        progress.check()?;
        Ok(Self::resume(progress))
    }
}

impl Serialize for Tuner {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let half_pair =
            self.pending.iter().find_map(|&PendingPair { candidates, sides, .. }| match sides {
                [Side::Timed(time), _] => {
                    Some(HalfPair { candidates, timed: candidates[HOLDER], time })
                }
                [_, Side::Timed(time)] => {
                    Some(HalfPair { candidates, timed: candidates[CHALLENGER], time })
                }
                _ => None,
            });
        Progress { half_pair, ..self.progress.clone() }.serialize(serializer)
    }
}
