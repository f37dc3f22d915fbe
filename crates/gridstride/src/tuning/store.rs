//! One GPU's tuners, for our kernels and other compilers'.
//!
//! Launches call this before they lock a queue, and it holds no lock of its own while it reads or
//! writes a file, or compiles. So a slow disk or compiler delays only the thread that uses it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use fnv::FnvHashMap;
use gridstride_plan::{Choice, DeviceLimits, Measured};

use super::cache::{Cache, Entry, Key};
use super::search::{self, Search};
use super::trial::Undisturbed;
use super::{CacheMiss, HostTimes, Origin, Trial, Verdict};
use crate::error::Result;
use crate::schedule::{Class, Schedule, Slot};
use crate::settings::{self, TuneSetting};
use crate::util::{lock, log};

/// A launch that takes less than this is short: little is lost if another queue waits for it too.
const SHORT_MICROS: f32 = 50.0;

/// What a launch runs, unless it is a trial.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decision {
    pub(crate) choice: Choice,
    /// Whether it is known to end within some tens of microseconds.
    pub(crate) is_short: bool,
}

/// The tuning of one class of launches.
#[derive(Debug)]
pub(super) struct Tuned {
    pub(super) key: Key,
    is_too_short: bool,
    pub(super) search: Mutex<Search>,
}

/// A class with nothing left to measure, and the next that fell on the same place.
#[derive(Debug)]
struct Settled {
    class: Class,
    decision: Decision,
    next: Box<OnceLock<Settled>>,
}

const PLACES: usize = 256;

/// What is known of a class.
pub(crate) struct Status {
    pub(crate) choice: Choice,
    pub(crate) origin: Origin,
    pub(crate) is_settled: bool,
    pub(crate) measured_launches: u32,
    pub(crate) candidates: Vec<Measured>,
}

#[derive(Debug)]
pub(crate) struct Store {
    ordinal: usize,
    mode: TuneSetting,
    cache: Option<Cache>,
    /// The part of every key that names this GPU.
    device: Key,
    classes: Mutex<FnvHashMap<Class, &'static Tuned>>,
    /// A hash table of lists that only grow, so that warm launches find their class without a lock.
    settled: [OnceLock<Settled>; PLACES],
    unsaved: Mutex<Vec<&'static Tuned>>,
    has_unsaved: AtomicBool,
    pub(super) undisturbed: Undisturbed,
    /// The last launch on host memory, by code hash and size class.
    pub(crate) host_times: Mutex<FnvHashMap<(u64, u32), HostTimes>>,
}

impl Store {
    /// The store of the GPU with this number, whichever of its contexts asks.
    pub(crate) fn of(ordinal: usize, limits: &DeviceLimits, driver: &str) -> Result<&'static Self> {
        static STORES: Mutex<Vec<&'static Store>> = Mutex::new(Vec::new());
        let (mode, mut stores) = (settings::tune()?, lock(&STORES));
        if let Some(known) = stores.iter().find(|store| store.ordinal == ordinal) {
            return Ok(known);
        }
        let device = Key {
            gpu: limits.name.clone(),
            sm_count: limits.sm_count,
            driver: driver.into(),
            kernel: String::new(),
            code: String::new(),
            size_class: 0,
            layout: String::new(),
        };
        let store = Box::leak(Box::new(Self {
            ordinal,
            mode,
            cache: Cache::from_env().filter(|_| mode != TuneSetting::Off),
            device,
            classes: Mutex::default(),
            settled: [const { OnceLock::new() }; PLACES],
            unsaved: Mutex::default(),
            has_unsaved: AtomicBool::new(false),
            undisturbed: Undisturbed::default(),
            host_times: Mutex::default(),
        }));
        stores.push(store);
        Ok(store)
    }

    fn tuned(&self, class: Class, schedule: &impl Schedule) -> Result<&'static Tuned> {
        if let Some(&known) = lock(&self.classes).get(&class) {
            return Ok(known);
        }
        let new = self.start(schedule, &class)?;
        // Another thread may have read the same file meanwhile.
        let mut classes = lock(&self.classes);
        Ok(*classes.entry(class).or_insert_with(|| Box::leak(Box::new(new))))
    }

    /// Resumes a class's search from the cache, or starts it from the model.
    fn start(&self, schedule: &impl Schedule, class: &Class) -> Result<Tuned> {
        let kernel = schedule.kernel();
        let key = Key {
            kernel: kernel.into(),
            code: format!("{:016x}", class.code_hash),
            size_class: class.size,
            layout: class.describe(),
            ..self.device.clone()
        };
        let search = Search::start(schedule, || self.cache.as_ref()?.load(&key))?;
        let why = match search.origin {
            Origin::Cache => "from the cache",
            _ => "from occupancy and the size of the work",
        };
        let (items, choice) = (schedule.items(), search.tuner.best());
        log(|| tracing::info!(kernel, items, layout = key.layout, %choice, "chosen {why}"));
        Ok(Tuned { key, is_too_short: schedule.is_too_short(), search: Mutex::new(search) })
    }

    /// The decision for a class that has been launched before, and has nothing left to measure.
    #[inline]
    pub(crate) fn settled(&self, class: &Class) -> Option<Decision> {
        let mut settled = self.settled[class.coarse_hash() as usize % PLACES].get()?;
        while settled.class != *class {
            settled = settled.next.get()?;
        }
        Some(settled.decision)
    }

    fn settle(&self, class: Class, decision: Decision) {
        let new = || Settled { class, decision, next: Box::default() };
        let mut settled = self.settled[class.coarse_hash() as usize % PLACES].get_or_init(new);
        while settled.class != class {
            settled = settled.next.get_or_init(new);
        }
    }

    /// The best choice so far, and a trial to run in its place if the tuner wants one.
    pub(crate) fn next_launch(
        &'static self,
        schedule: &impl Schedule,
    ) -> Result<(Decision, Option<Trial>)> {
        let class = schedule.class();
        let tuned = self.tuned(class, schedule)?;
        let mut search = lock(&tuned.search);
        let is_final = search.tuner.is_settled() || self.mode != TuneSetting::On;
        let is_early = search.take_early_launch();
        let missing =
            if is_final || is_early { Vec::new() } else { search.missing_loops(schedule)? };
        let mut best = Decision { choice: search.tuner.best(), is_short: tuned.is_too_short };
        let mut trial = None;
        if is_final {
            let is_short = |of: &Measured| of.micros.is_some_and(|micros| micros < SHORT_MICROS);
            let candidates = search.tuner.candidates();
            best.is_short |= candidates.iter().any(|of| of.choice == best.choice && is_short(of));
        } else if search.pause > 0 {
            search.pause -= 1;
        } else if missing.is_empty() {
            let (choice, ticket) = search.tuner.next_launch();
            trial = ticket.map(|ticket| Trial::new(self, tuned, ticket, choice, schedule.items()));
        }
        drop(search);

        missing.into_iter().for_each(Slot::request);
        // It may have won by an earlier process's times.
        search::compile(schedule, best.choice)?;
        if is_final {
            self.settle(class, best);
        }
        // A saved candidate may have been listed before its loop's registers were known.
        let cannot_run = |trial: &mut Trial| {
            if let Some(slot) = schedule.slot(trial.choice.variant).filter(|slot| slot.is_pending())
            {
                slot.try_to_compile();
            }
            !(search::is_compiled(schedule, trial.choice)
                && search::is_allowed(schedule, trial.choice))
        };
        if let Some(trial) = trial.take_if(cannot_run) {
            trial.end(Verdict::Failed);
        }
        Ok((best, trial))
    }

    /// The best choice so far, for a launch that must not be timed.
    pub(crate) fn best(&self, schedule: &impl Schedule) -> Result<Choice> {
        let best = lock(&self.tuned(schedule.class(), schedule)?.search).tuner.best();
        search::compile(schedule, best).map(|()| best)
    }

    pub(crate) fn status(&self, schedule: &impl Schedule) -> Result<Status> {
        let mut search = lock(&self.tuned(schedule.class(), schedule)?.search);
        if self.mode == TuneSetting::On {
            search.missing_loops(schedule)?;
        }
        let Search { tuner, origin, .. } = &*search;
        let status = Status {
            choice: tuner.best(),
            origin: *origin,
            is_settled: tuner.is_settled(),
            measured_launches: tuner.measured_launches(),
            candidates: tuner.candidates(),
        };
        drop(search);
        search::compile(schedule, status.choice).map(|()| status)
    }

    /// This reads the whole cache. One that cannot be read has no entry to compare.
    pub(crate) fn misses(&self, schedule: &impl Schedule) -> Result<Vec<CacheMiss>> {
        let key = &self.tuned(schedule.class(), schedule)?.key;
        let entries = self.cache.iter().flat_map(Cache::entries).flatten().collect::<Vec<_>>();
        Ok(CacheMiss::nearest(key, entries.iter().map(Entry::key)))
    }

    pub(super) fn mark_unsaved(&self, tuned: &'static Tuned) {
        let mut unsaved = lock(&self.unsaved);
        if !unsaved.iter().any(|&other| std::ptr::eq(other, tuned)) {
            unsaved.push(tuned);
        }
        self.has_unsaved.store(true, Ordering::Release);
    }

    #[inline]
    pub(crate) fn has_unsaved(&self) -> bool {
        self.has_unsaved.load(Ordering::Acquire)
    }

    /// Writes new results to the cache. Statics are never dropped, so every wait calls this.
    #[inline]
    pub(crate) fn save(&self) {
        if self.has_unsaved() {
            self.write_unsaved();
        }
    }

    fn write_unsaved(&self) {
        self.has_unsaved.store(false, Ordering::Release);
        let unsaved = std::mem::take(&mut *lock(&self.unsaved));
        let Some(cache) = &self.cache else { return };
        for tuned in unsaved {
            let mut search = lock(&tuned.search);
            let is_replaced = std::mem::take(&mut search.replaces_bad_entry);
            let tuner = search.tuner.clone();
            drop(search);
            let write = if is_replaced { Cache::replace } else { Cache::store };
            if let Err(error) = write(cache, &tuned.key, &tuner) {
                log(|| tracing::warn!(%error, "tuning is not saved"));
            }
        }
    }
}
