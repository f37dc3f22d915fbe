//! The strips that a warp takes on the GPU where none needs another warp's: a span of neighbours at a time.

use super::strip::Values;
use crate::Element;
use crate::abi::Plan;
use crate::launch::block::Block;
use crate::launch::header::Header;

pub(super) struct Spans<'a> {
    header: &'a Header,
    /// Strips in a span.
    len: u32,
    /// Counted from the end at which the dispatch starts.
    next_span: u32,
    next_strip: u32,
}

impl<'a> Spans<'a> {
    #[inline(always)]
    pub(super) fn new(gpu: impl Block, header: &'a Header, plan: &Plan) -> Self {
        let next_span = gpu.thread().block * gpu.warps() + gpu.warp();
        Self { header, len: plan.span as u32, next_span, next_strip: 0 }
    }

    #[inline(always)]
    pub(super) fn next<V: Element>(&mut self, gpu: impl Block) -> Option<Values<V>> {
        let (header, nth) = (self.header, u64::from(self.next_span));
        if nth >= header.end - header.first {
            return None;
        }
        let is_backward = header.packs.backward_from != 0;
        let span = if is_backward { header.end - 1 - nth } else { header.first + nth };
        let number = span as usize * self.len as usize + self.next_strip as usize;
        let offset = gpu.warp() * const { Values::<V>::LAYOUT.bytes() } as u32;
        let strip = Values::new(gpu.shared().wrapping_add(offset as usize), header, number, true);
        self.next_strip += 1;
        if self.next_strip == self.len || strip.is_last {
            self.next_span += gpu.thread().blocks * gpu.warps();
            self.next_strip = 0;
        }
        Some(strip)
    }
}
