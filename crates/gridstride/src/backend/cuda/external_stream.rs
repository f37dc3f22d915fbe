//! Other libraries' streams: launches on them, their order against our queues, and their captures.

use std::alloc::Layout;
use std::ffi::c_void;

use gridstride_device::__private::fault::Record;

use super::allocator::{DeviceMemory, PinnedMemory};
use super::engine::{self, Issuer, Overlap};
use super::external_context::ExternalContext;
use super::graph::Prepared;
use super::owners::{Context, Entered, Stream};
use super::queue::{Gpu, open, opened};
use super::raw::{self, Handle, call, code_of, no_gpu, status_of};
use crate::error::{Error, Result};
use crate::job::{Job, RawKernel};
use crate::schedule::{Dispatch, ExternalLaunch, Pass, Placement, Schedule};
use crate::tuning::GpuPlan;
use crate::util::lock;

/// Programs order such streams with the default queue, so for the tuner they count as that queue. No
/// other queue is known to follow them.
const QUEUE: usize = 0;

/// One call's use of another library's stream, whose context is current meanwhile.
pub(crate) struct ExternalStream {
    stream: Stream,
    context: &'static ExternalContext,
    pub(crate) is_capturing: bool,
    /// Whether a function for `compute_90` or later may be started before the previous kernel ends.
    pub(crate) may_overlap: bool,
    _entered: Entered,
}

impl ExternalStream {
    /// # Safety
    /// `handle` is a live stream, or names a default stream of the current context.
    pub(crate) unsafe fn enter(handle: *mut c_void) -> Result<Self> {
        const INVALID_CONTEXT: u32 = 201;
        let (driver, handle) = (raw::require()?, Handle(handle.expose_provenance()));
        let mut context = Context { driver, handle: Handle::default(), retained_id: None };
        let mut capture = 0;
        // SAFETY: the stream is live, and it writes one handle.
        unsafe { call!(driver, cuStreamGetCtx(handle, &raw mut context.handle)) }.map_err(|error| {
            match code_of(&error) {
                Some(INVALID_CONTEXT) => no_gpu("a default stream needs a current CUDA context, and this thread has none; make one current, or pass a stream that was created"),
                _ => error,
            }
        })?;
        let entered = context.enter()?;
        // SAFETY: the stream is live, and it writes one integer.
        unsafe { call!(driver, cuStreamIsCapturing(handle, &raw mut capture))? };
        Ok(Self {
            stream: Stream { context, handle },
            context: ExternalContext::of(context)?,
            is_capturing: capture != 0,
            may_overlap: false,
            _entered: entered,
        })
    }

    /// No other context has had it, and a reset changes it.
    pub(crate) fn context_id(&self) -> u64 {
        self.context.id
    }

    /// The same for this thread's default stream; `None` if the thread has no live context.
    pub(crate) fn current_context_id() -> Result<Option<u64>> {
        let (driver, mut handle, mut id) = (raw::require()?, Handle::default(), 0);
        // SAFETY: each writes one local, and the second is given a handle that is current.
        let is_live = unsafe {
            status_of!(driver, cuCtxGetCurrent(&raw mut handle)) == 0
                && handle != Handle::default()
                && status_of!(driver, cuCtxGetId(handle, &raw mut id)) == 0
        };
        Ok(is_live.then_some(id))
    }

    pub(crate) fn device_name(&self) -> String {
        format!("cuda:{} ({})", self.context.ordinal, self.context.limits.name)
    }

    /// The stream's GPU, if the stream is in the context that holds our buffers and kernels.
    pub(crate) fn gpu(&self) -> Result<&'static Gpu> {
        if !self.context.is_primary {
            return Err(no_gpu(
                "the stream belongs to a context other than its GPU's primary one, where gridstride's \
                 kernels and buffers live; use the primary context, as `cust::context::Context::new` does",
            ));
        }
        open(self.context.ordinal)
    }

    fn with_issuer<R>(&self, work: impl FnOnce(&mut Issuer) -> R) -> R {
        let make_room = &|| {
            if !self.is_capturing {
                self.stream.synchronize()?;
            }
            let Some(gpu) = opened(self.context.ordinal) else { return Ok(()) };
            gpu.context.enter().and_then(|_entered| gpu.release_pooled())
        };
        let (stream, limits) = (self.stream, &self.context.limits);
        // What the stream holds is not known. The driver relaxes only the order behind a kernel, and not
        // that behind a copy or an event. In a capture it would make an edge that older drivers refuse.
        let overlap =
            if self.may_overlap && !self.is_capturing { Overlap::Allowed } else { Overlap::Never };
        work(&mut Issuer { stream, limits, overlap, make_room })
    }

    /// If the choice is final, as it is from the start when `is_untuned`, `keep` is shown the dispatch.
    ///
    /// # Safety
    /// The kernel's functions are live and of this context, and `arguments` points at each of their
    /// parameters. The launch is sound with each function, at every block and grid that the kernel's
    /// description allows. There is at least one item. With `may_overlap`, each function for
    /// `compute_90` or later waits for the previous kernel before it touches memory.
    pub(crate) unsafe fn launch(
        &self,
        kernel: &RawKernel,
        arguments: *mut *mut c_void,
        items: u64,
        is_untuned: bool,
        mut keep: impl FnMut(&Dispatch),
    ) -> Result<()> {
        let ExternalContext { ordinal, limits, timer, .. } = self.context;
        // SAFETY: the functions are live, and of this context.
        let launch = ExternalLaunch::new(
            kernel,
            unsafe { self.context.loops_of(kernel)? },
            limits,
            items,
            arguments,
        )?;
        let fixed = if is_untuned {
            Some(timer.store.best(&launch)?)
        } else {
            timer.store.settled(&launch.class()).map(|decision| decision.choice)
        };
        if let Some(choice) = fixed {
            return launch.tuned_passes(choice, Placement::default(), &mut |pass: Pass| {
                let Pass::Dispatch(dispatch) = pass else { unreachable!("it is one dispatch") };
                keep(&dispatch);
                // SAFETY: the launch is sound at every shape that the description allows, and this is one.
                unsafe { self.dispatch(kernel.name, dispatch) }
            });
        }
        let issue = |choice| {
            self.with_issuer(|issuer| {
                // SAFETY: the launch is sound at every shape that the description allows, and this is one.
                let mut issue = |pass: Pass| unsafe { issuer.issue(kernel.name, pass) };
                launch.tuned_passes(choice, Placement::default(), &mut issue)
            })
        };
        if self.is_capturing {
            return issue(timer.store.best(&launch)?);
        }
        let (chosen, position) = (timer.choose(&launch)?, (QUEUE, u64::MAX));
        timer.store.note_work(QUEUE, |_| false);
        let is_idle = |gpu: &Gpu| {
            gpu.context.enter().is_ok_and(|_entered| gpu.is_idle_but_for(QUEUE, |_| false))
        };
        timer.run(
            chosen,
            (self.stream, position),
            || opened(*ordinal).filter(|gpu| gpu.is_used()).is_none_or(is_idle),
            issue,
        )?;
        self.context.save_if_due();
        Ok(())
    }

    /// Queues a dispatch that is no trial.
    ///
    /// # Safety
    /// Its function is live and of this context, and the launch is sound with its shape and arguments.
    /// With `may_overlap`, a function for `compute_90` or later waits for the previous kernel before
    /// it touches memory.
    #[inline]
    pub(crate) unsafe fn dispatch(&self, kernel: &str, dispatch: Dispatch) -> Result<()> {
        if !self.is_capturing {
            self.context.timer.store.note_work(QUEUE, |_| false);
            self.context.save_if_due();
        }
        // SAFETY: the function is loaded in the stream's context, and the launch is sound.
        self.with_issuer(|issuer| unsafe { issuer.issue(kernel, Pass::Dispatch(dispatch)) })
    }

    /// # Safety
    /// The kernel's functions are live and of this context, and there is at least one item.
    pub(crate) unsafe fn explain(&self, kernel: &RawKernel, items: u64) -> Result<GpuPlan> {
        // SAFETY: the functions are live, and of this context.
        let loops = unsafe { self.context.loops_of(kernel)? };
        let launch =
            ExternalLaunch::new(kernel, loops, &self.context.limits, items, std::ptr::null_mut())?;
        engine::explain(self.stream.context, &self.context.timer, &launch)
    }

    /// Waits for the stream, and saves what its launches have taught. Gives its GPU if a Rust kernel
    /// there has a panic or a line to report.
    pub(crate) fn synchronize(&self) -> Result<Option<&'static Gpu>> {
        self.stream.synchronize()?;
        self.context.timer.collect();
        self.context.timer.store.save();
        let Some(gpu) = opened(self.context.ordinal).filter(|gpu| gpu.is_used()) else {
            return Ok(None);
        };
        gpu.context.check_not_reset()?;
        Ok(gpu.default_queue().has_anything_to_report().then_some(gpu))
    }

    /// Memory for this stream's work, which is freed after what the stream holds when it is dropped.
    pub(crate) fn allocate(&self, layout: Layout) -> Result<DeviceMemory> {
        match self.context.pool()? {
            // Freeing such memory waits for the stream.
            None if self.is_capturing => Err(Error::Capturing),
            pool => DeviceMemory::new(self.stream, pool, layout),
        }
    }

    /// Device memory and pinned memory for any stream of this context. The first must not be dropped
    /// once this stream is gone.
    pub(crate) fn allocate_lasting(
        &self,
        on_gpu: Layout,
        on_host: Layout,
    ) -> Result<(DeviceMemory, PinnedMemory)> {
        // Allocating would otherwise spoil a capture of another stream.
        let (context, purpose) = (self.stream.context, "a result");
        let _relaxed = context.driver.relax_capture_mode();
        let on_gpu = DeviceMemory::new(self.stream, None, on_gpu)?;
        Ok((on_gpu, PinnedMemory::zeroed(context, on_host.size(), on_host.align(), purpose)?))
    }

    /// Whether a kernel on this stream could use an address, if there is memory at it.
    pub(crate) fn reaches(&self, address: u64) -> Result<bool> {
        Ok(self.stream.context.knows(address)? || self.context.has(raw::Feature::PageableAccess)?)
    }

    pub(crate) fn is_managed(&self, address: u64) -> Result<bool> {
        Ok(self.stream.context.holder_of(address)?.is_some_and(|held| held.is_managed))
    }

    /// The default queue waits for what this stream holds now.
    pub(crate) fn before_default_queue(&self) -> Result<()> {
        self.gpu()?.default_queue().wait_for(&self.stream.mark()?)
    }

    /// This stream waits for what the default queue holds now.
    pub(crate) fn after_default_queue(&self) -> Result<()> {
        self.stream.wait_for(&self.gpu()?.default_queue().stream().mark()?)
    }

    /// Every queue, now or to come, waits for what this stream holds now.
    pub(crate) fn before_all_queues(&self) -> Result<()> {
        self.gpu()?.wait_for(self.stream.mark()?)
    }

    /// This stream waits for what every queue holds now.
    pub(crate) fn after_all_queues(&self) -> Result<()> {
        self.gpu()?
            .queues()
            .into_iter()
            .try_for_each(|queue| self.stream.wait_for(&queue.stream().mark()?))
    }

    /// Adds a job to the stream's capture, with the best choice known so far.
    ///
    /// # Safety
    /// The stream is being captured, and the job does not wait. Its memory is allocated, and is the
    /// kernel's alone, whenever the graph runs.
    pub(crate) unsafe fn capture(&self, job: &Job) -> Result<()> {
        let queue = self.gpu()?.default_queue();
        if job.does_nothing_on_device() {
            return Ok(());
        }
        queue.gpu.free_abandoned();
        let mut prepared = Prepared::new(queue, job)?;
        // Each run of a scan starts by clearing its record's stop word, so no other launch may rely on that.
        let is_scan = job.kernel.shape.strip.is_some();
        let at = Placement {
            record: queue.external_record(job.kernel.source.name, is_scan)?,
            is_backward: false,
        };
        if let Some(scratch) = prepared.scratch.take() {
            // It is valid in the queue's order, which the graph does not follow.
            queue.stream().synchronize()?;
            self.give_to_graph(queue.gpu, scratch)?;
        }
        // SAFETY: the job's memory is the graph's when it runs, the graph owns the scratch memory, and the
        // record is kept for good.
        self.with_issuer(|issuer| unsafe {
            if is_scan {
                let to = at.record + std::mem::offset_of!(Record, has_stopped) as u64;
                issuer.issue(job.kernel.source.name, Pass::FillWords { to, value: 0, count: 2 })?;
            }
            prepared.capture(issuer, at)
        })
    }

    /// Keeps memory until the graph that is being captured, its copies and their runs are all gone.
    fn give_to_graph(&self, gpu: &'static Gpu, memory: DeviceMemory) -> Result<()> {
        const NO_DESTRUCTOR_SYNC: u32 = 1;
        const MOVE_REFERENCE: u32 = 1;
        extern "system" fn release(memory: *mut c_void) {
            // SAFETY: it is the box below, and the driver calls this once.
            let (gpu, memory) =
                *unsafe { Box::from_raw(memory.cast::<(&'static Gpu, DeviceMemory)>()) };
            // This callback may not call the driver.
            lock(&gpu.abandoned).push(memory);
        }
        let (driver, mut graph, mut object) =
            (self.stream.context.driver, Handle::default(), Handle::default());
        let (no_id, no_nodes) = (std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: the stream is being captured, so it has a graph. The box has one owner at a time: this
        // function, then the object, whose one reference moves to the graph or is released.
        unsafe {
            call!(
                driver,
                cuStreamGetCaptureInfo_v2(
                    self.stream.handle,
                    &mut 0,
                    no_id,
                    &raw mut graph,
                    no_nodes,
                    no_nodes
                )
            )?;
            let memory = Box::into_raw(Box::new((gpu, memory)));
            call!(
                driver,
                cuUserObjectCreate(&raw mut object, memory.cast(), release, 1, NO_DESTRUCTOR_SYNC)
            )
            .inspect_err(|_| drop(Box::from_raw(memory)))?;
            call!(driver, cuGraphRetainUserObject(graph, object, 1, MOVE_REFERENCE))
                .inspect_err(|_| _ = status_of!(driver, cuUserObjectRelease(object, 1)))
        }
    }
}
