//! Memory for passes whose result the host waits for.

use std::alloc::Layout;
use std::ffi::c_void;
use std::sync::Mutex;

use crate::backend::cuda::{DeviceMemory, ExternalStream, PinnedMemory};
use crate::error::{Error, Result};
use crate::util::lock;

/// Few programs need a second, larger workspace if the first has these many bytes.
const LEAST_ON_GPU: usize = 1 << 19;
const LEAST_ON_HOST: usize = 1 << 10;

/// They are never freed: that would wait for the whole GPU, and their context may be gone.
static UNUSED: Mutex<Vec<Blocks>> = Mutex::new(Vec::new());

#[derive(Debug)]
struct Blocks {
    context_id: u64,
    on_gpu: DeviceMemory,
    on_host: PinnedMemory,
    host_bytes: usize,
}

/// Device memory for partial results, and pinned memory to which the last pass writes. Unlike a pool's
/// memory and a copy, it costs no call to the driver once it exists.
#[derive(Debug)]
pub struct Workspace(Option<Blocks>);

impl Workspace {
    /// # Safety
    /// `stream` is a live `CUstream`, or a default stream of the current context. The work that uses
    /// the memory has run by the time that the result is dropped.
    pub unsafe fn take(stream: *mut c_void, on_gpu: Layout, on_host: Layout) -> Result<Self> {
        // SAFETY: the stream is live.
        let stream = unsafe { ExternalStream::enter(stream) }?;
        if stream.is_capturing {
            return Err(Error::Capturing);
        }
        let context_id = stream.context_id();
        let fits = |blocks: &mut Blocks| {
            blocks.context_id == context_id
                && blocks.on_gpu.fits(on_gpu)
                && blocks.host_bytes >= on_host.size()
                && blocks.on_host.address.is_multiple_of(on_host.align() as u64)
        };
        if let Some(unused) = lock(&UNUSED).extract_if(.., fits).next() {
            return Ok(Self(Some(unused)));
        }
        // With powers of two, a program whose sizes keep growing holds at most twice its largest.
        let grown = |layout: Layout, least: usize| {
            let bytes = layout.size().max(least).next_power_of_two();
            Layout::from_size_align(bytes, layout.align()).unwrap_or(layout)
        };
        let for_host = grown(on_host, LEAST_ON_HOST);
        let (on_gpu, on_host) = stream.allocate_lasting(grown(on_gpu, LEAST_ON_GPU), for_host)?;
        Ok(Self(Some(Blocks { context_id, on_gpu, on_host, host_bytes: for_host.size() })))
    }

    /// The first bytes of its device memory and of its pinned memory. With unified addressing, which
    /// every supported GPU has, kernels reach the second at the host's own address.
    pub fn addresses(&self) -> [u64; 2] {
        self.0.as_ref().map_or([0; 2], |blocks| [blocks.on_gpu.address, blocks.on_host.address])
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        lock(&UNUSED).extend(self.0.take());
    }
}
