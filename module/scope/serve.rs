// SPDX-License-Identifier: GPL-2.0

//! Any fetch in any scope, and telling the counters, the detector and the log what came of it.

use kernel::pr_notice;

use super::life::{self, Denied};
use super::published::Snapshot;
use super::ticket::Ticket;
use crate::detector::{self, Incident};
use crate::engine::{Change, DoubleFetch, Event, Fetch, Intent, Origin, Refusal, Status, UserAddr};
use crate::sys::counters::Counter;
use crate::sys::sessions::{Session, Sessions};
use crate::sys::task::Task;
use crate::sys::user::UserMemory;
use crate::sys::{current, log, memory};

/// Serves `fetch`, and returns how many bytes it got and why no more. `None` says that the scope
/// is not protected, so that the kernel is to read as usual.
#[inline(always)]
pub(crate) fn fetch(sessions: &mut Sessions<'_>, mut fetch: Fetch<'_>) -> Option<(usize, Status)> {
    let task = sessions.task();
    let monitor = fetch.intent.is_monitor();
    if fetch.intent == Intent::Supervisor && Ticket::of(task).has(Ticket::DETECT) {
        return None;
    }
    if let Err(denied) = life::enter(sessions, fetch.intent) {
        return turn_away(task, denied, monitor).map(|status| (0, status));
    }
    let Some(mut session) = sessions.front() else {
        return Some((0, Status::Refused));
    };
    if Ticket::of(task).has(Ticket::WATCH) && !monitor {
        fetch.origin = detector::origin();
    }
    let second = (fetch.origin, fetch.addr);
    let outcome = session.fetch(
        &mut UserMemory::new(task, |event| hear(task, second, event)),
        fetch,
    );
    Counter::Fetches.add(1);
    if outcome.doubled {
        Counter::DoubleFetches.add(1);
    }
    if outcome.changed {
        Counter::Changed.add(1);
    }
    if !session.is_well() {
        task.set_ready(false);
    }
    watch_for_end(task, &session);
    Some((outcome.len, outcome.status))
}

/// Gets ready for an atomic copy. Returns false if it would be refused.
pub(crate) fn reserve(sessions: &mut Sessions<'_>) -> bool {
    let task = sessions.task();
    if let Err(denied) = life::enter(sessions, Intent::Argument) {
        return turn_away(task, denied, false) != Some(Status::Refused);
    }
    sessions.front().is_some_and(|mut session| {
        let nobody = (Origin::default(), UserAddr::MAX);
        let ready = session.reserve(&mut UserMemory::new(task, |event| {
            hear(task, nobody, event)
        }));
        watch_for_end(task, &session);
        task.set_ready(ready);
        ready
    })
}

/// Asks to hear of the scope's end, if there will be something to give back.
#[inline(always)]
fn watch_for_end(task: Task<'_>, session: &Session) {
    if session.is_borrowing() {
        Ticket::CLEANUP.set_in(task);
    }
}

/// What becomes of a fetch that has no session, unless it is to be made as usual.
#[inline(never)]
fn turn_away(task: Task<'_>, denied: Denied, monitor: bool) -> Option<Status> {
    task.set_ready(false);
    let why = match denied {
        _ if Ticket::of(task).has(Ticket::DETECT) => return None,
        Denied::Exempt => return None,
        _ if monitor => return Some(Status::Refused),
        // Its caller will reserve, and try again.
        Denied::NoMemory if memory::is_atomic() => return Some(Status::Fault),
        Denied::NoMemory => explain(Refusal::NoMemory),
        Denied::TooDeep => "its requests are nested too deeply",
        Denied::Forgotten => "what its supervisor approved went with the last unload",
    };
    tell_of_refusal(task, why);
    Some(Status::Refused)
}

/// Acts on an event of the fetch that `second` describes.
#[inline(always)]
fn hear(task: Task<'_>, second: (Origin, UserAddr), event: Event) {
    let ticket = Ticket::of(task);
    match event {
        Event::Extent => Counter::Extents.add(1),
        Event::Digest => {
            Counter::Extents.add(1);
            Counter::Digests.add(1);
        }
        Event::TreeConversion => Counter::TreeConversions.add(1),
        Event::Refused(why) => tell_of_refusal(task, explain(why)),
        Event::Spared(why) => tell_of_sparing(task, explain(why)),
        Event::DoubleFetch(overlap) if ticket.has(Ticket::WATCH) => observe(task, overlap, second),
        Event::DoubleFetch(overlap)
            if ticket.is_sparing() && overlap.change != Change::Unchanged =>
        {
            Snapshot::of(ticket).screen.alarm(task.nr());
            observe(task, overlap, (detector::origin(), second.1));
        }
        Event::DoubleFetch(_) => {}
    }
}

#[cold]
fn observe(task: Task<'_>, overlap: DoubleFetch, (second, second_addr): (Origin, UserAddr)) {
    let ticket = Ticket::of(task);
    detector::observe(&Incident {
        overlap,
        second,
        second_addr,
        enforced: !ticket.has(Ticket::DETECT),
        report: ticket.report(),
        caller: task.caller(),
    });
}

fn explain(why: Refusal) -> &'static str {
    match why {
        Refusal::Lost => {
            "it reads again what it sent as payload; raise pin_threshold to allow that"
        }
        Refusal::Changed => "memory has changed that was held only as a digest",
        Refusal::OverBudget => "it would hold more than max_bytes; raise max_bytes to allow that",
        Refusal::NoMemory => "there is no memory to remember it",
    }
}

#[cold]
fn tell_of_refusal(task: Task<'_>, why: &str) {
    Counter::Refused.add(1);
    tell(task, "refused", why);
}

#[cold]
fn tell_of_sparing(task: Task<'_>, why: &str) {
    Counter::WouldRefuse.add(1);
    tell(task, "enforce would refuse", why);
}

fn tell(task: Task<'_>, what: &str, why: &str) {
    if log::REFUSALS.allows() {
        let (caller, name, pid) = (task.caller(), current::name(), current::pid());
        pr_notice!("{what} a fetch in {caller:#}, pid {pid} \"{name}\": {why}\n");
    }
}
