// SPDX-License-Identifier: GPL-2.0

//! A tracer's view: what the operation has written, over what it has fetched.

#![forbid(unsafe_code)]

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::batch::Message;
use super::cache::Operation;
use super::cursor::{Cursor, Stop};
use super::fetch::{Fetch, Outcome, Status};
use super::host::{Host, Memory};
use super::log::Log;
use super::range::Hold;
use super::writes::Output;

/// The result of a tracer's read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shown {
    /// As for a fetch.
    pub outcome: Outcome,
    /// It took in output that was not kept, as memory has it now.
    pub raw: bool,
}

impl<M: Memory> Operation<'_, M> {
    pub(super) fn show(&mut self, host: &mut impl Host, mut fetch: Fetch<'_>) -> Shown {
        let status = match self.state.writes.is_incomplete {
            true => Status::Refused,
            false => Status::Done,
        };
        let (mut outcome, mut raw) = (Outcome::plain(0, status), false);
        while outcome.status == Status::Done && fetch.dest.room() != 0 {
            let addr = fetch.addr.plus(outcome.len);
            let output = self.state.writes.at::<M>(addr);
            let piece = Fetch {
                addr,
                dest: fetch.dest.first(output.len()),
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

    pub(super) fn holds(&self, span: Span<UserAddr>) -> bool {
        log_holds(self.log(), &span)
            || (self.ranges.around(span.clone()))
                .any(|it| it.hold() != Hold::Extent && it.start.max(span.start) < it.end())
            || self.state.digests.cover_any(span)
    }
}

/// Whether a record of `log` has the first value of any byte of `span`.
pub(super) fn log_holds(log: &Log, span: &Span<UserAddr>) -> bool {
    !span.is_empty()
        && log
            .records()
            .any(|it| it.kind.has_bytes() && it.overlaps(span))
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
