// SPDX-License-Identifier: GPL-2.0

//! A write of the operation's own: finding the held bytes that it went over.

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::cache::Cache;
use super::host::{Host, Memory, Need};
use super::range::{Hold, WRITTEN};

impl<M: Memory> Cache<M> {
    #[inline]
    pub(super) fn wrote(&mut self, host: &mut impl Host, addr: UserAddr, len: usize) {
        let span = addr.span(len);
        let is_logged = self.log.records().iter().any(|it| it.overlaps(&span));
        if span.start < span.end && (is_logged || self.log.is_spilled) {
            self.note_output(host, span, is_logged);
        }
    }

    #[inline(never)]
    fn note_output(&mut self, host: &mut impl Host, span: Span<UserAddr>, is_logged: bool) {
        // A probe that has interrupted the allocator writes atomically.
        self.store.allowed = (!self.store.memory.is_atomic()).then_some(Need::Casual);
        if is_logged {
            // Without the memory for this, a read-back of those bytes counts as a change.
            let _ = self.spill(host);
        }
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
