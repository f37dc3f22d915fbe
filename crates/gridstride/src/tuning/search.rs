//! The search of one class: how it starts, and how it waits for the driver's compiler.
//!
//! A first launch waits for its own loop only. The other candidates' loops are compiled on another
//! thread, and until they all are, launches run the best choice untimed.

use gridstride_plan::{Choice, Tuner};

use super::Origin;
use crate::error::{Error, Result};
use crate::schedule::{Schedule, Slot, Waiter};

#[derive(Debug)]
pub(super) struct Search {
    pub(super) tuner: Tuner,
    pub(super) origin: Origin,
    /// The cache holds an entry that this kernel cannot use.
    pub(super) replaces_bad_entry: bool,
    /// Trials in a row that other work has disturbed, and the launches to let pass before the next.
    pub(super) disturbances: u32,
    pub(super) pause: u32,
    /// The candidates were listed without knowing all of their registers, and will be listed again.
    is_provisional: bool,
    /// The launches that the tuner still directs whether or not its candidates are compiled.
    early_launches: u32,
}

/// The model's candidates, by what is known of the loops so far.
fn candidates(schedule: &impl Schedule) -> Result<Vec<Choice>> {
    let mut candidates = schedule.with_work(|work| {
        work.candidates_for(schedule.accesses())
            .map_err(|reason| Error::DoesNotFit { kernel: schedule.kernel().into(), reason })
    })?;
    if schedule.is_too_short() {
        candidates.truncate(1);
    }
    Ok(candidates)
}

pub(super) fn is_compiled(schedule: &impl Schedule, choice: Choice) -> bool {
    schedule.slot(choice.variant).is_none_or(|slot| slot.function().is_some())
}

/// Compiles a choice's loop on this thread, if that is still to be done.
pub(super) fn compile(schedule: &impl Schedule, choice: Choice) -> Result<()> {
    schedule.slot(choice.variant).map_or(Ok(()), |slot| slot.compile(Waiter::Launch).map(drop))
}

pub(super) fn is_allowed(schedule: &impl Schedule, choice: Choice) -> bool {
    schedule.with_work(|work| Ok(work.allows(choice))).unwrap_or(false)
}

fn pending(
    schedule: &impl Schedule,
    choices: impl IntoIterator<Item = Choice>,
) -> Vec<&'static Slot> {
    let slots = choices.into_iter().filter_map(|choice| schedule.slot(choice.variant));
    slots.filter(|slot| slot.is_pending()).collect()
}

fn tuner_for(schedule: &impl Schedule, candidates: Vec<Choice>) -> Tuner {
    let class = schedule.class();
    Tuner::new(candidates, class.code_hash ^ u64::from(class.size))
}

impl Search {
    /// Goes on with a saved search if the kernel can run that, and else starts from the model. The
    /// best choice is then compiled. `load` is called only if there is a choice to make.
    pub(super) fn start(
        schedule: &impl Schedule,
        load: impl FnOnce() -> Option<Tuner>,
    ) -> Result<Self> {
        let mut choices = candidates(schedule)?;
        let saved = (choices.len() > 1).then(load).flatten();
        let was_saved = saved.is_some();
        let new = |tuner, origin, is_provisional, early_launches| Self {
            tuner,
            origin,
            replaces_bad_entry: was_saved && origin != Origin::Cache,
            disturbances: 0,
            pause: 0,
            is_provisional,
            early_launches,
        };
        if let Some(tuner) =
            saved.filter(|tuner| tuner.is_valid(|choice| is_allowed(schedule, choice)))
        {
            compile(schedule, tuner.best())?;
            if is_allowed(schedule, tuner.best()) {
                // A short program ends before the other thread has compiled anything. So that it is
                // still tuned over its runs, its first two launches compile what they try.
                return Ok(new(tuner, Origin::Cache, false, 2));
            }
            choices = candidates(schedule)?;
        }
        // A loop's registers may change which one the model prefers.
        while !is_compiled(schedule, choices[0]) {
            compile(schedule, choices[0])?;
            choices = candidates(schedule)?;
        }
        let is_provisional = !pending(schedule, choices.iter().copied()).is_empty();
        Ok(new(tuner_for(schedule, choices), Origin::Model, is_provisional, 1))
    }

    /// The loops that must be compiled before measuring can go on. Once there are none, provisional
    /// candidates are replaced.
    pub(super) fn missing_loops(&mut self, schedule: &impl Schedule) -> Result<Vec<&'static Slot>> {
        let missing = pending(schedule, self.tuner.candidates().iter().map(|of| of.choice));
        if !missing.is_empty() || !self.is_provisional {
            return Ok(missing);
        }
        let mut choices = candidates(schedule)?;
        let missing = pending(schedule, choices.iter().copied());
        if missing.is_empty() {
            choices.retain(|&choice| is_compiled(schedule, choice));
            if !choices.is_empty() {
                self.tuner = tuner_for(schedule, choices);
            }
            self.is_provisional = false;
        }
        Ok(missing)
    }

    /// Counts a launch, and says whether it is one that may wait for a trial's loop to be compiled.
    pub(super) fn take_early_launch(&mut self) -> bool {
        let is_early = self.early_launches > 0;
        self.early_launches -= u32::from(is_early);
        is_early
    }
}
