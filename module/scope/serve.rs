// SPDX-License-Identifier: GPL-2.0

//! Any fetch of the kernel's in any scope, and telling the counters, the detector and the log what came of it.

use super::change;
use super::life::{self, Denied};
use super::published::Snapshot;
use super::refusal::{self, Cause};
use super::ticket::Ticket;
use crate::detector::{self, Incident, Second};
use crate::engine::{
    Change, DoubleFetch, Event, Fetch, Intent, Origin, Outcome, Refusal, Status, UserAddr,
};
use crate::sys::counters::Counter;
use crate::sys::memory;
use crate::sys::sessions::{Session, Sessions};
use crate::sys::task::Task;
use crate::sys::user::{self, UserMemory};

/// Serves `fetch`, and returns how many bytes it got and why no more. `None` says that the scope
/// is not protected, so that the kernel is to read as usual.
#[inline(always)]
pub(crate) fn fetch(sessions: &mut Sessions<'_>, mut fetch: Fetch<'_>) -> Option<(usize, Status)> {
    let task = sessions.task();
    let mut second = Second {
        origin: Origin::default(),
        addr: fetch.addr,
        len: fetch.dest.room(),
    };
    if let Err(denied) = life::enter(sessions, fetch.intent) {
        return turn_away(task, denied, second).map(|status| (0, status));
    }
    let Some(mut session) = sessions.front() else {
        return Some((0, Status::Refused));
    };
    if Ticket::of(task).has(Ticket::WATCH) {
        fetch.origin = detector::origin();
    }
    second.origin = fetch.origin;
    let mut memory = UserMemory::new(task, |event| hear(task, second, event));
    #[cfg(provoke)]
    {
        memory.provoke = super::provoked::reread;
    }
    let outcome = session.fetch(&mut memory, fetch);
    if outcome.changed {
        change::tell(task);
    }
    conclude(task, &session, outcome);
    Some((outcome.len, outcome.status))
}

#[inline(always)]
pub(super) fn conclude(task: Task<'_>, session: &Session, outcome: Outcome) {
    Counter::Fetches.add(1);
    if outcome.doubled {
        Counter::DoubleFetches.add(1);
    }
    if outcome.read_back {
        Counter::ReadBacks.add(1);
    }
    if !session.is_well() {
        task.set_ready(false);
    }
    watch_for_end(task, session);
}

/// Gets ready for an atomic copy. Returns false if it would be refused.
pub(crate) fn reserve(sessions: &mut Sessions<'_>) -> bool {
    let task = sessions.task();
    if let Err(denied) = life::enter(sessions, Intent::Argument) {
        return turn_away(task, denied, Second::NONE) != Some(Status::Refused);
    }
    sessions.front().is_some_and(|mut session| {
        let ready = session.reserve(&mut UserMemory::new(task, |event| {
            hear(task, Second::NONE, event)
        }));
        watch_for_end(task, &session);
        task.set_ready(ready);
        ready
    })
}

/// Notes that the scope has written `len` bytes at `addr`.
#[inline(always)]
pub(crate) fn wrote(sessions: &mut Sessions<'_>, addr: UserAddr, len: usize) {
    let task = sessions.task();
    if let Some(mut session) = life::started(sessions) {
        session.wrote(&user::unheard(task), addr, len);
        watch_for_end(task, &session);
    }
}

/// Asks to hear of the scope's end, if there will be something to give back.
#[inline(always)]
pub(super) fn watch_for_end(task: Task<'_>, session: &Session) {
    if session.is_borrowing() {
        Ticket::CLEANUP.set_in(task);
    }
}

/// What becomes of a fetch that has no session, unless it is to be made as usual.
#[inline(never)]
fn turn_away(task: Task<'_>, denied: Denied, fetch: Second) -> Option<Status> {
    task.set_ready(false);
    let enforces = !Ticket::of(task).has(Ticket::DETECT);
    let why = match denied {
        Denied::Exempt => return None,
        // Its caller will reserve, and try again.
        Denied::NoMemory if enforces && memory::is_atomic() => return Some(Status::Fault),
        Denied::NoMemory => Cause::Engine(Refusal::NoMemory),
        Denied::TooDeep => Cause::TooDeep,
        Denied::Forgotten => Cause::Forgotten,
    };
    refusal::tell(task, why, fetch);
    enforces.then_some(Status::Refused)
}

/// Acts on an event of the fetch that `second` describes.
#[inline(always)]
pub(super) fn hear(task: Task<'_>, second: Second, event: Event) {
    let ticket = Ticket::of(task);
    match event {
        Event::Extent => Counter::Extents.add(1),
        Event::Digest => {
            Counter::Extents.add(1);
            Counter::Digests.add(1);
        }
        Event::TreeConversion => Counter::TreeConversions.add(1),
        Event::Refused(why) | Event::Spared(why) => refusal::tell(task, Cause::Engine(why), second),
        Event::DoubleFetch(overlap) if ticket.has(Ticket::WATCH) => observe(task, overlap, second),
        Event::DoubleFetch(overlap)
            if ticket.is_sparing() && overlap.change != Change::Unchanged =>
        {
            Snapshot::of(ticket).screen.alarm(task.nr());
            let origin = detector::origin();
            observe(task, overlap, Second { origin, ..second });
        }
        Event::DoubleFetch(_) => {}
    }
}

#[cold]
fn observe(task: Task<'_>, overlap: DoubleFetch, second: Second) {
    let ticket = Ticket::of(task);
    detector::observe(&Incident {
        overlap,
        second,
        outputs_known: ticket.hears_writes(),
        enforced: !ticket.has(Ticket::DETECT),
        report: ticket.report(),
        caller: task.caller(),
    });
}
