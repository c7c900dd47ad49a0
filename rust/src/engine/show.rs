// SPDX-License-Identifier: GPL-2.0

//! A tracer's view: what the operation has written, over what it has fetched.

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::cache::Cache;
use super::cursor::{Cursor, Message, Stop};
use super::fetch::{Fetch, Outcome, Status};
use super::host::{Host, Memory, Need};
use super::range::Hold;
use super::results::Output;

/// The result of a tracer's read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shown {
    /// As for a fetch.
    pub outcome: Outcome,
    /// It took in output that was not kept, as memory has it now.
    pub raw: bool,
}

impl<M: Memory> Cache<M> {
    pub(super) fn show(&mut self, host: &mut impl Host, mut fetch: Fetch<'_>) -> Shown {
        self.take_up();
        let status = match self.results.is_incomplete {
            true => Status::Refused,
            false => Status::Done,
        };
        let (mut outcome, mut raw) = (Outcome::plain(0, status), false);
        while outcome.status == Status::Done && fetch.dest.room() != 0 {
            let addr = fetch.addr.plus(outcome.len);
            let output = self.results.at::<M>(addr);
            let len = match output {
                Output::Kept(bytes) => bytes.len(),
                Output::None(len) | Output::Unknown(len) => len,
            };
            let piece = Fetch {
                addr,
                dest: fetch.dest.first(len),
                sample: None,
                ..fetch
            };
            raw |= matches!(output, Output::Unknown(_));
            let next = match output {
                Output::None(_) => self.fetch(host, piece),
                Output::Kept(bytes) => deliver(host, piece, Some(bytes)),
                Output::Unknown(_) => deliver(host, piece, None),
            };
            fetch.dest.skip(next.len);
            outcome.len = outcome.len.wrapping_add(next.len);
            outcome.status = next.status;
            outcome.changed |= next.changed;
        }
        Shown { outcome, raw }
    }

    pub(super) fn keep_result(
        &mut self,
        span: Span<UserAddr>,
        mut source: Option<impl FnMut(usize, &mut [u8])>,
    ) {
        self.take_up();
        let memory = &self.store.memory;
        self.store.allowed = (!memory.is_atomic() || memory.is_reentrant()).then_some(Need::Casual);
        let mut addr = span.start;
        while addr < span.end {
            let offset = span.start.distance_to(addr);
            let fill = (source.as_mut()).map(|source| move |room: &mut [u8]| source(offset, room));
            // What is left of the buffers was granted for digests, which a fetch cannot do without.
            let store = (!self.digests.in_use()).then_some(&mut self.store);
            let added = self.results.add(store, addr..span.end, fill);
            let (Ok(len) | Err(len)) = added;
            if added.is_err() && self.holds(addr..addr.plus(len)) {
                self.results.is_incomplete = true;
            }
            addr = addr.plus(len);
        }
    }

    pub(super) fn holds(&mut self, span: Span<UserAddr>) -> bool {
        if span.start >= span.end {
            return false;
        }
        let mut records = self.log.records().iter();
        if records.any(|record| record.kind.hold != Hold::Extent && record.overlaps(&span)) {
            return true;
        } else if !self.log.is_spilled {
            return false;
        }
        let mut range = self.ranges.seek(span.start);
        while range.start < span.end {
            if range.hold() != Hold::Extent && range.start.max(span.start) < range.end() {
                return true;
            }
            range = range.next();
        }
        self.digests.cover_any(span)
    }
}

/// Serves all of `fetch` from `kept`, or else from memory, and remembers nothing.
fn deliver<'a>(host: &'a mut impl Host, fetch: Fetch<'a>, kept: Option<&[u8]>) -> Outcome {
    let (start, len) = (fetch.addr, fetch.dest.room());
    let mut cursor = Cursor::new(host, fetch, true, Message::EVERY);
    let step = match kept.and_then(|kept| kept.get(..len)) {
        Some(bytes) => cursor.deliver(cursor.cut(bytes, len)),
        None => cursor.pass_through(len),
    };
    let status = match step {
        Ok(()) => Status::Done,
        Err(Stop::Found) => Status::Found,
        Err(_) => Status::Fault,
    };
    Outcome::plain(start.distance_to(cursor.addr), status)
}
