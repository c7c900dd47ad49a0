// SPDX-License-Identifier: GPL-2.0

//! A write of the operation's own: finding the held bytes that it went over.

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::cache::{Cache, Stage};
use super::host::{Host, Memory, Need};
use super::range::{Hold, WRITTEN};

impl<M: Memory> Cache<M> {
    #[inline(always)]
    pub(super) fn wrote(&mut self, host: &impl Host, addr: UserAddr, len: usize) {
        let span = addr.span(len);
        if span.start < span.end && (self.stage != Stage::Noting || self.notes.touch(&span)) {
            self.note_output(host.streamed_to(), span);
        }
    }

    #[inline(never)]
    fn note_output(&mut self, streamed_to: UserAddr, span: Span<UserAddr>) {
        self.settle(|| streamed_to);
        // A probe that has interrupted the allocator writes atomically.
        self.store.allowed = (!self.store.memory.is_atomic()).then_some(Need::Casual);
        // What is left of the buffers was granted for digests, which a fetch cannot do without.
        let has_room = !self.digests.in_use();
        if !has_room {
            self.digests.note_output(span.clone());
        }
        let mut range = self.ranges.seek(span.start);
        while range.start < span.end {
            let held = range.start.max(span.start)..range.end().min(span.end);
            if !held.is_empty()
                && range.hold() != Hold::Extent
                && (!has_room || self.outputs.add(&mut self.store, held).is_err())
            {
                range.value.set(WRITTEN);
            }
            range = range.next();
        }
    }
}
