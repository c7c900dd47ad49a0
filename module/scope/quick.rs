// SPDX-License-Identifier: GPL-2.0

//! The engine's quick methods, for a scope that only enforces.
//!
//! Each compares the scope's ticket with the label of the task's front session. If they match,
//! that is the scope's session and has its settings. Each may decline, and then has held nothing.

use core::sync::atomic::Ordering::Relaxed;

use super::life;
use super::published::Snapshot;
use super::ticket::Ticket;
use crate::engine::{Dest, Intent, Miss, Payload, Slot, Stream, UserAddr};
use crate::sys::counters::Counter;
use crate::sys::sessions::{Front, Sessions};
use crate::sys::user;

/// The session of a scope that has fetched nothing, and has the settings of the last one.
#[inline(always)]
fn beginning<'a>(sessions: &'a mut Sessions<'_>) -> Option<Front<'a>> {
    let task = sessions.task();
    let ticket = Ticket::of(task);
    sessions.front().filter(|session| {
        let begins = Ticket(session.tag().begins.load(Relaxed));
        begins == ticket
            || begins == ticket | Ticket::SCREENED && !Snapshot::of(ticket).suspects(task.nr())
    })
}

/// The session of a scope that has started.
#[inline(always)]
fn continuing<'a>(sessions: &'a mut Sessions<'_>) -> Option<Front<'a>> {
    let ticket = Ticket::of(sessions.task()).at_any_time();
    (sessions.front()).filter(|session| session.tag().continues.get() == ticket.0)
}

/// A fetch that its hook can make by itself, given a slot.
pub(crate) trait Fills: Sized {
    type Answer;

    fn miss(&self) -> Miss;

    /// Makes the fetch, and keeps its bytes in `slot`.
    fn fill(self, slot: Slot<'_>) -> Self::Answer;
}

/// Makes `fetch` if it has a slot, and gives it back otherwise.
#[inline(always)]
fn make<F: Fills>(slot: Option<Slot<'_>>, fetch: F) -> Result<F::Answer, F> {
    let Some(slot) = slot else {
        return Err(fetch);
    };
    Counter::Fetches.add(1);
    Ok(fetch.fill(slot))
}

/// Makes `fetch` if it is the scope's first.
#[inline(always)]
pub(crate) fn first<F: Fills>(sessions: &mut Sessions<'_>, fetch: F) -> Result<F::Answer, F> {
    let task = sessions.task();
    let started = Ticket::of(task) | Ticket::STARTED;
    let Some(mut session) = beginning(sessions) else {
        return Err(fetch);
    };
    let slot = session.begin_with(fetch.miss());
    if slot.is_some() {
        task.set_ticket(started.0);
    }
    make(slot, fetch)
}

/// Makes `fetch` if it is one of the next few, and overlaps none.
#[inline(always)]
pub(crate) fn noted<F: Fills>(sessions: &mut Sessions<'_>, fetch: F) -> Result<F::Answer, F> {
    match continuing(sessions) {
        Some(mut session) => make(session.note(fetch.miss()), fetch),
        None => Err(fetch),
    }
}

/// Makes `fetch` if it overlaps nothing, and needs no new buffer.
#[inline(always)]
pub(crate) fn indexed<F: Fills>(sessions: &mut Sessions<'_>, fetch: F) -> Result<F::Answer, F> {
    let host = user::unheard(sessions.task());
    match continuing(sessions) {
        Some(mut session) => make(session.slot(&host, fetch.miss()), fetch),
        None => Err(fetch),
    }
}

/// Whether payload of `size` bytes is better streamed than copied.
#[inline(always)]
pub(crate) fn is_bulk(sessions: &mut Sessions<'_>, size: u64) -> bool {
    sessions
        .front()
        .map_or(true, |session| session.is_bulk(size))
}

fn count(stream: &Stream) {
    Counter::Fetches.add(1);
    Counter::Extents.add(stream.is_new.into());
}

/// Leave to stream bulk payload, if that is the scope's first fetch.
#[inline(always)]
pub(crate) fn first_stream(
    sessions: &mut Sessions<'_>,
    addr: UserAddr,
    dest: &Dest<'_>,
) -> Option<Stream> {
    let task = sessions.task();
    let mut session = beginning(sessions)?;
    Ticket::STARTED.set_in(task);
    session.begin_stream(addr, dest).inspect(count)
}

/// Pins bulk payload or gives leave to stream it, if it overlaps nothing.
#[inline(always)]
pub(crate) fn payload(
    sessions: &mut Sessions<'_>,
    addr: UserAddr,
    dest: Dest<'_>,
) -> Option<Payload> {
    let task = sessions.task();
    let payload = continuing(sessions)?.payload(&mut user::unheard(task), addr, dest)?;
    match &payload {
        Payload::Stream(stream) => count(stream),
        Payload::Pinned(_) => {
            Counter::Fetches.add(1);
            Ticket::CLEANUP.set_in(task);
        }
    }
    Some(payload)
}

/// Starts the scope or brings its session to the front, if that is all that kept the functions
/// above from serving it. Returns whether they are worth another try.
#[inline(always)]
pub(crate) fn take_up(sessions: &mut Sessions<'_>) -> bool {
    continuing(sessions).is_none()
        && Ticket::of(sessions.task()).is_quiet()
        && life::enter(sessions, Intent::Argument).is_ok()
        && continuing(sessions).is_some()
}

/// Whether an atomic copy needs nothing reserved, and would not be refused.
#[inline(always)]
pub(crate) fn has_reserve(sessions: &mut Sessions<'_>) -> bool {
    beginning(sessions).is_some() || continuing(sessions).is_some_and(|session| session.is_well())
}
