//! Has the driver compile one entry of a Rust kernel, as a module of its own.

use gridstride_device::__private::abi::Entry;
use gridstride_plan::DeviceLimits;
use gridstride_ptx::{Item, ItemKind};

use super::Module;
use crate::backend::cuda::owners::Context;
use crate::error::{Error, Result};
use crate::schedule::Function;
use crate::util::log;

/// The assembler aims at 32 registers, with which a multiprocessor holds the most threads, and to get
/// there it waits for each load early. Told that one block of 1,024 is enough, it uses up to 64.
pub(super) const LEAN: Limit = Limit::Block(1024);

/// A bound on an entry's registers, which holds even if they then spill.
#[derive(Clone, Copy)]
pub(super) enum Limit {
    /// A block of this many threads must fit.
    Block(u32),
    Registers(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) kernel: &'static str,
    /// The kernel's whole module.
    pub(super) ptx: &'static str,
    pub(super) entry: Entry,
    pub(super) symbol: &'static str,
    pub(super) limit: Option<Limit>,
}

pub(super) fn parse<'a>(kernel: &str, ptx: &'a str) -> Result<gridstride_ptx::Module<'a>> {
    gridstride_ptx::Module::parse(ptx).map_err(|error| Error::CannotLoad {
        kernel: kernel.into(),
        reason: format!("its GPU code is damaged ({error}); run `cargo clean` and build it again"),
    })
}

impl Source {
    /// The module without the other entries.
    fn text(&self) -> Result<String> {
        let limit = self.limit.or((self.entry == Entry::Pipelined).then_some(LEAN));
        let bounds = limit.map(|limit| match limit {
            Limit::Block(block) => format!(")\n.maxntid {block}, 1, 1\n.minnctapersm 1\n"),
            Limit::Registers(most) => format!(")\n.maxnreg {most}\n"),
        });
        let replacement = |item: &Item| match item.kind {
            ItemKind::Entry if item.name != self.symbol => Some(String::new()),
            // The first bracket to close ends the parameters.
            ItemKind::Entry => bounds.as_ref().map(|bounds| item.text.replacen(')', bounds, 1)),
            _ => None,
        };
        Ok(parse(self.kernel, self.ptx)?.with_items(replacement))
    }

    /// Any thread may call this. The function stays loaded for good.
    pub(super) fn compile(&self, context: Context, limits: &DeviceLimits) -> Result<Function> {
        // Loading allocates, which would otherwise spoil a capture on another thread.
        let (_entered, _relaxed) = (context.enter()?, context.driver.relax_capture_mode());
        let (mut text, is_dependent) = (self.text()?, limits.capability.major >= 9);
        if limits.capability.major >= 8 {
            text = gridstride_ptx::with_ampere_instructions(&text);
        }
        if is_dependent {
            text = gridstride_ptx::with_dependent_launch(&text);
        }
        text.push('\0');
        // SAFETY: it is PTX, and ends in a NUL.
        let module = unsafe { Module::load(context, self.kernel, text.as_bytes())? };
        let function = module.function(self.symbol, limits)?;
        module.keep_loaded();
        log(|| tracing::debug!(kernel = self.kernel, entry = self.entry.name(), "compiled"));
        Ok(Function { is_dependent, ..function })
    }
}
