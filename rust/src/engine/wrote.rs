// SPDX-License-Identifier: GPL-2.0

//! Hearing of a write to user memory, and entering it in the operation's [writes](super::writes).

#![forbid(unsafe_code)]

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::cache::Operation;
use super::host::{Host, Memory, Need};
use super::range::Hold;
use super::writes::Output;

impl<M: Memory> Operation<'_, M> {
    /// Marks the held bytes that a write of `span` went over. Where there is no memory for that,
    /// the whole of a range counts as written.
    #[inline(never)]
    pub(super) fn wrote(&mut self, host: &mut impl Host, span: Span<UserAddr>) {
        // A probe that has interrupted the allocator writes atomically.
        self.store.allowed = (!self.store.memory.is_atomic()).then_some(Need::Casual);
        if span.is_empty() {
            return;
        } else if self.log().records().any(|it| it.overlaps(&span)) {
            // Without the memory for this, a read-back of those bytes counts as a change.
            let _ = self.spill(host);
        }
        // What is left of the buffers was granted for digests, which a fetch cannot do without.
        let has_room = !self.state.digests.in_use();
        if !has_room {
            self.state.digests.mark_written(span.clone());
        }
        for range in self.ranges.around(span.clone()) {
            let held = range.start.max(span.start)..range.end().min(span.end);
            if !held.is_empty()
                && range.hold() != Hold::Extent
                && (!has_room || self.state.writes.add_overwritten(self.store, held).is_err())
            {
                range.mark_written();
            }
        }
    }

    pub(super) fn keep_result(
        &mut self,
        span: Span<UserAddr>,
        mut source: Option<impl FnMut(usize, &mut [u8])>,
    ) {
        let memory = &self.store.memory;
        self.store.allowed = (!memory.is_atomic() || memory.is_reentrant()).then_some(Need::Casual);
        let (mut addr, whole) = (span.start, span.start.distance_to(span.end));
        while addr < span.end {
            let offset = span.start.distance_to(addr);
            let fill = (source.as_mut()).map(|source| move |room: &mut [u8]| source(offset, room));
            let writes = &mut self.state.writes;
            let output = writes.at::<M>(addr);
            let len = output.len().min(addr.distance_to(span.end));
            let done = match output {
                Output::Kept(_) => writes.replace_results::<M>((addr, len), fill),
                // Results that were not kept the first time stay unknown.
                Output::Unknown(_) => Some(len),
                // What is left of the buffers was granted for digests.
                Output::None(_) if self.state.digests.in_use() => None,
                Output::None(_) => writes.add_results(self.store, (addr, len), whole, fill),
            };
            if done.is_none() && self.holds(addr.span(len)) {
                self.state.writes.is_incomplete = true;
            }
            addr = addr.plus(done.unwrap_or(len));
        }
    }
}
