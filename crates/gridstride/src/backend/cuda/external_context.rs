//! Contexts in which other libraries' functions have been launched.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

use fnv::FnvHashMap;
use gridstride_plan::DeviceLimits;
use once_cell::sync::OnceCell;

use super::allocator::Pool;
use super::engine::Timer;
use super::loader::function;
use super::owners::Context;
use super::raw::{self, Handle, call};
use crate::error::Result;
use crate::job::RawKernel;
use crate::schedule::{ExternalLoops, Function};
use crate::tuning::Store;
use crate::util::lock;

/// A program that never waits through gridstride has its tuning saved this often.
const SAVE_EVERY: Duration = Duration::from_millis(200);

/// Its owner may destroy it, and our events with it. So it has a [`Timer`] of its own, which is never
/// dropped, and is asked about its events only when the context is known to live.
pub(super) struct ExternalContext {
    pub(super) id: u64,
    context: Context,
    pub(super) ordinal: usize,
    /// A primary context is retained, so its handle stays valid.
    pub(super) is_primary: bool,
    pub(super) limits: DeviceLimits,
    pub(super) timer: Timer,
    saved_at: Mutex<Instant>,
    pool: OnceCell<Option<Pool>>,
    /// By handle and code hash, since a handle may be reused once its module is unloaded.
    functions: Mutex<FnvHashMap<(usize, u64), Function>>,
}

static KNOWN: Mutex<Vec<&'static ExternalContext>> = Mutex::new(Vec::new());

impl ExternalContext {
    /// The context must be entered.
    #[inline]
    pub(super) fn of(context: Context) -> Result<&'static Self> {
        thread_local! {
            static LAST: Cell<Option<&'static ExternalContext>> = const { Cell::new(None) };
        }
        let id = context.id()?;
        match LAST.get() {
            Some(last) if last.id == id => Ok(last),
            _ => Self::find_or_add(context, id).inspect(|&found| LAST.set(Some(found))),
        }
    }

    #[cold]
    fn find_or_add(context: Context, id: u64) -> Result<&'static Self> {
        let mut known = lock(&KNOWN);
        if let Some(found) = known.iter().find(|known| known.id == id) {
            return Ok(found);
        }
        let (driver, mut device, mut is_active) = (context.driver, 0, 0);
        // SAFETY: each writes to locals of the right size.
        unsafe {
            call!(driver, cuCtxGetDevice(&raw mut device))?;
            call!(driver, cuDevicePrimaryCtxGetState(device, &mut 0, &raw mut is_active))?;
        }
        let is_primary =
            is_active != 0 && Context::primary(driver, device)?.handle == context.handle;
        let (ordinal, limits) = (device as usize, raw::limits_of(driver, device)?);
        let store = Store::of(ordinal, &limits, &raw::driver_version(driver))?;
        // A new context often replaces a destroyed one, whose trials the shared tuners would wait for in vain.
        known.iter().filter(|old| old.ordinal == ordinal).for_each(|old| old.timer.abandon());
        let new = Box::leak(Box::new(Self {
            id,
            context,
            ordinal,
            is_primary,
            limits,
            timer: Timer::new(store),
            saved_at: Mutex::new(Instant::now()),
            pool: OnceCell::new(),
            functions: Mutex::default(),
        }));
        known.push(new);
        save_at_exit();
        Ok(new)
    }

    /// The context must be entered.
    ///
    /// # Safety
    /// The kernel's functions are live, and of this context.
    pub(super) unsafe fn loops_of(&self, kernel: &RawKernel) -> Result<ExternalLoops> {
        let (mut functions, mut loops) = (lock(&self.functions), ExternalLoops::new());
        for raw in kernel.functions {
            let key = (raw.handle.expose_provenance(), kernel.code_hash);
            let function = match functions.get(&key) {
                Some(known) => *known,
                // SAFETY: the function is live, and of this context.
                None => *functions.entry(key).or_insert(unsafe { self.prepare(Handle(key.0))? }),
            };
            loops.push(function.as_loop(raw.variant, raw.items_per_thread));
        }
        Ok(loops)
    }

    /// It counts as dependent if its target has the instruction that waits for the previous kernel.
    /// Whether it uses that, each launch says.
    ///
    /// # Safety
    /// The function is live, and of this context, which is entered.
    unsafe fn prepare(&self, handle: Handle) -> Result<Function> {
        const PTX_VERSION: c_int = 5;
        let mut target = 0;
        // SAFETY: the function is live and of this context, and the query writes one integer.
        unsafe {
            let function = function::prepare(self.context, handle, &self.limits)?;
            call!(self.context.driver, cuFuncGetAttribute(&raw mut target, PTX_VERSION, handle))?;
            Ok(Function { is_dependent: target >= 90, ..function })
        }
    }

    pub(super) fn has(&self, feature: raw::Feature) -> Result<bool> {
        raw::has(self.context.driver, self.ordinal as _, feature)
    }

    /// For scratch memory; `None` if the GPU has no pools. The context must be entered.
    pub(super) fn pool(&self) -> Result<Option<&Pool>> {
        let new = || Pool::new(self.context, self.ordinal as _);
        let new = || self.has(raw::Feature::MemoryPools)?.then(new).transpose();
        self.pool.get_or_try_init(new).map(Option::as_ref)
    }

    #[inline]
    pub(super) fn save_if_due(&self) {
        if !self.timer.store.has_unsaved() {
            return;
        }
        let mut saved_at = lock(&self.saved_at);
        if saved_at.elapsed() >= SAVE_EVERY {
            *saved_at = Instant::now();
            drop(saved_at);
            self.timer.store.save();
        }
    }
}

/// Collects and saves trials when the process exits. A program that waits through its own library makes
/// no call to us after its last trials have finished.
///
/// Handlers run in reverse order, so one that is registered after the driver has started runs before
/// the driver shuts down.
fn save_at_exit() {
    extern "C" fn save() {
        let Ok(known) = KNOWN.try_lock() else { return };
        for external in known.iter().filter(|_| raw::check_not_forked().is_ok()) {
            // A panic must not unwind out of a C function.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                // A reset gives a primary context another id.
                if external.is_primary
                    && external.context.id().is_ok_and(|id| id == external.id)
                    && let Ok(_entered) = external.context.enter()
                {
                    external.timer.collect();
                }
                external.timer.store.save();
            }));
        }
    }
    static REGISTER: Once = Once::new();
    // SAFETY: the handler does not unwind.
    REGISTER.call_once(|| _ = unsafe { libc::atexit(save) });
}
