// SPDX-License-Identifier: GPL-2.0

//! The engine's quick methods, for a scope that only enforces.
//!
//! Each compares the scope's ticket with the label of the task's front session. If they match,
//! that is the scope's session and has its settings. Each may decline, and then has held nothing.

use core::sync::atomic::Ordering::Relaxed;

use super::life;
use super::published::Snapshot;
use super::ticket::Ticket;
use crate::engine::{Dest, Intent, Miss, Slot, Stream, UserAddr};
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

/// Gives `fill` the slot, if there is one. Otherwise `read` comes back.
#[inline(always)]
fn hand_over<T, R>(
    slot: Option<Slot<'_>>,
    read: T,
    fill: impl FnOnce(T, Slot<'_>) -> R,
) -> Result<R, T> {
    let Some(slot) = slot else {
        return Err(read);
    };
    Counter::Fetches.add(1);
    Ok(fill(read, slot))
}

/// Serves `read` if it is the scope's first fetch.
#[inline(always)]
pub(crate) fn first<T, R>(
    sessions: &mut Sessions<'_>,
    miss: Miss,
    read: T,
    fill: impl FnOnce(T, Slot<'_>) -> R,
) -> Result<R, T> {
    let task = sessions.task();
    let started = Ticket::of(task) | Ticket::STARTED;
    let Some(mut session) = beginning(sessions) else {
        return Err(read);
    };
    hand_over(session.begin_with(miss), read, |read, slot| {
        task.set_ticket(started.0);
        fill(read, slot)
    })
}

/// Serves `read` if it is one of the next few, and overlaps none.
#[inline(always)]
pub(crate) fn noted<T, R>(
    sessions: &mut Sessions<'_>,
    miss: Miss,
    read: T,
    fill: impl FnOnce(T, Slot<'_>) -> R,
) -> Result<R, T> {
    match continuing(sessions) {
        Some(mut session) => hand_over(session.note(miss), read, fill),
        None => Err(read),
    }
}

/// Serves `read` if it overlaps nothing, and needs no new buffer.
#[inline(always)]
pub(crate) fn indexed<T, R>(
    sessions: &mut Sessions<'_>,
    miss: Miss,
    read: T,
    fill: impl FnOnce(T, Slot<'_>) -> R,
) -> Result<R, T> {
    let host = user::unheard(sessions.task());
    match continuing(sessions) {
        Some(mut session) => hand_over(session.slot(&host, miss), read, fill),
        None => Err(read),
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

/// Leave to stream bulk payload, if it overlaps nothing.
#[inline(always)]
pub(crate) fn stream(
    sessions: &mut Sessions<'_>,
    addr: UserAddr,
    dest: &Dest<'_>,
) -> Option<Stream> {
    let host = user::unheard(sessions.task());
    continuing(sessions)?
        .stream(&host, addr, dest)
        .inspect(count)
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
