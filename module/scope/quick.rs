// SPDX-License-Identifier: GPL-2.0

//! The engine's quick methods, for a scope in which nobody needs to hear of each fetch.
//!
//! Each compares the scope's ticket with the label of the task's front session. If they match,
//! that is the scope's session and has its settings. Each may decline, and then has held nothing.

use core::sync::atomic::compiler_fence;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::ticket::Ticket;
use super::{life, screen};
use crate::engine::{Dest, Intent, Miss, Payload, Slot, Stream, Unnoted, UserAddr};
use crate::sys::counters::Counter;
use crate::sys::sessions::{Front, Sessions};
use crate::sys::{cgroup, user};

/// How far the scope has got, if the front session is its own.
enum Phase<'a> {
    /// It has fetched nothing, and has the settings of the last one.
    Beginning(Front<'a>),
    Continuing(Front<'a>),
}

/// The commonest cases are tested first.
#[inline(always)]
fn phase<'a>(sessions: &'a mut Sessions<'_>) -> Option<Phase<'a>> {
    let task = sessions.task();
    let (ticket, session) = (Ticket::of(task), sessions.front()?);
    let label = session.tag();
    let difference = label.begins.load(Relaxed).wrapping_sub(ticket.0);
    if difference == 0 {
        Some(Phase::Beginning(session))
    } else if ticket.0 == label.continues.get() {
        Some(Phase::Continuing(session))
    } else if difference == Ticket::SCREENED.0 {
        screen::passes(label.screen.get(), task.nr()).then_some(Phase::Beginning(session))
    } else {
        // Loading the label again here lets the test above compare straight with memory.
        compiler_fence(SeqCst);
        ticket
            .continues(label)
            .then_some(Phase::Continuing(session))
    }
}

/// The session of a scope that has started.
#[inline(always)]
fn continuing<'a>(sessions: &'a mut Sessions<'_>) -> Option<Front<'a>> {
    let ticket = Ticket::of(sessions.task());
    (sessions.front()).filter(|session| ticket.continues(session.tag()))
}

/// A fetch that its hook can make by itself, given a slot.
pub(crate) trait Fills: Sized {
    type Answer;

    fn miss(&self) -> Miss;

    /// Makes the fetch, and keeps its bytes in `slot`.
    fn fill(self, slot: Slot<'_>) -> Self::Answer;

    /// Makes the fetch if its bytes can be read and are still `first`, and gives it back otherwise.
    #[inline(always)]
    fn replay(self, _first: &[u8]) -> Result<Self::Answer, Self> {
        Err(self)
    }
}

#[inline(always)]
fn make<F: Fills>(slot: Slot<'_>, fetch: F) -> F::Answer {
    Counter::Fetches.add(1);
    fetch.fill(slot)
}

/// Why a fetch was not [noted].
pub(crate) enum Declined {
    /// The scope has yet to start, its session is not the front one, or it is not a quiet one.
    Elsewhere,
    /// It starts within a note.
    Overlap,
    /// It needs a place in the index.
    Full,
}

/// Makes `fetch` if it is one of the scope's first few, and overlaps none.
#[inline(always)]
pub(crate) fn noted<F: Fills>(
    sessions: &mut Sessions<'_>,
    fetch: F,
) -> Result<F::Answer, (Declined, F)> {
    let task = sessions.task();
    let started = Ticket::of(task) | Ticket::STARTED;
    match phase(sessions) {
        Some(Phase::Beginning(mut session)) => match session.begin_with(fetch.miss()) {
            Some(slot) => {
                task.set_ticket(started.0);
                Ok(make(slot, fetch))
            }
            None => Err((Declined::Elsewhere, fetch)),
        },
        Some(Phase::Continuing(mut session)) => match session.note(fetch.miss()) {
            Ok(slot) => Ok(make(slot, fetch)),
            Err(Unnoted::Seen) => Err((Declined::Overlap, fetch)),
            Err(Unnoted::NoPlace) => Err((Declined::Full, fetch)),
        },
        None => Err((Declined::Elsewhere, fetch)),
    }
}

/// Makes `fetch` if it overlaps nothing, and needs no new buffer.
#[inline(always)]
pub(crate) fn indexed<F: Fills>(sessions: &mut Sessions<'_>, fetch: F) -> Result<F::Answer, F> {
    let host = user::unheard(sessions.task());
    let mut session = continuing(sessions);
    match session.as_mut().and_then(|it| it.slot(&host, fetch.miss())) {
        Some(slot) => Ok(make(slot, fetch)),
        None => Err(fetch),
    }
}

/// Makes `fetch` if it repeats a part of one earlier fetch, and nothing has changed.
#[inline(always)]
pub(crate) fn repeated<F: Fills>(sessions: &mut Sessions<'_>, fetch: F) -> Result<F::Answer, F> {
    let session = continuing(sessions);
    let Some(first) = session.as_ref().and_then(|it| it.repeat(fetch.miss())) else {
        return Err(fetch);
    };
    fetch.replay(first.bytes).inspect(|_| {
        Counter::Fetches.add(1);
        Counter::DoubleFetches.add(first.doubled.into());
    })
}

/// Whether payload of `size` bytes is better streamed than copied.
#[inline(always)]
pub(crate) fn is_bulk(sessions: &mut Sessions<'_>, size: u64) -> bool {
    let Some(session) = sessions.front() else {
        return true;
    };
    session.is_bulk(size)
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
    let Phase::Beginning(mut session) = phase(sessions)? else {
        return None;
    };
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

/// Brings the session that was used last but one to the front, if it is for this scope's depth:
/// a batch takes turns with its requests. Returns whether it did.
#[inline(always)]
pub(crate) fn take_turn(sessions: &mut Sessions<'_>) -> bool {
    sessions.swap_for(Ticket::of(sessions.task()).depth())
}

/// Starts the scope if all that stands in the way is that some cgroup is exempt, and the task is
/// in the one that was last found not to be. Returns whether it did.
#[inline(always)]
pub(crate) fn pass_cgroup(sessions: &mut Sessions<'_>) -> bool {
    let task = sessions.task();
    let ticket = Ticket::of(task);
    let session = sessions.front().filter(|session| {
        let label = session.tag();
        label.begins.load(Relaxed) == (ticket | Ticket::GROUPED).0
            && screen::passes(label.screen.get(), task.nr())
            && label.cgroup.get() == cgroup::current_id()
    });
    let Some(mut session) = session else {
        return false;
    };
    session.begin();
    task.set_ticket((ticket | Ticket::STARTED).0);
    true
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
